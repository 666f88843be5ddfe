/*
 * Arithmetic. Integers are exact, or an error. Decimals are exact while 18 digits hold the result,
 * and are then doubles. What has no answer, as 1 / 0 has none, is nil.
 */
#include "base/civil.h"
#include "batch/derived.h"
#include "expr/row.h"

#include <math.h>

#define NO_NUMBER ((struct number){ NUMBER_NONE })

/* Each gives false where an integer would not fit 64 bits. Neither x nor y is nil. */
typedef bool operation(struct number x, struct number y, struct number *result);

static inline bool give_integer(struct number *result, int64_t n)
{
    *result = (struct number){ NUMBER_INT, .integer = n };
    return true;
}

static inline bool give_real(struct number *result, double n)
{
    *result = (struct number){ isnan(n) ? NUMBER_NONE : NUMBER_REAL, .real = n + 0.0 };
    return true;
}

static inline bool give_nil(struct number *result)
{
    *result = NO_NUMBER;
    return true;
}

static inline bool give_whole(struct number *result, double n)
{
    return fabs(n) < 0x1p63 ? give_integer(result, (int64_t)n) : give_real(result, n);
}

/* Whether a result that is not exact may be a double. */
static inline bool either_has_fraction(struct number x, struct number y)
{
    return (x.kind != NUMBER_INT && x.kind != NUMBER_HUGE) ||
           (y.kind != NUMBER_INT && y.kind != NUMBER_HUGE);
}

static inline bool both_fit(struct number x, struct number y)
{
    return x.kind == NUMBER_INT && y.kind == NUMBER_INT;
}

static inline bool both_plain(struct number x, struct number y)
{
    return number_is_plain(x) && number_is_plain(y);
}

static inline bool both_exact(struct number x, struct number y)
{
    return number_is_exact(x) && number_is_exact(y);
}

static inline bool is_zero(struct number n)
{
    return n.kind == NUMBER_REAL ? n.real == 0 : !n.integer;
}

static inline unsigned common_scale(struct number x, struct number y)
{
    return x.scale > y.scale ? x.scale : y.scale;
}

static __attribute__((noinline)) struct number long_decimal(__int128 digits, unsigned scale)
{
    struct number n;

    if (!decimal_fit(digits, scale, &n))
        give_real(&n, (double)((long double)digits / powl(10, scale)));
    return n;
}

static inline bool give_decimal(struct number *result, __int128 digits, unsigned scale)
{
    if (UNLIKELY((unsigned __int128)(digits + DECIMAL_LIMIT - 1) >= 2 * DECIMAL_LIMIT - 1 ||
                 scale > DECIMAL_SCALE_MAX))
        *result = long_decimal(digits, scale);
    else
        *result = (struct number){ NUMBER_DECIMAL, scale, .integer = (int64_t)digits };
    return true;
}

/* The same digits with no trailing zeros after the point. */
static inline struct number trim_zeros(struct number n)
{
    for (; n.scale >= 3 && n.integer % 1000 == 0; n.scale -= 3)
        n.integer /= 1000;
    for (; n.scale && n.integer % 10 == 0; n.scale--)
        n.integer /= 10;
    return n;
}

/* A time moved by some seconds, of which a double counts to the microsecond. */
static bool move_time(struct number time, struct number seconds, int sign, struct number *result)
{
    if (fabs(number_real(seconds)) > LATEST_SECOND - EARLIEST_SECOND)
        return false;
    if (!number_is_exact(seconds))
        seconds = (struct number){ NUMBER_DECIMAL, 6, .integer = llround(seconds.real * 1e6) };

    unsigned scale = common_scale(time, seconds);
    __int128 digits = digits_at_scale(time, scale) + sign * digits_at_scale(seconds, scale);

    for (; scale && (scale > TIME_SCALE_MAX || digits != (int64_t)digits); scale--)
        digits /= 10;
    *result = trim_zeros((struct number){ time.kind, scale, .integer = (int64_t)digits });
    if (time.kind == NUMBER_DATE && (result->scale || result->integer % DAY))
        result->kind = NUMBER_TIME;
    return digits >= (__int128)EARLIEST_SECOND * integer_powers_of_ten[scale] &&
           digits < (__int128)(LATEST_SECOND + 1) * integer_powers_of_ten[scale];
}

