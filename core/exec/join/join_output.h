/* How a join makes one row of two: the left, then the right without the keys that they share. */
#pragma once

#include "exec/join/key_clashes.h"
#include "exec/row_keys.h"
#include "plan/bind.h"

/* Of the widest lines on each side, to which a line that has no mate is filled. */
struct line_widths {
    size_t left, right;
};

/* The plans are alike, and the keys bound to them. */
bool bind_join_output(struct binder *left, const struct row_keys *left_keys, struct binder *right,
                      const struct row_keys *right_keys, struct join_output *output);

/* Add to each row of the batch a right one from rows_encode, or nothing where that is missing. */
bool pair_rows(const struct join_output *output, struct line_widths widths, struct batch *batch,
               const struct value *rights, struct error *err);

/* Start the batch again with right rows that have no left. */
bool pair_orphans(const struct join_output *output, struct line_widths widths, struct batch *batch,
                  const struct value *rights, size_t count, struct error *err);
