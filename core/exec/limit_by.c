/*
 * LIMIT BY: keep or skip the first n rows of each key, or keep the last n, in input order.
 *
 * Rows stream through while a hash table can count the rows of each key. Once the table is full,
 * rows are deferred (see deferred_rows.h), and a row is dropped if it gets a result. The table
 * still decides for the keys that it has. A tail, which counts from the end, defers from the start.
 */
#include "exec/limit_by.h"

#include "algo/hash/near_keys.h"
#include "engine/deferred_rows.h"
#include "exec/executors.h"
#include "exec/row_keys.h"

struct per_key_state {
    struct key_table table;
    struct deferred_rows deferred;
    struct slab
        taken; /* only where the table was given: a uint8_t for each key, of its rows so far */
};

struct per_key_local {
    const struct key *keys; /* from prepare */
    uint32_t *ids;          /* likewise, where the table was given */
    struct probes probes;   /* if prepare found the table frozen; else they have no keys */
    struct key_table table; /* for a tail's batch */
    struct key_cache seen;  /* by this worker, where only first rows are kept */
};

/* Counting */

/* To keep only the first row of each key is DISTINCT ON, for which the table needs no counts. */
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
    uint32_t *selection = ARENA_ARRAY(arena, uint32_t, *count);
    size_t kept = 0;

    if (selection && wants_firsts(params))
        return key_table_pick_new(table, keys, true, selection, count) ? selection : NULL;
    if (!selection || !key_table_add(table, keys, *count, selection))
        return NULL;
    for (size_t i = 0; i < *count; i++) {
        bool keep = keeps(params, (*count_of(table, selection[i]))++);

        selection[kept] = (uint32_t)i;
        kept += keep;
    }
    *count = kept;
    return selection;
}

/*
 * Select the rows in their key's tail. The table must have counted these rows and all later ones.
 */
static uint32_t *count_down(const struct per_key_params *params, struct key_table *table,
                            const struct key *keys, size_t *count, struct arena *arena)
{
    uint32_t *selection = ARENA_ARRAY(arena, uint32_t, *count);
    size_t kept = 0;

    if (!selection)
        return NULL;
    key_table_find(table, keys, *count, selection);
    for (size_t i = 0; i < *count; i++) {
        bool keep = keeps(params, --*count_of(table, selection[i]));

        selection[kept] = (uint32_t)i;
        kept += keep;
    }
    *count = kept;
    return selection;
}

static bool put_verdict(struct spill_stream *results, bool keep, struct error *err)
{
    return keep ? results_end(results, err)
                : results_add_one(results, (struct str){ value_no_text, 0 }, err);
}

/* A table that was given */

void limit_by_expect(struct step *step, const struct row_keys *by, struct key_table *keys,
                     size_t *reserved)
{
    const struct per_key_params *params = step->params;
    struct per_key_state *state = step->state;

    if (params->keys.items != by->items || params->which != PER_KEY_TAKE ||
        params->rows > UINT8_MAX || !slab_reserve(&state->taken, keys->count))
        return;
    state->table = *keys;
    state->deferred.reserved = *reserved;
    *keys = (struct key_table){ 0 };
    *reserved = 0;
}

static bool find_expected(const struct key_table *table, struct per_key_local *local,
                          struct batch *batch, struct error *err)
{
    local->ids = ARENA_ARRAY(batch->arena, uint32_t, batch->count);
    if (!local->ids)
        return error_memory(err);
    key_table_find(table, local->keys, batch->count, local->ids);
    return !any_absent(local->ids, batch->count) ||
           error_failed(err, "a key has changed while its rows were sorted");
}

/* Turn the rows' ids into the selection of those to keep. False where memory runs out. */
static bool take_expected(uint64_t most, uint8_t *restrict taken, uint32_t *ids,
                          struct batch *batch)
{
    size_t kept = 0;

    for (uint32_t row = 0; row < batch->count; row++) {
        bool keep = taken[ids[row]] < most;

        taken[ids[row]] += keep;
        ids[kept] = row;
        kept += keep;
    }
    return kept == batch->count || batch_pick(batch, ids, kept);
}

