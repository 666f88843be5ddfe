/*
 * A filter for top-k by key, ahead of the sort that feeds it. Each worker keeps, for each key, the
 * prefixes of the least sort keys that it has seen, and drops a row whose sort key lies past k of
 * them. With no order, as for `g u`, it drops the rows whose key it has seen.
 *
 * It may pass any row, since the sort and the limit above it do the rest. So a worker stops adding
 * keys when its table is full, and stops looking when few rows are dropped.
 */
#include "algo/hash/key_table.h"
#include "exec/executors.h"
#include "exec/row_keys.h"
#include "exec/sort.h"
#include "expr/predicate.h"

enum {
    TABLE_BYTES_MAX = 64 << 20,
    TRIAL_ROWS = 1 << 18,
    LEAST_GAIN = 32,     /* while keys are added, one row in this many must be dropped */
    LEAST_FULL_GAIN = 4, /* and once the table is full, one in this many */
};

struct candidates {
    struct key_table keys; /* the payload is k scores, from the lowest */
    size_t reserved, rows, dropped;
    bool full, idle;
};

static void release(struct candidates *seen, struct context *context)
{
    key_table_release(&seen->keys);
    budget_return(context, seen->reserved);
    seen->reserved = 0;
}

/* Charge the table to the budget, and after each trial decide whether filtering still pays. */
static void adapt(struct candidates *seen, struct context *context)
{
    size_t bytes = key_table_bytes(&seen->keys);

    if (!seen->full && bytes > seen->reserved) {
        seen->full = bytes > min_size(TABLE_BYTES_MAX, context->memory / 4 / context->threads) ||
                     !budget_reserve(context, bytes - seen->reserved);
        seen->reserved = seen->full ? seen->reserved : bytes;
    }
    if (seen->rows < TRIAL_ROWS)
        return;
    seen->idle = seen->dropped < seen->rows / (seen->full ? LEAST_FULL_GAIN : LEAST_GAIN);
    seen->rows = seen->dropped = 0;
    if (seen->idle)
        release(seen, context);
}

/* Whether a score is among the k highest so far, ties included; if so, it joins them. */
static bool enter(text_prefix *scores, size_t k, text_prefix score)
{
    size_t at = 0;

    if (score < scores[0])
        return false;
    for (; at + 1 < k && scores[at + 1] < score; at++)
        scores[at] = scores[at + 1];
    scores[at] = score;
    return true;
}

/* A row that sorts earlier scores higher, so the zeros of a new key bar no row. */
static bool pick_best(const struct early_limit *limit, struct candidates *seen,
                      const struct key *keys, const struct value *order, uint32_t *selection,
                      size_t *count)
{
    text_prefix flip = limit->order->reversed ? 0 : ~(text_prefix)0;
    size_t kept = 0;

    seen->keys.payload = limit->rows * sizeof(text_prefix);
    if (seen->full)
        key_table_find(&seen->keys, keys, *count, selection);
    else if (!key_table_add(&seen->keys, keys, *count, selection))
        return false;
    for (uint32_t row = 0; row < *count; row++) {
        uint32_t id = selection[row];

        selection[kept] = row;
        kept += id == KEY_ABSENT || enter(key_table_payload(&seen->keys, id), limit->rows,
                                          text_prefix_of(value_str(order[row])) ^ flip);
    }
    *count = kept;
    return true;
}

static enum flow early_limit_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct early_limit *limit = step->params;
    struct candidates *seen = step_local(step, worker->id);
    const struct value *order = NULL;
    size_t kept = batch->count;

    if (seen->idle)
        return FLOW_MORE;

    const struct key *keys = row_keys_of(&limit->keys, batch, &worker->error);
    uint32_t *selection = ARENA_ARRAY(batch->arena, uint32_t, batch->count);

    if (!keys ||
        (limit->order && !sort_keys_with_ties(limit->order, batch, &order, &worker->error)))
        return FLOW_FAILED;
    if (limit->order && !order)
        return FLOW_MORE;
    if (!selection ||
        !(order ? pick_best(limit, seen, keys, order, selection, &kept)
                : key_table_pick_new(&seen->keys, keys, !seen->full, selection, &kept)))
        return flow_if_memory(worker, false);
    seen->rows += batch->count;
    seen->dropped += batch->count - kept;
    adapt(seen, step->context);
    return flow_if_memory(worker, kept == batch->count || batch_pick(batch, selection, kept));
}

static void early_limit_close(struct step *step)
{
    for (unsigned w = 0; w < step->context->threads; w++)
        release(step_local(step, w), step->context);
}

const struct node_type early_limit_node = {
    .name = "early take",
    .local_size = sizeof(struct candidates),
    .push = early_limit_push,
    .close = early_limit_close,
};
