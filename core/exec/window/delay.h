/* The delay lines behind lag and lead: a ring buffer of the latest values of each key. */
#pragma once

#include "algo/pool.h"
#include "batch/value.h"

/* The last values of one key. A zeroed delay has had none. */
struct delay {
    uint64_t next;     /* the slot of the oldest value, once the ring is full */
    struct blob slots; /* of struct held */
};

struct delays {
    char *first; /* the delay of key 0 */
    size_t stride;
    uint64_t distance;
    struct pool *pool;
};

/*
 * Replace each value with the one from `distance` rows of its key before, or else nil. Text is
 * copied to the arena. With no keys, all rows have key 0. False where memory runs out.
 */
bool delays_shift(const struct delays *delays, struct arena *arena, const uint32_t *keys,
                  struct value *values, size_t count, bool backwards);
