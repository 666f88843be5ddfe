#include "exec/window/delay.h"

#include "algo/held_value.h"

enum { AHEAD = 8 }; /* rows, for each step of a prefetch */

static struct delay *delay_of(const struct delays *delays, const uint32_t *keys, size_t row)
{
    return (struct delay *)(delays->first + (keys ? keys[row] : 0) * delays->stride);
}

static struct held *oldest_of(const struct delay *delay)
{
    return (struct held *)delay->slots.bytes + delay->next;
}

/* Put a value in, and take the oldest out. */
static inline bool swap(const struct delays *delays, struct delay *delay, struct arena *arena,
                        struct value *value)
{
    struct value newest = *value;
    struct held *slot;

    if (delay->slots.len / sizeof *slot < delays->distance) {
        if (!(slot = blob_extend(&delay->slots, sizeof *slot, delays->pool)))
            return false;
        *slot = (struct held){ 0 };
        *value = value_nil();
    } else {
        slot = oldest_of(delay);
        delay->next = delay->next + 1 < delays->distance ? delay->next + 1 : 0;
        if (!held_copy(slot, arena, value))
            return false;
    }
    return hold(slot, newest, delays->pool);
}

static bool shift_each(const struct delays *delays, struct arena *arena, const uint32_t *keys,
                       struct value *values, size_t count, bool backwards)
{
    size_t row = backwards ? count - 1 : 0, step = backwards ? SIZE_MAX : 1;

    for (size_t left = count; left; left--, row += step) {
        if (left > 2 * AHEAD) {
            const struct delay *soon = delay_of(delays, keys, row + AHEAD * step);

            __builtin_prefetch(delay_of(delays, keys, row + 2 * AHEAD * step));
            __builtin_prefetch(soon->slots.bytes ? &oldest_of(soon)->value : NULL);
        }
        if (!swap(delays, delay_of(delays, keys, row), arena, &values[row]))
            return false;
    }
    return true;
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
