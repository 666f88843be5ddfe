#include "algo/exact_sum.h"

#include <math.h>

enum {
    UNITS = 17,         /* the limb whose lowest bit is 1; the least double is 2^-1074 */
    LIMBS = UNITS + 18, /* with a limb past the greatest double, for carries and the sign */
    POINT = 64 * UNITS,
    MANTISSA_BITS = 53,
    PIECES_MAX = 64 * LIMBS / MANTISSA_BITS + 2,
};

/* The long accumulator */

struct wide {
    uint64_t limbs[LIMBS]; /* in two's complement, lowest first */
    double beyond;         /* the sum of infinite terms */
};

/* Add term × 2^(64 × at). */
static void wide_add(struct wide *wide, size_t at, __int128 term)
{
    for (; term && at < LIMBS; at++)
        term = (term >> 64) +
               __builtin_add_overflow(wide->limbs[at], (uint64_t)term, &wide->limbs[at]);
}

static void wide_add_real(struct wide *wide, double term)
{
    uint64_t bits = load_u64(&term), hidden = 1ULL << (MANTISSA_BITS - 1);
    size_t exponent = bits >> (MANTISSA_BITS - 1) & 0x7ff;

    if (!isfinite(term)) {
        wide->beyond += term;
        return;
    }

    size_t lowest = POINT - 1075 + max_size(exponent, 1);
    __int128 size = (__int128)((bits & (hidden - 1)) | (exponent ? hidden : 0)) << lowest % 64;

    wide_add(wide, lowest / 64, term < 0 ? -size : size);
}

static double wide_round(struct wide wide)
{
    bool negative = wide.limbs[LIMBS - 1] >> 63, sticky = false;
    size_t top = LIMBS - 1;

    if (wide.beyond != 0)
        return wide.beyond;
    if (negative) {
        for (size_t i = 0; i < LIMBS; i++)
            wide.limbs[i] = ~wide.limbs[i];
        wide_add(&wide, 0, 1);
    }
    while (top > 1 && !wide.limbs[top])
        top--;
    for (size_t i = 0; i + 1 < top; i++)
        sticky |= wide.limbs[i] != 0;

    /*
     * Two limbs hold more than 53 bits, so one sticky bit can stand for all the limbs below them.
     */
    unsigned __int128 head =
        (unsigned __int128)wide.limbs[top] << 64 | wide.limbs[top - 1] | sticky;
    double size = ldexp((double)head, 64 * (int)(top - 1) - POINT);

    return negative ? -size : size;
}

/* A normal double as a signed mantissa, and the exponent of that mantissa's lowest bit. */
static inline int64_t mantissa_of(double x, int *exponent)
{
    int64_t bits = (int64_t)load_u64(&x), sign = bits >> 63;
    int64_t hidden = INT64_C(1) << (MANTISSA_BITS - 1);

    *exponent = (int)(bits >> (MANTISSA_BITS - 1) & 0x7ff) - 1075;
    return (((bits & (hidden - 1)) | hidden) ^ sign) - sign;
}

/* A fused multiply-add gives the product's rounding error, unless that underflows. */
static void wide_add_extreme_product(struct wide *wide, double a, double b)
{
    wide_add_real(wide, a * b);
    wide_add_real(wide, isfinite(a * b) ? fma(a, b, -(a * b)) : 0);
}

static ALWAYS_INLINE void wide_add_product(struct wide *wide, double a, double b)
{
    int exponents[2];
    __int128 product = (__int128)mantissa_of(a, &exponents[0]) * mantissa_of(b, &exponents[1]);

    /* Only a product of middling factors is sure to fit. Zero is not one of them. */
    if (UNLIKELY(((unsigned)(exponents[0] + 540) | (unsigned)(exponents[1] + 540)) >= 1024 ||
                 exponents[0] + exponents[1] > 900)) {
        wide_add_extreme_product(wide, a, b);
        return;
    }

    unsigned lowest = (unsigned)(POINT + exponents[0] + exponents[1]), shift = lowest % 64;
    uint64_t *limbs = &wide->limbs[lowest / 64];
    __int128 rest = product >> 1 >> (63 - shift);

    /* Three limbs take the shifted product, and seldom leave a carry. */
    rest += __builtin_add_overflow(limbs[0], (uint64_t)product << shift, &limbs[0]);
    rest = (rest >> 64) + __builtin_add_overflow(limbs[1], (uint64_t)rest, &limbs[1]);
    rest = (rest >> 64) + __builtin_add_overflow(limbs[2], (uint64_t)rest, &limbs[2]);
    if (UNLIKELY(rest != 0))
        wide_add(wide, lowest / 64 + 3, rest);
}

