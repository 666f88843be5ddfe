/*
 * The classifier of a sample sort. It finds a record's bucket among sorted sample records, the
 * splitters, with a path-compressed trie of their words, so a prefix that records share costs
 * little.
 *
 * Bucket 2i is for the records from about splitter i - 1 to about splitter i. Bucket 2i + 1 is an
 * equality bucket, for records equal to splitter i where several splitters are: it needs no
 * sorting.
 */
#pragma once

#include "algo/sort/radix.h"

struct splitters {
    struct level *levels;
    size_t level_count, buckets;
    struct order order;
};

bool splitters_build(struct splitters *splitters, const struct entry *sorted, size_t count,
                     struct order order, struct arena *arena);

static inline bool bucket_is_uniform(size_t bucket)
{
    return bucket & 1;
}

/*
 * Write the bucket of each record. `waiting` is the caller's own array of a zero for each level,
 * and is left so. False where the arena, which is for scratch, runs out.
 */
bool splitters_classify(const struct splitters *splitters, const struct record *const *records,
                        size_t count, uint32_t *buckets, uint32_t *waiting, struct arena *arena);
