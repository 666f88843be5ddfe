/*
 * Rows stream through while a table can count those of each key. Once it may grow no more, they
 * take a detour, on which a row that gets an answer is dropped. The table still answers for the
 * keys that it knows. A tail, which counts from the end, goes that way from the start.
 */
#include "ops/per_key.h"

#include "algo/key_table.h"
#include "engine/detour.h"
#include "ops/row_keys.h"

#include <inttypes.h>

struct per_key_params {
    enum per_key which;
    uint64_t rows;
    struct row_keys keys;
};

struct per_key_state {
    struct key_table table;
    size_t reserved;
    struct detour detour;
};

struct per_key_local {
    const struct key *keys; /* from prepare */
    uint32_t *ids;          /* in the table, if prepare found that frozen */
    struct key_table table; /* for a tail's batch, or for a partition */
    struct arena arena;
};

/* Counting */

/* It is then enough to know a key, and a table keeps no counts. */
static bool wants_firsts(const struct per_key_params *params)
{
    return params->which == PER_KEY_TAKE && params->rows == 1;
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
static uint32_t *count_down(const struct per_key_params *params, const struct key_table *table,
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
    return (keep || answers_add(answers, (struct str){ value_no_text, 0 }, err)) &&
           answers_end(answers, err);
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

/* What can be done out of turn, once the table is frozen. False where memory runs out. */
static bool screen(struct step *step, struct per_key_local *local, struct batch *batch)
{
    const struct per_key_params *params = step->params;
    struct per_key_state *state = step->state;
    size_t count = batch->count;

    if (!(local->ids = ARENA_ARRAY(batch->arena, uint32_t, count)))
        return false;
    if (params->which == PER_KEY_TAIL)
        return drop_all_but_tails(params, local, batch);
    if (wants_firsts(params))
        return key_table_pick_new(&state->table, local->keys, false, local->ids, &count) &&
               pick_rows(batch, &local->keys, local->ids, count);
    key_table_find(&state->table, local->keys, count, local->ids);
    return true;
}

static bool prepare_per_key(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct per_key_params *params = step->params;
    struct per_key_state *state = step->state;
    struct per_key_local *local = step_local(step, worker->id);

    local->ids = NULL;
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
    struct tape *answers = inquiry_own_answers(detour_inquiry(&state->detour, 0));
    struct error *err = &worker->error;

    if (!local->ids && !screen(step, local, batch))
        return error_memory(err);
    if (params->which == PER_KEY_TAIL || wants_firsts(params))
        return detour_ask(&state->detour, worker, batch, NULL,
                          &(struct partition_rows){ local->keys, .count = batch->count });

    uint32_t *asked = local->ids;
    struct partition_rows questions = { 0 };

    for (uint32_t row = 0; row < batch->count; row++) {
        uint32_t id = local->ids[row];

        if (id == KEY_ABSENT)
            asked[questions.count++] = row;
        else if (!answer_row(answers, keeps(params, (*count_of(&state->table, id))++), err))
            return false;
    }
    questions.keys = keys_pick(batch->arena, local->keys, asked, questions.count);
    return questions.keys ? detour_ask(&state->detour, worker, batch, asked, &questions)
                          : error_memory(err);
}

static enum flow push_per_key(struct step *step, struct worker *worker, struct batch *batch)
{
    struct per_key_state *state = step->state;
    const struct per_key_local *local = step_local(step, worker->id);
    size_t count = batch->count;

    if (state->detour.taken) {
        bool ok = put_off(step, worker, batch);

        batch_clear(batch);
        return flow_of(ok);
    }

    const uint32_t *picks =
        count_rows(step->params, &state->table, local->keys, &count, batch->arena);

    if (!picks || (count < batch->count && !batch_pick(batch, picks, count)))
        return flow_if_memory(worker, false);
    return flow_of(
        table_may_grow(step->context, &state->reserved, key_table_bytes(&state->table)) ||
        detour_open(&state->detour, step, false, &worker->error));
}

/* Finishing */

static bool answer_rows(struct tape *answers, size_t rows, const uint32_t *picks, size_t kept,
                        struct error *err)
{
    for (size_t row = 0, next = 0; row < rows; row++) {
        bool keep = next < kept && picks[next] == row;

        next += keep;
        if (!answer_row(answers, keep, err))
            return false;
    }
    return true;
}

/* A tail takes two passes: one to count, and one to count down. */
static bool pass_over(const struct step *step, struct docket *docket, bool down, struct error *err)
{
    const struct per_key_params *params = step->params;
    struct per_key_local *local = step_local(step, docket->worker);
    bool answers = down || params->which != PER_KEY_TAIL;

    for (size_t block = 0; block < docket->blocks && !docket->too_large; block++) {
        struct partition_rows rows;

        arena_reset(&local->arena);
        if (!docket_read(docket, block, &local->arena, &rows, err))
            return false;

        size_t kept = rows.count;
        const uint32_t *picks =
            down ? count_down(params, &local->table, rows.keys, &kept, &local->arena)
                 : count_rows(params, &local->table, rows.keys, &kept, &local->arena);

        if (!picks)
            return error_memory(err);
        if (answers && !answer_rows(docket->answers, rows.count, picks, kept, err))
            return false;
        docket_weigh(docket, local->table.count, key_table_bytes(&local->table));
    }
    return true;
}

static bool solve_docket(void *arg, struct docket *docket, struct error *err)
{
    const struct step *step = arg;
    const struct per_key_params *params = step->params;
    struct per_key_local *local = step_local(step, docket->worker);

    key_table_clear(&local->table);

    bool ok = pass_over(step, docket, false, err) &&
              (params->which != PER_KEY_TAIL || pass_over(step, docket, true, err));

    if (docket->too_large)
        key_table_release(&local->table);
    return ok;
}

static void release_tables(struct step *step)
{
    struct per_key_state *state = step->state;

    key_table_release(&state->table);
    budget_return(step->context, state->reserved);
    state->reserved = 0;
    for (unsigned w = 0; w < step->context->threads; w++) {
        struct per_key_local *local = step_local(step, w);

        key_table_release(&local->table);
        arena_release(&local->arena);
    }
}

static bool finish_per_key(struct step *step, struct error *err)
{
    struct per_key_state *state = step->state;

    release_tables(step);
    if (!state->detour.taken || !step_is_heard(step))
        return true;
    if (!inquiry_solve(detour_inquiry(&state->detour, 0), solve_docket, step, err))
        return false;
    release_tables(step);
    return step_drive_detour(step, &state->detour, COLLECT_UNANSWERED, NULL, err);
}

static bool open_per_key(struct step *step, struct error *err)
{
    const struct per_key_params *params = step->params;
    struct per_key_state *state = step->state;

    state->table.payload = wants_firsts(params) ? 0 : sizeof(uint64_t);
    for (unsigned w = 0; w < step->context->threads; w++)
        ((struct per_key_local *)step_local(step, w))->table.payload = state->table.payload;
    return params->which != PER_KEY_TAIL || detour_open(&state->detour, step, false, err);
}

static void close_per_key(struct step *step)
{
    release_tables(step);
    detour_close(&((struct per_key_state *)step->state)->detour);
}

static void describe_per_key(const struct node *node, struct buf *out)
{
    static const char *const verbs[] = { "take", "skip", "tail" };
    const struct per_key_params *params = node->params;

    if (!wants_firsts(params))
        buf_printf(out, "%s %" PRIu64 " ", verbs[params->which], params->rows);
    buf_add_text(out, "by ");
    row_keys_describe(&params->keys, out);
}

#define PER_KEY_NODE                                                                               \
    .state_size = sizeof(struct per_key_state), .local_size = sizeof(struct per_key_local),        \
    .ordered = true, .open = open_per_key, .prepare = prepare_per_key, .push = push_per_key,       \
    .finish = finish_per_key, .close = close_per_key, .describe = describe_per_key

static const struct node_type per_key_node = { "per key", PER_KEY_NODE };
static const struct node_type distinct_node = { "distinct", PER_KEY_NODE, .costly = true };

bool bind_per_key(struct binder *binder, enum per_key which, uint64_t rows, const struct word *keys)
{
    struct per_key_params *params = BINDER_NEW(binder, struct per_key_params);

    if (!params)
        return false;
    *params = (struct per_key_params){ which, rows };
    return (keys ? bind_row_keys(binder, keys, 0, &params->keys)
                 : bind_whole_keys(binder, &params->keys)) &&
           bind_step(binder, wants_firsts(params) ? &distinct_node : &per_key_node, params);
}
