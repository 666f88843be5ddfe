/*
 * pivot. The groups of KEYS and COL are made while binding, since only they tell what the columns
 * are. Those with the same KEYS then come back together, and are laid side by side.
 */
#include "algo/hash/key_table.h"
#include "base/limits.h"
#include "batch/coerce.h"
#include "engine/replay.h"
#include "exec/lower.h"
#include "lang/ops.h"
#include "lang/verbs/group.h"

#include <stdlib.h>

struct heading {
    struct value value;
    uint32_t id;
};

struct pivot {
    size_t keys;          /* columns of the groups; COL and the result follow */
    struct spool *spool;  /* of the groups */
    struct key_table ids; /* of COL's values */
    struct heading *headings;
    struct arena arena;
    size_t *columns;    /* of the output, by id */
    struct value blank; /* for a cell that had no rows */
};

static void pivot_release(void *thing)
{
    struct pivot *pivot = thing;

    spool_close(pivot->spool);
    key_table_release(&pivot->ids);
    arena_release(&pivot->arena);
}

static const struct key *keys_of_columns(struct batch *batch, size_t first, size_t width)
{
    const struct value **columns = ARENA_ARRAY(batch->arena, const struct value *, width);

    for (size_t c = 0; columns && c < width; c++) {
        columns[c] = batch_column(batch, first + c);
        if (!columns[c])
            return NULL;
    }
    return columns ? keys_of(batch->arena, columns, width, batch->count, KEYS_BY_TEXT) : NULL;
}

/* Learning the columns */

static bool add_heading(struct pivot *pivot, uint32_t id, const struct value *value)
{
    value = values_copy(&pivot->arena, value, 1);
    pivot->headings = arena_grow(&pivot->arena, pivot->headings, id, sizeof *pivot->headings);
    if (!value || !pivot->headings)
        return false;
    pivot->headings[id] = (struct heading){ *value, id };
    return true;
}

static enum flow keep_groups(void *arg, struct worker *worker, struct batch *batch)
{
    struct pivot *pivot = arg;
    const struct key *keys = keys_of_columns(batch, pivot->keys, 1);
    uint32_t *ids = ARENA_ARRAY(batch->arena, uint32_t, batch->count);
    uint32_t next = pivot->ids.count;

    if (!keys || !ids || !key_table_add(&pivot->ids, keys, batch->count, ids))
        return flow_if_memory(worker, false);
    if (pivot->keys + pivot->ids.count > LIMIT_COLUMNS)
        return flow_of(
            error_failed(&worker->error, "this would make more than %d columns", LIMIT_COLUMNS) ||
            error_hint(&worker->error, "group computes the same values, with one row for each"));
    for (size_t i = 0; i < batch->count; i++)
        if (ids[i] == next && !add_heading(pivot, next++, batch_column(batch, pivot->keys) + i))
            return flow_if_memory(worker, false);
    return flow_of(
        spool_add(pivot->spool, batch, worker_positions(worker, batch->count), &worker->error));
}

static int compare_headings(const void *left, const void *right)
{
    const struct heading *a = left, *b = right;
    int order = value_order(a->value, b->value);

    return order ? order : (a->id > b->id) - (a->id < b->id);
}

static bool name_columns(struct binder *binder, struct pivot *pivot, struct schema *schema)
{
    size_t count = pivot->ids.count, width = pivot->keys + count;
    struct str *names = BINDER_ARRAY(binder, struct str, width);

    pivot->columns = BINDER_ARRAY(binder, size_t, count);
    if (!names || !pivot->columns)
        return false;
    memcpy(names, binder_schema(binder)->names, pivot->keys * sizeof *names);
    if (count)
        qsort(pivot->headings, count, sizeof *pivot->headings, compare_headings);
    for (size_t c = pivot->keys; c < width; c++) {
        struct heading heading = pivot->headings[c - pivot->keys];
        struct number_text room;

        pivot->columns[heading.id] = c;
        names[c] =
            arena_str(binder->arena,
                      value_is_nil(heading.value) ? STR("nil") : value_text(heading.value, &room));
        if (!names[c].bytes)
            return error_memory(binder->error);
    }
    *schema = (struct schema){ SHAPE_TABLE, names, width };
    return names_make_unique(binder->arena, names, width) || error_memory(binder->error);
}

