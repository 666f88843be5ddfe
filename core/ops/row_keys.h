/* What rows are sorted or matched by: a verb's expressions, or ni's columns. */
#pragma once

#include "algo/key.h"
#include "ops/exprs.h"

#define WHOLE_RECORD (WHOLE_ROW - 1) /* as a column: a row of JSON text, by what it means */

struct row_key {
    const struct expr *expr; /* NULL for a column */
    uint32_t column;         /* or WHOLE_ROW, or WHOLE_RECORD */
    struct str name;         /* of the expr */
};

struct row_keys {
    const struct row_key *items;
    size_t count;
    struct expr_scope *scope; /* of the exprs */
};

/* As bind_exprs. */
bool bind_row_keys(struct binder *binder, const struct word *word, unsigned syntax,
                   struct row_keys *keys);
/* These columns or, if they are NULL, the first count. */
bool bind_column_keys(struct binder *binder, const uint32_t *columns, size_t count,
                      struct row_keys *keys);

/* All of each row of the plan so far. */
bool bind_whole_keys(struct binder *binder, struct row_keys *keys);

/* Whether the key is a column as it stands, and which. */
bool row_key_is_column(struct row_key key, size_t *column);

void row_key_describe(struct row_key key, struct buf *out);
void row_keys_describe(const struct row_keys *keys, struct buf *out);

/* These give their result in the batch's arena; or NULL, with the error set. */

const struct value *row_key_values(struct row_key key, struct eval *eval);
const struct value **row_keys_values(const struct row_keys *keys, struct batch *batch,
                                     struct error *err);
const struct key *row_keys_of(const struct row_keys *keys, struct batch *batch, struct error *err);
