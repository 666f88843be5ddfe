/* x in list. */
#include "expr/functions/compare.h"
#include "expr/row.h"

#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

/* x in [a, b] is x == a or x == b, with x read once. */
static const uint8_t *in_literal(struct eval *eval, const struct expr *expr)
{
    const struct expr *list = expr->args[1];
    struct side left = side_of(expr->args[0]);
    uint8_t *any = EVAL_COLUMN(eval, uint8_t), *each = EVAL_COLUMN(eval, uint8_t);
    size_t count = eval->batch->count;

    if (!any || !each)
        return NULL;
    memset(any, TRUTH_FALSE, count);
    for (size_t item = 0; item < list->arg_count; item++) {
        struct side right = side_of(list->args[item]);

        if (!compare_sides(eval, &left, &right, EQUAL, each))
            return NULL;
        for (size_t i = 0; i < count; i++)
            any[i] |= each[i];
    }
    return any;
}

/* A longer list is searched, where it has only strings, or only numbers that doubles tell apart. */

enum { LITERALS_COMPARED = 4 };

struct literal {
    uint64_t code; /* the hash of its text, or the bits of its number */
    struct value value;
};

struct literals {
    bool texts;
    size_t count;
    struct literal items[]; /* by rising code */
};

static inline uint64_t code_of_text(struct value text)
{
    return XXH3_64bits(text.bytes, text.len);
}

static inline uint64_t code_of_number(struct number n)
{
    return load_u64(&(double){ number_real(n) + 0.0 });
}

static int by_code(const void *a, const void *b)
{
    uint64_t x = ((const struct literal *)a)->code, y = ((const struct literal *)b)->code;

    return (x > y) - (x < y);
}

static bool is_searchable(const struct expr *item, bool texts)
{
    struct str text;

    if (texts)
        return expr_is_string(item, &text) && text.len && !literal_may_be_time(item->constant);
    return item->number.kind && !decimal_is_long(item->number) &&
           fabs(number_real(item->number)) < 0x1p53;
}

static bool prepare_in(struct expr_scope *scope, struct expr *expr, struct error *err)
{
    const struct expr *list = expr->args[1];

    if (list->function != &list_function || list->arg_count <= LITERALS_COMPARED)
        return true;

    bool texts = is_text(expr->args[0]) || is_text(list->args[0]);

    for (size_t i = 0; i < list->arg_count; i++)
        if (!is_searchable(list->args[i], texts))
            return true;

    struct literals *literals =
        arena_alloc(scope->arena, sizeof *literals + list->arg_count * sizeof(struct literal));

    if (!literals)
        return error_memory(err);
    *literals = (struct literals){ texts, list->arg_count };
    for (size_t i = 0; i < list->arg_count; i++) {
        const struct expr *item = list->args[i];

        literals->items[i] =
            (struct literal){ texts ? code_of_text(item->constant) : code_of_number(item->number),
                              item->constant };
    }
    qsort(literals->items, literals->count, sizeof(struct literal), by_code);
    expr->prepared = literals;
    return true;
}

/* The last whose code is at most this one; or else the first. */
static inline const struct literal *nearest(const struct literals *literals, uint64_t code)
{
    const struct literal *found = literals->items;

    for (size_t count = literals->count; count > 1; count -= count / 2)
        found += count / 2 * (found[count / 2].code <= code);
    return found;
}

static const uint8_t *among_texts(struct eval *eval, const struct expr *of,
                                  const struct literals *literals)
{
    const struct value *texts = expr_texts(eval, of);
    uint8_t *truths = texts ? EVAL_COLUMN(eval, uint8_t) : NULL;

    for (size_t i = 0, count = eval->batch->count; truths && i < count; i++)
        truths[i] = texts_equal(texts[i], nearest(literals, code_of_text(texts[i]))->value);
    return truths;
}

static ALWAYS_INLINE bool is_among(const struct literals *literals, struct value value,
                                   struct number n)
{
    uint64_t code = code_of_number(n);
    const struct literal *found = nearest(literals, code);

    return found->code == code && (!decimal_is_long(n) || values_equal(value, found->value, false));
}

static ALWAYS_INLINE void vector_among(const struct literals *literals, struct vector vector,
                                       enum vector_type type, size_t count,
                                       uint8_t *restrict truths)
{
    for (size_t i = 0; i < count; i++) {
        struct number n = vector_number(&vector, type, i);

        truths[i] = n.kind && is_among(literals, value_of_number(n), n);
    }
}

static bool values_among(struct eval *eval, const struct expr *of, const struct literals *literals,
                         const struct value *values, uint8_t *truths)
{
    struct number *numbers = EVAL_COLUMN(eval, struct number);
    size_t count = eval->batch->count;

    if (!numbers)
        return false;
    for (size_t i = values_read_numbers(eval->batch->simd, values, count, numbers); i < count; i++)
        if (!numbers[i].kind && value_number(values[i], &numbers[i]) == READING_UNCLEAR)
            return eval_not_number(eval, of, i, values[i]);
    for (size_t i = 0; i < count; i++)
        truths[i] = numbers[i].kind && is_among(literals, values[i], numbers[i]);
    return true;
}

static const uint8_t *among_numbers(struct eval *eval, const struct expr *of,
                                    const struct literals *literals)
{
    uint8_t *truths = EVAL_COLUMN(eval, uint8_t);
    const struct value *values;
    struct vector vector;

    if (!truths || !expr_read(eval, of, VECTOR_NUMERIC, &vector, &values))
        return NULL;
    if (values)
        return values_among(eval, of, literals, values, truths) ? truths : NULL;
    if (vector.type == VECTOR_INTEGER)
        vector_among(literals, vector, VECTOR_INTEGER, eval->batch->count, truths);
    else
        vector_among(literals, vector, vector.type, eval->batch->count, truths);
    return truths;
}

/* Lists and maps that are values. */

bool row_has_member(struct row *row, size_t needle, struct value within, struct value *result)
{
    struct json_walk walk = json_walk(row->eval->batch->arena, within);
    bool as_text = is_text(row->expr->args[needle]), found = false;

    while (!found && json_next(&walk))
        found = values_equal(row_arg(row, needle), within.kind == VALUE_MAP ? walk.key : walk.value,
                             as_text);
    *result = value_bool(found);
    return !walk.failed || error_memory(row->eval->error);
}

static inline bool in_row(struct row *row, struct value *result)
{
    struct value within = row_arg(row, 1);

    if (within.kind == VALUE_LIST || within.kind == VALUE_MAP)
        return row_has_member(row, 0, within, result);
    if (value_is_nil(within))
        return true;
    row_reject(row, 1, "which is not a list");
    return error_hint(row->eval->error, "write x in [a, b]; to look inside text, use contains");
}

static const uint8_t *in_truths(struct eval *eval, const struct expr *expr)
{
    const struct literals *literals = expr->prepared;

    if (literals)
        return literals->texts ? among_texts(eval, expr->args[0], literals)
                               : among_numbers(eval, expr->args[0], literals);
    if (expr->args[1]->function == &list_function)
        return in_literal(eval, expr);
    return truths_of_values(eval, expr, each_row(eval, expr, ROW_NILS | ROW_NESTED, in_row, NULL));
}

const struct function membership_operators[] = {
    { { "in",
        "x in list",
        "Whether x equals an element of a list, or a key of a map. Its opposite is not in.",
        { { "n5 | where A in [2, 4]", "2\n4\n" }, { "n3 | where A not in [2]", "1\n3\n" } } },
      .truths = in_truths,
      .prepare = prepare_in },
    { .signature.name = NULL },
};
