/*
 * The executors of group, reduce and freq. The first runs a hash aggregation, and sorts the groups
 * into rows of keys and aggregate results. The second evaluates the expressions that contain the
 * aggregate calls, such as sum(a) / sum(b).
 */
#include "algo/sort/sort_key.h"
#include "engine/replay.h"
#include "exec/aggregate/hash_aggregate.h"
#include "exec/executors.h"
#include "exec/filter.h"
#include "exec/top_cutoff.h"

#include <math.h>
#include <stdlib.h>

struct group_state {
    const struct aggregate **aggregates;
    struct hash_aggregate *aggregation;
    struct sorter *sorter;
    uint64_t first_position; /* a partial aggregation counts from its own start */
    struct top_cutoff cutoff;
    bool has_cutoff; /* while a top-k's groups are being delivered */
};

static size_t count_calls(const struct group_params *params)
{
    return params->frequencies ? 1 : params->results.call_count;
}

static bool group_open(struct step *step, struct error *err)
{
    const struct group_params *params = step->params;
    struct group_state *state = step->state;
    size_t calls = count_calls(params);

    state->first_position = step->context->chunks << 32;
    state->aggregates = calloc(calls + 1, sizeof *state->aggregates);
    if (!state->aggregates)
        return error_memory(err);
    for (size_t i = 0; i < calls; i++)
        state->aggregates[i] = params->frequencies
                                   ? &aggregate_count
                                   : aggregate_of(params->results.calls[i].signature);
    state->aggregation = hash_aggregate_open(
        step->context,
        (struct hash_aggregate_plan){ params->keys.count, state->aggregates, calls,
                                      .notes_near_keys = true, .phase = params->phase },
        err);
    state->sorter =
        sorter_open(step->context, (struct sorter_options){ .limit = params->limit }, err);
    return state->aggregation && state->sorter;
}

static bool evaluate_keys(const struct expr_list *keys, struct eval *eval, unsigned types,
                          struct hash_aggregate_rows *rows)
{
    struct vector *vectors = ARENA_ARRAY(eval->batch->arena, struct vector, keys->count);

    rows->vectors = vectors;
    rows->columns = ARENA_ARRAY(eval->batch->arena, struct column, keys->count);
    if (!vectors || !rows->columns)
        return error_memory(eval->error);
    for (size_t k = 0; k < keys->count; k++)
        if (!expr_key_handle(eval, keys->items[k].expr, types, &rows->columns[k], &vectors[k]))
            return false;
    return true;
}

static enum flow add_rows(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct group_params *params = step->params;
    struct group_state *state = step->state;
    struct eval eval = eval_start(&params->keys, worker, batch);
    unsigned adder = step->ordered ? 0 : worker->id;
    struct hash_aggregate_rows rows = {
        .batch = batch,
        .count = batch->count,
        .position = worker_positions(worker, batch->count) - state->first_position,
        .inputs = ARENA_ARRAY(batch->arena, struct aggregate_rows, count_calls(params)),
    };

    if (!rows.inputs)
        return flow_if_memory(worker, false);
    if (!evaluate_keys(&params->keys, &eval, hash_aggregate_key_types(state->aggregation, adder),
                       &rows))
        return FLOW_FAILED;
    for (size_t i = 0; i < params->results.call_count; i++)
        if (!aggregate_evaluate(&params->results.calls[i], &eval, true, &rows.inputs[i]))
            return FLOW_FAILED;
    if (params->frequencies)
        rows.inputs[0] = (struct aggregate_rows){ .batch = batch, .end = batch->count };
    return flow_of(hash_aggregate_add(state->aggregation, adder, &rows, &worker->error));
}

static enum flow group_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct group_params *params = step->params;
    const struct group_state *state = step->state;

    if (params->phase.kind != PHASE_FINAL)
        return add_rows(step, worker, batch);
    return flow_of(
        hash_aggregate_add_partials(state->aggregation, worker->id, batch, &worker->error));
}

