/*
 * The executors of window functions, which run a window pass (see pass.h) over their input.
 *
 * If the partition keys outgrow the budget, rows are deferred (see deferred_rows.h), and each hash
 * partition gets a pass of its own. A probe carries its whole row, and its result is that row's
 * outputs. A streaming pass continues in memory for the keys that it already has. A holding pass is
 * abandoned, and all its rows are deferred.
 */
#include "engine/deferred_rows.h"
#include "exec/window/pass.h"

struct window_executor {
    struct window_pass pass;
    struct spool *held;
    struct schema held_schema;
    struct deferred_rows deferred;
};

struct window_local {
    bool ready; /* prepare has evaluated the arguments */
    struct window_arguments arguments;
    struct str encoded;            /* the rows, from prepare, if they are to be held */
    struct window_outputs outputs; /* that conclude is to hold, unless its count is 0 */
};

static const struct schema *input_of(const struct windows *windows)
{
    return &windows->list->scope->schema;
}

static bool evaluate(const struct windows *windows, struct batch *batch,
                     struct window_arguments *arguments, struct error *err)
{
    struct eval eval = { .scope = windows->list->scope, .batch = batch, .error = err };

    return window_evaluate(windows, &eval, arguments);
}

/* Append the outputs to the batch's columns, or to its records if it has no named columns. */
static bool attach_outputs(const struct windows *windows, struct batch *batch,
                           const struct column *outputs, struct error *err)
{
    const struct schema *schema = input_of(windows);
    size_t own = own_columns(schema);
    struct column *columns = ARENA_ZEROS(batch->arena, struct column, own + windows->count);

    if (!columns)
        return error_memory(err);
    if (!schema->names) {
        columns[0].values = batch_rows(batch);
        if (!columns[0].values)
            return error_memory(err);
    }
    for (size_t i = 0; i < schema->width; i++)
        if (!batch_handle(batch, i, &columns[i]))
            return error_memory(err);
    memcpy(columns + own, outputs, windows->count * sizeof *columns);
    batch_replace_columns(batch, columns, own + windows->count);
    return true;
}

/* Spilling */

static bool put_result(const struct window_pass *pass, struct column *outputs, size_t count,
                       struct arena *arena, struct spill_stream *results, struct error *err)
{
    struct batch batch = { arena, pass->context->simd };

    batch_set_columns(&batch, outputs, pass->windows->count, count);

    const struct value *rows = rows_encode(&batch, &pass->windows->outputs);

    for (size_t i = 0; rows && i < count; i++)
        if (!results_add_one(results, value_str(rows[i]), err))
            return false;
    return rows || error_memory(err);
}

/* Take rows into a pass, which either holds their outputs or writes them as results at once. */
static bool pass_rows(struct window_pass *pass, struct batch *rows, struct spill_stream *results,
                      struct error *err)
{
    struct window_arguments arguments;
    struct window_outputs outputs;

    if (!evaluate(pass->windows, rows, &arguments, err) ||
        !window_pass_take(pass, rows, &arguments, &outputs, err))
        return false;
    return pass->windows->holds
               ? window_pass_hold(pass, 0, &outputs, rows->arena, err)
               : put_result(pass, outputs.columns, outputs.count, rows->arena, results, err);
}

/* Run the rows whose keys are in the table through the pass, and make probes of the others. */
static bool defer_rows(struct step *step, struct worker *worker, struct batch *batch,
                       const struct key *keys)
{
    struct window_executor *state = step->state;
    struct error *err = &worker->error;
    uint32_t *known = ARENA_ARRAY(batch->arena, uint32_t, batch->count);
    struct batch in_table = *batch, absent = *batch;
    struct probes probes;
    size_t count = 0;

    if (!known || !probes_for_absent(&probes, &state->pass.table, keys, batch->count, batch->arena))
        return error_memory(err);
    for (uint32_t row = 0; row < batch->count; row++) {
        known[count] = row;
        count += probes.ids[row] != KEY_ABSENT;
    }
    if (!batch_pick(&in_table, known, count) ||
        !batch_pick(&absent, probes.probed, probes.items.count))
        return error_memory(err);
    if (absent.count) {
        probes.items.rows = rows_encode(&absent, input_of(step->params));
        if (!probes.items.rows)
            return error_memory(err);
    }
    return (!count ||
            pass_rows(&state->pass, &in_table, deferred_direct_results(&state->deferred), err)) &&
           deferred_add(&state->deferred, worker, batch, &probes);
}

