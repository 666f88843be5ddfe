/* What rows are sorted or matched by: a verb's expressions, or ni's columns. */
#pragma once

#include "algo/key.h"
#include "ops/exprs.h"

/* As bind_exprs. */
bool bind_row_keys(struct binder *binder, const struct word *word, unsigned syntax,
                   struct row_keys *keys);
/* These columns or, if they are NULL, the first count. */
bool bind_column_keys(struct binder *binder, const uint32_t *columns, size_t count,
                      struct row_keys *keys);

/* All of each row of the plan so far. */
bool bind_whole_keys(struct binder *binder, struct row_keys *keys);

/* These give their result in the batch's arena; or NULL, with the error set. */

const struct value *row_key_values(struct row_key key, struct eval *eval);
const struct value **row_keys_values(const struct row_keys *keys, struct batch *batch,
                                     struct error *err);
const struct key *row_keys_of(const struct row_keys *keys, struct batch *batch, struct error *err);
