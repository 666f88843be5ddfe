/*
 * One pass in input order gives row_number, lag and running, and folds the other aggregates. If
 * there are any, or a lead, the rows are held meanwhile. A lead is a lag on a pass backwards.
 *
 *   the row's columns, or the record | a column for each call | the number of the row's key
 */
#include "ops/window.h"

#include "algo/key_table.h"
#include "algo/spool.h"
#include "engine/drive.h"
#include "expr/aggregate.h"

enum window_kind { WINDOW_NUMBER, WINDOW_LAG, WINDOW_LEAD, WINDOW_RUNNING, WINDOW_WHOLE };

struct window {
    enum window_kind kind;
    const struct expr_call *call;
    const struct aggregate *aggregate;
    uint64_t distance; /* of a lag or a lead */
    size_t offset;     /* of its state among those of a key */
};

struct windows {
    const struct expr_list *list, *keys;
    struct window *items;
    size_t count, stride;
    size_t first; /* the column of the first call */
    bool leads;
};

/* The last values of one key. */
struct delay {
    uint64_t next; /* the oldest, once there are as many as the distance */
    struct blob slots;
};

struct slot {
    struct value value;
    struct blob text;
    bool borrowed; /* from the batch in hand */
};

struct windowing {
    struct key_table table;
    struct slab states;
    struct pool pool;
    size_t reserved; /* of the budget */
    uint64_t rows;
    struct spool *held, *led;
};

/* What a worker has evaluated while it waited for its turn. */
struct arguments {
    bool ready;
    const struct key *keys;
    struct aggregate_rows *calls;
};

static bool evaluate(const struct windows *windows, struct eval *eval, struct arguments *arguments)
{
    const struct expr_list *keys = windows->keys;
    struct arena *arena = eval->batch->arena;
    const struct value **columns = ARENA_ARRAY(arena, const struct value *, keys->count);

    if (!columns || !(arguments->calls = ARENA_ZEROS(arena, struct aggregate_rows, windows->count)))
        return error_memory(eval->error);
    for (size_t i = 0; i < keys->count; i++)
        if (!(columns[i] = expr_values(eval, keys->items[i].expr)))
            return false;
    if (keys->count &&
        !(arguments->keys = keys_of(arena, columns, keys->count, eval->batch->count)))
        return error_memory(eval->error);
    for (size_t i = 0; i < windows->count; i++) {
        const struct window *window = &windows->items[i];
        struct aggregate_rows *rows = &arguments->calls[i];

        if (window->aggregate ? !aggregate_evaluate(window->call, eval, rows)
                              : window->call->arg_count &&
                                    !(rows->values[0] = expr_values(eval, window->call->args[0])))
            return false;
    }
    return true;
}

/* A failure is left for push to meet again, where the rows before it can still pass. */
static bool window_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct windows *windows = step->params;
    struct arguments *arguments = step_local(step, worker->id);
    struct error ignored;
    struct eval eval = { .scope = windows->list->scope, .batch = batch, .error = &ignored };

    arguments->ready = evaluate(windows, &eval, arguments);
    return true;
}

static void *state_of(const struct step *step, const struct window *window, size_t key)
{
    const struct windows *windows = step->params;
    const struct windowing *state = step->state;

    return (char *)state->states.items + key * windows->stride + window->offset;
}

static bool slot_keep(struct slot *slot, struct pool *pool)
{
    slot->borrowed = false;
    if (!value_has_text(slot->value))
        return true;
    slot->text.len = 0;
    if (!blob_append(&slot->text, (struct str){ slot->value.bytes, value_extent(slot->value) },
                     pool))
        return false;
    slot->value.bytes = slot->text.bytes ? slot->text.bytes : value_no_text;
    return true;
}

/* Put a value in, and take out the one from `distance` rows before. Gives its slot, or NULL. */
static inline struct slot *delay_swap(struct delay *delay, uint64_t distance, struct pool *pool,
                                      struct arena *arena, struct value *value)
{
    if (delay->slots.len / sizeof(struct slot) < distance) {
        struct slot *fresh = blob_extend(&delay->slots, sizeof *fresh, pool);

        if (fresh)
            *fresh = (struct slot){ *value, .borrowed = true };
        *value = value_nil();
        return fresh;
    }

    struct slot *slot = (struct slot *)delay->slots.bytes + delay->next;
    const struct value *old = slot->borrowed ? &slot->value : values_copy(arena, &slot->value, 1);
    struct value new = *value;

    if (!old)
        return NULL;
    *value = *old;
    slot->value = new;
    slot->borrowed = true;
    delay->next = delay->next + 1 < distance ? delay->next + 1 : 0;
    return slot;
}

