/*
 * Exact summation of integers, decimals and doubles. No bit is lost, so the order of the terms
 * cannot matter, and the sum is rounded once, when it is read. A zeroed sum is 0.
 *
 * A table of many groups is only as fast as its states are small, so most sums are one 128-bit
 * word:
 *
 *   112 bits   a signed integer
 *     8 bits   marks, which are the caller's
 *     7 bits   its form: a decimal scale, or binary, with 64 bits after the point
 *     1 bit    set, which tells the word from a blob
 *
 * A sum that outgrows the word, or mixes forms, becomes a blob. That starts with such a word, which
 * still takes most terms, and goes on with a long (Kulisch) accumulator, which spans all doubles.
 */
#pragma once

#include "algo/pool.h"
#include "base/number.h"

/*
 * This is no typedef, since GCC for arm64 would pass a value with these attributes in other
 * registers than the callee's __int128 is in.
 */
struct __attribute__((packed, aligned(8), may_alias)) sum_word {
    __int128 bits;
};

struct exact_sum {
    union {
        struct sum_word word;
        struct blob blob;
    };
};

enum { SUM_MARKS_SHIFT = 8, SUM_DIGITS_SHIFT = 16, SUM_BINARY = 127 };

static inline __int128 sum_word_place(__int128 digits)
{
    return (__int128)((unsigned __int128)digits << SUM_DIGITS_SHIFT);
}

static inline __int128 sum_word_of(__int128 digits, unsigned form, unsigned marks)
{
    return sum_word_place(digits) | marks << SUM_MARKS_SHIFT | form << 1 | 1;
}

/* The word that takes terms. It is empty if its lowest bit is clear. */
static inline struct sum_word *exact_word(const struct exact_sum *sum)
{
    return (struct sum_word *)(LIKELY(!blob_length(sum->blob)) ? (const void *)sum
                                                               : sum->blob.bytes);
}

/* All that came with the terms. */
static inline unsigned exact_marks(const struct exact_sum *sum)
{
    __int128 word = exact_word(sum)->bits;

    return word & 1 ? (uint8_t)(word >> SUM_MARKS_SHIFT) : 0;
}

/* Above SUM_BINARY if the word is empty. */
static inline unsigned sum_word_form(__int128 word)
{
    uint8_t tag = (uint8_t)word ^ 1;

    return (uint8_t)(tag >> 1 | tag << 7);
}

/* Add a term that is already shifted into place. False if the word would overflow. */
static inline bool sum_word_add(struct sum_word *word, __int128 term, unsigned marks)
{
    __int128 total;

    if (UNLIKELY(__builtin_add_overflow(word->bits, term, &total)))
        return false;
    word->bits = total | marks << SUM_MARKS_SHIFT;
    return true;
}

/* Those that take a pool give false where memory runs out. */

/* The general cases of the two after them. The digits of a form must fit 112 bits. */
bool exact_add_digits(struct exact_sum *sum, __int128 digits, unsigned form, unsigned marks,
                      struct pool *pool);
bool exact_add_extreme(struct exact_sum *sum, double term, unsigned marks, struct pool *pool);

/* Add digits / 10^scale. */
static ALWAYS_INLINE bool exact_add_scaled(struct exact_sum *sum, int64_t digits, unsigned scale,
                                           unsigned marks, struct pool *pool)
{
    struct sum_word *word = exact_word(sum);
    unsigned finer = sum_word_form(word->bits) - scale;
    int64_t scaled;

    return (LIKELY(finer <= DECIMAL_SCALE_MAX) &&
            LIKELY(!__builtin_mul_overflow(digits, integer_powers_of_ten[finer], &scaled)) &&
            sum_word_add(word, sum_word_place(scaled), marks)) ||
           exact_add_digits(sum, digits, scale, marks, pool);
}

/* The same, but faster where the terms before it had just that scale and those marks. */
static ALWAYS_INLINE bool exact_add_alike(struct exact_sum *sum, int64_t digits, unsigned scale,
                                          unsigned marks, struct pool *pool)
{
    return (LIKELY((uint16_t)sum->word.bits == (uint16_t)sum_word_of(0, scale, marks)) &&
            sum_word_add(&sum->word, sum_word_place(digits), 0)) ||
           exact_add_scaled(sum, digits, scale, marks, pool);
}

/* Shift a double into place for a binary word. False if it is extreme, as 0 is. */
static ALWAYS_INLINE bool sum_word_place_real(double term, __int128 *placed)
{
    /* One multiplication shifts the mantissa into place, so each factor takes part of the shift. */
    enum { SPARE = 10, REST = SUM_DIGITS_SHIFT - SPARE };
    int64_t bits = (int64_t)load_u64((const char *)&term), sign = bits >> 63;
    uint64_t shift = (uint64_t)(bits >> 52 & 0x7ff) - (1075 - 64); /* of its last bit */
    int64_t mantissa = ((bits & ((INT64_C(1) << 52) - 1)) | INT64_C(1) << 52) << SPARE;

    if (UNLIKELY(shift > 62 - REST))
        return false;
    *placed = (__int128)mantissa * (((INT64_C(1) << (shift + REST)) ^ sign) - sign);
    return true;
}

static ALWAYS_INLINE bool exact_add_real(struct exact_sum *sum, double term, unsigned marks,
                                         struct pool *pool)
{
    __int128 placed;

    if (!sum_word_place_real(term, &placed))
        return exact_add_extreme(sum, term, marks, pool);

    struct sum_word *word = exact_word(sum);

    return (LIKELY(sum_word_form(word->bits) == SUM_BINARY) && sum_word_add(word, placed, marks)) ||
           exact_add_digits(sum, placed >> SUM_DIGITS_SHIFT, SUM_BINARY, marks, pool);
}

static inline struct exact_sum exact_of_int(int64_t n)
{
    return (struct exact_sum){ .word.bits = sum_word_of(n, 0, 0) };
}

/* Products of everyday sizes all fall near this byte of a blob. */
enum { SUM_UNITS_OFFSET = 152 };

static inline void exact_prefetch(const struct exact_sum *sum)
{
    if (!blob_length(sum->blob))
        return;
    __builtin_prefetch(sum->blob.bytes + SUM_UNITS_OFFSET - 2 * sizeof(uint64_t), 1);
    __builtin_prefetch(sum->blob.bytes + SUM_UNITS_OFFSET + sizeof(uint64_t), 1);
}

bool exact_add_product(struct exact_sum *sum, double a, double b, struct pool *pool);
bool exact_merge(struct exact_sum *into, const struct exact_sum *from, struct pool *pool);

/* The nearest double, with ties to even. */
double exact_round(const struct exact_sum *sum);

/*
 * A sum that has had no doubles, at the greatest scale of its terms. False if its whole part is
 * past 64 bits.
 */
bool exact_digits(const struct exact_sum *sum, __int128 *digits, unsigned *scale);

/* a × b − c × d, of sums that have had no decimals, computed exactly and then rounded. */
double exact_determinant(const struct exact_sum *a, const struct exact_sum *b,
                         const struct exact_sum *c, const struct exact_sum *d);
