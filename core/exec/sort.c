/*
 * The executor of a sort: it makes the keys of each batch, and leaves the rest to the sorter.
 *
 * Lines and records have no column to settle their markers, which are nil if the key is a number in
 * any row. Until one is seen, a row with a marker is unsettled: it waits for the end of the input.
 */
#include "exec/sort.h"
#include "engine/replay.h"
#include "exec/executors.h"
#include "exec/row_keys.h"
#include "exec/top_cutoff.h"

#include <math.h>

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

static const struct value *key_values(const struct sort_key *key, struct eval *eval)
{
    struct row_key source = sort_key_source(key);

    if (key->expr && key->collation == COLLATE_VALUE)
        return row_key_unspelled(source, VECTOR_NUMERIC | VECTOR_TEMPORAL, eval);
    /* A row that is one computed number need not be read back from its text. */
    if (key->column == WHOLE_ROW && key->collation == COLLATE_GENERAL && eval->batch->width == 1)
        source.column = 0;
    return row_key_values(source, eval);
}

static inline bool is_marker(struct value v)
{
    return v.len <= 4 && !is_digit(v.len ? v.bytes[0] : '0') && text_is_marker(value_str(v));
}

static bool has_number(const struct value *values, size_t count)
{
    struct number n;

    for (size_t i = 0; i < count; i++)
        if (!(values[i].len && is_letter(values[i].bytes[0])) &&
            value_number(values[i], &n) == READING_NUMBER)
            return true;
    return false;
}

/*
 * Make a key's markers nil if it is numeric. Else flag their rows in *unsettled, which is made on
 * first need, unless `unsettled` is NULL. False where memory runs out.
 */
static bool settle_markers(struct key_column *column, atomic_bool *numeric, struct batch *batch,
                           bool **unsettled)
{
    const struct value *values = column->values;
    size_t count = batch->count, first = 0;

    if (!*numeric && has_number(values, count))
        *numeric = true;
    while (first < count && !is_marker(values[first]))
        first++;
    if (first == count)
        return true;
    if (*numeric) {
        struct value *settled = ARENA_ARRAY(batch->arena, struct value, count);

        for (size_t i = 0; settled && i < count; i++)
            settled[i] = is_marker(values[i]) ? value_nil() : values[i];
        column->values = settled;
        return settled;
    }
    if (!unsettled)
        return true;

    const bool *earlier = *unsettled;

    *unsettled = ARENA_ARRAY(batch->arena, bool, count);
    for (size_t i = 0; *unsettled && i < count; i++)
        (*unsettled)[i] = is_marker(values[i]) || (earlier && earlier[i]);
    return *unsettled;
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
                      const struct value *before, const struct value **keys, bool **unsettled,
                      struct error *err)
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
        if (key->numeric && !settle_markers(&columns[width], key->numeric, batch, unsettled))
            return error_memory(err);
        width++;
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
    bool *unsettled = NULL;
    bool ok = make_keys(params, params->ties_by_row, batch, NULL, keys, &unsettled, err);

    if (unsettled)
        *keys = NULL;
    return ok;
}

bool sort_settled_keys(const struct sort_params *params, struct batch *batch,
                       const struct value **keys, struct error *err)
{
    return make_keys(params, params->ties_by_row, batch, NULL, keys, NULL, err);
}

/* Where the rows of a step's input go. */
struct intake {
    struct step *step;
    const struct sort_params *params;
    struct sorter *sorter;
    struct sorter *waiting; /* unsettled rows, with their positions as keys; or NULL */
    struct top_cutoff cutoff;
};

/* Move the unsettled rows out of a batch. They keep all that their keys are made from. */
static bool set_aside(const struct intake *intake, unsigned worker, const bool *unsettled,
                      struct keyed_rows *rows, struct batch *batch, struct error *err)
{
    size_t count = batch->count, stay = 0, wait = 0;
    uint32_t *staying = ARENA_ARRAY(batch->arena, uint32_t, count);
    uint32_t *leaving = ARENA_ARRAY(batch->arena, uint32_t, count);
    uint64_t *positions = ARENA_ARRAY(batch->arena, uint64_t, count);
    struct value *keys = ARENA_ARRAY(batch->arena, struct value, count);
    struct batch aside = *batch;

    if (!staying || !leaving || !positions || !keys)
        return error_memory(err);
    for (uint32_t row = 0; row < count; row++) {
        if (!unsettled[row]) {
            staying[stay++] = row;
            continue;
        }
        positions[wait] = keyed_position(rows, row);
        keys[wait] = value_cell((struct str){ (const char *)&positions[wait], sizeof *positions });
        leaving[wait++] = row;
    }
    if (!batch_pick(&aside, leaving, wait) || !batch_pick(batch, staying, stay) ||
        !keyed_rows_pick(rows, batch->arena, staying, stay))
        return error_memory(err);
    return sorter_add_batch(intake->waiting, worker,
                            (struct keyed_rows){ keys, .positions = positions, .count = wait },
                            &aside, &intake->step->node->input->schema, err);
}

