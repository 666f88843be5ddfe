/*
 * Hash join, which falls back to a Grace hash join when it runs out of memory.
 *
 * The right input, the node's `side`, is the build side. It is read into a join table when the
 * first left row arrives, or the left input ends. If it fits the budget, left rows probe the table
 * as they stream past. Output is in the order of the left rows, and the matches of each are in the
 * order of the right rows. In a right or full join, the right rows that matched nothing (the
 * orphans) come last, put back in their input order by a sorter.
 *
 * If the table outgrows the budget, the right rows are hash-partitioned to disk, and the left rows
 * are deferred (see deferred_rows.h): their keys are the probes, and the matching right rows are
 * the results. Each partition is then joined alone, and the output has the same order as before:
 * see spill.c.
 *
 * With inequalities, each stored row starts with its bounds, and a range index over the table finds
 * the matches within a key (see range_index.h). Deferred probes carry their bounds as payloads.
 */
#include "engine/replay.h"
#include "exec/executors.h"
#include "exec/join/internal.h"
#include "exec/join/join_output.h"
#include "exec/join/report.h"
#include "plan/rules/split.h"

/* Give stored rows as rows_encode made them. NULL where memory runs out. */
static const struct value *without_bounds(const struct join_params *params,
                                          const struct value *rows, size_t count,
                                          struct arena *arena)
{
    if (!rows || !has_bounds(params))
        return rows;

    struct value *bare = ARENA_ARRAY(arena, struct value, count);

    for (size_t i = 0; bare && i < count; i++)
        bare[i] = rows[i].kind == VALUE_MISSING
                      ? rows[i]
                      : value_cell(row_after_bounds(&params->inequalities, value_str(rows[i])));
    return bare;
}

/* Keys of several columns, which are nil where any of their parts is. */
static const struct key *keys_unless_nil(const struct row_keys *by, struct batch *batch,
                                         struct error *err)
{
    const struct value **columns = row_keys_values(by, batch, err);

    if (!columns)
        return NULL;
    struct key *keys = (struct key *)keys_of(batch->arena, columns, by->count, batch->count,
                                             row_keys_matching(by));

    if (!keys) {
        error_memory(err);
        return NULL;
    }
    for (size_t k = 0; k < by->count; k++)
        for (size_t i = 0; i < batch->count; i++)
            keys[i] = value_is_nil(columns[k][i]) ? KEY_NIL : keys[i];
    return keys;
}

/* With no keys, all rows have the same one. */
static const struct key *empty_keys(struct batch *batch, struct error *err)
{
    const struct key *keys = ARENA_ZEROS(batch->arena, struct key, batch->count);

    if (!keys)
        error_memory(err);
    return keys;
}

/* Compute each row's key, which is nil if the row can match nothing. NULL on failure. */
static const struct key *join_keys(const struct join_params *params, const struct row_keys *by,
                                   struct batch *batch, struct error *err)
{
    if (!by->count)
        return empty_keys(batch, err);

    struct key *keys =
        (struct key *)(by->count == 1 || params->nil_matches ? row_keys_of(by, batch, err)
                                                             : keys_unless_nil(by, batch, err));

    for (size_t i = 0; keys && params->nil_matches && i < batch->count; i++)
        keys[i] = key_is_nil(keys[i]) ? KEY_EMPTY : keys[i];
    return keys;
}

/* Count the fields of the widest line; 0 where memory runs out. */
static size_t widest_line(struct batch *batch)
{
    struct cells cells;
    size_t widest = 1;

    if (!batch_cells(batch, &cells))
        return 0;
    for (size_t i = 0; i < batch->count; i++)
        widest = max_size(widest, cells.starts[i + 1] - cells.starts[i]);
    return widest;
}

static bool joins_lines(const struct join_params *params)
{
    return params->keeps != KEEPS_KEYS && params->output.left.shape == SHAPE_LINES;
}

/* Building */

