/*
 * Rows stream through while a table can count those of each key. Once it may grow no more, they
 * take a detour, on which a row that gets an answer is dropped. The table still answers for the
 * keys that it knows. A tail, which counts from the end, goes that way from the start.
 */

#include "algo/hash/key_table.h"
#include "engine/deferred_rows.h"
#include "exec/executors.h"
#include "exec/row_keys.h"

struct per_key_state {
    struct key_table table;
    struct detour detour;
};

struct per_key_local {
    const struct key *keys;     /* from prepare */
    struct questions questions; /* if prepare found the table frozen; else they have no keys */
    struct key_table table;     /* for a tail's batch */
};

/* Counting */

/* It is then enough to know a key, and a table keeps no counts. */
static bool wants_firsts(const struct per_key_params *params)
{
    return params->which == PER_KEY_TAKE && params->rows == 1;
}

static size_t payload_of(const struct per_key_params *params)
{
    return wants_firsts(params) ? 0 : sizeof(uint64_t);
}

static uint64_t *count_of(const struct key_table *table, uint32_t id)
{
    return key_table_payload(table, id);
}

/* `nearer` counts the key's rows between this one and the end that is counted from. */
static bool keeps(const struct per_key_params *params, uint64_t nearer)
{
    return (nearer < params->rows) != (params->which == PER_KEY_SKIP);
}

/* Count *count rows in the table, and pick those to keep. NULL where memory runs out. */
static uint32_t *count_rows(const struct per_key_params *params, struct key_table *table,
                            const struct key *keys, size_t *count, struct arena *arena)
{
    uint32_t *picks = ARENA_ARRAY(arena, uint32_t, *count);
    size_t kept = 0;

    if (picks && wants_firsts(params))
        return key_table_pick_new(table, keys, true, picks, count) ? picks : NULL;
    if (!picks || !key_table_add(table, keys, *count, picks))
        return NULL;
    for (size_t i = 0; i < *count; i++) {
        bool keep = keeps(params, (*count_of(table, picks[i]))++);

        picks[kept] = (uint32_t)i;
        kept += keep;
    }
    *count = kept;
    return picks;
}

/* Pick the tails among rows that the table has counted, along with all that follow them. */
static uint32_t *count_down(const struct per_key_params *params, struct key_table *table,
                            const struct key *keys, size_t *count, struct arena *arena)
{
    uint32_t *picks = ARENA_ARRAY(arena, uint32_t, *count);
    size_t kept = 0;

    if (!picks)
        return NULL;
    key_table_find(table, keys, *count, picks);
    for (size_t i = 0; i < *count; i++) {
        bool keep = keeps(params, --*count_of(table, picks[i]));

        picks[kept] = (uint32_t)i;
        kept += keep;
    }
    *count = kept;
    return picks;
}

static bool answer_row(struct tape *answers, bool keep, struct error *err)
{
    return keep ? answers_end(answers, err)
                : answers_only(answers, (struct str){ value_no_text, 0 }, err);
}

/* Pushing */

static bool pick_rows(struct batch *batch, const struct key **keys, const uint32_t *picks,
                      size_t count)
{
    return count == batch->count || ((*keys = keys_pick(batch->arena, *keys, picks, count)) &&
                                     batch_pick(batch, picks, count));
}

/* Only a row in the tail of its own batch can be in that of the stream. */
static bool drop_all_but_tails(const struct per_key_params *params, struct per_key_local *local,
                               struct batch *batch)
{
    size_t count = batch->count;
    uint32_t *picks;

    key_table_clear(&local->table);
    return count_rows(params, &local->table, local->keys, &(size_t){ count }, batch->arena) &&
           (picks = count_down(params, &local->table, local->keys, &count, batch->arena)) &&
           pick_rows(batch, &local->keys, picks, count);
}

static bool drop_known(struct key_table *table, struct per_key_local *local, struct batch *batch)
{
    size_t count = batch->count;
    uint32_t *picks = ARENA_ARRAY(batch->arena, uint32_t, count);

    return picks && key_table_pick_new(table, local->keys, false, picks, &count) &&
           pick_rows(batch, &local->keys, picks, count);
}

/* What can be done out of turn, once the table is frozen. False where memory runs out. */
static bool screen(struct step *step, struct per_key_local *local, struct batch *batch)
{
    const struct per_key_params *params = step->params;
    struct per_key_state *state = step->state;

    if (params->which != PER_KEY_TAIL && !wants_firsts(params))
        return questions_for_absent(&local->questions, &state->table, local->keys, batch->count,
                                    batch->arena);

    bool ok = wants_firsts(params) ? drop_known(&state->table, local, batch)
                                   : drop_all_but_tails(params, local, batch);

    local->questions = questions_for_all(local->keys, batch->count);
    return ok;
}

