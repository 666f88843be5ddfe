/*
 * A filter for top-k by key, ahead of the sort that feeds it. A row's score is a prefix of its sort
 * key, or its rank where the first sort key is a typed vector. One table, which all workers share,
 * has the k best scores of each key so far, and a row that scores below them is dropped.
 *
 * Most of the rows that pass are beaten by later ones. So they are held back until the input ends,
 * and only those that are still among the best go on to the sort, with their first positions. The
 * limit above the sort is then given the table, so that it need not make one in its ordered turns.
 *
 * It may pass any row, since the sort and the limit above it do the rest. So it stops adding keys
 * and holding rows when memory is short, and a worker stops looking when few rows are dropped.
 */
#include "algo/hash/key_table.h"
#include "batch/row_codec.h"
#include "engine/drive.h"
#include "exec/early_trial.h"
#include "exec/executors.h"
#include "exec/limit_by.h"
#include "exec/row_keys.h"
#include "exec/sort.h"
#include "exec/top_cutoff.h"

#include <stdalign.h>

enum {
    TABLE_BYTES_MAX = 256 << 20,
    PREFETCH_AHEAD = 8,
    BAR_BUSY = 1,
    UNSCORED = -1,
};

struct best {
    /* It is held for writing to add keys, and for reading to find them and to enter scores. */
    pthread_rwlock_t lock;
    struct key_table keys;
    size_t k;
    /* k for each key, from the lowest. They are no payload, so adding a key touches less memory. */
    struct slab scores;
    /*
     * An _Atomic uint64_t for each key: the upper half of the least score that may be kept. These
     * lie together, as most rows read nothing else. BAR_BUSY is a lock on the key's scores.
     */
    struct slab bars;
    size_t reserved;
    atomic_bool full;
    atomic_bool has_skipped; /* some rows, whose keys it may then lack */
    atomic_int scored_by; /* UNSCORED at first; then a rank_kind, or RANKS_UNSEEN for sort keys */
    bool may_hold;        /* held rows come out of order, which only a sort undoes */
};

/* Some rows of a batch that are held back. Their ids and their encoding follow their scores. */
struct held_batch {
    uint64_t position;
    size_t count, text_len;
    uint64_t scores[]; /* the upper halves */
};

struct lane {
    struct early_trial trial;
    struct slab held; /* of held batches, end to end */
    size_t len, reserved;
    bool is_full;
    size_t replayed;                /* bytes of them */
    const struct held_batch *claim; /* what this worker replays, from any lane */
};

/* Scores */

static inline text_prefix *scores_of(const struct best *best, size_t id)
{
    return (text_prefix *)best->scores.items + id * best->k;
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

    return (text_prefix)(bits ^ ((bits >> 63) - 1) >> 1) << 64;
}

/* Ranks that differ only in their last places may tie. */
static inline text_prefix least_kept(const struct scoring *scoring, text_prefix worst)
{
    text_prefix slack =
        scoring->keys ? 0 : (text_prefix)((unsigned)(RANK_SLACK * 0x1p53) + 1) << 64;

    return worst > slack ? worst - slack : 0;
}

/* Scores of different kinds do not compare, so *is_scored is set only for the first kind seen. */
static bool start_scoring(const struct sort_params *order, struct best *best, struct batch *batch,
                          struct scoring *scoring, bool *is_scored, struct error *err)
{
    *scoring = (struct scoring){ .flip = order->reversed ? 0 : ~(text_prefix)0 };

    int first = best->scored_by;
    int kind = first != RANKS_UNSEEN && ranks_of(order, batch, &scoring->ranks)
                   ? (int)rank_kind_of(&scoring->ranks)
                   : RANKS_UNSEEN;

    if (first != UNSCORED && kind != first)
        return true;
    if (kind == RANKS_UNSEEN && !sort_keys_with_ties(order, batch, &scoring->keys, err))
        return false;
    if (kind == RANKS_UNSEEN && !scoring->keys)
        return true;
    if (first == UNSCORED)
        atomic_compare_exchange_strong(&best->scored_by, &first, kind);
    *is_scored = best->scored_by == kind;
    return true;
}

/* Keys */

