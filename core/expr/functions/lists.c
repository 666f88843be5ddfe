/* Functions of all the elements of a list. */
#include "expr/lambda.h"
#include "expr/row.h"

#include <stdlib.h>

/* The elements of a batch's lists, one list after another. */
struct elements {
    const struct value *lists;
    struct value *values;
    uint32_t *rows; /* that each is from */
    size_t count;
};

static bool add_elements(struct elements *elements, struct arena *arena, size_t row)
{
    struct json_walk walk = json_walk(arena, elements->lists[row]);

    while (json_next(&walk)) {
        elements->values = arena_grow(arena, elements->values, elements->count, sizeof walk.value);
        elements->rows = arena_grow(arena, elements->rows, elements->count, sizeof(uint32_t));
        if (!elements->values || !elements->rows)
            return false;
        elements->values[elements->count] = walk.value;
        elements->rows[elements->count++] = (uint32_t)row;
    }
    return !walk.failed;
}

static bool gather_elements(struct eval *eval, const struct expr *list, struct elements *elements)
{
    const struct value *values = expr_values(eval, list);

    *elements = (struct elements){ 0 };
    if (values)
        elements->lists = eval_checked(eval, values_parse_nested(eval->batch, values));
    for (size_t row = 0; elements->lists && row < eval->batch->count; row++) {
        if (value_is_nil(elements->lists[row]))
            continue;
        if (elements->lists[row].kind != VALUE_LIST)
            return eval_reject(eval, list, row, elements->lists[row], "which is not a list");
        if (!add_elements(elements, eval->batch->arena, row))
            return error_memory(eval->error);
    }
    return elements->lists;
}

/* Make lists again, of a value for each element; with `kept`, only of those that it is true for. */
static const struct value *build_lists(struct eval *eval, const struct elements *elements,
                                       const struct value *values, const uint8_t *kept)
{
    struct value *lists = EVAL_COLUMN(eval, struct value);
    struct json_builder builder = { 0 };
    bool ok = lists;

    for (size_t row = 0, i = 0; ok && row < eval->batch->count; row++) {
        lists[row] = value_nil();
        if (elements->lists[row].kind != VALUE_LIST)
            continue;
        json_begin(&builder, VALUE_LIST);
        for (; i < elements->count && elements->rows[i] == row; i++)
            if (!kept || kept[i] == TRUTH_TRUE)
                json_add(&builder, values[i]);
        ok = json_end(&builder, eval->batch->arena, &lists[row]);
    }
    json_builder_release(&builder);
    return eval_checked(eval, ok ? lists : NULL);
}

/* The table that the body of a lambda is about: see lambda.h. */
static bool lay_out(struct eval *eval, const struct expr *call, const struct elements *elements,
                    struct batch *table)
{
    struct column *columns = ARENA_ZEROS(eval->batch->arena, struct column, call->arg_count);

    if (!columns)
        return error_memory(eval->error);
    columns[0].values = elements->values;
    for (size_t i = 1; i < call->arg_count; i++) {
        columns[i] =
            (struct column){ expr_values(eval, call->args[i]), .selection = elements->rows };
        if (!columns[i].values)
            return false;
    }
    *table = *eval->batch;
    batch_replace_columns(table, columns, 0);
    if (!batch_pick(table, elements->rows, elements->count))
        return error_memory(eval->error);
    batch_replace_columns(table, columns, call->arg_count);
    return true;
}

enum { MAP, FILTER };

static const struct value *lambda_values(struct eval *eval, const struct expr *call)
{
    struct branch inner = { .eval = { .batch = &inner.batch, .error = eval->error } };
    struct elements elements;

    if (!gather_elements(eval, call->args[0], &elements))
        return NULL;
    if (!elements.count)
        return build_lists(eval, &elements, NULL, NULL);
    if (!lay_out(eval, call, &elements, &inner.batch))
        return NULL;
    if (call->function->variant == FILTER) {
        const uint8_t *kept = expr_truths(&inner.eval, call->prepared);

        if (kept)
            return build_lists(eval, &elements, elements.values, kept);
    } else {
        const struct value *values = expr_values(&inner.eval, call->prepared);

        if (values)
            return build_lists(eval, &elements, values, NULL);
    }
    inner.rows = elements.rows;
    branch_failed(&inner);
    return NULL;
}

