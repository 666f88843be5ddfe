/* The state of a hash aggregation, shared by the files of this folder. */
#pragma once

#include "algo/hash/key_cache.h"
#include "algo/sort/sorter.h"
#include "algo/spill/partitions.h"
#include "algo/spill/spool.h"
#include "exec/aggregate/hash_aggregate.h"

#include <stdalign.h>

/*
 * What is kept of a group's first row. Its spellings are its key values, less all that the group's
 * key tells: such text has NULL bytes, and an integer is 0. Most groups can thus share one array.
 */
struct group_start {
    uint64_t position;
    const struct value *spellings;
};

/* A reference to a group's parts, in a table or in scratch memory. */
struct group {
    const struct key *key;
    struct group_start *start; /* unless the plan is bare */
    char *states;
};

/* One worker's groups, by id. */
struct group_table {
    alignas(64) struct key_table keys; /* whose payloads are the states */
    struct slab starts;
    struct key_cache cache;
    struct pool pool;
    size_t reserved;      /* of the budget */
    uint64_t rows;        /* aggregated since it was last spilled */
    uint64_t bypass_rows; /* for this many more rows, it is spilled after each batch */
    uint64_t emptied;     /* how many times, since that changes what an id means */
    struct arena scratch;
};

struct hash_aggregate {
    struct context *context;
    struct hash_aggregate_plan plan;
    size_t table_limit; /* leaves half of the budget to the sorters that the groups go on to */
    size_t start_size;
    size_t states_size;   /* of a group's states */
    size_t *offsets;      /* of each aggregate's state within them */
    size_t *blob_offsets; /* likewise, of all their blobs */
    size_t blob_count;
    bool spills_items; /* some aggregate has states of unbounded size */
    struct group_table *tables;

    /* Where tables are spilled. The partitions are opened on first use. */
    pthread_mutex_t opening;
    struct partitions *partitions;
    struct sorter *sorter;
    atomic_bool sorts;

    _Atomic uint64_t rows;
    uint64_t first_chunk;   /* of the context, when it was opened */
    struct spool *partials; /* where a partial aggregation's groups go */

    groups_visitor *visit;
    void *arg;
};

static inline struct group group_at(const struct hash_aggregate *aggregation,
                                    const struct group_table *table, size_t id)
{
    return (struct group){
        .key = key_table_key(&table->keys, id),
        .start = (struct group_start *)((char *)table->starts.items + id * aggregation->start_size),
        .states = key_table_payload(&table->keys, id),
    };
}

/* Those of the group before `id`, if there is one. */
static inline const struct value *spellings_before(const struct hash_aggregate *aggregation,
                                                   const struct group_table *table, size_t id)
{
    return id && !aggregation->plan.bare ? group_at(aggregation, table, id - 1).start->spellings
                                         : NULL;
}

/* Lay out a group, with no key yet, in room for a start and states. */
static inline struct group group_in(const struct hash_aggregate *aggregation, char *room)
{
    return (struct group){ NULL, (struct group_start *)room, room + aggregation->start_size };
}

size_t group_table_bytes(const struct hash_aggregate *aggregation, const struct group_table *table);

/* As key_table_add, with room for the starts of new groups. */
bool group_table_add(const struct hash_aggregate *aggregation, struct group_table *table,
                     const struct key *keys, size_t count, uint32_t *ids);

/* Both empty the table and keep its share of the budget. Clearing also keeps its memory. */
void group_table_clear(struct group_table *table);
void group_table_release(struct group_table *table);

/* Hand on all of a worker's groups, as groups_deliver does. */
bool group_table_deliver(const struct hash_aggregate *aggregation, unsigned worker,
                         struct error *err);

/* Fold each group into another of the same key. False where memory runs out. */
bool groups_merge(const struct hash_aggregate *aggregation, const struct group *into,
                  const struct group *from, size_t count, struct pool *pool);

/* Merge the workers' tables, none of which has spilled, and deliver complete groups. */
bool hash_aggregate_merge_tables(struct hash_aggregate *aggregation, struct error *err);

/* Spill a worker's table if it has outgrown its share of the budget. */
bool group_table_settle(struct hash_aggregate *aggregation, unsigned worker, struct error *err);

/* A group's start and states as bytes. Any items must have been moved out of the states. */
void group_serialize(const struct hash_aggregate *aggregation, const struct group *group,
                     struct buf *out);

/*
 * Merge serialized groups into a table, which supplies the scratch memory. Any distances are added
 * to the positions in each. False where memory runs out.
 */
bool group_table_take(const struct hash_aggregate *aggregation, struct group_table *table,
                      const struct partition_rows *rows, const uint64_t *distances);

/* Hand complete groups to the visitor. The arena is for scratch. */
bool groups_deliver(const struct hash_aggregate *aggregation, unsigned worker,
                    const struct group *groups, size_t count, struct arena *arena,
                    struct error *err);

/*
 * Each spill function copies out a worker's groups, which the caller then drops. Each merge
 * function reads them all back, and delivers complete groups.
 */
bool hash_aggregate_spill_to_partitions(struct hash_aggregate *aggregation, unsigned worker,
                                        struct error *err);
bool hash_aggregate_merge_partitions(struct hash_aggregate *aggregation, struct error *err);
bool hash_aggregate_spill_to_sorter(struct hash_aggregate *aggregation, unsigned worker,
                                    struct error *err);
bool hash_aggregate_merge_sorted(struct hash_aggregate *aggregation, struct error *err);

/* What follows the key in a record of the sorter, and starts the state of a partial row. */
enum section { STATES, ITEM, TOTALS };

/* partial.c */

bool partials_open(struct hash_aggregate *aggregation, struct error *err);

/* Turn groups into partial rows, which uses them up. The arena is for scratch. */
bool groups_export(const struct hash_aggregate *aggregation, const struct group *groups,
                   size_t count, struct arena *arena, struct error *err);
