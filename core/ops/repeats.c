/*
 * What `g u` becomes. Ahead of the sort, each worker drops the rows that it remembers. It stops
 * learning when its table is full, and stops looking when that no longer pays. The sort and the `u`
 * that follow do the rest.
 */
#include "algo/key_table.h"
#include "ops/sort.h"
#include "ops/tally.h"

enum {
    THIN_BYTES_MAX = 64 << 20,
    THIN_TRIAL_ROWS = 1 << 18,
    THIN_LEAST_GAIN = 32, /* while it learns, one row in this many must be a repeat */
};

struct thinner {
    struct key_table seen;
    size_t reserved, rows, dropped;
    bool full, idle;
};

static void judge(struct thinner *thinner, struct context *context)
{
    size_t bytes = key_table_bytes(&thinner->seen);

    if (!thinner->full && bytes > thinner->reserved) {
        thinner->full = bytes > min_size(THIN_BYTES_MAX, context->memory / 4 / context->threads) ||
                        !budget_reserve(context, bytes - thinner->reserved);
        thinner->reserved = thinner->full ? thinner->reserved : bytes;
    }
    if (thinner->rows < THIN_TRIAL_ROWS)
        return;
    thinner->idle = thinner->dropped < thinner->rows / (thinner->full ? 4 : THIN_LEAST_GAIN);
    thinner->rows = thinner->dropped = 0;
}

static void forget(struct thinner *thinner, struct context *context)
{
    key_table_release(&thinner->seen);
    budget_return(context, thinner->reserved);
    thinner->reserved = 0;
}

static enum flow thin_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct thinner *thinner = step_local(step, worker->id);

    if (thinner->idle)
        return FLOW_MORE;

    const struct value *rows = batch_rows(batch);
    const struct key *keys = rows ? keys_of(batch->arena, &rows, 1, batch->count) : NULL;
    uint32_t *picks = ARENA_ARRAY(batch->arena, uint32_t, batch->count);
    size_t kept = batch->count;

    if (!keys || !picks || !key_table_pick_new(&thinner->seen, keys, !thinner->full, picks, &kept))
        return flow_if_memory(worker, false);
    thinner->rows += batch->count;
    thinner->dropped += batch->count - kept;
    judge(thinner, step->context);
    if (thinner->idle)
        forget(thinner, step->context);
    return flow_if_memory(worker, kept == batch->count || batch_pick(batch, picks, kept));
}

static void thin_close(struct step *step)
{
    for (unsigned w = 0; w < step->context->threads; w++)
        forget(step_local(step, w), step->context);
}

static const struct node_type thin_node = {
    .name = "drop known repeats",
    .local_size = sizeof(struct thinner),
    .push = thin_push,
    .close = thin_close,
};

bool rewrite_sorted_first(struct binder *binder)
{
    const struct node *first = binder->head, *sort = first->input;

    if (!sort_gathers_equal_rows(sort) || (sort->input && sort->input->type == &thin_node))
        return true;
    binder->head = sort->input;
    return bind_step(binder, &thin_node, NULL) && bind_node(binder, *sort) &&
           bind_node(binder, *first);
}
