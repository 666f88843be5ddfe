/*
 * All the columns share one table, which sees their cells row by row. Once it may grow no more,
 * rows wait in a spool, and each cell that it does not know is a question with a serial number. The
 * answer is the serial of the first cell that had the same value. A bit for each question marks
 * those firsts, so that a value's number is how many of them there are up to its own.
 */
#include "ops/numbering.h"

#include "algo/key_table.h"
#include "engine/detour.h"
#include "ops/cells.h"

#define KNOWN (UINT64_C(1) << 63) /* in an answer that is the table's id, and no serial */

struct firsts {
    _Atomic uint64_t bits; /* for 64 serials */
    uint64_t before;       /* how many values are numbered ahead of these */
};

struct numbering {
    struct key_table table;
    size_t reserved;

    struct spool *rows;
    struct inquiry *inquiry;
    uint64_t serials;
    struct slab firsts;
};

/* Of one batch, row by row. */
struct numbered_cells {
    const struct key *keys;
    uint32_t *ids;
    uint64_t *answers; /* in place of ids */
    size_t count;
    size_t nth; /* in the spool */
};

static const struct value *interleave(struct batch *batch, const struct columns *columns)
{
    if (columns->count == 1)
        return batch_column(batch, columns->items[0]);

    struct value *cells = ARENA_ARRAY(batch->arena, struct value, batch->count * columns->count);

    for (size_t i = 0; cells && i < columns->count; i++) {
        const struct value *column = batch_column(batch, columns->items[i]);

        if (!column)
            return NULL;
        for (size_t row = 0; row < batch->count; row++)
            cells[row * columns->count + i] = column[row];
    }
    return cells;
}

static bool numbering_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct columns *columns = step->params;
    struct numbered_cells *cells = step_local(step, worker->id);
    const struct value *values = interleave(batch, columns);

    cells->count = batch->count * columns->count;
    cells->keys = values ? keys_of(batch->arena, &values, 1, cells->count) : NULL;
    cells->ids = ARENA_ARRAY(batch->arena, uint32_t, cells->count);
    return (cells->keys && cells->ids) || error_memory(&worker->error);
}

static bool answer_with(struct tape *answers, uint64_t answer, struct error *err)
{
    const uint64_t padded[1 + PADDING / sizeof answer] = { answer };

    return answers_add(answers, (struct str){ (const char *)padded, sizeof answer }, err) &&
           answers_end(answers, err);
}

static bool ask(struct numbering *state, const struct numbered_cells *cells, struct arena *arena,
                struct error *err)
{
    uint64_t *serials = ARENA_ARRAY(arena, uint64_t, cells->count);
    struct value *rows = ARENA_ARRAY(arena, struct value, cells->count);
    uint32_t *asked = cells->ids;
    size_t count = 0;

    if (!serials || !rows)
        return error_memory(err);
    key_table_find(&state->table, cells->keys, cells->count, cells->ids);
    for (uint32_t i = 0; i < cells->count; i++) {
        if (cells->ids[i] == KEY_ABSENT) {
            serials[count] = state->serials++;
            rows[count] = value_cell((struct str){ (char *)&serials[count], sizeof *serials });
            asked[count++] = i;
        } else if (!answer_with(inquiry_own_answers(state->inquiry), KNOWN | cells->ids[i], err)) {
            return false;
        }
    }

    struct partition_rows questions = { keys_pick(arena, cells->keys, asked, count), rows,
                                        .count = count };

    return questions.keys ? inquiry_ask(state->inquiry, cells->count, asked, &questions, err)
                          : error_memory(err);
}

static bool start_waiting(struct step *step, struct error *err)
{
    struct numbering *state = step->state;

    if (!(state->rows = spool_open(step->context, &step->node->input->schema, err)))
        return false;
    spool_keep_origins(state->rows);
    return (state->inquiry = inquiry_open(step->context, true, err));
}

static enum flow numbering_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct numbering *state = step->state;
    const struct numbered_cells *cells = step_local(step, worker->id);
    struct error *err = &worker->error;

    if (state->inquiry) {
        bool ok = spool_add(state->rows, batch, worker_positions(worker, batch->count), err) &&
                  ask(state, cells, batch->arena, err);

        batch_clear(batch);
        return flow_of(ok);
    }
    if (!key_table_add(&state->table, cells->keys, cells->count, cells->ids))
        return flow_if_memory(worker, false);
    return flow_of(
        table_may_grow(step->context, &state->reserved, key_table_bytes(&state->table)) ||
        start_waiting(step, err));
}

static uint64_t id_of_answer(const struct numbering *state, uint64_t answer)
{
    if (answer & KNOWN)
        return answer & ~KNOWN;

    const struct firsts *firsts = (const struct firsts *)state->firsts.items + answer / 64;

    return firsts->before + __builtin_popcountll(firsts->bits & ~(UINT64_MAX << answer % 64));
}

