/*
 * Zone maps: a source keeps the range of each column in each row group, and skips the groups in
 * which a filter's simple comparisons can hold for no row.
 *
 * The filter still runs above the source, so every answer here may err towards reading. A group is
 * skipped only if the filter would neither keep one of its rows nor fail on one.
 */
#pragma once

#include "expr/expr.h"

/* A comparison is the set of outcomes that make it true: LESS | EQUAL is `<=`. */
enum comparison {
    LESS = 1,
    EQUAL = 2,
    GREATER = 4,
    UNEQUAL = LESS | GREATER,
    ANY_OUTCOME = UNEQUAL | EQUAL, /* true of nil too: it can only fail */
};

/* `column OP constant`. The constant is nil, a string, or else reads as a number. */
struct predicate {
    size_t column;
    enum comparison op;
    struct value constant;
};

/* Whether the expression compares a column with such a literal, either way round. */
bool expr_as_predicate(const struct expr *expr, struct predicate *predicate);

/*
 * The predicates that a condition starts with, in `p and q and …`: at most `room`. They end at the
 * first conjunct that is no predicate, since it could fail on a row that a later one rules out.
 */
size_t expr_leading_predicates(const struct expr *condition, struct predicate *out, size_t room);

/* The first sixteen bytes of a text, filled with zeros, as an integer that orders as they do. */
typedef unsigned __int128 text_prefix __attribute__((aligned(8)));

text_prefix text_prefix_of(struct str padded);

enum range_kind {
    RANGE_UNKNOWN,
    RANGE_NUMBERS, /* each value reads as a number within the bounds, or as nil, as NA does */
    RANGE_TEXT,    /* each value is nil, or has text within the bounds */
    RANGE_TIMES,   /* as RANGE_NUMBERS, but all are times, and the bounds are whole seconds */
};

/* Bounds may be loose, and least is above most where nothing lies within. Zeroed, it is unknown. */
struct column_range {
    enum range_kind kind;
    bool has_nil; /* some value may be nil or, among numbers, read as nil */
    union {
        struct {
            double least, most; /* the doubles nearest to the numbers */
        } numbers;
        struct {
            text_prefix least, most;
        } text;
    };
};

/* The range of some values, for a source that must find it itself. */
struct column_range column_range_of(const struct simd *simd, const struct value *values,
                                    size_t count);

/* False only if the predicate is false or nil, and no error, for every value in the range. */
bool predicate_may_match(const struct predicate *predicate, const struct column_range *range);

/* The same of `p and q and …`, in the filter's order. ranges[c] is the range of column c. */
bool predicates_may_match(const struct predicate *predicates, size_t count,
                          const struct column_range *ranges);

/* Whether a condition is made only of predicates that no row of the schema can make fail. */
bool expr_cannot_fail(const struct expr *condition, const struct schema *schema);

/* A double to bound a range with: the nearest to n, or the next if others may share that. */
double number_bound(struct number n, double towards);
