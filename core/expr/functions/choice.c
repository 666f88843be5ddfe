/* Logic and choices. An argument is evaluated only for the rows that have come to it. */
#include "batch/derived.h"
#include "expr/row.h"

/* The rows that have no result yet, in order. */
struct pending {
    uint32_t *rows;
    size_t count;
};

static bool pending_start(struct eval *eval, struct pending *pending)
{
    *pending = (struct pending){ EVAL_COLUMN(eval, uint32_t), eval->batch->count };
    for (size_t i = 0; pending->rows && i < pending->count; i++)
        pending->rows[i] = (uint32_t)i;
    return pending->rows;
}

static const uint8_t *truths_for(struct eval *eval, const struct expr *expr, struct pending rows)
{
    struct branch branch;

    if (!branch_start(&branch, eval, rows.rows, rows.count))
        return NULL;

    const uint8_t *truths = expr_truths(&branch.eval, expr);

    if (!truths)
        branch_failed(&branch);
    return truths;
}

/* Evaluate an expression for those rows, which must last as long as the batch. */
static bool make_part(struct eval *eval, const struct expr *expr, struct pending rows,
                      struct column_part *part)
{
    struct branch branch;

    *part = (struct column_part){ rows.rows, rows.count };
    if (expr->function == &constant_function) {
        part->constant = &expr->constant;
        return true;
    }
    if (!branch_start(&branch, eval, rows.rows, rows.count))
        return false;
    if (expr_handle(&branch.eval, expr, &part->column))
        return true;
    branch_failed(&branch);
    return false;
}

/* The parts of a choice's result. None of them is empty. */
struct parts {
    struct column_part *items;
    size_t count;
};

static bool parts_start(struct eval *eval, const struct expr *expr, struct parts *parts)
{
    *parts = (struct parts){ ARENA_ARRAY(eval->batch->arena, struct column_part, expr->arg_count) };
    return eval_checked(eval, parts->items);
}

static bool parts_add(struct eval *eval, const struct expr *expr, struct pending rows,
                      struct parts *parts)
{
    return !rows.count || make_part(eval, expr, rows, &parts->items[parts->count++]);
}

static bool parts_finish(struct eval *eval, struct parts parts, struct column *column)
{
    if (parts.count == 1 && !parts.items->constant) {
        *column = parts.items->column;
        return true;
    }
    return column_of_parts(eval->batch, parts.items, parts.count, column) ||
           error_memory(eval->error);
}

/* The variant is the truth of the left side that settles nothing. */
static const uint8_t *connective_truths(struct eval *eval, const struct expr *expr)
{
    const uint8_t *left = expr_truths(eval, expr->args[0]), *right;
    uint8_t *truths = left ? EVAL_COLUMN(eval, uint8_t) : NULL, open = expr->function->variant;
    struct pending pending = { truths ? EVAL_COLUMN(eval, uint32_t) : NULL, 0 };

    if (!pending.rows)
        return NULL;
    for (size_t i = 0, count = eval->batch->count; i < count; i++) {
        truths[i] = left[i] & TRUTH_TRUE;
        pending.rows[pending.count] = (uint32_t)i;
        pending.count += (left[i] & TRUTH_TRUE) == open;
    }
    if (!pending.count)
        return truths;
    if (!(right = truths_for(eval, expr->args[1], pending)))
        return NULL;
    for (size_t i = 0; i < pending.count; i++)
        truths[pending.rows[i]] = right[i] & TRUTH_TRUE;
    return truths;
}

static const uint8_t *not_truths(struct eval *eval, const struct expr *expr)
{
    const uint8_t *operand = expr_truths(eval, expr->args[0]);
    uint8_t *truths = operand ? EVAL_COLUMN(eval, uint8_t) : NULL;

    for (size_t i = 0, count = eval->batch->count; truths && i < count; i++)
        truths[i] = operand[i] != TRUTH_TRUE;
    return truths;
}

/* Move the rows whose condition is true from those pending to those chosen. */
static bool choose(struct eval *eval, const struct expr *condition, struct pending *pending,
                   struct pending *chosen)
{
    const uint8_t *truths = truths_for(eval, condition, *pending);
    uint32_t *restrict taken = truths ? EVAL_COLUMN(eval, uint32_t) : NULL;
    uint32_t *rows = pending->rows;
    size_t count = pending->count, left = 0;

    if (!taken)
        return false;
    for (size_t i = 0; i < count; i++) {
        rows[left] = taken[i - left] = rows[i];
        left += truths[i] != TRUTH_TRUE;
    }
    pending->count = left;
    *chosen = (struct pending){ taken, count - left };
    return true;
}

