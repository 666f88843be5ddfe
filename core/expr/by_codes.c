/*
 * An expression that reads only one column, which has a dictionary, is evaluated once for each
 * entry, and kept in the dictionary's memo for later batches. If it fails there, the rows are left
 * to decide, as that entry may be in none of them.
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

/* What an expression gives for each entry. Either part is made on first need, and may fail. */
struct known {
    struct batch entries; /* as its rows */
    bool tried_truths, tried_values;
    const uint8_t *truths;

    const struct value *values;
    bool are_texts;       /* and so are the entries of another dictionary */
    struct memo memo;     /* of that dictionary */
    struct column column; /* of the values otherwise, as numbers if they all are */
};

static bool open_known(struct known *known, const struct vector *coded, size_t column,
                       const struct batch *batch)
{
    struct arena *arena = coded->memo ? coded->memo->arena : batch->arena;
    struct column *columns = ARENA_ARRAY(arena, struct column, column + 1);

    if (!columns)
        return false;
    for (size_t i = 0; i <= column; i++)
        columns[i] = (struct column){ .values = coded->entries };
    *known = (struct known){ { arena, batch->simd }, .memo = { arena } };
    batch_set_columns(&known->entries, columns, column + 1, coded->entry_count);
    return true;
}

static struct known *find_known(const struct eval *eval, const struct expr *expr,
                                struct vector *coded)
{
    struct batch *batch = eval->batch;
    size_t column = SIZE_MAX;

    if (!eval->scope || !eval->scope->schema.types || !depends_only_on(expr, &column) ||
        !holds_text(schema_type(&eval->scope->schema, column)) ||
        !batch_vector(batch, column, VECTOR_DICTIONARY | VECTOR_MEMOIZED, coded) ||
        !entries_pay(coded, batch->count))
        return NULL;

    struct known *known = vector_memo(coded, expr, sizeof *known, batch->arena);

    return known && (known->entries.arena || open_known(known, coded, column, batch)) ? known
                                                                                      : NULL;
}

const uint8_t *truths_by_codes(const struct eval *eval, const struct expr *expr)
{
    struct vector coded;
    struct error ignored;
    struct known *known = find_known(eval, expr, &coded);

    if (!known)
        return NULL;
    if (!known->tried_truths)
        known->truths = expr_truths(&(struct eval){ eval->scope, &known->entries, &ignored }, expr);
    known->tried_truths = true;

    const uint8_t *of_entry = known->truths;
    const uint32_t *codes = coded.codes;
    uint8_t *restrict truths = ARENA_ARRAY(eval->batch->arena, uint8_t, eval->batch->count);

    if (!of_entry || !truths)
        return NULL;
#pragma GCC unroll 4
    for (size_t i = 0, count = eval->batch->count; i < count; i++)
        truths[i] = of_entry[codes[i]];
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

static void find_values(struct known *known, const struct expr_scope *scope,
                        const struct expr *expr)
{
    struct error ignored;

    known->tried_values = true;
    known->values = expr_values(&(struct eval){ scope, &known->entries, &ignored }, expr);
    if (!known->values)
        return;
    known->are_texts = all_have_text(known->values, known->entries.count);
    if (!known->are_texts && !find_numbers(&known->entries, known->values, &known->column))
        known->column = (struct column){ .values = known->values };
}

bool column_by_codes(const struct eval *eval, const struct expr *expr, struct column *column)
{
    struct vector coded;
    struct known *known = expr->arg_count ? find_known(eval, expr, &coded) : NULL;

    if (known && !known->tried_values)
        find_values(known, eval->scope, expr);
    if (!known || !known->values)
        return false;
    if (!known->are_texts) {
        *column = known->column;
        column->selection = coded.codes;
        return true;
    }
    coded.entries = known->values;
    coded.memo = coded.memo ? &known->memo : NULL;
    *column = (struct column){ .reader = vector_reader(coded, eval->batch->arena) };
    return column->reader;
}