/* Pushing */

static bool pick_rows(struct batch *batch, const struct key **keys, const uint32_t *selection,
                      size_t count)
{
    if (count == batch->count)
        return true;
    *keys = keys_pick(batch->arena, *keys, selection, count);
    return *keys && batch_pick(batch, selection, count);
}

/* A row can be in its key's tail in the whole input only if it is so in its own batch. */
static bool drop_all_but_tails(const struct per_key_params *params, struct per_key_local *local,
                               struct batch *batch)
{
    size_t count = batch->count;

    key_table_clear(&local->table);
    if (!count_rows(params, &local->table, local->keys, &(size_t){ count }, batch->arena))
        return false;

    uint32_t *selection = count_down(params, &local->table, local->keys, &count, batch->arena);

    return selection && pick_rows(batch, &local->keys, selection, count);
}

static bool drop_known(struct key_table *table, struct per_key_local *local, struct batch *batch)
{
    size_t count = batch->count;
    uint32_t *selection = ARENA_ARRAY(batch->arena, uint32_t, count);

    return selection && key_table_pick_new(table, local->keys, false, selection, &count) &&
           pick_rows(batch, &local->keys, selection, count);
}

/* Once the table's keys are frozen, this much needs no turn. False where memory runs out. */
static bool prefilter(struct step *step, struct per_key_local *local, struct batch *batch)
{
    const struct per_key_params *params = step->params;
    struct per_key_state *state = step->state;

    if (params->which != PER_KEY_TAIL && !wants_firsts(params))
        return probes_for_absent(&local->probes, &state->table, local->keys, batch->count,
                                 batch->arena);

    bool ok = wants_firsts(params) ? drop_known(&state->table, local, batch)
                                   : drop_all_but_tails(params, local, batch);

    local->probes = probes_for_all(local->keys, batch->count);
    return ok;
}

/* A worker takes its batches in input order, so a key that it has seen is no longer first. */
static bool drop_seen(const struct step *step, struct key_cache *seen, struct batch *batch)
{
    const struct row_keys *keys = &((const struct per_key_params *)step->params)->keys;
    struct key_vectors vectors;
    uint32_t *cells = ARENA_ARRAY(batch->arena, uint32_t, batch->count);
    uint32_t *ids = ARENA_ARRAY(batch->arena, uint32_t, batch->count);
    size_t count;

    if (seen->is_off || !cells || !ids || !row_keys_vectors(keys, batch, &vectors) ||
        !key_cache_find(seen, vectors, step->context->memory / 16 / step->context->threads, cells,
                        ids, batch->arena))
        return true;

    const uint32_t *fresh = absent_rows(ids, batch->count, &count, batch->arena);

    for (size_t i = 0; fresh && i < count; i++)
        key_cache_fill(seen, cells[fresh[i]], 0);
    return fresh && batch_pick(batch, fresh, count);
}

static bool prepare_per_key(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct per_key_params *params = step->params;
    struct per_key_state *state = step->state;
    struct per_key_local *local = step_local(step, worker->id);

    local->probes.items.keys = NULL;
    if (wants_firsts(params) && !drop_seen(step, &local->seen, batch))
        return error_memory(&worker->error);
    if (!batch->count)
        return true;
    if (!(local->keys = row_keys_of(&params->keys, batch, &worker->error)))
        return false;
    if (state->taken.items)
        return find_expected(&state->table, local, batch, &worker->error);
    return !state->deferred.active ||
           ((prefilter(step, local, batch) || error_memory(&worker->error)) &&
            deferred_prepare(&state->deferred, worker, batch));
}

/* Decide for the rows whose keys are in the table, and make probes of the others. */
static bool defer_rows(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct per_key_params *params = step->params;
    struct per_key_state *state = step->state;
    struct per_key_local *local = step_local(step, worker->id);
    struct spill_stream *results = deferred_direct_results(&state->deferred);

    if (!local->probes.items.keys && !prefilter(step, local, batch))
        return error_memory(&worker->error);

    const uint32_t *ids = local->probes.ids;

    for (size_t row = 0; ids && row < batch->count; row++)
        if (ids[row] != KEY_ABSENT &&
            !put_verdict(results, keeps(params, (*count_of(&state->table, ids[row]))++),
                         &worker->error))
            return false;
    return deferred_add(&state->deferred, worker, batch, &local->probes);
}

