/* count_distinct. Each group has a set of its own, as most are too small for a key_table. */
#include "algo/hash/key.h"
#include "expr/aggregates/aggregate.h"

enum {
    SLOTS_MIN = 2,
    QUADRUPLE_FROM = 1 << 6, /* between these sizes, a set of narrow slots grows fourfold */
    QUADRUPLE_TO = 1 << 16,
    PREFETCH_AHEAD = 16,
};

/* A slot is one word until a key comes that does not fit one, and from then on a whole key. */
struct set {
    struct blob slots; /* in review, the last item */
    uint64_t count;
    bool wide;
};

#define LAST_BYTE (UINT64_C(0xff) << 56)

/* A key of up to seven bytes leaves the last byte of its head free for that of its tail. */
static inline bool needs_wide_slot(struct key key)
{
    return key.tail >= (uint64_t)sizeof key.head << 56 && !key_is_nil(key);
}

/* A free slot is all zeros. So is the key of "", which is therefore held as nil's. */
static inline bool is_free(struct key slot)
{
    return !slot.tail;
}

/* Loops pass a constant for `wide`, and are thus compiled for each width. */
static ALWAYS_INLINE size_t slot_bytes(bool wide)
{
    return wide ? sizeof(struct key) : sizeof(uint64_t);
}

static ALWAYS_INLINE size_t slot_count(const struct set *set, bool wide)
{
    return set->slots.len / slot_bytes(wide);
}

static ALWAYS_INLINE struct key slot_get(const char *slots, bool wide, size_t at)
{
    if (wide)
        return ((const struct key *)slots)[at];

    uint64_t word = ((const uint64_t *)slots)[at];

    return (struct key){ .head = word & ~LAST_BYTE, .tail = word & LAST_BYTE };
}

static ALWAYS_INLINE void slot_put(char *slots, bool wide, size_t at, struct key key)
{
    if (wide)
        ((struct key *)slots)[at] = key;
    else
        ((uint64_t *)slots)[at] = key.head | key.tail;
}

/* The set must have room. Gives the key's slot if it is new, and else NULL. */
static ALWAYS_INLINE void *insert(struct set *set, bool wide, struct key key)
{
    char *slots = set->slots.bytes;
    size_t mask = slot_count(set, wide) - 1, at = key_hash(key) & mask;

    for (; !is_free(slot_get(slots, wide, at)); at = (at + 1) & mask)
        if (wide ? key_equal(slot_get(slots, wide, at), key)
                 : ((const uint64_t *)slots)[at] == (key.head | key.tail))
            return NULL;
    slot_put(slots, wide, at, key);
    set->count++;
    return slots + at * slot_bytes(wide);
}

/* The keys are first packed together without a branch, as which slots are free is unpredictable. */
static ALWAYS_INLINE void move_keys(struct set *into, bool wide, struct set *from, bool from_wide)
{
    char *slots = from->slots.bytes;
    size_t count = 0;

    for (size_t at = 0, end = slot_count(from, from_wide); at < end; at++) {
        struct key key = slot_get(slots, from_wide, at);

        slot_put(slots, from_wide, count, key);
        count += !is_free(key);
    }
    for (size_t i = 0; i < count; i++)
        insert(into, wide, slot_get(slots, from_wide, i));
}

/* Empty one set into another, which has room and is at least as wide. */
static void drain(struct set *into, struct set *from)
{
    if (from->wide)
        move_keys(into, true, from, true);
    else if (into->wide)
        move_keys(into, true, from, false);
    else
        move_keys(into, false, from, false);
    blob_release(&from->slots);
}

static inline bool has_room(size_t slots, size_t count)
{
    return 3 * count <= 2 * slots;
}

