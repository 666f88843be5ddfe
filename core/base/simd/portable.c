/* The kernels in plain C, which the tests compare the others to. */
#include "base/simd/simd.h"

#define TARGET
#define KERNELS simd_portable
#define MARKS_ARE_BITS
#define NAME "portable"
#define put_kept put_kept_bytewise

#include "base/simd/scalar.h"

typedef const char *block;
typedef struct byte_set set_tables;

static inline block load(const char *at)
{
    return at;
}

static inline uint64_t same(block bytes, char byte)
{
    const uint64_t low = 0x7f7f7f7f7f7f7f7f;
    uint64_t hits = 0;

    for (unsigned i = 0; i < 64; i += 8) {
        uint64_t differs = load_u64(bytes + i) ^ (unsigned char)byte * 0x0101010101010101ULL;
        uint64_t top_of_zero_bytes = ~(((differs & low) + low) | differs | low);

        hits |= (top_of_zero_bytes * 0x0002040810204081 >> 56) << i;
    }
    return hits;
}

static inline set_tables tables_of(const struct byte_set *set)
{
    return *set;
}

static inline uint64_t member(block bytes, const set_tables *set)
{
    uint64_t hits = 0;

    for (unsigned i = 0; i < 64; i++) {
        unsigned char c = (unsigned char)bytes[i];

        hits |= (uint64_t)(c & 0x80 ? set->beyond_ascii : set->rows[c & 15] >> (c >> 4) & 1) << i;
    }
    return hits;
}

static inline uint64_t passing(const char *at, const struct prefilter *prefilter)
{
    uint64_t hits = 0;

    for (unsigned i = 0; i < 64; i++) {
        unsigned bits = 0xff;

        for (size_t place = 0; place < PREFILTER_PLACES; place++) {
            unsigned char c = (unsigned char)at[i + place];

            bits &= prefilter->low[place][c & 15] & prefilter->high[place][c >> 4];
        }
        hits |= (uint64_t)(bits != 0) << i;
    }
    return hits;
}

#include "base/simd/kernels.h"