/* Drop the lines that have a key but no second field. */
static bool drop_bare_keys(struct batch *batch)
{
    const struct value *values = batch_column(batch, 1);
    uint32_t *selection = ARENA_ARRAY(batch->arena, uint32_t, batch->count);
    size_t kept = 0;

    if (!values || !selection)
        return false;
    for (size_t i = 0; i < batch->count; i++) {
        selection[kept] = i;
        kept += values[i].kind != VALUE_MISSING;
    }
    return kept == batch->count || batch_pick(batch, selection, kept);
}

/* A small table is not worth spilling, even if other operators have used up the budget. */
static bool table_fits(struct join *join)
{
    size_t bytes = max_size(table_bytes(join->params, &join->table), join->reserved);

    if (!budget_reserve(join->context, bytes - join->reserved)) {
        if (bytes > join->context->memory / 4)
            return false;
        budget_force(join->context, bytes - join->reserved);
    }
    join->reserved = bytes;
    return true;
}

/* NULL, which is no failure, unless the table takes unspelled keys and these can be such. */
static const struct key *unspelled_keys(const struct join *join, struct batch *batch)
{
    struct vector integers;

    return join->takes_unspelled &&
                   row_keys_vector(&join->params->right_keys, batch, VECTOR_INTEGER, &integers)
               ? keys_unspelled(batch->arena, &integers, batch->count)
               : NULL;
}

/* What prepare leaves for push, which alone must wait for its turn, and push for conclude. */
struct built_rows {
    struct join_rows rows;
    bool has_room;
    struct operands operands[INEQUALITIES_MAX];
    size_t width;
};

static bool prepare_right(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct join *join = step->params;
    const struct join_params *params = join->params;
    struct built_rows *built = step_local(step, worker->id);
    const struct value *rows = NULL;

    if (params->needs_value && !drop_bare_keys(batch))
        return error_memory(&worker->error);
    if (!batch->count)
        return true;
    if (params->keeps != KEEPS_KEYS) {
        rows = rows_encode(batch, &params->output.right);
        if (!rows)
            return error_memory(&worker->error);
    }
    if (has_bounds(params)) {
        rows = right_bounds(params, batch, rows, built->operands, &worker->error);
        if (!rows)
            return false;
    }

    const struct key *keys = unspelled_keys(join, batch);

    if (!keys)
        keys = join_keys(params, &params->right_keys, batch, &worker->error);
    if (!keys)
        return false;
    built->rows = join_rows_of(keys, rows, batch->count);
    if (!joins_lines(params) || !params->unmatched || params->right_width)
        return true;
    built->width = widest_line(batch);
    return built->width || error_memory(&worker->error);
}

/* Only the worker whose turn it is can start another copy. */
static void await_copies(struct join *join)
{
    pthread_rwlock_wrlock(&join->copying);
    pthread_rwlock_unlock(&join->copying);
}

static enum flow push_right(struct step *step, struct worker *worker, struct batch *batch)
{
    struct join *join = (struct join *)step->params;
    struct built_rows *built = step_local(step, worker->id);
    struct keyed_rows rows = { .rows = built->rows.rows, NULL, join->right_rows, batch->count };

    if (!settle_classes(join->params, batch, built->operands, &join->classes, &worker->error))
        return FLOW_FAILED;
    join->right_rows += batch->count;
    join->right_width = max_size(join->right_width, built->width);
    if (join->rights)
        return flow_of(
            join_spill_rights(join, built->rows.keys, rows, batch->arena, &worker->error));
    if (join_table_may_move(&join->table, &built->rows))
        await_copies(join);
    if (!join_table_make_room(&join->table, &built->rows, batch->arena))
        return flow_if_memory(worker, false);
    built->has_room = table_fits(join);
    join->takes_unspelled = built->has_room && join->table.is_unhashed;
    if (built->has_room) {
        pthread_rwlock_rdlock(&join->copying);
        return FLOW_MORE;
    }
    join_table_fill(&join->table, &built->rows);
    await_copies(join);
    return flow_of(join_start_spilling(join, &worker->error));
}

