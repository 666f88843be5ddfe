/*
 * rank, dense_rank and ntile. Only the sort keys are sorted, each with its partition's id before it
 * and its row's number after it. One walk in that order gives each row its result, which goes back
 * to input order through an array or, where the budget has no room for one, through a second sort.
 */
#pragma once

#include "algo/slab.h"
#include "algo/sort/sorter.h"
#include "algo/spill/spool.h"
#include "plan/operators.h"

struct ranking {
    const struct window *window;
    bool keyed; /* the rows have partitions */
    struct context *context;
    struct sorter *sorter;

    /* The finish leaves the results in one of these. */
    struct slab ranks;   /* of uint32_t, for each row; 0 for nil */
    struct spool *spool; /* of one column, with the numbers of rows as positions */
    size_t reserved;
};

/* Close it even if opening it failed. A zeroed ranking is safe to close. */
bool ranking_open(struct ranking *ranking, const struct window *window, bool keyed,
                  struct context *context, struct error *err);
void ranking_close(struct ranking *ranking);

/* From any workers: add the sort keys of some rows, and the ids of their partitions, if any. */
bool ranking_add(struct ranking *ranking, unsigned worker, struct keyed_rows rows,
                 const uint32_t *ids, struct arena *arena, struct error *err);

/* For ntile, partition i has its number of values as a uint64_t at sizes + i * stride. */
bool ranking_finish(struct ranking *ranking, unsigned workers, uint64_t rows, const char *sizes,
                    size_t stride, struct error *err);

static inline struct value value_of_rank(uint64_t rank)
{
    return rank ? value_int((int64_t)rank) : value_nil();
}