static inline bool add_exactly(struct number x, struct number y, int sign, struct number *result)
{
    unsigned scale = common_scale(x, y);

    return give_decimal(result, digits_at_scale(x, scale) + sign * digits_at_scale(y, scale),
                        scale);
}

static __attribute__((noinline)) bool add_unusual(struct number x, struct number y, int sign,
                                                  struct number *result)
{
    if (number_is_time(x) && !number_is_time(y))
        return move_time(x, y, sign, result);
    if (number_is_time(y) && !number_is_time(x) && sign > 0)
        return move_time(y, x, sign, result);
    if (!both_exact(x, y))
        return either_has_fraction(x, y) &&
               give_real(result, number_real(x) + sign * number_real(y));
    add_exactly(x, y, sign, result);
    if (result->kind == NUMBER_DECIMAL && !result->scale)
        result->kind = NUMBER_INT;
    return true;
}

static ALWAYS_INLINE bool add_signed(struct number x, struct number y, int sign,
                                     struct number *result)
{
    if (both_fit(x, y)) {
        *result = (struct number){ NUMBER_INT };
        return sign > 0 ? !__builtin_add_overflow(x.integer, y.integer, &result->integer)
                        : !__builtin_sub_overflow(x.integer, y.integer, &result->integer);
    }
    if (both_plain(x, y))
        return add_exactly(x, y, sign, result);
    if (x.kind <= NUMBER_DECIMAL && y.kind <= NUMBER_DECIMAL)
        return give_real(result, number_real(x) + sign * number_real(y));
    return add_unusual(x, y, sign, result);
}

static ALWAYS_INLINE bool add(struct number x, struct number y, struct number *result)
{
    return add_signed(x, y, 1, result);
}

static ALWAYS_INLINE bool subtract(struct number x, struct number y, struct number *result)
{
    return add_signed(x, y, -1, result);
}

static ALWAYS_INLINE bool multiply(struct number x, struct number y, struct number *result)
{
    if (both_fit(x, y)) {
        *result = (struct number){ NUMBER_INT };
        return !__builtin_mul_overflow(x.integer, y.integer, &result->integer);
    }
    if (both_exact(x, y))
        return give_decimal(result, (__int128)x.integer * y.integer, x.scale + y.scale);
    return either_has_fraction(x, y) && give_real(result, number_real(x) * number_real(y));
}

static inline bool negate(struct number x, UNUSED struct number y, struct number *result)
{
    return subtract((struct number){ NUMBER_INT }, x, result);
}

static ALWAYS_INLINE bool divide(struct number x, struct number y, struct number *result)
{
    double dividend = number_real(x), divisor = number_real(y);

    if (divisor == 0)
        return give_nil(result);
    /* A double would lose, or not print, the last digits of a long quotient. */
    if (UNLIKELY(fabs(dividend) >= 1e15) && both_fit(x, y)) {
        if (y.integer == -1)
            return negate(x, y, result);
        if (x.integer % y.integer == 0)
            return give_integer(result, x.integer / y.integer);
    }
    return give_real(result, dividend / divisor);
}

/* x // y of exact numbers, and what it leaves over at their common scale. */
static inline __int128 divide_exactly(struct number x, struct number y, __int128 *rest)
{
    unsigned scale = common_scale(x, y);
    __int128 dividend = digits_at_scale(x, scale), divisor = digits_at_scale(y, scale);
    __int128 quotient = dividend / divisor;

    *rest = dividend - quotient * divisor;
    if (*rest && (*rest < 0) != (divisor < 0)) {
        *rest += divisor;
        quotient--;
    }
    return quotient;
}