/* Shift values, in place, by the window's distance among the rows of their keys. */
static bool shift(struct step *step, const struct window *window, const struct batch *batch,
                  const struct value *keys, struct value *values)
{
    struct pool *pool = &((struct windowing *)step->state)->pool;
    size_t count = window->distance ? batch->count : 0;
    size_t *used = ARENA_ARRAY(batch->arena, size_t, count);

    for (size_t i = 0; used && i < count; i++) {
        size_t row = window->kind == WINDOW_LEAD ? count - 1 - i : i;
        struct delay *delay = state_of(step, window, (size_t)keys[row].integer);
        struct slot *slot = delay_swap(delay, window->distance, pool, batch->arena, &values[row]);

        if (!slot)
            return false;
        used[row] = (size_t)(slot - (struct slot *)delay->slots.bytes);
    }
    for (size_t row = 0; used && row < count; row++) {
        struct delay *delay = state_of(step, window, (size_t)keys[row].integer);
        struct slot *slot = (struct slot *)delay->slots.bytes + used[row];

        if (slot->borrowed && !slot_keep(slot, pool))
            return false;
    }
    return used;
}

static bool fold_running(const struct aggregate *aggregate, struct aggregate_rows *rows,
                         struct value *results, struct error *err)
{
    struct batch *batch = rows->batch;

    for (size_t row = 0; row < batch->count; row++) {
        const struct value *copy = &results[row];

        rows->first = row;
        rows->end = row + 1;
        if (!aggregate->update(rows, err))
            return false;
        if (!aggregate->result(aggregate_state(rows, row), batch->arena, &results[row], err))
            return error_blame_row(err, batch, row);
        /* The text may be the state's own, which the next row changes. */
        if (value_has_text(*copy) && !(copy = values_copy(batch->arena, copy, 1)))
            return error_memory(err);
        results[row] = *copy;
    }
    return true;
}

/* A call's column, or for a lead its argument, and for an aggregate over all rows the keys. */
static const struct value *advance(struct step *step, const struct window *window,
                                   struct aggregate_rows *rows, const struct value *keys,
                                   struct error *err)
{
    const struct batch *batch = rows->batch;

    if (window->kind == WINDOW_LEAD)
        return rows->values[0];
    if (window->kind == WINDOW_WHOLE)
        return window->aggregate->update(rows, err) ? keys : NULL;

    struct value *results = ARENA_ARRAY(batch->arena, struct value, batch->count);

    if (results && window->kind == WINDOW_RUNNING)
        return fold_running(window->aggregate, rows, results, err) ? results : NULL;
    for (size_t row = 0; results && row < batch->count; row++)
        results[row] = window->kind == WINDOW_LAG
                           ? rows->values[0][row]
                           : value_int(++*(int64_t *)aggregate_state(rows, row));
    if (results && (window->kind != WINDOW_LAG || shift(step, window, batch, keys, results)))
        return results;
    error_memory(err);
    return NULL;
}

static size_t key_count(const struct windowing *state)
{
    return max_size(state->table.count, 1);
}

static bool widen(struct step *step, struct batch *batch, const struct arguments *arguments,
                  struct error *err)
{
    const struct windows *windows = step->params;
    struct windowing *state = step->state;
    size_t count = batch->count, width = step->node->schema.width;
    uint32_t *ids = ARENA_ZEROS(batch->arena, uint32_t, count);
    struct value *keys = ARENA_ARRAY(batch->arena, struct value, count);
    struct column *columns = ARENA_ZEROS(batch->arena, struct column, width);
    bool named = windows->list->scope->schema.names;

    if (!ids || !keys || !columns || (!named && !(columns[0].values = batch_rows(batch))) ||
        (windows->keys->count && !key_table_add(&state->table, arguments->keys, count, ids)) ||
        !slab_reserve(&state->states, key_count(state) * windows->stride))
        return error_memory(err);
    for (size_t row = 0; row < count; row++)
        keys[row] = value_int(ids[row]);
    for (size_t i = 0; named && i < windows->first; i++)
        if (!batch_handle(batch, i, &columns[i]))
            return error_memory(err);
    for (size_t i = 0; i < windows->count; i++) {
        struct aggregate_rows *rows = &arguments->calls[i];

        rows->batch = batch;
        rows->states = state_of(step, &windows->items[i], 0);
        rows->groups = windows->keys->count ? ids : NULL;
        rows->stride = windows->stride;
        rows->position = state->rows;
        rows->pool = &state->pool;
        if (!(columns[windows->first + i].values =
                  advance(step, &windows->items[i], rows, keys, err)))
            return false;
    }
    state->rows += count;
    columns[width - 1].values = keys;
    batch_replace_columns(batch, columns, width);
    return true;
}

