/*
 * A sequence of records that is written once, sealed, and then read in order. A stream is a list of
 * blocks in a block store. No record spans two blocks, and the stream does not interpret records.
 */
#pragma once

#include "algo/spill/block_store.h"

/* Start with the first two fields set, and the rest zero. One thread writes at a time. */
struct spill_stream {
    struct block_store *store;
    size_t block_bytes;

    char *next, *end;  /* of the open block. A writer moves `next` past each record */
    size_t records;    /* in the open block, for a writer that cares to count them */
    struct buf open;   /* its memory */
    struct buf blocks; /* of struct spill_stream_block */
};

struct spill_stream_block {
    struct stored_block stored;
    size_t records;
};

bool spill_stream_start_block(struct spill_stream *stream, size_t bytes, struct error *err);

/* Make padded room at stream->next for a record of at most that many bytes. */
static inline bool spill_stream_reserve(struct spill_stream *stream, size_t bytes,
                                        struct error *err)
{
    return LIKELY((size_t)(stream->end - stream->next) >= bytes) ||
           spill_stream_start_block(stream, bytes, err);
}

bool spill_stream_seal(struct spill_stream *stream, struct error *err);
void spill_stream_release(struct spill_stream *stream); /* leaves it empty, and fit for use */

/* Move all blocks of a sealed stream to the end of another in the same store. */
bool spill_stream_splice(struct spill_stream *into, struct spill_stream *from, struct error *err);

static inline size_t spill_stream_length(const struct spill_stream *stream)
{
    return stream->blocks.len / sizeof(struct spill_stream_block);
}

static inline struct spill_stream_block *spill_stream_block(const struct spill_stream *stream,
                                                            size_t nth)
{
    return (struct spill_stream_block *)stream->blocks.bytes + nth;
}

/* Start with the stream set, and the rest zero. */
struct spill_stream_reader {
    const char *next, *end; /* of the block in hand. The caller moves `next` past each record */
    const struct spill_stream *stream;
    size_t blocks_read;
    struct buf room;
};

bool spill_stream_read_block(struct spill_stream_reader *reader, struct error *err);

/* Bring the next record, which must exist, to reader->next. It is padded. */
static inline bool spill_stream_advance(struct spill_stream_reader *reader, struct error *err)
{
    return LIKELY(reader->next != reader->end) || spill_stream_read_block(reader, err);
}

static inline void spill_stream_reader_release(struct spill_stream_reader *reader)
{
    buf_release(&reader->room);
}
