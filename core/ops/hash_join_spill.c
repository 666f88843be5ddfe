/*
 * The hash join, once its right side has outgrown the budget. No hash can split a hot key, so a
 * partition that is still too large is not split again: its left rows pass by each slice of it.
 *
 * A pair is sorted by the left row's position, and then the right's. It is kept as
 *
 *     the left's length   the left row   the right row, if there is one
 */
#include "ops/hash_join.h"

#include "base/parallel.h"

#include <endian.h>

enum { PIECE_ROWS = 1024 };

#define NO_MATE (UINT32_C(1) << 31) /* in the left's length */

/* Pairs */

static bool keep_pairs(struct join *join, unsigned worker, const struct keyed_rows *lefts,
                       const struct keyed_rows *rights, struct arena *arena, struct error *err)
{
    size_t count = lefts->count, room = count * sizeof(uint32_t);
    uint64_t *places = ARENA_ARRAY(arena, uint64_t, count);
    struct value *keys = ARENA_ARRAY(arena, struct value, count);
    struct value *pairs = ARENA_ARRAY(arena, struct value, count);

    for (size_t i = 0; i < count; i++)
        room += lefts->rows[i].len + rights->rows[i].len;
    char *to = arena_alloc(arena, room);

    if (!places || !keys || !pairs || !to)
        return error_memory(err);
    for (size_t i = 0; i < count; i++) {
        struct value left = lefts->rows[i], right = rights->rows[i];
        uint32_t len = left.len | (right.kind == VALUE_MISSING ? NO_MATE : 0);
        const char *pair = to;

        to = copy_padded(mempcpy(to, &len, sizeof len), left.bytes, left.len);
        to = copy_padded(to, right.bytes, right.len);
        pairs[i] = value_cell(str_between(pair, to));
        places[i] = htobe64(lefts->positions[i]);
        keys[i] = value_cell((struct str){ (char *)&places[i], sizeof *places });
    }
    return sorter_add(join->pairs, worker,
                      &(struct keyed_rows){ keys, pairs, rights->positions, 0, count }, err);
}

bool join_split_pairs(const struct keyed_rows *pairs, struct arena *arena,
                      const struct value **lefts, const struct value **rights)
{
    struct value *ours = ARENA_ARRAY(arena, struct value, pairs->count);
    struct value *theirs = ARENA_ARRAY(arena, struct value, pairs->count);

    for (size_t i = 0; ours && theirs && i < pairs->count; i++) {
        uint32_t len = (uint32_t)load_u64(pairs->rows[i].bytes);
        struct str both = str_after(value_str(pairs->rows[i]), sizeof len);

        ours[i] = value_cell((struct str){ both.bytes, len & ~NO_MATE });
        theirs[i] = len & NO_MATE ? value_missing() : value_cell(str_after(both, len));
    }
    *lefts = ours;
    *rights = theirs;
    return ours && theirs;
}

/* Partitioning */

/* Spill the rows whose keys are not nil, and leave the others. */
static bool partition_rows(struct partitions *partitions, unsigned worker, const struct key *keys,
                           struct keyed_rows *rows, struct arena *arena, struct error *err)
{
    uint32_t *hashes = ARENA_ARRAY(arena, uint32_t, rows->count);
    struct value *texts = ARENA_ARRAY(arena, struct value, rows->count);
    uint32_t *picks = ARENA_ARRAY(arena, uint32_t, rows->count);
    uint32_t *nils = ARENA_ARRAY(arena, uint32_t, rows->count);
    struct keyed_rows spilled = *rows;
    size_t count = 0;

