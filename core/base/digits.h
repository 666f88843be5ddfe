/* Printing a small integer into a register, for loops that cannot afford a call or a store. */
#pragma once

#include "base/number.h"

#define EIGHT_ZEROS 0x3030303030303030ULL

/* The text of n, which is below 10^8, from the lowest byte up and zero filled. */
static inline uint64_t up_to_eight_digits(uint64_t n, uint64_t *len)
{
    uint64_t digits = eight_digits(n);
    unsigned zeros = (unsigned)__builtin_ctzll(digits | 1ULL << 56) / 8;

    *len = 8 - zeros;
    return (digits | EIGHT_ZEROS) >> 8 * zeros;
}
