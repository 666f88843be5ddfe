/*
 * Merging the workers' tables, when they are all in memory. Tables are taken from the last to the
 * first, each by all workers at once. A group is merged into the first table that has its key; if
 * that is its own table, the group is complete. So each table is read sequentially, and no new
 * table is built.
 *
 * With many workers, a key that only one has would be looked for in half of the tables, on average.
 * So a directory is made first, which gives for each hash the first table that has it.
 */
#include "base/limits.h"
#include "base/os/parallel.h"
#include "exec/aggregate/internal.h"

enum {
    TASK_BYTES = 256 << 10,
    DIRECTORY_FROM = 6, /* tables that have groups */
    CELLS_PER_GROUP = 8,
};

_Static_assert(LIMIT_THREADS <= UINT8_MAX + 1, "a cell of the directory is a table's number");

/* This has no branch, as which of the two starts is earlier is unpredictable. */
static void keep_earlier(struct group_start *ours, const struct group_start *theirs)
{
    const struct group_start *both[] = { ours, theirs };

    *ours = *both[theirs->position < ours->position];
}

bool groups_merge(const struct hash_aggregate *aggregation, const struct group *into,
                  const struct group *from, size_t count, struct pool *pool)
{
    const struct hash_aggregate_plan *plan = &aggregation->plan;

    for (size_t i = 0; !plan->bare && i < count; i++)
        keep_earlier(into[i].start, from[i].start);
    for (size_t a = 0; a < plan->aggregate_count; a++) {
        const struct aggregate *aggregate = plan->aggregates[a];
        size_t offset = aggregation->offsets[a];

        for (size_t i = 0; i < count; i++)
            if (!aggregate->merge(into[i].states + offset, from[i].states + offset, pool))
                return false;
    }
    return true;
}

/* A pass over the groups of one table. */
struct round {
    struct hash_aggregate *aggregation;
    struct slab directory; /* of bytes, by hash */
    size_t cells;          /* 0 if there is no directory */
    unsigned table;
    size_t task_groups;
};

static bool run_round(struct round *round, unsigned t, parallel_task *task, struct error *err)
{
    const struct group_table *table = &round->aggregation->tables[t];
    size_t count = table->keys.count;

    if (!count)
        return true;
    round->table = t;
    round->task_groups =
        1 + TASK_BYTES / (1 + group_table_bytes(round->aggregation, table) / count);
    return parallel_for(round->aggregation->context, (count - 1) / round->task_groups + 1, task,
                        round, err);
}

/* The directory */

static _Atomic uint8_t *cell_of(const struct round *round, struct key key)
{
    return (_Atomic uint8_t *)round->directory.items +
           ((uint64_t)key_hash(key) * round->cells >> 32);
}

static bool enter_range(void *arg, size_t task, UNUSED unsigned worker, UNUSED struct error *err)
{
    const struct round round = *(const struct round *)arg;
    const struct key_table keys = round.aggregation->tables[round.table].keys;
    size_t first = task * round.task_groups, end = min_size(first + round.task_groups, keys.count);

    for (size_t id = first; id < end; id++)
        atomic_store_explicit(cell_of(&round, *key_table_key(&keys, id)), (uint8_t)round.table,
                              memory_order_relaxed);
    return true;
}

static bool make_directory(struct round *round, struct error *err)
{
    const struct hash_aggregate *aggregation = round->aggregation;
    size_t tables = 0, groups = 0;

    for (unsigned t = 0; t < aggregation->context->threads; t++) {
        tables += aggregation->tables[t].keys.count != 0;
        groups += aggregation->tables[t].keys.count;
    }
    if (tables < DIRECTORY_FROM)
        return true;
    round->cells = min_size(groups * CELLS_PER_GROUP, UINT32_MAX);
    if (!slab_reserve(&round->directory, round->cells))
        return error_memory(err);
    for (unsigned t = aggregation->context->threads; t-- > 0;)
        if (!run_round(round, t, enter_range, err))
            return false;
    return true;
}

/* Merging */

/* Groups whose keys have not yet been found in an earlier table. */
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

/* A task's groups, in a list for each table that is the first that may have their keys. */
struct waiting {
    uint32_t heads[LIMIT_THREADS]; /* each link is 1 + a place in the task, or else 0 */
    uint32_t *links;
};

static void list_groups(const struct round *round, size_t first, size_t count,
                        struct waiting *waiting)
{
    const struct key_table *keys = &round->aggregation->tables[round->table].keys;

    for (size_t i = 0; i < count; i++)
        waiting->links[i] =
            round->cells ? atomic_load_explicit(cell_of(round, *key_table_key(keys, first + i)),
                                                memory_order_relaxed)
                         : 0;
    for (uint32_t i = (uint32_t)count; i-- > 0;) {
        uint32_t *head = &waiting->heads[waiting->links[i]];

        waiting->links[i] = *head;
        *head = i + 1;
    }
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

    struct waiting waiting = { .links = ARENA_ARRAY(&own->scratch, uint32_t, count) };
    struct unmerged unmerged = { ARENA_ARRAY(&own->scratch, struct group, count),
                                 ARENA_ARRAY(&own->scratch, struct key, count),
                                 ARENA_ARRAY(&own->scratch, uint32_t, count),
                                 ARENA_ARRAY(&own->scratch, struct group, count),
                                 ARENA_ARRAY(&own->scratch, struct group, count) };

    if (!waiting.links || !unmerged.groups || !unmerged.keys || !unmerged.ids || !unmerged.ours ||
        !unmerged.theirs)
        return error_memory(err);
    list_groups(round, first, count, &waiting);
    for (unsigned t = 0; t <= round->table; t++) {
        for (uint32_t i = waiting.heads[t]; i; i = waiting.links[i - 1]) {
            struct group group = group_at(aggregation, table, first + i - 1);

            unmerged.groups[unmerged.count] = group;
            unmerged.keys[unmerged.count++] = *group.key;
        }
        if (t < round->table &&
            !merge_known(aggregation, &aggregation->tables[t], &unmerged, &own->pool))
            return error_memory(err);
    }
    return groups_deliver(aggregation, worker, unmerged.groups, unmerged.count, &own->scratch, err);
}

bool hash_aggregate_merge_tables(struct hash_aggregate *aggregation, struct error *err)
{
    struct round round = { aggregation };
    bool ok = make_directory(&round, err);

    for (unsigned t = aggregation->context->threads; ok && t-- > 0;) {
        ok = run_round(&round, t, merge_range, err);
        /* Its pool stays, as states that were merged may still point into it. */
        key_table_release(&aggregation->tables[t].keys);
        slab_release(&aggregation->tables[t].starts);
    }
    slab_release(&round.directory);
    return ok;
}
