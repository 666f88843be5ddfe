/* Printing and recognizing integers, for loops that cannot afford a call. */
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

/* Whether padded text is just what print_int gives for some *n: so not 007, +7 or -0. */
static inline bool text_is_printed_integer(struct str text, int64_t *n)
{
    enum { DIGITS_MAX = 19 };
    bool is_negative = text.len && *text.bytes == '-';
    struct str digits = str_after(text, is_negative);
    struct word_digits word;

    if (!digits.len || digits.len > DIGITS_MAX || (*digits.bytes == '0' && text.len > 1))
        return false;

    uint64_t magnitude = 0;

    for (unsigned len = (digits.len - 1) % 8 + 1; digits.len;
         digits = str_after(digits, len), len = 8) {
        if (!read_word_digits(digits.bytes, len, '.', &word) || word.mark)
            return false;
        magnitude = magnitude * 100000000 + word.value;
    }
    *n = (int64_t)(is_negative ? -magnitude : magnitude);
    return magnitude <= (uint64_t)INT64_MAX + is_negative;
}
