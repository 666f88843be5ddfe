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
    struct vector vector; /* where it was read as numbers; else its data are NULL */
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

static inline bool is_equality(unsigned wanted)
{
    return wanted == EQUAL || wanted == UNEQUAL;
}

static inline uint8_t verdict(unsigned wanted, int order)
{
    return wanted >> ((order > 0) + (order >= 0)) & 1;
}

/* Of nil beside a value that is not nil. */
static inline uint8_t nil_verdict(unsigned wanted)
{
    return is_equality(wanted) ? wanted == UNEQUAL : TRUTH_NIL;
}

/* The comparison that says the same with its sides swapped. */
static inline unsigned comparison_reversed(unsigned wanted)
{
    return (wanted & EQUAL) | (wanted & LESS ? GREATER : 0) | (wanted & GREATER ? LESS : 0);
}

/* Fill in a truth for each row. */
bool compare_sides(struct eval *eval, struct side *left, struct side *right, unsigned wanted,
                   uint8_t *truths);

/* The same for a vector of integers, decimals or times, beside a side whose constant is read. */
void compare_scaled(const struct vector *vector, const struct side *constant, unsigned wanted,
                    size_t count, uint8_t *restrict truths);

bool values_equal(struct value a, struct value b, bool as_text);

/* Times: see compare_times.c. */

enum { VERDICT_NO_TIMES = TRUTH_NIL + 1, VERDICT_FAULT };

/* A truth, or one of those two. times_reject sets the error of a fault. */
uint8_t times_verdict(struct value a, struct value b, unsigned wanted);
bool times_reject(struct eval *eval, const struct expr *left, struct value a,
                  const struct expr *right, struct value b, size_t row);

/* Whether it is a string that spells a time, even loosely or with no order of day and month. */
bool literal_may_be_time(struct value literal);

/* As compare_sides, with such a literal on the right. */
bool compare_with_time(struct eval *eval, struct side *side, const struct expr *constant,
                       unsigned wanted, uint8_t *truths);

/* The first value that spells a time, but not in ISO 8601; or count. */
size_t find_time_out_of_order(const struct value *values, size_t count);
