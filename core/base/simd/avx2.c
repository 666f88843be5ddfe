#include "base/simd/simd.h"

#ifdef __x86_64__
#include <immintrin.h>

#define TARGET __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define KERNELS simd_avx2
#define NAME "avx2"
#define WORD_LANES 4

#include "base/simd/scalar.h"

typedef struct {
    __m256i low, high;
} block;

typedef struct {
    __m256i rows, columns;
    uint64_t beyond_ascii;
} set_tables;

TARGET static inline block load(const char *at)
{
    return (block){ _mm256_loadu_si256((const void *)at),
                    _mm256_loadu_si256((const void *)(at + 32)) };
}

TARGET static inline uint64_t top_bits(__m256i low, __m256i high)
{
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}

TARGET static inline uint64_t equal(block bytes, char byte)
{
    __m256i wanted = _mm256_set1_epi8(byte);

    return top_bits(_mm256_cmpeq_epi8(bytes.low, wanted), _mm256_cmpeq_epi8(bytes.high, wanted));
}

TARGET static inline set_tables tables_of(const struct byte_set *set)
{
    return (set_tables){ _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)set->rows)),
                         _mm256_set1_epi64x((long long)0x8040201008040201ULL),
                         set->beyond_ascii ? ~0ULL : 0 };
}

TARGET static inline __m256i outsiders(__m256i bytes, const set_tables *set)
{
    __m256i high = _mm256_and_si256(_mm256_srli_epi16(bytes, 4), _mm256_set1_epi8(15));
    __m256i hit = _mm256_and_si256(_mm256_shuffle_epi8(set->rows, bytes),
                                   _mm256_shuffle_epi8(set->columns, high));

    return _mm256_cmpeq_epi8(hit, _mm256_setzero_si256());
}

TARGET static inline uint64_t member(block bytes, const set_tables *set)
{
    return ~top_bits(outsiders(bytes.low, set), outsiders(bytes.high, set)) |
           (top_bits(bytes.low, bytes.high) & set->beyond_ascii);
}

TARGET static inline __m256i look_up(const uint8_t table[16], __m256i halves)
{
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table)),
                               _mm256_and_si256(halves, _mm256_set1_epi8(15)));
}

TARGET static inline uint64_t passing(const char *at, const struct prefilter *prefilter)
{
    block bits = { _mm256_set1_epi8(-1), _mm256_set1_epi8(-1) };

#pragma GCC unroll PREFILTER_PLACES
    for (size_t i = 0; i < PREFILTER_PLACES; i++) {
        block bytes = load(at + i);

        bits.low &= look_up(prefilter->low[i], bytes.low) &
                    look_up(prefilter->high[i], _mm256_srli_epi16(bytes.low, 4));
        bits.high &= look_up(prefilter->low[i], bytes.high) &
                     look_up(prefilter->high[i], _mm256_srli_epi16(bytes.high, 4));
    }
    return ~equal(bits, 0);
}

TARGET static inline void put_kept(const char *from, uint64_t keep, uint64_t swap, char with,
                                   char *out)
{
    const uint64_t ones = 0x0101010101010101;

    for (unsigned i = 0; i < 64; i += 8) {
        uint64_t swapped = _pdep_u64(swap >> i, ones) * 0xff;
        uint64_t bytes = (load_u64(from + i) & ~swapped) | ((unsigned char)with * ones & swapped);
        uint64_t kept = _pext_u64(bytes, _pdep_u64(keep >> i, ones) * 0xff);

        memcpy(out, &kept, 8);
        out += __builtin_popcountll(keep >> i & 0xff);
    }
}

#include "base/simd/kernels.h"
#endif
