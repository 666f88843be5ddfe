/*
 * The k-way merge of an external sort, done in rounds rather than with a heap.
 *
 * A window of each run is in memory. The bound of a round is the least of the windows' last
 * records, among runs that have more on disk, so no unread record sorts before it. The round takes
 * from every window the records up to the bound, and so sorts wholly before the next round. Rounds
 * are radix sorted in parallel, and only reading and copying are serial.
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