static bool copy_right(struct step *step, struct worker *worker, UNUSED struct batch *batch)
{
    struct join *join = (struct join *)step->params;
    struct built_rows *built = step_local(step, worker->id);

    if (built->has_room) {
        join_table_fill(&join->table, &built->rows);
        pthread_rwlock_unlock(&join->copying);
    }
    built->has_room = false;
    return true;
}

static const struct node_type build_node = {
    .name = "build",
    .local_size = sizeof(struct built_rows),
    .ordered = true,
    .is_sink = true,
    .prepare = prepare_right,
    .push = push_right,
    .conclude = copy_right,
};

static bool scan_near_keys(struct join *join)
{
    const struct row_keys *by = &join->params->right_keys;

    if (!row_keys_may_be_near(by))
        return true;
    join->right_keys = &join->table.keys;
    join->near = (struct near_keys){ join->context, by->count, &join->right_keys, 1 };
    return join->table.is_unhashed || near_keys_scan(&join->near); /* integers are never odd */
}

static SERIAL bool build(struct step *step, struct error *err)
{
    struct join *join = step->state;
    struct key_clashes *clashes = join->params->output.clashes;

    if (!plan_run(join->context, &(struct node){ &build_node, join, step->node->side }, err))
        return false;
    if (clashes && !key_clashes_resolve(clashes, join->context, err))
        return false;
    if (join->rights)
        return partitions_seal(join->rights, err) &&
               deferred_open(&join->lefts, step, has_bounds(join->params) ? DEFERRED_PAYLOADS : 0,
                             err);
    if (!join_table_seal(&join->table, join->context, err))
        return false;
    if (!scan_near_keys(join))
        return error_memory(err);
    if (has_bounds(join->params))
        return range_index_build(&join->index, join->context, false, err);
    if (join->params->keeps == KEEPS_KEYS || !join->params->output.left.names)
        return true;
    join->columns = right_columns_open(&join->table, join->params, join->context);
    return join->columns || error_memory(err);
}

/* The table is not built in open, as an earlier stage may yet write what the right side reads. */
static bool build_once(struct step *step, struct error *err)
{
    struct join *join = step->state;

    if (!join->built) {
        pthread_mutex_lock(&join->building);
        if (!join->built && build(step, &join->failure))
            join->failure.kind = ERROR_NONE;
        join->built = true;
        pthread_mutex_unlock(&join->building);
    }
    if (!join->failure.kind)
        return true;
    *err = join->failure;
    err->row = 0;
    return false;
}

/* Probing */

static struct line_widths widths_of(const struct join *join)
{
    return (struct line_widths){ join->left_width, join->right_width };
}

static bool note_left_width(struct join *join, struct batch *batch)
{
    size_t width = widest_line(batch), seen = join->left_width;

    while (width > seen && !atomic_compare_exchange_weak(&join->left_width, &seen, width))
        continue;
    return width;
}

/* A table of dense integers is hashed only when some left keys turn out not to be integers. */
static bool hash_once(struct join *join, struct error *err)
{
    if (!join->table.is_unhashed)
        return true;
    pthread_mutex_lock(&join->building);

    bool ok = join_table_hash(&join->table, join->context, err);

    pthread_mutex_unlock(&join->building);
    return ok;
}

static const uint32_t *find_keys(struct join *join, const struct key *keys, struct batch *batch)
{
    uint32_t *ids = ARENA_ARRAY(batch->arena, uint32_t, batch->count);

    if (!ids)
        return NULL;
    size_t different = join->params->left_keys.count ? batch->count : 1;

    key_table_find(&join->table.keys, keys, different, ids);
    for (size_t i = 0; i < different; i++)
        ids[i] = key_is_nil(keys[i]) ? KEY_ABSENT : ids[i];
    for (size_t i = different; i < batch->count; i++)
        ids[i] = ids[0];
    if (join->near.context && !near_keys_probe(&join->near, keys, ids, batch->count, batch->arena))
        return NULL;
    return ids;
}

