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
} block, marks;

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

TARGET static inline marks same(block bytes, char byte)
{
    __m256i wanted = _mm256_set1_epi8(byte);

    return (marks){ _mm256_cmpeq_epi8(bytes.low, wanted), _mm256_cmpeq_epi8(bytes.high, wanted) };
}

TARGET static inline marks either(marks a, marks b)
{
    return (marks){ a.low | b.low, a.high | b.high };
}

TARGET static inline marks both(marks a, marks b)
{
    return (marks){ a.low & b.low, a.high & b.high };
}

TARGET static inline uint64_t bits_of(marks hits)
{
    return top_bits(hits.low, hits.high);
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
    return ~bits_of(same(bits, 0));
}

/*
 * Take the four lowest set bits from each 32-bit lane, and give their places as the lane's bytes,
 * plus 127: a lone bit's place is its exponent as a float.
 */
TARGET static inline __m256i take_four_places(__m256i *bits)
{
    __m256i places = _mm256_setzero_si256();

#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        __m256i less = _mm256_add_epi32(*bits, _mm256_set1_epi32(-1));
        __m256i real = _mm256_castps_si256(_mm256_cvtepi32_ps(*bits & ~less));

        places = _mm256_srli_epi32(places, 8) | _mm256_add_epi32(real, real);
        *bits &= less;
    }
    return places;
}

/* The same for eight bits, which gives a word of places for each lane. */
TARGET static inline void take_places(__m256i *bits, uint64_t places[8])
{
    __m256i first = take_four_places(bits), second = take_four_places(bits);

    _mm256_storeu_si256((void *)places, _mm256_unpacklo_epi32(first, second));
    _mm256_storeu_si256((void *)(places + 4), _mm256_unpackhi_epi32(first, second));
}

TARGET static ALWAYS_INLINE uint32_t *put_places(uint64_t places[][8], size_t rounds,
                                                 const uint64_t *bits, uint32_t base, uint32_t *out)
{
    __m256i bases = _mm256_set1_epi32((int)base - 127);

    __asm__("" : "+m"(*(uint64_t(*)[8])places)); /* Loads are cheaper here than shuffles. */
#pragma GCC unroll 8
    for (size_t lane = 0; lane < 8; lane++) {
        uint32_t half;

        for (size_t round = 0; round < rounds; round++) {
            __m128i bytes = _mm_loadl_epi64((const void *)&places[round][lane]);

            _mm256_storeu_si256((void *)(out + 8 * round),
                                _mm256_add_epi32(bases, _mm256_cvtepu8_epi32(bytes)));
        }
        memcpy(&half, (const char *)bits + lane * sizeof half, sizeof half);
        out += __builtin_popcount(half);
        bases = _mm256_add_epi32(bases, _mm256_set1_epi32(32));
    }
    return out;
}

/* As put_offsets, for WORD_LANES words at once. It gives the end of the offsets. */
#define put_many_offsets put_many_offsets
TARGET static ALWAYS_INLINE uint32_t *put_many_offsets(const uint64_t *bits, uint32_t base,
                                                       uint32_t *out)
{
    /* This order is the one that unpacking undoes. */
    __m256i rest = _mm256_permute4x64_epi64(_mm256_loadu_si256((const void *)bits), 0xd8);
    uint64_t places[4][8];
    size_t rounds = 1;

    take_places(&rest, places[0]);
    if (LIKELY(_mm256_testz_si256(rest, rest)))
        return put_places(places, 1, bits, base, out);
    do
        take_places(&rest, places[rounds++]);
    while (!_mm256_testz_si256(rest, rest));
    return rounds == 2 ? put_places(places, 2, bits, base, out)
                       : put_places(places, rounds, bits, base, out);
}

/* All ones in each byte whose bit is set. */
TARGET static inline __m256i spread(uint32_t bits)
{
    __m256i own = _mm256_set1_epi64x((long long)0x8040201008040201ULL);
    __m256i bytes =
        _mm256_shuffle_epi8(_mm256_set1_epi32((int)bits),
                            _mm256_set_epi64x(EACH_BYTE(3), EACH_BYTE(2), EACH_BYTE(1), 0));

    return _mm256_cmpeq_epi8(bytes & own, own);
}

TARGET static inline void put_kept(const char *from, uint64_t keep, uint64_t swap, char with,
                                   char *out)
{
    block bytes = load(from);

    bytes.low = _mm256_blendv_epi8(bytes.low, _mm256_set1_epi8(with), spread((uint32_t)swap));
    bytes.high = _mm256_blendv_epi8(bytes.high, _mm256_set1_epi8(with), spread(swap >> 32));
    if (keep == ~0ULL) {
        _mm256_storeu_si256((void *)out, bytes.low);
        _mm256_storeu_si256((void *)(out + 32), bytes.high);
        return;
    }

    const __m256i swapped[] = { bytes.low, bytes.high };

#pragma GCC unroll 8
    for (unsigned i = 0; i < 64; i += 8) {
        uint64_t kept = _pext_u64(load_u64((const char *)swapped + i),
                                  _pdep_u64(keep >> i, EACH_BYTE(1)) * 0xff);

        memcpy(out, &kept, 8);
        out += __builtin_popcountll(keep >> i & 0xff);
    }
}

#include "base/simd/kernels.h"
#endif
