/*
 * The aggregates of second moments: stddev, variance, corr, slope and intercept.
 *
 * Each is a textbook formula over sums of terms and of their products. Those sums are exact, and so
 * is each difference of their products, such as n Σx² − (Σx)², so no digits cancel.
 */
#include "algo/exact_sum.h"
#include "expr/aggregates/aggregate.h"

#include <math.h>

struct moments {
    struct exact_sum terms, squares;
};

/* A term, as a double. The products of small integers need no long accumulator. */
struct term {
    double real;
    int64_t integer; /* if it is small */
    bool is_small;
};

static ALWAYS_INLINE struct term term_of(struct number n)
{
    return (struct term){ number_real(n), n.integer,
                          n.kind == NUMBER_INT && n.integer == (int32_t)n.integer };
}

static ALWAYS_INLINE bool add_product(struct exact_sum *sum, struct term a, struct term b, int sign,
                                      struct pool *pool)
{
    if (a.is_small && b.is_small)
        return exact_add_alike(sum, sign * a.integer * b.integer, 0, 0, pool);
    return exact_add_product(sum, sign * a.real, b.real, pool);
}

static ALWAYS_INLINE bool moments_add(struct moments *moments, struct term x, int sign,
                                      struct pool *pool)
{
    bool ok = x.is_small ? exact_add_alike(&moments->terms, sign * x.integer, 0, 0, pool)
                         : exact_add_real(&moments->terms, sign * x.real, 0, pool);

    return ok && add_product(&moments->squares, x, x, sign, pool);
}

static bool moments_merge(struct moments *ours, const struct moments *theirs, struct pool *pool)
{
    return exact_merge(&ours->terms, &theirs->terms, pool) &&
           exact_merge(&ours->squares, &theirs->squares, pool);
}

/* n Σxy − Σx Σy, which is n (n − 1) times the covariance. */
static double comoment(int64_t count, const struct exact_sum *products, const struct moments *x,
                       const struct moments *y)
{
    struct exact_sum n = exact_of_int(count);

    return exact_determinant(&n, products, &x->terms, &y->terms);
}

static double spread(int64_t count, const struct moments *x)
{
    return comoment(count, &x->squares, x, x);
}

static bool check_finite(double x, const char *name, struct error *err)
{
    return isfinite(x) || error_failed(err, "%s overflows: the squares are too large", name);
}

/* One variable */

struct univariate {
    struct moments x;
    int64_t count;
};

static ALWAYS_INLINE bool univariate_add(struct univariate *state, struct number x, int sign,
                                         struct pool *pool)
{
    if (x.kind == NUMBER_NONE)
        return true;
    state->count += sign;
    return moments_add(&state->x, term_of(x), sign, pool);
}

static ALWAYS_INLINE bool univariate_rows(struct aggregate_rows rows, enum vector_type type)
{
    for (size_t i = rows.first; type != VECTOR_INTEGER && rows.groups && i < rows.end; i++)
        exact_prefetch(&((struct univariate *)aggregate_state(&rows, i))->x.squares);
    for (size_t i = rows.first; i < rows.end; i++)
        if (!univariate_add(aggregate_state(&rows, i), vector_number(&rows.vectors[0], type, i), 1,
                            rows.pool))
            return false;
    return true;
}

static bool univariate_update(const struct aggregate_rows *rows, struct error *err)
{
    return FOR_NUMERIC_TYPE(univariate_rows, rows) || error_memory(err);
}

static bool univariate_slide(void *state, const struct number *terms, bool leaving,
                             struct pool *pool)
{
    return univariate_add(state, terms[0], leaving ? -1 : 1, pool);
}

static bool univariate_merge(void *into, void *from, struct pool *pool)
{
    struct univariate *ours = into, *theirs = from;

    ours->count += theirs->count;
    return moments_merge(&ours->x, &theirs->x, pool);
}

static bool sample_variance(const struct univariate *state, const char *name, struct value *out,
                            struct error *err)
{
    double n = (double)state->count;

    *out = value_nil();
    if (state->count < 2)
        return true;

    double xx = spread(state->count, &state->x);

    *out = value_real(fmax(xx, 0) / (n * (n - 1)));
    return check_finite(xx, name, err);
}

static bool variance_result(void *state, UNUSED struct arena *arena, struct value *out,
                            struct error *err)
{
    return sample_variance(state, "variance", out, err);
}

static bool stddev_result(void *state, UNUSED struct arena *arena, struct value *out,
                          struct error *err)
{
    if (!sample_variance(state, "stddev", out, err))
        return false;
    if (!value_is_nil(*out))
        out->real = sqrt(out->real);
    return true;
}

#define UNIVARIATE                                                                                 \
    .input = AGGREGATE_NUMBERS, .ignores_order = true, .state_size = sizeof(struct univariate),    \
    .blobs = 2, .blob_stride = sizeof(struct exact_sum), .update = univariate_update,              \
    .merge = univariate_merge, .slide = univariate_slide

const struct aggregate aggregate_stddev = {
    .signature = {
        .name = "stddev",
        .synopsis = "stddev(x)",
        .help = "The sample standard deviation. It is nil for fewer than two values.",
        .examples = { { "i2 i4 i6 | reduce stddev(A)", "stddev_A\n2\n" } },
        .least = 1,
        .most = 1,
    },
    UNIVARIATE,
    .result = stddev_result,
};

const struct aggregate aggregate_variance = {
    .signature = {
        .name = "variance",
        .synopsis = "variance(x)",
        .help = "The sample variance. It is nil for fewer than two values.",
        .examples = { { "i2 i4 i6 | reduce variance(A)", "variance_A\n4\n" } },
        .least = 1,
        .most = 1,
    },
    UNIVARIATE,
    .result = variance_result,
};

