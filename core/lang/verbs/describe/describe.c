/* Reading the rows, and binding. */
#include "lang/verbs/describe/describe.h"

#include "batch/times.h"
#include "exec/tabulate.h"
#include "lang/ops.h"

static const struct aggregate *const figures[FIGURES] = {
    &aggregate_count, &aggregate_min, &aggregate_max, &aggregate_mean, &aggregate_median,
};

static bool describe_open(struct step *step, struct error *err)
{
    const struct describe_params *params = step->params;
    struct describe_state *state = step->state;

    state->width = params->table.width + params->paths.table.count;

    struct str *names = ARENA_ARRAY(&state->arena, struct str, state->width);

    for (size_t c = 0, top = params->table.width; names && c < state->width; c++)
        names[c] = c < top ? params->table.names[c] : name_set_name(&params->paths, c - top);
    state->names = names;
    state->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    state->parts = ARENA_ZEROS(&state->arena, struct part, 2 * state->width);
    if (!names || !state->parts)
        return error_memory(err);
    for (unsigned w = 0; w < step->context->threads; w++) {
        struct describe_local *local = step_local(step, w);

        local->sketches = ARENA_ZEROS(&state->arena, struct hll, 2 * state->width);
        if (!local->sketches)
            return error_memory(err);
    }
    state->by_part = hash_aggregate_open(
        step->context, (struct hash_aggregate_plan){ 1, figures, FIGURES, .shares_budget = true },
        err);
    state->by_value = hash_aggregate_open(
        step->context, (struct hash_aggregate_plan){ 2, figures, COUNT + 1, .shares_budget = true },
        err);
    return state->by_part && state->by_value;
}

/* The values of one part of a column in a batch, without nils. */
struct sample {
    struct value *values;
    struct number *numbers;
    size_t count;
    unsigned types;
    bool unclear, unclear_dates;
};

static bool split_column(struct arena *arena, const struct value *values, size_t count,
                         struct sample parts[static 2])
{
    for (size_t p = 0; p < 2; p++) {
        parts[p] = (struct sample){ ARENA_ARRAY(arena, struct value, count),
                                    ARENA_ARRAY(arena, struct number, count) };
        if (!values || !parts[p].values || !parts[p].numbers)
            return false;
    }
    for (size_t i = 0; i < count; i++) {
        struct number number;
        enum reading reading = value_number(values[i], &number);
        struct sample *part = &parts[reading == READING_NIL];

        if (reading == READING_UNCLEAR && value_is_unclear_date(values[i]))
            part->unclear_dates = true;
        else if (reading == READING_UNCLEAR)
            part->unclear = true;
        if (value_is_nil(values[i]))
            continue;
        part->types |= 1U << value_type(values[i], number);
        part->values[part->count] = values[i];
        part->numbers[part->count++] = number;
    }
    return true;
}

static bool add_to_sketch(struct describe_local *local, size_t part, struct arena *arena,
                          const struct sample *sample)
{
    const struct value *texts = values_as_text(arena, sample->values, sample->count);

    for (size_t i = 0; texts && i < sample->count; i++)
        if (!hll_add(&local->sketches[part], hll_mark_of(value_str(texts[i])), &local->pool))
            return false;
    return texts;
}

static bool add_sample(struct step *step, struct worker *worker, struct batch *batch, size_t p,
                       const struct sample *sample)
{
    struct describe_state *state = step->state;
    struct part *part = &state->parts[p];
    char *name = arena_alloc(batch->arena, sizeof(uint32_t));
    struct aggregate_rows inputs[FIGURES];
    const struct value *keys[] = { &(struct value){ .bytes = name, sizeof(uint32_t), VALUE_STRING },
                                   sample->values };
    struct hash_aggregate_rows rows = {
        batch, keys, true, sample->count, worker_positions(worker, sample->count), inputs
    };

    if (!name || !add_to_sketch(step_local(step, worker->id), p, batch->arena, sample))
        return error_memory(&worker->error);
    memcpy(name, &(uint32_t){ p }, sizeof(uint32_t));
    for (size_t f = 0; f < FIGURES; f++)
        inputs[f] = (struct aggregate_rows){
            batch,
            0,
            sample->count,
            { f == COUNT ? NULL : sample->values },
            .vectors = { f == COUNT ? (struct vector){ 0 } : vector_of_numbers(sample->numbers) },
            .fraction = 0.5,
            .lenient = true
        };
    part->types |= sample->types;
    if (sample->unclear)
        part->unclear = true;
    if (sample->unclear_dates)
        part->unclear_dates = true;
    if (!hash_aggregate_add(state->by_part, worker->id, &rows, &worker->error))
        return false;
    if (part->crowded)
        return true;
    rows.one_key = false;
    keys[0] = values_repeat(batch->arena, *keys[0], sample->count);
    return keys[0] ? hash_aggregate_add(state->by_value, worker->id, &rows, &worker->error)
                   : error_memory(&worker->error);
}

