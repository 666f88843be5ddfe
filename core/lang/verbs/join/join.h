/* What the operators that take a second stream share. */
#pragma once

#include "exec/join/join_output.h"
#include "lang/verbs/join/condition.h"
#include "lang/verbs/keys.h"

/*
 * Bind a STREAM argument, to go beside the plan so far. A file is read as `open` reads it, or,
 * beside lines, as a bare file.
 */
bool bind_stream(struct binder *binder, const struct argument *stream, struct binder *side);

/* Bind the stage's STREAM, ready for its KEYS. With `alike`, see bind_alike. */
bool bind_keyed_sides(struct binder *left, const struct stage *stage, bool alike,
                      struct binder *right);

/* Bind the stage's KEYS, for a verb that takes no inequalities. */
bool bind_equal_keys(struct binder *left, struct binder *right, const struct stage *stage,
                     struct row_keys *left_keys, struct row_keys *right_keys);

/* Bind the sub-spell of one of ni's joins. A table stays one; all else is then lines. */
bool bind_terse_side(struct binder *binder, const struct stage *stage, struct binder *side);

/* Complete the params, whose keys are bound to the two plans, and add the join to the left. */
bool bind_hash_join(struct binder *left, struct binder *right, struct join_params *params);

/*
 * Convert two plans, as little as will do, until both are lines, both have named columns, or both
 * are records that have none. The left keeps its shape, unless it is lines and the right is not.
 */
bool bind_alike(struct binder *left, struct binder *right);
