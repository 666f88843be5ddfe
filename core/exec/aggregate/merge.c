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
struct strays {
    struct group *groups;
    struct key *keys;
    uint32_t *ids;
    struct group *ours, *theirs; /* room for those that a table is found to have */
    size_t count;
};

static bool merge_known(const struct hash_aggregate *aggregation, const struct group_table *table,
                        struct strays *strays, struct pool *pool)
{
    size_t left = 0, known = 0;

    key_table_find(&table->keys, strays->keys, strays->count, strays->ids);
    for (size_t i = 0; i < strays->count; i++) {
        if (strays->ids[i] == KEY_ABSENT) {
            strays->groups[left] = strays->groups[i];
            strays->keys[left++] = strays->keys[i];
        } else {
            strays->ours[known] = group_at(aggregation, table, strays->ids[i]);
            strays->theirs[known] = strays->groups[i];
            __builtin_prefetch(strays->ours[known++].start);
        }
    }
    strays->count = left;
    return groups_merge(aggregation, strays->ours, strays->theirs, known, pool);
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

    struct strays strays = { ARENA_ARRAY(&own->scratch, struct group, count),
                             ARENA_ARRAY(&own->scratch, struct key, count),
                             ARENA_ARRAY(&own->scratch, uint32_t, count),
                             ARENA_ARRAY(&own->scratch, struct group, count),
                             ARENA_ARRAY(&own->scratch, struct group, count),
                             count };

    if (!strays.groups || !strays.keys || !strays.ids || !strays.ours || !strays.theirs)
        return error_memory(err);
    for (size_t i = 0; i < count; i++) {
        strays.groups[i] = group_at(aggregation, table, first + i);
        strays.keys[i] = *strays.groups[i].key;
    }
    for (unsigned earlier = 0; earlier < round->table; earlier++)
        if (!merge_known(aggregation, &aggregation->tables[earlier], &strays, &own->pool))
            return error_memory(err);
    return groups_deliver(aggregation, worker, strays.groups, strays.count, &own->scratch, err);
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
