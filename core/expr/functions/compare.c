/* Comparisons. They are numeric where both sides read as numbers and neither is known as text. */
#include "expr/functions/compare.h"

#include "batch/derived.h"
#include "expr/functions/time.h"

#include <math.h>

static bool is_nil(const struct expr *expr)
{
    return expr->function == &constant_function && value_is_nil(expr->constant);
}

static bool load_texts(struct eval *eval, struct side *side)
{
    if (!side->varies)
        return true;
    if (!side->values)
        side->values = expr_texts(eval, side->expr);
    else
        side->values = eval_checked(
            eval, values_as_text(eval->batch->arena, side->values, eval->batch->count));
    return side->values;
}

/* Evaluate a side that has nothing loaded yet, as a numeric vector if it has one. */
static bool load_side(struct eval *eval, struct side *side)
{
    return side->vector.data || side->values ||
           expr_read(eval, side->expr, VECTOR_NUMERIC, &side->vector, &side->values);
}

static bool load_numbers(struct eval *eval, struct side *side)
{
    size_t count = eval->batch->count;

    if (side->numbers)
        return true;
    if (!side->varies) {
        value_number(*side->values, &side->constant);
        side->numbers = &side->constant;
        return true;
    }
    if (side->vector.data) {
        side->numbers =
            eval_checked(eval, vector_numbers(&side->vector, count, eval->batch->arena));
        return side->numbers;
    }

    struct number *numbers = EVAL_COLUMN(eval, struct number);

    if (numbers)
        values_read_numbers(eval->batch->simd, side->values, count, numbers);
    return (side->numbers = numbers);
}

static struct value side_value(const struct side *side, size_t row)
{
    return side->values ? side->values[row * side->varies] : value_of_number(side->numbers[row]);
}

/* Most texts differ in their first word, and need no call. */
static inline int texts_order(struct value a, struct value b)
{
    uint64_t differences = load_u64(a.bytes) ^ load_u64(b.bytes);
    size_t at = differences ? (size_t)__builtin_ctzll(differences) / 8 : SIZE_MAX;

    if (at < min_size(a.len, b.len))
        return (uint8_t)a.bytes[at] - (uint8_t)b.bytes[at];
    return str_compare(value_str(a), value_str(b));
}

/* blank_is_nil: "" is equal to nil, as it is where there are cells, which cannot hold both. */
static ALWAYS_INLINE void compare_texts(const struct side *left, const struct side *right,
                                        unsigned wanted, bool blank_is_nil, size_t count,
                                        uint8_t *truths)
{
    const struct value *as = left->values, *bs = right->values;
    size_t a_step = left->varies, b_step = right->varies;

    for (size_t i = 0; i < count; i++, as += a_step, bs += b_step) {
        struct value a = *as, b = *bs;

        if (is_equality(wanted)) {
            bool may_be_equal = b.len || blank_is_nil || value_is_nil(a) == value_is_nil(b);

            truths[i] = (may_be_equal && texts_equal(a, b)) == (wanted == EQUAL);
        } else if (value_is_nil(a) || value_is_nil(b)) {
            truths[i] = TRUTH_NIL;
        } else {
            truths[i] = verdict(wanted, texts_order(a, b));
        }
    }
}

/* Of two values that are not both numbers. */
static bool others_equal(struct value a, struct value b)
{
    bool p, q;

    /* A marker is also equal to a string that spells it. */
    if (value_is_nil(a) || value_is_nil(b))
        return value_is_nil(a) == value_is_nil(b) || (a.len && b.len && texts_equal(a, b));
    if ((a.kind == VALUE_BOOL || b.kind == VALUE_BOOL) && value_truth(a, &p) && value_truth(b, &q))
        return p == q;
    return value_has_text(a) && value_has_text(b) && texts_equal(a, b);
}

/* A vector has no spellings, and beside a time the text 20240105 is a date where the number is not.
 */
