/*
 * A filter ahead of a sort whose repeated rows will be dropped, as in `g u`. Each worker drops the
 * rows whose key it has seen.
 *
 * It may pass any row, since the operators above it do the rest. So a worker stops adding keys when
 * its table is full, and stops looking when few rows are dropped.
 */
#include "algo/hash/key_table.h"
#include "exec/early_trial.h"
#include "exec/executors.h"
#include "exec/row_keys.h"

enum { TABLE_BYTES_MAX = 64 << 20 };

struct seen {
    struct key_table keys;
    size_t reserved;
    bool full;
    struct early_trial trial;
};

static void release(struct seen *seen, struct context *context)
{
    key_table_release(&seen->keys);
    budget_return(context, seen->reserved);
    seen->reserved = 0;
}

static enum flow early_distinct_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct early_limit *limit = step->params;
    struct context *context = step->context;
    struct seen *seen = step_local(step, worker->id);
    size_t kept = batch->count;

    if (seen->trial.has_failed)
        return FLOW_MORE;

    const struct key *keys = row_keys_of(&limit->keys, batch, &worker->error);
    uint32_t *selection = ARENA_ARRAY(batch->arena, uint32_t, batch->count);

    if (!keys)
        return FLOW_FAILED;
    if (!selection || !key_table_pick_new(&seen->keys, keys, !seen->full, selection, &kept))
        return flow_if_memory(worker, false);
    if (!seen->full)
        seen->full =
            !budget_grow(context, &seen->reserved, key_table_bytes(&seen->keys),
                         min_size(TABLE_BYTES_MAX, context->memory / 4 / context->threads));
    early_trial_count(&seen->trial, batch->count, batch->count - kept, seen->full);
    if (seen->trial.has_failed)
        release(seen, context);
    return flow_if_memory(worker, kept == batch->count || batch_pick(batch, selection, kept));
}

static void early_distinct_close(struct step *step)
{
    for (unsigned w = 0; w < step->context->threads; w++)
        release(step_local(step, w), step->context);
}

const struct node_type early_distinct_node = {
    .name = "early take",
    .local_size = sizeof(struct seen),
    .push = early_distinct_push,
    .close = early_distinct_close,
};
