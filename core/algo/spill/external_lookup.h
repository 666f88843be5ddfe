/*
 * Looking up rows by key, in order, where the keys are too many for memory and nothing is sorted.
 *
 *   ask       Rows come in rounds. The key of each goes to a partition as a question, and a byte,
 *             its route, notes which.
 *   solve     Each partition is read alone. For each question in turn, any number of answers go
 *             on a tape.
 *   collect   The routes say from which tape each row's answers come next.
 */
#pragma once

#include "algo/hash/key_table.h"
#include "algo/spill/partitions.h"

struct external_lookup;

/* With has_rows, each question also carries some bytes. */
struct external_lookup *lookup_open(struct context *context, bool has_rows, struct error *err);
void lookup_close(struct external_lookup *lookup); /* NULL is fine */

/* The questions of one round. */
struct probes {
    size_t round_rows;
    struct partition_rows items;
    const uint32_t *probed; /* the row of each item, rising; NULL if every row has one */
    const uint32_t *ids;    /* from probes_for_absent: each row's in the table, or KEY_ABSENT */
};

static inline struct probes probes_for_all(const struct key *keys, size_t count)
{
    return (struct probes){ count, { keys, .count = count } };
}

/* Ask only about the keys that a table lacks. False where memory runs out. */
bool probes_for_absent(struct probes *probes, const struct key_table *table, const struct key *keys,
                       size_t count, struct arena *arena);

/*
 * One thread at a time: add a round. The caller answers for the rows that have no question, in
 * order, on lookup_direct_results, at any time before the inquiry is solved.
 */
bool lookup_add(struct external_lookup *lookup, const struct probes *probes, struct error *err);
struct spill_stream *lookup_direct_results(struct external_lookup *lookup);

/* Answers are varstrs, and nil ends those to one question. */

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

/* Move past the answers to one question, and add them, without their end, to a tape or to none. */
bool results_copy(struct spill_stream_reader *from, struct spill_stream *to, struct error *err);

/* One partition's questions, to be answered by one worker. */
struct lookup_partition {
    const struct external_lookup *lookup;
    size_t number, blocks;
    struct spill_stream *results;
    struct error *error;
    struct key_table *table; /* from lookup_resolve: an empty one, whose memory the next reuses */
    size_t share;   /* the memory that it may take; SIZE_MAX where splitting it would not help */
    bool too_large; /* set this and succeed, to have it split and its answers so far dropped */

    /* The block that lookup_partition_scan is at, room for an id for each question, and its memory.
     */
    struct partition_rows block;
    uint32_t *ids;
    struct arena arena;
};

typedef bool lookup_partition_visitor(void *arg, struct lookup_partition *partition);

/* Visit each block of questions in turn, until the docket proves too large. */
bool lookup_partition_scan(struct lookup_partition *partition, lookup_partition_visitor *visit,
                           void *arg);

/* Add the keys of the block to a table, and put their ids in docket->ids. */
static inline bool lookup_partition_add_keys(struct lookup_partition *partition,
                                             struct key_table *table)
{
    return key_table_add(table, partition->block.keys, partition->block.count, partition->ids) ||
           error_memory(partition->error);
}

/* Have it split if its keys take more than its share, unless there is only one. */
static inline void lookup_partition_check_size(struct lookup_partition *partition, size_t keys,
                                               size_t bytes)
{
    partition->too_large = keys > 1 && bytes > partition->share;
}

/* Stop asking, and show each partition that has questions to the solver, on all threads. */
bool lookup_resolve(struct external_lookup *lookup, lookup_partition_visitor *resolve, void *arg,
                    struct error *err);

/* Or do the same by hand: seal the inquiry, and for each partition fill and seal its answers. */
bool lookup_seal(struct external_lookup *lookup, struct error *err);
struct lookup_partition lookup_partition_at(struct external_lookup *lookup, size_t partition,
                                            struct error *err);

/* Some rows of one round, in order, each with an answer. A row stands once for each that it has. */
struct result_batch {
    uint32_t *rows;
    struct value *results; /* missing for a row that has none */
    size_t count;
};

/* Which rows are collected. */
enum {
    COLLECT_MATCHED = 1,
    COLLECT_UNMATCHED = 2,
    COLLECT_ROUNDS = 4, /* a whole round at a time, as each row has one answer, all of one length */
};

size_t lookup_rounds_collected(const struct external_lookup *lookup); /* to their ends */

/* One thread at a time, while a round is left: the next replies, if any, in the arena. */
bool lookup_collect(struct external_lookup *lookup, unsigned wanted, struct arena *arena,
                    struct result_batch *collected, struct error *err);