static bool load_spellings(struct eval *eval, struct side *side)
{
    if (side->values || side->expr->function->numbers)
        return true;
    side->values = expr_values(eval, side->expr);
    return side->values;
}

/* A row that is not two numbers which doubles can tell apart. */
static bool compare_slowly(struct eval *eval, struct side *left, struct side *right,
                           unsigned wanted, size_t row, uint8_t *truth)
{
    struct value a = side_value(left, row), b = side_value(right, row);
    struct number x = left->numbers[row * left->varies], y = right->numbers[row * right->varies];

    if (x.kind && y.kind && number_is_time(x) == number_is_time(y)) {
        *truth = verdict(wanted, numbers_compare(a, x, b, y));
        return true;
    }
    if (!value_is_nil(a) && !value_is_nil(b)) {
        if (!load_spellings(eval, left) || !load_spellings(eval, right))
            return false;
        a = side_value(left, row);
        b = side_value(right, row);
    }
    if (number_is_time(x) || number_is_time(y) || value_may_spell_time(a) ||
        value_may_spell_time(b)) {
        *truth = times_verdict(a, b, wanted);
        if (*truth != VERDICT_NO_TIMES)
            return *truth != VERDICT_FAULT ||
                   times_reject(eval, left->expr, a, right->expr, b, row);
    }
    if (is_equality(wanted) && !x.kind && !y.kind) {
        *truth = others_equal(a, b) == (wanted == EQUAL);
        return true;
    }

    enum reading first = x.kind ? READING_NUMBER : value_number(a, &x);
    enum reading second = y.kind ? READING_NUMBER : value_number(b, &y);
    enum reading worst = first > second ? first : second, best = first + second - worst;

    if (best == READING_NUMBER && worst >= (is_equality(wanted) ? READING_UNCLEAR : READING_TEXT))
        return x.kind ? eval_not_number(eval, right->expr, row, b)
                      : eval_not_number(eval, left->expr, row, a);
    if (is_equality(wanted))
        *truth = wanted == UNEQUAL;
    else if (worst == READING_NIL || value_is_nil(a) || value_is_nil(b))
        *truth = TRUTH_NIL;
    else if (best == READING_UNCLEAR)
        return eval_not_number(eval, left->expr, row, a);
    else
        *truth = verdict(wanted, str_compare(value_str(a), value_str(b)));
    return true;
}

/* An integer, a double or a decimal. */
static inline bool is_simple(struct number n)
{
    return n.kind >= NUMBER_INT && n.kind <= NUMBER_DECIMAL;
}

static ALWAYS_INLINE bool compare_numbers(struct eval *eval, struct side *left, struct side *right,
                                          bool right_varies, unsigned wanted,
                                          uint8_t *restrict truths)
{
    const struct number *xs = left->numbers, *ys = right->numbers, constant = *ys;
    size_t step = left->varies;

    for (size_t i = 0, count = eval->batch->count; i < count; i++, xs += step) {
        struct number y = right_varies ? ys[i] : constant;

        if (LIKELY(number_is_plain(*xs) && number_is_plain(y)) ||
            (number_is_time(*xs) && number_is_time(y))) {
            truths[i] = wanted >> (exact_compare(*xs, y) + 1) & 1;
            continue;
        }

        double p = number_real(*xs), q = number_real(y);

        if (LIKELY(is_simple(*xs) && is_simple(y) && (fabs(q) < 0x1p53 || p != q)))
            truths[i] = wanted >> ((p > q) + (p >= q)) & 1;
        else if (!compare_slowly(eval, left, right, wanted, i, &truths[i]))
            return false;
    }
    return true;
}

