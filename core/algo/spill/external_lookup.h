/*
 * External lookup: the probe side of an order-preserving Grace hash join, for any operator whose
 * table of keys outgrows memory. It has three phases.
 *
 *   add       Rows arrive in rounds, one for each batch. Each row's key is a probe, and is
 *             hash-partitioned to disk. One byte for each row, its route, records the partition.
 *   resolve   Each partition is processed alone. For each probe in turn, the operator writes any
 *             number of results to the partition's result stream.
 *   collect   Replaying the routes interleaves the result streams, which restores the order of the
 *             input with no sort.
 *
 * The invariant is that each stream holds exactly one list of results for each row routed to it, in
 * the order of those rows. A row that the operator can settle from memory is not probed: it takes
 * the direct route, whose stream the operator writes itself.
 *
 * A partition that is still too large is partitioned again, on other bits of the hash.
 */
#pragma once

#include "algo/hash/key_table.h"
#include "algo/spill/partitions.h"

struct external_lookup;

/* With has_rows, each probe carries a payload of bytes beside its key. */
struct external_lookup *lookup_open(struct context *context, bool has_rows, struct error *err);
void lookup_close(struct external_lookup *lookup); /* NULL is fine */

/* The probes of one round. */
struct probes {
    size_t round_rows;
    struct partition_rows items;
    const uint32_t *probed; /* the row of each item, ascending; NULL if every row is probed */
    const uint32_t *ids;    /* from probes_for_absent: each row's id in the table, or KEY_ABSENT */
};

static inline struct probes probes_for_all(const struct key *keys, size_t count)
{
    return (struct probes){ count, { keys, .count = count } };
}

/* Make probes of only the keys that a table lacks. False where memory runs out. */
bool probes_for_absent(struct probes *probes, const struct key_table *table, const struct key *keys,
                       size_t count, struct arena *arena);

/*
 * Add a round, from one thread at a time. For the rows that have no probe, the caller writes
 * results to lookup_direct_results, in order, at any time before the lookup is sealed.
 */
bool lookup_add(struct external_lookup *lookup, const struct probes *probes, struct error *err);
struct spill_stream *lookup_direct_results(struct external_lookup *lookup);

/* Each result is a varstr, and a nil varstr ends the results of one probe. */

static inline bool results_add(struct spill_stream *results, struct str result, struct error *err)
{
    if (!spill_stream_reserve(results, VARSTR_OVERHEAD + result.len, err))
        return false;
    results->next = varstr_put(results->next, result);
    return true;
}

static inline bool results_end(struct spill_stream *results, struct error *err)
{
    if (!spill_stream_reserve(results, 1, err))
        return false;
    results->next = varstr_put_nil(results->next);
    return true;
}

static inline bool results_add_one(struct spill_stream *results, struct str result,
                                   struct error *err)
{
    return results_add(results, result, err) && results_end(results, err);
}

/* Read the results of one probe, and append them, without their end, to `to` unless it is NULL. */
bool results_copy(struct spill_stream_reader *from, struct spill_stream *to, struct error *err);

/* One partition's probes, which one worker resolves. */
struct lookup_partition {
    const struct external_lookup *lookup;
    size_t number, blocks;
    struct spill_stream *results;
    struct error *error;
    struct key_table *table; /* from lookup_resolve: an empty table, reused between partitions */
    size_t share;   /* the memory that it may take; SIZE_MAX where splitting it would not help */
    bool too_large; /* set this and return true to drop its results and repartition it */

    /*
     * The current block of lookup_partition_scan, room for an id for each probe, and their memory.
     */
    struct partition_rows block;
    uint32_t *ids;
    struct arena arena;
};

typedef bool lookup_partition_visitor(void *arg, struct lookup_partition *partition);

/* Visit each block of probes in turn, and stop early if the partition proves too large. */
bool lookup_partition_scan(struct lookup_partition *partition, lookup_partition_visitor *visit,
                           void *arg);

/* Add the keys of the current block to a table, and put their ids in partition->ids. */
static inline bool lookup_partition_add_keys(struct lookup_partition *partition,
                                             struct key_table *table)
{
    return key_table_add(table, partition->block.keys, partition->block.count, partition->ids) ||
           error_memory(partition->error);
}

/* Mark the partition too large if its keys exceed its share. A single key cannot be split. */
static inline void lookup_partition_check_size(struct lookup_partition *partition, size_t keys,
                                               size_t bytes)
{
    partition->too_large = keys > 1 && bytes > partition->share;
}

/* Seal the lookup, and call `resolve` for each partition that has probes, on all threads. */
bool lookup_resolve(struct external_lookup *lookup, lookup_partition_visitor *resolve, void *arg,
                    struct error *err);

/*
 * A caller that schedules partitions itself seals the lookup, then writes and seals each one's
 * results.
 */
bool lookup_seal(struct external_lookup *lookup, struct error *err);
struct lookup_partition lookup_partition_at(struct external_lookup *lookup, size_t partition,
                                            struct error *err);

/* Rows of one round, in order, paired with results. A row appears once for each of its results. */
struct result_batch {
    uint32_t *rows;
    struct value *results; /* missing for a row that has none */
    size_t count;
};

/* Which rows are collected. A row is matched if it has at least one result. */
enum {
    COLLECT_MATCHED = 1,
    COLLECT_UNMATCHED = 2,
    COLLECT_ROUNDS = 4, /* whole rounds; needs one result for each row, all of one length */
};

/* counts complete rounds only */
size_t lookup_rounds_collected(const struct external_lookup *lookup);

/*
 * Collect the next results, which may be none, into the arena. Call from one thread at a time, and
 * only while a round remains.
 */
bool lookup_collect(struct external_lookup *lookup, unsigned wanted, struct arena *arena,
                    struct result_batch *collected, struct error *err);
