/* What comparisons share with `in`. */
#pragma once

#include "expr/predicate.h"
#include "expr/tree.h"

/* One side of a comparison. It keeps what it has evaluated, so it may be compared again. */
struct side {
    const struct expr *expr;
    const struct value *values;   /* NULL for arithmetic, until text is needed */
    const struct number *numbers; /* NUMBER_NONE for all that is no number; NULL until needed */
    size_t varies;                /* 0 where there is one of each, for all rows */
    struct number constant;
    struct vector vector; /* where its reader has it as numbers; else its data are NULL */
};

static inline struct side side_of(const struct expr *expr)
{
    bool constant = expr->function == &constant_function;

    return (struct side){ expr, constant ? &expr->constant : NULL, .varies = !constant };
}

static inline bool is_text(const struct expr *expr)
{
    struct str text;

    return expr->function->gives_text || expr_is_string(expr, &text);
}

/* Fill in a truth for each row. */
bool compare_sides(struct eval *eval, struct side *left, struct side *right, unsigned wanted,
                   uint8_t *truths);

bool values_equal(struct value a, struct value b, bool as_text);
