/*
 * A filter for top-k by key, ahead of the sort that feeds it. Each worker keeps, for each key, the
 * prefixes of the least sort keys that it has seen, and drops a row whose sort key lies past k of
 * them. With no order, as for `g u`, it drops the rows whose key it has seen.
 * Where the first sort key is a typed vector, its ranks stand in for the sort keys.
 *
 * It may pass any row, since the sort and the limit above it do the rest. So a worker stops adding
 * keys when its table is full, and stops looking when few rows are dropped.
 */
#include "algo/hash/key_table.h"
#include "exec/executors.h"
#include "exec/row_keys.h"
#include "exec/sort.h"
#include "exec/top_cutoff.h"

enum {
    TABLE_BYTES_MAX = 64 << 20,
    PREFETCH_AHEAD = 16,
    TRIAL_ROWS = 1 << 18,
    LEAST_GAIN = 32,     /* while keys are added, one row in this many must be dropped */
    LEAST_FULL_GAIN = 4, /* and once the table is full, one in this many */
};

struct candidates {
    struct key_table keys; /* the payload is k scores, from the lowest */
    size_t reserved, rows, dropped;
    bool full, idle;
    bool has_scores;
    enum rank_kind scored_by; /* RANKS_UNSEEN for sort keys. Other scores cannot be compared */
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

/* Give each row its key's id, or KEY_ABSENT if the table is full and lacks it. */
static bool find_keys(const struct early_limit *limit, struct candidates *seen, struct batch *batch,
                      uint32_t *ids, struct error *err)
{
    const struct key *keys = row_keys_of(&limit->keys, batch, err);

    if (keys && seen->full)
        key_table_find(&seen->keys, keys, batch->count, ids);
    return keys &&
           (seen->full || key_table_add(&seen->keys, keys, batch->count, ids) || error_memory(err));
}

/* The same, but only the keys that a direct index lacks are read. */
static bool find_ids(const struct early_limit *limit, struct candidates *seen, struct batch *batch,
                     uint32_t *ids, struct error *err)
{
    struct vector integers;
    struct batch rest = *batch;
    size_t count;

    if (!row_keys_vector(&limit->keys, batch, VECTOR_INTEGER, &integers) ||
        !direct_index_update(&seen->keys))
        return find_keys(limit, seen, batch, ids, err);
    direct_index_find(&seen->keys.direct, &integers, batch->count, ids);

    const uint32_t *absent = absent_rows(ids, batch->count, &count, batch->arena);
    uint32_t *found = ARENA_ARRAY(batch->arena, uint32_t, count);

    if (!absent || !found || !batch_pick(&rest, absent, count))
        return error_memory(err);
    if (count && !find_keys(limit, seen, &rest, found, err))
        return false;
    for (size_t i = 0; i < count; i++)
        ids[absent[i]] = found[i];
    return true;
}

/* Whether a score is among the k highest so far, or within the slack of them; if so, it joins them.
 */
static inline bool enter(text_prefix *scores, size_t k, text_prefix score, unsigned slack)
{
    size_t at = 0;

    if (score < scores[0])
        return score + slack >= scores[0];
    for (; at + 1 < k && scores[at + 1] < score; at++)
        scores[at] = scores[at + 1];
    scores[at] = score;
    return true;
}

/* What a batch's rows are scored by: their sort keys, or else their ranks. */
struct scoring {
    const struct value *keys;
    text_prefix flip;
    struct ranks ranks;
};

/* A row that sorts earlier scores higher, so the zeros of a new key bar no row. */
static inline text_prefix score_of(const struct scoring *scoring, size_t row)
{
    if (scoring->keys)
        return text_prefix_of(value_str(scoring->keys[row])) ^ scoring->flip;

    double rank = rank_at(&scoring->ranks, row);
    uint64_t bits = load_u64(&rank);

    return bits >> 63 ? bits : bits ^ INT64_MAX;
}

/* Turn the ids of *count rows into the selection of those to keep. */
static void pick_best(size_t k, struct key_table *table, struct scoring scoring, uint32_t *ids,
                      size_t *count)
{
    unsigned slack = scoring.keys ? 0 : (unsigned)(RANK_SLACK * 0x1p53) + 1; /* in last places */
    size_t kept = 0, rows = *count;

    for (uint32_t row = 0; row < rows; row++) {
        uint32_t id = ids[row], ahead = ids[min_size(row + PREFETCH_AHEAD, rows - 1)];

        __builtin_prefetch(key_table_payload(table, ahead + (ahead == KEY_ABSENT)));
        ids[kept] = row;
        kept += id == KEY_ABSENT ||
                enter(key_table_payload(table, id), k, score_of(&scoring, row), slack);
    }
    *count = kept;
}

/* Leaves *count as it is if the rows cannot be scored as the earlier ones were. */
static bool select_best(const struct early_limit *limit, struct candidates *seen,
                        struct batch *batch, uint32_t *selection, size_t *count, struct error *err)
{
    struct scoring scoring = { .flip = limit->order->reversed ? 0 : ~(text_prefix)0 };
    bool may_rank = !seen->has_scores || seen->scored_by != RANKS_UNSEEN;
    enum rank_kind kind = may_rank && ranks_of(limit->order, batch, &scoring.ranks)
                              ? rank_kind_of(&scoring.ranks)
                              : RANKS_UNSEEN;

    if (seen->has_scores && kind != seen->scored_by)
        return true;
    if (kind == RANKS_UNSEEN && !sort_keys_with_ties(limit->order, batch, &scoring.keys, err))
        return false;
    if (kind == RANKS_UNSEEN && !scoring.keys)
        return true;
    seen->has_scores = true;
    seen->scored_by = kind;
    seen->keys.payload = limit->rows * sizeof(text_prefix);
    if (!find_ids(limit, seen, batch, selection, err))
        return false;
    pick_best(limit->rows, &seen->keys, scoring, selection, count);
    return true;
}

static bool select_new(const struct early_limit *limit, struct candidates *seen,
                       struct batch *batch, uint32_t *selection, size_t *count, struct error *err)
{
    const struct key *keys = row_keys_of(&limit->keys, batch, err);

    return keys && (key_table_pick_new(&seen->keys, keys, !seen->full, selection, count) ||
                    error_memory(err));
}

static enum flow early_limit_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct early_limit *limit = step->params;
    struct candidates *seen = step_local(step, worker->id);
    size_t kept = batch->count;

    if (seen->idle)
        return FLOW_MORE;

    uint32_t *selection = ARENA_ARRAY(batch->arena, uint32_t, batch->count);

    if (!selection)
        return flow_if_memory(worker, false);
    if (!(limit->order ? select_best : select_new)(limit, seen, batch, selection, &kept,
                                                   &worker->error))
        return FLOW_FAILED;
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
