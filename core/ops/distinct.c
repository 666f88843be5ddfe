/*
 * distinct. Rows pass as they come, so long as a table of the keys seen fits the budget. Then that
 * table is frozen: it still drops the repeats that it knows, and all other rows go to a grouping,
 * which keeps the first of each key. Those follow at the end, in input order.
 */
#include "algo/key_table.h"
#include "engine/grouping.h"
#include "engine/replay.h"
#include "ops/ops.h"
#include "ops/row_keys.h"

struct distinct {
    struct key_table seen;
    size_t reserved;
    atomic_bool frozen;
    struct grouping *later;
    struct sorter *sorter;
};

/* Whether a row can be had back from its key. */
static bool keys_are_rows(const struct step *step)
{
    const struct row_keys *by = step->params;

    return step->node->schema.shape == SHAPE_LINES && by->count && !by->items->expr;
}

static const struct key *keys_of_batch(const struct row_keys *by, struct batch *batch,
                                       struct error *err)
{
    const struct value **columns = row_keys_values(by, batch, err);
    const struct key *keys =
        columns ? keys_of(batch->arena, columns, by->count, batch->count) : NULL;

    if (columns && !keys)
        error_memory(err);
    return keys;
}

/* Move the rows that the frozen table does not know from the batch to the grouping. */
static bool put_off(struct step *step, struct worker *worker, struct batch *batch,
                    const struct key *keys)
{
    struct distinct *state = step->state;
    size_t count = batch->count;
    uint32_t *picks = ARENA_ARRAY(batch->arena, uint32_t, count);
    struct value *texts = ARENA_ARRAY(batch->arena, struct value, count);

    if (!picks || !texts || !key_table_pick_new(&state->seen, keys, false, picks, &count) ||
        !batch_pick(batch, picks, count))
        return error_memory(&worker->error);
    for (size_t i = 0; i < count; i++)
        key_split(&keys[picks[i]], 1, &texts[i]);

    const struct value *column = texts;
    struct aggregate_rows whole = { batch, 0, count, { rows_encode(batch, &step->node->schema) } };
    struct grouping_rows rows = { batch, &column, false, count, worker_positions(worker, count),
                                  &whole };
    bool ok = whole.values[0] ? grouping_add(state->later, worker->id, &rows, &worker->error)
                              : error_memory(&worker->error);

    batch_clear(batch);
    return ok;
}

static bool distinct_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct key **keys = step_local(step, worker->id);

    *keys = keys_of_batch(step->params, batch, &worker->error);
    return *keys &&
           (!((struct distinct *)step->state)->frozen || put_off(step, worker, batch, *keys));
}

static bool freeze(struct step *step, struct error *err)
{
    static const struct aggregate *const first = &aggregate_first;
    struct distinct *state = step->state;

    state->later = grouping_open(step->context,
                                 (struct grouping_plan){ 1, &first, !keys_are_rows(step) }, err);
    state->frozen = state->later != NULL;
    return state->later;
}

static bool fits_budget(struct distinct *state, struct context *context)
{
    size_t bytes = key_table_bytes(&state->seen, 0);

    if (bytes > context->memory / 2 ||
        (bytes > state->reserved && !budget_reserve(context, bytes - state->reserved)))
        return false;
    state->reserved = max_size(bytes, state->reserved);
    return true;
}

static enum flow distinct_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct distinct *state = step->state;
    const struct key *keys = *(const struct key **)step_local(step, worker->id);

    if (state->frozen)
        return flow_of(put_off(step, worker, batch, keys));

    uint32_t *picks = ARENA_ARRAY(batch->arena, uint32_t, batch->count);
    size_t count = batch->count;

    if (!picks || !key_table_pick_new(&state->seen, keys, true, picks, &count) ||
        (count < batch->count && !batch_pick(batch, picks, count)))
        return flow_if_memory(worker, false);
    return flow_of(fits_budget(state, step->context) || freeze(step, &worker->error));
}

static bool sort_firsts(void *arg, unsigned worker, struct batch *groups, const uint64_t *positions,
                        struct error *err)
{
    struct keyed_rows rows = { NULL, groups->columns[groups->width - 1].values, positions,
                               .count = groups->count };

    return sorter_add(arg, worker, &rows, err);
}

static void forget_keys(struct step *step)
{
    struct distinct *state = step->state;

    key_table_release(&state->seen);
    budget_return(step->context, state->reserved);
    state->reserved = 0;
}

static bool distinct_finish(struct step *step, struct error *err)
{
    struct distinct *state = step->state;

    forget_keys(step);
    if (!state->frozen || !step_is_heard(step))
        return true;
    state->sorter = sorter_open(step->context, (struct sorter_options){ 0 }, err);
    if (!state->sorter || !grouping_finish(state->later, sort_firsts, state->sorter, err))
        return false;
    grouping_close(state->later);
    state->later = NULL;
    return step_drive_sorter(step, state->sorter, NULL, err);
}

static void distinct_close(struct step *step)
{
    struct distinct *state = step->state;

    forget_keys(step);
    grouping_close(state->later);
    sorter_close(state->sorter);
}

static void distinct_describe(const struct node *node, struct buf *out)
{
    buf_add_text(out, "by ");
    row_keys_describe(node->params, out);
}

static const struct node_type distinct_node = {
    .name = "distinct",
    .state_size = sizeof(struct distinct),
    .local_size = sizeof(const struct key *),
    .ordered = true,
    .costly = true,
    .prepare = distinct_prepare,
    .push = distinct_push,
    .finish = distinct_finish,
    .close = distinct_close,
    .describe = distinct_describe,
};

static bool distinct_bind(struct binder *binder, const struct stage *stage)
{
    const struct argument *keys = stage_option(stage, "--by");
    struct row_keys *by = BINDER_NEW(binder, struct row_keys);

    return by &&
           (keys->given ? bind_row_keys(binder, &keys->word, 0, by)
                        : bind_whole_keys(binder, by)) &&
           bind_step(binder, &distinct_node, by);
}

const struct op ops_distinct[] = {
    {
        .name = "distinct",
        .aliases = "uniq",
        .verb = true,
        .synopsis = "distinct",
        .help = "Keep the first of each row, in order. The input need not be sorted.",
        .examples = { { "ib ia ib ic ia | distinct", "b\na\nc\n" },
                      { "i[tea 3] i[rice 10] i[tea 4] | distinct --by A", "tea\t3\nrice\t10\n" } },
        .options = { { "--by", ARGUMENT_EXPRS, "Keep the first row of each of these keys." } },
        .bind = distinct_bind,
    },
    { 0 },
};