static bool kept_finish(struct step *step, struct error *err)
{
    return step_drive_spool(step, ((const struct pivot *)step->params)->spool, err);
}

static const struct node_type kept_node = { .name = "look ahead",
                                            .pulls = true,
                                            .finish = kept_finish };

/* Laying groups side by side */

/*
 * Rows being made, a column after another. Keys of equal value, such as 7 and 007, have a row each,
 * but their groups are mingled. So all the rows from `tied` on may still be added to.
 */
struct sheet {
    struct value *cells;
    struct key *keys;
    size_t width, height, used, tied;
};

/* The rows that the next batch may add to. */
struct open_rows {
    struct sheet sheet;
    struct arena arena;
};

static struct value *cell_at(const struct sheet *sheet, size_t row, size_t column)
{
    return &sheet->cells[column * sheet->height + row];
}

/* Move a sheet to an arena with only its tied rows, and room for some more. */
static bool sheet_renew(struct sheet *sheet, struct arena *arena, size_t more)
{
    struct sheet old = *sheet;
    size_t count = old.used - old.tied, height = count + more;

    *sheet = (struct sheet){ ARENA_ARRAY(arena, struct value, old.width * height),
                             ARENA_ARRAY(arena, struct key, height), old.width, height, count };
    if (!sheet->cells || !sheet->keys)
        return false;
    for (size_t c = 0; count && c < old.width; c++) {
        const struct value *cells = values_copy(arena, cell_at(&old, old.tied, c), count);

        if (!cells)
            return false;
        memcpy(cell_at(sheet, 0, c), cells, count * sizeof *cells);
    }
    for (size_t row = 0; row < count; row++) {
        sheet->keys[row] = old.keys[old.tied + row];
        if (!key_keep(&sheet->keys[row], arena))
            return false;
    }
    return true;
}

static bool sheet_give(const struct sheet *sheet, size_t rows, struct batch *batch)
{
    struct column *columns = ARENA_ZEROS(batch->arena, struct column, sheet->width);

    if (!columns)
        return false;
    for (size_t c = 0; c < sheet->width; c++)
        columns[c].values = cell_at(sheet, 0, c);
    batch_set_columns(batch, columns, sheet->width, rows);
    return true;
}

static bool is_tied(const struct sheet *sheet, size_t keys, const struct batch *groups,
                    size_t group)
{
    for (size_t c = 0; c < keys; c++)
        if (sheet->tied == sheet->used ||
            value_order(*cell_at(sheet, sheet->tied, c), groups->columns[c].values[group]))
            return false;
    return true;
}

static enum flow start_row(struct step *step, struct worker *worker, struct sheet *sheet,
                           const struct batch *groups, size_t group, struct key key)
{
    const struct pivot *pivot = step->params;

    if (!is_tied(sheet, pivot->keys, groups, group))
        sheet->tied = sheet->used;
    if (sheet->used == sheet->height) {
        struct batch full = { groups->arena, groups->simd };

        if (!sheet_give(sheet, sheet->tied, &full))
            return flow_if_memory(worker, false);

        enum flow flow = full.count ? step_emit(step, worker, &full) : FLOW_MORE;

        if (flow != FLOW_MORE)
            return flow;
        if (sheet->tied == sheet->used)
            sheet->tied = sheet->used = 0;
        else if (!sheet_renew(sheet, groups->arena, sheet->height))
            return flow_if_memory(worker, false);
    }
    for (size_t c = 0; c < sheet->width; c++)
        *cell_at(sheet, sheet->used, c) =
            c < pivot->keys ? groups->columns[c].values[group] : pivot->blank;
    sheet->keys[sheet->used++] = key;
    return flow_of(context_check(step->context, &worker->error));
}