static bool add_column(struct step *step, struct worker *worker, struct batch *batch, size_t column,
                       const struct value *values, size_t count)
{
    struct sample parts[2];

    if (!split_column(batch->arena, values, count, parts))
        return error_memory(&worker->error);
    for (size_t p = 0; p < 2; p++)
        if (parts[p].count && !add_sample(step, worker, batch, 2 * column + p, &parts[p]))
            return false;
    return context_check(step->context, &worker->error);
}

static bool add_columns(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct describe_params *params = step->params;

    for (size_t c = 0; c < params->table.width; c++)
        if (!add_column(step, worker, batch, c, batch_column(batch, c), batch->count))
            return false;
    return true;
}

static bool add_records(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct describe_params *params = step->params;
    const struct key_values *keys = records_by_key(batch, params->keys, &worker->error);

    for (size_t c = 0; keys && c < params->table.width; c++)
        if (keys[c].count && !add_column(step, worker, batch, c, keys[c].values, keys[c].count))
            return false;
    return keys;
}

static bool add_paths(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct describe_params *params = step->params;
    struct describe_state *state = step->state;
    const struct key_values *path = describe_inner_values(params, batch, &worker->error);

    for (size_t c = params->table.width; path && c < state->width; c++, path++) {
        state->parts[2 * c].seen += path->count;
        if (path->count && !add_column(step, worker, batch, c, path->values, path->count))
            return false;
    }
    return path;
}

static enum flow describe_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct describe_params *params = step->params;
    struct describe_state *state = step->state;
    struct describe_local *local = step_local(step, worker->id);

    if (!(params->keys ? add_records : add_columns)(step, worker, batch))
        return FLOW_FAILED;
    if (params->paths.table.count && !add_paths(step, worker, batch))
        return FLOW_FAILED;
    state->rows += batch->count;
    local->rows += batch->count;
    if (local->rows >= ESTIMATE_EVERY) {
        local->rows = 0;
        for (size_t p = 0; p < 2 * state->width; p++)
            if (!state->parts[p].crowded && hll_estimate(&local->sketches[p]) > CLEARLY_OVER)
                state->parts[p].crowded = true;
    }
    return FLOW_MORE;
}

static void describe_close(struct step *step)
{
    struct describe_state *state = step->state;

    for (unsigned w = 0; w < step->context->threads; w++)
        pool_release(&((struct describe_local *)step_local(step, w))->pool);
    hash_aggregate_close(state->by_part);
    hash_aggregate_close(state->by_value);
    arena_release(&state->arena);
}

static const struct node_type describe_node = {
    .name = "describe",
    .state_size = sizeof(struct describe_state),
    .local_size = sizeof(struct describe_local),
    .is_sink = true,
    .is_blocking = true,
    .is_stateless = true,
    .costly = true,
    .open = describe_open,
    .push = describe_push,
    .finish = describe_finish,
    .close = describe_close,
};

static bool bind_columns(struct binder *binder, struct describe_params *params)
{
    if (binder_schema(binder)->shape == SHAPE_RECORDS && !describe_bind_paths(binder, params))
        return false;
    if (schema_is_json(binder_schema(binder))) {
        params->keys = bind_record_keys(binder, &params->table);
        return params->keys;
    }
    if (!bind_as_table(binder))
        return false;
    params->table = *binder_schema(binder);
    return true;
}

static bool describe_bind(struct binder *binder, UNUSED const struct stage *stage)
{
    static const char *const headings[] = { "column", "type", "count", "nil",    "distinct",
                                            "min",    "max",  "mean",  "median", "top" };
    struct str *names = BINDER_ARRAY(binder, struct str, COUNT_OF(headings));
    struct describe_params *params = BINDER_NEW(binder, struct describe_params);

    for (size_t i = 0; names && i < COUNT_OF(headings); i++) {
        names[i] = arena_str(binder->arena, str_of(headings[i]));
        if (!names[i].bytes)
            return error_memory(binder->error);
    }
    return names && params && bind_columns(binder, params) &&
           bind_node(binder, (struct node){ &describe_node, params,
                                            .schema = { SHAPE_TABLE, names, COUNT_OF(headings) } });
}

const struct op ops_describe[] = {
    {
        .name = "describe",
        .verb = true,
        .synopsis = "describe",
        .help =
            "Summarize each column, or for records each path, such as items[].price. mean and "
            "median apply to numbers and times, and top is the most frequent value. Above about "
            "100,000 distinct values, distinct is an estimate, marked with ~, and top is omitted.",
        .examples = { { "i[tea 3] i[rice NA] i[tea 4] | describe",
                        "column\ttype\tcount\tnil\tdistinct\tmin\tmax\tmean\tmedian\ttop\n"
                        "A\ttext\t3\t0\t2\trice\ttea\t\t\ttea\n"
                        "B\tinteger\t2\t1\t2\t3\t4\t3.5\t3.5\t3\n" } },
        .bind = describe_bind,
    },
    { 0 },
};
