/* The C library's functions of doubles, and bin. What has no answer is nil. */
#include "expr/row.h"

#include <math.h>

static struct number real_or_nil(double n)
{
    return (struct number){ isnan(n) ? NUMBER_NONE : NUMBER_REAL, .real = n + 0.0 };
}

static double real_of(struct number n)
{
    return n.kind ? number_real(n) : NAN;
}

static struct vector apply(struct eval *eval, const struct expr *expr, double (*f)(double))
{
    const struct number *xs = expr_numbers(eval, expr->args[0]);
    struct number *results = xs ? EVAL_COLUMN(eval, struct number) : NULL;

    for (size_t i = 0; results && i < eval->batch->count; i++)
        results[i] = real_or_nil(f(real_of(xs[i])));
    return vector_of_numbers(results);
}

static struct vector atan2_numbers(struct eval *eval, const struct expr *expr)
{
    const struct number *ys = expr_numbers(eval, expr->args[0]);
    const struct number *xs = ys ? expr_numbers(eval, expr->args[1]) : NULL;
    struct number *results = xs ? EVAL_COLUMN(eval, struct number) : NULL;

    for (size_t i = 0; results && i < eval->batch->count; i++)
        results[i] = real_or_nil(atan2(real_of(ys[i]), real_of(xs[i])));
    return vector_of_numbers(results);
}

static double common_log(double x)
{
    return x > 0 ? log10(x) : NAN;
}

static double binary_log(double x)
{
    return x > 0 ? log2(x) : NAN;
}

static double radians(double x)
{
    return x / 180 * M_PI;
}

static double degrees(double x)
{
    return x / M_PI * 180;
}

/* The edges of the last row, which most often are those of the next. */
struct edges {
    struct value list;
    struct edge {
        struct value value;
        struct number number;
    } * items;
    size_t count;
};

static bool read_edges(struct row *row, struct edges *edges)
{
    struct arena *arena = row->eval->batch->arena;
    struct value list = row_arg(row, 1);

    if (list.kind != VALUE_LIST)
        return row_reject(row, 1, "which is not a list; bucket(x, 10) makes even bins");
    if (edges->list.bytes && texts_equal(edges->list, list))
        return true;
    *edges = (struct edges){ list, ARENA_ARRAY(arena, struct edge, json_length(list)) };

    struct json_walk walk = json_walk(arena, list);

    while (edges->items && json_next(&walk)) {
        struct edge *edge = &edges->items[edges->count++];

        edge->value = walk.value;
        if (value_number(walk.value, &edge->number) != READING_NUMBER)
            return row_reject(row, 1, "but each edge must be a number or a time");
    }
    return (edges->items && !walk.failed) || error_memory(row->eval->error);
}

static inline bool bin_row(struct row *row, struct value *result)
{
    struct edges *edges = row->state;
    const struct edge *best = NULL;
    struct number x;

    if (!row_number(row, 0, &x) || !read_edges(row, edges))
        return false;
    for (const struct edge *edge = edges->items; x.kind && edge < edges->items + edges->count;
         edge++)
        if (numbers_compare(edge->value, edge->number, row_arg(row, 0), x) <= 0 &&
            (!best || numbers_compare(edge->value, edge->number, best->value, best->number) > 0))
            best = edge;
    if (best)
        *result = best->value;
    return true;
}

static const struct value *bin_values(struct eval *eval, const struct expr *expr)
{
    return each_row(eval, expr, ROW_NESTED, bin_row, &(struct edges){ 0 });
}

/* Each has its name, its C function, its help, and an argument with its result. */
#define REAL_FUNCTIONS(X)                                                                          \
    X(log10, common_log, "The logarithm to base 10. It is nil unless x is positive.", "1000", "3") \
    X(log2, binary_log, "The logarithm to base 2. It is nil unless x is positive.", "8", "3")      \
    X(sin, sin, "The sine of an angle in radians.", "1", "0.841470984807897")                      \
    X(cos, cos, "The cosine of an angle in radians.", "0", "1")                                    \
    X(tan, tan, "The tangent of an angle in radians.", "1", "1.5574077246549")                     \
    X(asin, asin, "The angle, in radians, whose sine is x; or nil.", "1", "1.5707963267949")       \
    X(acos, acos, "The angle, in radians, whose cosine is x; or nil.", "-1", "3.14159265358979")   \
    X(atan, atan, "The angle, in radians, whose tangent is x.", "1", "0.785398163397448")          \
    X(sinh, sinh, "The hyperbolic sine.", "1", "1.1752011936438")                                  \
    X(cosh, cosh, "The hyperbolic cosine.", "0", "1")                                              \
    X(tanh, tanh, "The hyperbolic tangent.", "1", "0.761594155955765")                             \
    X(radians, radians, "Convert degrees to radians.", "180", "3.14159265358979")                  \
    X(degrees, degrees, "Convert radians to degrees.", "1", "57.2957795130823")

#define EVALUATION(name, f, ...)                                                                   \
    static struct vector name##_numbers(struct eval *eval, const struct expr *expr)                \
    {                                                                                              \
        return apply(eval, expr, f);                                                               \
    }
#define ENTRY(name, f, help, x, result)                                                            \
    { { #name, #name "(x)", help, { { "n1 | select " #name "(" x ")", result "\n" } }, 1, 1 },     \
      .numbers = name##_numbers },

REAL_FUNCTIONS(EVALUATION)

const struct function real_functions[] = {
    { { "bin",
        "bin(x, edges)",
        "The largest edge in the list that is not above x, or nil.",
        { { "i[17] i[70] | select A, bin(A, [0, 18, 65])", "17\t0\n70\t65\n" } },
        2,
        2 },
      .values = bin_values },
    { { "atan2",
        "atan2(y, x)",
        "The angle, in radians, of the point (x, y).",
        { { "n1 | select degrees(atan2(1, -1))", "135\n" } },
        2,
        2 },
      .numbers = atan2_numbers },
    REAL_FUNCTIONS(ENTRY){ .signature.name = NULL },
};
