/*
 * An owned copy of a value, which reuses its memory when it is replaced. A zeroed one is missing.
 */
#pragma once

#include "algo/pool.h"
#include "batch/value.h"

struct held {
    struct blob text;
    struct value value; /* text of up to eight bytes is stored in place of the pointer */
};

static inline bool held_inline(struct value value)
{
    return value.len <= sizeof value.integer && !(value.flags & VALUE_EDN_TWIN);
}

/* False where memory runs out. */
static inline bool hold(struct held *held, struct value value, struct pool *pool)
{
    held->value = value;
    held->text.len = 0;
    if (!value_has_text(value))
        return true;
    held->value.integer = (int64_t)load_u64(value.bytes);
    return held_inline(value) ||
           blob_append(&held->text, (struct str){ value.bytes, value_extent(value) }, pool);
}

/* Give the value. Its text is valid until the next hold. */
static inline struct value held_value(const struct held *held)
{
    struct value value = held->value;

    if (value_has_text(value))
        value.bytes = held_inline(value) ? (const char *)&held->value.integer : held->text.bytes;
    return value;
}

/* The value, with its text in the arena. False where memory runs out. */
static inline bool held_copy(const struct held *held, struct arena *arena, struct value *out)
{
    struct value value = held_value(held);

    if (value_has_text(value)) {
        char *text = arena_alloc(arena, value_extent(value));

        if (!text)
            return false;
        copy_padded(text, value.bytes, value_extent(value));
        value.bytes = text;
    }
    *out = value;
    return true;
}
