/*
 * Finds a record's place among some sorted ones, the splitters, by a trie of their words. No byte
 * of the record is looked at twice, so a prefix that all share costs little.
 *
 * Bucket 2i is for the records from about splitter i - 1 to about splitter i. Bucket 2i + 1 is
 * only for records equal to splitter i, where several splitters are: it needs no sorting.
 */
#pragma once

#include "algo/radix.h"

/* What is known of a record once it has been compared with one word of a level. */
struct branch {
    uint32_t below, equal; /* buckets */
    uint32_t deeper;       /* the level that an equal word leads to instead, or 0 */
};

/* The distinct words, at some depth, of the splitters that are the same up to there. */
struct level {
    uint64_t *words;         /* rising; the last is UINT64_MAX */
    struct branch *branches; /* of each word */
    uint32_t count;
    uint32_t first, end; /* the splitters */
    size_t depth;
};

struct splitters {
    struct level *levels;
    size_t buckets;
    struct order order;
};

bool splitters_build(struct splitters *splitters, const struct entry *sorted, size_t count,
                     struct order order, struct arena *arena);

static inline bool bucket_is_uniform(size_t bucket)
{
    return bucket & 1;
}

static inline size_t splitters_bucket(const struct splitters *splitters,
                                      const struct record *record)
{
    const struct level *level = splitters->levels;

    for (size_t depth = 0;; depth += WORD_BYTES) {
        uint64_t word = record_word(record, depth, splitters->order);
        const uint64_t *found = level->words;

        for (size_t left = level->count; left > 1; left -= left / 2)
            found += (found[left / 2 - 1] < word) * (left / 2);

        const struct branch *branch = &level->branches[found - level->words];

        if (*found != word)
            return branch->below;
        if (!branch->deeper)
            return branch->equal;
        level = &splitters->levels[branch->deeper];
    }
}
