/* A rank is a value's place in sort order, in a form that compares as integers do. */
#pragma once

#include "batch/times.h"

#include <math.h>

#define EXACT_INTEGERS 0x1p53 /* below this, every integer has a double of its own */

/* Sort order: numbers by value, times by instant, then text by bytes, then nil. NA is text here. */
enum rank_class { RANK_NUMBER, RANK_TIME, RANK_TEXT, RANK_NIL };

struct rank {
    uint64_t key;  /* rises with a number's double, or with a time's instant. Else 0 */
    uint32_t rest; /* of a time or a long decimal: what is finer than its key. Else 0 */
    uint8_t class;
    bool inexact; /* so large that others may share its key: value_order breaks the tie */
    bool unclear; /* READING_UNCLEAR. It ranks as text, but a sort is to give error_not_number */
};

void values_rank(const struct value *values, size_t count, struct rank *out);

/* A time has 39 bits of seconds and 30 of nanoseconds. The key's last bit says if six are left. */
static inline struct rank rank_of_time(struct number n)
{
    struct instant t = { n.integer };

    if (n.scale)
        instant_of_number(n, &t);

    uint8_t rest = t.nanos % 64;
    uint64_t key = (uint64_t)(t.seconds - EARLIEST_SECOND) << 25 | t.nanos / 64 << 1 | (rest != 0);

    return (struct rank){ .key = key, .class = RANK_TIME, .rest = rest };
}

static inline uint64_t key_of_real(double real)
{
    uint64_t bits = load_u64(&real);

    return bits >> 63 ? ~bits : bits | UINT64_C(1) << 63;
}

/* Of a decimal that is long, and its double. */
struct rank rank_of_long(struct number n, double real);

/* n is not NUMBER_NONE. */
static ALWAYS_INLINE struct rank rank_of_number(struct number n)
{
    if (UNLIKELY(number_is_time(n)))
        return rank_of_time(n);

    double real = number_real(n) + 0.0; /* which turns -0 into 0 */
    bool inexact = fabs(real) >= EXACT_INTEGERS;

    if (UNLIKELY(decimal_is_long(n)) && !inexact)
        return rank_of_long(n, real);
    return (struct rank){ .key = key_of_real(real), .class = RANK_NUMBER, .inexact = inexact };
}