static inline bool floor_divide(struct number x, struct number y, struct number *result)
{
    if (is_zero(y))
        return give_nil(result);
    if (!both_exact(x, y))
        return either_has_fraction(x, y) &&
               give_whole(result, floor(number_real(x) / number_real(y)));
    if (!both_fit(x, y)) {
        __int128 rest, quotient = divide_exactly(x, y, &rest);

        return quotient == (int64_t)quotient ? give_integer(result, (int64_t)quotient)
                                             : give_real(result, (double)quotient);
    }
    if (y.integer == -1)
        return negate(x, y, result);

    bool short_of = x.integer % y.integer && (x.integer ^ y.integer) < 0;

    return give_integer(result, x.integer / y.integer - short_of);
}

/* What x // y leaves over, which is 0 where a small quotient was rounded up to a whole one. */
static inline double real_modulo(double x, double y)
{
    double quotient = floor(x / y);
    bool large = fabs(x) >= 0x1p52 || fabs(quotient) >= 0x1p40;
    double rest = large ? fmod(x, y) : x - y * quotient;

    if (isnan(rest) || rest == 0 || (rest < 0) == (y < 0))
        return rest;
    return large ? rest + y : 0;
}

static bool fraction_modulo(struct number x, struct number y, struct number *result)
{
    __int128 rest;

    if (!both_exact(x, y))
        return either_has_fraction(x, y) &&
               give_real(result, real_modulo(number_real(x), number_real(y)));
    divide_exactly(x, y, &rest);
    return give_decimal(result, rest, common_scale(x, y));
}

static ALWAYS_INLINE bool modulo(struct number x, struct number y, struct number *result)
{
    if (is_zero(y))
        return give_nil(result);
    if (!both_fit(x, y))
        return fraction_modulo(x, y, result);

    int64_t rest = y.integer == -1 ? 0 : x.integer % y.integer;

    return give_integer(result, rest && (rest ^ y.integer) < 0 ? rest + y.integer : rest);
}

static inline bool power(struct number x, struct number y, struct number *result)
{
    if (number_real(x) == 0 && number_real(y) < 0)
        return give_nil(result);
    if (either_has_fraction(x, y) || number_real(y) < 0) {
        double base = number_real(x), exponent = number_real(y);

        return give_real(result, exponent == 2 ? base * base : pow(base, exponent));
    }
    if (!both_fit(x, y))
        return false;

    int64_t product = 1, base = x.integer;

    for (int64_t bits = y.integer; bits; bits >>= 1)
        if ((bits & 1 && __builtin_mul_overflow(product, base, &product)) ||
            (bits > 1 && __builtin_mul_overflow(base, base, &base)))
            return false;
    return give_integer(result, product);
}

static inline bool absolute(struct number x, struct number y, struct number *result)
{
    if (x.kind == NUMBER_REAL)
        return give_real(result, fabs(x.real));
    if (x.kind == NUMBER_HUGE)
        return false;
    if (x.integer < 0)
        return negate(x, y, result);
    *result = number_of_form(x.integer, x.scale + 1);
    return true;
}

static ALWAYS_INLINE bool make_whole(struct number x, double (*how)(double), struct number *result)
{
    if (x.kind == NUMBER_REAL)
        return give_whole(result, how(x.real));
    if (!x.scale)
        return x.kind != NUMBER_HUGE && give_integer(result, x.integer);

    int64_t unit = integer_powers_of_ten[x.scale], rest = x.integer % unit;

    return give_integer(result,
                        x.integer / unit + (how == ceil && rest > 0) - (how == floor && rest < 0));
}

static inline bool round_down(struct number x, UNUSED struct number y, struct number *result)
{
    return make_whole(x, floor, result);
}

static inline bool round_up(struct number x, UNUSED struct number y, struct number *result)
{
    return make_whole(x, ceil, result);
}

