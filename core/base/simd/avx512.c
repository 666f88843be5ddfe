#include "base/simd/simd.h"

#ifdef __x86_64__
#include <immintrin.h>

#define TARGET __attribute__((target("avx512f,avx512bw,avx512vbmi2,bmi,bmi2,popcnt")))
#define KERNELS simd_avx512
#define MARKS_ARE_BITS
#define NAME "avx512"
#define WORD_LANES 8

typedef __m512i block;

typedef struct {
    __m512i rows, columns;
    uint64_t beyond_ascii;
} set_tables;

TARGET static inline block load(const char *at)
{
    return _mm512_loadu_si512(at);
}

TARGET static inline uint64_t same(block bytes, char byte)
{
    return _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(byte));
}

TARGET static inline set_tables tables_of(const struct byte_set *set)
{
    return (set_tables){ _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)set->rows)),
                         _mm512_set1_epi64((long long)0x8040201008040201ULL),
                         set->beyond_ascii ? ~0ULL : 0 };
}

TARGET static inline uint64_t member(block bytes, const set_tables *set)
{
    __m512i high = _mm512_and_si512(_mm512_srli_epi16(bytes, 4), _mm512_set1_epi8(15));

    return _mm512_test_epi8_mask(_mm512_shuffle_epi8(set->rows, bytes),
                                 _mm512_shuffle_epi8(set->columns, high)) |
           (_mm512_movepi8_mask(bytes) & set->beyond_ascii);
}

TARGET static inline __m512i look_up(const uint8_t table[16], __m512i halves)
{
    return _mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_loadu_si128((const void *)table)),
                               _mm512_and_si512(halves, _mm512_set1_epi8(15)));
}

TARGET static inline uint64_t passing(const char *at, const struct prefilter *prefilter)
{
    __m512i bits = _mm512_set1_epi8(-1);

#pragma GCC unroll PREFILTER_PLACES
    for (size_t i = 0; i < PREFILTER_PLACES; i++)
        bits &= look_up(prefilter->low[i], load(at + i)) &
                look_up(prefilter->high[i], _mm512_srli_epi16(load(at + i), 4));
    return _mm512_test_epi8_mask(bits, bits);
}

TARGET static inline void put_sixteen(__m128i places, __m512i base, uint32_t *out)
{
    _mm512_storeu_si512(out, _mm512_add_epi32(_mm512_cvtepu8_epi32(places), base));
}

TARGET static inline void put_offsets(uint64_t bits, uint32_t base, uint32_t *out)
{
    __m512i ramp = _mm512_set_epi64(0x3f3e3d3c3b3a3938, 0x3736353433323130, 0x2f2e2d2c2b2a2928,
                                    0x2726252423222120, 0x1f1e1d1c1b1a1918, 0x1716151413121110,
                                    0x0f0e0d0c0b0a0908, 0x0706050403020100);
    __m512i places = _mm512_mask_compress_epi8(ramp, bits, ramp);
    __m512i bases = _mm512_set1_epi32((int)base);

    put_sixteen(_mm512_castsi512_si128(places), bases, out);
    if (__builtin_popcountll(bits) <= 16)
        return;
    put_sixteen(_mm512_extracti32x4_epi32(places, 1), bases, out + 16);
    if (__builtin_popcountll(bits) <= 32)
        return;
    put_sixteen(_mm512_extracti32x4_epi32(places, 2), bases, out + 32);
    put_sixteen(_mm512_extracti32x4_epi32(places, 3), bases, out + 48);
}

TARGET static inline void put_kept(const char *from, uint64_t keep, uint64_t swap, char with,
                                   char *out)
{
    __m512i bytes = _mm512_mask_set1_epi8(load(from), swap, with);

    _mm512_storeu_si512(out, _mm512_mask_compress_epi8(bytes, keep, bytes));
}

#include "base/simd/kernels.h"
#endif
