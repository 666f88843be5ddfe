/* What the scanners do to bitmaps. */
#pragma once

#include "base/simd/simd.h"

static inline struct str strip_at(struct str text, size_t word)
{
    return (struct str){ text.bytes + word * 64, min_size(text.len - word * 64, STRIP_BYTES) };
}

static inline size_t bits_first(uint64_t bits)
{
    return (size_t)__builtin_ctzll(bits);
}

static inline size_t bits_last(uint64_t bits)
{
    return 63 - (size_t)__builtin_clzll(bits);
}

/* The bytes that follow those of bits. *carry joins one word to the next. */
static inline uint64_t bits_after(uint64_t bits, uint64_t *carry)
{
    uint64_t shifted = bits << 1 | *carry;

    *carry = bits >> 63;
    return shifted;
}

static inline bool bitmap_has_any(const uint64_t *bits, size_t from, size_t to)
{
    uint64_t word = bits[from / 64] & ~0ULL << from % 64;

    for (size_t i = from / 64; i < to / 64; word = bits[++i])
        if (word)
            return true;
    return word & ((1ULL << to % 64) - 1);
}
