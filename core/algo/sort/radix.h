/* Sorts as many records as fit in a cache, by their words, from the first on. */
#pragma once

#include "algo/sort/record.h"

struct entry {
    uint64_t word; /* scratch */
    const struct record *record;
};

/* Takes its own scratch memory from the arena; false where that runs out. */
bool entries_sort(struct entry *entries, size_t count, struct order order, struct arena *arena);
