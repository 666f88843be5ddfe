/* These read two streams in step: w and W put them side by side, and % interleaves them. */
#include "engine/cursor.h"
#include "engine/drive.h"
#include "exec/lower.h"
#include "lang/ni/streams/row_puller.h"
#include "lang/ops.h"

/* The state of a node that reads its side as it goes. */
struct second {
    struct inlet inlet;
    struct cursor *cursor;
    struct row_puller puller;
    uint64_t own_rows, side_rows;
    struct buf out;
};

static enum flow second_next(struct inlet *inlet, struct batch *into, struct error *err)
{
    return cursor_next(((struct second *)inlet)->cursor, into, err);
}

static bool second_open(struct step *step, struct error *err)
{
    struct second *second = step->state;

    second->inlet.next = second_next;
    second->puller =
        (struct row_puller){ &second->inlet, &step->node->side->schema, step->context->simd };
    return (second->cursor = cursor_open(step->context, step->node->side, err));
}

static bool second_finish(struct step *step, struct error *err)
{
    return cursor_finish(((struct second *)step->state)->cursor, err);
}

static void second_close(struct step *step)
{
    struct second *second = step->state;

    cursor_close(second->cursor);
    puller_release(&second->puller);
    buf_release(&second->out);
}

enum { ON_THE_RIGHT, ON_THE_LEFT };

struct juxtaposing {
    int place;        /* of the side */
    size_t widths[2]; /* of the left and the right, where the two make a table */
};

static enum flow beside_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct value **rows = step_local(step, worker->id);
    size_t count = batch->count;

    if (!(*rows = puller_take(&((struct second *)step->state)->puller, &count, batch->arena,
                              &worker->error)))
        return FLOW_FAILED;
    if (count == batch->count)
        return FLOW_MORE;
    return batch_slice(batch, 0, count) ? FLOW_DONE : flow_if_memory(worker, false);
}

static bool join_lines(struct batch *batch, const struct value *left, const struct value *right)
{
    size_t count = batch->count, size = 2 * count;

    for (size_t i = 0; left && right && i < count; i++)
        size += left[i].len + right[i].len;

    char *text = left && right ? arena_alloc(batch->arena, size) : NULL, *to = text;

    for (size_t i = 0; text && i < count; i++) {
        to = copy_padded(to, left[i].bytes, left[i].len);
        *to++ = '\t';
        to = copy_padded(to, right[i].bytes, right[i].len);
        *to++ = '\n';
    }
    batch_replace_text(batch, (struct str){ text, size });
    return text;
}

/* Lines have been given as many columns as the first of them has. */
static bool take_columns(struct batch *part, size_t width, struct column *columns,
                         struct error *err)
{
    const struct value *beyond = batch_column(part, width);

    for (size_t row = 0; beyond && row < part->count; row++)
        if (beyond[row].kind != VALUE_MISSING)
            return error_failed(
                err, "a line beside a table has more than the %zu fields of the first", width);
    for (size_t i = 0; i < width; i++)
        if (!beyond || !batch_handle(part, i, &columns[i]))
            return error_memory(err);
    return true;
}

static bool beside_conclude(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct juxtaposing *how = step->params;
    const struct value *rows = *(const struct value **)step_local(step, worker->id);
    struct batch side = { batch->arena, batch->simd };
    struct batch *left = how->place == ON_THE_LEFT ? &side : batch,
                 *right = left == batch ? &side : batch;
    size_t width = step->node->schema.width;

    if (!rows_decode(&side, &step->node->side->schema, rows, batch->count))
        return error_memory(&worker->error);
    if (!step->node->schema.names)
        return join_lines(batch, batch_rows(left), batch_rows(right)) ||
               error_memory(&worker->error);

    struct column *columns = ARENA_ARRAY(batch->arena, struct column, width);

    if (!columns)
        return error_memory(&worker->error);
    if (!take_columns(left, how->widths[0], columns, &worker->error) ||
        !take_columns(right, how->widths[1], columns + how->widths[0], &worker->error))
        return false;
    batch_replace_columns(batch, columns, width);
    return true;
}

static const struct node_type beside_node = {
    .name = "side by side with",
    .state_size = sizeof(struct second),
    .local_size = sizeof(const struct value *),
    .ordered = true,
    .open = second_open,
    .push = beside_push,
    .conclude = beside_conclude,
    .finish = second_finish,
    .close = second_close,
};

