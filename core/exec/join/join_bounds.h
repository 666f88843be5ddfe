/*
 * The bounds of a join's rows: the operands of its inequalities (see range_index.h).
 *
 * They compare as `<` does. The right side settles whether each inequality is of numbers, of times
 * or of text, and a value of another class is an error. But a left number beside times is read as a
 * time, and a left time beside numbers as its seconds.
 */
#pragma once

#include "plan/rel.h"

/* What the right side has shown of each inequality. Start with zeros. */
struct bound_classes {
    uint8_t tags[INEQUALITIES_MAX];      /* as operands have them; 0 until one is seen */
    uint8_t ranks[INEQUALITIES_MAX];     /* the same, as an enum rank_class */
    bool may_be_dates[INEQUALITIES_MAX]; /* beside a time, some of its numbers would be dates */
};

/* The operands of a batch, a column for each inequality. */
struct operands {
    const struct value **values, **keys;
};

/* These give false or NULL with the error set. */

/* Put its bounds before each right row, or give them alone where `rows` is NULL. */
const struct value *right_bounds(const struct join_params *params, struct batch *batch,
                                 const struct value *rows, struct operands *operands,
                                 struct error *err);
/* Call for each of those batches, in order. */
bool settle_classes(const struct join_params *params, const struct batch *batch,
                    const struct operands *operands, struct bound_classes *classes,
                    struct error *err);

const struct value *left_bounds(const struct join_params *params,
                                const struct bound_classes *classes, struct batch *batch,
                                struct error *err);