static SERIAL bool add_scored_keys(struct step *step, const struct key *keys, size_t count,
                                   bool are_integers, uint32_t *ids)
{
    struct best *best = step->state;
    size_t most = best->keys.count + count, score_bytes = best->k * sizeof(text_prefix);

    if (!slab_reserve(&best->bars, most * sizeof(uint64_t)) ||
        !slab_reserve(&best->scores, most * score_bytes) ||
        !key_table_add(&best->keys, keys, count, ids))
        return false;
    if (are_integers)
        direct_index_update(&best->keys);
    if (!budget_grow(step->context, &best->reserved,
                     key_table_bytes(&best->keys) +
                         best->keys.count * (sizeof(uint64_t) + score_bytes),
                     min_size(TABLE_BYTES_MAX, step->context->memory / 4)))
        best->full = true;
    return true;
}

/* Give each row its key's id, or KEY_ABSENT if the table is full and lacks it. */
static bool find_keys(struct step *step, struct batch *batch, bool are_integers, uint32_t *ids,
                      struct error *err)
{
    const struct early_limit *limit = step->params;
    struct best *best = step->state;
    const struct key *keys = row_keys_of(&limit->keys, batch, err);
    size_t count;

    if (!keys)
        return false;
    pthread_rwlock_rdlock(&best->lock);
    key_table_find(&best->keys, keys, batch->count, ids);
    pthread_rwlock_unlock(&best->lock);
    if (best->full || !any_absent(ids, batch->count))
        return true;

    const uint32_t *absent = absent_rows(ids, batch->count, &count, batch->arena);
    uint32_t *added = ARENA_ARRAY(batch->arena, uint32_t, count);

    keys = absent ? keys_pick(batch->arena, keys, absent, count) : NULL;
    if (!keys || !added)
        return error_memory(err);
    pthread_rwlock_wrlock(&best->lock);
    count = best->full ? 0 : count;

    bool ok = add_scored_keys(step, keys, count, are_integers, added);

    pthread_rwlock_unlock(&best->lock);
    for (size_t i = 0; ok && i < count; i++)
        ids[absent[i]] = added[i];
    return ok || error_memory(err);
}

/* The same, but only the keys that a direct index lacks are read. */
static bool find_ids(struct step *step, struct batch *batch, uint32_t *ids, struct error *err)
{
    const struct early_limit *limit = step->params;
    struct best *best = step->state;
    struct vector integers;
    struct batch rest = *batch;
    size_t count;

    if (!row_keys_vector(&limit->keys, batch, VECTOR_INTEGER, &integers))
        return find_keys(step, batch, false, ids, err);
    pthread_rwlock_rdlock(&best->lock);

    bool is_indexed = best->keys.direct.span;

    if (is_indexed)
        direct_index_find(&best->keys.direct, &integers, batch->count, ids);
    pthread_rwlock_unlock(&best->lock);
    if (!is_indexed)
        return find_keys(step, batch, true, ids, err);

    const uint32_t *absent = absent_rows(ids, batch->count, &count, batch->arena);
    uint32_t *found = ARENA_ARRAY(batch->arena, uint32_t, count);

    if (!absent || !found || !batch_pick(&rest, absent, count))
        return error_memory(err);
    if (count && !find_keys(step, &rest, true, found, err))
        return false;
    for (size_t i = 0; i < count; i++)
        ids[absent[i]] = found[i];
    return true;
}

/* Filtering */

/* Select the rows whose scores, as upper halves, reach their keys' bars. Gives how many. */
static size_t pass_bars(const struct best *best, const uint32_t *ids, const uint64_t *scores,
                        size_t count, uint32_t *restrict selection)
{
    _Atomic uint64_t *bars = best->bars.items;
    size_t kept = 0;

    for (size_t row = 0; row < count; row++) {
        uint64_t bar = ids[row] == KEY_ABSENT
                           ? 0
                           : atomic_load_explicit(&bars[ids[row]], memory_order_relaxed);

        selection[kept] = (uint32_t)row;
        kept += (scores[row] | BAR_BUSY) >= bar;
    }
    return kept;
}

/*
 * Put a score among its key's best if it belongs there, and tell whether to keep its row. A key
 * that another worker is changing is left alone, which only lets more rows pass.
 */