    if (!hashes || !texts || !picks || !nils)
        return error_memory(err);
    for (size_t i = 0; i < rows->count; i++) {
        hashes[count] = key_hash(keys[i]);
        texts[count] = value_cell(key_text(&keys[i]));
        picks[count] = nils[i - count] = i;
        count += !key_is_nil(keys[i]);
    }
    if ((count < rows->count && !keyed_rows_pick(&spilled, arena, picks, count)) ||
        !keyed_rows_pick(rows, arena, nils, rows->count - count))
        return error_memory(err);
    spilled.keys = texts;
    return partitions_add(partitions, worker, hashes, &spilled, err);
}

/* Right rows come one batch at a time, and as one worker's they keep their order. */
bool join_spill_rights(struct join *join, const struct key *keys, struct keyed_rows rows,
                       struct arena *arena, struct error *err)
{
    return partition_rows(join->rights, 0, keys, &rows, arena, err) &&
           (!join->orphans || sorter_add(join->orphans, 0, &rows, err));
}

bool join_spill_lefts(struct join *join, unsigned worker, const struct key *keys,
                      struct keyed_rows rows, struct arena *arena, struct error *err)
{
    if (!partition_rows(join->lefts, worker, keys, &rows, arena, err))
        return false;
    if (!join->params->unmatched)
        return true;
    struct keyed_rows nothing = { .rows = values_repeat(arena, value_missing(), rows.count) };

    return nothing.rows ? keep_pairs(join, worker, &rows, &nothing, arena, err) : error_memory(err);
}

static bool spill_table_piece(struct join *join, size_t first, struct arena *arena,
                              struct error *err)
{
    const struct join_table *table = &join->table;
    struct keyed_rows rows = { .first_position = first,
                               min_size(table->count - first, PIECE_ROWS) };
    struct key *keys = ARENA_ARRAY(arena, struct key, rows.count);
    uint32_t numbers[PIECE_ROWS];

    if (!keys)
        return error_memory(err);
    for (size_t i = 0; i < rows.count; i++) {
        numbers[i] = first + i;
        keys[i] = key_table_keys(&table->keys)[join_table_key_of(table, first + i)];
    }
    rows.rows = join_table_rows(table, numbers, rows.count, arena);
    return rows.rows ? join_spill_rights(join, keys, rows, arena, err) : error_memory(err);
}

bool join_start_spilling(struct join *join, struct error *err)
{
    struct arena arena = { 0 };
    bool ok =
        (join->rights = partitions_open(join->context, err)) &&
        (join->pairs = sorter_open(join->context, (struct sorter_options){ .in_runs = true }, err));

    for (size_t row = 0; ok && row < join->table.count; row += PIECE_ROWS, arena_reset(&arena))
        ok = spill_table_piece(join, row, &arena, err);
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
    size_t blocks_loaded;
    bool last;        /* slice */
    struct buf found; /* a byte for each left row: whether an earlier slice matched it */
};

static size_t slice_bytes(const struct context *context)
{
    return max_size(context->memory / (4 * context->threads), context->chunk_bytes);
}

static const struct key *read_block(struct task *task, const struct partitions *partitions,
                                    size_t block, struct keyed_rows *rows)
{
    arena_reset(&task->arena);
    if (!partition_read(partitions, task->partition, block, &task->arena, rows, task->error))
        return NULL;
    const struct key *keys = keys_of(&task->arena, &rows->keys, 1, rows->count);

    if (!keys)
        error_memory(task->error);
    rows->keys = NULL;
    return keys;
}

/* Where the last row of a key wins, slices go backwards, so that the first match is the one. */
static bool load_slice(struct task *task)
{
    size_t blocks = partition_blocks(task->join->rights, task->partition);

    join_table_release(&task->table);
    for (size_t bytes = 0; task->blocks_loaded < blocks && bytes < slice_bytes(task->join->context);
         bytes = join_table_bytes(&task->table)) {
        size_t nth = task->blocks_loaded++;
        struct keyed_rows rows;
        const struct key *keys =
            read_block(task, task->join->rights,
                       task->table.keeps == KEEPS_LAST ? blocks - 1 - nth : nth, &rows);

        if (!keys)
            return false;
        if (!join_table_add(&task->table, keys, &rows, &task->arena))
            return error_memory(task->error);
    }
    task->last = task->blocks_loaded == blocks;
    return join_table_seal(&task->table) || error_memory(task->error);
}

