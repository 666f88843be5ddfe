/*
 * A cache from rows of typed vectors to the ids of their keys, so that keys of several columns, or
 * of times, need not be printed and hashed row by row.
 *
 * Each column numbers its distinct values, and a row's numbers, side by side, are the index of its
 * cell in one array. Rows with the same cell have the same key. The reverse need not hold, as the
 * caller's table stays the authority: it looks up the rows whose cells are empty, and fills them.
 */
#pragma once

#include "algo/hash/key_table.h"
#include "batch/batch.h"

/* A zeroed cache is empty. */
struct key_cache {
    struct cached_column *columns;
    size_t width;
    struct slab cells; /* of uint32_t: 1 + an id, or 0 */
    size_t cell_count;
    bool is_off; /* the keys proved too many for it */
};

struct key_vectors {
    const struct vector *columns; /* of any types */
    size_t width, count;
    enum key_matching matching;
    const struct column *handles; /* which have values wherever a vector's type is 0 */
};

/*
 * Write each row's cell, and its id or else KEY_ABSENT. False, which is no failure, where that is
 * not worth doing, or would take over `most_bytes`.
 */
bool key_cache_find(struct key_cache *cache, struct key_vectors keys, size_t most_bytes,
                    uint32_t *cells, uint32_t *ids, struct arena *arena);

/*
 * Of some rows whose cells are empty, write the first of each cell to `firsts`, and give how many.
 * Each of those cells must then be filled.
 */
size_t key_cache_claim(struct key_cache *cache, const uint32_t *cells, const uint32_t *rows,
                       size_t count, uint32_t *firsts);

static inline void key_cache_fill(struct key_cache *cache, uint32_t cell, uint32_t id)
{
    ((uint32_t *)cache->cells.items)[cell] = id + 1;
}

static inline uint32_t key_cache_id(const struct key_cache *cache, uint32_t cell)
{
    return ((const uint32_t *)cache->cells.items)[cell] - 1;
}

size_t key_cache_bytes(const struct key_cache *cache);
void key_cache_release(struct key_cache *cache); /* leaves it empty, and on or off as it was */
