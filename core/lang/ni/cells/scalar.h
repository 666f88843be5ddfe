/*
 * Numbers by Perl's rules, which ni's operators follow: any text is one, by its prefix, and a whole
 * number stays exact from -2^63 up to 2^64, past which it becomes a double.
 */
#pragma once

#include "batch/value.h"

enum scalar_kind { SCALAR_INT, SCALAR_HIGH /* from 2^63 */, SCALAR_REAL };

/* A zeroed scalar is 0. */
struct scalar {
    union {
        int64_t integer;
        uint64_t high;
        double real;
    };
    uint32_t kind;
    uint32_t digitless; /* it was read from text that has no digit */
};

/* A double as a whole number, where it is one that fits. */
struct scalar scalar_whole(double real);

double round_to_printed(double real);

static inline struct scalar scalar_int(int64_t n)
{
    return (struct scalar){ .integer = n };
}

struct scalar scalar_read_slowly(struct value value);

/* A computed double counts as the fifteen digits that it would be printed with. */
static inline struct scalar scalar_read(struct value value)
{
    static const double tens[] = { 1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7 };
    struct word_digits word;

    if (value.kind == VALUE_INT)
        return scalar_int(value.integer);
    if (value.len - 1 >= 8 || !read_word_digits(value.bytes, value.len, '.', &word) ||
        word.mark == 1)
        return scalar_read_slowly(value);
    if (!word.mark)
        return scalar_int((int64_t)word.value);
    return (struct scalar){ .real = (double)word.value / tens[word.mark - 1], .kind = SCALAR_REAL };
}

const struct scalar *scalars_read(struct arena *arena, const struct value *values, size_t count);

static inline double scalar_real(struct scalar n)
{
    if (n.kind == SCALAR_REAL)
        return n.real;
    return n.kind == SCALAR_INT ? (double)n.integer : (double)n.high;
}

struct scalar scalar_combine(struct scalar a, char sign, struct scalar b); /* + - * or / */

static inline struct scalar scalar_add(struct scalar a, struct scalar b)
{
    int64_t sum;

    if (LIKELY(!(a.kind | b.kind) && !__builtin_add_overflow(a.integer, b.integer, &sum)))
        return scalar_int(sum);
    return scalar_combine(a, '+', b);
}

static inline struct scalar scalar_subtract(struct scalar a, struct scalar b)
{
    int64_t rest;

    if (LIKELY(!(a.kind | b.kind) && !__builtin_sub_overflow(a.integer, b.integer, &rest)))
        return scalar_int(rest);
    return scalar_combine(a, '-', b);
}

/* Into room for NUMBER_TEXT_MAX bytes; returns the end. */
char *scalar_print(char *to, struct scalar n);

bool scalar_store_as_text(struct value *value, struct scalar n, struct arena *arena);

/* False where memory runs out. */
static inline bool scalar_store(struct value *value, struct scalar n, struct arena *arena)
{
    if (UNLIKELY(n.kind == SCALAR_HIGH))
        return scalar_store_as_text(value, n, arena);
    *value = n.kind == SCALAR_INT ? value_int(n.integer) : value_real(n.real);
    return true;
}
