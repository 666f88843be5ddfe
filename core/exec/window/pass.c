#include "exec/window/pass.h"

#include "algo/held_value.h"
#include "exec/sort.h"
#include "exec/window/delay.h"
#include "exec/window/moving.h"

#include <stdlib.h>

static void *window_state(const struct window_pass *pass, const struct window *window, size_t key)
{
    return (char *)pass->states.items + key * pass->windows->stride + window->offset;
}

static size_t window_pass_keys(const struct window_pass *pass)
{
    return max_size(pass->table.count, 1);
}

static bool evaluate_call(const struct window *window, struct eval *eval,
                          struct aggregate_rows *rows, const struct number **times)
{
    const struct expr_call *call = window->call;

    if (call->time) {
        *times = expr_numbers(eval, call->time);
        if (!*times)
            return false;
    }
    if (window->aggregate)
        return aggregate_evaluate(call, eval, false, rows);
    if (window->order)
        return sort_keys_with_ties(window->order, eval->batch, &rows->values[0], eval->error);
    if (!call->arg_count)
        return true;
    rows->values[0] = expr_values(eval, call->args[0]);
    return rows->values[0];
}

bool window_evaluate(const struct windows *windows, struct eval *eval,
                     struct window_arguments *arguments)
{
    const struct expr_list *keys = windows->keys;
    struct arena *arena = eval->batch->arena;
    const struct value **columns = ARENA_ARRAY(arena, const struct value *, keys->count);

    *arguments = (struct window_arguments){
        .calls = ARENA_ZEROS(arena, struct aggregate_rows, windows->count),
        .times = ARENA_ZEROS(arena, const struct number *, windows->count),
    };
    if (!columns || !arguments->calls || !arguments->times)
        return error_memory(eval->error);
    for (size_t i = 0; i < keys->count; i++)
        if (!(columns[i] = expr_values(eval, keys->items[i].expr)))
            return false;
    if (keys->count) {
        arguments->keys = keys_of(arena, columns, keys->count, eval->batch->count, KEYS_BY_TEXT);
        if (!arguments->keys)
            return error_memory(eval->error);
    }
    for (size_t i = 0; i < windows->count; i++)
        if (!evaluate_call(&windows->items[i], eval, &arguments->calls[i], &arguments->times[i]))
            return false;
    return true;
}

static bool open_rankings(struct window_pass *pass, struct error *err)
{
    const struct windows *windows = pass->windows;

    pass->rankings = calloc(windows->count, sizeof *pass->rankings);
    if (!pass->rankings)
        return error_memory(err);
    for (size_t i = 0; i < windows->count; i++)
        if (windows->items[i].order && !ranking_open(&pass->rankings[i], &windows->items[i],
                                                     windows->keys->count > 0, pass->context, err))
            return false;
    return true;
}

bool window_pass_open(struct window_pass *pass, const struct windows *windows,
                      struct context *context, struct error *err)
{
    *pass = (struct window_pass){ windows, context };
    if (!windows->holds)
        return true;
    if (!open_rankings(pass, err))
        return false;
    if (windows->held_outputs.width) {
        pass->outputs = spool_open(context, &windows->held_outputs, err);
        if (!pass->outputs)
            return false;
    }
    if (!windows->keys->count)
        return true;
    pass->ids = spool_open(context, &(struct schema){ SHAPE_BYTES }, err);
    return pass->ids;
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
    for (size_t i = 0; pass->rankings && i < pass->windows->count; i++)
        ranking_close(&pass->rankings[i]);
    free(pass->rankings);
    *pass = (struct window_pass){ 0 };
}

/* Put the last value that was not nil in the place of each nil, or by WINDOW_PREVIOUS of all. */
static bool carry_values(struct window_pass *pass, const struct window *window, struct arena *arena,
                         const uint32_t *ids, struct value *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t row = window->kind == WINDOW_FILL_UP ? count - 1 - i : i;
        struct held *last = window_state(pass, window, ids ? ids[row] : 0);
        struct value own = values[row];
        bool is_nil = value_is_nil(own), has_last = last->value.kind != VALUE_MISSING;

        if (window->kind == WINDOW_PREVIOUS)
            values[row] = value_nil();
        if (has_last && (is_nil || window->kind == WINDOW_PREVIOUS) &&
            !held_copy(last, arena, &values[row]))
            return false;
        if (!is_nil && !hold(last, own, &pass->pool))
            return false;
    }
    return true;
}

/* Move values in place among the rows of their keys. False if out of memory. */
static bool window_pass_shift(struct window_pass *pass, const struct window *window,
                              struct arena *arena, const uint32_t *ids, struct value *values,
                              size_t count)
{
    struct delays delays = { window_state(pass, window, 0), pass->windows->stride, window->distance,
                             &pass->pool };

    if (window->kind != WINDOW_LAG && window->kind != WINDOW_LEAD)
        return carry_values(pass, window, arena, ids, values, count);
    return delays_shift(&delays, arena, ids, values, count, window->kind == WINDOW_LEAD);
}

