/*
 * A spool buffers batches to be read again, in memory while the budget allows and then on disk.
 *
 * Any threads may add at once. After spool_seal, any threads may read at once, as often as they
 * like. See also step_drive_spool.
 */
#pragma once

#include "base/context.h"
#include "batch/row_codec.h"

struct spool;

struct spool *spool_open(struct context *context, const struct schema *schema, struct error *err);
void spool_close(struct spool *spool); /* NULL is fine */

/* Call before adding, to keep the file and line of each row for later error messages. */
void spool_keep_origins(struct spool *spool);

/* Keep a copy of the batch's rows. The position, from worker_positions, puts it in order. */
bool spool_add(struct spool *spool, struct batch *batch, uint64_t position, struct error *err);

/* The same, where batch_encode has been done ahead. */
bool spool_add_encoded(struct spool *spool, struct batch *batch, struct str encoded,
                       uint64_t position, struct error *err);

/* Put the batches in order of position, and give how many there are. */
size_t spool_seal(struct spool *spool);

/* Start a batch, whose arena and simd are set, with the rows of the nth. */
bool spool_read(const struct spool *spool, size_t nth, struct batch *batch, struct error *err);
uint64_t spool_position(const struct spool *spool, size_t nth); /* as it was added */
/* the last batch at or before it */
size_t spool_find(const struct spool *spool, uint64_t position);

/* Forget all batches, to start adding again. */
void spool_clear(struct spool *spool);
