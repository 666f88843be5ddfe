/*
 * Finishing a grouping whose tables are all in memory. They are taken from the last to the first,
 * each by all workers at once. A group is merged into the first table that has its key; and if that
 * is its own, it is complete. So each table is read in order, and nothing new is built.
 */
#include "base/os/parallel.h"
#include "exec/aggregate/internal.h"

enum { TASK_BYTES = 256 << 10 };

struct round {
    struct hash_aggregate *aggregation;
    unsigned table;
    size_t task_groups;
};

/* Groups that no earlier table has been found to have. */
struct unmerged {
    struct group *groups;
    struct key *keys;
    uint32_t *ids;
    struct group *ours, *theirs; /* room for those that a table is found to have */
    size_t count;
};

static bool merge_known(const struct hash_aggregate *aggregation, const struct group_table *table,
                        struct unmerged *unmerged, struct pool *pool)
{
    size_t left = 0, known = 0;

    key_table_find(&table->keys, unmerged->keys, unmerged->count, unmerged->ids);
    for (size_t i = 0; i < unmerged->count; i++) {
        if (unmerged->ids[i] == KEY_ABSENT) {
            unmerged->groups[left] = unmerged->groups[i];
            unmerged->keys[left++] = unmerged->keys[i];
        } else {
            unmerged->ours[known] = group_at(aggregation, table, unmerged->ids[i]);
            unmerged->theirs[known] = unmerged->groups[i];
            __builtin_prefetch(unmerged->ours[known++].start);
        }
    }
    unmerged->count = left;
    return groups_merge(aggregation, unmerged->ours, unmerged->theirs, known, pool);
}

static bool merge_range(void *arg, size_t task, unsigned worker, struct error *err)
{
    const struct round *round = arg;
    const struct hash_aggregate *aggregation = round->aggregation;
    const struct group_table *table = &aggregation->tables[round->table];
    struct group_table *own = &aggregation->tables[worker];
    size_t first = task * round->task_groups;
    size_t count = min_size(round->task_groups, table->keys.count - first);

    arena_reset(&own->scratch);

    struct unmerged unmerged = { ARENA_ARRAY(&own->scratch, struct group, count),
                                 ARENA_ARRAY(&own->scratch, struct key, count),
                                 ARENA_ARRAY(&own->scratch, uint32_t, count),
                                 ARENA_ARRAY(&own->scratch, struct group, count),
                                 ARENA_ARRAY(&own->scratch, struct group, count),
                                 count };

    if (!unmerged.groups || !unmerged.keys || !unmerged.ids || !unmerged.ours || !unmerged.theirs)
        return error_memory(err);
    for (size_t i = 0; i < count; i++) {
        unmerged.groups[i] = group_at(aggregation, table, first + i);
        unmerged.keys[i] = *unmerged.groups[i].key;
    }
    for (unsigned earlier = 0; earlier < round->table; earlier++)
        if (!merge_known(aggregation, &aggregation->tables[earlier], &unmerged, &own->pool))
            return error_memory(err);
    return groups_deliver(aggregation, worker, unmerged.groups, unmerged.count, &own->scratch, err);
}

bool hash_aggregate_merge_tables(struct hash_aggregate *aggregation, struct error *err)
{
    for (unsigned t = aggregation->context->threads; t-- > 0;) {
        struct group_table *table = &aggregation->tables[t];
        size_t count = table->keys.count;

        if (!count)
            continue;

        struct round round = {
            aggregation, t, 1 + TASK_BYTES / (1 + group_table_bytes(aggregation, table) / count)
        };

        if (!parallel_for(aggregation->context, (count - 1) / round.task_groups + 1, merge_range,
                          &round, err))
            return false;
        /* Its pool stays, as states that were merged may still point into it. */
        key_table_release(&table->keys);
        slab_release(&table->starts);
    }
    return true;
}