static inline bool enter(struct best *best, uint32_t id, const struct scoring *scoring, size_t row,
                         size_t *beaten)
{
    _Atomic uint64_t *bar = (_Atomic uint64_t *)best->bars.items + id;
    text_prefix *scores = scores_of(best, id), score = score_of(scoring, row);
    size_t k = best->k, at = 0;

    if (atomic_fetch_or_explicit(bar, BAR_BUSY, memory_order_acquire) & BAR_BUSY)
        return true;
    if (score > scores[0]) {
        *beaten += scores[0] != 0;
        for (; at + 1 < k && scores[at + 1] < score; at++)
            scores[at] = scores[at + 1];
        scores[at] = score;
    }

    text_prefix least = least_kept(scoring, scores[0]);

    atomic_store_explicit(bar, (uint64_t)(least >> 64) & ~(uint64_t)BAR_BUSY, memory_order_release);
    return score >= least;
}

/* The rows of a batch that may be among the best. */
struct candidates {
    uint32_t *ids;    /* of all its rows */
    uint64_t *scores; /* likewise: the upper halves */
    uint32_t *selection;
    size_t count;
    size_t beaten; /* how many earlier rows they have put out of the best */
};

static void select_best(struct best *best, struct scoring scoring, size_t rows,
                        struct candidates *found)
{
    const uint32_t *ids = found->ids;
    uint32_t *selection = found->selection;

    pthread_rwlock_rdlock(&best->lock);

    const uint64_t *bars = best->bars.items;
    uint64_t *restrict scores = found->scores;

    for (size_t row = 0; row < rows; row++) {
        __builtin_prefetch(bars + ids[row]);
        scores[row] = (uint64_t)(score_of(&scoring, row) >> 64);
    }

    size_t passed = pass_bars(best, ids, scores, rows, selection);

    for (size_t i = 0; i < passed; i++) {
        uint32_t row = selection[i],
                 ahead = ids[selection[min_size(i + PREFETCH_AHEAD, passed - 1)]];

        __builtin_prefetch(scores_of(best, ahead == KEY_ABSENT ? 0 : ahead), 1);
        selection[found->count] = row;
        found->count +=
            ids[row] == KEY_ABSENT || enter(best, ids[row], &scoring, row, &found->beaten);
    }
    /* Where the input rises, most rows are beaten within their own batch. */
    if (found->beaten > rows / 2)
        found->count = pass_bars(best, ids, scores, rows, selection);
    pthread_rwlock_unlock(&best->lock);
}

/* Holding rows back */

static uint32_t *ids_of(const struct held_batch *held)
{
    return (uint32_t *)(held->scores + held->count);
}

static char *text_of(const struct held_batch *held)
{
    return (char *)(ids_of(held) + held->count);
}

static size_t size_of(const struct held_batch *held)
{
    size_t size =
        sizeof *held + held->count * (sizeof(uint64_t) + sizeof(uint32_t)) + held->text_len;

    return (size + alignof(struct held_batch) - 1) & -alignof(struct held_batch);
}

/* Take the candidates out of the batch, if the budget has room. False where memory runs out. */
static bool hold(struct step *step, struct worker *worker, struct batch *batch,
                 const struct candidates *found)
{
    struct context *context = step->context;
    struct lane *lane = step_local(step, worker->id);
    struct str text = batch_encode(batch, &step->node->schema);
    struct held_batch head = { worker->position, batch->count, text.len };
    size_t len = lane->len + size_of(&head);

    if (!text.bytes)
        return false;
    if (!budget_grow(context, &lane->reserved, len, context->memory / 4 / context->threads)) {
        lane->is_full = true;
        return true;
    }
    if (!slab_reserve(&lane->held, len))
        return false;

    struct held_batch *held = memcpy((char *)lane->held.items + lane->len, &head, sizeof head);

    for (size_t i = 0; i < head.count; i++) {
        held->scores[i] = found->scores[found->selection[i]];
        ids_of(held)[i] = found->ids[found->selection[i]];
    }
    memcpy(text_of(held), text.bytes, text.len);
    lane->len = len;
    worker_positions(worker, batch->count);
    batch_clear(batch);
    return true;
}

struct replay {
    struct source source;
    struct step *step;
    unsigned lane;
};

static enum flow claim_held(struct source *source, struct worker *worker,
                            UNUSED struct batch *batch)
{
    struct replay *replay = (struct replay *)source;
    struct lane *own = step_local(replay->step, worker->id);

    for (; replay->lane < replay->step->context->threads; replay->lane++) {
        struct lane *lane = step_local(replay->step, replay->lane);

        if (lane->replayed < lane->len) {
            own->claim = (const struct held_batch *)((char *)lane->held.items + lane->replayed);
            lane->replayed += size_of(own->claim);
            return FLOW_MORE;
        }
    }
    return FLOW_DONE;
}

