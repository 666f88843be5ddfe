/* The executors of the projections that compute: select, set, and drop and rename in records. */
#include "batch/derived.h"
#include "batch/name_index.h"
#include "exec/edit_records.h"
#include "exec/executors.h"
#include "expr/functions/groups.h"

static enum flow select_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct expr_list *list = ((const struct projection *)step->params)->list;
    struct eval eval = eval_start(list, worker, batch);
    struct column *columns = ARENA_ARRAY(batch->arena, struct column, list->count);
    enum shape from = list->scope->schema.shape;

    for (size_t i = 0, place; columns && i < list->count; i++) {
        const struct expr *expr = list->items[i].expr;

        if (!expr_handle(&eval, expr, &columns[i]))
            return FLOW_FAILED;
        if (from == SHAPE_RECORDS || (from == SHAPE_TABLE && expr_is_column(expr, &place)))
            continue;
        if (!column_as_cells(batch, &columns[i]))
            return flow_if_memory(worker, false);
    }
    if (columns)
        batch_replace_columns(batch, columns, list->count);
    return flow_if_memory(worker, columns);
}

const struct node_type select_node = { "select", .is_stateless = true, .push = select_push };

static enum flow prune_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct expr_list *list = ((const struct projection *)step->params)->list;
    struct eval eval = eval_start(list, worker, batch);
    struct edit *edits = ARENA_ARRAY(batch->arena, struct edit, 2 * list->count);
    size_t count = 0;

    if (!edits)
        return flow_if_memory(worker, false);
    for (const struct expr_item *item = list->items; item < list->items + list->count; item++) {
        struct str name = expr_name(item->expr), key;

        if (item->named && expr_is_key(item->expr, &key)) {
            edits[count++] = (struct edit){ EDIT_RENAME, name, item->name };
            continue;
        }
        edits[count++] = (struct edit){ EDIT_DROP, name };
        if (!item->named)
            continue;
        edits[count] =
            (struct edit){ EDIT_ADD, item->name, .values = expr_values(&eval, item->expr) };
        if (!edits[count++].values)
            return FLOW_FAILED;
    }
    return flow_of(records_edit(batch, edits, count, &worker->error));
}

const struct node_type drop_keys_node = { "drop", .is_stateless = true, .push = prune_push };

static bool assign_columns(const struct step *step, struct batch *batch,
                           const struct column *results)
{
    const struct projection *set = step->params;

    if (!batch_fix_width(batch, step->node->schema.width))
        return false;
    for (size_t i = 0; i < set->list->count; i++)
        batch->columns[set->places[i]] = results[i];
    return true;
}

static bool assign_keys(const struct expr_list *list, struct batch *batch, struct column *results,
                        struct error *err)
{
    struct edit *edits = ARENA_ARRAY(batch->arena, struct edit, list->count);
    struct name_index places; /* each one more than its edit's */
    size_t count = 0;

    if (!edits || !name_index_start(&places, batch->arena, list->count, false))
        return error_memory(err);
    for (size_t i = 0; i < list->count; i++) {
        size_t *place = name_index_put(&places, list->items[i].name);

        if (!batch_resolve(batch, &results[i]))
            return error_memory(err);
        if (!*place)
            *place = ++count;
        edits[*place - 1] =
            (struct edit){ EDIT_SET, list->items[i].name, .values = results[i].values };
    }
    return records_edit(batch, edits, count, err);
}

/* The groups of one regular expression are found together. */
static bool evaluate_groups(struct eval *eval, const struct expr_list *list, struct column *results)
{
    const struct value **values =
        ARENA_ARRAY(eval->batch->arena, const struct value *, list->count);

    if (!values)
        return error_memory(eval->error);
    if (!expr_group_values(eval, list, values))
        return false;
    for (size_t i = 0; i < list->count; i++)
        results[i] = (struct column){ .values = values[i] };
    return true;
}

static enum flow set_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct expr_list *list = ((const struct projection *)step->params)->list;
    struct column *results = ARENA_ARRAY(batch->arena, struct column, list->count);
    struct eval eval = eval_start(list, worker, batch);

    if (!results)
        return flow_if_memory(worker, false);
    if (list->call_count) {
        eval.lifted = window_split(list, batch);
        if (!eval.lifted)
            return flow_if_memory(worker, false);
    }
    eval.earlier = results;

    bool together = expr_list_is_groups(list);

    if (together && !evaluate_groups(&eval, list, results))
        return FLOW_FAILED;
    for (size_t i = 0; !together && i < list->count; i++) {
        if (!expr_handle(&eval, list->items[i].expr, &results[i]))
            return FLOW_FAILED;
        if (step->node->schema.shape == SHAPE_TABLE && !column_as_cells(batch, &results[i]))
            return flow_if_memory(worker, false);
    }
    if (schema_is_json(&step->node->schema))
        return flow_of(assign_keys(list, batch, results, &worker->error));
    return flow_if_memory(worker, assign_columns(step, batch, results));
}

const struct node_type set_node = { "set", .is_stateless = true, .push = set_push };
