/*
 * Rows stream through while a table can count those of each key. Once it may grow no more, rows of
 * new keys are sorted by key and counted in that order, and all that are kept are sorted back. A
 * tail, which counts from the end, goes that way from the start.
 */
#include "ops/per_key.h"

#include "algo/key_table.h"
#include "engine/replay.h"
#include "ops/row_keys.h"

#include <endian.h>
#include <inttypes.h>

struct per_key_params {
    enum per_key which;
    uint64_t rows;
    struct row_keys keys;
};

struct counter {
    struct key_table table;
    struct slab counts; /* of uint64_t, by id */
};

struct per_key_state {
    struct counter counter;
    size_t reserved;
    struct sorter *waiting; /* rows that are not yet counted, by key and then by place */
    struct sorter *kept;

    struct buf last_key; /* of the waiting rows that have been counted */
    uint64_t last_count;
};

struct per_key_local {
    const struct key *keys; /* from prepare */
};

static bool keeps(const struct per_key_params *params, uint64_t rows_before)
{
    return (rows_before < params->rows) != (params->which == PER_KEY_SKIP);
}

static void counter_release(struct counter *counter)
{
    key_table_release(&counter->table);
    slab_release(&counter->counts);
}

/* NULL where memory runs out. */
static uint32_t *counter_add(struct counter *counter, const struct key *keys, struct batch *batch)
{
    uint32_t *ids = ARENA_ARRAY(batch->arena, uint32_t, batch->count);

    return ids && key_table_add(&counter->table, keys, batch->count, ids) &&
                   slab_reserve(&counter->counts, counter->table.count * sizeof(uint64_t))
               ? ids
               : NULL;
}

/* Count the rows that have ids, and write the numbers of those to keep. `picks` may be `ids`. */
static size_t count_rows(const struct per_key_params *params, struct counter *counter,
                         const uint32_t *ids, size_t count, uint32_t *picks)
{
    uint64_t *counts = counter->counts.items;
    size_t kept = 0;

    for (size_t i = 0; i < count; i++) {
        bool keep = ids[i] != KEY_ABSENT && keeps(params, counts[ids[i]]++);

        picks[kept] = i;
        kept += keep;
    }
    return kept;
}

/* Waiting */

/* A row's place among those of its key, as a key itself; and the other way. */
static uint64_t place_of(const struct per_key_params *params, uint64_t position)
{
    return params->which == PER_KEY_TAIL ? ~position : position;
}

/* Each waits under its key's length, which is all ones for nil, its text, and its place. */
static const struct value *waiting_keys(const struct per_key_params *params, struct arena *arena,
                                        const struct key *keys, const uint32_t *picks,
                                        const struct keyed_rows *rows)
{
    struct value *values = ARENA_ARRAY(arena, struct value, rows->count);
    size_t room = rows->count * (sizeof(uint32_t) + sizeof(uint64_t));

    for (size_t i = 0; i < rows->count; i++)
        room += key_text(&keys[picks[i]]).len;
    char *to = values ? arena_alloc(arena, room) : NULL;

    for (size_t i = 0; to && i < rows->count; i++) {
        struct str text = key_text(&keys[picks[i]]);
        uint32_t len = key_is_nil(keys[picks[i]]) ? UINT32_MAX : text.len;
        uint64_t place = htobe64(place_of(params, rows->positions[i]));
        const char *start = to;

        to = copy_padded(mempcpy(to, &len, sizeof len), text.bytes, text.len);
        to = mempcpy(to, &place, sizeof place);
        values[i] = value_cell(str_between(start, to));
    }
    return to ? values : NULL;
}

/* Give some rows of the batch to a sorter: by their keys, or, with none, by position alone. */
static bool hand_over(struct step *step, struct worker *worker, struct batch batch,
                      const struct key *keys, const uint32_t *picks, size_t count)
{
    struct per_key_state *state = step->state;
    struct keyed_rows rows = { .first_position = worker->position };

    if (!count)
        return true;
    if (!keyed_rows_pick(&rows, batch.arena, picks, count) || !batch_pick(&batch, picks, count) ||
        (keys && !(rows.keys = waiting_keys(step->params, batch.arena, keys, picks, &rows))))
        return error_memory(&worker->error);
    return sorter_add_batch(keys ? state->waiting : state->kept, worker->id, rows, &batch,
                            &step->node->schema, &worker->error);
}

static bool start_waiting(struct step *step, struct error *err)
{
    struct per_key_state *state = step->state;

    return (state->waiting = sorter_open(step->context, (struct sorter_options){ 0 }, err)) &&
           (state->kept = sorter_open(step->context, (struct sorter_options){ 0 }, err));
}

static bool count_waiting(void *arg, const struct keyed_rows *rows, struct arena *arena,
                          struct error *err)
{
    const struct step *step = arg;
    struct per_key_state *state = step->state;
    uint64_t *positions = ARENA_ARRAY(arena, uint64_t, rows->count);
    struct value *kept = ARENA_ARRAY(arena, struct value, rows->count);
    struct str last = buf_str(&state->last_key);
    size_t count = 0;

