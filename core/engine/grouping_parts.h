/* What the files of a grouping share. */
#pragma once

#include "algo/key_table.h"
#include "algo/sorter.h"
#include "engine/grouping.h"

#include <stdalign.h>

/* What is kept of a group's first row. */
struct group_start {
    uint64_t position;
    struct value keys[]; /* with NULL bytes for text that the group's key holds */
};

/* A group, wherever it is. */
struct group {
    const struct key *key;
    struct group_start *start; /* unless the plan is bare */
    char *states;
};

/* One worker's groups, by id. */
struct group_table {
    alignas(64) struct key_table keys; /* whose payloads are the states */
    struct slab starts;
    struct pool pool;
    size_t reserved; /* of the budget */
    bool poured;
    struct arena scratch;
};

struct grouping {
    struct context *context;
    struct grouping_plan plan;
    size_t table_limit; /* leaves half of the budget to the sorters that the groups go on to */
    size_t start_size;
    size_t states_size; /* of a group's states */
    size_t *offsets;    /* of each among them */
    struct group_table *tables;
    struct sorter *sorter; /* of what was poured */

    groups_visitor *visit;
    void *arg;
};

static inline struct group group_at(const struct grouping *grouping,
                                    const struct group_table *table, size_t id)
{
    return (struct group){
        .key = key_table_key(&table->keys, id),
        .start = (struct group_start *)((char *)table->starts.items + id * grouping->start_size),
        .states = (char *)(key_table_key(&table->keys, id) + 1),
    };
}

size_t group_table_bytes(const struct grouping *grouping, const struct group_table *table);
void group_table_clear(struct group_table *table); /* keeps its share of the budget */

/* Fold one group into another of the same key. False where memory runs out. */
bool group_merge(const struct grouping *grouping, struct group into, struct group from,
                 struct pool *pool);

/* Hand complete groups to the visitor. The arena is for scratch. */
bool groups_deliver(const struct grouping *grouping, unsigned worker, const struct group *groups,
                    size_t count, struct arena *arena, struct error *err);

/* Deliver all groups from the tables. */
bool grouping_merge_tables(struct grouping *grouping, struct error *err);

/* Move a table's groups to the sorter; and deliver all groups from there. */
bool grouping_pour(struct grouping *grouping, unsigned worker, struct error *err);
bool grouping_merge_poured(struct grouping *grouping, struct error *err);
