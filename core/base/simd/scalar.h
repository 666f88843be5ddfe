/* Steps of the kernels for instruction sets that have nothing better. Define TARGET first. */
#pragma once

#include "base/simd/simd.h"

/* Offsets are written eight at a time, set or not, as a branch per bit would be mispredicted. */
TARGET static inline void put_offsets(uint64_t bits, uint32_t base, uint32_t *out)
{
    do {
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++, bits &= bits - 1)
            *out++ = base + (uint32_t)__builtin_ctzll(bits | 1ULL << 63);
    } while (bits);
}

TARGET static inline void put_kept_bytewise(const char *from, uint64_t keep, uint64_t swap,
                                            char with, char *out)
{
    for (; keep; from++, keep >>= 1, swap >>= 1) {
        *out = (char)(swap & 1 ? with : *from);
        out += keep & 1;
    }
}