/* The index is made when the left side first turns out to have integers. */
static SERIAL bool has_direct_index(struct join *join)
{
    struct direct_index *index = &join->table.keys.direct;

    if (join->direct != DIRECT_UNTRIED)
        return join->direct == DIRECT_READY;
    pthread_mutex_lock(&join->building);
    if (join->direct == DIRECT_UNTRIED) {
        bool is_ready = direct_index_update_on(&join->table.keys, join->context) &&
                        budget_reserve(join->context, direct_index_bytes(index));

        if (!is_ready)
            direct_index_release(index);
        join->reserved += direct_index_bytes(index);
        join->direct = is_ready ? DIRECT_READY : DIRECT_NONE;
    }
    pthread_mutex_unlock(&join->building);
    return join->direct == DIRECT_READY;
}

/* NULL, which is no failure, unless the left keys are integers that can be found directly. */
static const uint32_t *find_integers(struct join *join, struct batch *batch)
{
    const struct join_params *params = join->params;
    struct vector integers;

    if (join->direct == DIRECT_NONE || join->lefts.active || join->near.odd.count ||
        params->nil_matches ||
        !row_keys_vector(&params->left_keys, batch, VECTOR_INTEGER, &integers) ||
        !has_direct_index(join))
        return NULL;

    uint32_t *ids = ARENA_ARRAY(batch->arena, uint32_t, batch->count);

    if (ids)
        direct_index_find(&join->table.keys.direct, &integers, batch->count, ids);
    return ids;
}

static bool pair_stored(const struct join *join, struct batch *batch, const struct value *stored,
                        struct error *err)
{
    const struct value *rights = without_bounds(join->params, stored, batch->count, batch->arena);

    if (!rights)
        return error_memory(err);
    return pair_rows(&join->params->output, widths_of(join), batch, rights, err);
}

/* Add to each row of the batch the table's row of that number. */
static bool pair_matches(const struct join *join, struct batch *batch, const uint32_t *theirs,
                         struct error *err)
{
    struct batch right = { batch->arena, batch->simd };

    if (join->params->keeps == KEEPS_KEYS)
        return true;
    if (!join->columns)
        return pair_stored(join, batch,
                           join_table_rows(&join->table, theirs, batch->count, batch->arena), err);
    return (right_columns_pick(join->columns, theirs, batch->count, &right) &&
            pair_columns(&join->params->output, batch, &right)) ||
           error_memory(err);
}

/* Replace the batch with the next pairs of left and right rows that the probe yields. */
static bool take_pairs(const struct join *join, struct probe *probe, struct range_search *search,
                       struct batch *batch, struct error *err)
{
    size_t most = join_table_piece(&join->table, probe->count);
    uint32_t *ours = ARENA_ARRAY(batch->arena, uint32_t, most);
    uint32_t *theirs = ARENA_ARRAY(batch->arena, uint32_t, most);

    if (!ours || !theirs)
        return error_memory(err);
    size_t count = search ? 0 : probe_next(probe, &join->table, most, ours, theirs);

    if (search && !range_probe_next(probe, search, join->context, most, ours, theirs, &count, err))
        return false;

    bool whole = probe->row == probe->count && selection_is_all(ours, count, batch->count);

    if (!whole && !batch_pick(batch, ours, count))
        return error_memory(err);
    return !count || pair_matches(join, batch, theirs, err);
}

/*
 * One batch may make many more pairs than fit in memory, so all but the last piece are emitted
 * early.
 */