/* Words and blobs */

/* What a sum's blob holds. The sum is the word, plus the accumulator, plus the fraction. */
struct long_sum {
    struct sum_word word;
    struct wide wide;
    int64_t fraction; /* of decimals, in units of 1 / DECIMAL_LIMIT; less than 1 */
    uint64_t scale;   /* the greatest of those decimals */
};

_Static_assert(offsetof(struct long_sum, wide.limbs[UNITS]) == SUM_UNITS_OFFSET, "for prefetching");

static void long_add(struct long_sum *sum, __int128 digits, unsigned form)
{
    if (form == SUM_BINARY) {
        wide_add(&sum->wide, UNITS - 1, digits);
        return;
    }

    int64_t unit = integer_powers_of_ten[form];

    sum->fraction += (int64_t)(digits % unit) * (DECIMAL_LIMIT / unit);
    wide_add(&sum->wide, UNITS, digits / unit + sum->fraction / DECIMAL_LIMIT);
    sum->fraction %= DECIMAL_LIMIT;
    sum->scale = max_size(sum->scale, form);
}

/* A copy of the sum, with nothing left in its word. */
static struct long_sum long_of(const struct exact_sum *sum)
{
    struct long_sum all = { 0 };
    __int128 word = exact_word(sum)->bits;

    if (blob_length(sum->blob))
        memcpy(&all, sum->blob.bytes, sizeof all);
    if (word & 1)
        long_add(&all, word >> SUM_DIGITS_SHIFT, sum_word_form(word));
    return all;
}

static __attribute__((noinline)) struct long_sum *start_long(struct exact_sum *sum,
                                                             struct pool *pool)
{
    __int128 word = sum->word.bits & 1 ? sum->word.bits : sum_word_of(0, 0, 0);
    struct blob blob = sum->word.bits & 1 ? (struct blob){ 0 } : sum->blob;
    struct long_sum *room = blob_extend(&blob, sizeof *room, pool);

    if (!room)
        return NULL;
    *room = (struct long_sum){ .word.bits = word };
    sum->blob = blob;
    return room;
}

static inline struct long_sum *lengthen(struct exact_sum *sum, struct pool *pool)
{
    return LIKELY(blob_length(sum->blob)) ? (struct long_sum *)sum->blob.bytes
                                          : start_long(sum, pool);
}

/* Bring digits to a form that is no coarser. False if they have no such form, or do not fit it. */
static bool refine(__int128 *digits, unsigned form, unsigned finer)
{
    if (form == finer || !*digits)
        return true;
    if (finer == SUM_BINARY)
        return !form && !__builtin_mul_overflow(*digits, (__int128)1 << 64, digits);
    return !__builtin_mul_overflow(*digits, integer_powers_of_ten[finer - form], digits);
}

/* Add in the finer of the two forms. False, with nothing changed, if the word cannot hold that. */
static bool word_take(struct sum_word *word, __int128 digits, unsigned form, unsigned marks)
{
    __int128 held = word->bits >> SUM_DIGITS_SHIFT, placed;
    unsigned finer = (unsigned)max_size(sum_word_form(word->bits), form);

    if (!refine(&held, sum_word_form(word->bits), finer) || !refine(&digits, form, finer) ||
        __builtin_add_overflow(held, digits, &held) ||
        __builtin_mul_overflow(held, 1 << SUM_DIGITS_SHIFT, &placed))
        return false;
    word->bits = sum_word_of(held, finer, marks);
    return true;
}

bool exact_add_digits(struct exact_sum *sum, __int128 digits, unsigned form, unsigned marks,
                      struct pool *pool)
{
    if (!sum->word.bits) {
        sum->word.bits = sum_word_of(digits, form, marks);
        return true;
    }
    /* A blob that was emptied keeps its memory, and goes on using it. */
    if (!(sum->word.bits & 1) && !lengthen(sum, pool))
        return false;
    marks |= exact_marks(sum);
    if (word_take(exact_word(sum), digits, form, marks))
        return true;

    struct long_sum *all = lengthen(sum, pool);

    if (!all)
        return false;
    long_add(all, all->word.bits >> SUM_DIGITS_SHIFT, sum_word_form(all->word.bits));
    all->word.bits = sum_word_of(digits, form, marks);
    return true;
}

