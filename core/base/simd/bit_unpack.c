#include "base/simd/bit_unpack.h"

enum { GROUP = 8 };

/* One of the two arrays is NULL. */
struct unpacked {
    uint32_t *narrow;
    int64_t *wide;
    uint64_t base;
};

static ALWAYS_INLINE void unpack_groups(const char *from, unsigned width, size_t count,
                                        bool is_wide, struct unpacked out)
{
    uint64_t mask = (UINT64_C(1) << width) - 1;

    for (size_t first = 0; first < count; first += GROUP, from += width) {
#pragma GCC unroll 8
        for (unsigned i = 0; i < GROUP; i++) {
            uint64_t n = load_u64(from + i * width / 8) >> i * width % 8 & mask;

            if (is_wide)
                out.wide[first + i] = (int64_t)(out.base + n);
            else
                out.narrow[first + i] = (uint32_t)n;
        }
    }
}

#ifdef __x86_64__
#include <immintrin.h>

enum { SHUFFLED_WIDTH_MAX = 25 }; /* at any bit offset, four bytes still hold this many */

/* Each half of a vector loads four integers, and a shuffle gives each its own four bytes. */
__attribute__((target("avx2"))) static void unpack_with_avx2(const char *from, unsigned width,
                                                             size_t count, struct unpacked out)
{
    int half = (int)width / 2;
    __m256i starts = _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7),
                                        _mm256_set1_epi32((int)width));
    __m256i bytes = _mm256_sub_epi32(_mm256_srli_epi32(starts, 3),
                                     _mm256_setr_epi32(0, 0, 0, 0, half, half, half, half));
    __m256i places = _mm256_add_epi32(_mm256_mullo_epi32(bytes, _mm256_set1_epi32(0x01010101)),
                                      _mm256_set1_epi32(0x03020100));
    __m256i shifts = _mm256_and_si256(starts, _mm256_set1_epi32(7));
    __m256i mask = _mm256_set1_epi32((1 << width) - 1),
            base = _mm256_set1_epi64x((int64_t)out.base);

    for (size_t first = 0; first < count; first += GROUP, from += width) {
        __m256i loaded = _mm256_loadu2_m128i((const void *)(from + half), (const void *)from);
        __m256i n =
            _mm256_and_si256(_mm256_srlv_epi32(_mm256_shuffle_epi8(loaded, places), shifts), mask);

        if (out.narrow) {
            _mm256_storeu_si256((void *)(out.narrow + first), n);
            continue;
        }

        __m256i low = _mm256_cvtepu32_epi64(_mm256_castsi256_si128(n));
        __m256i high = _mm256_cvtepu32_epi64(_mm256_extracti128_si256(n, 1));

        _mm256_storeu_si256((void *)(out.wide + first), _mm256_add_epi64(low, base));
        _mm256_storeu_si256((void *)(out.wide + first + GROUP / 2), _mm256_add_epi64(high, base));
    }
}
#endif

static ALWAYS_INLINE void unpack(const char *from, unsigned width, size_t count, bool is_wide,
                                 struct unpacked out)
{
#ifdef __x86_64__
    if (width <= SHUFFLED_WIDTH_MAX && __builtin_cpu_supports("avx2")) {
        unpack_with_avx2(from, width, count, out);
        return;
    }
#endif
    /* A constant width makes each shift a constant, which is worth it for the usual ones. */
#define WIDTH(n)                                                                                   \
    case n:                                                                                        \
        unpack_groups(from, n, count, is_wide, out);                                               \
        break
#define FOUR_WIDTHS(n)                                                                             \
    WIDTH(n);                                                                                      \
    WIDTH((n) + 1);                                                                                \
    WIDTH((n) + 2);                                                                                \
    WIDTH((n) + 3)

    switch (width) {
        FOUR_WIDTHS(1);
        FOUR_WIDTHS(5);
        FOUR_WIDTHS(9);
        FOUR_WIDTHS(13);
        FOUR_WIDTHS(17);
    default:
        unpack_groups(from, width, count, is_wide, out);
    }
}

void bits_unpack(const char *from, unsigned width, size_t count, uint32_t *out)
{
    unpack(from, width, count, false, (struct unpacked){ .narrow = out });
}

void bits_unpack_wide(const char *from, unsigned width, size_t count, uint64_t base, int64_t *out)
{
    unpack(from, width, count, true, (struct unpacked){ .wide = out, base });
}