static bool add_rows(const struct intake *intake, unsigned worker, struct keyed_rows rows,
                     struct batch *batch, const struct value *before, struct error *err)
{
    const struct sort_params *params = intake->params;
    const struct schema *schema = &intake->step->node->schema;
    bool with_row = params->ties_by_row && !rows_are_ties(intake->step, params);
    bool *unsettled = NULL;

    if (!params->limit && !(rows.rows = rows_encode(batch, schema)))
        return error_memory(err);
    if (!make_keys(params, with_row, batch, before, &rows.keys, intake->waiting ? &unsettled : NULL,
                   err))
        return false;
    if (unsettled && !set_aside(intake, worker, unsettled, &rows, batch, err))
        return false;
    return params->limit ? sorter_add_batch(intake->sorter, worker, rows, batch, schema, err)
                         : sorter_add(intake->sorter, worker, &rows, err);
}

static struct keyed_rows next_rows(struct worker *worker, size_t count)
{
    return (struct keyed_rows){ .first_position = worker_positions(worker, count), .count = count };
}

bool sort_add(struct step *step, const struct sort_params *params, struct sorter *sorter,
              struct worker *worker, struct batch *batch, const struct value *before)
{
    return add_rows(&(struct intake){ step, params, sorter }, worker->id,
                    next_rows(worker, batch->count), batch, before, &worker->error);
}

static bool open_sort(struct step *step, struct error *err)
{
    const struct sort_params *params = step->params;
    struct intake *intake = step->state;

    *intake = (struct intake){ step, params, sort_open(step, params, err), .cutoff = { INFINITY } };
    if (!intake->sorter || !params->key_count || !params->keys->numeric)
        return intake->sorter;
    intake->waiting = sorter_open(step->context, (struct sorter_options){ 0 }, err);
    return intake->waiting;
}

static enum flow push_sort(struct step *step, struct worker *worker, struct batch *batch)
{
    struct intake *intake = step->state;

    if (!top_cutoff_apply(&intake->cutoff, step->params, batch))
        return flow_if_memory(worker, false);
    if (!batch->count)
        return FLOW_MORE;
    return flow_of(
        add_rows(intake, worker->id, next_rows(worker, batch->count), batch, NULL, &worker->error));
}

bool sort_narrow_scan(const struct step *sort, struct scan *scan, struct arena *arena)
{
    const struct intake *intake = sort->state;
    size_t count = scan->predicate_count;
    struct predicate *predicates =
        ARENA_ARRAY(arena, struct predicate, count + intake->params->key_count + 1);

    if (!predicates)
        return false;
    for (size_t i = 0; i < count; i++)
        predicates[i] = scan->predicates[i];
    scan->predicates = predicates;
    scan->predicate_count +=
        top_cutoff_predicates(&intake->cutoff, intake->params, predicates + count);
    return true;
}

/* The input has ended, so the keys of the rows that waited are settled. */
static bool add_waiting(void *arg, const struct keyed_rows *rows, struct arena *arena,
                        struct error *err)
{
    const struct intake *intake = arg;
    struct batch batch = { arena, intake->step->context->simd };
    uint64_t *positions = ARENA_ARRAY(arena, uint64_t, rows->count);

    if (!positions ||
        !rows_decode(&batch, &intake->step->node->input->schema, rows->rows, rows->count))
        return error_memory(err);
    for (size_t i = 0; i < rows->count; i++)
        positions[i] = load_u64(rows->keys[i].bytes);
    return add_rows(intake, 0, (struct keyed_rows){ .positions = positions, .count = rows->count },
                    &batch, NULL, err);
}

static void close_sort(struct step *step)
{
    struct intake *intake = step->state;

    sorter_close(intake->sorter);
    sorter_close(intake->waiting);
    *intake = (struct intake){ 0 };
}

static bool finish_sort(struct step *step, struct error *err)
{
    struct intake *intake = step->state;
    struct sorter *waiting = intake->waiting;

    intake->waiting = NULL;

    bool ok = !waiting || sorter_visit(waiting, add_waiting, intake, err);

    sorter_close(waiting);
    ok = ok && step_drive_sorter(step, intake->sorter, NULL, err);
    close_sort(step); /* What comes next may want the memory. */
    return ok;
}

const struct node_type sort_node = {
    .name = "sort",
    .state_size = sizeof(struct intake),
    .is_sink = true,
    .open = open_sort,
    .push = push_sort,
    .finish = finish_sort,
    .close = close_sort,
};
