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

struct guess {
    struct declared_type table; /* whose columns are typed before the first row passes on */
    bool is_wrong;              /* a later row did not fit, and the rows ended before it */
};

/* In place of both, with no first pass: for a plan that is cheap and harmless to run again. */
bool types_can_be_guessed(const struct rel *plan);
bool bind_guess(struct binder *binder, struct guess *guess);

/* Turn the plan so far into the bytes of a columnar file. */
bool bind_encoding(struct binder *binder, const struct encoder *encoder);

/* The same, where the above have given its type. */
bool bind_encoding_as(struct binder *binder, const struct encoder *encoder,
                      const struct declared_type *table);
