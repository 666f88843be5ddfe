/*
 * Hash partitioning for operators that spill. Keyed rows are spread over 128 spill streams by the
 * high bits of their hashes, so equal keys meet in one partition, which can be processed alone.
 *
 * Each writer has a lane with its own streams, so lanes may add at once. After partitions_seal, any
 * threads may read at once. A partition is a list of blocks: the rows of the first lane in their
 * order, then those of the next.
 */
#pragma once

#include "algo/hash/key.h"
#include "algo/spill/spill_stream.h"
#include "base/os/parallel.h"

enum {
    PARTITION_BITS = 7,
    PARTITION_COUNT = 1 << PARTITION_BITS,
    PARTITION_DEPTH_MAX = 32 / PARTITION_BITS - 1,
};

struct partition_options {
    unsigned lanes;
    unsigned depth; /* how often the keys have been partitioned already */
    bool has_rows, has_positions;
};

struct partition_rows {
    const struct key *keys;
    const struct value *rows;  /* any padded bytes, where the options have them */
    const uint64_t *positions; /* likewise */
    size_t count;
};

struct partitions;

struct partitions *partitions_open(struct context *context, struct partition_options options,
                                   struct error *err);
void partitions_close(struct partitions *partitions); /* NULL is fine */

static inline unsigned partition_of(struct key key, unsigned depth)
{
    return key_hash(key) << depth * PARTITION_BITS >> (32 - PARTITION_BITS);
}

bool partitions_add(struct partitions *partitions, unsigned lane, const struct partition_rows *rows,
                    struct error *err);
bool partitions_seal(struct partitions *partitions, struct error *err);

size_t partition_blocks(const struct partitions *partitions, size_t partition);

/* Read a block into the arena. It is never empty. */
bool partition_read(const struct partitions *partitions, size_t partition, size_t block,
                    struct arena *arena, struct partition_rows *rows, struct error *err);

/* Make an empty stream in the partitions' block store. Release it before closing them. */
struct spill_stream partitions_spill_stream(struct partitions *partitions);

/* The memory that a worker may take for the partition that it is finishing. */
size_t partition_share(const struct context *context);

/* Run a task for each partition, on all threads, with those shares of the budget set aside. */
bool partitions_finish_each(struct context *context, parallel_task *finish, void *arg,
                            struct error *err);
