/* Writing to targets whose columns have types. */
#pragma once

#include "format/typed/encoder.h"
#include "plan/bind.h"

/*
 * Make the plan so far a table, and give its type: a struct of its columns. Where one has none
 * declared, this runs the plan while binding to see what it holds. batch_convert then gives arrays.
 */
bool bind_as_typed(struct binder *binder, struct declared_type *type);

/* After that, give the columns that are categorical all their categories, and their codes. */
bool bind_categories(struct binder *binder, struct declared_type *table);

/* Turn the plan so far into the bytes of a columnar file. */
bool bind_encoding(struct binder *binder, const struct encoder *encoder);

/* The same, where the two above have given its type. */
bool bind_encoding_as(struct binder *binder, const struct encoder *encoder,
                      const struct declared_type *table);
