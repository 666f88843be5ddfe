#include "algo/exact_sum.h"

#include <math.h>

enum {
    UNITS = 17,         /* the limb whose lowest bit is 1; the least double is 2^-1074 */
    LIMBS = UNITS + 18, /* with a limb past the greatest double, for carries and the sign */
    POINT = 64 * UNITS,
    MANTISSA_BITS = 53,
    PIECES_MAX = 64 * LIMBS / MANTISSA_BITS + 2,
};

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

static struct wide wide_of(const struct exact_sum *sum)
{
    struct wide wide = { 0 };

    if (sum->wide.len)
        memcpy(&wide, sum->wide.bytes, sizeof wide);
    wide_add(&wide, UNITS - 1, sum->fixed);
    return wide;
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

static inline struct wide *widen(struct exact_sum *sum, struct pool *pool)
{
    if (LIKELY(sum->wide.len))
        return (struct wide *)sum->wide.bytes;

    void *room = blob_extend(&sum->wide, sizeof(struct wide), pool);

    return room ? memset(room, 0, sizeof(struct wide)) : NULL;
}

bool exact_add_wide(struct exact_sum *sum, double term, struct pool *pool)
{
    if (term == 0)
        return true;

    struct wide *wide = widen(sum, pool);

    if (wide)
        wide_add_real(wide, term);
    return wide;
}

bool exact_carry(struct exact_sum *sum, fixed_point term, struct pool *pool)
{
    struct wide *wide = widen(sum, pool);

    if (wide) {
        wide_add(wide, UNITS - 1, sum->fixed);
        sum->fixed = term;
    }
    return wide;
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

bool exact_add_product(struct exact_sum *sum, double a, double b, struct pool *pool)
{
    struct wide *wide = widen(sum, pool);

    if (wide)
        wide_add_product(wide, a, b);
    return wide;
}

bool exact_merge(struct exact_sum *into, const struct exact_sum *from, struct pool *pool)
{
    if (from->wide.len) {
        const struct wide *theirs = (const struct wide *)from->wide.bytes;
        struct wide *ours = widen(into, pool);

        if (!ours)
            return false;
        for (size_t i = 0; i < LIMBS; i++)
            wide_add(ours, i, theirs->limbs[i]);
        ours->beyond += theirs->beyond;
    }
    return exact_add_fixed(into, from->fixed, pool);
}

double exact_round(const struct exact_sum *sum, int64_t numerator, int64_t denominator)
{
    if (!sum->wide.len && !numerator)
        return (double)sum->fixed * 0x1p-64;

    struct wide wide = wide_of(sum);
    __int128 rest = numerator;

    /* Long division, to a fraction so fine that what is left over is beneath any rounding. */
    for (size_t limb = UNITS; rest && limb > UNITS - 4; limb--) {
        wide_add(&wide, limb, rest / denominator);
        rest = rest % denominator * ((__int128)1 << 64);
    }
    return wide_round(wide);
}

bool exact_integer(const struct exact_sum *sum, int64_t more, int64_t *n)
{
    if (!sum->wide.len)
        return !__builtin_add_overflow((int64_t)(sum->fixed >> 64), more, n);

    struct wide wide = wide_of(sum);

    wide_add(&wide, UNITS, more);
    *n = (int64_t)wide.limbs[UNITS];
    for (size_t i = UNITS + 1; i < LIMBS; i++)
        if (wide.limbs[i] != (*n < 0 ? UINT64_MAX : 0))
            return false;
    return true;
}

/* Write doubles that add up to the sum exactly, and give how many. */
static size_t split(const struct exact_sum *sum, double pieces[static PIECES_MAX])
{
    int64_t whole = (int64_t)(sum->fixed >> 64);

    if (!sum->wide.len && !(uint64_t)sum->fixed && whole >> MANTISSA_BITS == whole >> 63) {
        pieces[0] = (double)whole;
        return whole != 0;
    }

    struct wide rest = wide_of(sum);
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
