/* What rows are sorted or matched by: a verb's expressions, or ni's columns. */
#pragma once

#include "algo/hash/key.h"
#include "plan/rel.h"

/* These give their result in the batch's arena; or NULL, with the error set. */

const struct value *row_key_values(struct row_key key, struct eval *eval);
const struct value **row_keys_values(const struct row_keys *keys, struct batch *batch,
                                     struct error *err);
const struct key *row_keys_of(const struct row_keys *keys, struct batch *batch, struct error *err);
