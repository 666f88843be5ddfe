/* What a comparison can give over a range. It must agree with compare.c, which does compare. */
#include "expr/predicate.h"

#include "batch/times.h"
#include "expr/functions/compare.h"

#include <endian.h>
#include <math.h>

static bool is_comparison(const struct expr *expr)
{
    for (const struct function *entry = comparison_operators; entry->signature.name; entry++)
        if (expr->function == entry)
            return true;
    return false;
}

static bool compares_as_text(struct value constant)
{
    return constant.kind == VALUE_STRING || value_is_nil(constant);
}

bool expr_as_predicate(const struct expr *expr, struct predicate *predicate)
{
    struct number number;

    if (!is_comparison(expr))
        return false;

    unsigned outcomes = (unsigned)expr->function->variant;
    bool reversed = expr_is_constant(expr->args[0], &predicate->constant);

    if (!expr_is_column(expr->args[reversed], &predicate->column) ||
        !expr_is_constant(expr->args[!reversed], &predicate->constant))
        return false;
    predicate->op = reversed ? comparison_reversed(outcomes) : outcomes;
    return compares_as_text(predicate->constant) ||
           value_number(predicate->constant, &number) == READING_NUMBER;
}

/* Gives whether all of the condition's conjuncts were added. */
static bool add_conjuncts(const struct expr *condition, struct predicate *out, size_t room,
                          size_t *count)
{
    if (condition->function == operator_find(STR("and")))
        return add_conjuncts(condition->args[0], out, room, count) &&
               add_conjuncts(condition->args[1], out, room, count);
    if (*count == room || !expr_as_predicate(condition, &out[*count]))
        return false;
    ++*count;
    return true;
}

size_t expr_leading_predicates(const struct expr *condition, struct predicate *out, size_t room)
{
    size_t count = 0;

    add_conjuncts(condition, out, room, &count);
    return count;
}

/* Finding ranges */

enum { SCATTERED_LEAST = 1024, SCATTERED_SAMPLE = 32 };

static inline text_prefix prefix_of(struct str text)
{
    static const uint64_t window[4] = { UINT64_MAX, UINT64_MAX, 0, 0 };
    const char *mask = (const char *)window + 16 - min_size(text.len, 16);

    return (text_prefix)be64toh(load_u64(text.bytes) & load_u64(mask)) << 64 |
           be64toh(load_u64(text.bytes + 8) & load_u64(mask + 8));
}

text_prefix text_prefix_of(struct str padded)
{
    return prefix_of(padded);
}

/* Whether a sample has texts of several lengths in no order, whose bounds would rule out little. */
static bool looks_scattered(const struct value *values, size_t count)
{
    bool rises = false, falls = false, uneven = false;
    const struct value *last = NULL;

    for (size_t i = 0; count >= SCATTERED_LEAST && i < count; i += count / SCATTERED_SAMPLE) {
        if (!values[i].len)
            continue;

        int order = last ? str_compare(value_str(values[i]), value_str(*last)) : 0;

        rises |= order > 0;
        falls |= order < 0;
        uneven |= last && values[i].len != last->len;
        last = &values[i];
    }
    return rises && falls && uneven;
}

static struct column_range range_of_texts(const struct value *values, size_t count)
{
    static const struct column_range any = { RANGE_TEXT, true, .text = { 0, ~(text_prefix)0 } };
    text_prefix least = any.text.most, most = 0;
    bool has_nil = false;

    if (looks_scattered(values, count))
        return any;
    if (find_time_out_of_order(values, count) < count)
        return (struct column_range){ RANGE_UNKNOWN };
    for (size_t i = 0; i < count; i++) {
        if (UNLIKELY(!value_has_text(values[i])))
            return any;
        if (UNLIKELY(value_is_nil(values[i]))) {
            has_nil = true;
            if (!values[i].len)
                continue;
        }

        text_prefix prefix = prefix_of(value_str(values[i]));

        if (UNLIKELY(prefix < least))
            least = prefix;
        if (UNLIKELY(prefix > most))
            most = prefix;
    }
    return (struct column_range){ RANGE_TEXT, has_nil, .text = { least, most } };
}

double number_bound(struct number n, double towards)
{
    return decimal_is_long(n) ? nextafter(number_real(n), towards) : number_real(n);
}

struct column_range column_range_of(const struct simd *simd, const struct value *values,
                                    size_t count)
{
    struct number numbers[DECIMALS];
    double least = INFINITY, most = -INFINITY;
    bool has_nil = false, has_time = false, has_number = false;

    /* Text is slow to read as numbers, and its first value nearly always shows it. */
    if (count && value_number(values[0], numbers) > READING_NIL)
        return range_of_texts(values, count);
    for (size_t first = 0; first < count; first += DECIMALS) {
        size_t some = min_size(DECIMALS, count - first);

        if (values_read_numbers(simd, values + first, some, numbers) < some)
            return range_of_texts(values, count);
        for (size_t i = 0; i < some; i++) {
            if (!numbers[i].kind) {
                has_nil = true;
                continue;
            }

            double real = number_real(numbers[i]);

            has_time |= number_is_time(numbers[i]);
            has_number |= !number_is_time(numbers[i]);
            if (UNLIKELY(real <= least))
                least = number_bound(numbers[i], -INFINITY);
            if (UNLIKELY(real >= most))
                most = number_bound(numbers[i], INFINITY);
        }
    }
    if (has_time && has_number)
        return (struct column_range){ RANGE_UNKNOWN };
    if (has_time)
        return (struct column_range){ RANGE_TIMES, has_nil,
                                      .numbers = { floor(least), ceil(most) } };
    return (struct column_range){ RANGE_NUMBERS, has_nil, .numbers = { least, most } };
}

