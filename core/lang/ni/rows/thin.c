/* ni's ways to keep some of the rows: every Nth, at random, or those with cells; or to repeat them.
 */
#include "engine/drive.h"
#include "lang/ops.h"
#include "lang/verbs/take.h"

#include <stdlib.h>

enum { PIECE_ROWS = 2048, PIECE_BYTES = 4 << 20 };

struct thinning {
    uint64_t count;
    double chance;
    uint64_t seed;
    struct columns columns;
    uint32_t copies; /* the column that says how many */
};

static enum flow every_push(struct step *step, struct worker *worker, struct batch *batch)
{
    uint64_t *ahead = step->state, period = ((const struct thinning *)step->params)->count;
    uint32_t *selection = ARENA_ARRAY(batch->arena, uint32_t, batch->count / period + 1);
    size_t kept = 0;

    for (; selection && *ahead < batch->count; *ahead += period)
        selection[kept++] = (uint32_t)*ahead;
    *ahead -= batch->count;
    return flow_if_memory(worker, selection && batch_pick(batch, selection, kept));
}

static const struct node_type every_node = {
    .name = "every Nth",
    .state_size = sizeof(uint64_t),
    .ordered = true,
    .push = every_push,
};

/* As in Perl, text that is no number is 0, and a fraction is dropped. */
static uint64_t copies_asked(struct value cell)
{
    struct number_text room;
    double count = number_real(number_read_loosely(value_text(cell, &room)));

    return count >= 0x1p63 ? INT64_MAX : count >= 1 ? (uint64_t)count : 0;
}

static enum flow emit_selection(struct step *step, struct worker *worker, struct batch piece,
                                const uint32_t *selection, size_t count)
{
    struct arena_mark mark = arena_mark(piece.arena);

    if (!batch_pick(&piece, selection, count))
        return flow_if_memory(worker, false);

    enum flow flow = step_emit(step, worker, &piece);

    arena_rewind(piece.arena, mark);
    return flow;
}

static enum flow repeat_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct thinning *thinning = step->params;
    const struct value *rows = batch_rows(batch);
    const struct value *cells = batch_column(batch, thinning->copies);
    uint32_t *selection = ARENA_ARRAY(batch->arena, uint32_t, PIECE_ROWS);
    size_t count = 0, bytes = 0;

    if (!rows || !cells || !selection)
        return flow_if_memory(worker, false);
    for (size_t row = 0; row < batch->count; row++) {
        for (uint64_t left = copies_asked(cells[row]); left; left--) {
            selection[count++] = (uint32_t)row;
            bytes += rows[row].len;
            if (count < PIECE_ROWS && bytes < PIECE_BYTES)
                continue;

            enum flow flow = emit_selection(step, worker, *batch, selection, count);

            if (flow != FLOW_MORE)
                return flow;
            count = bytes = 0;
        }
    }
    return flow_if_memory(worker, batch_pick(batch, selection, count));
}

static const struct node_type repeat_node = { .name = "repeat", .push = repeat_push };

/* ni draws from drand48 with a fixed seed, and also keeps the first row that the draw rejects. */
struct lottery {
    uint64_t state;
    bool has_lost;
};

static bool lottery_open(struct step *step, UNUSED struct error *err)
{
    uint64_t seed = ((const struct thinning *)step->params)->seed;

    ((struct lottery *)step->state)->state = seed << 16 | 0x330e;
    return true;
}

static enum flow lottery_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct lottery lottery = *(struct lottery *)step->state;
    double chance = ((const struct thinning *)step->params)->chance;
    uint32_t *selection = ARENA_ARRAY(batch->arena, uint32_t, batch->count);
    size_t kept = 0;

    for (size_t row = 0; selection && row < batch->count; row++) {
        lottery.state = (lottery.state * 0x5deece66d + 11) & 0xffffffffffff;

        bool won = (double)lottery.state * 0x1p-48 < chance;

        selection[kept] = (uint32_t)row;
        kept += won || !lottery.has_lost;
        lottery.has_lost |= !won;
    }
    *(struct lottery *)step->state = lottery;
    return flow_if_memory(worker, selection && batch_pick(batch, selection, kept));
}