static bool fold_running(const struct aggregate *aggregate, struct aggregate_rows *rows,
                         struct value *results, struct error *err)
{
    struct batch *batch = rows->batch;

    for (size_t row = 0; row < batch->count; row++) {
        rows->first = row;
        rows->end = row + 1;
        if (!aggregate->update(rows, err))
            return false;
        if (!aggregate_snapshot(aggregate, aggregate_state(rows, row), batch->arena, &results[row],
                                err))
            return error_blame_row(err, batch, row);
    }
    return true;
}

static bool advance(struct window_pass *pass, const struct window *window,
                    struct aggregate_rows *rows, const struct number *times, struct column *column,
                    struct error *err)
{
    struct arena *arena = rows->batch->arena;
    size_t count = rows->batch->count;

    if (window->kind == WINDOW_WHOLE)
        return window->aggregate->update(rows, err);
    for (size_t row = 0; window->kind == WINDOW_NTILE && row < count; row++)
        *(uint64_t *)aggregate_state(rows, row) += !sort_key_is_nil(rows->values[0][row].bytes);
    if (window_looks_ahead(window)) {
        column->values = rows->values[0];
        return true;
    }

    struct value *results = ARENA_ARRAY(arena, struct value, count);

    if (!results)
        return error_memory(err);
    column->values = results;
    if (window->kind == WINDOW_RUNNING)
        return fold_running(window->aggregate, rows, results, err);
    if (window->kind == WINDOW_MOVING)
        return moving_advance(window, rows, times, pass->context, results, err);
    if (window->kind != WINDOW_NUMBER)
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
        if (!advance(pass, &windows->items[i], rows, arguments->times[i], &outputs->columns[i],
                     err))
            return false;
    }
    pass->rows += batch->count;
    return true;
}

/*
 * Holding outputs, and completing them. A fill up is a fill down on a second pass, backwards over
 * the spool, and so a lead is a lag. But without keys, a lead just reads further on in the spool.
 */

bool window_pass_hold(struct window_pass *pass, unsigned worker,
                      const struct window_outputs *outputs, struct arena *arena, struct error *err)
{
    const struct windows *windows = pass->windows;
    struct column *columns = ARENA_ARRAY(arena, struct column, windows->held_outputs.width);
    struct batch held = { arena, pass->context->simd }, ids = held;

    if (!columns)
        return error_memory(err);
    for (size_t i = 0; i < windows->count; i++) {
        struct keyed_rows keys = { outputs->columns[i].values, .first_position = outputs->first_row,
                                   .count = outputs->count };

        if (window_is_spooled(&windows->items[i]))
            columns[windows->items[i].column] = outputs->columns[i];
        else if (windows->items[i].order &&
                 !ranking_add(&pass->rankings[i], worker, keys, outputs->ids, arena, err))
            return false;
    }
    batch_set_columns(&held, columns, windows->held_outputs.width, outputs->count);
    batch_set_bytes(&ids, (struct str){ (char *)outputs->ids, outputs->count * sizeof(uint32_t) });
    return (!pass->outputs || spool_add(pass->outputs, &held, outputs->first_row, err)) &&
           (!pass->ids || spool_add(pass->ids, &ids, outputs->first_row, err));
}

/* Read the held outputs and key ids of the nth batch. Each is left as it is if none was held. */
static bool read_held(const struct window_pass *pass, const struct spool *outputs, size_t nth,
                      struct batch *held, const uint32_t **ids, struct error *err)
{
    struct batch bytes = *held;

    if (pass->ids && !spool_read(pass->ids, nth, &bytes, err))
        return false;
    if (pass->ids)
        *ids = (const uint32_t *)bytes.text.bytes;
    return !outputs || spool_read(outputs, nth, held, err);
}

/* Finishing */

static bool shift_backwards(struct window_pass *pass, struct batch *held, const uint32_t *ids)
{
    const struct windows *windows = pass->windows;

    for (const struct window *window = windows->items; window < windows->items + windows->count;
         window++) {
        if (!window_goes_backwards(window, windows))
            continue;

        const struct value *own = batch_column(held, window->column);
        struct value *values = ARENA_ARRAY(held->arena, struct value, held->count);

        if (!own || !values)
            return false;
        held->columns[window->column].values = memcpy(values, own, held->count * sizeof *own);
        if (!window_pass_shift(pass, window, held->arena, ids, values, held->count))
            return false;
    }
    return true;
}

static bool pass_backwards(struct window_pass *pass, struct error *err)
{
    struct spool *unshifted = pass->outputs;
    struct arena arena = { 0 };

    pass->outputs = spool_open(pass->context, &pass->windows->held_outputs, err);

    bool ok = pass->outputs;

    for (size_t nth = spool_seal(unshifted); ok && nth--; arena_reset(&arena)) {
        struct batch held = { &arena, pass->context->simd };
        const uint32_t *ids = NULL;

        ok = context_check(pass->context, err) &&
             read_held(pass, unshifted, nth, &held, &ids, err) &&
             (shift_backwards(pass, &held, ids) || error_memory(err)) &&
             spool_add(pass->outputs, &held, nth, err);
    }
    arena_release(&arena);
    spool_close(unshifted);
    return ok;
}

