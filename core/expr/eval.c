/* The leaves of expressions, and the ways from one form of result to another. */
#include "batch/derived.h"
#include "expr/tree.h"

const void *eval_checked(struct eval *eval, const void *result)
{
    if (!result)
        error_memory(eval->error);
    return result;
}

void *eval_column(struct eval *eval, size_t size)
{
    return (void *)eval_checked(eval, arena_alloc(eval->batch->arena, eval->batch->count * size));
}

bool eval_reject(struct eval *eval, const struct expr *expr, size_t row, struct value value,
                 const char *fault)
{
    error_value(eval->error, eval->batch, row, expr_text(expr), value, fault);
    eval->error->at = expr->at;
    return false;
}

bool eval_not_number(struct eval *eval, const struct expr *expr, size_t row, struct value value)
{
    error_not_number(eval->error, eval->batch, row, expr_text(expr), value);
    eval->error->at = expr->at;
    return false;
}

bool branch_start(struct branch *branch, const struct eval *from, const uint32_t *rows,
                  size_t count)
{
    *branch = (struct branch){ .eval = *from, .batch = *from->batch, .rows = rows };
    if (count == from->batch->count)
        return true;
    branch->eval.batch = &branch->batch;
    branch->eval.selection = rows;
    if (!batch_pick(&branch->batch, rows, count))
        return error_memory(from->error);
    if (!from->selection)
        return true;

    uint32_t *selection = EVAL_COLUMN(&branch->eval, uint32_t);

    for (size_t i = 0; selection && i < count; i++)
        selection[i] = from->selection[rows[i]];
    branch->eval.selection = selection;
    return selection;
}

void branch_failed(const struct branch *branch)
{
    struct error *err = branch->eval.error;

    if (err->row)
        err->row = branch->rows[err->row - 1] + 1;
}

static const struct value *constant_values(struct eval *eval, const struct expr *expr)
{
    return eval_checked(eval,
                        values_repeat(eval->batch->arena, expr->constant, eval->batch->count));
}

static const struct value *column_values(struct eval *eval, const struct expr *expr)
{
    return eval_checked(eval, batch_column(eval->batch, expr->index));
}

static bool orders_dates(const struct eval *eval)
{
    return eval->scope && eval->scope->dates;
}

static const struct value *with_date_order(struct eval *eval, const struct value *values)
{
    struct value *flagged = EVAL_COLUMN(eval, struct value);

    for (size_t i = 0; flagged && i < eval->batch->count; i++) {
        flagged[i] = values[i];
        if (values[i].kind == VALUE_STRING)
            flagged[i].flags |= (uint16_t)eval->scope->dates;
    }
    return flagged;
}

static const struct value *key_values(struct eval *eval, const struct expr *expr)
{
    struct column column;

    if (!json_column(eval->batch, &expr->path, &column, eval->error))
        return NULL;

    const struct value *values = eval_checked(eval, batch_resolve(eval->batch, &column));

    return values && orders_dates(eval) ? with_date_order(eval, values) : values;
}

/* Give the rows of a whole batch's column that the branch is taken for. */
static bool select_rows(struct eval *eval, struct column *column)
{
    const uint32_t *before = column->selection;

    if (!before || !eval->selection) {
        column->selection = before ? before : eval->selection;
        return true;
    }

    uint32_t *after = EVAL_COLUMN(eval, uint32_t);

    for (size_t i = 0; after && i < eval->batch->count; i++)
        after[i] = before[eval->selection[i]];
    column->selection = after;
    return after;
}

static bool lifted_column(struct eval *eval, const struct expr *expr, struct column *column)
{
    *column = (struct column){ .values = eval->lifted[expr->index] };
    return select_rows(eval, column);
}

static bool earlier_column(struct eval *eval, const struct expr *expr, struct column *column)
{
    *column = eval->earlier[expr->index];
    return select_rows(eval, column);
}

const struct function constant_function = { .values = constant_values };
const struct function column_function = { .values = column_values };
const struct function key_function = { .values = key_values };
const struct function lifted_function = { .column = lifted_column };
const struct function earlier_function = { .column = earlier_column };