/* Skip the rows that an earlier slice has settled, and those that a later one still may. */
static void settle(const struct task *task, char *found, uint32_t *ids, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        bool here = ids[i] != KEY_ABSENT;

        if (here ? found[i] && task->table.keeps != KEEPS_ALL : found[i] || !task->last)
            ids[i] = KEY_SKIPPED;
        found[i] = (char)(found[i] | here);
    }
}

static bool keep_piece(struct task *task, struct probe *probe, struct keyed_rows lefts)
{
    uint32_t ours[PIECE_ROWS], theirs[PIECE_ROWS];
    uint64_t positions[PIECE_ROWS];
    size_t most = min_size(join_table_piece(&task->table, probe->count), PIECE_ROWS);
    size_t count = probe_next(probe, &task->table, most, ours, theirs);
    struct keyed_rows rights = { NULL, join_table_rows(&task->table, theirs, count, &task->arena),
                                 positions };

    if (!rights.rows || !keyed_rows_pick(&lefts, &task->arena, ours, count))
        return error_memory(task->error);
    for (size_t i = 0; i < count; i++)
        positions[i] = theirs[i] == NO_ROW ? 0 : join_table_position(&task->table, theirs[i]);
    return context_check(task->join->context, task->error) &&
           keep_pairs(task->join, task->worker, &lefts, &rights, &task->arena, task->error);
}

/* `seen` counts the partition's left rows before this block, and then with it. */
static bool probe_block(struct task *task, size_t block, size_t *seen)
{
    const struct join_params *params = task->join->params;
    struct keyed_rows rows;
    const struct key *keys = read_block(task, task->join->lefts, block, &rows);

    if (!keys)
        return false;
    uint32_t *ids = ARENA_ARRAY(&task->arena, uint32_t, rows.count);
    struct probe probe = { ids, rows.count, params->matched, params->unmatched };

    if (task->found.len == *seen)
        buf_repeat(&task->found, 0, rows.count);
    if (!ids || task->found.failed)
        return error_memory(task->error);
    key_table_find(&task->table.keys, keys, rows.count, ids);
    if (params->orphans)
        join_table_mark(&task->table, ids, rows.count);
    settle(task, task->found.bytes + *seen, ids, rows.count);
    *seen += rows.count;
    for (struct arena_mark mark = arena_mark(&task->arena); probe.row < probe.count;
         arena_rewind(&task->arena, mark))
        if (!keep_piece(task, &probe, rows))
            return false;
    return true;
}

static bool join_partition(void *arg, size_t partition, unsigned worker, struct error *err)
{
    struct join *join = arg;
    struct task task = { join, partition, worker, err, .table.keeps = join->params->keeps };
    size_t blocks = partition_blocks(join->lefts, partition);
    bool ok = true;

    while (ok && !task.last) {
        ok = load_slice(&task);
        for (size_t block = 0, seen = 0; ok && block < blocks; block++)
            ok = probe_block(&task, block, &seen);
        ok = ok && (!join->orphans || join_keep_orphans(join, &task.table, worker, err));
    }
    join_table_release(&task.table);
    arena_release(&task.arena);
    buf_release(&task.found);
    return ok;
}

bool join_partitions(struct join *join, struct error *err)
{
    size_t slices = join->context->threads * slice_bytes(join->context);

    budget_force(join->context, slices);
    bool ok = partitions_seal(join->lefts, err) &&
              parallel_for(join->context, PARTITION_COUNT, join_partition, join, err);

    budget_return(join->context, slices);
    partitions_close(join->lefts);
    partitions_close(join->rights);
    join->lefts = join->rights = NULL;
    return ok;
}