/* The most common comparison of all. False if a row turns out to be no integer. */
static bool compare_integers(const struct number *xs, int64_t y, unsigned wanted, size_t count,
                             uint8_t *restrict truths)
{
    /* Each comparison holds in one range, of which one that wraps around is `!=`. */
    uint64_t next = (uint64_t)y + 1, previous = (uint64_t)y - 1, others = 0;
    uint64_t first = wanted == UNEQUAL ? next
                     : wanted & LESS   ? (uint64_t)INT64_MIN
                     : wanted & EQUAL  ? (uint64_t)y
                                       : next;
    uint64_t last = wanted == UNEQUAL  ? previous
                    : wanted & GREATER ? INT64_MAX
                    : wanted & EQUAL   ? (uint64_t)y
                                       : previous;

    if (xs->kind != NUMBER_INT || y == INT64_MIN || y == INT64_MAX)
        return false;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        truths[i] = (uint64_t)xs[i].integer - first <= last - first;
        others |= xs[i].kind ^ NUMBER_INT;
    }
    return !others;
}

/* The least integer of the vector's type whose order beside the constant is at least `order`. */
static __int128 first_reaching(const struct vector *vector, const struct side *constant, int order)
{
    __int128 low = INT64_MIN, high = (__int128)INT64_MAX + 1;

    if (vector->type == VECTOR_INTEGER && constant->constant.kind == NUMBER_INT)
        return (__int128)constant->constant.integer + order;
    while (low < high) {
        int64_t middle = (int64_t)((low + high) >> 1);
        struct number n = number_of_form(middle, vector->scale + 1);
        int found =
            number_is_time(constant->constant)
                ? exact_compare(n, constant->constant)
                : numbers_compare(value_of_number(n), n, *constant->values, constant->constant);

        if (found >= order)
            high = middle;
        else
            low = (__int128)middle + 1;
    }
    return low;
}

/* Nils come in no pattern, so eight rows are done at once, with no branch. */
static void mark_nils(const struct vector *vector, unsigned wanted, size_t count, uint8_t *truths)
{
    const uint8_t *validity = vector->validity;
    uint64_t of_nil = EACH_BYTE(is_equality(wanted) ? wanted == UNEQUAL : TRUTH_NIL);

    for (size_t row = 0; validity && row < count; row += 8) {
        uint64_t bits = EACH_BYTE(validity[row / 8]) & 0x8040201008040201;
        uint64_t valid = ((bits + EACH_BYTE(0x7f)) >> 7 & EACH_BYTE(1)) * 0xff;
        uint64_t marked = (load_u64(truths + row) & valid) | (of_nil & ~valid);

        memcpy(truths + row, &marked, sizeof marked);
    }
}

/* The comparison or its opposite holds in one range. */
void compare_scaled(const struct vector *vector, const struct side *constant, unsigned wanted,
                    size_t count, uint8_t *restrict truths)
{
    const int64_t *integers = vector->integers;
    bool opposite = wanted & GREATER;
    unsigned inside = opposite ? ~wanted : wanted;
    __int128 first = inside & LESS ? INT64_MIN : first_reaching(vector, constant, 0);
    __int128 end = first_reaching(vector, constant, inside & EQUAL ? 1 : 0);
    uint64_t start = (uint64_t)(opposite ? end : first);
    __int128 size = opposite ? ((__int128)1 << 64) - (end - first) : end - first;

    /* The range of the opposite wraps around. */
    if (size)
#pragma GCC unroll 8
        for (size_t i = 0; i < count; i++)
            truths[i] = (uint64_t)integers[i] - start <= (uint64_t)(size - 1);
    else
        memset(truths, TRUTH_FALSE, count);
    mark_nils(vector, wanted, count, truths);
}

/* Two vectors of integers, or of decimals of one scale, with no nils. False for any others. */
static bool compare_alike(const struct vector *left, const struct vector *right, unsigned wanted,
                          size_t count, uint8_t *restrict truths)
{
    const int64_t *xs = left->integers, *ys = right->integers;

    if (!(left->type & right->type & (VECTOR_INTEGER | VECTOR_DECIMAL)) ||
        left->scale != right->scale || left->validity || right->validity)
        return false;
    for (size_t i = 0; i < count; i++)
        truths[i] = wanted >> ((xs[i] > ys[i]) + (xs[i] >= ys[i])) & 1;
    return true;
}