    if (!positions || !kept)
        return error_memory(err);
    for (size_t i = 0; i < rows->count; i++) {
        struct str key = { rows->keys[i].bytes, rows->keys[i].len - sizeof(uint64_t) };

        state->last_count = str_equal(key, last) ? state->last_count + 1 : 0;
        last = key;
        positions[count] = place_of(step->params, be64toh(load_u64(key.bytes + key.len)));
        kept[count] = rows->rows[i];
        count += keeps(step->params, state->last_count);
    }
    state->last_key.len = 0;
    buf_add_str(&state->last_key, last);
    if (state->last_key.failed)
        return error_memory(err);
    return sorter_add(state->kept, 0, &(struct keyed_rows){ NULL, kept, positions, 0, count }, err);
}

/* Pushing */

static bool prepare_per_key(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct per_key_params *params = step->params;
    struct per_key_local *local = step_local(step, worker->id);
    const struct value **columns = row_keys_values(&params->keys, batch, &worker->error);

    if (!columns)
        return false;
    local->keys = keys_of(batch->arena, columns, params->keys.count, batch->count);
    return local->keys || error_memory(&worker->error);
}

/* Only a row in the tail of its own batch can be in that of the stream. */
static bool push_tail(struct step *step, struct worker *worker, struct batch *batch,
                      const struct key *keys)
{
    struct counter counter = { .table.borrows = true };
    uint32_t *ids = counter_add(&counter, keys, batch);
    uint64_t *counts = counter.counts.items;
    size_t first = batch->count;

    for (size_t i = batch->count; ids && i--;)
        if (keeps(step->params, counts[ids[i]]++))
            ids[--first] = i;
    counter_release(&counter);
    if (!ids)
        return error_memory(&worker->error);
    return hand_over(step, worker, *batch, keys, ids + first, batch->count - first);
}

static bool push_past_budget(struct step *step, struct worker *worker, struct batch *batch,
                             const struct key *keys)
{
    struct per_key_state *state = step->state;
    uint32_t *ids = ARENA_ARRAY(batch->arena, uint32_t, batch->count);
    uint32_t *absent = ARENA_ARRAY(batch->arena, uint32_t, batch->count);
    size_t count = 0;

    if (!ids || !absent)
        return error_memory(&worker->error);
    key_table_find(&state->counter.table, keys, batch->count, ids);
    for (size_t i = 0; i < batch->count; i++) {
        absent[count] = i;
        count += ids[i] == KEY_ABSENT;
    }
    return hand_over(step, worker, *batch, keys, absent, count) &&
           hand_over(step, worker, *batch, NULL, ids,
                     count_rows(step->params, &state->counter, ids, batch->count, ids));
}

static bool push_streaming(struct step *step, struct worker *worker, struct batch *batch,
                           const struct key *keys)
{
    struct per_key_state *state = step->state;
    struct counter *counter = &state->counter;
    uint32_t *ids = counter_add(counter, keys, batch);

    if (!ids || !batch_pick(batch, ids, count_rows(step->params, counter, ids, batch->count, ids)))
        return error_memory(&worker->error);
    size_t bytes = key_table_bytes(&counter->table, 0) + counter->table.count * sizeof(uint64_t);
    size_t more = max_size(bytes, state->reserved) - state->reserved;

    /* Half the budget is left to the sorters. */
    budget_force(step->context, more);
    state->reserved += more;
    return bytes <= step->context->memory / 2 || start_waiting(step, &worker->error);
}

static enum flow push_per_key(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct per_key_params *params = step->params;
    const struct key *keys = ((struct per_key_local *)step_local(step, worker->id))->keys;

    if (!((struct per_key_state *)step->state)->waiting)
        return flow_of(push_streaming(step, worker, batch, keys));
    bool ok =
        (params->which == PER_KEY_TAIL ? push_tail : push_past_budget)(step, worker, batch, keys);

    worker_positions(worker, batch->count);
    batch_clear(batch);
    return flow_of(ok);
}

static bool open_per_key(struct step *step, struct error *err)
{
    const struct per_key_params *params = step->params;

    step->ordered = params->which != PER_KEY_TAIL;
    return step->ordered || start_waiting(step, err);
}

static bool finish_per_key(struct step *step, struct error *err)
{
    struct per_key_state *state = step->state;

    return !state->waiting || !step_is_heard(step) ||
           (sorter_visit(state->waiting, count_waiting, step, err) &&
            step_drive_sorter(step, state->kept, NULL, err));
}

static void close_per_key(struct step *step)
{
    struct per_key_state *state = step->state;

    counter_release(&state->counter);
    budget_return(step->context, state->reserved);
    sorter_close(state->waiting);
    sorter_close(state->kept);
    buf_release(&state->last_key);
}

static void describe_per_key(const struct node *node, struct buf *out)
{
    static const char *const verbs[] = { "take", "skip", "tail" };
    const struct per_key_params *params = node->params;

    buf_printf(out, "%s %" PRIu64 " by ", verbs[params->which], params->rows);
    row_keys_describe(&params->keys, out);
}

static const struct node_type per_key_node = {
    .name = "per key",
    .state_size = sizeof(struct per_key_state),
    .local_size = sizeof(struct per_key_local),
    .open = open_per_key,
    .prepare = prepare_per_key,
    .push = push_per_key,
    .finish = finish_per_key,
    .close = close_per_key,
    .describe = describe_per_key,
};

bool bind_per_key(struct binder *binder, enum per_key which, uint64_t rows, const struct word *keys)
{
    struct per_key_params *params = BINDER_NEW(binder, struct per_key_params);

    if (!params)
        return false;
    *params = (struct per_key_params){ which, rows };
    return bind_row_keys(binder, keys, 0, &params->keys) &&
           bind_step(binder, &per_key_node, params);
}