/* In orders[].items[], the inner lists are joined into one. */
static bool join_inner_lists(struct arena *arena, struct elements *elements)
{
    struct elements inner = { elements->values };

    for (size_t i = 0; i < elements->count; i++)
        if (elements->values[i].kind == VALUE_LIST && !add_elements(&inner, arena, i))
            return false;
    for (size_t i = 0; i < inner.count; i++)
        inner.rows[i] = elements->rows[inner.rows[i]];
    inner.lists = elements->lists;
    *elements = inner;
    return true;
}

static const struct value *elements_values(struct eval *eval, const struct expr *expr)
{
    struct arena *arena = eval->batch->arena;
    struct elements elements;

    if (!gather_elements(eval, expr->args[0], &elements))
        return NULL;

    bool ok = expr->args[0]->function != &elements_function || join_inner_lists(arena, &elements);

    for (size_t i = 0; ok && expr->path.count && i < elements.count; i++)
        ok = json_get(arena, elements.values[i], &expr->path, &elements.values[i]);
    return ok ? build_lists(eval, &elements, elements.values, NULL) : eval_checked(eval, NULL);
}

const struct function elements_function = { .values = elements_values };

/* Ties keep their order, which is that of their places. */
static int compare_elements(const void *a, const void *b)
{
    const struct value *x = *(const struct value *const *)a, *y = *(const struct value *const *)b;
    int order = value_order(*x, *y);

    return order ? order : (x > y) - (x < y);
}

static const struct value *sort_values(struct eval *eval, const struct expr *expr)
{
    struct elements elements;

    if (!gather_elements(eval, expr->args[0], &elements))
        return NULL;

    size_t count = elements.count;
    const struct value **order = ARENA_ARRAY(eval->batch->arena, const struct value *, count);
    struct value *sorted = ARENA_ARRAY(eval->batch->arena, struct value, count);

    if (!order || !sorted)
        return eval_checked(eval, NULL);
    for (size_t first = 0, end = 0; first < count; first = end) {
        for (; end < count && elements.rows[end] == elements.rows[first]; end++)
            order[end] = &elements.values[end];
        qsort(order + first, end - first, sizeof *order, compare_elements);
    }
    for (size_t i = 0; i < count; i++)
        sorted[i] = *order[i];
    return build_lists(eval, &elements, sorted, NULL);
}

const struct function lists_functions[] = {
    { { "list_map",
        "list_map(list, EXPR)",
        "The list of the results of EXPR for each element. In EXPR, `it` is the element. To get "
        "one key of each element, items[].price is shorter.",
        { { "i[10] | select list_map([1, 2], it * A)", "[10,20]\n" },
          { "rows '{\"items\":[{\"n\":5},{\"n\":1}]}' | select n = items[].n",
            "{\"n\":[5,1]}\n" } },
        2,
        2 },
      .values = lambda_values,
      .variant = MAP },
    { { "list_filter",
        "list_filter(list, EXPR)",
        "The elements for which EXPR is true. In EXPR, `it` is the element.",
        { { "i[2] | select list_filter([1, 5, 3], it > A)", "[5,3]\n" } },
        2,
        2 },
      .values = lambda_values,
      .variant = FILTER },
    { { "list_sort",
        "list_sort(list)",
        "The elements in sort order.",
        { { "n1 | select list_sort([10, nil, \"a\", 9])", "[9,10,\"a\",null]\n" } },
        1,
        1 },
      .values = sort_values },
    { .signature.name = NULL },
};
