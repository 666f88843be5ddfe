/* Printing a decimal that is held as a scaled integer. */
#pragma once

#include "base/number.h"

enum { DECIMAL_TEXT_MAX = 24 }; /* a sign, nineteen digits and a mark */

/* Print n in at least `least` digits. */
static inline char *print_digits(char *to, uint64_t n, size_t least)
{
    if (LIKELY(n < 100000000 && least <= 8)) {
        uint64_t digits = eight_digits(n);
        size_t zeros = (size_t)__builtin_ctzll(digits | UINT64_C(1) << (64 - 8 * least)) / 8;

        digits = (digits | 0x3030303030303030) >> 8 * zeros;
        memcpy(to, &digits, sizeof digits);
        return to + 8 - zeros;
    }

    char room[NUMBER_TEXT_MAX + PADDING];
    size_t len = (size_t)(print_unsigned(room, n) - room);

    memset(to, '0', DECIMAL_TEXT_MAX);
    return copy_padded(to + max_size(least, len) - len, room, len);
}

/* Print digits / 10^scale, for signed digits and a scale up to 18, into padded room. */
static inline char *print_decimal(char *to, uint64_t digits, size_t scale, char mark)
{
    bool negative = (int64_t)digits < 0;

    *to = '-';
    to = print_digits(to + negative, negative ? -digits : digits, scale + 1);
    if (!scale)
        return to;
    if (LIKELY(scale <= 8))
        memmove(to - scale + 1, to - scale, 8);
    else
        memmove(to - scale + 1, to - scale, scale);
    *(to - scale) = mark;
    return to + 1;
}