static bool append_percent(struct batch *groups, uint64_t total)
{
    size_t width = groups->width;
    const struct value *counts = groups->columns[width - 1].values;
    struct value *percents = ARENA_ARRAY(groups->arena, struct value, groups->count);
    struct column *columns = ARENA_ARRAY(groups->arena, struct column, width + 1);

    if (!percents || !columns)
        return false;
    for (size_t i = 0; i < groups->count; i++)
        percents[i] = value_real(100 * (double)counts[i].integer / (double)total);
    memcpy(columns, groups->columns, width * sizeof *columns);
    columns[width] = (struct column){ .values = percents };
    batch_replace_columns(groups, columns, width + 1);
    return true;
}

static const struct value *order_of_groups(const struct group_params *params, struct batch *groups)
{
    size_t keys = params->keys.count - params->across, width = 0;
    struct key_column *order = ARENA_ZEROS(groups->arena, struct key_column, keys + 1);

    if (!order)
        return NULL;
    if (params->frequencies)
        order[width++] = (struct key_column){ batch_column(groups, keys), .descending = true };
    for (size_t k = 0; k < keys; k++)
        order[width++].values = batch_column(groups, k);
    for (size_t k = 0; k < width; k++)
        if (!order[k].values)
            return NULL;
    return sort_keys(groups->arena, order, width, groups->count);
}

static bool filter_groups(const struct step *step, struct batch *groups, struct keyed_rows *rows,
                          struct error *err)
{
    const struct group_params *params = step->params;
    size_t count;
    const uint32_t *kept = early_filter_rows(params->having, step->context, groups, &count, err);

    if (!kept)
        return false;
    return (batch_pick(groups, kept, count) && keyed_rows_pick(rows, groups->arena, kept, count)) ||
           error_memory(err);
}

/* How many groups with the best first keys are enough; 0 if that is not worth knowing. */
static uint64_t top_limit(const struct group_params *params)
{
    uint64_t limit = params->top ? params->top->limit : params->frequencies ? params->limit : 0;

    return limit <= TOP_ROWS_MAX ? limit : 0;
}

/* Whether the sort would fail on a later key, in which case it must get to see the groups. */
static bool has_unclear_key(const struct sort_params *top, struct batch *groups)
{
    for (size_t k = 1, column; top && k < top->key_count; k++) {
        expr_is_column(top->keys[k].expr, &column);

        struct key_column key = { batch_column(groups, column) };

        if (!key.values || !sort_keys(groups->arena, &key, 1, groups->count) || key.unclear)
            return true;
    }
    return false;
}

/* NULL unless the values are all computed numbers or nil. */
static const double *reals_of(const struct value *values, size_t count, struct arena *arena)
{
    double *reals = values ? ARENA_ARRAY(arena, double, count) : NULL;

    for (size_t i = 0; reals && i < count; i++) {
        if (values[i].kind >= VALUE_INT && values[i].kind <= VALUE_DECIMAL)
            reals[i] = number_real(value_computed(values[i]));
        else if (value_is_nil(values[i]))
            reals[i] = NAN;
        else
            return NULL;
    }
    return reals;
}

/* Drop the groups that the first few are sure to come before. False where memory runs out. */
static bool keep_top_groups(const struct step *step, struct batch *groups, struct keyed_rows *rows)
{
    const struct group_params *params = step->params;
    struct group_state *state = step->state;
    size_t column = params->keys.count;

    if (params->top)
        expr_is_column(params->top->keys->expr, &column);

    struct ranks ranks = {
        { VECTOR_DOUBLE,
          .reals = reals_of(batch_column(groups, column), rows->count, groups->arena) },
        !params->top || params->top->keys->descending ? -1 : 1,
    };
    uint32_t *kept = ARENA_ARRAY(groups->arena, uint32_t, rows->count);

    if (!ranks.vector.reals || !kept || has_unclear_key(params->top, groups))
        return true;

    size_t count = top_cutoff_select(&state->cutoff, top_limit(params), ranks, rows->count, kept);

    return batch_pick(groups, kept, count) && keyed_rows_pick(rows, groups->arena, kept, count);
}

