#include "algo/hash/key_cache.h"

#include <stdlib.h>

enum { CELL_BITS_MAX = 22, COLUMN_VALUES_MAX = 1 << 17 };

/* No key of text has this tail. */
#define NUMBER_TAIL (UINT64_C(0x50) << 56)

struct cached_column {
    struct key_table values;
    unsigned bits; /* that its numbers have in a cell's index */
};

/* Numbering a column's values. These give false where memory runs out. */

static bool number_texts(struct key_table *table, const struct value *values, size_t count,
                         enum key_matching matching, uint32_t *numbers, struct arena *arena)
{
    const struct key *keys = keys_of(arena, &values, 1, count, matching);

    return keys && key_table_add(table, keys, count, numbers);
}

static bool number_entries(struct key_table *table, const struct vector *coded,
                           const struct key_vectors *keys, uint32_t *restrict numbers,
                           struct arena *arena)
{
    uint32_t *known = ARENA_ARRAY(arena, uint32_t, coded->entry_count);
    const uint32_t *codes = coded->codes;

    if (!known ||
        !number_texts(table, coded->entries, coded->entry_count, keys->matching, known, arena))
        return false;
    for (size_t row = 0, count = keys->count; row < count; row++)
        numbers[row] = known[codes[row]];
    return true;
}

static bool number_dense_integers(struct key_table *table, const struct vector *integers,
                                  size_t count, uint32_t *numbers, struct arena *arena)
{
    direct_index_find(&table->direct, integers, count, numbers);

    const uint32_t *absent = absent_rows(numbers, count, &count, arena);
    struct value *values = ARENA_ARRAY(arena, struct value, count);
    uint32_t *added = ARENA_ARRAY(arena, uint32_t, count);

    if (!absent || !values || !added)
        return false;
    for (size_t i = 0; i < count; i++)
        values[i] = value_of_number(vector_number(integers, VECTOR_INTEGER, absent[i]));
    if (!number_texts(table, values, count, KEYS_BY_BYTES, added, arena))
        return false;
    for (size_t i = 0; i < count; i++)
        numbers[absent[i]] = added[i];
    return true;
}

static bool number_by_bits(struct key_table *table, const struct vector *given, size_t count,
                           uint32_t *numbers, struct arena *arena)
{
    const struct vector vector = *given;
    struct key *keys = ARENA_ARRAY(arena, struct key, count);

    for (size_t row = 0; keys && row < count; row++) {
        struct number n = vector_number(&vector, vector.type, row);

        keys[row] = n.kind == NUMBER_NONE
                        ? KEY_NIL
                        : (struct key){ .head = (uint64_t)n.integer,
                                        .tail = NUMBER_TAIL | n.kind << 8 | n.scale };
    }
    return keys && key_table_add(table, keys, count, numbers);
}

static bool number_values(struct key_table *table, const struct key_vectors *keys, size_t column,
                          uint32_t *numbers, struct arena *arena)
{
    const struct vector *vector = &keys->columns[column];

    if (!vector->type)
        return number_texts(table, keys->handles[column].values, keys->count, keys->matching,
                            numbers, arena);
    if (vector->type == VECTOR_DICTIONARY)
        return number_entries(table, vector, keys, numbers, arena);
    if (vector->type == VECTOR_INTEGER && direct_index_update(table))
        return number_dense_integers(table, vector, keys->count, numbers, arena);
    return number_by_bits(table, vector, keys->count, numbers, arena);
}

/* Cells */

static bool locate(struct key_cache *cache, const struct key_vectors *keys,
                   uint32_t *restrict cells, uint32_t *restrict numbers, struct arena *arena)
{
    unsigned bits = 0;

    for (size_t c = 0; c < cache->width; c++) {
        struct cached_column *column = &cache->columns[c];

        if (!number_values(&column->values, keys, c, c ? numbers : cells, arena))
            return false;
        while (column->values.count > (size_t)1 << column->bits)
            column->bits++;
        if (bits + column->bits > CELL_BITS_MAX || column->values.count > COLUMN_VALUES_MAX)
            return false;
        for (size_t row = 0, count = keys->count; c && row < count; row++)
            cells[row] |= numbers[row] << bits;
        bits += column->bits;
    }
    /* When a column takes another bit, all cells move, so they are simply forgotten. */
    if (cache->cell_count != (size_t)1 << bits)
        slab_release(&cache->cells);
    cache->cell_count = (size_t)1 << bits;
    return slab_reserve(&cache->cells, cache->cell_count * sizeof(uint32_t));
}

static bool has_large_dictionary(const struct key_vectors *keys)
{
    for (size_t c = 0; c < keys->width; c++)
        if (keys->columns[c].type == VECTOR_DICTIONARY &&
            keys->columns[c].entry_count >= keys->count)
            return true;
    return false;
}

bool key_cache_find(struct key_cache *cache, struct key_vectors keys, size_t most_bytes,
                    uint32_t *cells, uint32_t *ids, struct arena *arena)
{
    if (cache->is_off || has_large_dictionary(&keys))
        return false;
    if (!cache->columns) {
        cache->columns = calloc(keys.width, sizeof *cache->columns);
        cache->width = cache->columns ? keys.width : 0;
    }
    cache->is_off = !cache->columns || !locate(cache, &keys, cells, ids, arena) ||
                    key_cache_bytes(cache) > most_bytes;
    if (cache->is_off) {
        key_cache_release(cache);
        return false;
    }
    for (size_t row = 0; row < keys.count; row++)
        ids[row] = key_cache_id(cache, cells[row]);
    return true;
}

size_t key_cache_claim(struct key_cache *cache, const uint32_t *cells, const uint32_t *rows,
                       size_t count, uint32_t *firsts)
{
    size_t claimed = 0;

    for (size_t i = 0; i < count; i++) {
        firsts[claimed] = rows[i];
        claimed += key_cache_id(cache, cells[rows[i]]) == KEY_ABSENT;
        key_cache_fill(cache, cells[rows[i]], 0);
    }
    return claimed;
}

size_t key_cache_bytes(const struct key_cache *cache)
{
    size_t bytes = cache->cell_count * sizeof(uint32_t);

    for (size_t c = 0; c < cache->width; c++)
        bytes += key_table_bytes(&cache->columns[c].values);
    return bytes;
}

void key_cache_release(struct key_cache *cache)
{
    for (size_t c = 0; c < cache->width; c++)
        key_table_release(&cache->columns[c].values);
    free(cache->columns);
    slab_release(&cache->cells);
    *cache = (struct key_cache){ .is_off = cache->is_off };
}