static const struct value *values_of_truths(struct eval *eval, const uint8_t *truths)
{
    const struct value spelled[] = { value_bool(false), value_bool(true), value_nil() };
    struct value *values = truths ? EVAL_COLUMN(eval, struct value) : NULL;

    for (size_t i = 0, count = eval->batch->count; values && i < count; i++)
        values[i] = spelled[truths[i]];
    return values;
}

bool expr_handle(struct eval *eval, const struct expr *expr, struct column *handle)
{
    const struct function *function = expr->function;

    if (function == &column_function)
        return batch_handle(eval->batch, expr->index, handle) || error_memory(eval->error);
    if (function == &key_function && !orders_dates(eval))
        return json_column(eval->batch, &expr->path, handle, eval->error);
    if (column_by_codes(eval, expr, handle))
        return true;
    if (function->column)
        return function->column(eval, expr, handle);
    if (function->numbers) {
        struct vector numbers = function->numbers(eval, expr);

        return numbers.data && (column_of_numbers(numbers, eval->batch->arena, handle) ||
                                error_memory(eval->error));
    }
    *handle = (struct column){ .values = function->truths
                                             ? values_of_truths(eval, function->truths(eval, expr))
                                             : function->values(eval, expr) };
    return handle->values;
}

bool expr_read(struct eval *eval, const struct expr *expr, unsigned types, struct vector *vector,
               const struct value **values)
{
    struct column handle;

    *values = NULL;
    if (expr->function == &column_function) {
        if (types && batch_vector(eval->batch, expr->index, types, vector))
            return true;
        *values = column_values(eval, expr);
    } else if (expr_handle(eval, expr, &handle)) {
        if (types && column_vector(eval->batch, &handle, types, vector))
            return true;
        *values = eval_checked(eval, batch_resolve(eval->batch, &handle));
    }
    *vector = (struct vector){ 0 };
    return *values;
}

const struct value *expr_values(struct eval *eval, const struct expr *expr)
{
    const struct value *values;

    expr_read(eval, expr, 0, &(struct vector){ 0 }, &values);
    return values;
}

const struct value *expr_texts(struct eval *eval, const struct expr *expr)
{
    const struct value *values = expr_values(eval, expr);

    if (!values || (expr->function == &constant_function && value_has_text(expr->constant)))
        return values;
    return eval_checked(eval, values_as_text(eval->batch->arena, values, eval->batch->count));
}

bool expr_vector(struct eval *eval, const struct expr *expr, unsigned types, struct vector *vector)
{
    return expr->function == &column_function &&
           batch_vector(eval->batch, expr->index, types, vector);
}

static const struct number *read_numbers(struct eval *eval, const struct expr *expr,
                                         const struct value *values)
{
    struct number *numbers = EVAL_COLUMN(eval, struct number);
    size_t count = eval->batch->count;

    if (!numbers)
        return NULL;

    size_t read = values_read_numbers(eval->batch->simd, values, count, numbers);

    return read == count || eval_not_number(eval, expr, read, values[read]) ? numbers : NULL;
}

bool expr_number_vector(struct eval *eval, const struct expr *expr, struct vector *vector)
{
    struct batch *batch = eval->batch;
    const struct value *values;

    /* Times that have no spellings read as just what their vector holds. */
    if (expr->function == &column_function &&
        batch_key_vector(batch, expr->index, VECTOR_TEMPORAL, vector)) {
        *vector = vector_of_numbers(vector_numbers(vector, batch->count, batch->arena));
        return eval_checked(eval, vector->data);
    }
    if (!expr_read(eval, expr, VECTOR_NUMERIC, vector, &values))
        return false;
    if (values)
        *vector = vector_of_numbers(read_numbers(eval, expr, values));
    return vector->data;
}

const struct number *expr_numbers(struct eval *eval, const struct expr *expr)
{
    struct vector vector;

    if (!expr_number_vector(eval, expr, &vector))
        return NULL;
    return eval_checked(eval, vector_numbers(&vector, eval->batch->count, eval->batch->arena));
}

