/*
 * describe. Two groupings do the work: one by column, for its figures, and one by column and value,
 * for the commonest value and the exact number of different ones. A column leaves the second once
 * its sketch shows that it has too many.
 *
 * NA and its like are nil among numbers but text among text, which is not known until the end. So
 * each column is taken as two parts, those values and all others.
 */
#include "engine/drive.h"
#include "engine/grouping.h"
#include "ops/formats.h"
#include "ops/ops.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    EXACT_MAX = 100000,    /* different values, by the estimate */
    CLEARLY_OVER = 110000, /* an estimate of some values that no estimate of more falls back from */
    ESTIMATE_EVERY = 32768, /* rows */
};

enum figure { COUNT, MIN, MAX, MEAN, MEDIAN, FIGURES };

static const struct aggregate *const figures[FIGURES] = {
    &aggregate_count, &aggregate_min, &aggregate_max, &aggregate_mean, &aggregate_median,
};

enum type { INTEGER, NUMBER, TEXT, BOOL, LIST, MAP, SKETCH, TYPES };

struct part {
    atomic_uint types; /* a bit for each that was seen */
    atomic_bool crowded, unclear;

    /* At the end. */
    struct value figures[FIGURES];
    uint64_t distinct, top_count;
    struct value top;
};

struct describe_state {
    size_t width;
    struct part *parts; /* two for each column */
    struct grouping *by_part, *by_value;
    _Atomic uint64_t rows;
    pthread_mutex_t lock; /* of the arena and the parts, at the end */
    struct arena arena;
};

struct describe_local {
    struct hll *sketches; /* of each part */
    struct pool pool;
    uint64_t rows; /* since they were last estimated */
};

static bool describe_open(struct step *step, struct error *err)
{
    struct describe_state *state = step->state;

    state->width = step->node->input->schema.width;
    state->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    state->parts = ARENA_ZEROS(&state->arena, struct part, 2 * state->width);
    if (!state->parts)
        return error_memory(err);
    for (unsigned w = 0; w < step->context->threads; w++) {
        struct describe_local *local = step_local(step, w);

        local->sketches = ARENA_ZEROS(&state->arena, struct hll, 2 * state->width);
        if (!local->sketches)
            return error_memory(err);
    }
    state->by_part =
        grouping_open(step->context, (struct grouping_plan){ 1, figures, FIGURES }, err);
    state->by_value =
        grouping_open(step->context, (struct grouping_plan){ 2, figures, COUNT + 1 }, err);
    return state->by_part && state->by_value;
}

/* Reading */

/* The values of one part of a column in a batch, without nils. */
struct sample {
    struct value *values;
    struct number *numbers;
    size_t count;
    unsigned types;
    bool unclear;
};

static enum type type_of(struct value value, struct number number)
{
    if (number.kind != NUMBER_NONE)
        return number.kind == NUMBER_REAL ? NUMBER : INTEGER;
    if (value.kind == VALUE_BOOL || str_is(value_str(value), "true") ||
        str_is(value_str(value), "false"))
        return BOOL;
    return value.kind == VALUE_LIST     ? LIST
           : value.kind == VALUE_MAP    ? MAP
           : value.kind == VALUE_SKETCH ? SKETCH
                                        : TEXT;
}

static bool split_column(struct batch *batch, size_t column, struct sample parts[static 2],
                         struct error *err)
{
    const struct value *values = batch_column(batch, column);

    for (size_t p = 0; p < 2; p++) {
        parts[p] = (struct sample){ ARENA_ARRAY(batch->arena, struct value, batch->count),
                                    ARENA_ARRAY(batch->arena, struct number, batch->count) };
        if (!values || !parts[p].values || !parts[p].numbers)
            return error_memory(err);
    }
    for (size_t i = 0; i < batch->count; i++) {
        struct number number;
        enum reading reading = value_number(values[i], &number);
        struct sample *part = &parts[reading == READING_NIL];

        part->unclear |= reading == READING_UNCLEAR;
        if (value_is_nil(values[i]))
            continue;
        part->types |= 1U << type_of(values[i], number);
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
    struct grouping_rows rows = {
        batch, keys, true, sample->count, worker_positions(worker, sample->count), inputs
    };

    if (!name || !add_to_sketch(step_local(step, worker->id), p, batch->arena, sample))
        return error_memory(&worker->error);
    memcpy(name, &(uint32_t){ p }, sizeof(uint32_t));
    for (size_t f = 0; f < FIGURES; f++)
        inputs[f] = (struct aggregate_rows){ batch,
                                             0,
                                             sample->count,
                                             { f == COUNT ? NULL : sample->values },
                                             .numbers = sample->numbers,
                                             .fraction = 0.5,
                                             .lenient = true };
    part->types |= sample->types;
    if (sample->unclear)
        part->unclear = true;
    if (!grouping_add(state->by_part, worker->id, &rows, &worker->error))
        return false;
    if (part->crowded)
        return true;
    rows.one_key = false;
    keys[0] = values_repeat(batch->arena, *keys[0], sample->count);
    return keys[0] ? grouping_add(state->by_value, worker->id, &rows, &worker->error)
                   : error_memory(&worker->error);
}

static enum flow describe_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct describe_state *state = step->state;
    struct describe_local *local = step_local(step, worker->id);