static inline bool round_in(struct number x, UNUSED struct number y, struct number *result)
{
    return make_whole(x, trunc, result) && (result->kind != NUMBER_REAL);
}

static inline double power_of_ten(double exponent)
{
    static const double small[] = { 1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7 };

    return exponent < 8 ? small[(int)exponent] : pow(10, fmin(trunc(exponent), 308));
}

static bool round_integer(int64_t n, double unit, struct number *result)
{
    if (unit > 1e18)
        return (unit > 1e19 || fabs((double)n) < 5e18) && give_integer(result, 0);

    int64_t step = (int64_t)unit, rest = n % step;
    int64_t away = rest >= step - rest ? step : -rest >= step + rest ? -step : 0;

    *result = (struct number){ NUMBER_INT };
    return !__builtin_add_overflow(n - rest, away, &result->integer);
}

static inline bool round_decimal(struct number x, unsigned scale, struct number *result)
{
    int64_t step = integer_powers_of_ten[x.scale - scale], rest = x.integer % step;

    *result =
        number_of_form(x.integer / step + (2 * rest >= step) - (-2 * rest >= step), scale + 1);
    return true;
}

static inline bool round_to(struct number x, struct number y, struct number *result)
{
    double digits = number_real(y);

    if (x.kind == NUMBER_HUGE)
        return false;
    if (x.scale && digits > -1)
        return round_decimal(x, digits < x.scale ? (unsigned)digits : x.scale, result);

    double unit = power_of_ten(fabs(digits));

    if (x.kind != NUMBER_REAL)
        return round_integer(x.integer / integer_powers_of_ten[x.scale], digits < 0 ? unit : 1,
                             result);

    double scaled = digits < 0 ? x.real / unit : x.real * unit;

    if (fabs(scaled) >= 0x1p52)
        return digits > 0 ? give_real(result, x.real) : give_whole(result, x.real);
    /* 5.35 / 2 is a half as it prints, though its double is a little less. */
    if (digits > 0 && fabs(scaled) < 1e14)
        scaled *= 1 + 0x1p-51;
    scaled = round(scaled);
    return digits > 0 ? give_real(result, scaled / unit) : give_whole(result, scaled * unit);
}

static inline bool square_root(struct number x, UNUSED struct number y, struct number *result)
{
    return give_real(result, sqrt(number_real(x)));
}

static inline bool exponential(struct number x, UNUSED struct number y, struct number *result)
{
    return give_real(result, exp(number_real(x)));
}

static inline bool natural_log(struct number x, UNUSED struct number y, struct number *result)
{
    return number_real(x) > 0 ? give_real(result, log(number_real(x))) : give_nil(result);
}

static inline bool log_to_base(struct number x, struct number y, struct number *result)
{
    double n = number_real(x), base = number_real(y);

    if (n <= 0 || base <= 0 || base == 1)
        return give_nil(result);
    return give_real(result, base == 10 ? log10(n) : log2(n) / log2(base));
}

static bool overflow(struct eval *eval, const struct expr *expr, size_t row)
{
    error_set(eval->error, ERROR_FAILED, expr->at, 0, "%.*s overflows an integer of 64 bits",
              STR_ARG(expr->text));
    error_blame_row(eval->error, eval->batch, row);
    error_set_hint(eval->error, "for a result with 15 digits, first multiply by 1.0");
    return false;
}

struct operand {
    struct vector vector;
    size_t step; /* 0 where all rows have the constant, to which the vector points */
    struct number constant;
};

/* An argument that is left out is 0. */
static bool load_operand(struct eval *eval, const struct expr *expr, size_t nth, struct operand *in)
{
    struct value literal = value_int(0);

    in->step = (nth < expr->arg_count && !expr_is_constant(expr->args[nth], &literal)) ||
               value_number(literal, &in->constant) > READING_NIL;
    if (in->step)
        return expr_number_vector(eval, expr->args[nth], &in->vector);
    in->vector = vector_of_number(&in->constant);
    return true;
}

