/*
 * mode. Each group counts its values in a hash table of its own. Counts only rise, so the leader
 * is kept up to date as they do, and a running mode need not search for it.
 */
#include "algo/hash/key.h"
#include "algo/held_value.h"
#include "expr/aggregates/aggregate.h"

#include <endian.h>

/* A value as it was first spelled, and where. One with a count of 0 is no value. */
struct tally {
    struct value value;
    uint64_t count, position;
};

struct slot {
    struct key key;
    struct tally tally;
};

struct held_tally {
    struct held value;
    uint64_t count, position;
};

struct mode {
    struct held_tally leader;
    struct held_tally run; /* while spilled items are merged: of the last key */
    struct blob slots;     /* of struct slot; while they are merged, that key's bytes */
    uint64_t used;
};

static struct tally tally_held(const struct held_tally *held)
{
    return (struct tally){ held_value(&held->value), held->count, held->position };
}

static bool tally_hold(struct held_tally *held, struct tally tally, struct pool *pool)
{
    held->count = tally.count;
    held->position = tally.position;
    return hold(&held->value, tally.value, pool);
}

/* Values such as 7 and 007 sort as equals, and then the earlier leads. */
static inline bool challenge(struct held_tally *leader, struct tally tally, struct pool *pool)
{
    if (LIKELY(tally.count < leader->count))
        return true;
    if (tally.count == leader->count) {
        int order = value_order(tally.value, held_value(&leader->value));

        if (order ? order > 0 : tally.position > leader->position)
            return true;
    }
    return tally_hold(leader, tally, pool);
}

static size_t slot_count(const struct mode *mode)
{
    return mode->slots.len / sizeof(struct slot);
}

static struct slot *slots_of(const struct mode *mode)
{
    return (struct slot *)mode->slots.bytes;
}

static inline struct slot *find_slot(const struct mode *mode, struct key key)
{
    struct slot *slots = slots_of(mode);
    size_t mask = slot_count(mode) - 1, at = key_hash(key) & mask;

    while (slots[at].tally.count && !key_equal(slots[at].key, key))
        at = (at + 1) & mask;
    return &slots[at];
}

static bool make_room(struct mode *mode, size_t more, struct pool *pool)
{
    size_t slots = max_size(slot_count(mode), 2);

    while (3 * (mode->used + more) > 2 * slots)
        slots *= 2;
    if (LIKELY(slots == slot_count(mode)))
        return true;

    struct mode larger = { 0 };

    if (!blob_zeros(&larger.slots, slots * sizeof(struct slot), pool))
        return false;
    for (size_t i = 0; i < slot_count(mode); i++)
        if (slots_of(mode)[i].tally.count)
            *find_slot(&larger, slots_of(mode)[i].key) = slots_of(mode)[i];
    blob_release(&mode->slots);
    mode->slots = larger.slots;
    return true;
}

/* Copy the text of a new slot, so that it outlasts its batch. */
static bool keep_slot(struct slot *slot, struct arena *arena)
{
    struct value *value = &slot->tally.value;

    if (key_is_long(slot->key) && !key_keep(&slot->key, arena))
        return false;
    if (!value_has_text(*value))
        return true;
    value->bytes = arena_str(arena, (struct str){ value->bytes, value_extent(*value) }).bytes;
    return value->bytes;
}

static bool mode_update(const struct aggregate_rows *rows, struct error *err)
{
    const struct value *values = rows->values[0] + rows->first;
    size_t count = rows->end - rows->first;
    const struct key *keys = keys_of(rows->batch->arena, &values, 1, count, KEYS_BY_TEXT);

    if (!keys)
        return error_memory(err);
    for (size_t i = 0; i < count; i++) {
        struct mode *mode = aggregate_state(rows, rows->first + i);

        if (key_is_nil(keys[i]))
            continue;
        if (!make_room(mode, 1, rows->pool))
            return error_memory(err);

        struct slot *slot = find_slot(mode, keys[i]);

        if (!slot->tally.count++) {
            *slot = (struct slot){ keys[i], { values[i], 1, rows->position + rows->first + i } };
            mode->used++;
            if (!keep_slot(slot, &rows->pool->arena))
                return error_memory(err);
        }
        if (!challenge(&mode->leader, slot->tally, rows->pool))
            return error_memory(err);
    }
    return true;
}