static bool defer_held_rows(struct step *step, struct worker *worker)
{
    struct window_executor *state = step->state;
    struct arena_mark mark = arena_mark(&worker->arena);
    size_t batches = spool_seal(state->held);
    bool ok = true;

    window_pass_forget_keys(&state->pass);
    deferred_unreserve(&state->deferred, step->context);
    for (size_t nth = 0; ok && nth < batches; nth++, arena_rewind(&worker->arena, mark)) {
        struct batch batch = { &worker->arena, step->context->simd };
        struct window_arguments arguments;

        ok = context_check(step->context, &worker->error) &&
             spool_read(state->held, nth, &batch, &worker->error) &&
             evaluate(step->params, &batch, &arguments, &worker->error) &&
             defer_rows(step, worker, &batch, arguments.keys);
    }
    spool_clear(state->held);
    return ok;
}

struct partition_pass {
    struct window_pass pass;
    struct buf counts; /* of each block's rows */
};

static bool pass_block(void *arg, struct lookup_partition *partition)
{
    struct partition_pass *own = arg;
    struct batch rows = { &partition->arena, own->pass.context->simd };

    buf_add(&own->counts, &partition->block.count, sizeof partition->block.count);
    if (own->counts.failed || !rows_decode(&rows, input_of(own->pass.windows),
                                           partition->block.rows, partition->block.count))
        return error_memory(partition->error);
    if (!pass_rows(&own->pass, &rows, partition->results, partition->error))
        return false;
    lookup_partition_check_size(partition, own->pass.table.count, window_pass_bytes(&own->pass));
    return true;
}

static bool put_held_results(struct window_pass *pass, const struct lookup_partition *partition,
                             const size_t *counts)
{
    struct error *err = partition->error;
    struct arena arena = { 0 };
    bool ok = window_pass_finish(pass, 1, err);
    uint64_t row = 0;

    for (size_t block = 0; ok && block < partition->blocks; block++, arena_reset(&arena)) {
        struct column *outputs = window_pass_recall(pass, block, row, counts[block], &arena, err);

        row += counts[block];
        ok = outputs && put_result(pass, outputs, counts[block], &arena, partition->results, err);
    }
    arena_release(&arena);
    return ok;
}

static bool resolve_partition(void *arg, struct lookup_partition *partition)
{
    const struct step *step = arg;
    const struct windows *windows = step->params;
    struct partition_pass own = { 0 };
    bool ok = window_pass_open(&own.pass, windows, step->context, partition->error) &&
              lookup_partition_scan(partition, pass_block, &own) &&
              (!windows->holds || partition->too_large ||
               put_held_results(&own.pass, partition, (const size_t *)own.counts.bytes));

    window_pass_close(&own.pass);
    buf_release(&own.counts);
    return ok;
}

static bool attach_results(struct step *step, struct worker *worker, struct batch *batch,
                           const struct value *results)
{
    const struct windows *windows = step->params;
    struct batch outputs = { batch->arena, batch->simd };

    return rows_decode(&outputs, &windows->outputs, results, batch->count)
               ? attach_outputs(windows, batch, outputs.columns, &worker->error)
               : error_memory(&worker->error);
}

/* Pushing */

/* A failure to evaluate is left for push to meet again, where the rows before it can still pass. */
static bool window_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    struct window_executor *state = step->state;
    struct window_local *local = step_local(step, worker->id);
    struct error ignored;

    *local = (struct window_local){ 0 };
    if (!deferred_prepare(&state->deferred, worker, batch))
        return false;
    if (state->held && !state->deferred.active) {
        local->encoded = batch_encode(batch, &state->held_schema);
        if (!local->encoded.bytes)
            return error_memory(&worker->error);
    }
    local->ready = evaluate(step->params, batch, &local->arguments, &ignored);
    return true;
}

static bool pass_batch(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct windows *windows = step->params;
    struct window_executor *state = step->state;
    struct window_local *local = step_local(step, worker->id);
    struct error *err = &worker->error;
    struct window_outputs outputs;

    if (!window_pass_take(&state->pass, batch, &local->arguments, &outputs, err))
        return false;
    if (!state->held)
        return attach_outputs(windows, batch, outputs.columns, err);
    local->outputs = outputs;
    return spool_add_encoded(state->held, batch, local->encoded, outputs.first_row, err);
}

