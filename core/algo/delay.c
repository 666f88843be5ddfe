#include "algo/delay.h"

/* Values are copied only at the end of a batch, so most never are. */
struct slot {
    struct value value;
    struct blob text;
    bool borrowed; /* from the batch in hand */
};

static struct delay *delay_of(const struct delays *delays, const uint32_t *keys, size_t row)
{
    return (struct delay *)(delays->first + (keys ? keys[row] : 0) * delays->stride);
}

static bool slot_keep(struct slot *slot, struct pool *pool)
{
    slot->borrowed = false;
    if (!value_has_text(slot->value))
        return true;
    slot->text.len = 0;
    if (!blob_append(&slot->text, (struct str){ slot->value.bytes, value_extent(slot->value) },
                     pool))
        return false;
    slot->value.bytes = slot->text.bytes ? slot->text.bytes : value_no_text;
    return true;
}

/* Put a value in, take the oldest out, and say which slot that was. */
static inline bool swap(const struct delays *delays, struct delay *delay, struct arena *arena,
                        struct value *value, size_t *used)
{
    struct value new = *value;
    struct slot *slot;

    if ((*used = delay->slots.len / sizeof *slot) < delays->distance) {
        if ((slot = blob_extend(&delay->slots, sizeof *slot, delays->pool)))
            *slot = (struct slot){ new, .borrowed = true };
        *value = value_nil();
        return slot;
    }
    *used = delay->next;
    slot = (struct slot *)delay->slots.bytes + *used;

    const struct value *old = slot->borrowed ? &slot->value : values_copy(arena, &slot->value, 1);

    if (!old)
        return false;
    *value = *old;
    slot->value = new;
    slot->borrowed = true;
    delay->next = *used + 1 < delays->distance ? *used + 1 : 0;
    return true;
}

static bool shift_each(const struct delays *delays, struct arena *arena, const uint32_t *keys,
                       struct value *values, size_t count, bool backwards)
{
    size_t *used = ARENA_ARRAY(arena, size_t, count);

    for (size_t i = 0; used && i < count; i++) {
        size_t row = backwards ? count - 1 - i : i;

        if (!swap(delays, delay_of(delays, keys, row), arena, &values[row], &used[row]))
            return false;
    }
    for (size_t row = 0; used && row < count; row++) {
        struct slot *slot = (struct slot *)delay_of(delays, keys, row)->slots.bytes + used[row];

        if (slot->borrowed && !slot_keep(slot, delays->pool))
            return false;
    }
    return used;
}

bool delays_shift(const struct delays *delays, struct arena *arena, const uint32_t *keys,
                  struct value *values, size_t count, bool backwards)
{
    size_t distance = delays->distance;

    if (!distance)
        return true;
    if (keys || backwards || count <= distance)
        return shift_each(delays, arena, keys, values, count, backwards);

    /* With one key, only the last values leave the batch, in exchange for its first. */
    struct value *ends = ARENA_ARRAY(arena, struct value, distance);

    if (!ends)
        return false;
    memcpy(ends, values + count - distance, distance * sizeof *values);
    memmove(values + distance, values, (count - distance) * sizeof *values);
    memcpy(values, ends, distance * sizeof *values);
    return shift_each(delays, arena, NULL, values, distance, false);
}
