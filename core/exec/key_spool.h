/*
 * Rows that are kept by key, to be read again one key at a time. Any number of keys can come in any
 * order, and the rows of each keep theirs.
 */
#pragma once

#include "algo/hash/key_table.h"
#include "algo/spill/spool.h"
#include "engine/node.h"

/* One batch, grouped by key. Each worker has its own, which starts zeroed. */
struct key_groups {
    struct key_table keys;
    const uint32_t *rows, *ends; /* key k has rows[ends[k - 1] … ends[k]) */
};

/* Group a batch by some columns, which match by their bytes. False where memory runs out. */
bool key_groups_find(struct key_groups *groups, struct batch *batch,
                     const struct value *const *columns, size_t width);

static inline uint32_t key_groups_start(const struct key_groups *groups, size_t key)
{
    return key ? groups->ends[key - 1] : 0;
}

/* Zeroed, it is safe to close. */
struct key_spool {
    struct key_table keys; /* in the order in which they first came */
    struct context *context;
    struct schema schema;
    struct spool *spool; /* of blocks of pieces; a position is a key's id, and a batch's number */
    size_t waiting_bytes;
    uint32_t batches;
    struct arena arena;

    size_t blocks, next;
    uint32_t current; /* the key being read */
};

bool key_spool_open(struct key_spool *kept, struct context *context, const struct schema *schema,
                    struct error *err);
void key_spool_close(struct key_spool *kept);

/* Call this for one batch at a time, in order. */
bool key_spool_add(struct key_spool *kept, const struct key_groups *groups,
                   const struct batch *batch, struct error *err);

bool key_spool_seal(struct key_spool *kept, struct error *err);

/* Once it is sealed: choose each key in turn, and then take its batches until FLOW_DONE. */
void key_spool_seek(struct key_spool *kept, uint32_t key);
enum flow key_spool_next(struct key_spool *kept, struct batch *into, struct error *err);
