/* The aggregates that add up: count, count_if, sum and mean. */
#include "algo/exact_sum.h"
#include "expr/aggregates/aggregate.h"
#include "expr/tree.h"

#include <math.h>

static bool count_update(const struct aggregate_rows *given, UNUSED struct error *err)
{
    const struct aggregate_rows rows = *given;
    const struct value *values = rows.values[0];

    if (!values && !rows.groups) {
        *(uint64_t *)rows.states += rows.end - rows.first;
        return true;
    }
    for (size_t i = rows.first; !values && i < rows.end; i++)
        ++*(uint64_t *)aggregate_state(&rows, i);
    for (size_t i = rows.first; values && i < rows.end; i++)
        *(uint64_t *)aggregate_state(&rows, i) += !value_is_nil(values[i]);
    return true;
}

static bool count_merge(void *into, void *from, UNUSED struct pool *pool)
{
    *(uint64_t *)into += *(uint64_t *)from;
    return true;
}

static bool count_result(void *state, UNUSED struct arena *arena, struct value *out,
                         UNUSED struct error *err)
{
    *out = value_int(*(int64_t *)state);
    return true;
}

const struct aggregate aggregate_count = {
    .signature = {
        .name = "count",
        .synopsis = "count(x)",
        .help = "The number of rows, or of values of x that are not nil.",
        .examples = { { "rows '[{\"a\":1},{\"a\":null}]' | reduce count(), count(a)",
                        "count\tcount_a\n2\t1\n" } },
        .most = 1,
    },
    .ignores_order = true,
    .merges_copies = true,
    .state_size = sizeof(uint64_t),
    .update = count_update,
    .merge = count_merge,
    .result = count_result,
};

static bool count_if_update(const struct aggregate_rows *given, UNUSED struct error *err)
{
    const struct aggregate_rows rows = *given;

    for (size_t i = rows.first; i < rows.end; i++)
        *(uint64_t *)aggregate_state(&rows, i) += rows.truths[i] == TRUTH_TRUE;
    return true;
}

const struct aggregate aggregate_count_if = {
    .signature = {
        .name = "count_if",
        .synopsis = "count_if(p)",
        .help = "The number of rows where a condition is true.",
        .examples = { { "n10 | reduce big = count_if(A > 7)", "big\n3\n" } },
        .least = 1,
        .most = 1,
    },
    .input = AGGREGATE_CONDITION,
    .ignores_order = true,
    .merges_copies = true,
    .state_size = sizeof(uint64_t),
    .update = count_if_update,
    .merge = count_merge,
    .result = count_result,
};

/*
 * Decimals and times are added as scaled integers, at the greatest scale so far. Where that
 * would overflow, its whole part moves to the total, which takes integers and doubles.
 */
struct sum {
    struct exact_sum total;
    int64_t digits;
    uint64_t
        tally; /* the number of terms, beneath the scale and a bit for each kind but integers */
};

enum { SCALE_SHIFT = 48, KINDS_SHIFT = 56 };

#define SAW(kind) (UINT64_C(1) << (KINDS_SHIFT + (kind)))
#define SAW_TIME (SAW(NUMBER_DATE) | SAW(NUMBER_TIME) | SAW(NUMBER_LOCAL_TIME))

static uint64_t terms_of(const struct sum *sum)
{
    return sum->tally % (UINT64_C(1) << SCALE_SHIFT);
}

static inline unsigned scale_of(const struct sum *sum)
{
    return (uint8_t)(sum->tally >> SCALE_SHIFT);
}

static struct number digits_of(const struct sum *sum)
{
    return number_of_form(sum->digits, scale_of(sum) + 1);
}

static bool add_with_carry(struct sum *sum, struct number n, struct pool *pool)
{
    unsigned scale = (unsigned)max_size(n.scale, scale_of(sum));
    __int128 digits = digits_at_scale(digits_of(sum), scale) + digits_at_scale(n, scale);
    __int128 whole = digits == (int64_t)digits ? 0 : digits / integer_powers_of_ten[scale];

    sum->tally += (uint64_t)(scale - scale_of(sum)) << SCALE_SHIFT;
    sum->digits = (int64_t)(digits - whole * integer_powers_of_ten[scale]);
    /* Two integers may add up to 65 bits, so the whole part goes in halves. */
    for (int left = 2; whole; whole -= whole / left--)
        if (!exact_add_fixed(&sum->total, fixed_of_int((int64_t)(whole / left)), pool))
            return false;
    return true;
}

