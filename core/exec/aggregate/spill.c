/*
 * A grouping past its budget. Tables are poured into partitions, each of which is in the end read
 * back into a table of its own. What is too large even for that goes on to the sorter.
 */
#include "exec/aggregate/internal.h"

enum { SPILL_GROUPS = 512, SPILL_BYTES = 64 << 10 };

/* Pour some groups from *next on, and move that past them. */
static bool spill_some(struct hash_aggregate *aggregation, unsigned worker, size_t *next,
                       struct buf *bytes, struct error *err)
{
    const struct group_table *table = &aggregation->tables[worker];
    struct key keys[SPILL_GROUPS + PADDING / sizeof(struct key)];
    struct value rows[SPILL_GROUPS];
    size_t count = 0;

    for (bytes->len = 0;
         count < SPILL_GROUPS && bytes->len < SPILL_BYTES && *next < table->keys.count; count++) {
        struct group group = group_at(aggregation, table, (*next)++);
        size_t start = bytes->len;

        group_serialize(aggregation, &group, bytes);
        keys[count] = *group.key;
        rows[count].len = (uint32_t)(bytes->len - start);
    }
    if (!buf_reserve(bytes, 0) || bytes->failed || bytes->len > UINT32_MAX)
        return error_memory(err);
    for (size_t i = 0, start = 0; i < count; start += rows[i++].len)
        rows[i].bytes = bytes->bytes + start;
    return context_check(aggregation->context, err) &&
           partitions_add(aggregation->partitions, worker,
                          &(struct partition_rows){ keys, rows, .count = count }, err);
}

static bool open_partitions(struct hash_aggregate *aggregation, struct error *err)
{
    struct partition_options options = { aggregation->context->threads, .has_rows = true };

    pthread_mutex_lock(&aggregation->opening);
    if (!aggregation->partitions)
        aggregation->partitions = partitions_open(aggregation->context, options, err);

    bool ok = aggregation->partitions;

    pthread_mutex_unlock(&aggregation->opening);
    return ok;
}

bool hash_aggregate_spill_to_partitions(struct hash_aggregate *aggregation, unsigned worker,
                                        struct error *err)
{
    struct group_table *table = &aggregation->tables[worker];
    struct buf bytes = { 0 };
    bool ok = open_partitions(aggregation, err);

    for (size_t next = 0; ok && next < table->keys.count;)
        ok = spill_some(aggregation, worker, &next, &bytes, err);
    buf_release(&bytes);
    return ok;
}

/* False where memory runs out. */
static bool take_groups(const struct hash_aggregate *aggregation, struct group_table *table,
                        const struct partition_rows *rows)
{
    size_t size = aggregation->start_size + aggregation->states_size, next = table->keys.count,
           known = 0;
    uint32_t *ids = ARENA_ARRAY(&table->scratch, uint32_t, rows->count);
    struct group *ours = ARENA_ARRAY(&table->scratch, struct group, rows->count);
    struct group *theirs = ARENA_ARRAY(&table->scratch, struct group, rows->count);
    char *room = arena_alloc(&table->scratch, rows->count * size);

    if (!ids || !ours || !theirs || !room ||
        !group_table_add(aggregation, table, rows->keys, rows->count, ids))
        return false;
    for (size_t i = 0; i < rows->count; i++) {
        bool is_new = ids[i] == next;

        ours[known] = group_at(aggregation, table, ids[i]);
        theirs[known] = group_in(aggregation, room + known * size);
        if (!group_deserialize(aggregation, rows->rows[i].bytes, (is_new ? ours : theirs) + known,
                               &table->pool))
            return false;
        next += is_new;
        known += !is_new;
    }
    return groups_merge(aggregation, ours, theirs, known, &table->pool);
}

static bool deliver_table(const struct hash_aggregate *aggregation, unsigned worker,
                          struct error *err)
{
    struct group_table *table = &aggregation->tables[worker];
    struct group groups[SPILL_GROUPS];

    for (size_t first = 0, count; first < table->keys.count; first += count) {
        count = min_size(table->keys.count - first, SPILL_GROUPS);
        for (size_t i = 0; i < count; i++)
            groups[i] = group_at(aggregation, table, first + i);
        if (!groups_deliver(aggregation, worker, groups, count, &table->scratch, err))
            return false;
    }
    return true;
}

static bool finish_partition(void *arg, size_t partition, unsigned worker, struct error *err)
{
    struct hash_aggregate *aggregation = arg;
    struct group_table *table = &aggregation->tables[worker];
    bool overflowed = false;

    group_table_clear(table);
    for (size_t block = 0; block < partition_blocks(aggregation->partitions, partition); block++) {
        struct partition_rows rows;

        arena_reset(&table->scratch);
        if (!partition_read(aggregation->partitions, partition, block, &table->scratch, &rows, err))
            return false;
        if (!take_groups(aggregation, table, &rows))
            return error_memory(err);
        if (group_table_bytes(aggregation, table) <= partition_share(aggregation->context))
            continue;
        overflowed = true;
        if (!hash_aggregate_spill_to_sorter(aggregation, worker, err))
            return false;
        group_table_release(table);
    }
    return overflowed ? hash_aggregate_spill_to_sorter(aggregation, worker, err)
                      : deliver_table(aggregation, worker, err);
}

bool hash_aggregate_merge_partitions(struct hash_aggregate *aggregation, struct error *err)
{
    bool ok = partitions_seal(aggregation->partitions, err) &&
              partitions_finish_each(aggregation->context, finish_partition, aggregation, err);

    partitions_close(aggregation->partitions);
    aggregation->partitions = NULL;
    return ok;
}