/* The states cannot spill, but what they take makes the held rows do so sooner. */
static void account(struct step *step)
{
    struct windowing *state = step->state;
    size_t bytes =
        key_table_bytes(&state->table, 0) + state->states.capacity + pool_bytes(&state->pool);

    if (bytes > state->reserved) {
        budget_force(step->context, bytes - state->reserved);
        state->reserved = bytes;
    }
}

static enum flow window_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct windows *windows = step->params;
    struct windowing *state = step->state;
    struct arguments *arguments = step_local(step, worker->id);
    struct eval eval = eval_start(windows->list, worker, batch);

    if (!batch->count)
        return FLOW_MORE;
    if (!arguments->ready && !evaluate(windows, &eval, arguments))
        return FLOW_FAILED;
    if (!widen(step, batch, arguments, &worker->error)) {
        worker->error.row = 0; /* the states have moved on, so nothing can be tried again */
        return FLOW_FAILED;
    }
    account(step);
    return flow_of(!state->held || spool_add(state->held, batch, state->rows, &worker->error));
}

static bool hold_open(struct step *step, struct error *err)
{
    struct windowing *state = step->state;

    return (state->held = spool_open(step->context, &step->node->schema, err));
}

static bool lead_batch(struct step *step, struct batch *batch)
{
    const struct windows *windows = step->params;
    const struct value *keys = batch_column(batch, batch->width - 1);

    for (size_t i = 0; keys && i < windows->count; i++) {
        if (windows->items[i].kind != WINDOW_LEAD)
            continue;

        const struct value *own = batch_column(batch, windows->first + i);
        struct value *values = ARENA_ARRAY(batch->arena, struct value, batch->count);

        if (!own || !values ||
            !shift(step, &windows->items[i], batch, keys,
                   memcpy(values, own, batch->count * sizeof *own)) ||
            !batch_replace_column(batch, windows->first + i, values))
            return false;
    }
    return keys;
}

static bool lead_all(struct step *step, struct error *err)
{
    struct windowing *state = step->state;
    struct arena arena = { 0 };
    bool ok = (state->led = spool_open(step->context, &step->node->schema, err));

    for (size_t nth = spool_seal(state->held); ok && nth--; arena_reset(&arena)) {
        struct batch batch = { &arena, step->context->simd };

        ok = context_check(step->context, err) && spool_read(state->held, nth, &batch, err) &&
             (lead_batch(step, &batch) || error_memory(err)) &&
             spool_add(state->led, &batch, nth, err);
    }
    arena_release(&arena);
    return ok;
}

struct replay {
    struct source source;
    const struct windows *windows;
    struct spool *spool;
    struct value **totals; /* for each call that spans all rows, its result for each key */
};

static enum flow replay_read(struct source *source, struct worker *worker, struct batch *batch)
{
    const struct replay *replay = (struct replay *)source;
    const struct windows *windows = replay->windows;

    if (!spool_read(replay->spool, worker->chunk, batch, &worker->error))
        return FLOW_FAILED;

    const struct value *keys = batch_column(batch, batch->width - 1);
    uint32_t *ids = ARENA_ARRAY(batch->arena, uint32_t, batch->count);

    if (!keys || !ids || !batch_fix_width(batch, batch->width))
        return flow_if_memory(worker, false);
    for (size_t row = 0; row < batch->count; row++)
        ids[row] = (uint32_t)keys[row].integer;
    for (size_t i = 0; i < windows->count; i++)
        if (replay->totals[i])
            batch->columns[windows->first + i] = (struct column){ replay->totals[i], .picks = ids };
    return FLOW_MORE;
}

static bool find_totals(struct step *step, struct arena *arena, struct value **totals,
                        struct error *err)
{
    const struct windows *windows = step->params;
    size_t keys = key_count(step->state);

    for (size_t i = 0; i < windows->count; i++) {
        const struct window *window = &windows->items[i];

        if (window->kind != WINDOW_WHOLE)
            continue;
        if (!(totals[i] = ARENA_ARRAY(arena, struct value, keys)))
            return error_memory(err);
        for (size_t key = 0; key < keys; key++)
            if (!context_check(step->context, err) ||
                !window->aggregate->result(state_of(step, window, key), arena, &totals[i][key],
                                           err))
                return false;
    }
    return true;
}

static bool hold_finish(struct step *step, struct error *err)
{
    const struct windows *windows = step->params;
    struct windowing *state = step->state;

    if (!state->rows || (windows->leads && !lead_all(step, err)))
        return !state->rows;

    struct arena arena = { 0 };
    struct spool *spool = state->led ? state->led : state->held;
    struct replay replay = { { .read = replay_read, .chunks = spool_seal(spool) },
                             windows,
                             spool,
                             ARENA_ZEROS(&arena, struct value *, windows->count) };
    bool ok = (replay.totals || error_memory(err)) &&
              find_totals(step, &arena, replay.totals, err) &&
              step_drive(step, &replay.source, err);

    arena_release(&arena);
    return ok;
}