static bool reserve(struct set *set, size_t count, bool wide, struct pool *pool)
{
    struct set larger = { .wide = wide || set->wide };
    size_t slots = max_size(slot_count(set, set->wide), SLOTS_MIN);

    while (!has_room(slots, count))
        slots *= !larger.wide && slots >= QUADRUPLE_FROM && slots < QUADRUPLE_TO ? 4 : 2;
    if (slots * slot_bytes(larger.wide) == set->slots.len)
        return true;
    if (!blob_zeros(&larger.slots, slots * slot_bytes(larger.wide), pool))
        return false;
    drain(&larger, set);
    *set = larger;
    return true;
}

static inline bool set_add(struct set *set, struct key key, struct pool *pool)
{
    if (UNLIKELY(!has_room(slot_count(set, set->wide), set->count + 1) ||
                 (!set->wide && needs_wide_slot(key))) &&
        !reserve(set, set->count + 1, needs_wide_slot(key), pool))
        return false;
    if (!set->wide) {
        insert(set, false, key);
        return true;
    }

    struct key *added = insert(set, true, key);

    return !added || !key_is_long(key) || key_keep(added, &pool->arena);
}

static bool set_update(const struct aggregate_rows *given, struct error *err)
{
    const struct aggregate_rows rows = *given;
    const struct value *values = rows.values[0] + rows.first;
    size_t count = rows.end - rows.first;
    const struct key *keys = keys_of(rows.batch->arena, &values, 1, count, KEYS_BY_TEXT);

    if (!keys)
        return error_memory(err);
    for (size_t i = 0; i < count; i++) {
        size_t ahead = min_size(i + PREFETCH_AHEAD, count - 1);
        const struct set *later = aggregate_state(&rows, rows.first + ahead);

        if (later->count)
            __builtin_prefetch(
                later->slots.bytes +
                (key_hash(keys[ahead]) * slot_bytes(later->wide) & (later->slots.len - 1)));
        if (!key_is_nil(keys[i]) && !set_add(aggregate_state(&rows, rows.first + i),
                                             is_free(keys[i]) ? KEY_NIL : keys[i], rows.pool))
            return error_memory(err);
    }
    return true;
}

static bool set_merge(void *into, void *from, struct pool *pool)
{
    struct set *ours = into, *theirs = from;

    if (!theirs->count)
        return true;
    /* All at once: keys that come in hash order would pile up in a table that grew as they came. */
    if (!reserve(ours, ours->count + theirs->count, theirs->wide, pool))
        return false;
    drain(ours, theirs);
    return true;
}

static bool set_result(void *state, UNUSED struct arena *arena, struct value *out,
                       UNUSED struct error *err)
{
    *out = value_int((int64_t)((struct set *)state)->count);
    return true;
}

static bool set_spill_items(void *state, item_sink *sink, void *arg)
{
    struct set *set = state;
    struct buf item = { 0 };
    bool ok = true;

    for (size_t i = 0; ok && i < slot_count(set, set->wide); i++) {
        struct key key = slot_get(set->slots.bytes, set->wide, i);

        if (is_free(key))
            continue;
        item.len = 0;
        key_serialize(&key, &item);
        ok = !item.failed && sink(arg, buf_str(&item));
    }
    buf_release(&item);
    blob_release(&set->slots);
    set->count = 0;
    return ok;
}

static bool set_merge_items(void *state, struct str item, struct pool *pool)
{
    struct set *set = state;

    if (str_equal(blob_str(set->slots), item))
        return true;
    set->count++;
    set->slots.len = 0;
    return blob_append(&set->slots, item, pool);
}

const struct aggregate aggregate_count_distinct = {
    .signature = {
        .name = "count_distinct",
        .synopsis = "count_distinct(x)",
        .help = "The exact number of distinct values. Values match by text, like keys. For very many values, approx_distinct is faster and uses almost no memory.",
        .examples = { { "i7 i007 i7 | reduce n = count_distinct(A)", "n\n2\n" } },
        .least = 1,
        .most = 1,
    },
    .ignores_order = true,
    .state_size = sizeof(struct set),
    .blobs = 1,
    .update = set_update,
    .merge = set_merge,
    .result = set_result,
    .spill_items = set_spill_items,
    .merge_items = set_merge_items,
};
