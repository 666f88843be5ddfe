#include "exec/window/pass.h"

#include "exec/window/delay.h"

bool window_evaluate(const struct windows *windows, struct eval *eval,
                     struct window_arguments *arguments)
{
    const struct expr_list *keys = windows->keys;
    struct arena *arena = eval->batch->arena;
    const struct value **columns = ARENA_ARRAY(arena, const struct value *, keys->count);

    *arguments = (struct window_arguments){ NULL, ARENA_ZEROS(arena, struct aggregate_rows,
                                                              windows->count) };
    if (!columns || !arguments->calls)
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

bool window_pass_open(struct window_pass *pass, const struct windows *windows,
                      struct context *context, struct error *err)
{
    *pass = (struct window_pass){ windows, context };
    if (!windows->holds)
        return true;
    return (!windows->held_outputs.width ||
            (pass->outputs = spool_open(context, &windows->held_outputs, err))) &&
           (!windows->keys->count ||
            (pass->ids = spool_open(context, &(struct schema){ SHAPE_BYTES }, err)));
}

size_t window_pass_bytes(const struct window_pass *pass)
{
    return key_table_bytes(&pass->table) + pass->table.count * pass->windows->stride +
           pool_bytes(&pass->pool);
}

void window_pass_forget_keys(struct window_pass *pass)
{
    key_table_release(&pass->table);
    slab_release(&pass->states);
    pool_release(&pass->pool);
}

void window_pass_close(struct window_pass *pass)
{
    window_pass_forget_keys(pass);
    spool_close(pass->outputs);
    spool_close(pass->ids);
    *pass = (struct window_pass){ 0 };
}

bool window_pass_shift(struct window_pass *pass, const struct window *window, struct arena *arena,
                       const uint32_t *ids, struct value *values, size_t count)
{
    struct delays delays = { window_state(pass, window, 0), pass->windows->stride, window->distance,
                             &pass->pool };

    return delays_shift(&delays, arena, ids, values, count, window->kind == WINDOW_LEAD);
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
        if (!value_has_text(*copy))
            continue;
        /* The text may be the state's own, which the next row changes. */
        if (!(copy = values_copy(batch->arena, copy, 1)))
            return error_memory(err);
        results[row] = *copy;
    }
    return true;
}

static bool advance(struct window_pass *pass, const struct window *window,
                    struct aggregate_rows *rows, struct column *column, struct error *err)
{
    struct arena *arena = rows->batch->arena;
    size_t count = rows->batch->count;

    if (window->kind == WINDOW_WHOLE)
        return window->aggregate->update(rows, err);
    if (window->kind == WINDOW_LEAD)
        return (column->values = rows->values[0]);

    struct value *results = ARENA_ARRAY(arena, struct value, count);

    if (!(column->values = results))
        return error_memory(err);
    if (window->kind == WINDOW_RUNNING)
        return fold_running(window->aggregate, rows, results, err);
    if (window->kind == WINDOW_LAG)
        return window_pass_shift(pass, window, arena, rows->groups,
                                 memcpy(results, rows->values[0], count * sizeof *results),
                                 count) ||
               error_memory(err);
    for (size_t row = 0; row < count; row++)
        results[row] = value_int(++*(int64_t *)aggregate_state(rows, row));
    return true;
}

bool window_pass_take(struct window_pass *pass, struct batch *batch,
                      const struct window_arguments *arguments, struct window_outputs *outputs,
                      struct error *err)
{
    const struct windows *windows = pass->windows;
    uint32_t *ids = arguments->keys ? ARENA_ARRAY(batch->arena, uint32_t, batch->count) : NULL;

    *outputs = (struct window_outputs){ ARENA_ZEROS(batch->arena, struct column, windows->count),
                                        ids, pass->rows, batch->count };
    if (!outputs->columns ||
        (arguments->keys &&
         !(ids && key_table_add(&pass->table, arguments->keys, batch->count, ids))) ||
        !slab_reserve(&pass->states, window_pass_keys(pass) * windows->stride))
        return error_memory(err);
    for (size_t i = 0; i < windows->count; i++) {
        struct aggregate_rows *rows = &arguments->calls[i];

        rows->batch = batch;
        rows->states = window_state(pass, &windows->items[i], 0);
        rows->groups = ids;
        rows->stride = windows->stride;
        rows->position = pass->rows;
        rows->pool = &pass->pool;
        if (!advance(pass, &windows->items[i], rows, &outputs->columns[i], err))
            return false;
    }
    pass->rows += batch->count;
    return true;
}