/* Testing ranges */

/* Long numbers that differ may share a double, so their tie with a bound settles nothing. */
static unsigned outcomes_of_numbers(const struct column_range *range, struct value constant)
{
    struct number number;

    value_number(constant, &number);

    double least = range->numbers.least, most = range->numbers.most, real = number_real(number);

    if (least > most)
        return 0;
    if ((fabs(real) >= 0x1p53 || decimal_is_long(number)) && least <= real && real <= most)
        return LESS | EQUAL | GREATER;
    return (least < real ? LESS : 0) | (least <= real && real <= most ? EQUAL : 0) |
           (most > real ? GREATER : 0);
}

/* Texts that share a prefix may compare in any way. */
static unsigned outcomes_of_texts(const struct column_range *range, struct value constant)
{
    text_prefix prefix = prefix_of(value_str(constant));

    if (range->text.least > range->text.most)
        return 0;
    if (prefix < range->text.least)
        return GREATER;
    return prefix > range->text.most ? LESS : LESS | EQUAL | GREATER;
}

/* The time that a constant is beside a column of times. */
static bool constant_time(struct value constant, struct instant *time)
{
    if (constant.kind == VALUE_STRING)
        return time_read(value_str(constant), ORDER_UNSETTLED, time) == TIME_READ;
    return value_as_time(constant, time) == TIME_READ && !(time->form & TIME_NIL);
}

/* Beside whole seconds, any fraction is as good as a half. */
static unsigned outcomes_of_times(const struct column_range *range, struct instant time)
{
    return outcomes_of_numbers(range, value_real((double)time.seconds + (time.nanos ? 0.5 : 0)));
}

/* Whether a bound starts as a time in another spelling than ISO 8601 might. */
static bool may_start_local_time(text_prefix bound)
{
    uint64_t words[2] = { htobe64((uint64_t)(bound >> 64)), htobe64((uint64_t)bound) };
    char text[sizeof words];

    memcpy(text, words, sizeof words);
    return may_spell_time((struct str){ text, strnlen(text, sizeof words) }) && text[4] != '-';
}

/*
 * Whether the range cannot say how a value compares, or if it makes the comparison fail. Text
 * beside a number may fail, and so may a time beside text. The bounds of text or of numbers say
 * nothing of the times that they spell.
 */
static bool may_fail(const struct predicate *predicate, const struct column_range *range)
{
    struct value constant = predicate->constant;
    struct instant time;

    if (value_is_nil(constant))
        return false;
    if (range->kind == RANGE_TIMES)
        return !constant_time(constant, &time);
    if (literal_may_be_time(constant) || value_time(constant, &time) == TIME_READ)
        return true;
    if (range->kind == RANGE_NUMBERS)
        return false;
    if (!compares_as_text(constant))
        return true;
    return !is_equality(predicate->op) &&
           (range->kind == RANGE_UNKNOWN || may_start_local_time(range->text.least) ||
            may_start_local_time(range->text.most));
}

bool predicate_may_match(const struct predicate *predicate, const struct column_range *range)
{
    struct value constant = predicate->constant;
    unsigned wanted = predicate->op;
    bool as_text = compares_as_text(constant), blank = as_text && !constant.len;
    struct instant time;

    if (range->kind == RANGE_UNKNOWN || wanted == ANY_OUTCOME || may_fail(predicate, range))
        return true;
    /* nil has no order, and is unequal to all but nil and, in a table, "". */
    if (range->has_nil && (wanted == UNEQUAL || (wanted == EQUAL && blank)))
        return true;
    if (range->kind == RANGE_TEXT)
        return wanted & outcomes_of_texts(range, constant);
    if (range->kind == RANGE_TIMES && constant_time(constant, &time))
        return wanted & outcomes_of_times(range, time);
    /* Nothing is known of how the numbers are spelled, except that none is blank. */
    if (as_text)
        return !(wanted == EQUAL && blank);
    return wanted & outcomes_of_numbers(range, constant);
}

bool predicates_may_match(const struct predicate *predicates, size_t count,
                          const struct column_range *ranges)
{
    for (const struct predicate *next = predicates; next < predicates + count; next++) {
        if (may_fail(next, &ranges[next->column]))
            return true;
        if (!predicate_may_match(next, &ranges[next->column]))
            return false;
    }
    return true;
}

static bool declares_numbers(const struct declared_type *type)
{
    return type && (type->kind == DECLARED_INTEGER || type->kind == DECLARED_FLOAT ||
                    type->kind == DECLARED_DECIMAL);
}

bool expr_cannot_fail(const struct expr *condition, const struct schema *schema)
{
    const struct expr *parts[2];
    struct predicate predicate;

    if (expr_is_conjunction(condition, parts))
        return expr_cannot_fail(parts[0], schema) && expr_cannot_fail(parts[1], schema);
    if (!expr_as_predicate(condition, &predicate))
        return false;

    bool numbers = declares_numbers(schema_type(schema, predicate.column).declared);

    return !may_fail(&predicate, &(struct column_range){ numbers ? RANGE_NUMBERS : RANGE_UNKNOWN });
}