static const struct number *mixed_numbers(struct eval *eval, const struct operand *in)
{
    if (!in->step)
        return &in->constant;
    return eval_checked(eval, vector_numbers(&in->vector, eval->batch->count, eval->batch->arena));
}

static ALWAYS_INLINE struct vector apply_mixed(struct eval *eval, const struct expr *expr,
                                               operation *operate, const struct operand in[2])
{
    const struct number *xs = mixed_numbers(eval, &in[0]), *ys = mixed_numbers(eval, &in[1]);
    struct number *results = xs && ys ? EVAL_COLUMN(eval, struct number) : NULL;
    size_t x_step = in[0].step, y_step = in[1].step;

    for (size_t i = 0, count = eval->batch->count; results && i < count; i++) {
        struct number x = xs[i * x_step], y = ys[i * y_step];

        if (!x.kind || !y.kind) {
            results[i] = NO_NUMBER;
        } else if (UNLIKELY(!operate(x, y, &results[i]))) {
            overflow(eval, expr, i);
            return vector_of_numbers(NULL);
        }
    }
    return vector_of_numbers(results);
}

/* The rows in which neither operand is nil. False where memory runs out. */
static bool share_validity(const struct batch *batch, const struct operand in[2],
                           struct vector *out)
{
    const uint8_t *x = in[0].vector.validity, *y = in[1].vector.validity;
    size_t bytes = (batch->count + 7) / 8;

    out->validity = x ? x : y;
    if (!x || !y)
        return true;

    uint8_t *both = ARENA_ARRAY(batch->arena, uint8_t, bytes);

    for (size_t i = 0; both && i < bytes; i++)
        both[i] = x[i] & y[i];
    out->validity = both;
    return both;
}

/*
 * Operands of one type each nearly always give results of one type, which take half the room of
 * mixed numbers, and are faster to use. False if they do not, which is no failure.
 */
static ALWAYS_INLINE bool apply_typed(const struct batch *batch, operation *operate,
                                      const struct operand in[2], enum vector_type x_type,
                                      enum vector_type y_type, struct vector *out)
{
    const struct vector xs = { .scale = in[0].vector.scale, .data = in[0].vector.data };
    const struct vector ys = { .scale = in[1].vector.scale, .data = in[1].vector.data };
    int64_t *restrict words = ARENA_ARRAY(batch->arena, int64_t, batch->count);
    size_t x_step = in[0].step, y_step = in[1].step;
    struct number model = { NUMBER_HUGE }; /* which no result is */

    if (!words || !share_validity(batch, in, out))
        return false;
    for (size_t i = 0, count = batch->count; i < count; i++) {
        struct number x = vector_number(&xs, x_type, i * x_step), result = NO_NUMBER;
        struct number y = vector_number(&ys, y_type, i * y_step);
        bool fits = x.kind && y.kind && operate(x, y, &result);

        words[i] = result.integer;
        if (LIKELY(fits && share_type(result, model)) || !vector_is_valid(out, i))
            continue;
        if (!fits || model.kind != NUMBER_HUGE)
            return false;
        model = result;
    }
    out->type = vector_of_number(&model).type;
    out->scale = model.scale;
    out->integers = words;
    return out->type != VECTOR_NUMBER;
}

static ALWAYS_INLINE bool apply_by_x(const struct batch *batch, operation *operate,
                                     const struct operand in[2], enum vector_type y_type,
                                     struct vector *out)
{
    if (in[1].vector.type != y_type)
        return false;
    if (in[0].vector.type == VECTOR_INTEGER)
        return apply_typed(batch, operate, in, VECTOR_INTEGER, y_type, out);
    if (in[0].vector.type == VECTOR_DECIMAL)
        return apply_typed(batch, operate, in, VECTOR_DECIMAL, y_type, out);
    return in[0].vector.type == VECTOR_DOUBLE &&
           apply_typed(batch, operate, in, VECTOR_DOUBLE, y_type, out);
}