static bool sort_groups(void *arg, unsigned worker, struct batch *groups, const uint64_t *positions,
                        struct error *err)
{
    const struct step *step = arg;
    const struct group_params *params = step->params;
    struct group_state *state = step->state;
    struct keyed_rows rows = { .positions = positions, .count = groups->count };

    if (params->frequencies &&
        !append_percent(groups, hash_aggregate_row_count(state->aggregation)))
        return error_memory(err);
    if (params->having && !filter_groups(step, groups, &rows, err))
        return false;
    if (state->has_cutoff && rows.count && !keep_top_groups(step, groups, &rows))
        return error_memory(err);
    if (!rows.count)
        return true;
    if (!params->unordered) {
        rows.keys = order_of_groups(params, groups);
        if (!rows.keys)
            return error_memory(err);
    }
    return sorter_add_batch(state->sorter, worker, rows, groups, &step->node->schema, err);
}

static bool group_finish(struct step *step, struct error *err)
{
    const struct group_params *params = step->params;
    struct group_state *state = step->state;

    if (params->phase.kind == PHASE_PARTIAL)
        return step_drive_partials(step, state->aggregation, err);
    state->cutoff.worst = INFINITY;
    state->has_cutoff = top_limit(params) > 0;
    if (!hash_aggregate_finish(state->aggregation, sort_groups, step, err))
        return false;
    hash_aggregate_close(state->aggregation);
    state->aggregation = NULL;
    return step_drive_sorter(step, state->sorter, NULL, err);
}

bool group_drive_so_far(struct step *step, const struct step *running, struct error *err)
{
    const struct group_params *params = running->params;
    struct group_state state = *(const struct group_state *)running->state;
    struct step sorting = { running->node, params, step->context, &state };

    state.sorter =
        sorter_open(step->context, (struct sorter_options){ .limit = params->limit }, err);

    bool ok = state.sorter &&
              hash_aggregate_peek(state.aggregation, step->context, sort_groups, &sorting, err) &&
              step_drive_sorter(step, state.sorter, NULL, err);

    sorter_close(state.sorter);
    return ok;
}

static void group_close(struct step *step)
{
    struct group_state *state = step->state;

    hash_aggregate_close(state->aggregation);
    sorter_close(state->sorter);
    free(state->aggregates);
}

const struct node_type group_node = {
    .name = "hash aggregate",
    .state_size = sizeof(struct group_state),
    .is_sink = true,
    .is_stateless = true,
    .open = group_open,
    .push = group_push,
    .finish = group_finish,
    .close = group_close,
};

/* The expressions around the calls */

static enum flow results_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct expr_list *results = ((const struct projection *)step->params)->list;
    size_t keys = results->outer->width;
    const struct value **lifted =
        ARENA_ARRAY(batch->arena, const struct value *, results->call_count);
    struct column *columns = ARENA_ARRAY(batch->arena, struct column, keys + results->count);
    struct batch outer = *batch;
    struct eval eval = { .batch = &outer, .error = &worker->error, .lifted = lifted };

    if (!lifted || !columns)
        return flow_if_memory(worker, false);
    for (size_t i = 0; i < results->call_count; i++) {
        lifted[i] = batch_column(batch, keys + i);
        if (!lifted[i])
            return flow_if_memory(worker, false);
    }
    memcpy(columns, batch->columns, keys * sizeof *columns);
    batch_replace_columns(&outer, columns, keys);
    for (size_t i = 0; i < results->count; i++)
        if (!expr_handle(&eval, results->items[i].expr, &columns[keys + i]))
            return FLOW_FAILED;
    batch_replace_columns(batch, columns, keys + results->count);
    return FLOW_MORE;
}

const struct node_type group_results_node = {
    .name = "compute from aggregates",
    .is_stateless = true,
    .push = results_push,
};
