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

static struct wide *widen(struct exact_sum *sum, struct pool *pool)
{
    if (!sum->wide.len && !blob_zeros(&sum->wide, sizeof(struct wide), pool))
        return NULL;
    return (struct wide *)sum->wide.bytes;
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

/* The rounding error of the product a × b, which a fused multiply-add gives exactly. */
static double product_error(double a, double b)
{
    return isfinite(a * b) ? fma(a, b, -(a * b)) : 0;
}

bool exact_add_product(struct exact_sum *sum, double a, double b, struct pool *pool)
{
    return exact_add_real(sum, a * b, pool) && exact_add_wide(sum, product_error(a, b), pool);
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

static void wide_add_product(struct wide *wide, double a, double b)
{
    wide_add_real(wide, a * b);
    wide_add_real(wide, product_error(a, b));
}

double exact_spread(const struct exact_sum *terms, const struct exact_sum *squares, double n)
{
    struct wide spread = { 0 };
    double pieces[PIECES_MAX];
    size_t count = split(squares, pieces);

    for (size_t i = 0; i < count; i++)
        wide_add_product(&spread, n, pieces[i]);
    count = split(terms, pieces);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < count; j++)
            wide_add_product(&spread, -pieces[i], pieces[j]);
    return wide_round(spread);
}
