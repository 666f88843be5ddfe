/*
 * Merges sorted runs of records from scratch files, in rounds. A round takes from every run the
 * records up to one bound, so each comes wholly before the next, and rounds are sorted side by
 * side, as parts are. Only reading and copying are left to one thread.
 */
#pragma once

#include "algo/sort/radix.h"
#include "algo/spill/spill.h"
#include "base/buf.h"
#include "base/context.h"

/* A zeroed merge has ended. */
struct merge {
    struct context *context;
    struct order order;
    struct run_reader *readers;
    size_t count;
    size_t window; /* bytes to hold of each run */
};

/* Records, not yet in order. Zeroed, it is empty. */
struct round {
    struct buf bytes;
    size_t count;
};

/* How many runs can be merged at once within the budget. */
size_t merge_width(const struct context *context);

bool merge_open(struct merge *merge, struct context *context, const struct extent *runs,
                size_t count, struct order order, struct error *err);
void merge_close(struct merge *merge);

/* Replace the round with the next, which is empty only at the end. One thread at a time. */
bool merge_next(struct merge *merge, struct round *round, struct error *err);

/* The round's records in order, in the arena; NULL where memory runs out. */
struct entry *round_sort(const struct round *round, struct order order, struct arena *arena);
