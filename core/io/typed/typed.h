/* Writing to targets whose columns have types. */
#pragma once

#include "format/typed/encoder.h"
#include "plan/bind.h"

/*
 * Make the plan so far a table, and give its type: a struct of its columns. Where one has none
 * declared, this runs the plan while binding to see what it holds. batch_convert then gives arrays.
 */
bool bind_as_typed(struct binder *binder, struct declared_type *type);

/* Turn the plan so far into the bytes of a columnar file. */
bool bind_encoding(struct binder *binder, const struct encoder *encoder);