/* There are typed loops for a second operand of the given types. They pay for cheap operations. */
static ALWAYS_INLINE struct vector apply(struct eval *eval, const struct expr *expr,
                                         operation *operate, unsigned y_types)
{
    const struct batch *batch = eval->batch;
    struct operand in[2];
    struct vector out = { 0 };

    if (!load_operand(eval, expr, 0, &in[0]) || !load_operand(eval, expr, 1, &in[1]))
        return vector_of_numbers(NULL);
    if ((y_types & VECTOR_INTEGER && apply_by_x(batch, operate, in, VECTOR_INTEGER, &out)) ||
        (y_types & VECTOR_DECIMAL && apply_by_x(batch, operate, in, VECTOR_DECIMAL, &out)) ||
        (y_types & VECTOR_DOUBLE && apply_by_x(batch, operate, in, VECTOR_DOUBLE, &out)))
        return out;
    return apply_mixed(eval, expr, operate, in);
}

#define OPERATION(name, y_types)                                                                   \
    static __attribute__((flatten)) struct vector name##_numbers(struct eval *eval,                \
                                                                 const struct expr *expr)          \
    {                                                                                              \
        return apply(eval, expr, name, y_types);                                                   \
    }

OPERATION(add, VECTOR_NUMERIC)
OPERATION(subtract, VECTOR_NUMERIC)
OPERATION(multiply, VECTOR_NUMERIC)
OPERATION(divide, VECTOR_NUMERIC)
OPERATION(floor_divide, VECTOR_INTEGER)
OPERATION(modulo, VECTOR_INTEGER)
OPERATION(power, 0)
OPERATION(negate, VECTOR_INTEGER)
OPERATION(absolute, VECTOR_INTEGER)
OPERATION(round_down, VECTOR_INTEGER)
OPERATION(round_up, VECTOR_INTEGER)
OPERATION(round_in, VECTOR_INTEGER)
OPERATION(round_to, VECTOR_INTEGER)
OPERATION(square_root, 0)
OPERATION(exponential, 0)

static struct vector log_numbers(struct eval *eval, const struct expr *expr)
{
    return expr->arg_count == 1 ? apply(eval, expr, natural_log, 0)
                                : apply(eval, expr, log_to_base, 0);
}

static inline bool num_row(struct row *row, struct value *result)
{
    struct number n;

    if (value_number(row_arg(row, 0), &n) == READING_UNCLEAR)
        return row_number(row, 0, &n);
    if (number_is_time(n))
        n = number_of_form(n.integer, n.scale + 1);
    *result = n.kind == NUMBER_HUGE ? row_arg(row, 0) : value_of_number(n);
    return true;
}

static inline bool list_sum_row(struct row *row, struct value *result)
{
    struct json_walk walk = json_walk(row->eval->batch->arena, row_arg(row, 0));
    struct number sum = NO_NUMBER, term;

    if (row_arg(row, 0).kind != VALUE_LIST)
        return row_reject(row, 0, "which is not a list");
    while (json_next(&walk)) {
        bool truth;

        if (value_truth(walk.value, &truth))
            give_integer(&term, truth);
        else if (value_number(walk.value, &term) > READING_NIL || number_is_time(term))
            return row_reject(row, 0, "which has an element that is not a number");
        if (!sum.kind)
            sum = term;
        else if (term.kind && !add(sum, term, &sum))
            return overflow(row->eval, row->expr, row->index);
    }
    *result = value_of_number(sum);
    return !walk.failed || error_memory(row->eval->error);
}

ROW_FUNCTION(num, 0)
ROW_FUNCTION(list_sum, ROW_NESTED)

const struct function negate_function = { .numbers = negate_numbers };

