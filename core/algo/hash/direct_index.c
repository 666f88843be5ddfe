#include "algo/hash/key_table.h"
#include "base/digits.h"

enum {
    SPAN_MIN = 1 << 14, /* so many integers may always be covered */
    SPAN_PER_KEY = 16,  /* and so many more for each integer key */
};

/* Integers that are spread wider than this will never be dense. */
#define SPREAD_MAX ((uint64_t)UINT32_MAX)

static uint64_t spread_of(const struct direct_index *index)
{
    return (uint64_t)index->most - (uint64_t)index->least;
}

static inline bool key_integer(const struct key_table *table, size_t id, int64_t *n)
{
    return text_is_printed_integer(key_text(key_table_key(table, id)), n);
}

static void measure(struct direct_index *index, const struct key_table *table)
{
    for (int64_t n; index->measured < table->count && spread_of(index) < SPREAD_MAX;) {
        if (!key_integer(table, index->measured++, &n))
            continue;
        index->least = index->integers && index->least < n ? index->least : n;
        index->most = index->integers && index->most > n ? index->most : n;
        index->integers++;
    }
}

static inline uint64_t offset_of(const struct direct_index *index, int64_t n)
{
    return (uint64_t)n - (uint64_t)index->base;
}

/* A range that has grown once may go on growing, so it then gets room on both sides. */
static bool cover_range(struct direct_index *index)
{
    size_t slack = index->span ? spread_of(index) / 2 : 0;

    slab_release(&index->ids);
    index->base = (int64_t)((uint64_t)index->least - slack);
    index->span = spread_of(index) + 1 + 2 * slack;
    index->indexed = 0;
    /* One more entry, which stays 0, stands for all integers outside the range. */
    if (slab_reserve(&index->ids, (index->span + 1) * sizeof(uint32_t)))
        return true;
    index->span = 0;
    return false;
}

bool direct_index_update(struct key_table *table)
{
    struct direct_index *index = &table->direct;

    measure(index, table);
    if (spread_of(index) >= min_size(SPREAD_MAX, SPAN_MIN + SPAN_PER_KEY * index->integers))
        return false;

    bool is_covered =
        offset_of(index, index->least) < index->span && offset_of(index, index->most) < index->span;

    if (!is_covered && !cover_range(index))
        return false;

    uint32_t *ids = index->ids.items;

    for (int64_t n; index->indexed < table->count; index->indexed++)
        if (key_integer(table, index->indexed, &n))
            ids[offset_of(index, n)] = (uint32_t)index->indexed + 1;
    return true;
}

void direct_index_find(const struct direct_index *given, const struct vector *integers,
                       size_t count, uint32_t *restrict ids)
{
    const struct direct_index index = *given;
    const uint32_t *known = index.ids.items;
    const int64_t *keys = integers->integers;

#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        ids[i] = known[min_size(offset_of(&index, keys[i]), index.span)] - 1;
    for (size_t i = 0; integers->validity && i < count; i++)
        ids[i] = vector_is_valid(integers, i) ? ids[i] : KEY_ABSENT;
}

void direct_index_release(struct direct_index *index)
{
    slab_release(&index->ids);
    *index = (struct direct_index){ 0 };
}
