/*
 * These work on sixteen bytes at a time, in the vectors that every processor of a family has, so
 * all of them are inlined. That suits cells, which are too short to pay for a call through simd.h.
 * A test gives all ones in the lanes that pass, and tests are joined with | and &. All text that is
 * read or written must be padded.
 */
#pragma once

#include "base/str.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { LANES = 16 };

typedef uint8_t lanes __attribute__((vector_size(LANES)));

static inline lanes lanes_load(const char *from)
{
    lanes bytes;

    memcpy(&bytes, from, sizeof bytes);
    return bytes;
}

/* Load, and store at `to` as well. */
static inline lanes lanes_copy(char *to, const char *from)
{
    lanes bytes = lanes_load(from);

    memcpy(to, &bytes, sizeof bytes);
    return bytes;
}

static inline lanes lanes_equal(lanes bytes, char byte)
{
    return (lanes)(bytes == (uint8_t)byte);
}

/* Test for bytes from `first` to `last`, both included. */
static inline lanes lanes_within(lanes bytes, uint8_t first, uint8_t last)
{
    return (lanes)(bytes - first <= (uint8_t)(last - first));
}

/* Bit i is the top bit of lane i. */
static inline unsigned lanes_bits(lanes hits)
{
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8((__m128i)hits);
#else
    const uint64_t gather = 0x0002040810204081;
    uint64_t halves[2];

    memcpy(halves, &hits, sizeof halves);
    return (unsigned)((halves[0] & EACH_BYTE(0x80)) * gather >> 56 |
                      (halves[1] & EACH_BYTE(0x80)) * gather >> 56 << 8);
#endif
}

/* The same, of only the first `count` lanes, which may be more than there are. */
static inline unsigned lanes_bits_before(lanes hits, size_t count)
{
    return lanes_bits(hits) & ((1U << min_size(count, LANES)) - 1);
}

/* The first lane that passed, or LANES. */
static inline size_t lanes_first(lanes hits)
{
    return (size_t)__builtin_ctz(lanes_bits(hits) | 1U << LANES);
}

typedef lanes lanes_test(lanes bytes);

/* How many bytes come before the first that passes a test; or all of them. */
static ALWAYS_INLINE size_t span_until(struct str text, lanes_test *stops)
{
    for (size_t at = 0;; at += LANES) {
        size_t first = lanes_first(stops(lanes_load(text.bytes + at)));

        if (first < LANES || at + LANES >= text.len)
            return min_size(at + first, text.len);
    }
}

/* The same, copying those bytes and clobbering up to LANES more. */
static ALWAYS_INLINE size_t copy_until(char *to, struct str text, lanes_test *stops)
{
    for (size_t at = 0;; at += LANES) {
        size_t first = lanes_first(stops(lanes_copy(to + at, text.bytes + at)));

        if (first < LANES || at + LANES >= text.len)
            return min_size(at + first, text.len);
    }
}