static bool numbering_conclude(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct columns *columns = step->params;
    const struct numbered_cells *cells = step_local(step, worker->id);

    for (size_t i = 0; i < columns->count; i++) {
        struct value *numbers = ARENA_ARRAY(batch->arena, struct value, batch->count);

        for (size_t row = 0, cell = i; numbers && row < batch->count; row++, cell += columns->count)
            numbers[row] = value_int(
                1 + (int64_t)(cells->answers ? id_of_answer(step->state, cells->answers[cell])
                                             : cells->ids[cell]));
        if (!numbers || !batch_replace_column(batch, columns->items[i], numbers))
            return error_memory(&worker->error);
    }
    return true;
}

/* Finishing */

/* The table's payload is the serial of each value's first cell. */
static bool answer_block(struct numbering *state, struct key_table *table,
                         const struct partition_rows *questions, uint32_t *ids,
                         struct tape *answers, struct error *err)
{
    size_t next = table->count;

    if (!ids || !key_table_add(table, questions->keys, questions->count, ids))
        return error_memory(err);
    for (size_t i = 0; i < questions->count; i++) {
        uint64_t *first = key_table_payload(table, ids[i]);

        if (ids[i] == next) {
            next++;
            *first = load_u64(questions->rows[i].bytes);
            ((struct firsts *)state->firsts.items)[*first / 64].bits |= UINT64_C(1) << *first % 64;
        }
        if (!answer_with(answers, *first, err))
            return false;
    }
    return true;
}

static bool solve_docket(void *arg, struct docket *docket, struct error *err)
{
    struct key_table table = { .payload = sizeof(uint64_t) };
    struct arena arena = { 0 };
    struct partition_rows questions;
    bool ok = true;

    for (size_t block = 0; ok && block < docket->blocks && !docket->too_large; block++) {
        ok = docket_read(docket, block, &arena, &questions, err) &&
             answer_block(arg, &table, &questions, ARENA_ARRAY(&arena, uint32_t, questions.count),
                          docket->answers, err);
        docket_weigh(docket, table.count, key_table_bytes(&table));
        arena_reset(&arena);
    }
    key_table_release(&table);
    arena_release(&arena);
    return ok;
}

struct numbered_source {
    struct source source;
    struct step *step;
    size_t batches;
};

static enum flow claim_answers(struct source *source, struct worker *worker, struct batch *batch)
{
    const struct numbered_source *from = (struct numbered_source *)source;
    const struct numbering *state = from->step->state;
    struct numbered_cells *cells = step_local(from->step, worker->id);
    struct replies replies;

    *cells = (struct numbered_cells){ .nth = inquiry_rounds_collected(state->inquiry) };
    if (cells->nth == from->batches)
        return FLOW_DONE;
    while (inquiry_rounds_collected(state->inquiry) == cells->nth) {
        if (!inquiry_collect(state->inquiry, COLLECT_ANSWERED, batch->arena, &replies,
                             &worker->error))
            return FLOW_FAILED;
        if (!cells->answers &&
            !(cells->answers = ARENA_ARRAY(batch->arena, uint64_t, replies.round_rows)))
            return flow_if_memory(worker, false);
        for (size_t i = 0; i < replies.count; i++)
            cells->answers[replies.rows[i]] = load_u64(replies.answers[i].bytes);
    }
    return FLOW_MORE;
}

static enum flow read_numbered(struct source *source, struct worker *worker, struct batch *batch)
{
    struct step *step = ((struct numbered_source *)source)->step;
    const struct numbering *state = step->state;
    const struct numbered_cells *cells = step_local(step, worker->id);

    return flow_of(spool_read(state->rows, cells->nth, batch, &worker->error) &&
                   numbering_conclude(step, worker, batch));
}

static void forget_values(struct step *step)
{
    struct numbering *state = step->state;

    key_table_release(&state->table);
    budget_return(step->context, state->reserved);
    state->reserved = 0;
}

static bool numbering_finish(struct step *step, struct error *err)
{
    struct numbering *state = step->state;
    uint64_t numbered = state->table.count;
    size_t words = state->serials / 64 + 1;

    forget_values(step);
    if (!state->inquiry || !step_is_heard(step))
        return true;
    if (!slab_reserve(&state->firsts, words * sizeof(struct firsts)))
        return error_memory(err);
    if (!inquiry_solve(state->inquiry, solve_docket, state, err))
        return false;
    for (struct firsts *firsts = state->firsts.items; words--; firsts++) {
        firsts->before = numbered;
        numbered += __builtin_popcountll(firsts->bits);
    }

    struct numbered_source from = { { claim_answers, read_numbered },
                                    step,
                                    spool_seal(state->rows) };

    return step_drive(step, &from.source, err);
}

static void numbering_close(struct step *step)
{
    struct numbering *state = step->state;

    forget_values(step);
    spool_close(state->rows);
    inquiry_close(state->inquiry);
    slab_release(&state->firsts);
}

const struct node_type numbering_node = {
    .name = "number by first sight",
    .state_size = sizeof(struct numbering),
    .local_size = sizeof(struct numbered_cells),
    .ordered = true,
    .prepare = numbering_prepare,
    .push = numbering_push,
    .conclude = numbering_conclude,
    .finish = numbering_finish,
    .close = numbering_close,
};