static bool if_column(struct eval *eval, const struct expr *expr, struct column *column)
{
    static const struct expr otherwise = { &constant_function, .constant = { .bytes = value_no_text,
                                                                             .kind = VALUE_NIL } };
    struct pending pending, chosen;
    struct parts parts;
    size_t arg = 0;

    if (!parts_start(eval, expr, &parts) || !pending_start(eval, &pending))
        return false;
    for (; arg + 1 < expr->arg_count && pending.count; arg += 2)
        if (!choose(eval, expr->args[arg], &pending, &chosen) ||
            !parts_add(eval, expr->args[arg + 1], chosen, &parts))
            return false;
    return parts_add(eval, arg < expr->arg_count ? expr->args[arg] : &otherwise, pending, &parts) &&
           parts_finish(eval, parts, column);
}

/* Leave pending the rows in which a part is nil. */
static bool keep_nils(struct eval *eval, struct column_part *part, struct pending *pending)
{
    if (part->constant) {
        pending->count *= value_is_nil(*part->constant);
        return true;
    }

    struct batch rows = { eval->batch->arena, .count = part->count };
    const uint8_t *nils = column_nils(&rows, &part->column);
    const struct value *values = nils ? NULL : batch_resolve(&rows, &part->column);
    uint32_t *restrict left = EVAL_COLUMN(eval, uint32_t);
    size_t count = 0;

    if (!left || (!nils && !eval_checked(eval, values)))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        left[count] = part->rows[i];
        count += nils ? nils[i] : value_is_nil(values[i]);
    }
    *pending = (struct pending){ left, count };
    return true;
}

static bool coalesce_column(struct eval *eval, const struct expr *expr, struct column *column)
{
    struct pending pending;
    struct parts parts;

    if (!parts_start(eval, expr, &parts) || !pending_start(eval, &pending))
        return false;
    for (size_t arg = 0; arg < expr->arg_count && pending.count; arg++)
        if (!parts_add(eval, expr->args[arg], pending, &parts) ||
            (arg + 1 < expr->arg_count && !keep_nils(eval, &parts.items[arg], &pending)))
            return false;
    return parts_finish(eval, parts, column);
}

static bool prepare_coalesce(struct expr_scope *scope, struct expr *expr, UNUSED struct error *err)
{
    for (size_t i = 0; i < expr->arg_count; i++)
        scope_excuse_key(scope, expr->args[i]);
    return true;
}

/* The variant is the sign of the order in which a better value stands to a worse. */
static inline bool extreme_row(struct row *row, struct value *result)
{
    struct value best = row_arg(row, 0);
    struct number x, y;
    unsigned readings = 1U << value_number(best, &x);

    for (size_t i = 1; i < row->expr->arg_count; i++) {
        struct value next = row_arg(row, i);

        readings |= 1U << value_number(next, &y);

        int order = x.kind && y.kind ? numbers_compare(next, y, best, x) : value_order(next, best);

        if (order * row->expr->function->variant > 0) {
            best = next;
            x = y;
        }
    }
    for (size_t i = 0; readings & 1U << READING_UNCLEAR; i++)
        if (value_number(row_arg(row, i), &y) == READING_UNCLEAR)
            return row_number(row, i, &y);
    if (readings != (1U << READING_NUMBER | 1U << READING_NIL))
        *result = best;
    return true;
}

ROW_FUNCTION(extreme, 0)

const struct function logic_operators[] = {
    { { "and",
        "p and q",
        "Whether both are true. q is evaluated only where p is true.",
        { { "i[5] i[x] | where num(A) != nil and A > 1", "5\n" } } },
      .truths = connective_truths,
      .variant = TRUTH_TRUE },
    { { "or",
        "p or q",
        "Whether either is true. q is evaluated only where p is not.",
        { { "n4 | where A < 2 or A > 3", "1\n4\n" } } },
      .truths = connective_truths,
      .variant = TRUTH_FALSE },
    { { "not",
        "not p",
        "Whether p is false or nil.",
        { { "i[a 1] i[b 9] i[c] | where not B > 5", "a\t1\nc\n" } } },
      .truths = not_truths },
    { .signature.name = NULL },
};

const struct function choice_functions[] = {
    { { "if",
        "if(condition, then, …, [else])",
        "The value after the first true condition. If no condition is true, it returns else, or "
        "nil. Only the chosen value is evaluated.",
        { { "n3 | select if(A < 2, \"low\", A < 3, \"mid\", \"high\")", "low\nmid\nhigh\n" } },
        2,
        ARGUMENTS_ANY },
      .column = if_column },
    { { "coalesce",
        "coalesce(x, …)",
        "The first value that is not nil.",
        { { "i[a 5] i[b] | select coalesce(B, 0)", "5\n0\n" } },
        1,
        ARGUMENTS_ANY },
      .column = coalesce_column,
      .prepare = prepare_coalesce },
    { { "least",
        "least(x, …)",
        "The first of the values in sort order.",
        { { "i[10 9.0] | select least(A, B)", "9.0\n" } },
        1,
        ARGUMENTS_ANY },
      .values = extreme_values,
      .variant = -1 },
    { { "greatest",
        "greatest(x, …)",
        "The last of the values in sort order.",
        { { "i[10 9.0] | select greatest(A, B)", "10\n" } },
        1,
        ARGUMENTS_ANY },
      .values = extreme_values,
      .variant = 1 },
    { .signature.name = NULL },
};
