#include "expr/row.h"

#include "base/limits.h"

#include <math.h>

enum { TEXT_BLOCK = 16 << 10 };

bool row_start(struct row *row, unsigned rules)
{
    const struct expr *expr = row->expr;
    struct eval *eval = row->eval;

    row->columns = ARENA_ARRAY(eval->batch->arena, const struct value *, expr->arg_count);
    if (!row->columns)
        return error_memory(eval->error);
    for (size_t i = 0; i < expr->arg_count; i++) {
        row->columns[i] = (rules & ROW_TEXTS ? expr_texts : expr_values)(eval, expr->args[i]);
        if (row->columns[i] && rules & ROW_NESTED)
            row->columns[i] = eval_checked(eval, values_parse_nested(eval->batch, row->columns[i]));
        if (!row->columns[i])
            return false;
    }
    return true;
}

bool row_grow(struct row *row, size_t size)
{
    struct eval *eval = row->eval;

    if (size > LIMIT_RECORD_BYTES) {
        error_set(eval->error, ERROR_FAILED, row->expr->at, 0,
                  "%.*s would be longer than the limit of %d MiB", STR_ARG(row->expr->text),
                  LIMIT_RECORD_BYTES >> 20);
        return error_blame_row(eval->error, eval->batch, row->index);
    }
    size += TEXT_BLOCK;
    if (!(row->next = arena_alloc(eval->batch->arena, size + PADDING)))
        return error_memory(eval->error);
    row->end = row->next + size;
    return true;
}

bool row_reject(struct row *row, size_t nth, const char *fault)
{
    return eval_reject(row->eval, row->expr->args[nth], row->index, row_arg(row, nth), fault);
}

bool row_number(struct row *row, size_t nth, struct number *n)
{
    return value_number(row_arg(row, nth), n) <= READING_NIL ||
           eval_not_number(row->eval, row->expr->args[nth], row->index, row_arg(row, nth));
}

bool row_read_integer(struct row *row, size_t nth, struct number *n)
{
    if (!row_number(row, nth, n))
        return false;
    if (n->kind <= NUMBER_INT)
        return true;
    if (number_is_exact(*n) && n->integer % integer_powers_of_ten[n->scale] == 0) {
        *n = (struct number){ NUMBER_INT, .integer = n->integer / integer_powers_of_ten[n->scale] };
        return true;
    }
    if (number_is_exact(*n) || n->real != trunc(n->real) || fabs(n->real) >= 0x1p63)
        return row_reject(row, nth, "which is not a whole number within 64 bits");
    *n = (struct number){ NUMBER_INT, .integer = (int64_t)n->real };
    return true;
}