/* Two variables, of which y is the first argument */

struct bivariate {
    struct moments y, x;
    struct exact_sum products;
    int64_t count;
};

static ALWAYS_INLINE bool bivariate_add(struct bivariate *state, struct number first,
                                        struct number second, int sign, struct pool *pool)
{
    if (first.kind == NUMBER_NONE || second.kind == NUMBER_NONE)
        return true;

    struct term y = term_of(first), x = term_of(second);

    state->count += sign;
    return moments_add(&state->y, y, sign, pool) && moments_add(&state->x, x, sign, pool) &&
           add_product(&state->products, x, y, sign, pool);
}

static ALWAYS_INLINE bool bivariate_rows(struct aggregate_rows rows, enum vector_type type)
{
    for (size_t i = rows.first; type != VECTOR_INTEGER && rows.groups && i < rows.end; i++) {
        const struct bivariate *state = aggregate_state(&rows, i);

        exact_prefetch(&state->y.squares);
        exact_prefetch(&state->x.squares);
        exact_prefetch(&state->products);
    }
    for (size_t i = rows.first; i < rows.end; i++)
        if (!bivariate_add(aggregate_state(&rows, i), vector_number(&rows.vectors[0], type, i),
                           vector_number(&rows.vectors[1], type, i), 1, rows.pool))
            return false;
    return true;
}

static bool bivariate_update(const struct aggregate_rows *rows, struct error *err)
{
    return FOR_NUMERIC_TYPE(bivariate_rows, rows) || error_memory(err);
}

static bool bivariate_slide(void *state, const struct number *terms, bool leaving,
                            struct pool *pool)
{
    return bivariate_add(state, terms[0], terms[1], leaving ? -1 : 1, pool);
}

static bool bivariate_merge(void *into, void *from, struct pool *pool)
{
    struct bivariate *ours = into, *theirs = from;

    ours->count += theirs->count;
    return moments_merge(&ours->y, &theirs->y, pool) && moments_merge(&ours->x, &theirs->x, pool) &&
           exact_merge(&ours->products, &theirs->products, pool);
}

/* The divisor is a spread, so the result is nil where a variable is constant. */
static bool give_ratio(double dividend, double divisor, const char *name, struct value *out,
                       struct error *err)
{
    *out = divisor > 0 ? value_real(dividend / divisor) : value_nil();
    return check_finite(dividend, name, err) && check_finite(divisor, name, err);
}

static bool corr_result(void *state, UNUSED struct arena *arena, struct value *out,
                        struct error *err)
{
    const struct bivariate *sums = state;
    double xy = comoment(sums->count, &sums->products, &sums->x, &sums->y);
    double xx = spread(sums->count, &sums->x), yy = spread(sums->count, &sums->y);
    double limit = isnormal(xx * yy) ? sqrt(xx * yy) : sqrt(fabs(xx)) * sqrt(fabs(yy));

    /* Rounding must not take the result past 1. */
    return give_ratio(fabs(xy) > limit ? copysign(limit, xy) : xy, limit, "corr", out, err);
}

static bool slope_result(void *state, UNUSED struct arena *arena, struct value *out,
                         struct error *err)
{
    const struct bivariate *sums = state;

    return give_ratio(comoment(sums->count, &sums->products, &sums->x, &sums->y),
                      spread(sums->count, &sums->x), "slope", out, err);
}

static bool intercept_result(void *state, UNUSED struct arena *arena, struct value *out,
                             struct error *err)
{
    const struct bivariate *sums = state;

    return give_ratio(
        exact_determinant(&sums->y.terms, &sums->x.squares, &sums->x.terms, &sums->products),
        spread(sums->count, &sums->x), "intercept", out, err);
}

#define BIVARIATE                                                                                  \
    .input = AGGREGATE_PAIRS, .ignores_order = true, .state_size = sizeof(struct bivariate),       \
    .blobs = 5, .blob_stride = sizeof(struct exact_sum), .update = bivariate_update,               \
    .merge = bivariate_merge, .slide = bivariate_slide

const struct aggregate aggregate_corr = {
    .signature = {
        .name = "corr",
        .synopsis = "corr(x, y)",
        .help = "Pearson's correlation, from -1 to 1. Rows where either is nil are skipped. It is "
                "nil where either is constant.",
        .examples = { { "i[1 1] i[2 3] i[3 2] | reduce r = corr(A, B)", "r\n0.5\n" } },
        .least = 2,
        .most = 2,
    },
    BIVARIATE,
    .result = corr_result,
};

const struct aggregate aggregate_slope = {
    .signature = {
        .name = "slope",
        .synopsis = "slope(y, x)",
        .help = "The slope of the linear regression of y on x, by least squares. Rows where either "
                "is nil are skipped. It is nil where x is constant.",
        .examples = { { "i[1 5] i[2 7] i[4 11] | reduce m = slope(B, A)", "m\n2\n" } },
        .least = 2,
        .most = 2,
    },
    BIVARIATE,
    .result = slope_result,
};

const struct aggregate aggregate_intercept = {
    .signature = {
        .name = "intercept",
        .synopsis = "intercept(y, x)",
        .help = "The intercept of the linear regression of y on x. Rows where either is nil are skipped. It is nil where x is constant.",
        .examples = { { "i[1 5] i[2 7] i[4 11] | reduce c = intercept(B, A)", "c\n3\n" } },
        .least = 2,
        .most = 2,
    },
    BIVARIATE,
    .result = intercept_result,
};
