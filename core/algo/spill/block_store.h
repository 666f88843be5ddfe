/*
 * Blocks of bytes that are put away to be read later: in memory while there is budget to spare, and
 * then in scratch files. Any threads may put and read at once.
 */
#pragma once

#include "algo/spill/spill.h"
#include "base/arena.h"
#include "base/buf.h"
#include "base/context.h"

#include <pthread.h>

enum { STASH_DRAWERS = 4 };

/* Writers of one file wait for each other, so a stash has several. */
struct drawer {
    pthread_mutex_t lock;
    struct spill spill;
    struct buf pending;       /* what is to follow the file's bytes */
    _Atomic uint64_t written; /* the size of the spill */
};

/* Start with the context and the ceiling set, and the rest zero. */
struct stash {
    struct context *context;
    size_t ceiling; /* blocks stay in memory while no more than this is in use, by anything */
    struct drawer drawers[STASH_DRAWERS];
};

struct stashed {
    char *bytes; /* NULL if it was spilled */
    size_t len;
    uint64_t start;
    unsigned drawer;
};

bool stash_put(struct stash *stash, struct str bytes, struct stashed *block, struct error *err);

/* Copy out a block that was spilled. */
bool stash_read(struct stash *stash, const struct stashed *block, char *into, struct error *err);

/* A block's padded bytes, where they were kept or else in the arena; NULL, with the error set. */
const char *stash_fetch(struct stash *stash, const struct stashed *block, struct arena *arena,
                        struct error *err);

/* Every block must be forgotten before its stash is released, which leaves that fit for use. */
void stash_forget(struct stash *stash, struct stashed *block);
void stash_release(struct stash *stash);