static bool see_first_width(void *width, struct batch *batch)
{
    struct cells cells;

    if (batch->count && batch_cells(batch, &cells))
        *(size_t *)width = cells.starts[1];
    return batch->count;
}

/* Add the names of one part of a table; letters, by their place in it, where the part is lines. */
static bool add_names(struct binder *part, size_t *width, struct schema *table)
{
    const struct schema *schema = binder_schema(part);

    *width = max_size(schema->width, 1);
    if (!schema->width && !bind_peek(part, see_first_width, width))
        return false;

    struct str *names = BINDER_ARRAY(part, struct str, table->width + *width);

    if (!names)
        return false;
    for (size_t i = 0; i < table->width + *width; i++) {
        names[i] = i < table->width ? table->names[i]
                   : schema->names  ? schema->names[i - table->width]
                                    : column_letters(part->arena, i);
        if (!names[i].bytes)
            return error_memory(part->error);
    }
    *table = (struct schema){ SHAPE_TABLE, names, table->width + *width };
    return names_make_unique(part->arena, names, table->width) || error_memory(part->error);
}

static bool bind_lines_unless_table(struct binder *binder)
{
    return binder_schema(binder)->shape == SHAPE_TABLE || bind_as_lines(binder);
}

static bool beside_bind(struct binder *binder, const struct stage *stage)
{
    struct juxtaposing *how = BINDER_NEW(binder, struct juxtaposing);
    struct binder side = binder_branch(binder);
    struct binder *left = stage->op->variant == ON_THE_LEFT ? &side : binder,
                  *right = left == binder ? &side : binder;
    struct schema both = SCHEMA_LINES;

    if (!how)
        return false;
    side.head = bind_side(binder, stage->spell);
    if (!side.head || !bind_lines_unless_table(binder) || !bind_lines_unless_table(&side))
        return false;
    how->place = stage->op->variant;
    if ((binder_schema(left)->names || binder_schema(right)->names) &&
        !(add_names(left, &how->widths[0], &both) && add_names(right, &how->widths[1], &both)))
        return false;
    return bind_node_with_side(binder, (struct node){ &beside_node, how, .schema = both },
                               side.head);
}

static void add_line(struct buf *out, struct value row)
{
    char *room = buf_reserve(out, row.len + 1);

    if (room) {
        *copy_padded(room, row.bytes, row.len) = '\n';
        out->len += row.len + 1;
    }
}

static enum flow pass_lines(struct step *step, struct worker *worker)
{
    struct buf *out = &((struct second *)step->state)->out;
    struct arena_mark mark = arena_mark(&worker->arena);
    struct batch lines = { &worker->arena, step->context->simd };

    if (out->failed)
        return flow_if_memory(worker, false);
    batch_set_text(&lines, buf_str(out));
    out->len = 0;

    enum flow flow = step_emit(step, worker, &lines);

    arena_rewind(&worker->arena, mark);
    return flow;
}

/* Once the side is behind, take its rows until it is ahead. */
static enum flow catch_up(struct step *step, struct worker *worker, double ratio)
{
    struct second *second = step->state;
    struct row_puller *puller = &second->puller;
    enum flow flow = FLOW_MORE;

    if ((double)second->own_rows <= (double)second->side_rows * ratio)
        return flow;
    while (flow == FLOW_MORE && (double)second->own_rows >= (double)second->side_rows * ratio) {
        if (puller->used == puller->count) {
            flow = pass_lines(step, worker);
            if (flow == FLOW_MORE)
                flow = puller_fill(puller, &worker->error);
            if (flow != FLOW_MORE)
                break;
        }
        add_line(&second->out, puller->rows[puller->used++]);
        second->side_rows++;
    }
    return flow;
}

static bool interleave_prepare(UNUSED struct step *step, struct worker *worker, struct batch *batch)
{
    return batch_rows(batch) || error_memory(&worker->error);
}

static enum flow interleave_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct second *second = step->state;
    const struct value *rows = batch_rows(batch);
    size_t count = batch->count;
    enum flow flow = FLOW_MORE;

    batch_clear(batch);
    for (size_t row = 0; flow == FLOW_MORE && row < count; row++) {
        add_line(&second->out, rows[row]);
        second->own_rows++;
        flow = catch_up(step, worker, *(const double *)step->params);
    }
    return flow == FLOW_MORE ? pass_lines(step, worker) : flow;
}