static enum flow stream_pairs(struct step *step, struct worker *worker, struct batch *batch,
                              const uint32_t *ids, struct range_search *search)
{
    const struct join *join = step->state;
    const struct batch left = *batch;
    struct probe probe = { ids, left.count, join->params->matched, join->params->unmatched };
    struct arena_mark mark = arena_mark(batch->arena);

    if (!search && join_table_piece(&join->table, left.count) >= left.count &&
        probe_is_one_to_one(&probe, &join->table))
        return flow_of(pair_matches(join, batch, ids, &worker->error));
    for (;;) {
        if (!take_pairs(join, &probe, search, batch, &worker->error))
            return FLOW_FAILED;
        if (probe.row == probe.count)
            return FLOW_MORE;
        enum flow flow = step_emit(step, worker, batch);

        batch_clear(batch);
        if (flow != FLOW_MORE)
            return flow;
        *batch = left;
        arena_rewind(batch->arena, mark);
    }
}

static enum flow stream_in_range(struct step *step, struct worker *worker, struct batch *batch,
                                 const uint32_t *ids, const struct value *bounds)
{
    struct join *join = step->state;
    struct range_search search = search_of(join->params, &join->index, bounds);

    if (!range_search_start(&search, ids, batch->count, batch->arena))
        return flow_if_memory(worker, false);

    enum flow flow = stream_pairs(step, worker, batch, ids, &search);

    end_search(join, &search);
    return flow;
}

static enum flow push_left(struct step *step, struct worker *worker, struct batch *batch)
{
    struct join *join = step->state;
    const struct join_params *params = join->params;

    if (!build_once(step, &worker->error) || !deferred_prepare(&join->lefts, worker, batch))
        return FLOW_FAILED;
    if (params->orphans && joins_lines(params) && !note_left_width(join, batch))
        return flow_if_memory(worker, false);

    const uint32_t *ids = find_integers(join, batch);
    const struct key *keys =
        ids ? NULL : join_keys(params, &params->left_keys, batch, &worker->error);

    if (!ids && !keys)
        return FLOW_FAILED;

    const struct value *bounds =
        has_bounds(params) ? left_bounds(params, &join->classes, batch, &worker->error) : NULL;

    if (has_bounds(params) && !bounds)
        return FLOW_FAILED;
    if (!join->has_lefts)
        join->has_lefts = true;
    if (join->lefts.active) {
        struct probes probes = probes_for_all(keys, batch->count);

        probes.items.rows = bounds;
        return flow_of(deferred_add(&join->lefts, worker, batch, &probes));
    }
    if (!ids && !hash_once(join, &worker->error))
        return FLOW_FAILED;
    if (!ids)
        ids = find_keys(join, keys, batch);
    if (!ids)
        return flow_if_memory(worker, false);
    if (bounds)
        return stream_in_range(step, worker, batch, ids, bounds);
    notice_matches(join, &join->table, ids, batch->count);
    return stream_pairs(step, worker, batch, ids, NULL);
}

/* Unmatched right rows */

bool join_keep_orphans(struct join *join, const struct join_table *table,
                       const struct range_index *index, const uint64_t *positions, unsigned worker,
                       struct error *err)
{
    struct arena arena = { 0 };
    uint32_t numbers[PIECE_ROWS];
    uint64_t order[PIECE_ROWS];
    size_t most = min_size(join_table_piece(table, PIECE_ROWS), PIECE_ROWS);
    bool ok = true;

    for (size_t row = 0; ok && row < table->count; arena_reset(&arena)) {
        struct keyed_rows rows = { .positions = order };

        for (; row < table->count && rows.count < most; row++) {
            numbers[rows.count] = row;
            order[rows.count] = positions ? positions[row] : row;
            rows.count += has_bounds(join->params) ? !range_index_was_found(index, row)
                                                   : !join_table_was_found(table, row);
        }
        rows.rows = join_table_rows(table, numbers, rows.count, &arena);
        ok = rows.rows ? sorter_add(join->orphans, worker, &rows, err) : error_memory(err);
    }
    arena_release(&arena);
    return ok;
}

