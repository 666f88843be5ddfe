/* ni's j is a merge join of two sorted streams. Only the right rows of one key are held. */
#include "algo/sort/sort_key.h"
#include "batch/row_codec.h"
#include "engine/cursor.h"
#include "engine/drive.h"
#include "lang/ops.h"
#include "lang/syntax/parser.h"
#include "lang/verbs/join/join.h"

enum { PIECE_MIN = 64, PIECE_BYTES = 4 << 20, SHOWN_MAX = 60 };

struct merge_params {
    struct row_keys keys;
    struct join_output output;
};

/* The batch of one side that is at hand. */
struct side {
    const char *name;
    const struct value *keys; /* normalised */
    struct buf last_key;      /* of the batch before */
    uint64_t rows_before;
};

struct merge_join {
    struct side left, right;
    struct cursor *cursor;
    bool ended;
    struct arena arena;       /* of the right's batch */
    const struct value *rows; /* of that batch, encoded */
    size_t next, count;

    struct buf key;   /* that the rows below were taken for */
    struct buf mates; /* of struct value */
    struct arena mate_text;
};

static const struct value *normal_keys(const struct row_keys *by, struct batch *batch,
                                       struct error *err)
{
    const struct value **values = row_keys_values(by, batch, err);
    struct key_column *columns = ARENA_ARRAY(batch->arena, struct key_column, by->count);
    const struct value *keys = NULL;

    for (size_t k = 0; values && columns && k < by->count; k++)
        columns[k] = (struct key_column){ values[k], COLLATE_BYTES };
    if (values && columns)
        keys = sort_keys(batch->arena, columns, by->count, batch->count);
    if (values && !keys)
        error_memory(err);
    return keys;
}

static bool out_of_order(const struct side *side, struct batch *batch, size_t row,
                         struct error *err)
{
    const struct value *rows = batch_rows(batch);

    if (!rows)
        return error_memory(err);
    (void)error_failed(err, "the %s side is out of order at its row %ju: %.*s", side->name,
                       (uintmax_t)(side->rows_before + row + 1),
                       (int)min_size(rows[row].len, SHOWN_MAX), rows[row].bytes);
    return error_hint(err, "sort both sides by these columns with g; or use J or join, which take "
                           "any order");
}

/* How many of the batch's rows are in order. */
static size_t count_ordered(const struct side *side, size_t count)
{
    struct str last = buf_str(&side->last_key);
    size_t row = 0;

    while (row < count && str_compare(last, value_str(side->keys[row])) <= 0)
        last = value_str(side->keys[row++]);
    return row;
}

static bool pass_batch(struct side *side, size_t count, struct error *err)
{
    side->rows_before += count;
    side->last_key.len = 0;
    buf_add_str(&side->last_key, value_str(side->keys[count - 1]));
    return !side->last_key.failed || error_memory(err);
}

/* The cursor is opened late, as an earlier stage may have yet to write what it reads. */
static bool read_right(struct step *step, struct error *err)
{
    const struct merge_params *params = step->params;
    struct merge_join *join = step->state;
    struct batch batch = { &join->arena, step->context->simd };

    if (!join->cursor)
        join->cursor = cursor_open(step->context, step->node->side, err);
    if (!join->cursor)
        return false;
    arena_reset(&join->arena);
    join->next = join->count = 0;
    enum flow flow = cursor_next(join->cursor, &batch, err);

    join->ended = flow != FLOW_MORE;
    if (join->ended || !batch.count)
        return flow != FLOW_FAILED;
    if (!(join->right.keys = normal_keys(&params->keys, &batch, err)))
        return false;
    size_t ordered = count_ordered(&join->right, batch.count);

    if (ordered < batch.count)
        return out_of_order(&join->right, &batch, ordered, err);
    join->count = batch.count;
    join->rows = rows_encode(&batch, &params->output.right);
    return join->rows ? pass_batch(&join->right, batch.count, err) : error_memory(err);
}

/* Move the right side past a key, and take its rows that have it. */
static bool take_mates(struct step *step, struct str key, struct error *err)
{
    struct merge_join *join = step->state;

    join->key.len = join->mates.len = 0;
    buf_add_str(&join->key, key);
    arena_reset(&join->mate_text);
    while (!join->ended) {
        if (join->next == join->count) {
            if (!read_right(step, err))
                return false;
            continue;
        }
        int order = str_compare(value_str(join->right.keys[join->next]), key);

        if (order > 0)
            break;
        struct value row = join->rows[join->next++];

        if (order < 0)
            continue;
        if (!(row.bytes = arena_str(&join->mate_text, value_str(row)).bytes))
            return error_memory(err);
        buf_add(&join->mates, &row, sizeof row);
    }
    return (!join->key.failed && !join->mates.failed) || error_memory(err);
}

/* Where the walk over a left batch has got to. */
struct walk {
    size_t row, end, mate;
};