const uint8_t *truths_of_values(struct eval *eval, const struct expr *expr,
                                const struct value *values)
{
    uint8_t *truths = values ? EVAL_COLUMN(eval, uint8_t) : NULL;

    for (size_t i = 0, count = eval->batch->count; truths && i < count; i++) {
        bool truth;

        if (value_truth(values[i], &truth)) {
            truths[i] = truth;
        } else if (value_is_nil(values[i])) {
            truths[i] = TRUTH_NIL;
        } else {
            eval_reject(eval, expr, i, values[i], "but a condition must be true, false or nil");
            error_set_hint(eval->error, "compare it with something, as in x != nil or x > 0");
            return NULL;
        }
    }
    return truths;
}

const uint8_t *expr_truths(struct eval *eval, const struct expr *expr)
{
    const uint8_t *truths = truths_by_codes(eval, expr);

    if (truths)
        return truths;
    if (expr->function->truths)
        return expr->function->truths(eval, expr);
    return truths_of_values(eval, expr, expr_values(eval, expr));
}

const uint32_t *expr_filter(struct eval *eval, const struct expr *expr, size_t *count)
{
    const uint8_t *truths = expr_truths(eval, expr);
    struct batch *batch = eval->batch;
    uint64_t *bits = ARENA_ARRAY(batch->arena, uint64_t, bitmap_words(batch->count));
    uint32_t *rows = ARENA_ARRAY(batch->arena, uint32_t, batch->count + 64);

    *count = 0;
    if (!truths || !eval_checked(eval, bits) || !eval_checked(eval, rows))
        return NULL;
    batch->simd->match((struct str){ (const char *)truths, batch->count }, TRUTH_TRUE, TRUTH_TRUE,
                       bits);
    *count = batch->simd->offsets(bits, bitmap_words(batch->count), rows);
    return rows;
}

bool expr_key_handle(struct eval *eval, const struct expr *expr, unsigned types,
                     struct column *handle, struct vector *vector)
{
    struct batch *batch = eval->batch;
    struct batch alone = { batch->arena, batch->simd, batch->count, .columns = handle, .width = 1 };
    bool is_column = expr->function == &column_function;

    if (!is_column && !expr_handle(eval, expr, handle))
        return false;
    if (is_column ? batch_key_vector(batch, expr->index, types, vector)
                  : batch_key_vector(&alone, 0, types, vector))
        return !is_column || expr_handle(eval, expr, handle);
    *vector = (struct vector){ 0 };
    *handle = (struct column){ .values = is_column ? batch_column(batch, expr->index)
                                                   : batch_column(&alone, 0) };
    return eval_checked(eval, handle->values);
}

bool expr_is_column(const struct expr *expr, size_t *column)
{
    if (expr->function != &column_function)
        return false;
    *column = expr->index;
    return true;
}

bool expr_is_key(const struct expr *expr, struct str *key)
{
    if (expr->function != &key_function || expr->path.count != 1 || !expr->path.steps->key.bytes)
        return false;
    *key = expr->path.steps->key;
    return true;
}

bool expr_is_constant(const struct expr *expr, struct value *value)
{
    if (expr->function != &constant_function)
        return false;
    *value = expr->constant;
    return true;
}

bool expr_is_string(const struct expr *expr, struct str *text)
{
    if (expr->function != &constant_function || expr->constant.kind != VALUE_STRING)
        return false;
    *text = value_str(expr->constant);
    return true;
}

bool expr_is_call(const struct expr *expr, size_t *call)
{
    if (expr->function != &lifted_function)
        return false;
    *call = expr->index;
    return true;
}

bool expr_is_conjunction(const struct expr *expr, const struct expr *parts[2])
{
    if (expr->function != operator_find(STR("and")))
        return false;
    parts[0] = expr->args[0];
    parts[1] = expr->args[1];
    return true;
}

bool expr_mark_columns(const struct expr *expr, bool *read)
{
    if (expr->function == &column_function)
        read[expr->index] = true;
    for (size_t i = 0; i < expr->arg_count; i++)
        if (!expr_mark_columns(expr->args[i], read))
            return false;
    return expr->function != &key_function && expr->function != &row_function;
}

struct str expr_name(const struct expr *expr)
{
    return expr->name;
}

struct str expr_text(const struct expr *expr)
{
    if (expr->name.bytes)
        return expr->name;
    return expr->expanded.bytes ? expr->expanded : expr->text;
}

struct span expr_span(const struct expr *expr)
{
    return expr->at;
}

bool expr_gives_text(const struct expr *expr)
{
    return expr->function->gives_text;
}
