/*
 * The layouts that a spell has sniffed, kept so that its next run need not read the heads of the
 * files that have not changed. Any thread may use a memo.
 */
#pragma once

#include "base/dict.h"
#include "io/text/read.h"

struct layout_memo {
    uint64_t seed;     /* a hash of all but a file and its stage that a layout depends on */
    struct dict known; /* from the last run */
    struct buf bytes;  /* for the next */
    pthread_mutex_t lock;
    bool
        is_for_tasks; /* of the same run, on a cluster: a file or an object then goes by its path */
};

/* The bytes of an earlier memo, if any, must last as this one does. False where memory runs out. */
bool layout_memo_open(struct layout_memo *memo, uint64_t seed, struct str earlier);
void layout_memo_close(void *memo);

/* What a file as it is now, read by this stage, is known by; 0 for none. This tells the listener.
 */
uint64_t layout_memo_key(const struct layout_memo *memo, struct context *context,
                         const struct stage *stage, const char *path);

bool layout_memo_knows(const struct layout_memo *memo, uint64_t key);

/* Fill in an input's layout, in the arena, if it is known. */
bool layout_memo_recall(const struct layout_memo *memo, uint64_t key, struct read_input *input,
                        struct arena *arena);

void layout_memo_add(struct layout_memo *memo, uint64_t key, const struct read_input *input);
