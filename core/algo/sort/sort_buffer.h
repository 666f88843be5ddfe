/* One worker's unsorted records in memory, with a random sample of them for choosing splitters. */
#pragma once

#include "algo/slab.h"
#include "algo/sort/record.h"
#include "base/buf.h"
#include "base/context.h"

enum {
    RECORD_OVERHEAD = 32, /* what sorting a record takes of the cache, beyond its own bytes */
    SAMPLES_PER_PART = 8,
};

struct sort_buffer_block {
    struct slab slab;
    size_t len, capacity; /* which is what the budget is charged */
};

/* Start with the context set, and the rest zero. */
struct sort_buffer {
    struct context *context;
    struct sort_buffer_block *blocks; /* the first `used` hold records; the rest await reuse */
    size_t used, block_count;
    size_t count, bytes; /* of records */
    size_t reserved;     /* of the budget */
    struct buf samples;  /* pointers to records, chosen at random by their weight */
    int64_t until_sample;
    uint64_t random;
};

/* The target weight of a part. A record weighs its bytes plus RECORD_OVERHEAD. */
static inline size_t part_weight(const struct context *context)
{
    return context->chunk_bytes * 2;
}

enum sort_buffer_room { SORT_BUFFER_READY, SORT_BUFFER_FULL, SORT_BUFFER_FAILED };

/*
 * Make room for records of that many bytes in all. The result is SORT_BUFFER_FULL only if the
 * budget is spent and the buffer is large enough to be worth spilling.
 */
enum sort_buffer_room sort_buffer_reserve(struct sort_buffer *buffer, size_t bytes);

/* Where to write the next record; it counts only once it is kept. */
static inline char *sort_buffer_end(const struct sort_buffer *buffer)
{
    const struct sort_buffer_block *last = &buffer->blocks[buffer->used - 1];

    return (char *)last->slab.items + last->len;
}

void sort_buffer_sample(struct sort_buffer *buffer, const struct record *record);

static inline void sort_buffer_keep(struct sort_buffer *buffer, const struct record *record,
                                    size_t size)
{
    buffer->blocks[buffer->used - 1].len += size;
    buffer->bytes += size;
    buffer->count++;
    buffer->until_sample -= (int64_t)size + RECORD_OVERHEAD;
    if (UNLIKELY(buffer->until_sample < 0))
        sort_buffer_sample(buffer, record);
}

void sort_buffer_clear(struct sort_buffer *buffer); /* keeps the memory */
void sort_buffer_release(struct sort_buffer *buffer);