/* Doubles beside a constant below 2^53. NaN is nil. */
static void compare_reals(const struct vector *vector, double constant, unsigned wanted,
                          size_t count, uint8_t *restrict truths)
{
    const double *reals = vector->reals;
    const uint8_t by_outcome[] = { is_equality(wanted) ? wanted == UNEQUAL : TRUTH_NIL,
                                   verdict(wanted, -1), verdict(wanted, 1), verdict(wanted, 0) };

#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        truths[i] = by_outcome[(reals[i] <= constant) + 2 * (reals[i] >= constant)];
    mark_nils(vector, wanted, count, truths);
}

/* Compare each entry of a dictionary once. False where the column has none, which is no failure. */
static bool compare_codes(struct eval *eval, const struct side *left, const struct side *right,
                          unsigned wanted, bool blank_is_nil, uint8_t *restrict truths)
{
    struct vector coded;

    if (left->values || right->varies || !expr_vector(eval, left->expr, VECTOR_DICTIONARY, &coded))
        return false;

    uint8_t *known = arena_alloc(eval->batch->arena, coded.entry_count);

    if (!known || (!is_equality(wanted) &&
                   find_time_out_of_order(coded.entries, coded.entry_count) < coded.entry_count))
        return false;
    compare_texts(&(struct side){ .values = coded.entries, .varies = 1 }, right, wanted,
                  blank_is_nil, coded.entry_count, known);
    for (size_t i = 0, count = eval->batch->count; i < count; i++)
        truths[i] = known[coded.codes[i]];
    return true;
}

/* As column_nils, where the side is a column that has not been read. */
static const uint8_t *find_nils(struct eval *eval, const struct side *side)
{
    struct column handle;
    size_t column;

    if (side->values || !expr_is_column(side->expr, &column) ||
        !batch_handle(eval->batch, column, &handle))
        return NULL;
    return column_nils(eval->batch, &handle);
}

static bool compare_with_nil(struct eval *eval, struct side *side, unsigned wanted,
                             uint8_t *restrict truths)
{
    bool cells = !eval->scope || eval->scope->schema.shape != SHAPE_RECORDS;
    const uint8_t *nils = is_equality(wanted) ? find_nils(eval, side) : NULL;

    if (nils) {
        for (size_t i = 0, count = eval->batch->count; i < count; i += 8)
            memcpy(truths + i, &(uint64_t){ load_u64(nils + i) ^ EACH_BYTE(wanted != EQUAL) }, 8);
        return true;
    }
    if (!side->values && !(side->values = expr_values(eval, side->expr)))
        return false;
    for (size_t i = 0, count = eval->batch->count; i < count; i++) {
        struct value v = side->values[i * side->varies];
        bool nil = value_is_nil(v) || (cells && !v.len && value_has_text(v));

        truths[i] = is_equality(wanted) ? nil == (wanted == EQUAL) : TRUTH_NIL;
    }
    return true;
}

/* A time that is not in ISO 8601 has no order beside a string that is no time. */
static bool check_order(struct eval *eval, const struct side *side, const struct side *string)
{
    size_t count = eval->batch->count;

    if (is_text(side->expr) || string->expr->function->gives_text || !side->varies)
        return true;

    size_t row = find_time_out_of_order(side->values, count);

    return row == count ||
           times_reject(eval, side->expr, side->values[row], string->expr, *string->values, row);
}

static bool compare_as_text(struct eval *eval, struct side *left, struct side *right,
                            unsigned wanted, uint8_t *truths)
{
    bool cells = !eval->scope || eval->scope->schema.shape != SHAPE_RECORDS;

    if (compare_codes(eval, left, right, wanted, cells, truths))
        return true;
    if (!load_texts(eval, left) || !load_texts(eval, right))
        return false;
    compare_texts(left, right, wanted, cells, eval->batch->count, truths);
    return is_equality(wanted) ||
           (check_order(eval, left, right) && check_order(eval, right, left));
}