static bool find_totals(struct window_pass *pass, struct error *err)
{
    const struct windows *windows = pass->windows;
    struct arena *arena = &pass->pool.arena;
    size_t keys = window_pass_keys(pass);

    if (!(pass->totals = ARENA_ZEROS(arena, struct value *, windows->count)))
        return error_memory(err);
    for (size_t i = 0; i < windows->count; i++) {
        const struct window *window = &windows->items[i];

        if (window->kind != WINDOW_WHOLE)
            continue;
        if (!(pass->totals[i] = ARENA_ARRAY(arena, struct value, keys)))
            return error_memory(err);
        for (size_t key = 0; key < keys; key++)
            if (!context_check(pass->context, err) ||
                !window->aggregate->result(window_state(pass, window, key), arena,
                                           &pass->totals[i][key], err))
                return false;
    }
    return true;
}

static bool finish_rankings(struct window_pass *pass, unsigned workers, struct error *err)
{
    const struct windows *windows = pass->windows;

    for (size_t i = 0; i < windows->count; i++)
        if (windows->items[i].order &&
            !ranking_finish(&pass->rankings[i], workers, pass->rows,
                            window_state(pass, &windows->items[i], 0), windows->stride, err))
            return false;
    return true;
}

bool window_pass_finish(struct window_pass *pass, unsigned workers, struct error *err)
{
    if (pass->ids)
        spool_seal(pass->ids);
    if (pass->windows->goes_backwards && !pass_backwards(pass, err))
        return false;
    if (pass->outputs)
        spool_seal(pass->outputs);
    return finish_rankings(pass, workers, err) && find_totals(pass, err);
}

/* Recalling */

/* Fill values with those of a spooled column from some row on, and with nil past its end. */
static bool read_rows(const struct window_pass *pass, const struct spool *spool, size_t column,
                      uint64_t row, struct value *values, size_t count, struct arena *arena,
                      struct error *err)
{
    size_t done = 0;

    for (size_t nth = spool_find(spool, row); done < count && row < pass->rows; nth++) {
        struct batch held = { arena, pass->context->simd };
        size_t first = row - spool_position(spool, nth);

        if (!spool_read(spool, nth, &held, err))
            return false;

        size_t some = min_size(held.count - first, count - done);
        const struct value *read =
            batch_slice(&held, first, some) ? batch_column(&held, column) : NULL;

        if (!read)
            return error_memory(err);
        memcpy(values + done, read, some * sizeof *read);
        done += some;
        row += some;
    }
    while (done < count)
        values[done++] = value_nil();
    return true;
}

/* The outputs of a rank, or of a lead without keys, which are found by the numbers of their rows.
 */
static bool recall_by_row(const struct window_pass *pass, size_t call, uint64_t row, size_t count,
                          struct arena *arena, struct column *column, struct error *err)
{
    const struct window *window = &pass->windows->items[call];
    const struct ranking *ranking = &pass->rankings[call];
    struct value *values = ARENA_ARRAY(arena, struct value, count);

    *column = (struct column){ .values = values };
    if (!values)
        return error_memory(err);
    if (window->kind == WINDOW_LEAD)
        return read_rows(pass, pass->outputs, window->column, row + window->distance, values, count,
                         arena, err);
    if (ranking->spool)
        return read_rows(pass, ranking->spool, 0, row, values, count, arena, err);
    for (size_t i = 0; i < count; i++)
        values[i] = value_of_rank(((const uint32_t *)ranking->ranks.items)[row + i]);
    return true;
}

struct column *window_pass_recall(const struct window_pass *pass, size_t nth, uint64_t first_row,
                                  size_t count, struct arena *arena, struct error *err)
{
    const struct windows *windows = pass->windows;
    struct column *columns = ARENA_ARRAY(arena, struct column, windows->count);
    const uint32_t *ids = ARENA_ZEROS(arena, uint32_t, count);
    struct batch held = { arena, pass->context->simd };
    bool ok = ((columns && ids) || error_memory(err)) &&
              read_held(pass, pass->outputs, nth, &held, &ids, err);

    for (size_t i = 0; ok && i < windows->count; i++) {
        const struct window *window = &windows->items[i];

        if (window->kind == WINDOW_WHOLE)
            columns[i] = (struct column){ pass->totals[i], .selection = ids };
        else if (window->order || (window->kind == WINDOW_LEAD && !pass->ids))
            ok = recall_by_row(pass, i, first_row, count, arena, &columns[i], err);
        else
            ok = batch_handle(&held, window->column, &columns[i]) || error_memory(err);
    }
    return ok ? columns : NULL;
}
