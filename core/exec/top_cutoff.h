/*
 * A sort that keeps only its first k rows can drop most rows by their first key alone, where that
 * is a typed vector. This spares making their sort keys, and reading their other columns. A scan
 * that feeds the sort takes the cutoff as a predicate, and so skips row groups by their zone maps.
 * It reads the row groups with the best bounds first, so that the cutoff is tight from the start.
 */
#pragma once

#include "expr/predicate.h"
#include "plan/operators.h"

#include <pthread.h>

enum { TOP_ROWS_MAX = 1024 };

/* Ranks that are this near, in proportion, may tie: they are rounded, and doubles sort as they
 * print. */
#define RANK_SLACK 1e-13

/* A batch's first sort keys, as doubles in which smaller comes first. */
struct ranks {
    struct vector vector;
    double factor;
};

/* Whether rows may be dropped by the ranks of their first key. False is no failure. */
bool ranks_of(const struct sort_params *sort, struct batch *batch, struct ranks *ranks);

/* nil comes last in either direction. */
static inline double rank_at(const struct ranks *ranks, size_t row)
{
    const struct vector *vector = &ranks->vector;
    double key = vector->type == VECTOR_DOUBLE ? vector->reals[row] : (double)vector->integers[row];

    return vector_is_valid(vector, row) && !__builtin_isnan(key) ? key * ranks->factor
                                                                 : __builtin_inf();
}

/* Numbers and times do not compare by their ranks, so only the kind that comes first is used. */
enum rank_kind { RANKS_UNSEEN, RANKS_OF_NUMBERS, RANKS_OF_TIMES };

static inline enum rank_kind rank_kind_of(const struct ranks *ranks)
{
    return ranks->vector.type & VECTOR_TEMPORAL ? RANKS_OF_TIMES : RANKS_OF_NUMBERS;
}

/* The k best of some ranks, with the worst first. */
struct top_heap {
    double ranks[TOP_ROWS_MAX];
    size_t count;
};

/* What all workers share. Start with an infinite `worst`, and the rest zeroed. */
struct top_cutoff {
    _Atomic double worst; /* rank that may still be among the first k */
    _Atomic enum rank_kind kind;
    pthread_mutex_t lock;
    struct top_heap best; /* under the lock */
};

/* Write the rows that no `limit` others are sure to come before, and give how many they are. */
size_t top_cutoff_select(struct top_cutoff *cutoff, size_t limit, struct ranks ranks, size_t count,
                         uint32_t *rows);

/* Keep just those rows of a sort's input, if they have ranks. False where memory runs out. */
bool top_cutoff_apply(struct top_cutoff *cutoff, const struct sort_params *sort,
                      struct batch *batch);

/* Write what rules out the same rows, in room for one more than the keys, and give how many. */
size_t top_cutoff_predicates(const struct top_cutoff *cutoff, const struct sort_params *sort,
                             struct predicate *predicates);

/* Whether a sort is a top-k that no row can make fail. If so, *column is its first key. */
bool top_takes_any_order(const struct sort_params *sort, size_t *column);

/* Write the numbers of the splits that have those ranges of that key, in the order to read them. */
bool top_order_splits(const struct sort_params *sort, const struct column_range *ranges,
                      size_t count, uint64_t *order);
