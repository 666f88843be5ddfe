/* One worker's records in memory, as they came, with a sample of them. */
#pragma once

#include "algo/slab.h"
#include "algo/sort/record.h"
#include "base/buf.h"
#include "base/context.h"

enum {
    RECORD_OVERHEAD = 32, /* what sorting a record takes of the cache, beyond its own bytes */
    SAMPLES_PER_PART = 8,
};

struct pile_block {
    struct slab slab;
    size_t len, capacity; /* which is what the budget is charged */
};

/* Start with the context set, and the rest zero. */
struct pile {
    struct context *context;
    struct pile_block *blocks; /* the first `used` hold records; the others are kept for reuse */
    size_t used, block_count;
    size_t count, bytes; /* of records */
    size_t reserved;     /* of the budget */
    struct buf samples;  /* pointers to records, chosen at random by their weight */
    int64_t until_sample;
    uint64_t random;
};

/* The weight of the records that are best sorted at once: their bytes, with overhead. */
static inline size_t part_weight(const struct context *context)
{
    return context->chunk_bytes * 2;
}

enum pile_room { PILE_READY, PILE_FULL, PILE_FAILED };

/*
 * Make room for records of that many bytes in all. It is refused only where the budget
 * is spent and the pile is large enough to be worth spilling.
 */
enum pile_room pile_reserve(struct pile *pile, size_t bytes);

/* Where to write the next record; it counts only once it is kept. */
static inline char *pile_end(const struct pile *pile)
{
    const struct pile_block *last = &pile->blocks[pile->used - 1];

    return (char *)last->slab.items + last->len;
}

void pile_sample(struct pile *pile, const struct record *record);

static inline void pile_keep(struct pile *pile, const struct record *record, size_t size)
{
    pile->blocks[pile->used - 1].len += size;
    pile->bytes += size;
    pile->count++;
    pile->until_sample -= (int64_t)size + RECORD_OVERHEAD;
    if (UNLIKELY(pile->until_sample < 0))
        pile_sample(pile, record);
}

void pile_clear(struct pile *pile); /* keeps the memory */
void pile_release(struct pile *pile);