    for (size_t c = 0; c < state->width; c++) {
        struct sample parts[2];

        if (!split_column(batch, c, parts, &worker->error))
            return FLOW_FAILED;
        for (size_t p = 0; p < 2; p++)
            if (parts[p].count && !add_sample(step, worker, batch, 2 * c + p, &parts[p]))
                return FLOW_FAILED;
    }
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

/* Gathering */

static struct part *part_of_group(struct describe_state *state, const struct batch *groups,
                                  size_t row)
{
    return &state->parts[(uint32_t)load_u64(groups->columns[0].values[row].bytes)];
}

static bool keep_value(struct describe_state *state, struct value *kept, const struct value *value)
{
    value = values_copy(&state->arena, value, 1);
    if (value)
        *kept = *value;
    return value;
}

static bool take_figures(void *arg, UNUSED unsigned worker, struct batch *groups,
                         UNUSED const uint64_t *positions, struct error *err)
{
    struct describe_state *state = arg;
    bool ok = true;

    pthread_mutex_lock(&state->lock);
    for (size_t i = 0; i < groups->count; i++)
        for (size_t f = 0; ok && f < FIGURES; f++)
            ok = keep_value(state, &part_of_group(state, groups, i)->figures[f],
                            &groups->columns[1 + f].values[i]);
    pthread_mutex_unlock(&state->lock);
    return ok || error_memory(err);
}

/* Of values that are as common, the first in sort order, and then by its spelling. */
static bool is_new_top(const struct part *part, struct value value, uint64_t count)
{
    struct number_text rooms[2];

    if (count != part->top_count || !count)
        return count > part->top_count;

    int order = value_order(value, part->top);

    return (order
                ? order
                : str_compare(value_text(value, &rooms[0]), value_text(part->top, &rooms[1]))) < 0;
}

static bool take_values(void *arg, UNUSED unsigned worker, struct batch *groups,
                        UNUSED const uint64_t *positions, struct error *err)
{
    struct describe_state *state = arg;
    const struct value *values = groups->columns[1].values, *counts = groups->columns[2].values;
    bool ok = true;

    pthread_mutex_lock(&state->lock);
    for (size_t i = 0; ok && i < groups->count; i++) {
        struct part *part = part_of_group(state, groups, i);

        part->distinct++;
        if (is_new_top(part, values[i], (uint64_t)counts[i].integer)) {
            part->top_count = (uint64_t)counts[i].integer;
            ok = keep_value(state, &part->top, &values[i]);
        }
    }
    pthread_mutex_unlock(&state->lock);
    return ok || error_memory(err);
}

/* Summing up */

static bool is_numeric(unsigned types)
{
    return types && types < 1U << TEXT;
}

static struct str name_of_types(unsigned types)
{
    static const char *const names[TYPES] = { "integer", "number", "text",  "bool",
                                              "list",    "map",    "sketch" };