static bool prepare_per_key(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct per_key_params *params = step->params;
    struct per_key_state *state = step->state;
    struct per_key_local *local = step_local(step, worker->id);

    local->questions.items.keys = NULL;
    if (!(local->keys = row_keys_of(&params->keys, batch, &worker->error)))
        return false;
    return !state->detour.taken || ((screen(step, local, batch) || error_memory(&worker->error)) &&
                                    detour_prepare(&state->detour, worker, batch));
}

/* Answer for the rows whose keys the table knows, and ask about the others. */
static bool put_off(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct per_key_params *params = step->params;
    struct per_key_state *state = step->state;
    struct per_key_local *local = step_local(step, worker->id);
    struct tape *answers = detour_own_answers(&state->detour);

    if (!local->questions.items.keys && !screen(step, local, batch))
        return error_memory(&worker->error);

    const uint32_t *ids = local->questions.ids;

    for (size_t row = 0; ids && row < batch->count; row++)
        if (ids[row] != KEY_ABSENT &&
            !answer_row(answers, keeps(params, (*count_of(&state->table, ids[row]))++),
                        &worker->error))
            return false;
    return detour_ask(&state->detour, worker, batch, &local->questions);
}

static enum flow push_per_key(struct step *step, struct worker *worker, struct batch *batch)
{
    struct per_key_state *state = step->state;
    const struct per_key_local *local = step_local(step, worker->id);
    size_t count = batch->count;

    if (state->detour.taken)
        return flow_of(put_off(step, worker, batch));

    const uint32_t *picks =
        count_rows(step->params, &state->table, local->keys, &count, batch->arena);

    if (!picks || (count < batch->count && !batch_pick(batch, picks, count)))
        return flow_if_memory(worker, false);
    return flow_of(detour_may_wait(&state->detour, step->context, key_table_bytes(&state->table)) ||
                   detour_open(&state->detour, step, 0, &worker->error));
}

/* Finishing */

/* A pass over a partition. A tail takes two: one to count, and one to count down. */
struct pass {
    const struct per_key_params *params;
    bool down;
};

static bool pass_block(void *arg, struct docket *docket)
{
    struct pass *pass = arg;
    size_t rows = docket->block.count, kept = rows;
    const uint32_t *picks = (pass->down ? count_down : count_rows)(
        pass->params, docket->table, docket->block.keys, &kept, &docket->arena);

    if (!picks)
        return error_memory(docket->error);
    docket_weigh(docket, docket->table->count, key_table_bytes(docket->table));
    if (pass->params->which == PER_KEY_TAIL && !pass->down)
        return true;
    for (size_t row = 0, next = 0; row < rows; row++) {
        bool keep = next < kept && picks[next] == row;

        next += keep;
        if (!answer_row(docket->answers, keep, docket->error))
            return false;
    }
    return true;
}

static bool solve_docket(void *step, struct docket *docket)
{
    const struct per_key_params *params = ((struct step *)step)->params;

    docket->table->payload = payload_of(params);
    return docket_scan(docket, pass_block, &(struct pass){ params }) &&
           (params->which != PER_KEY_TAIL ||
            docket_scan(docket, pass_block, &(struct pass){ params, true }));
}

static void release_tables(struct step *step)
{
    key_table_release(&((struct per_key_state *)step->state)->table);
    for (unsigned w = 0; w < step->context->threads; w++)
        key_table_release(&((struct per_key_local *)step_local(step, w))->table);
}

static bool finish_per_key(struct step *step, struct error *err)
{
    struct per_key_state *state = step->state;

    release_tables(step);
    return step_solve_detour(step, &state->detour, solve_docket, err) &&
           step_drive_detour(step, &state->detour, COLLECT_UNANSWERED, NULL, err);
}

static bool open_per_key(struct step *step, struct error *err)
{
    const struct per_key_params *params = step->params;
    struct per_key_state *state = step->state;

    state->table.payload = payload_of(params);
    for (unsigned w = 0; w < step->context->threads; w++)
        ((struct per_key_local *)step_local(step, w))->table.payload = state->table.payload;
    return params->which != PER_KEY_TAIL || detour_open(&state->detour, step, 0, err);
}

static void close_per_key(struct step *step)
{
    release_tables(step);
    detour_close(&((struct per_key_state *)step->state)->detour, step->context);
}

const struct node_type per_key_node = {
    .name = "limit by key",
    .state_size = sizeof(struct per_key_state),
    .local_size = sizeof(struct per_key_local),
    .ordered = true,
    .open = open_per_key,
    .prepare = prepare_per_key,
    .push = push_per_key,
    .finish = finish_per_key,
    .close = close_per_key,
};
