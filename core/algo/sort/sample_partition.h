/*
 * The partitioning pass of a sample sort. Splitters chosen from a random sample divide the records
 * of some sort buffers into parts, each of which fits in a cache and sorts wholly before the next.
 *
 * The records of each block are reordered by part in place, so a part is one contiguous range of
 * every block. Fetching records one by one from all over memory would cost more than the rest of
 * the sort.
 */
#pragma once

#include "algo/sort/sort_buffer.h"
#include "algo/sort/splitters.h"

struct part {
    size_t bucket, count;
};

/* A zeroed struct has no parts. */
struct sample_partition {
    struct arena arena;
    struct order order;
    size_t weight; /* that a part aims at */
    struct sort_buffer_block **blocks;
    size_t block_count, buckets;
    uint32_t *starts; /* for each block, where each bucket starts, and where the last ends */
    size_t *counts;   /* of each bucket's records that are yet to be taken */
    size_t next;      /* bucket */
};

/* Runs on all threads if there are several buffers; else on the caller's, which may be a worker. */
bool sample_partition_buffers(struct sample_partition *parts, const struct sort_buffer *buffers,
                              size_t count, struct order order, struct error *err);
void partition_release(struct sample_partition *parts);

/* Take the next part that has records; false at the end. One thread at a time. */
bool partition_next(struct sample_partition *parts, struct part *part);

/* The part's records in order, in the arena; NULL where memory runs out. */
struct entry *part_sort(const struct sample_partition *parts, const struct part *part,
                        struct arena *arena);
