/*
 * The one hash join. The right side is the node's `side`, and is read when the first left row
 * comes, or the left ends. If it fits the budget, left rows then stream past it. If not, it is
 * partitioned, and left rows take a detour.
 */
#pragma once

#include "algo/hash/join_table.h"
#include "algo/sort/sorter.h"
#include "engine/deferred_rows.h"
#include "exec/executors.h"
#include "exec/join/join_output.h"

struct join {
    const struct join_params *params;
    struct context *context;
    pthread_mutex_t building;
    atomic_bool built;
    struct error failure; /* of building */

    struct join_table table;
    size_t reserved;
    uint64_t right_rows;
    size_t right_width;
    atomic_size_t left_width;
    struct sorter *orphans;

    /* Where the right side did not fit. */
    struct partitions *rights;
    struct deferred_rows lefts;
};

/* Give the table's rows that no left row found to join->orphans: by their numbers, if no positions.
 */
bool join_keep_orphans(struct join *join, const struct join_table *table, const uint64_t *positions,
                       unsigned worker, struct error *err);

/* Move the table's rows to partitions, where all later ones then go. */
bool join_start_spilling(struct join *join, struct error *err);
bool join_spill_rights(struct join *join, const struct key *keys, struct keyed_rows rows,
                       struct arena *arena, struct error *err);

/* Answer the left rows' keys from each partition. */
bool join_partitions(struct join *join, struct error *err);
