/*
 * This sorts a stream piece by piece, as it flows. Rows go to a sorter, keyed first by their
 * piece's number. It is emptied at the last piece that starts in each batch, so only the open piece
 * is held.
 */
#include "engine/replay.h"
#include "exec/sort.h"
#include "lang/ops.h"
#include "lang/syntax/parser.h"
#include "lang/verbs/sort.h"

#include <inttypes.h>

struct pieces_params {
    struct sort_params sort;
    uint64_t rows; /* in a piece; or 0, where one ends as this column changes: */
    uint32_t column;
};

struct pieces {
    struct sorter *sorter;
    uint64_t rows;   /* seen so far */
    int64_t current; /* the number of the open piece */
    struct buf cell; /* that its rows share */
};

static bool open_pieces(struct step *step, struct error *err)
{
    const struct pieces_params *params = step->params;
    struct pieces *pieces = step->state;

    sorter_close(pieces->sorter);
    return (pieces->sorter = sort_open(step, &params->sort, err));
}

static bool number_by_cell(struct pieces *pieces, struct batch *batch, uint32_t column,
                           struct value *numbers)
{
    const struct value *cells = batch_column(batch, column);
    struct str last = buf_str(&pieces->cell);

    if (!cells)
        return false;
    cells = values_as_text(batch->arena, cells, batch->count);
    if (!cells)
        return false;
    for (size_t i = 0; i < batch->count; i++) {
        pieces->current += !str_equal(last, value_str(cells[i]));
        numbers[i] = value_int(pieces->current);
        last = value_str(cells[i]);
    }
    pieces->cell.len = 0;
    buf_add_str(&pieces->cell, last);
    return !pieces->cell.failed;
}

/* The piece of each row; NULL where memory runs out. */
static const struct value *number_rows(struct step *step, struct batch *batch)
{
    const struct pieces_params *params = step->params;
    struct pieces *pieces = step->state;
    struct value *numbers = ARENA_ARRAY(batch->arena, struct value, batch->count);

    if (!numbers || !params->rows)
        return numbers && number_by_cell(pieces, batch, params->column, numbers) ? numbers : NULL;
    for (size_t i = 0; i < batch->count; i++)
        numbers[i] = value_int((int64_t)(pieces->rows++ / params->rows));
    pieces->current = (int64_t)(pieces->rows / params->rows);
    return numbers;
}

static bool add_slice(struct step *step, struct worker *worker, struct batch batch,
                      const struct value *numbers, size_t first, size_t end)
{
    const struct pieces_params *params = step->params;
    struct pieces *pieces = step->state;

    if (first == end)
        return true;
    if (!batch_slice(&batch, first, end - first))
        return error_memory(&worker->error);
    return sort_add(step, &params->sort, pieces->sorter, worker, &batch, numbers + first);
}

static enum flow push_pieces(struct step *step, struct worker *worker, struct batch *batch)
{
    struct pieces *pieces = step->state;
    int64_t was_open = pieces->current;
    const struct value *numbers = number_rows(step, batch);
    size_t closed = batch->count;

    if (!numbers)
        return flow_if_memory(worker, false);
    while (closed && numbers[closed - 1].integer == pieces->current)
        closed--;
    if (!add_slice(step, worker, *batch, numbers, 0, closed))
        return FLOW_FAILED;
    if (pieces->current != was_open) {
        enum flow flow = step_emit_sorter(step, worker, pieces->sorter);

        if (flow != FLOW_MORE) {
            batch_clear(batch);
            return flow;
        }
        if (!open_pieces(step, &worker->error))
            return FLOW_FAILED;
    }
    bool ok = add_slice(step, worker, *batch, numbers, closed, batch->count);

    batch_clear(batch);
    return flow_of(ok);
}

static bool finish_pieces(struct step *step, struct error *err)
{
    struct pieces *pieces = step->state;

    return !step_has_consumer(step) || step_drive_sorter(step, pieces->sorter, NULL, err);
}

static void close_pieces(struct step *step)
{
    struct pieces *pieces = step->state;

    sorter_close(pieces->sorter);
    buf_release(&pieces->cell);
}

static void describe_pieces(const struct node *node, struct buf *out)
{
    const struct pieces_params *params = node->params;

    if (params->rows)
        buf_printf(out, "of %" PRIu64 " rows, ", params->rows);
    else
        buf_printf(out, "with the same $%" PRIu32 ", ", params->column + 1);
    sort_describe(&params->sort, out);
}

static const struct node_type pieces_node = {
    .name = "sort pieces",
    .state_size = sizeof(struct pieces),
    .ordered = true,
    .open = open_pieces,
    .push = push_pieces,
    .finish = finish_pieces,
    .close = close_pieces,
    .describe = describe_pieces,
};

static bool parse_grouped(struct parser *parser, struct stage *stage)
{
    struct pieces_params *params = PARSER_NEW(parser, struct pieces_params);

    stage->params = params;
    if (!params || !parse_column(parser, &params->column) ||
        !parse_sort_keys(parser, COLLATE_BYTES, &params->sort))
        return false;
    struct sort_key *keys = (struct sort_key *)params->sort.keys;

    for (size_t k = 0; k < params->sort.key_count; k++)
        if (keys[k].collation != COLLATE_BYTES)
            keys[k].collation = COLLATE_PERL;
    params->sort.ties_by_row = !params->sort.key_count;
    return true;
}

static bool parse_counted(struct parser *parser, struct stage *stage)
{
    struct pieces_params *params = PARSER_NEW(parser, struct pieces_params);
    struct span at = parser_here(parser);

    stage->params = params;
    if (!params || !parse_count(parser, &params->rows))
        return false;
    params->sort.ties_by_row = true;
    return params->rows || error_spell(parser->error, at, "a piece must have at least one row");
}

static bool bind_pieces(struct binder *binder, const struct stage *stage)
{
    return bind_step(binder, &pieces_node, stage->params);
}

const struct op ops_sort_pieces[] = {
    {
        .name = "gg",
        .synopsis = "ggCOLUMN[KEYS]",
        .help = "Sort within each run of rows that are equal in COLUMN. The runs keep their order. "
                "Keys are written as for g, but the sort is stable.",
        .examples = { { "i[z 10] i[z 9] i[a 2] i[a 1] ggABn", "z\t9\nz\t10\na\t1\na\t2\n" } },
        .parse = parse_grouped,
        .bind = bind_pieces,
    },
    {
        .name = "g_",
        .synopsis = "g_N",
        .help = "Sort the rows by their bytes, N at a time.",
        .examples = { { "ie id ic ib ia g_2", "d\ne\nb\nc\na\n" } },
        .parse = parse_counted,
        .bind = bind_pieces,
    },
    { 0 },
};
