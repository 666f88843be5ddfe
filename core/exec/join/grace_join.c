/*
 * The hash join, once its right side has outgrown the budget. Right rows go to partitions, and left
 * rows on a detour: their keys are its questions, and the right rows that match are the answers.
 *
 * No hash can split a hot key, so a partition that is still too large is not split again. Its
 * questions pass by each slice of it in turn, and the answers of the slices before are carried on.
 */
#include "exec/join/hash_join.h"

#include "base/os/parallel.h"

enum { PIECE_ROWS = 1024 };

/* The right side */

/* Keep the rows whose keys are nil, or else the others. */
static bool pick_by_key(struct keyed_rows *rows, const struct key *keys, bool nil,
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

    if ((join->orphans && !pick_by_key(&keyless, keys, true, picked, arena)) ||
        !pick_by_key(&rows, keys, false, picked, arena))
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
    struct partition_options options = { 1, .has_rows = join->params->keeps != KEEPS_KEYS,
                                         .has_positions = join->orphans };
    size_t piece = min_size(join_table_piece(&join->table, PIECE_ROWS), PIECE_ROWS);
    struct arena arena = { 0 };
    bool ok = (join->rights = partitions_open(join->context, options, err));

    for (size_t row = 0; ok && row < join->table.count; row += piece, arena_reset(&arena))
        ok = spill_table_piece(join, row, min_size(join->table.count - row, piece), &arena, err);
    arena_release(&arena);
    join_table_release(&join->table);
    budget_return(join->context, join->reserved);
    join->reserved = 0;
    return ok;
}

/* Joining a partition */

struct task {
    struct join *join;
    size_t partition;
    unsigned worker;
    struct error *error;
    struct arena arena;

    struct join_table table; /* of a slice */
    struct buf positions;    /* of its rows, if orphans are wanted */
    size_t blocks_loaded;
    struct spill_stream_reader earlier; /* of the answers from the slices before */
};

static bool has_more_slices(const struct task *task)
{
    return task->blocks_loaded < partition_blocks(task->join->rights, task->partition);
}

static bool load_slice(struct task *task)
{
    size_t share = partition_share(task->join->context);

    join_table_release(&task->table);
    task->positions.len = 0;
    while (has_more_slices(task) && join_table_bytes(&task->table) + task->positions.len < share) {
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
    return join_table_seal(&task->table) || error_memory(task->error);
}

/* Where only one match counts, that of this slice takes the place of an earlier one. */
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

static bool resolve_block(void *arg, struct lookup_partition *partition)
{
    struct task *task = arg;

    key_table_find(&task->table.keys, partition->block.keys, partition->block.count,
                   partition->ids);
    if (task->join->orphans)
        join_table_mark(&task->table, partition->ids, partition->block.count);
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
    struct task task = { join, partition, worker, err, .table.keeps = join->params->keeps };
    bool ok;

    do {
        ok = load_slice(&task);
        for (unsigned i = 0; ok && i < join->lefts.lookup_count; i++)
            ok = probe_slice(&task, deferred_lookup(&join->lefts, i));
        ok = ok && (!join->orphans ||
                    join_keep_orphans(join, &task.table, (const uint64_t *)task.positions.bytes,
                                      worker, err));
    } while (ok && has_more_slices(&task));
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
