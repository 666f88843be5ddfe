/*
 * Exact summation of integers and doubles. No bit is lost, so the order of the terms cannot matter,
 * and the sum is rounded once, when it is read. A zeroed sum is 0.
 *
 * Most terms go to a fixed-point number with 64 bits on each side of the point. Only a term that is
 * too large or too fine for that goes to a long (Kulisch) accumulator, which spans all doubles.
 */
#pragma once

#include "algo/pool.h"

typedef __int128 fixed_point __attribute__((aligned(8)));

struct exact_sum {
    struct blob wide;
    fixed_point fixed;
};

/* Those that take a pool give false where memory runs out. */

bool exact_add_wide(struct exact_sum *sum, double term, struct pool *pool);
bool exact_carry(struct exact_sum *sum, fixed_point term, struct pool *pool);

static inline bool exact_add_fixed(struct exact_sum *sum, fixed_point term, struct pool *pool)
{
    __int128 total;

    if (UNLIKELY(__builtin_add_overflow(sum->fixed, term, &total)))
        return exact_carry(sum, term, pool);
    sum->fixed = total;
    return true;
}

static inline fixed_point fixed_of_int(int64_t n)
{
    return (fixed_point)((unsigned __int128)n << 64);
}

static inline bool exact_add_real(struct exact_sum *sum, double term, struct pool *pool)
{
    int64_t bits = (int64_t)load_u64((const char *)&term), sign = bits >> 63;
    uint64_t shift = (uint64_t)(bits >> 52 & 0x7ff) - (1075 - 64); /* of its last bit, in fixed */

    if (UNLIKELY(shift > 62))
        return exact_add_wide(sum, term, pool);

    int64_t digits = (bits & ((INT64_C(1) << 52) - 1)) | INT64_C(1) << 52;

    return exact_add_fixed(sum, (fixed_point)digits * (((INT64_C(1) << shift) ^ sign) - sign),
                           pool);
}

bool exact_add_product(struct exact_sum *sum, double a, double b, struct pool *pool);
bool exact_merge(struct exact_sum *into, const struct exact_sum *from, struct pool *pool);

/* The sum plus a fraction, to the nearest double, with ties to even. */
double exact_round(const struct exact_sum *sum, int64_t numerator, int64_t denominator);

/* Whether a sum of integers, with one more, fits 64 bits. */
bool exact_integer(const struct exact_sum *sum, int64_t more, int64_t *n);

/* a × b − c × d, computed exactly and then rounded. */
double exact_determinant(const struct exact_sum *a, const struct exact_sum *b,
                         const struct exact_sum *c, const struct exact_sum *d);
