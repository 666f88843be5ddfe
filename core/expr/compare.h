/* What comparisons share with `in`. */
#pragma once

#include "expr/tree.h"

/* A comparison's variant is the set of outcomes that make it true. */
enum outcome { LESS = 1, EQUAL = 2, GREATER = 4, UNEQUAL = LESS | GREATER };

/* One side of a comparison. It keeps what it has evaluated, so it may be compared again. */
struct side {
    const struct expr *expr;
    const struct value *values;   /* NULL for arithmetic, until text is needed */
    const struct number *numbers; /* NUMBER_NONE for all that is no number; NULL until needed */
    size_t varies;                /* 0 where there is one of each, for all rows */
    struct number constant;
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
