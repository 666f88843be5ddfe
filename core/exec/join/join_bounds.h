/*
 * The bounds of a join's rows: the operands of its inequalities (see range_index.h).
 *
 * They compare as `<` does. The right side settles whether each inequality is of numbers, of times
 * or of text, and a value of another class is an error. But a left number beside times is read as a
 * time, and a left time beside numbers as its seconds.
 */
#pragma once

#include "batch/rank.h"
#include "plan/rel.h"

/* What the right side has shown of each inequality. Start with zeros. */
struct bound_classes {
    uint8_t tags[INEQUALITIES_MAX];      /* 1 + an enum rank_class; 0 until one is seen */
    bool may_be_dates[INEQUALITIES_MAX]; /* beside a time, some of its numbers would be dates */
};

/* One side of an inequality, for the rows of a batch. */
struct operands {
    const struct value *values;
    const struct rank *ranks;
    const struct value *keys; /* ascending sort keys; NULL where the ranks alone order the values */
};

/* These give false or NULL with the error set. */

/* Put its bounds before each right row, or give them alone where `rows` is NULL. */
const struct value *right_bounds(const struct join_params *params, struct batch *batch,
                                 const struct value *rows,
                                 struct operands operands[INEQUALITIES_MAX], struct error *err);
/* Call for each of those batches, in order. */
bool settle_classes(const struct join_params *params, const struct batch *batch,
                    const struct operands operands[INEQUALITIES_MAX], struct bound_classes *classes,
                    struct error *err);

const struct value *left_bounds(const struct join_params *params,
                                const struct bound_classes *classes, struct batch *batch,
                                struct error *err);