static void window_close(struct step *step)
{
    struct windowing *state = step->state;

    spool_close(state->held);
    spool_close(state->led);
    key_table_release(&state->table);
    slab_release(&state->states);
    pool_release(&state->pool);
    budget_return(step->context, state->reserved);
}

static void window_describe(const struct node *node, struct buf *out)
{
    const struct windows *windows = node->params;

    for (size_t i = 0; i < windows->count; i++)
        buf_printf(out, "%s%s%s", i ? ", " : "", windows->items[i].call->running ? "running " : "",
                   windows->items[i].call->signature->name);
    buf_add_text(out, windows->keys->count ? " by " : "");
    exprs_describe(windows->keys, out);
}

#define WINDOW_NODE                                                                                \
    .state_size = sizeof(struct windowing), .local_size = sizeof(struct arguments),                \
    .ordered = true, .retries = true, .prepare = window_prepare, .push = window_push,              \
    .close = window_close, .describe = window_describe

static const struct node_type window_node = { "window", WINDOW_NODE };
static const struct node_type holding_node = { "window over all rows", WINDOW_NODE, .absorbs = true,
                                               .open = hold_open, .finish = hold_finish };

static bool read_distance(const struct expr_call *call, uint64_t *distance, struct error *err)
{
    struct number n = { NUMBER_INT, .integer = 1 };
    struct value literal = value_nil();

    if (call->arg_count > 1) {
        expr_is_constant(call->args[1], &literal);
        value_number(literal, &n);
    }
    *distance = (uint64_t)n.integer;
    return (n.kind == NUMBER_INT && n.integer >= 0) ||
           error_spell(err, call->at, "%s takes a number of rows, as in %s(x, 2)",
                       call->signature->name, call->signature->name);
}

static bool plan_window(struct windows *windows, struct window *window,
                        const struct expr_call *call, struct error *err)
{
    *window = (struct window){ .call = call,
                               .aggregate = aggregate_of(call->signature),
                               .offset = windows->stride };
    if (window->aggregate) {
        window->kind = call->running ? WINDOW_RUNNING : WINDOW_WHOLE;
        windows->stride += (window->aggregate->state_size + 7) / 8 * 8;
        return aggregate_check(call, err);
    }
    window->kind = !call->arg_count                        ? WINDOW_NUMBER
                   : !strcmp(call->signature->name, "lag") ? WINDOW_LAG
                                                           : WINDOW_LEAD;
    windows->stride += window->kind == WINDOW_NUMBER ? sizeof(int64_t) : sizeof(struct delay);
    windows->leads |= window->kind == WINDOW_LEAD;
    return read_distance(call, &window->distance, err);
}

static size_t own_columns(const struct schema *schema)
{
    return schema->names ? schema->width : 1;
}

bool bind_windows(struct binder *binder, const struct expr_list *list, const struct expr_list *keys)
{
    size_t first = own_columns(&list->scope->schema), width = first + list->call_count + 1;
    struct windows *windows = BINDER_NEW(binder, struct windows);
    struct window *items = BINDER_ARRAY(binder, struct window, list->call_count);
    struct str *names = BINDER_ARRAY(binder, struct str, width);
    bool holds = false;

    if (!windows || !items || !names)
        return false;
    *windows = (struct windows){ list, keys, items, list->call_count, .first = first };
    for (size_t i = 0; i < list->call_count; i++) {
        if (!plan_window(windows, &items[i], &list->calls[i], binder->error))
            return false;
        holds |= items[i].kind == WINDOW_LEAD || items[i].kind == WINDOW_WHOLE;
    }
    for (size_t i = 0; i < width; i++)
        if (!(names[i] = column_letters(binder->arena, i)).bytes)
            return error_memory(binder->error);
    return bind_node(binder, (struct node){ .type = holds ? &holding_node : &window_node,
                                            .params = windows,
                                            .schema = { SHAPE_TABLE, names, width } });
}

const struct value *const *window_split(const struct expr_list *list, struct batch *batch)
{
    const struct schema *schema = &list->scope->schema;
    const struct value **calls = ARENA_ARRAY(batch->arena, const struct value *, list->call_count);

    for (size_t i = 0; calls && i < list->call_count; i++)
        if (!(calls[i] = batch_column(batch, own_columns(schema) + i)))
            return NULL;
    if (schema->names)
        return batch_fix_width(batch, schema->width) ? calls : NULL;

    const struct value *rows = batch_column(batch, 0);

    batch_replace_rows(batch, rows);
    return rows ? calls : NULL;
}
