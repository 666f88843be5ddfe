#include "batch/rank.h"

#include <stdlib.h>

/* A long decimal, rounded to 15 digits or else to a whole number. No other such has its double. */
static struct number shorten(struct number n)
{
    int64_t size = llabs(n.integer);
    unsigned excess = 1 + (size >= DECIMAL_LIMIT / 100) + (size >= DECIMAL_LIMIT / 10);
    unsigned dropped = excess < n.scale ? excess : n.scale;
    int64_t unit = integer_powers_of_ten[dropped], digits = (size + unit / 2) / unit;

    return number_of_form(n.integer < 0 ? -digits : digits, n.scale - dropped + 1U);
}

/*
 * Decimals of over 15 digits may share a double with each other, and with one short decimal, which
 * has no rest. Those below it take the key before. The rest is the distance from the key's double,
 * which is under a thousand units of the last digit, so a float tells them all apart.
 */
struct rank rank_of_long(struct number n, double real)
{
    struct number near = shorten(n);
    int order = exact_compare(n, near);

    if (!order)
        return (struct rank){ .key = key_of_real(real), .class = RANK_NUMBER };
    if (order < 0 && number_real(near) == real)
        real = nextafter(real, -INFINITY);

    __int128 scaled = (__int128)n.integer * integer_powers_of_ten[18 - n.scale];
    float distance = (float)(int64_t)(scaled - (__int128)(real * 1e18));
    uint32_t bits;

    memcpy(&bits, &distance, sizeof bits);
    return (struct rank){ .key = key_of_real(real),
                          .rest = bits >> 31 ? ~bits : bits | UINT32_C(1) << 31,
                          .class = RANK_NUMBER };
}