static const struct node_type interleave_node = {
    .name = "interleave with",
    .state_size = sizeof(struct second),
    .ordered = true,
    .open = second_open,
    .prepare = interleave_prepare,
    .push = interleave_push,
    .finish = second_finish,
    .close = second_close,
};

struct mingling {
    struct source source;
    struct cursor *cursors[2];
    bool ended[2];
    unsigned turn;
};

/* The chunk is empty where neither stream has rows yet. */
static enum flow mingle_claim(struct source *source, struct worker *worker, struct batch *batch)
{
    struct mingling *both = (struct mingling *)source;

    if (both->ended[0] && both->ended[1])
        return FLOW_DONE;
    for (unsigned attempt = 0; attempt < 4; attempt++) {
        unsigned one = both->turn++ % 2;

        if (both->ended[one] ||
            !cursor_is_ready(both->cursors[one], attempt < 2 ? 0 : clock_now() + CURSOR_GLANCE))
            continue;

        enum flow flow = cursor_next(both->cursors[one], batch, &worker->error);

        both->ended[one] = flow == FLOW_DONE;
        return flow_of(flow != FLOW_FAILED);
    }
    return FLOW_MORE;
}

static bool mingle_finish(struct step *step, struct error *err)
{
    struct mingling both = { { .claim = mingle_claim, .external = true } };

    both.cursors[0] = cursor_open(step->context, step->node->input, err);
    if (both.cursors[0])
        both.cursors[1] = cursor_open(step->context, step->node->side, err);

    bool ok = both.cursors[1] && step_drive(step, &both.source, err) &&
              cursor_finish(both.cursors[0], err) && cursor_finish(both.cursors[1], err);

    cursor_close(both.cursors[0]);
    cursor_close(both.cursors[1]);
    return ok;
}

static const struct node_type mingle_node = { .name = "mingle with",
                                              .pulls = true,
                                              .finish = mingle_finish };

static bool interleave_parse(struct parser *parser, struct stage *stage)
{
    double *ratio = PARSER_NEW(parser, double);

    stage->params = ratio;
    if (!stage->params || (parser_at_real(parser) && !parse_real(parser, ratio)))
        return false;
    *ratio = *ratio < 0 ? -1 / *ratio : *ratio;
    return sub_spell_parse(parser, stage);
}

static bool interleave_bind(struct binder *binder, const struct stage *stage)
{
    const double *ratio = stage->params;
    struct binder side = binder_branch(binder);

    side.head = bind_side(binder, stage->spell);
    if (!side.head || !bind_as_lines(&side) || !bind_as_lines(binder))
        return false;

    bool live = binder->head &&
                (binder->head->effects | side.head->effects) & (EFFECT_COMMAND | EFFECT_OUTSIDE);

    if (!*ratio && !live)
        return bind_append(binder, side.head);
    return bind_node_with_side(
        binder,
        (struct node){ *ratio ? &interleave_node : &mingle_node, ratio, .schema = SCHEMA_LINES },
        side.head);
}

const struct op ops_beside[] = {
    {
        .name = "w",
        .synopsis = "w[SPELL]",
        .help = "Add the rows of a spell as columns on the right. It ends when either stream ends.",
        .examples = { { "ia ib wn", "a\t1\nb\t2\n" } },
        .variant = ON_THE_RIGHT,
        .parse = sub_spell_parse,
        .bind = beside_bind,
    },
    {
        .name = "W",
        .synopsis = "W[SPELL]",
        .help = "Add the rows of a spell as columns on the left. It ends when either stream ends.",
        .examples = { { "ia ib Wn", "1\ta\n2\tb\n" } },
        .variant = ON_THE_LEFT,
        .parse = sub_spell_parse,
        .bind = beside_bind,
    },
    {
        .name = "%",
        .synopsis = "%[SPELL], %N[SPELL] or %-N[SPELL]",
        .help = "Interleave the rows of a spell with the input. It takes one row of the spell per "
                "N input rows, or with -N, N per input row, until either ends. With no N, it "
                "outputs all rows of both: in order of arrival for a pipe or a command, and "
                "otherwise the input first.",
        .examples = { { "n4 %2[ka]", "1\na\n2\n3\na\n4\n" } },
        .parse = interleave_parse,
        .bind = interleave_bind,
    },
    { 0 },
};