    if (types & 1U << NUMBER)
        types &= ~(1U << INTEGER);
    return str_of(!types ? "nil" : types & (types - 1) ? "mixed" : names[__builtin_ctz(types)]);
}

static void join_parts(struct part *into, const struct part *from)
{
    struct value *ours = into->figures;

    if (!from->types)
        return;
    into->types |= from->types;
    into->distinct += from->distinct;
    if (!ours[COUNT].integer || value_order(from->figures[MIN], ours[MIN]) < 0)
        ours[MIN] = from->figures[MIN];
    if (!ours[COUNT].integer || value_order(from->figures[MAX], ours[MAX]) > 0)
        ours[MAX] = from->figures[MAX];
    ours[COUNT].integer += from->figures[COUNT].integer;
    if (is_new_top(into, from->top, from->top_count))
        into->top = from->top;
}

static bool estimate_distinct(const struct step *step, size_t first, size_t parts,
                              uint64_t *estimate)
{
    struct pool pool = { 0 };
    struct hll all = { 0 };
    bool ok = true;

    for (unsigned w = 0; w < step->context->threads; w++)
        for (size_t p = first; ok && p < first + parts; p++)
            ok = hll_merge(&all, &((struct describe_local *)step_local(step, w))->sketches[p],
                           &pool);
    *estimate = hll_estimate(&all);
    pool_release(&pool);
    return ok;
}

static struct value or_nil(bool known, struct value value)
{
    return known ? value : value_nil();
}

/* Write the row of a column, whose cells stand state->width apart. */
static bool sum_up(const struct step *step, size_t column, struct value *cells)
{
    struct describe_state *state = step->state;
    struct part *part = &state->parts[2 * column];
    bool numeric = is_numeric(part->types);
    uint64_t estimate;

    if (part->unclear)
        context_note(step->context,
                     "%.*s has numbers whose decimal mark is unclear, taken here as text: open it "
                     "with --decimal , or --decimal .",
                     STR_ARG(step->node->input->schema.names[column]));
    if (!numeric)
        join_parts(part, part + 1);
    if (!estimate_distinct(step, 2 * column, numeric ? 1 : 2, &estimate))
        return false;

    bool exact = !part->crowded && estimate <= EXACT_MAX;
    int64_t count = part->figures[COUNT].integer;
    struct str name = arena_str(&state->arena, step->node->input->schema.names[column]);
    struct str type = arena_str(&state->arena, name_of_types(part->types));
    struct str about = arena_printf(&state->arena, "~%" PRIu64, estimate);
    const struct value row[] = {
        value_of_text(VALUE_STRING, name),
        value_of_text(VALUE_STRING, type),
        value_int(count),
        value_int((int64_t)state->rows - count),
        exact ? value_int((int64_t)part->distinct) : value_of_text(VALUE_STRING, about),
        or_nil(count, part->figures[MIN]),
        or_nil(count, part->figures[MAX]),
        or_nil(numeric, part->figures[MEAN]),
        or_nil(numeric, part->figures[MEDIAN]),
        or_nil(count && exact, part->top),
    };

    for (size_t i = 0; i < COUNT_OF(row); i++)
        cells[i * state->width] = row[i];
    return name.bytes && type.bytes && about.bytes;
}

static bool describe_finish(struct step *step, struct error *err)
{
    struct describe_state *state = step->state;
    size_t width = step->node->schema.width;
    struct value *cells = ARENA_ARRAY(&state->arena, struct value, width * state->width);
    struct column *columns = ARENA_ZEROS(&state->arena, struct column, width);
    struct batch batch = { &state->arena, step->context->simd };

    if (!cells || !columns)
        return error_memory(err);
    if (!grouping_finish(state->by_part, take_figures, state, err))
        return false;
    grouping_close(state->by_part);
    state->by_part = NULL;
    if (!grouping_finish(state->by_value, take_values, state, err))
        return false;
    for (size_t c = 0; c < state->width; c++)
        if (!sum_up(step, c, cells + c))
            return error_memory(err);
    for (size_t i = 0; i < width; i++)
        columns[i].values = cells + i * state->width;
    batch_set_columns(&batch, columns, width, state->width);
    return step_drive_batch(step, &batch, err);
}

static void describe_close(struct step *step)
{
    struct describe_state *state = step->state;

    for (unsigned w = 0; w < step->context->threads; w++)
        pool_release(&((struct describe_local *)step_local(step, w))->pool);
    grouping_close(state->by_part);
    grouping_close(state->by_value);
    arena_release(&state->arena);
}

static const struct node_type describe_node = {
    .name = "describe",
    .state_size = sizeof(struct describe_state),
    .local_size = sizeof(struct describe_local),
    .absorbs = true,
    .hoards = true,
    .retries = true,
    .costly = true,
    .open = describe_open,
    .push = describe_push,
    .finish = describe_finish,
    .close = describe_close,
};

static bool describe_bind(struct binder *binder, UNUSED const struct stage *stage)
{
    static const char *const headings[] = { "column", "type", "count", "nil",    "distinct",
                                            "min",    "max",  "mean",  "median", "top" };
    struct str *names = BINDER_ARRAY(binder, struct str, COUNT_OF(headings));

    for (size_t i = 0; names && i < COUNT_OF(headings); i++) {
        names[i] = arena_str(binder->arena, str_of(headings[i]));
        if (!names[i].bytes)
            return error_memory(binder->error);
    }
    return names && bind_as_table(binder) &&
           bind_node(binder, (struct node){ &describe_node,
                                            .schema = { SHAPE_TABLE, names, COUNT_OF(headings) } });
}

const struct op ops_describe[] = {
    {
        .name = "describe",
        .verb = true,
        .synopsis = "describe",
        .help = "Sum up each column. mean and median are for columns of numbers, and top is the "
                "commonest value. Past about 100,000 different values, distinct is an estimate, "
                "marked ~, and there is no top.",
        .examples = { { "i[tea 3] i[rice NA] i[tea 4] | describe",
                        "column\ttype\tcount\tnil\tdistinct\tmin\tmax\tmean\tmedian\ttop\n"
                        "A\ttext\t3\t0\t2\trice\ttea\t\t\ttea\n"
                        "B\tinteger\t2\t1\t2\t3\t4\t3.5\t3.5\t3\n" } },
        .bind = describe_bind,
    },
    { 0 },
};