/* Fill the batch with its next pairs. Right rows are copied, as the batch outlasts this call. */
static bool take_pairs(struct step *step, struct walk *walk, struct batch *batch, struct error *err)
{
    const struct merge_params *params = step->params;
    struct merge_join *join = step->state;
    size_t most = max_size(2 * batch->count, PIECE_MIN), count = 0, bytes = 0;
    uint32_t *selection = ARENA_ARRAY(batch->arena, uint32_t, most);
    struct value *rights = ARENA_ARRAY(batch->arena, struct value, most);

    if (!selection || !rights)
        return error_memory(err);
    while (walk->row < walk->end && count < most && bytes < PIECE_BYTES) {
        struct str key = value_str(join->left.keys[walk->row]);

        if (!walk->mate && !str_equal(key, buf_str(&join->key)) && !take_mates(step, key, err))
            return false;
        if (walk->mate == join->mates.len / sizeof *rights) {
            *walk = (struct walk){ walk->row + 1, walk->end };
            continue;
        }
        struct str mate = value_str(((struct value *)join->mates.bytes)[walk->mate++]);

        selection[count] = walk->row;
        rights[count] = value_cell(arena_str(batch->arena, mate));
        bytes += mate.len;
        if (!rights[count++].bytes)
            return error_memory(err);
    }
    if (!batch_pick(batch, selection, count))
        return error_memory(err);
    return !count || pair_rows(&params->output, (struct line_widths){ 0 }, batch, rights, err);
}

static bool prepare_merge(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct merge_params *params = step->params;
    const struct value **keys = step_local(step, worker->id);

    return (*keys = normal_keys(&params->keys, batch, &worker->error));
}

static enum flow push_merge(struct step *step, struct worker *worker, struct batch *batch)
{
    struct merge_join *join = step->state;
    struct batch left = *batch;
    struct arena_mark mark = arena_mark(batch->arena);

    join->left.keys = *(const struct value **)step_local(step, worker->id);
    struct walk walk = { .end = count_ordered(&join->left, left.count) };

    for (;; *batch = left, arena_rewind(batch->arena, mark)) {
        if (!take_pairs(step, &walk, batch, &worker->error))
            return FLOW_FAILED;
        if (walk.row == left.count)
            return flow_of(pass_batch(&join->left, left.count, &worker->error));
        enum flow flow = step_emit(step, worker, batch);

        batch_clear(batch);
        if (flow != FLOW_MORE)
            return flow;
        if (walk.row == walk.end)
            return flow_of(out_of_order(&join->left, &left, walk.end, &worker->error));
    }
}

/* The rest of the right side is checked, as a row out of order could have been a match. */
static bool finish_merge(struct step *step, struct error *err)
{
    struct merge_join *join = step->state;
    bool wanted = (join->cursor && step_has_consumer(step)) ||
                  (!join->cursor && step->node->side->effects & EFFECT_WRITES);

    while (wanted && !join->ended)
        if (!read_right(step, err))
            return false;
    return !join->cursor || cursor_finish(join->cursor, err);
}

static bool open_merge(struct step *step, struct error *err UNUSED)
{
    *(struct merge_join *)step->state = (struct merge_join){ { "left" }, { "right" } };
    return true;
}

static void close_merge(struct step *step)
{
    struct merge_join *join = step->state;

    cursor_close(join->cursor);
    arena_release(&join->arena);
    arena_release(&join->mate_text);
    buf_release(&join->left.last_key);
    buf_release(&join->right.last_key);
    buf_release(&join->key);
    buf_release(&join->mates);
}

static void describe_merge(const struct node *node, struct buf *out)
{
    buf_add_text(out, "on ");
    row_keys_describe(&((const struct merge_params *)node->params)->keys, out);
}

static const struct node_type merge_join_node = {
    .name = "merge join",
    .state_size = sizeof(struct merge_join),
    .local_size = sizeof(const struct value *),
    .ordered = true,
    .open = open_merge,
    .prepare = prepare_merge,
    .push = push_merge,
    .finish = finish_merge,
    .close = close_merge,
    .describe = describe_merge,
};

static bool parse_merge(struct parser *parser, struct stage *stage)
{
    struct columns *columns = PARSER_NEW(parser, struct columns);
    struct span at = parser_here(parser);

    stage->params = columns;
    if (!columns || !parse_columns(parser, true, columns))
        return false;
    for (size_t k = 0; k < columns->count; k++)
        if (columns->items[k] == COLUMNS_REST)
            return error_spell(parser->error, at, "j needs each of its columns named");
    return (stage->spell = parse_sub_spell(parser, stage));
}

static bool bind_merge(struct binder *binder, const struct stage *stage)
{
    const struct columns *columns = stage->params;
    struct merge_params *params = BINDER_NEW(binder, struct merge_params);
    struct binder right;

    if (!params || !bind_terse_side(binder, stage, &right) ||
        !bind_column_keys(binder, columns->items, columns->count, &params->keys) ||
        !bind_join_output(binder, &params->keys, &right, &params->keys, &params->output))
        return false;
    params->output.always_tab = true;
    return bind_node_with_side(
        binder, (struct node){ &merge_join_node, params, .schema = params->output.both },
        right.head);
}

const struct op ops_merge_join[] = {
    {
        .name = "j",
        .synopsis = "j[COLUMNS][SPELL]",
        .help = "Merge join with the rows of SPELL. Rows match on COLUMNS (default A). Each row is "
                "output once per match, followed by the match's other cells. Both sides must be "
                "sorted as by g, or the join fails.",
        .examples = { { "i[a 1] i[b 2] j[i[b x] i[b y] i[c z]]", "b\t2\tx\nb\t2\ty\n" } },
        .parse = parse_merge,
        .bind = bind_merge,
    },
    { 0 },
};