static enum flow read_held(struct source *source, struct worker *worker, struct batch *batch)
{
    const struct step *step = ((struct replay *)source)->step;
    const struct held_batch *held = ((struct lane *)step_local(step, worker->id))->claim;
    uint32_t *selection = ARENA_ARRAY(batch->arena, uint32_t, held->count);
    struct str text = { text_of(held), held->text_len };

    if (!selection)
        return flow_if_memory(worker, false);

    size_t kept = pass_bars(step->state, ids_of(held), held->scores, held->count, selection);

    worker->position = held->position;
    return flow_if_memory(worker,
                          !kept || (batch_decode(batch, &step->node->schema, text, held->count) &&
                                    batch_pick(batch, selection, kept)));
}

/* The executor */

static enum flow early_limit_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct early_limit *limit = step->params;
    struct best *best = step->state;
    struct lane *lane = step_local(step, worker->id);
    size_t rows = batch->count;
    struct scoring scoring;
    bool is_scored = false;

    if (!lane->trial.has_failed &&
        !start_scoring(limit->order, best, batch, &scoring, &is_scored, &worker->error))
        return FLOW_FAILED;
    if (!is_scored) {
        best->has_skipped = true;
        early_trial_count(&lane->trial, rows, 0, best->full);
        return FLOW_MORE;
    }

    struct candidates found = { ARENA_ARRAY(batch->arena, uint32_t, rows),
                                ARENA_ARRAY(batch->arena, uint64_t, rows),
                                ARENA_ARRAY(batch->arena, uint32_t, rows) };
    bool holds = best->may_hold && !lane->is_full;

    if (!found.ids || !found.scores || !found.selection)
        return flow_if_memory(worker, false);
    if (!find_ids(step, batch, found.ids, &worker->error))
        return FLOW_FAILED;
    select_best(best, scoring, rows, &found);
    early_trial_count(&lane->trial, rows, rows - found.count + (holds ? found.beaten : 0),
                      best->full);
    if (found.count < rows && !batch_pick(batch, found.selection, found.count))
        return flow_if_memory(worker, false);
    return flow_if_memory(worker, !holds || !found.count || hold(step, worker, batch, &found));
}

/* Whether a step is all the input of the next, which is of that type. */
static bool alone_feeds(const struct step *step, const struct node_type *type)
{
    return step->next && step->next->node->type == type && step->next->node->input == step->node;
}

static bool early_limit_open(struct step *step, UNUSED struct error *err)
{
    const struct early_limit *limit = step->params;

    *(struct best *)step->state = (struct best){
        .lock = PTHREAD_RWLOCK_INITIALIZER,
        .k = limit->rows,
        .scored_by = UNSCORED,
        .may_hold = alone_feeds(step, &sort_node),
    };
    return true;
}

static void early_limit_close(struct step *step)
{
    struct best *best = step->state;

    for (unsigned w = 0; w < step->context->threads; w++) {
        struct lane *lane = step_local(step, w);

        slab_release(&lane->held);
        budget_return(step->context, lane->reserved);
        lane->reserved = 0;
    }
    key_table_release(&best->keys);
    slab_release(&best->bars);
    slab_release(&best->scores);
    budget_return(step->context, best->reserved);
    best->reserved = 0;
}

static bool early_limit_finish(struct step *step, struct error *err)
{
    const struct early_limit *limit = step->params;
    struct best *best = step->state;
    struct replay replay = { { claim_held, read_held }, step };
    bool ok = step_drive(step, &replay.source, err);

    if (best->may_hold && alone_feeds(step->next, &per_key_node) && !best->full &&
        !best->has_skipped)
        limit_by_expect(step->next->next, &limit->keys, &best->keys, &best->reserved);
    early_limit_close(step); /* The sort may want the memory. */
    return ok;
}

const struct node_type early_limit_node = {
    .name = "early take",
    .state_size = sizeof(struct best),
    .local_size = sizeof(struct lane),
    .open = early_limit_open,
    .push = early_limit_push,
    .finish = early_limit_finish,
    .close = early_limit_close,
};
