/*
 * An expression that reads only one column, which has a dictionary, is evaluated once for each
 * entry. If it fails there, the rows are left to decide, as that entry may be in none of them.
 */
#include "batch/coerce.h"
#include "batch/derived.h"
#include "expr/tree.h"

/* Whether it is made of constants and of at most one column. *column starts as SIZE_MAX. */
static bool depends_only_on(const struct expr *expr, size_t *column)
{
    if (expr->function == &column_function) {
        if (*column == SIZE_MAX)
            *column = expr->index;
        return *column == expr->index;
    }
    for (size_t i = 0; i < expr->arg_count; i++)
        if (!depends_only_on(expr->args[i], column))
            return false;
    return expr->arg_count || expr->function == &constant_function;
}

/* Numbers, and times of a declared type, have better vectors. */
static bool holds_text(struct column_type type)
{
    return type.kind == COLUMN_TEXT || (type.kind == COLUMN_TIMES && !type.declared);
}

/* Make a batch whose rows are the entries, and give the codes; or NULL. */
static const uint32_t *find_entries(const struct eval *eval, const struct expr *expr,
                                    struct batch *entries)
{
    struct batch *batch = eval->batch;
    size_t column = SIZE_MAX;
    struct vector coded;

    if (!eval->scope || !eval->scope->schema.types || !depends_only_on(expr, &column) ||
        !holds_text(schema_type(&eval->scope->schema, column)) ||
        !batch_vector(batch, column, VECTOR_DICTIONARY, &coded) ||
        coded.entry_count >= batch->count)
        return NULL;

    struct column *columns = ARENA_ARRAY(batch->arena, struct column, column + 1);

    if (!columns)
        return NULL;
    for (size_t i = 0; i <= column; i++)
        columns[i] = (struct column){ .values = coded.entries };
    *entries = (struct batch){ batch->arena, batch->simd };
    batch_set_columns(entries, columns, column + 1, coded.entry_count);
    return coded.codes;
}

const uint8_t *truths_by_codes(const struct eval *eval, const struct expr *expr)
{
    struct batch entries;
    struct error ignored;
    const uint32_t *codes = find_entries(eval, expr, &entries);

    if (!codes)
        return NULL;

    const uint8_t *known = expr_truths(&(struct eval){ eval->scope, &entries, &ignored }, expr);
    uint8_t *restrict truths = ARENA_ARRAY(entries.arena, uint8_t, eval->batch->count);

    if (!known || !truths)
        return NULL;
#pragma GCC unroll 4
    for (size_t i = 0, count = eval->batch->count; i < count; i++)
        truths[i] = known[codes[i]];
    return truths;
}

static bool all_have_text(const struct value *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!value_has_text(values[i]))
            return false;
    return true;
}

/* False unless each value is a computed number or a plain nil. */
static bool find_numbers(const struct batch *entries, const struct value *values,
                         struct column *column)
{
    struct number *numbers = ARENA_ARRAY(entries->arena, struct number, entries->count);
    struct vector typed;

    for (size_t i = 0; numbers && i < entries->count; i++) {
        struct value v = values[i];
        bool is_number = value_number(v, &numbers[i]) == READING_NUMBER && !value_has_text(v);

        if (!is_number && (v.kind != VALUE_NIL || v.len))
            return false;
    }
    if (!numbers || !column_of_numbers(vector_of_numbers(numbers), entries->arena, column))
        return false;
    return !column_vector(entries, column, ~(unsigned)VECTOR_NUMBER, &typed) ||
           column_of_numbers(typed, entries->arena, column);
}

bool column_by_codes(const struct eval *eval, const struct expr *expr, struct column *column)
{
    struct batch entries;
    struct error ignored;
    const uint32_t *codes = expr->arg_count ? find_entries(eval, expr, &entries) : NULL;

    if (!codes)
        return false;

    const struct value *known =
        expr_values(&(struct eval){ eval->scope, &entries, &ignored }, expr);

    if (!known)
        return false;
    if (all_have_text(known, entries.count)) {
        struct vector coded = { VECTOR_DICTIONARY, .codes = codes, .entries = known,
                                .entry_count = entries.count };

        *column = (struct column){ .reader = vector_reader(coded, entries.arena) };
        return column->reader;
    }
    if (!find_numbers(&entries, known, column))
        *column = (struct column){ .values = known };
    column->selection = codes;
    return true;
}
