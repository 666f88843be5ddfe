/*
 * Records that are written one after another, sealed, and then read in that order. A tape is a list
 * of blocks in a stash, each of whole records, and knows nothing of what a record holds.
 */
#pragma once

#include "algo/spill/block_store.h"

/* Start with the first two fields set, and the rest zero. One thread writes at a time. */
struct tape {
    struct stash *stash;
    size_t block_bytes;

    char *next, *end;  /* of the open block. A writer moves `next` past each record */
    size_t records;    /* in the open block, for a writer that cares to count them */
    struct buf open;   /* its memory */
    struct buf blocks; /* of struct tape_block */
};

struct tape_block {
    struct stashed stashed;
    size_t records;
};

bool tape_start_block(struct tape *tape, size_t bytes, struct error *err);

/* Make padded room at tape->next for a record of at most that many bytes. */
static inline bool tape_reserve(struct tape *tape, size_t bytes, struct error *err)
{
    return LIKELY((size_t)(tape->end - tape->next) >= bytes) || tape_start_block(tape, bytes, err);
}

bool tape_seal(struct tape *tape, struct error *err);
void tape_release(struct tape *tape); /* leaves it empty, and fit for use */

/* Move all blocks of a sealed tape to the end of another of the same stash. */
bool tape_splice(struct tape *into, struct tape *from, struct error *err);

static inline size_t tape_length(const struct tape *tape)
{
    return tape->blocks.len / sizeof(struct tape_block);
}

static inline struct tape_block *tape_block(const struct tape *tape, size_t nth)
{
    return (struct tape_block *)tape->blocks.bytes + nth;
}

/* Start with the tape set, and the rest zero. */
struct tape_reader {
    const char *next, *end; /* of the block in hand. The caller moves `next` past each record */
    const struct tape *tape;
    size_t blocks_read;
    struct buf room;
};

bool tape_read_block(struct tape_reader *reader, struct error *err);

/* Bring the next record, which must exist, to reader->next. It is padded. */
static inline bool tape_advance(struct tape_reader *reader, struct error *err)
{
    return LIKELY(reader->next != reader->end) || tape_read_block(reader, err);
}

static inline void tape_reader_release(struct tape_reader *reader)
{
    buf_release(&reader->room);
}