bool exact_add_extreme(struct exact_sum *sum, double term, unsigned marks, struct pool *pool)
{
    if (term == 0)
        return exact_add_digits(sum, 0, SUM_BINARY, marks, pool);

    struct long_sum *all = lengthen(sum, pool);

    if (!all)
        return false;
    wide_add_real(&all->wide, term);
    all->word.bits |= marks << SUM_MARKS_SHIFT;
    return true;
}

bool exact_add_product(struct exact_sum *sum, double a, double b, struct pool *pool)
{
    struct long_sum *all = lengthen(sum, pool);

    if (all)
        wide_add_product(&all->wide, a, b);
    return all;
}

static bool merge_long(struct exact_sum *into, const struct long_sum *theirs, struct pool *pool)
{
    struct long_sum *ours = lengthen(into, pool);

    if (!ours)
        return false;
    for (size_t i = 0; i < LIMBS; i++)
        wide_add(&ours->wide, i, theirs->wide.limbs[i]);
    ours->wide.beyond += theirs->wide.beyond;
    long_add(ours, theirs->fraction / (DECIMAL_LIMIT / integer_powers_of_ten[theirs->scale]),
             (unsigned)theirs->scale);
    return true;
}

bool exact_merge(struct exact_sum *into, const struct exact_sum *from, struct pool *pool)
{
    __int128 word = exact_word(from)->bits;

    if (blob_length(from->blob) &&
        !merge_long(into, (const struct long_sum *)from->blob.bytes, pool))
        return false;
    return !(word & 1) || exact_add_digits(into, word >> SUM_DIGITS_SHIFT, sum_word_form(word),
                                           exact_marks(from), pool);
}

/* Reading */

double exact_round(const struct exact_sum *sum)
{
    unsigned form = sum_word_form(sum->word.bits);

    if (form == 0 || form == SUM_BINARY)
        return (double)(sum->word.bits >> SUM_DIGITS_SHIFT) * (form ? 0x1p-64 : 1);

    struct long_sum all = long_of(sum);
    __int128 rest = all.fraction;

    /* Long division, to a fraction so fine that what is left over is beneath any rounding. */
    for (size_t limb = UNITS; rest && limb > UNITS - 4; limb--) {
        wide_add(&all.wide, limb, rest / DECIMAL_LIMIT);
        rest = rest % DECIMAL_LIMIT * ((__int128)1 << 64);
    }
    return wide_round(all.wide);
}

bool exact_digits(const struct exact_sum *sum, __int128 *digits, unsigned *scale)
{
    *digits = sum->word.bits >> SUM_DIGITS_SHIFT;
    *scale = sum_word_form(sum->word.bits);
    if (LIKELY(*scale <= DECIMAL_SCALE_MAX && *digits == (int64_t)*digits))
        return true;

    struct long_sum all = long_of(sum);
    int64_t whole = (int64_t)all.wide.limbs[UNITS], unit = integer_powers_of_ten[all.scale];

    *digits = (__int128)whole * unit + all.fraction / (DECIMAL_LIMIT / unit);
    *scale = (unsigned)all.scale;
    for (size_t i = UNITS + 1; i < LIMBS; i++)
        if (all.wide.limbs[i] != (whole < 0 ? UINT64_MAX : 0))
            return false;
    return true;
}

/* Write doubles that add up to the sum exactly, and give how many. */
static size_t split(const struct exact_sum *sum, double pieces[static PIECES_MAX])
{
    __int128 whole = sum->word.bits >> SUM_DIGITS_SHIFT;

    if (sum_word_form(sum->word.bits) == 0 && whole >> MANTISSA_BITS == whole >> 127) {
        pieces[0] = (double)(int64_t)whole;
        return whole != 0;
    }

    struct wide rest = long_of(sum).wide;
    size_t count = 0;

    while (count < PIECES_MAX) {
        double piece = wide_round(rest);

        if (piece == 0)
            break;
        pieces[count++] = piece;
        if (!isfinite(piece))
            break;
        wide_add_real(&rest, -piece);
    }
    return count;
}

static void wide_add_times(struct wide *wide, double sign, const struct exact_sum *a,
                           const struct exact_sum *b)
{
    double left[PIECES_MAX], right[PIECES_MAX];
    size_t left_count = split(a, left), right_count = split(b, right);

    for (size_t i = 0; i < left_count; i++)
        for (size_t j = 0; j < right_count; j++)
            wide_add_product(wide, sign * left[i], right[j]);
}

double exact_determinant(const struct exact_sum *a, const struct exact_sum *b,
                         const struct exact_sum *c, const struct exact_sum *d)
{
    struct wide difference = { 0 };

    wide_add_times(&difference, 1, a, b);
    wide_add_times(&difference, -1, c, d);
    return wide_round(difference);
}