/*
 * A window with no keys cannot spill its state, but reserving it makes the held rows spill sooner.
 */
static bool keep_to_budget(struct step *step, struct worker *worker)
{
    struct window_executor *state = step->state;

    if (deferred_table_fits(&state->deferred, step->context, window_pass_bytes(&state->pass)) ||
        !state->pass.table.count)
        return true;
    return deferred_open(&state->deferred, step, DEFERRED_PAYLOADS, &worker->error) &&
           (!state->held || defer_held_rows(step, worker));
}

static enum flow window_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct windows *windows = step->params;
    struct window_executor *state = step->state;
    struct window_local *local = step_local(step, worker->id);
    struct eval eval = eval_start(windows->list, worker, batch);

    if (!batch->count)
        return FLOW_MORE;
    if (!local->ready && !window_evaluate(windows, &eval, &local->arguments))
        return FLOW_FAILED;

    bool ok = state->deferred.active
                  ? defer_rows(step, worker, batch, local->arguments.keys)
                  : pass_batch(step, worker, batch) && keep_to_budget(step, worker);

    if (!ok)
        worker->error.row = 0; /* the states have moved on, so nothing can be tried again */
    return flow_of(ok);
}

static bool window_conclude(struct step *step, struct worker *worker, struct batch *batch)
{
    struct window_executor *state = step->state;
    const struct window_local *local = step_local(step, worker->id);

    return !local->outputs.count || window_pass_hold(&state->pass, worker->id, &local->outputs,
                                                     batch->arena, &worker->error);
}

/* Finishing */

struct replay {
    struct source source;
    const struct window_executor *state;
};

static enum flow replay_read(struct source *source, struct worker *worker, struct batch *batch)
{
    const struct window_executor *state = ((struct replay *)source)->state;
    struct error *err = &worker->error;

    if (!spool_read(state->held, worker->chunk, batch, err))
        return FLOW_FAILED;

    const struct column *outputs =
        window_pass_recall(&state->pass, worker->chunk, spool_position(state->held, worker->chunk),
                           batch->count, batch->arena, err);

    return flow_of(outputs && attach_outputs(state->pass.windows, batch, outputs, err));
}

static bool window_finish(struct step *step, struct error *err)
{
    struct window_executor *state = step->state;

    if (state->deferred.active) {
        window_pass_close(&state->pass);
        return step_resolve_deferred(step, &state->deferred, resolve_partition, err) &&
               step_drive_deferred(step, &state->deferred, COLLECT_MATCHED, attach_results, err);
    }
    if (!state->held || !state->pass.rows)
        return true;

    struct replay replay = { { .read = replay_read, .chunks = spool_seal(state->held) }, state };

    return window_pass_finish(&state->pass, step->context->threads, err) &&
           step_drive(step, &replay.source, err);
}

static bool window_open(struct step *step, struct error *err)
{
    const struct windows *windows = step->params;
    struct window_executor *state = step->state;

    /* Rows with no keys are never deferred, so their arguments need not be held with them. */
    state->held_schema = step->node->input->schema;
    if (!windows->keys->count && state->held_schema.names && step->node->schema.needed)
        state->held_schema.needed = step->node->schema.needed;
    if (windows->holds) {
        if (!(state->held = spool_open(step->context, &state->held_schema, err)))
            return false;
        spool_keep_origins(state->held);
    }
    return window_pass_open(&state->pass, windows, step->context, err);
}

static void window_close(struct step *step)
{
    struct window_executor *state = step->state;

    window_pass_close(&state->pass);
    spool_close(state->held);
    deferred_close(&state->deferred, step->context);
}

#define WINDOW_NODE                                                                                \
    .state_size = sizeof(struct window_executor), .local_size = sizeof(struct window_local),       \
    .ordered = true, .is_stateless = true, .open = window_open, .prepare = window_prepare,         \
    .push = window_push, .finish = window_finish, .close = window_close

const struct node_type window_node = { "window", WINDOW_NODE };
const struct node_type holding_window_node = { "window over all rows", WINDOW_NODE, .is_sink = true,
                                               .conclude = window_conclude };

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