/* Whether a value is compared by its bytes, whatever other such value stands beside it. */
static bool is_word(struct value v)
{
    if (!v.len)
        return value_is_nil(v);
    return (v.kind == VALUE_CELL || v.kind == VALUE_STRING) &&
           value_number(v, &(struct number){ 0 }) == READING_TEXT &&
           value_time(v, &(struct instant){ 0 }) == TIME_UNKNOWN;
}

/* Whether a side is a column whose dictionary has only those. */
static bool holds_words(struct eval *eval, const struct side *side)
{
    struct vector coded;

    if (side->values || side->vector.data || !eval->scope ||
        side->expr->function != &column_function ||
        schema_type(&eval->scope->schema, side->expr->index).kind != COLUMN_TEXT ||
        !expr_vector(eval, side->expr, VECTOR_DICTIONARY, &coded) ||
        coded.entry_count >= eval->batch->count)
        return false;
    for (size_t i = 0; i < coded.entry_count; i++)
        if (!is_word(coded.entries[i]))
            return false;
    return true;
}

static bool is_time_beside(const struct side *literal, const struct side *other)
{
    if (literal->varies || other->expr->function->gives_text)
        return false;

    struct value constant = literal->expr->constant;

    return value_has_text(constant) ? literal_may_be_time(constant)
                                    : number_is_time(value_computed(constant));
}

bool compare_sides(struct eval *eval, struct side *left, struct side *right, unsigned wanted,
                   uint8_t *truths)
{
    if (is_nil(left->expr) || is_nil(right->expr))
        return compare_with_nil(eval, is_nil(right->expr) ? left : right, wanted, truths);
    if (is_time_beside(right, left))
        return compare_with_time(eval, left, right->expr, wanted, truths);
    if (is_time_beside(left, right))
        return compare_with_time(eval, right, left->expr, comparison_reversed(wanted), truths);
    if (is_text(left->expr) || is_text(right->expr))
        return compare_as_text(eval, left, right, wanted, truths);
    if (right->varies && holds_words(eval, left) && holds_words(eval, right)) {
        if (!load_texts(eval, left) || !load_texts(eval, right))
            return false;
        compare_texts(left, right, wanted, true, eval->batch->count, truths);
        return true;
    }
    if (!load_side(eval, left))
        return false;
    if (left->vector.type & (VECTOR_INTEGER | VECTOR_DECIMAL) && !right->varies &&
        value_number(*right->values, &right->constant) == READING_NUMBER) {
        compare_scaled(&left->vector, right, wanted, eval->batch->count, truths);
        return true;
    }
    if (left->vector.type == VECTOR_DOUBLE && !right->varies &&
        value_number(*right->values, &right->constant) == READING_NUMBER &&
        is_simple(right->constant) && fabs(number_real(right->constant)) < 0x1p53) {
        compare_reals(&left->vector, number_real(right->constant), wanted, eval->batch->count,
                      truths);
        return true;
    }
    if (!load_side(eval, right))
        return false;
    if (compare_alike(&left->vector, &right->vector, wanted, eval->batch->count, truths))
        return true;
    if (!load_numbers(eval, left) || !load_numbers(eval, right))
        return false;
    if (left->varies && !right->varies && right->constant.kind == NUMBER_INT &&
        eval->batch->count &&
        compare_integers(left->numbers, right->constant.integer, wanted, eval->batch->count,
                         truths))
        return true;
    return right->varies ? compare_numbers(eval, left, right, true, wanted, truths)
                         : compare_numbers(eval, left, right, false, wanted, truths);
}

static const uint8_t *comparison_truths(struct eval *eval, const struct expr *expr)
{
    struct side left = side_of(expr->args[0]), right = side_of(expr->args[1]);
    uint8_t *truths = EVAL_COLUMN(eval, uint8_t);

    return truths && compare_sides(eval, &left, &right, expr->function->variant, truths) ? truths
                                                                                         : NULL;
}

