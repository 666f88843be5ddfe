/* Finishing a grouping whose tables are all in memory. */
#include "base/parallel.h"
#include "engine/grouping_parts.h"

#include <stdlib.h>

enum {
    PARTITION_BYTES = 256 << 10, /* of groups, so that they stay in cache */
    PARTITIONS_MAX = 1 << 12,
    PREFETCH_AHEAD = 12,
};

/* A table's ids by partition: partition p has ids[starts[p] … starts[p + 1]). */
struct cut {
    struct slab ids;
    uint32_t *starts;
};

struct merger {
    struct grouping *grouping;
    size_t partitions;
    struct cut *cuts;
};

static size_t partition_of_key(const struct merger *merger, struct key key)
{
    return (uint64_t)key_hash(key) * merger->partitions >> 32;
}

static bool cut_table(void *arg, size_t task, UNUSED unsigned worker, struct error *err)
{
    const struct merger *merger = arg;
    const struct key_table *table = &merger->grouping->tables[task].keys;
    const struct key *keys = key_table_keys(table);
    struct cut *cut = &merger->cuts[task];

    cut->starts = calloc(merger->partitions + 1, sizeof *cut->starts);
    if (!cut->starts || !slab_reserve(&cut->ids, table->count * sizeof(uint32_t)))
        return error_memory(err);
    for (size_t id = 0; id < table->count; id++)
        cut->starts[partition_of_key(merger, keys[id])]++;
    for (size_t p = 0; p < merger->partitions; p++)
        cut->starts[p + 1] += cut->starts[p];
    for (size_t id = table->count; id-- > 0;)
        ((uint32_t *)cut->ids.items)[--cut->starts[partition_of_key(merger, keys[id])]] = id;
    return true;
}

static void prefetch_group(const struct grouping *grouping, struct group group)
{
    __builtin_prefetch(group.key);
    __builtin_prefetch(group.start);
    __builtin_prefetch(group.states);
    __builtin_prefetch(group.states + grouping->stride);
}

/* List a partition's groups, from all tables, and their keys. */
static void gather(const struct merger *merger, size_t partition, struct group *groups,
                   struct key *keys)
{
    const struct grouping *grouping = merger->grouping;

    for (unsigned t = 0; t < grouping->context->threads; t++) {
        const struct group_table *table = &grouping->tables[t];
        const uint32_t *ids = merger->cuts[t].ids.items, *starts = merger->cuts[t].starts;

        for (size_t i = starts[partition], end = starts[partition + 1]; i < end; i++) {
            if (i + PREFETCH_AHEAD < end)
                prefetch_group(grouping, group_at(grouping, table, ids[i + PREFETCH_AHEAD]));
            *groups = group_at(grouping, table, ids[i]);
            *keys = *groups->key;
            if (key_is_long(*keys))
                __builtin_prefetch(keys->bytes);
            groups++;
            keys++;
        }
    }
}

/* Merge the groups that have one key, leaving those that remain at the front. */
static bool merge_equal(const struct grouping *grouping, struct group *groups, const uint32_t *ids,
                        size_t count, struct pool *pool)
{
    for (size_t i = 0, next = 0; i < count; i++) {
        if (ids[i] == next)
            groups[next++] = groups[i];
        else if (!group_merge(grouping, &groups[ids[i]], groups[i], pool))
            return false;
    }
    return true;
}

static bool merge_partition(void *arg, size_t partition, unsigned worker, struct error *err)
{
    const struct merger *merger = arg;
    const struct grouping *grouping = merger->grouping;
    struct arena *arena = &grouping->tables[worker].scratch;
    size_t count = 0;

    for (unsigned t = 0; t < grouping->context->threads; t++)
        count += merger->cuts[t].starts[partition + 1] - merger->cuts[t].starts[partition];
    arena_reset(arena);

    struct group *groups = ARENA_ARRAY(arena, struct group, count);
    struct key *keys = ARENA_ARRAY(arena, struct key, count);
    uint32_t *ids = ARENA_ARRAY(arena, uint32_t, count);
    struct key_table distinct = { .borrows = true };
    struct pool pool = { 0 };

    if (!groups || !keys || !ids)
        return error_memory(err);
    gather(merger, partition, groups, keys);

    bool ok = (key_table_reserve(&distinct, count) && key_table_add(&distinct, keys, count, ids) &&
               merge_equal(grouping, groups, ids, count, &pool)) ||
              error_memory(err);

    ok = ok && groups_deliver(grouping, worker, groups, distinct.count, arena, err);
    key_table_release(&distinct);
    pool_release(&pool);
    return ok;
}

static size_t count_partitions(const struct grouping *grouping)
{
    size_t bytes = 0, groups = 0;

    for (unsigned t = 0; t < grouping->context->threads; t++) {
        const struct group_table *table = &grouping->tables[t];

        groups += table->keys.count;
        bytes += table->keys.text.held + pool_bytes(&table->pool);
    }
    bytes += groups * (sizeof(struct key) + grouping->start_size + grouping->stride);
    return min_size(min_size(1 + bytes / PARTITION_BYTES, groups), PARTITIONS_MAX);
}

bool grouping_merge_tables(struct grouping *grouping, struct error *err)
{
    struct context *context = grouping->context;
    struct merger merger = { grouping, count_partitions(grouping),
                             calloc(context->threads, sizeof(struct cut)) };
    bool ok = merger.cuts || error_memory(err);

    /* Too few groups to be worth threads are all one partition. */
    for (unsigned t = 0; ok && merger.partitions == 1 && t < context->threads; t++)
        ok = cut_table(&merger, t, 0, err);
    if (ok && merger.partitions > 1)
        ok = parallel_for(context, context->threads, cut_table, &merger, err);
    ok = ok && parallel_for(context, merger.partitions, merge_partition, &merger, err);
    for (unsigned t = 0; merger.cuts && t < context->threads; t++) {
        slab_release(&merger.cuts[t].ids);
        free(merger.cuts[t].starts);
    }
    free(merger.cuts);
    return ok;
}
