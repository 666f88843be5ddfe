/*
 * ni's XP: sums by the keys of a row and a column, each in the order of its first sight.
 *
 * Once the table of rows may grow no more, each cell of a row that it does not know is a question.
 * The answer to a row's first is that whole row, so those rows follow the table's in their order.
 */
#include "algo/key_table.h"
#include "algo/pool.h"
#include "base/limits.h"
#include "batch/meaning.h"
#include "engine/detour.h"
#include "ops/ops.h"
#include "ops/scalar.h"

struct total {
    struct scalar sum;
    bool seen;
};

/* What a line adds to its row. It is also the row that a question carries. */
struct term {
    struct scalar number;
    uint32_t column;
};

struct sums {
    struct key_table rows; /* whose payload is a blob of struct total */
    struct pool pool;
};

struct crossing {
    struct key_table columns;
    struct sums sums;
    size_t reserved;
    struct inquiry *inquiry;
    size_t rounds;
};

/* A batch, from prepare. */
struct crossing_lines {
    const struct key *rows, *columns;
    const struct scalar *numbers;
};

static struct blob *totals_of(const struct sums *sums, size_t row)
{
    return key_table_payload(&sums->rows, row);
}

static size_t sums_bytes(const struct sums *sums)
{
    return key_table_bytes(&sums->rows) + pool_bytes(&sums->pool);
}

static void sums_release(struct sums *sums)
{
    key_table_release(&sums->rows);
    pool_release(&sums->pool);
}

/* False where memory runs out. */
static bool add_term(struct sums *sums, uint32_t row, struct term term)
{
    struct blob *totals = totals_of(sums, row);
    size_t lacking = max_size((term.column + 1) * sizeof(struct total), totals->len) - totals->len;

    if (lacking) {
        void *fresh = blob_extend(totals, lacking, &sums->pool);

        if (!fresh)
            return false;
        memset(fresh, 0, lacking);
    }

    struct total *total = (struct total *)totals->bytes + term.column;

    *total = (struct total){ scalar_add(total->sum, term.number), true };
    return true;
}

static void print_row(const struct sums *sums, size_t row, struct buf *out)
{
    const struct blob *totals = totals_of(sums, row);
    const struct total *total = (const struct total *)totals->bytes;
    struct number_text room;

    buf_add_str(out, key_text(key_table_key(&sums->rows, row)));
    for (size_t left = totals->len / sizeof *total; left--; total++) {
        buf_add_byte(out, '\t');
        if (total->seen)
            buf_add_str(out, str_between(room.bytes, scalar_print(room.bytes, total->sum)));
    }
}

/* Pushing */

static bool crossing_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    struct crossing_lines *lines = step_local(step, worker->id);
    struct batch text = *batch; /* as values are taken as they print */
    const struct value *fields[3];

    batch_replace_text(&text, batch_text(batch));
    for (size_t f = 0; f < COUNT_OF(fields); f++)
        if (!text.text.bytes || !(fields[f] = batch_column(&text, f)))
            return error_memory(&worker->error);
    *lines = (struct crossing_lines){ keys_of(batch->arena, &fields[0], 1, batch->count),
                                      keys_of(batch->arena, &fields[1], 1, batch->count),
                                      scalars_read(batch->arena, fields[2], batch->count) };
    return (lines->rows && lines->columns && lines->numbers) || error_memory(&worker->error);
}

static const struct term *find_terms(struct crossing *state, const struct crossing_lines *lines,
                                     const struct batch *batch, uint32_t *ids, struct error *err)
{
    struct term *terms = ARENA_ZEROS(batch->arena, struct term, batch->count);

    if (!terms || !ids || !key_table_add(&state->columns, lines->columns, batch->count, ids)) {
        error_memory(err);
        return NULL;
    }
    for (size_t i = 0; i < batch->count; i++) {
        if (ids[i] >= LIMIT_COLUMNS) {
            (void)error_failed(err, "past the limit of %d columns", LIMIT_COLUMNS);
            (void)error_blame_row(err, batch, i);
            return NULL;
        }
        terms[i].number = lines->numbers[i];
        terms[i].column = ids[i];
    }
    return terms;
}

