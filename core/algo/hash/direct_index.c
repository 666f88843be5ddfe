#include "algo/hash/key_table.h"
#include "base/digits.h"
#include "base/number.h"
#include "base/os/parallel.h"

enum {
    SPAN_MIN = 1 << 14, /* so many integers may always be covered */
    SPAN_PER_KEY = 16,  /* and so many more for each integer key */
    SHARE_KEYS = 16 << 10,
    SHARES_MAX = 64,
    CACHED_SPAN = 1 << 18,
    PREFETCH_AHEAD = 48,
};

/* Integers that are spread wider than this will never be dense. */
#define SPREAD_MAX ((uint64_t)UINT32_MAX)

/* The tail of an unspelled key, whose head is its integer. It reads as short and empty. */
#define UNSPELLED (UINT64_C(0x20) << 56)
#define SHORT_INTEGER_MAX INT64_C(99999999999999)

const struct key *keys_unspelled(struct arena *arena, const struct vector *integers, size_t count)
{
    struct key *keys = integers->validity ? NULL : ARENA_ARRAY(arena, struct key, count);
    bool are_short = true;

    for (size_t i = 0; keys && i < count; i++) {
        int64_t n = integers->integers[i];

        keys[i] = (struct key){ .head = (uint64_t)n, .tail = UNSPELLED };
        are_short &= n >= -SHORT_INTEGER_MAX && n <= SHORT_INTEGER_MAX;
    }
    return are_short ? keys : NULL;
}

void keys_spell(struct key *keys, size_t count)
{
    char text[KEY_SHORT_MAX + PADDING] = { 0 };

    for (size_t i = 0; i < count; i++)
        if (keys[i].tail == UNSPELLED)
            keys[i] = key_of_text(str_between(text, print_int(text, (int64_t)keys[i].head)));
}

static uint64_t spread_of(struct integer_range range)
{
    return (uint64_t)range.most - (uint64_t)range.least;
}

static inline void widen(struct integer_range *range, struct integer_range more)
{
    if (!more.count)
        return;
    range->least = range->count && range->least < more.least ? range->least : more.least;
    range->most = range->count && range->most > more.most ? range->most : more.most;
    range->count += more.count;
}

static inline bool key_integer(const struct key_table *table, size_t id, int64_t *n)
{
    const struct key *key = key_table_key(table, id);

    *n = (int64_t)key->head;
    return key->tail == UNSPELLED || text_is_printed_integer(key_text(key), n);
}

static inline uint64_t offset_of(const struct direct_index *index, int64_t n)
{
    return (uint64_t)n - (uint64_t)index->base;
}

/* A pass over a table's keys from some id on, in equal shares. */
struct pass {
    struct key_table *table;
    size_t first, shares;
    struct integer_range ranges[SHARES_MAX];
    atomic_size_t taken; /* entries of the index */
};

static size_t share_start(const struct pass *pass, size_t share)
{
    return pass->first + (pass->table->count - pass->first) * share / pass->shares;
}

static bool measure_share(void *arg, size_t share, UNUSED unsigned worker, UNUSED struct error *err)
{
    struct pass *pass = arg;
    struct integer_range range = { 0 };
    int64_t n;

    for (size_t id = share_start(pass, share), end = share_start(pass, share + 1); id < end; id++)
        if (key_integer(pass->table, id, &n))
            widen(&range, (struct integer_range){ 1, n, n });
    pass->ranges[share] = range;
    return true;
}

static bool index_share(void *arg, size_t share, UNUSED unsigned worker, UNUSED struct error *err)
{
    const struct pass *pass = arg;
    const struct direct_index index = pass->table->direct;
    _Atomic uint32_t *ids = index.ids.items; /* as keys that are not yet hashed may repeat */
    int64_t n;

    for (size_t id = share_start(pass, share), end = share_start(pass, share + 1); id < end; id++)
        if (key_integer(pass->table, id, &n))
            atomic_store_explicit(&ids[offset_of(&index, n)], (uint32_t)id + 1,
                                  memory_order_relaxed);
    return true;
}

static bool count_share(void *arg, size_t share, UNUSED unsigned worker, UNUSED struct error *err)
{
    struct pass *pass = arg;
    const struct direct_index *index = &pass->table->direct;
    const uint32_t *ids = index->ids.items;
    size_t end = index->span * (share + 1) / pass->shares, taken = 0;

    for (size_t at = index->span * share / pass->shares; at < end; at++)
        taken += ids[at] != 0;
    pass->taken += taken;
    return true;
}

/* Take the keys from *done on, and advance it. False only if the work is cancelled. */
static bool run_pass(struct pass *pass, parallel_task *task, size_t *done, struct context *context)
{
    size_t keys = pass->table->count - *done;
    struct error ignored;

    pass->first = *done;
    pass->shares = context ? min_size(keys / SHARE_KEYS + 1, SHARES_MAX) : 1;
    if (!(context ? parallel_for(context, pass->shares, task, pass, &ignored)
                  : task(pass, 0, 0, &ignored)))
        return false;
    *done += keys;
    return true;
}

/* A range that has grown once may go on growing, so it then gets room on both sides. */
static bool cover_range(struct direct_index *index)
{
    size_t slack = index->span ? spread_of(index->range) / 2 : 0;

    if (offset_of(index, index->range.least) < index->span &&
        offset_of(index, index->range.most) < index->span)
        return true;
    slab_release(&index->ids);
    index->base = (int64_t)((uint64_t)index->range.least - slack);
    index->span = spread_of(index->range) + 1 + 2 * slack;
    index->indexed = 0;
    /* One more entry, which stays 0, stands for all integers outside the range. */
    if (slab_reserve(&index->ids, (index->span + 1) * sizeof(uint32_t)))
        return true;
    index->span = 0;
    return false;
}

bool direct_index_update_on(struct key_table *table, struct context *context)
{
    struct direct_index *index = &table->direct;
    struct pass pass;

    pass.table = table;
    if (spread_of(index->range) >= SPREAD_MAX ||
        !run_pass(&pass, measure_share, &index->measured, context))
        return false;
    for (size_t share = 0; share < pass.shares; share++)
        widen(&index->range, pass.ranges[share]);
    return spread_of(index->range) <
               min_size(SPREAD_MAX, SPAN_MIN + SPAN_PER_KEY * index->range.count) &&
           cover_range(index) && run_pass(&pass, index_share, &index->indexed, context);
}

bool direct_index_is_one_to_one(struct key_table *table, struct context *context)
{
    struct pass pass = { table };

    return run_pass(&pass, count_share, &(size_t){ 0 }, context) && pass.taken == table->count;
}

void direct_index_find(const struct direct_index *given, const struct vector *integers,
                       size_t count, uint32_t *restrict ids)
{
    const struct direct_index index = *given;
    const uint32_t *known = index.ids.items;
    const int64_t *keys = integers->integers;

    size_t i = 0;

    for (; index.span > CACHED_SPAN && i + PREFETCH_AHEAD < count; i++) {
        __builtin_prefetch(known +
                           min_size(offset_of(&index, keys[i + PREFETCH_AHEAD]), index.span));
        ids[i] = known[min_size(offset_of(&index, keys[i]), index.span)] - 1;
    }
#pragma GCC unroll 4
    for (; i < count; i++)
        ids[i] = known[min_size(offset_of(&index, keys[i]), index.span)] - 1;
    for (i = 0; integers->validity && i < count; i++)
        ids[i] = vector_is_valid(integers, i) ? ids[i] : KEY_ABSENT;
}

void direct_index_release(struct direct_index *index)
{
    slab_release(&index->ids);
    *index = (struct direct_index){ 0 };
}