static bool is_made_of_constants(const struct expr *expr)
{
    for (size_t i = 0; i < expr->arg_count; i++)
        if (!is_made_of_constants(expr->args[i]))
            return false;
    return expr->arg_count || expr->function == &constant_function;
}

/*
 * Constant folding: an operand such as `now() - 1h` becomes a literal, by which a scan can skip.
 * One that fails is left to fail on a row. Gives NULL where memory runs out.
 */
static const struct expr *fold(const struct expr_scope *scope, const struct expr *expr)
{
    struct batch one = { scope->arena, simd_available(0) };
    struct error ignored;
    struct number number;

    if (!expr->arg_count || !is_made_of_constants(expr))
        return expr;
    batch_set_columns(&one, NULL, 0, 1);

    const struct value *value = expr_values(&(struct eval){ scope, &one, &ignored }, expr);

    if (!value || value_has_text(*value) || value_number(*value, &number) != READING_NUMBER)
        return expr;

    struct expr *literal = ARENA_NEW(scope->arena, struct expr);

    if (!literal)
        return NULL;
    *literal = *expr;
    literal->function = &constant_function;
    literal->arg_count = 0;
    literal->constant = *value;
    literal->number = number;
    return literal;
}

static bool prepare_comparison(struct expr_scope *scope, struct expr *expr, struct error *err)
{
    const struct expr **folded = ARENA_ARRAY(scope->arena, const struct expr *, 2);

    for (size_t i = 0; i < 2; i++) {
        if (is_nil(expr->args[i]) && is_equality(expr->function->variant))
            scope_excuse_key(scope, expr->args[!i]);
        if (!folded || !(folded[i] = fold(scope, expr->args[i])))
            return error_memory(err);
    }
    expr->args = folded;
    return true;
}

bool values_equal(struct value a, struct value b, bool as_text)
{
    struct number x, y;

    if (!as_text && value_number(a, &x) == READING_NUMBER && value_number(b, &y) == READING_NUMBER)
        return !numbers_compare(a, x, b, y);
    return others_equal(a, b);
}

const struct function comparison_operators[] = {
    { { "==",
        "x == y",
        "Whether x equals y. Two numbers are compared by value, unless one is in quotes. Times are "
        "compared by instant, even in quotes. nil equals only nil.",
        { { "i[007] i[7] i[x] | where A == 7", "007\n7\n" },
          { "i[007] i[7] i[x] | where A == \"7\"", "7\n" } } },
      .truths = comparison_truths,
      .prepare = prepare_comparison,
      .variant = EQUAL },
    { { "!=",
        "x != y",
        "The opposite of ==. It is never nil.",
        { { "i[a 1] i[b] | where B != nil", "a\t1\n" } } },
      .truths = comparison_truths,
      .prepare = prepare_comparison,
      .variant = UNEQUAL },
    { { "<",
        "x < y",
        "Whether x is less than y. Numbers compare by value, times by instant, and text by bytes. "
        "Comparing a number with non-numeric text is an error. The result is nil if either side is "
        "nil.",
        { { "i[9] i[10] | where A < 10", "9\n" }, { "i[9] i[10] | where A < \"9\"", "10\n" } } },
      .truths = comparison_truths,
      .prepare = prepare_comparison,
      .variant = LESS },
    { { "<=",
        "x <= y",
        "Whether x is less than or equal to y.",
        { { "n3 | where A <= 2", "1\n2\n" } } },
      .truths = comparison_truths,
      .prepare = prepare_comparison,
      .variant = LESS | EQUAL },
    { { ">", "x > y", "Whether x is greater than y.", { { "n3 | where A > 2", "3\n" } } },
      .truths = comparison_truths,
      .prepare = prepare_comparison,
      .variant = GREATER },
    { { ">=",
        "x >= y",
        "Whether x is greater than or equal to y.",
        { { "n3 | where A >= 2", "2\n3\n" } } },
      .truths = comparison_truths,
      .prepare = prepare_comparison,
      .variant = GREATER | EQUAL },
    { .signature.name = NULL },
};