static enum flow crossing_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct crossing *state = step->state;
    const struct crossing_lines *lines = step_local(step, worker->id);
    uint32_t *ids = ARENA_ARRAY(batch->arena, uint32_t, batch->count);
    struct value *carried = ARENA_ARRAY(batch->arena, struct value, batch->count);
    const struct term *terms = find_terms(state, lines, batch, ids, &worker->error);
    size_t asked = 0;

    if (!terms)
        return FLOW_FAILED;
    if (state->inquiry)
        key_table_find(&state->sums.rows, lines->rows, batch->count, ids);
    if (!carried ||
        (!state->inquiry && !key_table_add(&state->sums.rows, lines->rows, batch->count, ids)))
        return flow_if_memory(worker, false);
    for (uint32_t i = 0; i < batch->count; i++) {
        if (ids[i] == KEY_ABSENT) {
            carried[asked] = value_cell((struct str){ (const char *)&terms[i], sizeof *terms });
            ids[asked++] = i;
        } else if (!add_term(&state->sums, ids[i], terms[i])) {
            return flow_if_memory(worker, false);
        }
    }
    if (!table_may_grow(step->context, &state->reserved, sums_bytes(&state->sums)) &&
        !state->inquiry)
        return flow_of((state->inquiry = inquiry_open(step->context, true, &worker->error)));
    if (!asked)
        return FLOW_MORE;

    struct partition_rows questions = { keys_pick(batch->arena, lines->rows, ids, asked), carried,
                                        .count = asked };

    state->rounds++;
    return flow_of(questions.keys
                       ? inquiry_ask(state->inquiry, asked, NULL, &questions, &worker->error)
                       : error_memory(&worker->error));
}

/* Finishing */

static bool sum_block(struct sums *sums, const struct partition_rows *questions,
                      const uint32_t *ids)
{
    struct term term;

    for (size_t i = 0; i < questions->count; i++) {
        memcpy(&term, questions->rows[i].bytes, sizeof term);
        if (!add_term(sums, ids[i], term))
            return false;
    }
    return true;
}

/* *next is the first row that is yet to be given. */
static bool answer_block(const struct sums *sums, const uint32_t *ids, size_t count, size_t *next,
                         struct tape *answers, struct error *err)
{
    struct buf line = { 0 };
    bool ok = true;

    for (size_t i = 0; ok && i < count; i++, line.len = 0) {
        if (ids[i] == *next) {
            print_row(sums, (*next)++, &line);
            ok = line.failed ? error_memory(err) : answers_add(answers, buf_str(&line), err);
        }
        ok = ok && answers_end(answers, err);
    }
    buf_release(&line);
    return ok;
}

/* The questions are read twice: to sum them, and to answer. */
static bool solve_docket(UNUSED void *arg, struct docket *docket, struct error *err)
{
    struct sums sums = { .rows.payload = sizeof(struct blob) };
    struct arena arena = { 0 };
    struct partition_rows questions = { 0 };
    bool ok = true;

    for (size_t n = 0, next = 0; ok && n < 2 * docket->blocks && !docket->too_large; n++) {
        arena_reset(&arena);
        ok = docket_read(docket, n % docket->blocks, &arena, &questions, err);

        uint32_t *ids = ARENA_ARRAY(&arena, uint32_t, questions.count);

        ok = ok &&
             ((ids && key_table_add(&sums.rows, questions.keys, questions.count, ids)) ||
              error_memory(err)) &&
             (n < docket->blocks
                  ? sum_block(&sums, &questions, ids) || error_memory(err)
                  : answer_block(&sums, ids, questions.count, &next, docket->answers, err));
        docket_weigh(docket, sums.rows.count, sums_bytes(&sums));
    }
    sums_release(&sums);
    arena_release(&arena);
    return ok;
}

