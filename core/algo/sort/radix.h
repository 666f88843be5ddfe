/*
 * MSD radix sort, for as many records as fit in a cache. Each entry caches one word of its record
 * (see record.h). Entries are sorted by that word, and each range of equal words is then sorted by
 * the next word.
 */
#pragma once

#include "algo/sort/record.h"

struct entry {
    uint64_t word; /* scratch */
    const struct record *record;
};

/* Takes its own scratch memory from the arena; false where that runs out. */
bool entries_sort(struct entry *entries, size_t count, struct order order, struct arena *arena);

/* How many bytes from some depth, up to sixteen, are the same in one or more records. */
size_t entries_shared(const struct entry *entries, size_t count, size_t depth, struct order order);
