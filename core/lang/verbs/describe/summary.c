/* What the groupings found, as a row for each column. */
#include "batch/coerce.h"
#include "engine/drive.h"
#include "lang/verbs/describe/describe.h"

#include <inttypes.h>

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
    bool ok = batch_column(groups, 0);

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
    const struct value *values = batch_column(groups, 1), *counts = groups->columns[2].values;
    bool ok = values && batch_column(groups, 0);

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

/* Whether all are numbers, or all are times. */
static bool is_numeric(unsigned types)
{
    return types &&
           (types < 1U << TYPE_OF_DATE || !(types & ~(1U << TYPE_OF_DATE | 1U << TYPE_OF_TIME)));
}

static struct str name_of_types(unsigned types)
{
    if (types & 1U << TYPE_OF_NUMBER)
        types &= ~(1U << TYPE_OF_INTEGER);
    if (types & 1U << TYPE_OF_TIME)
        types &= ~(1U << TYPE_OF_DATE);
    return str_of(!types                ? "nil"
                  : types & (types - 1) ? "mixed"
                                        : value_type_name(__builtin_ctz(types)));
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

/* How many values a column could have: one for each row or, inside a list, for each element. */
static uint64_t places_of(const struct step *step, size_t column)
{
    const struct describe_params *params = step->params;
    const struct describe_state *state = step->state;
    struct str path = state->names[column];

    for (; column >= params->table.width && path.len; path.len--) {
        size_t list =
            str_ends_with(path, STR("[]")) ? name_set_find(&params->paths, path) : SIZE_MAX;

        if (list < params->paths.table.count)
            return state->parts[2 * (params->table.width + list)].seen;
    }
    return state->rows;
}

/* Write the row of a column, whose cells stand state->width apart. */
static bool sum_up(const struct step *step, size_t column, struct value *cells)
{
    struct describe_state *state = step->state;
    struct part *part = &state->parts[2 * column];
    bool numeric = is_numeric(part->types);
    uint64_t estimate;

    if (part->unclear_dates)
        context_note(step->context,
                     "%.*s has dates whose order of day and month is unclear, taken here as text: "
                     "open it with --dates dmy or --dates mdy",
                     STR_ARG(state->names[column]));
    if (part->unclear)
        context_note(step->context,
                     "%.*s has numbers whose decimal mark is unclear, taken here as text: open it "
                     "with --decimal , or --decimal .",
                     STR_ARG(state->names[column]));
    if (!numeric)
        join_parts(part, part + 1);
    if (!estimate_distinct(step, 2 * column, numeric ? 1 : 2, &estimate))
        return false;

    bool exact = !part->crowded && estimate <= EXACT_MAX;
    int64_t count = part->figures[COUNT].integer;
    struct str name = arena_str(&state->arena, state->names[column]);
    struct str type = arena_str(&state->arena, name_of_types(part->types));
    struct str about = arena_printf(&state->arena, "~%" PRIu64, estimate);
    const struct value row[] = {
        value_of_text(VALUE_STRING, name),
        value_of_text(VALUE_STRING, type),
        value_int(count),
        value_int((int64_t)places_of(step, column) - count),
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

bool describe_finish(struct step *step, struct error *err)
{
    struct describe_state *state = step->state;
    size_t width = step->node->schema.width;
    struct value *cells = ARENA_ARRAY(&state->arena, struct value, width * state->width);
    struct column *columns = ARENA_ZEROS(&state->arena, struct column, width);
    struct batch batch = { &state->arena, step->context->simd };

    if (!cells || !columns)
        return error_memory(err);
    if (!hash_aggregate_finish(state->by_part, take_figures, state, err))
        return false;
    hash_aggregate_close(state->by_part);
    state->by_part = NULL;
    if (!hash_aggregate_finish(state->by_value, take_values, state, err))
        return false;
    for (size_t c = 0; c < state->width; c++) {
        if (!context_check(step->context, err))
            return false;
        if (!sum_up(step, c, cells + c))
            return error_memory(err);
    }
    for (size_t i = 0; i < width; i++)
        columns[i].values = cells + i * state->width;
    batch_set_columns(&batch, columns, width, state->width);
    return step_drive_batch(step, &batch, err);
}
