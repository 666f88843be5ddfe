/* What rows are sorted or matched by: a verb's expressions, or ni's columns. */
#pragma once

#include "algo/hash/key_cache.h"
#include "plan/rel.h"

static inline enum key_matching row_keys_matching(const struct row_keys *keys)
{
    return keys->by_bytes ? KEYS_BY_BYTES : KEYS_BY_TEXT;
}

/* Whether the keys are the user's own text, of which a note can say that it nearly matches. */
static inline bool row_keys_may_be_near(const struct row_keys *keys)
{
    return !keys->by_bytes && keys->count && keys->items->column != WHOLE_RECORD;
}

/* These give their result in the batch's arena; or NULL, with the error set. */

const struct value *row_key_values(struct row_key key, struct eval *eval);
/* Values that rank the same. A vector of those types gives computed ones, with no spellings. */
const struct value *row_key_unspelled(struct row_key key, unsigned types, struct eval *eval);
const struct value **row_keys_values(const struct row_keys *keys, struct batch *batch,
                                     struct error *err);
const struct key *row_keys_of(const struct row_keys *keys, struct batch *batch, struct error *err);

/* The keys for a key cache, if all are columns. False is no failure. */
bool row_keys_vectors(const struct row_keys *keys, struct batch *batch, struct key_vectors *out);

/* Whether the only key is a column that can be had as one of those types. False is no failure. */
static inline bool row_keys_vector(const struct row_keys *keys, struct batch *batch, unsigned types,
                                   struct vector *vector)
{
    size_t column;

    return keys->count == 1 && row_key_is_column(keys->items[0], &column) &&
           batch_vector(batch, column, types, vector);
}