struct crossing_source {
    struct source source;
    const struct step *step;
    struct buf text; /* that is to go out next */
    size_t row;      /* of the table, likewise */
};

static enum flow claim_table(struct source *source, struct worker *worker, struct batch *batch)
{
    struct crossing_source *from = (struct crossing_source *)source;
    const struct sums *sums = &((const struct crossing *)from->step->state)->sums;

    if (from->row == sums->rows.count)
        return FLOW_DONE;
    do {
        print_row(sums, from->row++, &from->text);
        buf_add_byte(&from->text, '\n');
    } while (from->row < sums->rows.count && from->text.len < from->step->context->chunk_bytes &&
             !from->text.failed);

    struct str text = arena_str(batch->arena, buf_str(&from->text));

    from->text.len = 0;
    if (!text.bytes || from->text.failed)
        return flow_if_memory(worker, false);
    batch_set_text(batch, text);
    return FLOW_MORE;
}

static enum flow claim_answers(struct source *source, struct worker *worker, struct batch *batch)
{
    const struct crossing *state = ((struct crossing_source *)source)->step->state;
    struct replies replies;

    if (inquiry_rounds_collected(state->inquiry) == state->rounds)
        return FLOW_DONE;
    if (!inquiry_collect(state->inquiry, COLLECT_ANSWERED, batch->arena, &replies, &worker->error))
        return FLOW_FAILED;
    batch_set_rows(batch, replies.answers, replies.count);
    return FLOW_MORE;
}

static void forget_sums(struct step *step)
{
    struct crossing *state = step->state;

    sums_release(&state->sums);
    budget_return(step->context, state->reserved);
    state->reserved = 0;
}

static bool crossing_finish(struct step *step, struct error *err)
{
    struct crossing *state = step->state;
    struct crossing_source from = { { claim_table }, step };

    for (size_t column = 0; column < state->columns.count; column++) {
        buf_add_byte(&from.text, '\t');
        buf_add_str(&from.text, key_text(key_table_key(&state->columns, column)));
    }
    buf_add_byte(&from.text, '\n');

    bool ok = step_drive(step, &from.source, err);

    buf_release(&from.text);
    forget_sums(step);
    if (!ok || !state->inquiry || !step_is_heard(step))
        return ok;
    from.source.claim = claim_answers;
    return inquiry_solve(state->inquiry, solve_docket, NULL, err) &&
           step_drive(step, &from.source, err);
}

static bool crossing_open(struct step *step, UNUSED struct error *err)
{
    ((struct crossing *)step->state)->sums.rows.payload = sizeof(struct blob);
    return true;
}

static void crossing_close(struct step *step)
{
    struct crossing *state = step->state;

    forget_sums(step);
    key_table_release(&state->columns);
    inquiry_close(state->inquiry);
}

static const struct node_type crossing_node = {
    .name = "sum by row and column",
    .state_size = sizeof(struct crossing),
    .local_size = sizeof(struct crossing_lines),
    .ordered = true,
    .absorbs = true,
    .hoards = true,
    .open = crossing_open,
    .prepare = crossing_prepare,
    .push = crossing_push,
    .finish = crossing_finish,
    .close = crossing_close,
};

static bool crossing_bind(struct binder *binder, UNUSED const struct stage *stage)
{
    return bind_node(binder, (struct node){ &crossing_node, .schema = SCHEMA_LINES });
}

const struct op ops_crossing[] = {
    {
        .name = "XP",
        .synopsis = "XP",
        .help = "Sum column C by column A and column B. There is a row for each A and a column for "
                "each B, in the order that they appear.",
        .examples = { { "i[a x 1] i[a y 2] i[a x 3] XP", "\tx\ty\na\t4\t2\n" } },
        .bind = crossing_bind,
    },
    { 0 },
};
