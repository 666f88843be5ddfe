/* The aggregates that add up: count, count_if, sum and mean. */
#include "algo/exact_sum.h"
#include "expr/aggregates/aggregate.h"
#include "expr/tree.h"

#include <math.h>

static ALWAYS_INLINE bool count_rows(struct aggregate_rows rows, enum vector_type type)
{
    uint64_t total = 0;

    for (size_t i = rows.first; i < rows.end; i++) {
        bool counts = type == VECTOR_DOUBLE || type == VECTOR_NUMBER
                          ? vector_number(rows.vectors, type, i).kind != NUMBER_NONE
                          : vector_is_valid(rows.vectors, i);

        if (rows.groups)
            *(uint64_t *)aggregate_state(&rows, i) += counts;
        else
            total += counts;
    }
    if (!rows.groups)
        *(uint64_t *)rows.states += total;
    return true;
}

static bool count_update(const struct aggregate_rows *given, UNUSED struct error *err)
{
    struct aggregate_rows rows = *given;

    if (rows.values[0]) {
        for (size_t i = rows.first; i < rows.end; i++)
            *(uint64_t *)aggregate_state(&rows, i) += !value_is_nil(rows.values[0][i]);
        return true;
    }
    if (rows.vectors[0].type & (VECTOR_DOUBLE | VECTOR_NUMBER))
        return FOR_NUMERIC_TYPE(count_rows, &rows);
    if (!rows.groups && !rows.vectors[0].validity) {
        *(uint64_t *)rows.states += rows.end - rows.first;
        return true;
    }
    rows.vectors[0].type = VECTOR_INTEGER; /* since only the bitmap matters */
    return FOR_NUMERIC_TYPE(count_rows, &rows);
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
    .vector_types = VECTOR_NUMERIC | VECTOR_TEMPORAL,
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

/* A sum's state is an exact_sum, with a mark for each kind of number that it has had. */
#define SAW(kind) (1U << (kind))
#define SAW_TIME (SAW(NUMBER_DATE) | SAW(NUMBER_TIME) | SAW(NUMBER_LOCAL_TIME))

static ALWAYS_INLINE bool sum_add(struct exact_sum *sum, struct number n, struct pool *pool)
{
    if (n.kind == NUMBER_NONE)
        return true;
    return number_is_exact(n) ? exact_add_scaled(sum, n.integer, n.scale, SAW(n.kind), pool)
                              : exact_add_real(sum, n.real, SAW(n.kind), pool);
}

struct mean {
    struct exact_sum sum;
    int64_t terms;
};

/* With `counts`, each state is a mean. */
static ALWAYS_INLINE bool add_each(struct aggregate_rows rows, enum vector_type type, bool counts)
{
    for (size_t i = rows.first; i < rows.end; i++) {
        void *state = aggregate_state(&rows, i);
        struct number n = vector_number(&rows.vectors[0], type, i);

        if (n.kind == NUMBER_NONE)
            continue;
        if (counts)
            ((struct mean *)state)->terms++;
        if (type & (VECTOR_INTEGER | VECTOR_DECIMAL)
                ? !exact_add_alike(state, n.integer, n.scale, SAW(n.kind), rows.pool)
                : !sum_add(state, n, rows.pool))
            return false;
    }
    return true;
}

/*
 * The terms of one state are first totalled by scale, where no batch can overflow. Doubles go to
 * a binary word of their own for as long as that holds them.
 */
static ALWAYS_INLINE bool add_totals(struct aggregate_rows rows, enum vector_type type, bool counts)
{
    __int128 totals[DECIMAL_SCALE_MAX + 1] = { 0 };
    struct sum_word binary = { 0 };
    unsigned scales = 0, marks = 0;
    int64_t terms = 0;
    void *state = rows.states;

#pragma GCC unroll 4
    for (size_t i = rows.first; i < rows.end; i++) {
        struct number n = vector_number(&rows.vectors[0], type, i);
        __int128 placed;

        if (n.kind == NUMBER_NONE)
            continue;
        terms++;
        marks |= SAW(n.kind);
        if (number_is_exact(n)) {
            totals[type == VECTOR_NUMBER ? n.scale : 0] += n.integer;
            scales |= 1U << n.scale;
        } else if (!(sum_word_place_real(n.real, &placed) && sum_word_add(&binary, placed, 0)) &&
                   !sum_add(state, n, rows.pool)) {
            return false;
        }
    }
    if (counts)
        ((struct mean *)state)->terms += terms;
    if (marks & (SAW(NUMBER_REAL) | SAW(NUMBER_HUGE)) &&
        !exact_add_digits(state, binary.bits >> SUM_DIGITS_SHIFT, SUM_BINARY, marks, rows.pool))
        return false;
    for (; scales; scales &= scales - 1) {
        unsigned scale = (unsigned)__builtin_ctz(scales);

        if (!exact_add_digits(state, totals[type == VECTOR_NUMBER ? scale : 0], scale, marks,
                              rows.pool))
            return false;
    }
    return true;
}

/* A running sum comes a row at a time, which is too little to total first. */
static ALWAYS_INLINE bool add_rows(struct aggregate_rows rows, enum vector_type type, bool counts)
{
    return rows.groups || rows.end - rows.first == 1 ? add_each(rows, type, counts)
                                                     : add_totals(rows, type, counts);
}

static ALWAYS_INLINE bool sum_rows(struct aggregate_rows rows, enum vector_type type)
{
    return add_rows(rows, type, false);
}

static bool sum_update(const struct aggregate_rows *rows, struct error *err)
{
    return FOR_NUMERIC_TYPE(sum_rows, rows) || error_memory(err);
}

static bool sum_slide(void *state, const struct number *terms, bool leaving, struct pool *pool)
{
    struct number n = terms[0];

    if (leaving && number_is_exact(n))
        n.integer = -n.integer;
    else if (leaving)
        n.real = -n.real;
    return sum_add(state, n, pool);
}

static bool sum_merge(void *into, void *from, struct pool *pool)
{
    return exact_merge(into, from, pool);
}

/* The sum at its scale. False if a term was a double, or the whole part is past 64 bits. */
static bool sum_digits(const struct exact_sum *sum, __int128 *digits, unsigned *scale)
{
    return !(exact_marks(sum) & (SAW(NUMBER_REAL) | SAW(NUMBER_HUGE))) &&
           exact_digits(sum, digits, scale);
}

/* The sum as a decimal if 18 digits hold it, and else as the nearest double. */
static struct number sum_number(const struct exact_sum *sum)
{
    __int128 digits;
    unsigned scale;
    struct number n;

    if (sum_digits(sum, &digits, &scale) && decimal_fit(digits, scale, &n))
        return n;

    double real = exact_round(sum);

    return (struct number){ isnan(real) ? NUMBER_NONE : NUMBER_REAL, .real = real };
}

static bool sum_result(void *state, UNUSED struct arena *arena, struct value *out,
                       struct error *err)
{
    unsigned marks = exact_marks(state), scale;
    __int128 digits;

    if (marks & SAW_TIME)
        return error_failed(err, "times have no sum") ||
               error_hint(err, "epoch(t) gives a time's seconds, and mean(t) is a time");
    if (!marks) {
        *out = value_nil();
    } else if (marks & (SAW(NUMBER_REAL) | SAW(NUMBER_DECIMAL))) {
        *out = value_of_number(sum_number(state));
    } else if (sum_digits(state, &digits, &scale)) {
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
    .adds_truths = true,
    .state_size = sizeof(struct exact_sum),
    .blobs = 1,
    .update = sum_update,
    .merge = sum_merge,
    .result = sum_result,
    .slide = sum_slide,
};

static ALWAYS_INLINE bool mean_rows(struct aggregate_rows rows, enum vector_type type)
{
    return add_rows(rows, type, true);
}

static bool mean_update(const struct aggregate_rows *rows, struct error *err)
{
    return FOR_NUMERIC_TYPE(mean_rows, rows) || error_memory(err);
}

static bool mean_slide(void *state, const struct number *terms, bool leaving, struct pool *pool)
{
    if (terms->kind != NUMBER_NONE)
        ((struct mean *)state)->terms += leaving ? -1 : 1;
    return sum_slide(state, terms, leaving, pool);
}

static bool mean_merge(void *into, void *from, struct pool *pool)
{
    ((struct mean *)into)->terms += ((struct mean *)from)->terms;
    return sum_merge(into, from, pool);
}

/* To the microsecond, unless the times are finer. */
static struct value mean_time(const struct mean *mean, __int128 digits, unsigned given_scale)
{
    unsigned scale = (unsigned)max_size(given_scale, 6), marks = exact_marks(&mean->sum);
    bool local = marks & SAW(NUMBER_LOCAL_TIME) && !(marks & SAW(NUMBER_TIME));

    digits = digits * integer_powers_of_ten[scale - given_scale] / mean->terms;
    for (; digits != (int64_t)digits; scale--)
        digits /= 10;
    return value_of_number((struct number){ local ? NUMBER_LOCAL_TIME : NUMBER_TIME, scale,
                                            .integer = (int64_t)digits });
}

static bool mean_result(void *state, UNUSED struct arena *arena, struct value *out,
                        UNUSED struct error *err)
{
    const struct mean *mean = state;
    __int128 digits;
    unsigned scale;

    if (!mean->terms) {
        *out = value_nil();
    } else if (exact_marks(&mean->sum) & SAW_TIME && sum_digits(&mean->sum, &digits, &scale)) {
        *out = mean_time(mean, digits, scale);
    } else {
        struct number total = sum_number(&mean->sum);

        *out = total.kind ? value_real(number_real(total) / (double)mean->terms) : value_nil();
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
    .adds_truths = true,
    .state_size = sizeof(struct mean),
    .blobs = 1,
    .update = mean_update,
    .merge = mean_merge,
    .result = mean_result,
    .slide = mean_slide,
};