static enum flow push_per_key(struct step *step, struct worker *worker, struct batch *batch)
{
    struct per_key_state *state = step->state;
    const struct per_key_local *local = step_local(step, worker->id);
    const struct per_key_params *params = step->params;
    size_t count = batch->count;

    if (state->taken.items)
        return flow_if_memory(worker,
                              take_expected(params->rows, state->taken.items, local->ids, batch));
    if (state->deferred.active)
        return flow_of(defer_rows(step, worker, batch));

    const uint32_t *selection =
        count_rows(params, &state->table, local->keys, &count, batch->arena);

    if (!selection || (count < batch->count && !batch_pick(batch, selection, count)))
        return flow_if_memory(worker, false);
    return flow_of(
        deferred_table_fits(&state->deferred, step->context, key_table_bytes(&state->table)) ||
        deferred_open(&state->deferred, step, 0, &worker->error));
}

/* Finishing */

/* A pass over a partition. A tail takes two: one to count, and one to count down. */
struct pass {
    const struct per_key_params *params;
    bool down;
};

static bool resolve_block(void *arg, struct lookup_partition *partition)
{
    struct pass *pass = arg;
    size_t rows = partition->block.count, kept = rows;
    const uint32_t *selection = (pass->down ? count_down : count_rows)(
        pass->params, partition->table, partition->block.keys, &kept, &partition->arena);

    if (!selection)
        return error_memory(partition->error);
    lookup_partition_check_size(partition, partition->table->count,
                                key_table_bytes(partition->table));
    if (pass->params->which == PER_KEY_TAIL && !pass->down)
        return true;
    for (size_t row = 0, next = 0; row < rows; row++) {
        bool keep = next < kept && selection[next] == row;

        next += keep;
        if (!put_verdict(partition->results, keep, partition->error))
            return false;
    }
    return true;
}

static bool resolve_partition(void *step, struct lookup_partition *partition)
{
    const struct per_key_params *params = ((struct step *)step)->params;

    partition->table->payload = payload_of(params);
    return lookup_partition_scan(partition, resolve_block, &(struct pass){ params }) &&
           (params->which != PER_KEY_TAIL ||
            lookup_partition_scan(partition, resolve_block, &(struct pass){ params, true }));
}

static void release_tables(struct step *step)
{
    struct per_key_state *state = step->state;

    key_table_release(&state->table);
    slab_release(&state->taken);
    for (unsigned w = 0; w < step->context->threads; w++) {
        struct per_key_local *local = step_local(step, w);

        key_table_release(&local->table);
        key_cache_release(&local->seen);
    }
}

static bool finish_per_key(struct step *step, struct error *err)
{
    const struct per_key_params *params = step->params;
    struct per_key_state *state = step->state;
    const struct key_table *table = &state->table;

    if (wants_firsts(params) && row_keys_may_be_near(&params->keys) &&
        !note_near_keys((struct near_keys){ step->context, params->keys.count, &table, 1 }))
        return error_memory(err);
    release_tables(step);
    return step_resolve_deferred(step, &state->deferred, resolve_partition, err) &&
           step_drive_deferred(step, &state->deferred, COLLECT_UNMATCHED, NULL, err);
}

static bool open_per_key(struct step *step, struct error *err)
{
    const struct per_key_params *params = step->params;
    struct per_key_state *state = step->state;

    state->table.payload = payload_of(params);
    for (unsigned w = 0; w < step->context->threads; w++)
        ((struct per_key_local *)step_local(step, w))->table.payload = state->table.payload;
    return params->which != PER_KEY_TAIL || deferred_open(&state->deferred, step, 0, err);
}

static void close_per_key(struct step *step)
{
    release_tables(step);
    deferred_close(&((struct per_key_state *)step->state)->deferred, step->context);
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
