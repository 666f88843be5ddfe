/* ni's Z reshapes cells into rows of one width, into a row each, or into a row per key. */
#include "engine/drive.h"
#include "lang/ni/columns/walk.h"
#include "lang/ops.h"

static bool is_blank(struct value cell)
{
    return !cell.len && value_has_text(cell);
}

/* As in ni, a row's empty cells count only where another follows them. */
static const struct value *without_trailing_blanks(struct batch *batch, struct cells cells,
                                                   size_t *count)
{
    size_t row = 0, kept = 0;

    while (row < batch->count && !is_blank(cells.values[cells.starts[row + 1] - 1]))
        row++;
    *count = cells.starts[batch->count];
    if (row == batch->count)
        return cells.values;

    struct value *values = ARENA_ARRAY(batch->arena, struct value, *count);

    for (row = 0; values && row < batch->count; row++) {
        size_t first = cells.starts[row], end = cells.starts[row + 1];

        while (end > first && is_blank(cells.values[end - 1]))
            end--;
        memcpy(values + kept, cells.values + first, (end - first) * sizeof *values);
        kept += end - first;
    }
    *count = kept;
    return values;
}

static enum flow cells_push(UNUSED struct step *step, struct worker *worker, struct batch *batch)
{
    struct column *column = ARENA_NEW(batch->arena, struct column);
    bool plain = !batch->columns; /* so that each cell can stand as a row of text */
    struct cells cells;
    size_t count;

    if (!column || !batch_cells(batch, &cells))
        return flow_if_memory(worker, false);
    column->values = without_trailing_blanks(batch, cells, &count);
    if (!column->values)
        return flow_if_memory(worker, false);
    batch_set_columns(batch, column, 1, count);
    if (plain)
        batch->rows = *column;
    return FLOW_MORE;
}

static const struct node_type cells_node = { .name = "a row per cell", .push = cells_push };

struct fold {
    struct buf unfinished;
    uint64_t cells; /* in it */
};

static bool fold_prepare(UNUSED struct step *step, struct worker *worker, struct batch *batch)
{
    return batch_rows(batch) || error_memory(&worker->error);
}

static enum flow fold_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct fold *fold = step->state;
    const struct value *cells = batch_rows(batch);
    uint64_t width = *(const uint64_t *)step->params;
    size_t whole = 0;

    for (size_t i = 0; i < batch->count; i++) {
        char *room = buf_reserve(&fold->unfinished, cells[i].len + 1);

        if (!room)
            return flow_if_memory(worker, false);
        *copy_padded(room, cells[i].bytes, cells[i].len) = ++fold->cells == width ? '\n' : '\t';
        fold->unfinished.len += cells[i].len + 1;
        if (fold->cells == width) {
            fold->cells = 0;
            whole = fold->unfinished.len;
        }
    }

    struct str text = arena_str(batch->arena, (struct str){ fold->unfinished.bytes, whole });

    buf_drop(&fold->unfinished, whole);
    batch_set_text(batch, text);
    return flow_if_memory(worker, text.bytes);
}

static bool fold_finish(struct step *step, struct error *err)
{
    struct buf *rest = &((struct fold *)step->state)->unfinished;

    if (!rest->len)
        return true;
    rest->bytes[rest->len - 1] = '\n';
    return step_drive_text(step, buf_str(rest), err);
}

static void fold_close(struct step *step)
{
    buf_release(&((struct fold *)step->state)->unfinished);
}

static const struct node_type fold_node = {
    .name = "fold",
    .state_size = sizeof(struct fold),
    .ordered = true,
    .prepare = fold_prepare,
    .push = fold_push,
    .finish = fold_finish,
    .close = fold_close,
};

static bool spread_row(struct walk *walk)
{
    for (size_t i = 0, count = walk_filled(walk); i < count; i++) {
        walk_add_key(walk);
        walk_add(walk, walk_field(walk, i), '\n');
    }
    return true;
}

static const struct walker spread_walker = { "a row per cell, with its key", .row = spread_row };

static bool collect_row(struct walk *walk)
{
    if (walk->starts_run)
        walk_add_key(walk);
    if (walk->count)
        walk_add(walk, walk_rest(walk, 0), '\t');
    return true;
}

static bool collect_end(struct walk *walk)
{
    walk_end_line(walk);
    return true;
}

static const struct walker collect_walker = { "a row per key", .row = collect_row,
                                              .end = collect_end };

static bool collect_parse(struct parser *parser, struct stage *stage)
{
    uint32_t last = 0;
    bool ok = parse_column(parser, &last);

    stage->arguments[0].count = last + 1;
    return ok;
}

static bool collect_bind(struct binder *binder, const struct stage *stage)
{
    return bind_walk(binder, &collect_walker, stage->arguments[0].count, NULL, SCHEMA_LINES);
}

static bool reshape_parse(struct parser *parser, struct stage *stage)
{
    if (parser_at_column(parser) && !parser_at_count(parser))
        return key_before_parse(parser, stage);
    return parse_positive_count(parser, &stage->arguments[0].count);
}

static bool reshape_bind(struct binder *binder, const struct stage *stage)
{
    const uint64_t *width = &stage->arguments[0].count;

    if (stage->arguments[0].given)
        return bind_walk(binder, &spread_walker, *width, NULL, SCHEMA_LINES);
    return bind_node(binder, (struct node){ &cells_node, .schema = { SHAPE_LINES, .width = 1 } }) &&
           (*width == 1 ||
            bind_node(binder, (struct node){ &fold_node, width, .schema = SCHEMA_LINES }));
}

const struct op ops_reshape[] = {
    {
        .name = "Z",
        .synopsis = "ZN or ZCOLUMN",
        .help = "Reshape all cells, in order, into rows of N. With COLUMN, output a row for each "
                "cell from COLUMN on, prefixed by the cells before COLUMN.",
        .examples = { { "n5 Z2", "1\t2\n3\t4\n5\n" },
                      { "i[a b] Z1", "a\nb\n" },
                      { "i[k 1 2] ZB", "k\t1\nk\t2\n" } },
        .parse = reshape_parse,
        .bind = reshape_bind,
    },
    {
        .name = "Z^",
        .synopsis = "Z^COLUMN",
        .help = "Join each run of rows into one row. The rows of a run are equal up to COLUMN.",
        .examples = { { "i[k 1] i[k 2] i[m 3] Z^A", "k\t1\t2\nm\t3\n" } },
        .parse = collect_parse,
        .bind = collect_bind,
    },
    { 0 },
};
