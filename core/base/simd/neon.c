#include "base/simd/simd.h"

#ifdef __aarch64__
#include <arm_neon.h>

#define TARGET
#define KERNELS simd_neon
#define NAME "neon"
#define put_kept put_kept_bytewise

#include "base/simd/scalar.h"

typedef uint8x16x4_t block, marks;

typedef struct {
    uint8x16_t rows, columns, beyond_ascii;
} set_tables;

static inline block load(const char *at)
{
    return vld1q_u8_x4((const uint8_t *)at);
}

/* NEON cannot gather one bit a byte, so weigh the bytes and add them in pairs. */
static inline uint64_t bits_of(marks hits)
{
    uint8x16_t weights = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201));
    uint8x16_t low = vpaddq_u8(vandq_u8(hits.val[0], weights), vandq_u8(hits.val[1], weights));
    uint8x16_t high = vpaddq_u8(vandq_u8(hits.val[2], weights), vandq_u8(hits.val[3], weights));
    uint8x16_t sums = vpaddq_u8(low, high);

    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}

static inline marks same(block bytes, char byte)
{
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        bytes.val[i] = vceqq_u8(bytes.val[i], vdupq_n_u8((uint8_t)byte));
    return bytes;
}

static inline marks either(marks a, marks b)
{
    return (marks){ { a.val[0] | b.val[0], a.val[1] | b.val[1], a.val[2] | b.val[2],
                      a.val[3] | b.val[3] } };
}

static inline marks both(marks a, marks b)
{
    return (marks){ { a.val[0] & b.val[0], a.val[1] & b.val[1], a.val[2] & b.val[2],
                      a.val[3] & b.val[3] } };
}

static inline set_tables tables_of(const struct byte_set *set)
{
    return (set_tables){ vld1q_u8(set->rows),
                         vcombine_u8(vcreate_u8(0x8040201008040201), vcreate_u8(0)),
                         vdupq_n_u8(set->beyond_ascii ? 0x80 : 0) };
}

static inline uint64_t member(block bytes, const set_tables *set)
{
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        uint8x16_t row = vqtbl1q_u8(set->rows, vandq_u8(bytes.val[i], vdupq_n_u8(15)));
        uint8x16_t column = vqtbl1q_u8(set->columns, vshrq_n_u8(bytes.val[i], 4));

        bytes.val[i] = vorrq_u8(vtstq_u8(row, column), vtstq_u8(bytes.val[i], set->beyond_ascii));
    }
    return bits_of(bytes);
}

static inline uint64_t passing(const char *at, const struct prefilter *prefilter)
{
    block bits;

#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++) {
        uint8x16_t left = vdupq_n_u8(0xff);

#pragma GCC unroll PREFILTER_PLACES
        for (size_t place = 0; place < PREFILTER_PLACES; place++) {
            uint8x16_t bytes = vld1q_u8((const uint8_t *)at + 16 * i + place);

            left &= vqtbl1q_u8(vld1q_u8(prefilter->low[place]), vandq_u8(bytes, vdupq_n_u8(15))) &
                    vqtbl1q_u8(vld1q_u8(prefilter->high[place]), vshrq_n_u8(bytes, 4));
        }
        bits.val[i] = vtstq_u8(left, left);
    }
    return bits_of(bits);
}

#include "base/simd/kernels.h"
#endif