static const struct node_type lottery_node = {
    .name = "at random",
    .state_size = sizeof(struct lottery),
    .ordered = true,
    .open = lottery_open,
    .push = lottery_push,
};

static bool keep_filled(struct batch *batch, uint32_t column)
{
    const struct value *cells = batch_column(batch, column);
    uint32_t *selection = ARENA_ARRAY(batch->arena, uint32_t, batch->count);
    size_t kept = 0;

    if (!cells || !selection)
        return false;
    for (size_t row = 0; row < batch->count; row++) {
        selection[kept] = (uint32_t)row;
        kept += cells[row].len || !value_has_text(cells[row]);
    }
    return kept == batch->count || batch_pick(batch, selection, kept);
}

static enum flow filled_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct columns *columns = &((const struct thinning *)step->params)->columns;

    for (size_t i = 0; i < columns->count && batch->count; i++)
        if (columns->items[i] != COLUMNS_REST && !keep_filled(batch, columns->items[i]))
            return flow_if_memory(worker, false);
    return FLOW_MORE;
}

static const struct node_type filled_node = { .name = "keep filled", .push = filled_push };

static bool some_parse(struct parser *parser, struct stage *stage)
{
    struct thinning *thinning = PARSER_NEW(parser, struct thinning);
    struct str rest = parser_rest(parser);
    const char *seed = stage_setting(stage, "row/seed", "NI_ROW_SEED");

    if (!(stage->params = thinning))
        return false;
    thinning->seed = seed ? strtoull(seed, NULL, 10) : 42;
    thinning->chance = -1;
    if (str_starts_with(rest, STR(".")) || str_starts_with(rest, STR("0.")))
        return parse_real(parser, &thinning->chance);
    if (parser_at_count(parser))
        return parse_count(parser, &thinning->count);
    if (parser_at_column(parser))
        return parse_columns(parser, true, &thinning->columns);
    return parser_expected(parser, "a number, columns or a /pattern/ after r");
}

static bool some_bind(struct binder *binder, const struct stage *stage)
{
    const struct thinning *thinning = stage->params;

    if (thinning->columns.count)
        return bind_step(binder, &filled_node, thinning);
    if (thinning->chance >= 0)
        return bind_step(binder, &lottery_node, thinning);
    return bind_limit(binder, 0, thinning->count);
}

static bool every_parse(struct parser *parser, struct stage *stage)
{
    struct thinning *thinning = PARSER_NEW(parser, struct thinning);

    if (!(stage->params = thinning))
        return false;
    if (!parser_at_count(parser) && parser_at_column(parser))
        return parse_column(parser, &thinning->copies);
    return parse_positive_count(parser, &thinning->count);
}

static bool every_bind(struct binder *binder, const struct stage *stage)
{
    const struct thinning *thinning = stage->params;

    return bind_step(binder, thinning->count ? &every_node : &repeat_node, thinning);
}

const struct op ops_thin[] = {
    {
        .name = "r",
        .synopsis = "rN, r.N or rCOLUMNS",
        .help =
            "Keep the first N rows, a random fraction such as .01, or the rows whose COLUMNS are "
            "not empty. The sample is the same in every run, unless NI_ROW_SEED sets another seed.",
        .examples = { { "n r2", "1\n2\n" },
                      { "n200 r.01", "1\n134\n141\n" },
                      { "i[a 1] ib rB", "a\t1\n" } },
        .parse = some_parse,
        .bind = some_bind,
    },
    {
        .name = "rx",
        .synopsis = "rxN or rxCOLUMN",
        .help =
            "Keep the first of every N rows, or repeat each row the number of times in its COLUMN.",
        .examples = { { "n7 rx3", "1\n4\n7\n" }, { "i[a 2] i[b 0] rxB", "a\t2\na\t2\n" } },
        .parse = every_parse,
        .bind = every_bind,
    },
    { 0 },
};
