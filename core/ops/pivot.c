/*
 * pivot. The groups of KEYS and COL are made while binding, since only they tell what the columns
 * are. Those with the same KEYS then come back together, and are laid side by side.
 */
#include "algo/key_table.h"
#include "base/limits.h"
#include "engine/replay.h"
#include "ops/group.h"
#include "ops/ops.h"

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
    return columns ? keys_of(batch->arena, columns, width, batch->count) : NULL;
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
            error_hint(&worker->error, "group gives the same figures, a row for each"));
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

/* The last row, which the next batch may add to. */
struct open_row {
    const struct value *cells;
    struct key key;
    struct arena arena;
};

/* Rows being made, a column after another. */
struct sheet {
    struct value *cells;
    struct column *columns;
    size_t width, height, used;
};

static bool sheet_start(struct sheet *sheet, struct arena *arena, size_t width, size_t height)
{
    *sheet = (struct sheet){ ARENA_ARRAY(arena, struct value, width * height),
                             ARENA_ZEROS(arena, struct column, width), width, height };
    return sheet->cells && sheet->columns;
}

static struct value *last_cell(const struct sheet *sheet, size_t column)
{
    return &sheet->cells[column * sheet->height + sheet->used - 1];
}

static void sheet_give(const struct sheet *sheet, size_t rows, struct batch *batch)
{
    for (size_t c = 0; c < sheet->width; c++)
        sheet->columns[c] = (struct column){ .values = sheet->cells + c * sheet->height };
    batch_set_columns(batch, sheet->columns, sheet->width, rows);
}

static bool resume_row(const struct open_row *open, struct sheet *sheet, struct arena *arena)
{
    const struct value *cells = values_copy(arena, open->cells, sheet->width);

    sheet->used++;
    for (size_t c = 0; cells && c < sheet->width; c++)
        *last_cell(sheet, c) = cells[c];
    return cells;
}

static bool suspend_row(struct open_row *open, const struct sheet *sheet, struct key key)
{
    arena_reset(&open->arena);

    struct value *cells = ARENA_ARRAY(&open->arena, struct value, sheet->width);

    for (size_t c = 0; cells && c < sheet->width; c++)
        cells[c] = *last_cell(sheet, c);
    open->key = key;
    open->cells = cells ? values_copy(&open->arena, cells, sheet->width) : NULL;
    return open->cells && key_keep(&open->key, &open->arena);
}

static enum flow spread_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct pivot *pivot = step->params;
    struct open_row *open = step->state;
    size_t width = step->node->schema.width;
    const struct key *keys = keys_of_columns(batch, 0, pivot->keys);
    const struct key *across = keys_of_columns(batch, pivot->keys, 1);
    const struct value *results = batch_column(batch, pivot->keys + 1);
    uint32_t *ids = ARENA_ARRAY(batch->arena, uint32_t, batch->count);
    struct sheet sheet;

    if (!keys || !across || !results || !ids ||
        !sheet_start(&sheet, batch->arena, width,
                     1 + step->context->chunk_bytes / sizeof *results / width) ||
        (open->cells && !resume_row(open, &sheet, batch->arena)))
        return flow_if_memory(worker, false);
    key_table_find(&pivot->ids, across, batch->count, ids);
    for (size_t i = 0; i < batch->count; i++) {
        if (!sheet.used || !key_equal(keys[i], i ? keys[i - 1] : open->key)) {
            if (sheet.used == sheet.height) {
                struct batch full = { batch->arena, batch->simd };

                sheet_give(&sheet, sheet.used, &full);

                enum flow flow = step_emit(step, worker, &full);

                if (flow != FLOW_MORE)
                    return flow;
                sheet.used = 0;
            }
            sheet.used++;
            for (size_t c = 0; c < width; c++)
                *last_cell(&sheet, c) =
                    c < pivot->keys ? batch->columns[c].values[i] : pivot->blank;
        }
        *last_cell(&sheet, pivot->columns[ids[i]]) = results[i];
    }
    if (!suspend_row(open, &sheet, keys[batch->count - 1]))
        return flow_if_memory(worker, false);
    sheet_give(&sheet, sheet.used - 1, batch);
    return FLOW_MORE;
}

static bool spread_finish(struct step *step, struct error *err)
{
    struct open_row *open = step->state;
    struct batch batch = { &open->arena, step->context->simd };
    struct sheet sheet;

    if (!open->cells)
        return true;
    if (!sheet_start(&sheet, &open->arena, step->node->schema.width, 1) ||
        !resume_row(open, &sheet, &open->arena))
        return error_memory(err);
    sheet_give(&sheet, 1, &batch);
    return step_drive_batch(step, &batch, err);
}

static void spread_close(struct step *step)
{
    arena_release(&((struct open_row *)step->state)->arena);
}

static const struct node_type spread_node = {
    .name = "pivot",
    .state_size = sizeof(struct open_row),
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
    return pivot->spool &&
           plan_visit(binder->context, binder->head, true, keep_groups, pivot, binder->error) &&
           name_columns(binder, pivot, &spread.schema) && bind_step(binder, &kept_node, pivot) &&
           bind_node(binder, spread);
}

const struct op ops_pivot[] = {
    {
        .name = "pivot",
        .verb = true,
        .synopsis = "pivot KEYS COL AGG",
        .help = "Give a row per key and a column per value of COL. Both are in sort order. A cell"
                " is the aggregate of the rows that have both: with none, a count is 0 and a sum "
                "nil.",
        .examples = { { "i[Oslo tea 3] i[Lima rice 10] i[Oslo rice 1] | pivot A B sum(C)",
                        "A\trice\ttea\nLima\t10\t\nOslo\t1\t3\n" } },
        .arguments = { { "KEYS", ARGUMENT_EXPRS },
                       { "COL", ARGUMENT_EXPRS },
                       { "AGG", ARGUMENT_EXPRS } },
        .bind = pivot_bind,
    },
    { 0 },
};
