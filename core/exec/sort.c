/* The executor of a sort: it makes the keys of each batch, and leaves the rest to the sorter. */
#include "exec/sort.h"
#include "engine/replay.h"
#include "exec/executors.h"
#include "exec/row_keys.h"
#include "exec/top_cutoff.h"

/*
 * A line is stored as it prints, so the sorter can break ties by it. Other rows need it as a last
 * key.
 */
static bool rows_are_ties(const struct step *step, const struct sort_params *params)
{
    return params->ties_by_row && step->node->schema.shape == SHAPE_LINES;
}

struct sorter *sort_open(struct step *step, const struct sort_params *params, struct error *err)
{
    struct sorter_options options = { rows_are_ties(step, params), params->reversed,
                                      .limit = params->limit };

    return sorter_open(step->context, options, err);
}

/* Computed numbers rank as their spellings would, without being printed and read again. */
static const struct value *computed_values(const struct vector *vector, struct eval *eval)
{
    size_t count = eval->batch->count;
    struct value *values = ARENA_ARRAY(eval->batch->arena, struct value, count);

    if (!values)
        error_memory(eval->error);
    for (size_t i = 0; values && i < count; i++)
        values[i] = value_of_number(vector_number(vector, vector->type, i));
    return values;
}

static const struct value *key_values(const struct sort_key *key, struct eval *eval)
{
    struct row_key source = sort_key_source(key);
    struct vector vector;

    if (key->expr && key->collation == COLLATE_VALUE &&
        expr_vector(eval, key->expr, VECTOR_NUMERIC, &vector))
        return computed_values(&vector, eval);
    /* A row that is one computed number need not be read back from its text. */
    if (key->column == WHOLE_ROW && key->collation == COLLATE_GENERAL && eval->batch->width == 1)
        source.column = 0;
    return row_key_values(source, eval);
}

static inline bool is_marker(struct value v)
{
    return v.len <= 4 && !is_digit(v.len ? v.bytes[0] : '0') && text_is_marker(value_str(v));
}

/*
 * Lines and records have no column to settle their markers, which are nil once the key has shown a
 * number. Gives NULL where memory runs out.
 */
static const struct value *settle_markers(const struct value *values, struct batch *batch,
                                          atomic_bool *numeric)
{
    size_t count = batch->count, first = 0;
    struct number n;

    while (first < count && (value_is_nil(values[first]) || is_marker(values[first])))
        first++;
    if (!*numeric && first < count && value_number(values[first], &n) == READING_NUMBER)
        *numeric = true;
    for (first = *numeric ? 0 : count; first < count && !is_marker(values[first]);)
        first++;
    if (first == count)
        return values;

    struct value *settled = ARENA_ARRAY(batch->arena, struct value, count);

    for (size_t i = 0; settled && i < count; i++)
        settled[i] = is_marker(values[i]) ? value_nil() : values[i];
    return settled;
}

/* Fail at the first row with an ambiguous number, such as one whose decimal mark is unclear. */
static bool check_clear(const struct sort_params *params, const struct key_column *columns,
                        const struct batch *batch, struct error *err)
{
    size_t first = SIZE_MAX, blamed = 0;

    for (size_t k = 0; k < params->key_count; k++)
        if (params->keys[k].expr && columns[k].unclear && columns[k].unclear - 1 < first) {
            first = columns[k].unclear - 1;
            blamed = k;
        }
    return first == SIZE_MAX ||
           error_not_number(err, batch, first, expr_text(params->keys[blamed].expr),
                            columns[blamed].values[first]);
}

/* Leaves *keys NULL where rows go by their ties alone. */
static bool make_keys(const struct sort_params *params, bool with_ties, struct batch *batch,
                      const struct value *before, const struct value **keys, struct error *err)
{
    static const struct sort_key printed = { .column = WHOLE_ROW, .collation = COLLATE_BYTES };
    struct eval eval = { .scope = params->scope, .batch = batch, .error = err };
    struct key_column *columns =
        ARENA_ARRAY(batch->arena, struct key_column, params->key_count + 2);
    size_t count = params->key_count + with_ties;
    size_t width = 0;

    if (!columns)
        return error_memory(err);
    if (before)
        columns[width++] = (struct key_column){ before, COLLATE_VALUE };
    for (size_t k = 0; k < count; k++) {
        const struct sort_key *key = k < params->key_count ? &params->keys[k] : &printed;

        columns[width] =
            (struct key_column){ key_values(key, &eval), key->collation, key->descending };
        if (!columns[width].values)
            return false;
        if (key->numeric)
            columns[width].values = settle_markers(columns[width].values, batch, key->numeric);
        if (!columns[width++].values)
            return error_memory(err);
    }
    if (width) {
        *keys = sort_keys(batch->arena, columns, width, batch->count);
        if (!*keys)
            return error_memory(err);
    }
    return check_clear(params, columns + (before != NULL), batch, err);
}

bool sort_keys_with_ties(const struct sort_params *params, struct batch *batch,
                         const struct value **keys, struct error *err)
{
    return make_keys(params, params->ties_by_row, batch, NULL, keys, err);
}

bool sort_add(struct step *step, const struct sort_params *params, struct sorter *sorter,
              struct worker *worker, struct batch *batch, const struct value *before)
{
    struct keyed_rows rows = { .first_position = worker_positions(worker, batch->count),
                               .count = batch->count };
    bool with_row = params->ties_by_row && !rows_are_ties(step, params);
    struct error *err = &worker->error;

    if (params->limit)
        return make_keys(params, with_row, batch, before, &rows.keys, err) &&
               sorter_add_batch(sorter, worker->id, rows, batch, &step->node->schema, err);
    if (!(rows.rows = rows_encode(batch, &step->node->schema)))
        return error_memory(err);
    return make_keys(params, with_row, batch, before, &rows.keys, err) &&
           sorter_add(sorter, worker->id, &rows, err);
}

static struct sorter **sorter_of(const struct step *step)
{
    return step->state;
}

static bool open_sort(struct step *step, struct error *err)
{
    *sorter_of(step) = sort_open(step, step->params, err);
    return *sorter_of(step);
}

static enum flow push_sort(struct step *step, struct worker *worker, struct batch *batch)
{
    if (!top_cutoff_apply(step_local(step, worker->id), step->params, batch))
        return flow_if_memory(worker, false);
    if (!batch->count)
        return FLOW_MORE;
    return flow_of(sort_add(step, step->params, *sorter_of(step), worker, batch, NULL));
}

static bool finish_sort(struct step *step, struct error *err)
{
    bool ok = step_drive_sorter(step, *sorter_of(step), NULL, err);

    /* What comes next may want the memory. */
    sorter_close(*sorter_of(step));
    *sorter_of(step) = NULL;
    return ok;
}

static void close_sort(struct step *step)
{
    sorter_close(*sorter_of(step));
}

const struct node_type sort_node = {
    .name = "sort",
    .state_size = sizeof(struct sorter *),
    .local_size = sizeof(struct top_cutoff),
    .is_sink = true,
    .open = open_sort,
    .push = push_sort,
    .finish = finish_sort,
    .close = close_sort,
};
