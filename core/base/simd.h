/*
 * The few kernels that use vector instructions. Readers are written once, on their bitmaps: bit i
 * of word i / 64 stands for byte i, and bits past the end are clear. All input must be padded.
 */
#pragma once

#include "base/str.h"

/* Some ASCII bytes, and either all other bytes or none. */
struct byte_set {
    uint8_t rows[16]; /* bit h of rows[l] is set where byte 16h + l is a member */
    bool beyond_ascii;
};

struct simd {
    const char *name;

    size_t (*count)(struct str text, char byte);

    /* Fill bitmap_words(text.len) words with where text holds a or b; return how often it does. */
    size_t (*match)(struct str text, char a, char b, uint64_t *bits);
    size_t (*match_set)(struct str text, const struct byte_set *set, uint64_t *bits);

    /* Write the offset of each set bit, clobbering 64 more entries; return how many there are. */
    size_t (*offsets)(const uint64_t *bits, size_t words, uint32_t *out);

    /* Copy the bytes marked in keep, with `with` for those marked in swap; return the length. */
    size_t (*squeeze)(struct str text, const uint64_t *keep, const uint64_t *swap, char with,
                      char *out);

    /* The first place of needle, which is not empty, in text; or NULL. */
    const char *(*find)(struct str text, struct str needle);
};

/* The kernels of that name, or the fastest if it is NULL. NULL if this processor lacks them. */
const struct simd *simd_choose(const char *name);

/* The nth set that this processor can run, fastest first, or NULL. The last is "portable". */
const struct simd *simd_available(size_t nth);

static inline size_t bitmap_words(size_t bytes)
{
    return (bytes + 63) / 64;
}

/* Bit i of the result is the parity of bits 0 to i: set from an opening quote to its mate. */
static inline uint64_t bits_prefix_xor(uint64_t bits)
{
    for (unsigned shift = 1; shift < 64; shift *= 2)
        bits ^= bits << shift;
    return bits;
}

struct byte_set byte_set_of(struct str ascii);
struct byte_set byte_set_inverse(struct byte_set set);
