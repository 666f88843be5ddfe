/*
 * Counts equal rows with a hash aggregation, and sorts only the distinct ones: ni's U, and `g c`.
 */
#include "engine/replay.h"
#include "exec/aggregate/hash_aggregate.h"
#include "exec/executors.h"
#include "exec/sort.h"

/* The parameters of the node are those of the sort whose order it is to give. */
struct hash_count {
    struct hash_aggregate *aggregation;
    struct sorter *sorter;
};

static bool hash_count_open(struct step *step, struct error *err)
{
    static const struct aggregate *const count = &aggregate_count;
    const struct sort_params *order = step->params;
    struct hash_count *state = step->state;

    state->aggregation = hash_aggregate_open(
        step->context,
        (struct hash_aggregate_plan){ 1, &count, 1, .bare = true, .phase = order->phase }, err);
    state->sorter = sorter_open(
        step->context, (struct sorter_options){ .ties_by_row = true, order->reversed }, err);
    return state->aggregation && state->sorter;
}

static enum flow hash_count_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct hash_count *state = step->state;

    if (((const struct sort_params *)step->params)->phase.kind == PHASE_FINAL)
        return flow_of(
            hash_aggregate_add_partials(state->aggregation, worker->id, batch, &worker->error));

    const struct value *rows = batch_rows(batch);
    struct aggregate_rows all = { batch, .end = batch->count };
    struct hash_aggregate_rows keyed = { batch, &rows, .count = batch->count, .inputs = &all };

    if (!rows)
        return flow_if_memory(worker, false);
    return flow_of(hash_aggregate_add(state->aggregation, worker->id, &keyed, &worker->error));
}

static const struct value *print_counts(struct arena *arena, const struct value *counts,
                                        const struct value *rows, size_t count)
{
    struct value *lines = ARENA_ARRAY(arena, struct value, count);
    size_t room = count * NUMBER_TEXT_MAX;

    for (size_t i = 0; i < count; i++)
        room += rows[i].len;

    char *to = arena_alloc(arena, room);

    if (!lines || !to)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        const char *start = to;

        to = value_print(to, counts[i]);
        *to++ = '\t';
        to = value_print(to, rows[i]);
        lines[i] = value_cell(str_between(start, to));
    }
    return lines;
}

static bool sort_counts(void *arg, unsigned worker, struct batch *groups,
                        UNUSED const uint64_t *positions, struct error *err)
{
    const struct step *step = arg;
    const struct value *rows = batch_column(groups, 0), *counts = groups->columns[1].values;
    struct keyed_rows sorted = {
        .rows = rows ? print_counts(groups->arena, counts, rows, groups->count) : NULL,
        .count = groups->count
    };

    if (!sorted.rows)
        return error_memory(err);
    batch_set_rows(groups, rows, sorted.count);
    return sort_keys_with_ties(step->params, groups, &sorted.keys, err) &&
           sorter_add(((struct hash_count *)step->state)->sorter, worker, &sorted, err);
}

static bool as_lines(UNUSED struct step *step, UNUSED struct worker *worker,
                     const struct keyed_rows *rows, struct batch *batch)
{
    batch_set_rows(batch, rows->rows, rows->count);
    return true;
}

static bool hash_count_finish(struct step *step, struct error *err)
{
    struct hash_count *state = step->state;

    if (((const struct sort_params *)step->params)->phase.kind == PHASE_PARTIAL)
        return step_drive_partials(step, state->aggregation, err);
    if (!hash_aggregate_finish(state->aggregation, sort_counts, step, err))
        return false;
    hash_aggregate_close(state->aggregation);
    state->aggregation = NULL;
    return step_drive_sorter(step, state->sorter, as_lines, err);
}

static void hash_count_close(struct step *step)
{
    struct hash_count *state = step->state;

    hash_aggregate_close(state->aggregation);
    sorter_close(state->sorter);
}

const struct node_type hash_count_node = {
    .name = "hash count",
    .state_size = sizeof(struct hash_count),
    .is_sink = true,
    .open = hash_count_open,
    .push = hash_count_push,
    .finish = hash_count_finish,
    .close = hash_count_close,
};
