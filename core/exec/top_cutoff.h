/*
 * A sort that keeps only its first k rows can drop most rows by their first key alone, where that
 * is a typed vector. This spares making their sort keys, and reading their other columns.
 */
#pragma once

#include "plan/operators.h"

enum { TOP_ROWS_MAX = 1024 };

/* One worker's k best first keys so far. It starts zeroed. */
struct top_cutoff {
    double heap[TOP_ROWS_MAX]; /* with the worst first; a smaller key is a better one */
    size_t count;
    bool of_times;
};

/* Drop rows that k others are sure to come before. False where memory runs out. */
bool top_cutoff_apply(struct top_cutoff *top, const struct sort_params *sort, struct batch *batch);
