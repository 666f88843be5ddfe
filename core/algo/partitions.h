/*
 * Keyed rows spread over a scratch file by hash, so that each partition can be finished alone.
 *
 * Workers add at once, each under its own number. After partitions_seal, any threads may read at
 * once. A partition is a list of blocks. The rows that one worker added keep their order, but the
 * blocks of different workers are mixed: go by positions where order matters.
 */
#pragma once

#include "algo/encode.h"
#include "base/context.h"

enum { PARTITION_BITS = 6, PARTITION_COUNT = 1 << PARTITION_BITS };

struct partitions;

struct partitions *partitions_open(struct context *context, struct error *err);
void partitions_close(struct partitions *partitions); /* NULL is fine */

/* Rows go by the top bits of their hashes, which are not kept. */
bool partitions_add(struct partitions *partitions, unsigned worker, const uint32_t *hashes,
                    const struct keyed_rows *rows, struct error *err);
bool partitions_seal(struct partitions *partitions, struct error *err);

size_t partition_blocks(const struct partitions *partitions, size_t partition);

/* Read a block into the arena. It is never empty, and has keys, rows and positions. */
bool partition_read(const struct partitions *partitions, size_t partition, size_t block,
                    struct arena *arena, struct keyed_rows *rows, struct error *err);