static ALWAYS_INLINE bool add_exact(struct sum *sum, struct number n, struct pool *pool)
{
    unsigned scale = scale_of(sum);
    int64_t digits = n.integer;

    if (n.scale != scale &&
        (n.scale > scale ||
         __builtin_mul_overflow(digits, integer_powers_of_ten[scale - n.scale], &digits)))
        return add_with_carry(sum, n, pool);
    if (UNLIKELY(__builtin_add_overflow(sum->digits, digits, &digits)))
        return add_with_carry(sum, n, pool);
    sum->digits = digits;
    return true;
}

static ALWAYS_INLINE bool sum_add(struct sum *sum, struct number n, struct pool *pool)
{
    if (n.kind == NUMBER_INT) {
        sum->tally++;
        return exact_add_fixed(&sum->total, fixed_of_int(n.integer), pool);
    }
    if (n.kind == NUMBER_DECIMAL) {
        sum->tally = (sum->tally + 1) | SAW(NUMBER_DECIMAL);
        return add_exact(sum, n, pool);
    }
    if (n.kind == NUMBER_NONE)
        return true;
    sum->tally = (sum->tally + 1) | SAW(n.kind);
    return number_is_exact(n) ? add_exact(sum, n, pool) : exact_add_real(&sum->total, n.real, pool);
}

static ALWAYS_INLINE bool sum_rows(const struct aggregate_rows *given, enum vector_type type)
{
    const struct aggregate_rows rows = *given;

    for (size_t i = rows.first; i < rows.end; i++)
        if (!sum_add(aggregate_state(&rows, i), vector_number(&rows.numbers, type, i), rows.pool))
            return false;
    return true;
}

/* Scaled integers that all go to one state are added in registers, where no batch can overflow. */
static bool sum_scaled(const struct aggregate_rows *rows)
{
    const int64_t *integers = rows->numbers.integers;
    struct sum *sum = aggregate_state(rows, 0);
    __int128 total = 0;

#pragma GCC unroll 4
    for (size_t i = rows->first, end = rows->end; i < end; i++)
        total += integers[i];
    if (total != (int64_t)total || rows->first == rows->end)
        return sum_rows(rows, rows->numbers.type);
    sum->tally += rows->end - rows->first - 1;
    return sum_add(sum, number_of_form((int64_t)total, rows->numbers.scale + 1), rows->pool);
}

static bool sum_update(const struct aggregate_rows *rows, struct error *err)
{
    enum vector_type type = rows->numbers.type;
    bool ok;

    if (type & (VECTOR_INTEGER | VECTOR_DECIMAL) && !rows->groups && !rows->numbers.validity)
        ok = sum_scaled(rows);
    else if (type == VECTOR_INTEGER)
        ok = sum_rows(rows, VECTOR_INTEGER);
    else if (type == VECTOR_DECIMAL)
        ok = sum_rows(rows, VECTOR_DECIMAL);
    else if (type == VECTOR_DOUBLE)
        ok = sum_rows(rows, VECTOR_DOUBLE);
    else
        ok = sum_rows(rows, VECTOR_NUMBER);
    return ok || error_memory(err);
}

static bool sum_slide(void *state, const struct number *terms, bool leaving, struct pool *pool)
{
    struct sum *sum = state;
    struct number n = terms[0];

    if (!leaving || n.kind == NUMBER_NONE)
        return sum_add(sum, n, pool);
    if (number_is_exact(n))
        n.integer = -n.integer;
    else
        n.real = -n.real;

    bool ok = sum_add(sum, n, pool);

    sum->tally -= 2; /* the term, and its negative */
    return ok;
}

static bool sum_merge(void *into, void *from, struct pool *pool)
{
    struct sum *ours = into, *theirs = from;

    ours->tally = (ours->tally + terms_of(theirs)) | theirs->tally >> KINDS_SHIFT << KINDS_SHIFT;
    return add_exact(ours, digits_of(theirs), pool) &&
           exact_merge(&ours->total, &theirs->total, pool);
}

/* The sum at its scale. False if a term was a double, or the whole part is past 64 bits. */
static bool sum_digits(const struct sum *sum, __int128 *digits)
{
    int64_t unit = integer_powers_of_ten[scale_of(sum)], whole;

    if (sum->tally & (SAW(NUMBER_REAL) | SAW(NUMBER_HUGE)) ||
        !exact_integer(&sum->total, sum->digits / unit, &whole))
        return false;
    *digits = (__int128)whole * unit + sum->digits % unit;
    return true;
}