static bool mode_merge(void *into, void *from, struct pool *pool)
{
    struct mode *ours = into, *theirs = from;

    if (theirs->used && !make_room(ours, theirs->used, pool))
        return false;
    for (size_t i = 0; i < slot_count(theirs); i++) {
        const struct slot *their = &slots_of(theirs)[i];

        if (!their->tally.count)
            continue;

        struct slot *slot = find_slot(ours, their->key);
        uint64_t count = slot->tally.count + their->tally.count;

        ours->used += !slot->tally.count;
        if (!slot->tally.count || their->tally.position < slot->tally.position)
            *slot = *their;
        slot->tally.count = count;
        if (!challenge(&ours->leader, slot->tally, pool))
            return false;
    }
    blob_release(&theirs->slots);
    return true;
}

static bool mode_result(void *state, struct arena *arena, struct value *out, struct error *err)
{
    const struct mode *mode = state;

    *out = value_nil();
    return !mode->leader.count || held_copy(&mode->leader.value, arena, out) || error_memory(err);
}

/* An item is a key, a big-endian position, a tally and its text: a key's first spelling leads. */
static bool mode_spill_items(void *state, item_sink *sink, void *arg)
{
    struct mode *mode = state;
    struct buf item = { 0 };
    bool ok = true;

    for (size_t i = 0; ok && i < slot_count(mode); i++) {
        const struct slot *slot = &slots_of(mode)[i];
        uint64_t position = htobe64(slot->tally.position);

        if (!slot->tally.count)
            continue;
        item.len = 0;
        key_serialize(&slot->key, &item);
        buf_add(&item, &position, sizeof position);
        buf_add(&item, &slot->tally, sizeof slot->tally);
        if (value_has_text(slot->tally.value))
            buf_add(&item, slot->tally.value.bytes, value_extent(slot->tally.value));
        ok = !item.failed && sink(arg, buf_str(&item));
    }
    buf_release(&item);
    blob_release(&mode->slots);
    *mode = (struct mode){ 0 };
    return ok;
}

static bool mode_merge_items(void *state, struct str item, struct pool *pool)
{
    struct mode *mode = state;
    struct str rest = item;
    struct tally tally;

    key_deserialize(&rest);

    struct str key = str_between(item.bytes, rest.bytes);

    memcpy(&tally, rest.bytes + sizeof tally.position, sizeof tally);
    if (value_has_text(tally.value))
        tally.value.bytes = rest.bytes + sizeof tally.position + sizeof tally;
    if (str_equal(blob_str(mode->slots), key)) {
        mode->run.count += tally.count;
    } else {
        mode->slots.len = 0;
        if (!blob_append(&mode->slots, key, pool) || !tally_hold(&mode->run, tally, pool))
            return false;
    }
    return challenge(&mode->leader, tally_held(&mode->run), pool);
}

static void mode_shift_item(char *item, size_t len, uint64_t distance)
{
    struct str rest = { item, len };
    struct tally tally;

    key_deserialize(&rest);

    char *at = item + len - rest.len;

    memcpy(&tally, at + sizeof tally.position, sizeof tally);
    tally.position += distance;

    uint64_t position = htobe64(tally.position);

    memcpy(mempcpy(at, &position, sizeof position), &tally, sizeof tally);
}

const struct aggregate aggregate_mode = {
    .signature = {
        .name = "mode",
        .synopsis = "mode(x)",
        .help = "The most frequent value. Of tied values, it returns the first in sort order. Values match by text, like keys.",
        .examples = { { "i[tea] i[salt] i[tea] i[salt] | reduce mode(A)", "mode_A\nsalt\n" } },
        .least = 1,
        .most = 1,
    },
    .state_size = sizeof(struct mode),
    .blobs = 3,
    .blob_stride = sizeof(struct held_tally),
    .update = mode_update,
    .merge = mode_merge,
    .result = mode_result,
    .spill_items = mode_spill_items,
    .merge_items = mode_merge_items,
    .shift_item = mode_shift_item,
};