static enum flow spread_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct pivot *pivot = step->params;
    struct open_rows *open = step->state;
    const struct key *keys = keys_of_columns(batch, 0, pivot->keys);
    const struct key *across = keys_of_columns(batch, pivot->keys, 1);
    const struct value *results = batch_column(batch, pivot->keys + 1);
    uint32_t *ids = ARENA_ARRAY(batch->arena, uint32_t, batch->count);
    struct sheet sheet = open->sheet;

    sheet.width = step->node->schema.width;
    if (!keys || !across || !results || !ids ||
        !sheet_renew(&sheet, batch->arena,
                     1 + step->context->chunk_bytes / sizeof *results / sheet.width))
        return flow_if_memory(worker, false);
    key_table_find(&pivot->ids, across, batch->count, ids);
    for (size_t i = 0; i < batch->count; i++) {
        size_t row = sheet.tied;

        while (row < sheet.used && !key_equal(keys[i], sheet.keys[row]))
            row++;
        if (row == sheet.used) {
            enum flow flow = start_row(step, worker, &sheet, batch, i, keys[i]);

            if (flow != FLOW_MORE)
                return flow;
            row = sheet.used - 1;
        }
        *cell_at(&sheet, row, pivot->columns[ids[i]]) = results[i];
    }
    arena_reset(&open->arena);
    open->sheet = sheet;
    return flow_if_memory(worker, sheet_renew(&open->sheet, &open->arena, 0) &&
                                      sheet_give(&sheet, sheet.tied, batch));
}

static bool spread_finish(struct step *step, struct error *err)
{
    struct open_rows *open = step->state;
    struct batch batch = { &open->arena, step->context->simd };

    if (!open->sheet.used)
        return true;
    return sheet_give(&open->sheet, open->sheet.used, &batch) ? step_drive_batch(step, &batch, err)
                                                              : error_memory(err);
}

static void spread_close(struct step *step)
{
    arena_release(&((struct open_rows *)step->state)->arena);
}

static const struct node_type spread_node = {
    .name = "pivot",
    .state_size = sizeof(struct open_rows),
    .ordered = true,
    .push = spread_push,
    .finish = spread_finish,
    .close = spread_close,
};

static bool pivot_bind(struct binder *binder, const struct stage *stage)
{
    const struct argument *arguments = stage->arguments;
    const struct group_params *params =
        parse_group(binder, &arguments[0].word, &arguments[1].word, &arguments[2].word);

    if (!params)
        return false;
    if (params->results.count > 1)
        return error_spell(binder->error, params->results.items[1].at,
                           "pivot takes one aggregate") ||
               error_hint(binder->error, "group takes several");

    struct pivot *pivot = BINDER_NEW(binder, struct pivot);
    const struct value *blank = pivot ? group_of_nothing(binder, params) : NULL;
    struct node spread = { &spread_node, pivot };

    if (!blank || !binder_defer(binder, pivot_release, pivot) || !bind_group(binder, params) ||
        !binder_may_run(binder, binder->head))
        return false;
    pivot->keys = params->keys.count - 1;
    pivot->blank = *blank;
    pivot->spool = spool_open(binder->context, binder_schema(binder), binder->error);
    return pivot->spool && binder_visit(binder, true, keep_groups, pivot) &&
           name_columns(binder, pivot, &spread.schema) && bind_step(binder, &kept_node, pivot) &&
           bind_node(binder, spread);
}

const struct op ops_pivot[] = {
    {
        .name = "pivot",
        .verb = true,
        .synopsis = "pivot KEYS COL AGG",
        .help = "Output a row per key and a column per value of COL. Both are sorted. Each cell is "
                "the aggregate of the rows with that key and value. If there are no such rows, a "
                "count is 0 and a sum is nil.",
        .examples = { { "i[Oslo tea 3] i[Lima rice 10] i[Oslo rice 1] | pivot A B sum(C)",
                        "A\trice\ttea\nLima\t10\t\nOslo\t1\t3\n" } },
        .arguments = { { "KEYS", ARGUMENT_EXPRS },
                       { "COL", ARGUMENT_EXPRS },
                       { "AGG", ARGUMENT_EXPRS } },
        .bind = pivot_bind,
    },
    { 0 },
};
