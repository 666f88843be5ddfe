/*
 * The part of the hash join that runs where the right side outgrows the budget.
 *
 * No hash can split a hot key, so a partition that is still too large is not partitioned again. It
 * is joined as by block nested loops: each slice that fits is loaded in turn, all of the
 * partition's probes run against it, and the results of earlier slices are copied forward.
 */
#include "exec/join/internal.h"

/* Spilling the build side */

/* Keep only the rows whose keys are nil, if `nil` is set, or else only the others. */
static bool select_by_key(struct keyed_rows *rows, const struct key *keys, bool nil,
                          struct key *picked, struct arena *arena)
{
    uint32_t *selection = ARENA_ARRAY(arena, uint32_t, rows->count);
    size_t count = 0;

    if (!selection || !picked)
        return false;
    for (size_t i = 0; i < rows->count; i++) {
        selection[count] = (uint32_t)i;
        picked[count] = keys[i];
        count += key_is_nil(keys[i]) == nil;
    }
    return keyed_rows_pick(rows, arena, selection, count);
}

bool join_spill_rights(struct join *join, const struct key *keys, struct keyed_rows rows,
                       struct arena *arena, struct error *err)
{
    struct key *picked = ARENA_ARRAY(arena, struct key, rows.count);
    struct keyed_rows keyless = rows;
    struct key *spelled = ARENA_ARRAY(arena, struct key, rows.count);

    if (!spelled)
        return error_memory(err);
    keys = memcpy(spelled, keys, rows.count * sizeof *keys);
    keys_spell(spelled, rows.count);
    if ((join->orphans && !select_by_key(&keyless, keys, true, picked, arena)) ||
        !select_by_key(&rows, keys, false, picked, arena))
        return error_memory(err);
    return partitions_add(join->rights, 0,
                          &(struct partition_rows){ picked, rows.rows, rows.positions, rows.count },
                          err) &&
           (!join->orphans || sorter_add(join->orphans, 0, &keyless, err));
}

static bool spill_table_piece(struct join *join, size_t first, size_t count, struct arena *arena,
                              struct error *err)
{
    const struct join_table *table = &join->table;
    struct key *keys = ARENA_ARRAY(arena, struct key, count);
    uint32_t numbers[PIECE_ROWS];

    for (size_t i = 0; keys && i < count; i++) {
        numbers[i] = (uint32_t)(first + i);
        keys[i] = key_table_keys(&table->keys)[join_table_key_of(table, numbers[i])];
    }

    struct keyed_rows rows = { NULL, keys ? join_table_rows(table, numbers, count, arena) : NULL,
                               NULL, first, count };

    return rows.rows ? join_spill_rights(join, keys, rows, arena, err) : error_memory(err);
}

bool join_start_spilling(struct join *join, struct error *err)
{
    struct partition_options options = { 1, .has_rows = join->table.keeps != KEEPS_KEYS,
                                         .has_positions = join->orphans };
    size_t piece = min_size(join_table_piece(&join->table, PIECE_ROWS), PIECE_ROWS);
    struct arena arena = { 0 };

    join->rights = partitions_open(join->context, options, err);

    bool ok = join->rights;

    for (size_t row = 0; ok && row < join->table.count; row += piece, arena_reset(&arena))
        ok = spill_table_piece(join, row, min_size(join->table.count - row, piece), &arena, err);
    arena_release(&arena);
    near_keys_release(&join->near);
    join_table_release(&join->table);
    budget_return(join->context, join->reserved);
    join->reserved = 0;
    return ok;
}

/* Joining a spilled partition */

struct task {
    struct join *join;
    size_t partition;
    unsigned worker;
    struct error *error;
    struct arena arena;

    struct join_table table; /* of a slice */
    struct range_index index;
    struct buf positions; /* of its rows, if orphans are wanted */
    size_t blocks_loaded;
    struct spill_stream_reader earlier; /* reads the results of the earlier slices */
};

static bool has_more_slices(const struct task *task)
{
    return task->blocks_loaded < partition_blocks(task->join->rights, task->partition);
}

static bool load_slice(struct task *task)
{
    const struct join_params *params = task->join->params;
    /* With no keys there is only one partition, which can take the shares of all the threads. */
    size_t share = partition_share(task->join->context) *
                   (params->left_keys.count ? 1 : task->join->context->threads);

    range_index_release(&task->index);
    join_table_release(&task->table);
    task->positions.len = 0;
    while (has_more_slices(task) &&
           table_bytes(params, &task->table) + task->positions.len < share) {
        struct partition_rows rows;

        arena_reset(&task->arena);
        if (!partition_read(task->join->rights, task->partition, task->blocks_loaded++,
                            &task->arena, &rows, task->error))
            return false;
        if (rows.positions)
            buf_add(&task->positions, rows.positions, rows.count * sizeof *rows.positions);
        if (task->positions.failed ||
            !join_table_add(&task->table, rows.keys, rows.rows, rows.count, &task->arena))
            return error_memory(task->error);
    }
    if (!join_table_seal(&task->table, task->join->context, task->error))
        return false;
    return !has_bounds(params) ||
           range_index_build(&task->index, task->join->context, true, task->error);
}