/* A sum of only integers, or only decimals, mostly needs no arithmetic to be read. */
static inline bool sum_is_short(const struct sum *sum, struct number *n)
{
    int64_t whole = (int64_t)(sum->total.fixed >> 64);

    *n = (struct number){ NUMBER_DECIMAL, scale_of(sum), .integer = whole ? whole : sum->digits };
    return !(sum->tally & (SAW(NUMBER_REAL) | SAW(NUMBER_HUGE))) && !sum->total.wide.len &&
           (!whole || (!sum->digits && !n->scale)) && n->integer < DECIMAL_LIMIT &&
           n->integer > -DECIMAL_LIMIT;
}

/* The sum as a decimal if 18 digits hold it, and else as the nearest double. */
static inline struct number sum_number(const struct sum *sum)
{
    __int128 digits;
    struct number n;

    if (LIKELY(sum_is_short(sum, &n)))
        return n;
    if (sum_digits(sum, &digits) && decimal_fit(digits, scale_of(sum), &n))
        return n;

    double real = exact_round(&sum->total, sum->digits, integer_powers_of_ten[scale_of(sum)]);

    return (struct number){ isnan(real) ? NUMBER_NONE : NUMBER_REAL, .real = real };
}

static bool sum_result(void *state, UNUSED struct arena *arena, struct value *out,
                       struct error *err)
{
    const struct sum *sum = state;
    __int128 digits;

    if (sum->tally & SAW_TIME)
        return error_failed(err, "times have no sum") ||
               error_hint(err, "epoch(t) gives a time's seconds, and mean(t) is a time");
    if (!terms_of(sum)) {
        *out = value_nil();
    } else if (sum->tally & (SAW(NUMBER_REAL) | SAW(NUMBER_DECIMAL))) {
        *out = value_of_number(sum_number(sum));
    } else if (sum_digits(sum, &digits)) {
        *out = value_int((int64_t)digits);
    } else {
        return error_failed(err, "a sum of integers overflows 64 bits") ||
               error_hint(err, "sum(x * 1.0) computes it as a float");
    }
    return true;
}

const struct aggregate aggregate_sum = {
    .signature = {
        .name = "sum",
        .synopsis = "sum(x)",
        .help = "The sum, counting true as 1. It is exact, and beyond 18 digits it is rounded only once, so the order of the rows does not matter.",
        .examples = { { "n100 | reduce sum(A)", "sum_A\n5050\n" },
                      { "i1e100 i1 i-1e100 | reduce sum(A)", "sum_A\n1\n" } },
        .least = 1,
        .most = 1,
    },
    .input = AGGREGATE_NUMBERS,
    .ignores_order = true,
    .takes_vectors = true,
    .state_size = sizeof(struct sum),
    .blobs = 1,
    .update = sum_update,
    .merge = sum_merge,
    .result = sum_result,
    .slide = sum_slide,
};

/* To the microsecond, unless the times are finer. */
static struct value mean_time(const struct sum *sum, __int128 digits)
{
    unsigned scale = (unsigned)max_size(scale_of(sum), 6);
    bool local = sum->tally & SAW(NUMBER_LOCAL_TIME) && !(sum->tally & SAW(NUMBER_TIME));

    digits = digits * integer_powers_of_ten[scale - scale_of(sum)] / (int64_t)terms_of(sum);
    for (; digits != (int64_t)digits; scale--)
        digits /= 10;
    return value_of_number((struct number){ local ? NUMBER_LOCAL_TIME : NUMBER_TIME, scale,
                                            .integer = (int64_t)digits });
}

static bool mean_result(void *state, UNUSED struct arena *arena, struct value *out,
                        UNUSED struct error *err)
{
    const struct sum *sum = state;
    __int128 digits;

    if (!terms_of(sum)) {
        *out = value_nil();
    } else if (sum->tally & SAW_TIME && sum_digits(sum, &digits)) {
        *out = mean_time(sum, digits);
    } else {
        struct number total = sum_number(sum);

        *out = total.kind ? value_real(number_real(total) / (double)terms_of(sum)) : value_nil();
    }
    return true;
}

const struct aggregate aggregate_mean = {
    .signature = {
        .name = "mean",
        .synopsis = "mean(x)",
        .help = "The average: the exact sum, divided by the number of values.",
        .examples = { { "n4 | reduce mean(A)", "mean_A\n2.5\n" } },
        .least = 1,
        .most = 1,
    },
    .input = AGGREGATE_NUMBERS,
    .ignores_order = true,
    .takes_vectors = true,
    .state_size = sizeof(struct sum),
    .blobs = 1,
    .update = sum_update,
    .merge = sum_merge,
    .result = mean_result,
    .slide = sum_slide,
};
