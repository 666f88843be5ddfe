/* count_distinct. Each group has a set of its own, as most are too small for a key_table. */
#include "algo/hash/key.h"
#include "expr/aggregates/aggregate.h"

enum { SLOTS_MIN = 2, PREFETCH_AHEAD = 16 };

struct set {
    struct blob slots; /* of struct key; in review, the last item */
    uint64_t count;
};

/* A free slot is all zeros. So is the key of "", which is therefore held as nil's. */
static bool is_free(struct key slot)
{
    return !slot.tail;
}

static size_t slot_count(const struct set *set)
{
    return set->slots.len / sizeof(struct key);
}

static struct key *slots_of(const struct set *set)
{
    return (struct key *)set->slots.bytes;
}

static inline struct key *find_slot(const struct set *set, struct key key)
{
    struct key *slots = slots_of(set);
    size_t mask = slot_count(set) - 1, at = key_hash(key) & mask;

    while (!is_free(slots[at]) && !key_equal(slots[at], key))
        at = (at + 1) & mask;
    return &slots[at];
}

static bool has_room(size_t slots, size_t count)
{
    return 3 * count <= 2 * slots;
}

static bool grow(struct set *set, size_t count, struct pool *pool)
{
    struct set larger = { .count = set->count };
    size_t slots = max_size(slot_count(set), SLOTS_MIN);

    while (!has_room(slots, count))
        slots *= 2;
    if (slots == slot_count(set))
        return true;
    if (!blob_zeros(&larger.slots, slots * sizeof(struct key), pool))
        return false;
    for (size_t i = 0; i < slot_count(set); i++)
        if (!is_free(slots_of(set)[i]))
            *find_slot(&larger, slots_of(set)[i]) = slots_of(set)[i];
    blob_release(&set->slots);
    *set = larger;
    return true;
}

static inline bool set_add(struct set *set, struct key key, struct pool *pool)
{
    if (!has_room(slot_count(set), set->count + 1) && !grow(set, set->count + 1, pool))
        return false;

    struct key *slot = find_slot(set, key);

    if (!is_free(*slot))
        return true;
    if (key_is_long(key) && !key_keep(&key, &pool->arena))
        return false;
    *slot = key;
    set->count++;
    return true;
}

static bool set_update(const struct aggregate_rows *rows, struct error *err)
{
    const struct value *values = rows->values[0] + rows->first;
    size_t count = rows->end - rows->first;
    const struct key *keys = keys_of(rows->batch->arena, &values, 1, count, KEYS_BY_TEXT);

    if (!keys)
        return error_memory(err);
    for (size_t i = 0; i < count; i++) {
        size_t ahead = min_size(i + PREFETCH_AHEAD, count - 1);
        const struct set *later = aggregate_state(rows, rows->first + ahead);

        if (later->count)
            __builtin_prefetch(slots_of(later) + (key_hash(keys[ahead]) & (slot_count(later) - 1)));
        if (!key_is_nil(keys[i]) && !set_add(aggregate_state(rows, rows->first + i),
                                             is_free(keys[i]) ? KEY_NIL : keys[i], rows->pool))
            return error_memory(err);
    }
    return true;
}

static bool set_merge(void *into, void *from, struct pool *pool)
{
    struct set *ours = into, *theirs = from;

    /* All at once: keys that come in hash order would pile up in a table that grew as they came. */
    if (theirs->count && !grow(ours, ours->count + theirs->count, pool))
        return false;
    for (size_t i = 0; i < slot_count(theirs); i++) {
        struct key key = slots_of(theirs)[i];

        if (is_free(key))
            continue;

        struct key *slot = find_slot(ours, key);

        ours->count += is_free(*slot);
        *slot = key;
    }
    blob_release(&theirs->slots);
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

    for (size_t i = 0; ok && i < slot_count(set); i++) {
        if (is_free(slots_of(set)[i]))
            continue;
        item.len = 0;
        key_serialize(&slots_of(set)[i], &item);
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
        .help = "The exact number of different values. They match as keys do. For very many, "
                "approx_distinct is quicker and needs almost no memory.",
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
