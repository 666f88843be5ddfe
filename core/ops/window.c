/* The pass over the input, and binding. */
#include "ops/window.h"

#include "algo/delay.h"
#include "ops/window_state.h"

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

bool window_shift(struct step *step, const struct window *window, const struct batch *batch,
                  const uint32_t *ids, struct value *values)
{
    const struct windows *windows = step->params;
    struct windowing *state = step->state;
    struct delays delays = { state_of(step, window, 0), windows->stride, window->distance,
                             &state->pool };

    return delays_shift(&delays, batch->arena, ids, values, batch->count,
                        window->kind == WINDOW_LEAD);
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

/* A call's column, or for a lead its argument, and for an aggregate over all rows nothing yet. */
static const struct value *advance(struct step *step, const struct window *window,
                                   struct aggregate_rows *rows, const uint32_t *ids,
                                   struct error *err)
{
    const struct batch *batch = rows->batch;
    struct value *results = ARENA_ARRAY(batch->arena, struct value, batch->count);
    bool ok = results || error_memory(err);

    for (size_t row = 0; ok && row < batch->count; row++)
        results[row] = window->kind == WINDOW_NUMBER
                           ? value_int(++*(int64_t *)aggregate_state(rows, row))
                       : window->aggregate ? value_nil()
                                           : rows->values[0][row];
    if (ok && window->aggregate)
        ok = window->kind == WINDOW_WHOLE ? window->aggregate->update(rows, err)
                                          : fold_running(window->aggregate, rows, results, err);
    if (ok && window->kind == WINDOW_LAG)
        ok = window_shift(step, window, batch, ids, results) || error_memory(err);
    return ok ? results : NULL;
}

static bool make_margin(struct step *step, struct batch *batch, const struct arguments *arguments,
                        struct batch *margin, struct error *err)
{
    const struct windows *windows = step->params;
    struct windowing *state = step->state;
    size_t count = batch->count;
    uint32_t *ids = ARENA_ZEROS(batch->arena, uint32_t, count);
    struct value *keys = ARENA_ARRAY(batch->arena, struct value, count);
    struct column *columns = ARENA_ZEROS(batch->arena, struct column, windows->margin.width);

    if (!ids || !keys || !columns ||
        (windows->keys->count && !key_table_add(&state->table, arguments->keys, count, ids)) ||
        !slab_reserve(&state->states, key_count(state) * windows->stride))
        return error_memory(err);
    for (size_t i = 0; i < windows->count; i++) {
        struct aggregate_rows *rows = &arguments->calls[i];

        rows->batch = batch;
        rows->states = state_of(step, &windows->items[i], 0);
        rows->groups = windows->keys->count ? ids : NULL;
        rows->stride = windows->stride;
        rows->position = state->rows;
        rows->pool = &state->pool;
        if (!(columns[i].values = advance(step, &windows->items[i], rows, ids, err)))
            return false;
    }
    for (size_t row = 0; row < count; row++)
        keys[row] = value_int(ids[row]);
    columns[windows->count].values = keys;
    state->rows += count;
    batch_set_columns(margin, columns, windows->margin.width, count);
    return true;
}

static size_t own_columns(const struct schema *schema)
{
    return schema->names ? schema->width : 1;
}

bool attach_margin(const struct windows *windows, struct batch *batch, struct batch *margin)
{
    const struct schema *schema = &windows->list->scope->schema;
    size_t own = own_columns(schema);
    struct column *columns = ARENA_ZEROS(batch->arena, struct column, own + windows->count);

    if (!columns || (!schema->names && !(columns[0].values = batch_rows(batch))))
        return false;
    for (size_t i = 0; i < schema->width; i++)
        if (!batch_handle(batch, i, &columns[i]))
            return false;
    memcpy(columns + own, margin->columns, windows->count * sizeof *columns);
    batch_replace_columns(batch, columns, own + windows->count);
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
    struct batch margin = { batch->arena, batch->simd };

    if (!batch->count)
        return FLOW_MORE;
    if (!arguments->ready && !evaluate(windows, &eval, arguments))
        return FLOW_FAILED;
    if (!make_margin(step, batch, arguments, &margin, eval.error)) {
        eval.error->row = 0; /* the states have moved on, so nothing can be tried again */
        return FLOW_FAILED;
    }
    account(step);
    if (!state->held)
        return flow_if_memory(worker, attach_margin(windows, batch, &margin));
    return flow_of(spool_add(state->held, batch, state->rows, eval.error) &&
                   spool_add(state->margins, &margin, state->rows, eval.error));
}

static void window_close(struct step *step)
{
    struct windowing *state = step->state;

    spool_close(state->held);
    spool_close(state->margins);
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
static const struct node_type holding_node = { "window over all rows", WINDOW_NODE,
                                               .absorbs = true,        .hoards = true,
                                               .open = hold_open,      .finish = hold_finish };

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

bool bind_windows(struct binder *binder, const struct expr_list *list, const struct expr_list *keys)
{
    size_t width = own_columns(&list->scope->schema) + list->call_count;
    struct windows *windows = BINDER_NEW(binder, struct windows);
    struct window *items = BINDER_ARRAY(binder, struct window, list->call_count);
    struct str *names = BINDER_ARRAY(binder, struct str, width);
    bool holds = false;

    if (!windows || !items || !names)
        return false;
    *windows = (struct windows){ list, keys, items, list->call_count,
                                 .margin = { SHAPE_TABLE, names, list->call_count + 1 } };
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
