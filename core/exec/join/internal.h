/* The state of a hash join, shared by hash_join.c and spill.c. */
#pragma once

#include "algo/hash/near_keys.h"
#include "algo/sort/sorter.h"
#include "engine/deferred_rows.h"
#include "exec/join/join_bounds.h"
#include "exec/join/right_columns.h"

enum { PIECE_ROWS = 1024 };

struct join {
    const struct join_params *params;
    struct context *context;
    pthread_mutex_t building;
    pthread_rwlock_t copying;         /* held for reading while rows are copied into the table */
    const struct join_report *report; /* or NULL */
    atomic_bool built;
    struct error failure; /* of building */

    struct join_table table;
    atomic_bool takes_unspelled; /* keys; this is read outside the turn */
    struct range_index index;    /* of the table, where there are inequalities */
    struct bound_classes classes;
    struct right_columns *columns; /* where the table's rows are those of a table, and no more */
    _Atomic enum { DIRECT_UNTRIED, DIRECT_READY, DIRECT_NONE } direct; /* the keys' direct index */
    size_t reserved;
    uint64_t right_rows;
    size_t right_width;
    atomic_size_t left_width;
    /* For notes. */
    const struct key_table *right_keys;
    struct near_keys near; /* with no context where they are not looked for */
    atomic_bool has_lefts, has_matches;

    struct sorter *orphans;

    /* These are used only if the right side did not fit in memory. */
    struct partitions *rights;
    struct deferred_rows lefts;
};

static inline bool has_bounds(const struct join_params *params)
{
    return params->inequalities.count;
}

static inline struct join_table empty_table(const struct join_params *params)
{
    return (struct join_table){ has_bounds(params) ? KEEPS_ALL : params->keeps };
}

static inline struct range_index empty_index(const struct join *join,
                                             const struct join_table *table)
{
    return (struct range_index){ &join->params->inequalities, join->classes.tags, table };
}

static inline size_t table_bytes(const struct join_params *params, const struct join_table *table)
{
    return join_table_bytes(table) + (has_bounds(params) ? range_index_bytes(table->count) : 0);
}

static inline struct range_search search_of(const struct join_params *params,
                                            const struct range_index *index,
                                            const struct value *bounds)
{
    return (struct range_search){ index, bounds, params->keeps == KEEPS_KEYS, params->orphans };
}

/* Remember the keys that some left rows have matched, where that is all that a match takes. */
static inline void notice_matches(struct join *join, struct join_table *table, const uint32_t *ids,
                                  size_t count)
{
    if (join->params->orphans)
        join_table_mark(table, ids, count);
    for (size_t i = 0; i < count && !join->has_matches; i++)
        if (ids[i] != KEY_ABSENT)
            join->has_matches = true;
}

static inline void end_search(struct join *join, struct range_search *search)
{
    if (search->has_matched && !join->has_matches)
        join->has_matches = true;
    range_search_release(search);
}

/* Add a table's unmatched rows to join->orphans, ordered by position, or else by row number. */
bool join_keep_orphans(struct join *join, const struct join_table *table,
                       const struct range_index *index, const uint64_t *positions, unsigned worker,
                       struct error *err);

/* Move the table's rows to partitions, where join_spill_rights then puts all later right rows. */
bool join_start_spilling(struct join *join, struct error *err);
bool join_spill_rights(struct join *join, const struct key *keys, struct keyed_rows rows,
                       struct arena *arena, struct error *err);

/* Resolve the deferred left rows against those partitions. */
bool join_partitions(struct join *join, struct error *err);