const struct function arithmetic_operators[] = {
    { { "+",
        "x + y",
        "The sum. Integers are exact up to 64 bits, and overflow is an error. Decimals are exact "
        "up to 18 digits.",
        { { "i[007 1.10] | select A + 1, A + B", "8\t8.1\n" } } },
      .numbers = add_numbers },
    { { "-",
        "x - y",
        "The difference, or negation when written -x.",
        { { "i[7 2] | select A - B, -A", "5\t-7\n" } } },
      .numbers = subtract_numbers },
    { { "*", "x * y", "The product.", { { "i[3 2.5] | select A * B", "7.5\n" } } },
      .numbers = multiply_numbers },
    { { "/",
        "x / y",
        "The quotient, including its fraction. It is nil if y is 0.",
        { { "i[7 2] i[7 0] | select A, A / B", "7\t3.5\n7\t\n" } } },
      .numbers = divide_numbers },
    { { "//",
        "x // y",
        "The quotient, rounded down.",
        { { "i[7 2] | select A // B, -A // B", "3\t-4\n" } } },
      .numbers = floor_divide_numbers },
    { { "%",
        "x % y",
        "The remainder of x // y, with the sign of y.",
        { { "i[7 3] | select A % B, -A % B", "1\t2\n" } } },
      .numbers = modulo_numbers },
    { { "**",
        "x ** y",
        "x to the power of y.",
        { { "i[2] | select A ** 10, A ** -1", "1024\t0.5\n" } } },
      .numbers = power_numbers },
    { .signature.name = NULL },
};

const struct function number_functions[] = {
    { { "num",
        "num(x)",
        "x as a number, or nil if it is not numeric.",
        { { "i[007] i[-] | select A, num(A)", "007\t7\n-\t\n" } },
        1,
        1 },
      .values = num_values },
    { { "int",
        "int(x)",
        "x truncated to an integer.",
        { { "i[-3.7] | select int(A)", "-3\n" } },
        1,
        1 },
      .numbers = round_in_numbers },
    { { "abs",
        "abs(x)",
        "The absolute value of x.",
        { { "i[-3.5] | select abs(A)", "3.5\n" } },
        1,
        1 },
      .numbers = absolute_numbers },
    { { "round",
        "round(x, [digits])",
        "x rounded to a whole number, or to the given number of decimals. Halves round away from "
        "zero.",
        { { "i[-2.5 2.675 1250] | select round(A), round(B, 2), round(C, -2)",
            "-3\t2.68\t1300\n" } },
        1,
        2 },
      .numbers = round_to_numbers },
    { { "floor", "floor(x)", "x rounded down.", { { "i[-3.2] | select floor(A)", "-4\n" } }, 1, 1 },
      .numbers = round_down_numbers },
    { { "ceil", "ceil(x)", "x rounded up.", { { "i[3.2] | select ceil(A)", "4\n" } }, 1, 1 },
      .numbers = round_up_numbers },
    { { "sqrt",
        "sqrt(x)",
        "The square root. It is nil where x is negative.",
        { { "i[2] | select sqrt(A)", "1.4142135623731\n" } },
        1,
        1 },
      .numbers = square_root_numbers },
    { { "log",
        "log(x, [base])",
        "The logarithm, natural unless a base is given. It is nil unless x is positive.",
        { { "i[1000] | select log(A), log(A, 10)", "6.90775527898214\t3\n" } },
        1,
        2 },
      .numbers = log_numbers },
    { { "exp",
        "exp(x)",
        "e to the power of x.",
        { { "i[1] | select exp(A)", "2.71828182845905\n" } },
        1,
        1 },
      .numbers = exponential_numbers },
    { { "list_sum",
        "list_sum(list)",
        "The sum of the elements that are not nil, or nil if there are none.",
        { { "n1 | select list_sum([0.1, nil, 0.2])", "0.3\n" } },
        1,
        1 },
      .values = list_sum_values },
    { .signature.name = NULL },
};