/*
 * Write one probe's results: those of earlier slices, then this slice's. If the table keeps one row
 * for each key, a match in this slice replaces the earlier one.
 */
static bool put_matches(struct task *task, uint32_t id, struct spill_stream *results)
{
    const struct join_table *table = &task->table;
    struct matches matches =
        id == KEY_ABSENT ? (struct matches){ 0 } : join_table_matches(table, id);
    bool replaces = id != KEY_ABSENT && table->keeps != KEEPS_ALL;

    if (spill_stream_length(task->earlier.stream) &&
        !results_copy(&task->earlier, replaces ? NULL : results, task->error))
        return false;
    for (uint32_t nth = matches.first; nth < matches.end; nth++)
        if (!results_add(results, join_table_row(table, join_table_member(table, nth)),
                         task->error))
            return false;
    return results_end(results, task->error);
}

/* Where a probe has at most one result, keep the nearer of the earlier slices' and this one's. */
static bool put_nearest(struct task *task, struct str nearest, struct spill_stream *results)
{
    struct value earlier = value_nil();

    if (spill_stream_length(task->earlier.stream)) {
        if (!spill_stream_advance(&task->earlier, task->error))
            return false;
        earlier = varstr_take(&task->earlier.next);
    }
    if (earlier.kind != VALUE_NIL &&
        !(nearest.bytes && bounds_are_as_near(nearest.bytes, earlier.bytes)))
        nearest = value_str(earlier);
    if (nearest.bytes && !results_add(results, nearest, task->error))
        return false;
    if (earlier.kind != VALUE_NIL && !results_copy(&task->earlier, NULL, task->error))
        return false;
    return results_end(results, task->error);
}

static bool put_in_range(struct task *task, struct range_search *search, size_t probe,
                         struct spill_stream *results)
{
    if (!context_check(task->join->context, task->error))
        return false;
    if (!range_search_find(search, probe))
        return error_memory(task->error);

    size_t count = range_search_count(search);

    if (search->any || task->join->params->inequalities.nearest)
        return put_nearest(task,
                           count ? join_table_row(&task->table, range_search_row(search, 0))
                                 : (struct str){ 0 },
                           results);
    if (spill_stream_length(task->earlier.stream) &&
        !results_copy(&task->earlier, results, task->error))
        return false;
    for (size_t nth = 0; nth < count; nth++)
        if (!results_add(results, join_table_row(&task->table, range_search_row(search, nth)),
                         task->error))
            return false;
    return results_end(results, task->error);
}

static bool resolve_in_range(struct task *task, struct lookup_partition *partition)
{
    const struct partition_rows *probes = &partition->block;
    struct range_search search = search_of(task->join->params, &task->index, probes->rows);
    bool ok = range_search_start(&search, partition->ids, probes->count, &partition->arena) ||
              error_memory(task->error);

    for (size_t i = 0; ok && i < probes->count; i++)
        ok = put_in_range(task, &search, i, partition->results);
    end_search(task->join, &search);
    return ok;
}

static bool resolve_block(void *arg, struct lookup_partition *partition)
{
    struct task *task = arg;

    key_table_find(&task->table.keys, partition->block.keys, partition->block.count,
                   partition->ids);
    if (has_bounds(task->join->params))
        return resolve_in_range(task, partition);
    notice_matches(task->join, &task->table, partition->ids, partition->block.count);
    for (size_t i = 0; i < partition->block.count; i++)
        if (!put_matches(task, partition->ids[i], partition->results))
            return false;
    return true;
}

static bool probe_slice(struct task *task, struct external_lookup *lookup)
{
    struct lookup_partition partition = lookup_partition_at(lookup, task->partition, task->error);
    struct spill_stream earlier = *partition.results;

    task->earlier = (struct spill_stream_reader){ .stream = &earlier };
    *partition.results = (struct spill_stream){ earlier.store, earlier.block_bytes };

    bool ok = lookup_partition_scan(&partition, resolve_block, task);

    spill_stream_reader_release(&task->earlier);
    spill_stream_release(&earlier);
    return ok && spill_stream_seal(partition.results, task->error);
}

static bool join_partition(void *arg, size_t partition, unsigned worker, struct error *err)
{
    struct join *join = arg;
    struct task task = { join, partition, worker, err, .table = empty_table(join->params) };
    bool ok;

    task.index = empty_index(join, &task.table);
    do {
        ok = load_slice(&task);
        for (unsigned i = 0; ok && i < join->lefts.lookup_count; i++)
            ok = probe_slice(&task, deferred_lookup(&join->lefts, i));
        ok = ok && (!join->orphans ||
                    join_keep_orphans(join, &task.table, &task.index,
                                      (const uint64_t *)task.positions.bytes, worker, err));
    } while (ok && has_more_slices(&task));
    range_index_release(&task.index);
    join_table_release(&task.table);
    buf_release(&task.positions);
    arena_release(&task.arena);
    return ok;
}

bool join_partitions(struct join *join, struct error *err)
{
    for (unsigned i = 0; i < join->lefts.lookup_count; i++)
        if (!lookup_seal(deferred_lookup(&join->lefts, i), err))
            return false;

    bool ok = partitions_finish_each(join->context, join_partition, join, err);

    partitions_close(join->rights);
    join->rights = NULL;
    return ok;
}