/* Finishing */

static bool pair_results(struct step *step, struct worker *worker, struct batch *batch,
                         const struct value *rights)
{
    const struct join *join = step->state;

    return join->params->keeps == KEEPS_KEYS || pair_stored(join, batch, rights, &worker->error);
}

static bool finish_deferred(struct step *step, struct error *err)
{
    struct join *join = step->state;
    unsigned wanted = (join->params->matched ? COLLECT_MATCHED : 0) |
                      (join->params->unmatched ? COLLECT_UNMATCHED : 0);

    return join_partitions(join, err) &&
           step_drive_deferred(step, &join->lefts, wanted, pair_results, err);
}

static bool decode_orphans(struct step *step, struct worker *worker, const struct keyed_rows *rows,
                           struct batch *batch)
{
    const struct join *join = step->state;
    const struct value *rights =
        without_bounds(join->params, rows->rows, rows->count, batch->arena);

    if (!rights)
        return error_memory(&worker->error);
    return pair_orphans(&join->params->output, widths_of(join), batch, rights, rows->count,
                        &worker->error);
}

/* Where a filter has left no rows on a side, the join is not to blame. */
static bool has_failed_to_match(const struct join *join)
{
    return join->has_lefts && !join->has_matches &&
           (!join->params->is_filtered || join->right_rows);
}

void note_no_match(struct context *context, const struct join_params *params)
{
    context_note(context, "the join matched no row%s",
                 params->is_filtered ? " among those that the next filter keeps" : "");
}

static void report_matches(const struct step *step)
{
    const struct join *join = step->state;
    const struct join_report *report = join->report;

    if (report && join->has_matches)
        report->to->seen |= report->bit;
    if (report && has_failed_to_match(join))
        report->to->missed |= report->bit;
    if (step_has_consumer(step) && !step->context->partial && join->params->notes_no_match &&
        has_failed_to_match(join))
        note_no_match(step->context, join->params);
}

static bool finish_join(struct step *step, struct error *err)
{
    struct join *join = step->state;

    if ((step_has_consumer(step) || step->node->side->effects & EFFECT_WRITES) &&
        !build_once(step, err))
        return false;
    if (join->lefts.active && step_has_consumer(step) && !finish_deferred(step, err))
        return false;
    report_matches(step);
    return !join->orphans || !step_has_consumer(step) ||
           (join_keep_orphans(join, &join->table, &join->index, NULL, 0, err) &&
            step_drive_sorter(step, join->orphans, decode_orphans, err));
}

static bool open_join(struct step *step, struct error *err)
{
    const struct rel *rel = step->params;
    const struct join_params *params = &rel->join;
    struct join *join = step->state;

    *join = (struct join){ params,
                           step->context,
                           PTHREAD_MUTEX_INITIALIZER,
                           PTHREAD_RWLOCK_INITIALIZER,
                           .report = rel->params,
                           .table = empty_table(params),
                           .right_width = params->right_width };
    join->table.may_defer = true;
    join->index = empty_index(join, &join->table);
    if (!params->orphans)
        return true;
    join->orphans = sorter_open(step->context, (struct sorter_options){ 0 }, err);
    return join->orphans;
}

static void close_join(struct step *step)
{
    struct join *join = step->state;

    right_columns_close(join->columns);
    range_index_release(&join->index);
    near_keys_release(&join->near);
    join_table_release(&join->table);
    budget_return(step->context, join->reserved);
    sorter_close(join->orphans);
    deferred_close(&join->lefts, step->context);
    partitions_close(join->rights);
    pthread_mutex_destroy(&join->building);
    pthread_rwlock_destroy(&join->copying);
}

const struct node_type hash_join_node = {
    .name = "hash join",
    .state_size = sizeof(struct join),
    .open = open_join,
    .push = push_left,
    .finish = finish_join,
    .close = close_join,
};
