/* The aggregates that add up: count, sum, mean and stddev. */
#include "algo/exact_sum.h"
#include "expr/aggregates/aggregate.h"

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
        .help = "The number of rows, or of values of x. nil is no value.",
        .examples = { { "rows '[{\"a\":1},{\"a\":null}]' | reduce count(), count(a)",
                        "count\tcount_a\n2\t1\n" } },
        .most = 1,
    },
    .ignores_order = true,
    .state_size = sizeof(uint64_t),
    .update = count_update,
    .merge = count_merge,
    .result = count_result,
};

struct sum {
    struct exact_sum total;
    uint64_t tally; /* the number of terms, beneath a bit for each kind among them but integers */
};

#define SAW_REAL (1ULL << 63)
#define SAW_HUGE (1ULL << 62)

static uint64_t terms_of(const struct sum *sum)
{
    return sum->tally & (SAW_HUGE - 1);
}

static ALWAYS_INLINE bool sum_add(struct sum *sum, struct number n, struct pool *pool)
{
    if (n.kind == NUMBER_INT) {
        sum->tally++;
        return exact_add_fixed(&sum->total, fixed_of_int(n.integer), pool);
    }
    if (n.kind == NUMBER_NONE)
        return true;
    sum->tally = (sum->tally + 1) | (n.kind == NUMBER_REAL ? SAW_REAL : SAW_HUGE);
    return exact_add_real(&sum->total, n.real, pool);
}

static ALWAYS_INLINE bool sum_rows(const struct aggregate_rows *given, enum vector_type type)
{
    const struct aggregate_rows rows = *given;

    for (size_t i = rows.first; i < rows.end; i++)
        if (!sum_add(aggregate_state(&rows, i), vector_number(&rows.numbers, type, i), rows.pool))
            return false;
    return true;
}

/* Integers that all go to one state are added in registers, where no batch can overflow. */
static bool sum_integers(const struct aggregate_rows *rows)
{
    const int64_t *integers = rows->numbers.integers;
    struct sum *sum = aggregate_state(rows, 0);
    __int128 total = 0;

#pragma GCC unroll 4
    for (size_t i = rows->first, end = rows->end; i < end; i++)
        total += integers[i];
    if (total != (int64_t)total)
        return sum_rows(rows, VECTOR_INTEGER);
    sum->tally += rows->end - rows->first;
    return exact_add_fixed(&sum->total, fixed_of_int((int64_t)total), rows->pool);
}

static bool sum_update(const struct aggregate_rows *rows, struct error *err)
{
    enum vector_type type = rows->numbers.type;
    bool ok;

    if (type == VECTOR_INTEGER && !rows->groups && !rows->numbers.validity)
        ok = sum_integers(rows);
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

static bool sum_merge(void *into, void *from, struct pool *pool)
{
    struct sum *ours = into, *theirs = from;

    ours->tally = (ours->tally + terms_of(theirs)) | (theirs->tally & (SAW_REAL | SAW_HUGE));
    return exact_merge(&ours->total, &theirs->total, pool);
}

static struct value real_or_nil(double real)
{
    return isnan(real) ? value_nil() : value_real(real);
}

static bool sum_result(void *state, UNUSED struct arena *arena, struct value *out,
                       struct error *err)
{
    const struct sum *sum = state;
    int64_t integer;

    if (!sum->tally) {
        *out = value_nil();
    } else if (sum->tally & SAW_REAL) {
        *out = real_or_nil(exact_round(&sum->total));
    } else if (!(sum->tally & SAW_HUGE) && exact_integer(&sum->total, &integer)) {
        *out = value_int(integer);
    } else {
        return error_failed(err, "a sum of integers overflows 64 bits") ||
               error_hint(err, "sum(x * 1.0) gives it as a float");
    }
    return true;
}

const struct aggregate aggregate_sum = {
    .signature = {
        .name = "sum",
        .synopsis = "sum(x)",
        .help = "The sum. It is exact and rounded once, so the order of the rows does not matter.",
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
};

static bool mean_result(void *state, UNUSED struct arena *arena, struct value *out,
                        UNUSED struct error *err)
{
    const struct sum *sum = state;

    *out = sum->tally ? real_or_nil(exact_round(&sum->total) / (double)terms_of(sum)) : value_nil();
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
};

/* As both sums are exact, taking one from the other cancels no digits. */
struct moments {
    struct exact_sum terms, squares;
    uint64_t count;
};

static bool stddev_update(const struct aggregate_rows *given, struct error *err)
{
    const struct aggregate_rows rows = *given;

    for (size_t i = rows.first; i < rows.end; i++) {
        struct moments *moments = aggregate_state(&rows, i);
        struct number n = vector_number(&rows.numbers, VECTOR_NUMBER, i);

        if (n.kind == NUMBER_NONE)
            continue;

        double x = number_real(n);

        moments->count++;
        if (!exact_add_real(&moments->terms, x, rows.pool) ||
            !exact_add_product(&moments->squares, x, x, rows.pool))
            return error_memory(err);
    }
    return true;
}

static bool stddev_merge(void *into, void *from, struct pool *pool)
{
    struct moments *ours = into, *theirs = from;

    ours->count += theirs->count;
    return exact_merge(&ours->terms, &theirs->terms, pool) &&
           exact_merge(&ours->squares, &theirs->squares, pool);
}

static bool stddev_result(void *state, UNUSED struct arena *arena, struct value *out,
                          struct error *err)
{
    const struct moments *moments = state;
    double n = (double)moments->count;

    if (moments->count < 2) {
        *out = value_nil();
        return true;
    }

    double spread = exact_spread(&moments->terms, &moments->squares, n);

    *out = value_real(sqrt(fmax(spread, 0) / (n * (n - 1))));
    return isfinite(spread) || error_failed(err, "stddev overflows: the squares are too large");
}

const struct aggregate aggregate_stddev = {
    .signature = {
        .name = "stddev",
        .synopsis = "stddev(x)",
        .help = "The standard deviation of a sample. It is nil for fewer than two values.",
        .examples = { { "i2 i4 i6 | reduce stddev(A)", "stddev_A\n2\n" } },
        .least = 1,
        .most = 1,
    },
    .input = AGGREGATE_NUMBERS,
    .ignores_order = true,
    .state_size = sizeof(struct moments),
    .blobs = 2,
    .blob_stride = sizeof(struct exact_sum),
    .update = stddev_update,
    .merge = stddev_merge,
    .result = stddev_result,
};
