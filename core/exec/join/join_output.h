/* The output rows of a join: the left row, then the right one without the keys that they share. */
#pragma once

#include "exec/join/key_clashes.h"
#include "exec/row_keys.h"
#include "plan/bind.h"

/* The field counts of the widest lines on each side. An unmatched line is padded to them. */
struct line_widths {
    size_t left, right;
};

/* Both plans must have the same shape, and each list of keys must be bound to its plan. */
bool bind_join_output(struct binder *left, const struct row_keys *left_keys, struct binder *right,
                      const struct row_keys *right_keys, struct join_output *output);

/* Add to each row of the batch a right one from rows_encode, or nothing where that is missing. */
bool pair_rows(const struct join_output *output, struct line_widths widths, struct batch *batch,
               const struct value *rights, struct error *err);

/* The same for tables, given as many right rows. False where memory runs out. */
bool pair_columns(const struct join_output *output, struct batch *batch, struct batch *right);

/* Replace the batch with output rows for right rows that matched no left row. */
bool pair_orphans(const struct join_output *output, struct line_widths widths, struct batch *batch,
                  const struct value *rights, size_t count, struct error *err);
