/*
 * A frame is a text that says how long it is, or else nil. Frames lie end to end in padded memory:
 *
 *     length  text…                 up to 253 bytes
 *     254                           nil
 *     255  32-bit length  text…
 */
#pragma once

#include "batch/value.h"

enum { FRAME_NIL = 254, FRAME_LONG = 255, FRAME_OVERHEAD = 1 + sizeof(uint32_t) };

/* These give the end of what they wrote. */

static inline char *frame_put_nil(char *to)
{
    *to = (char)FRAME_NIL;
    return to + 1;
}

static inline char *frame_put_length(char *to, size_t len)
{
    if (LIKELY(len < FRAME_NIL)) {
        *to = (char)len;
        return to + 1;
    }
    *to = (char)FRAME_LONG;
    return mempcpy(to + 1, &(uint32_t){ (uint32_t)len }, sizeof(uint32_t));
}

static inline char *frame_put(char *to, struct str text)
{
    return copy_padded(frame_put_length(to, text.len), text.bytes, text.len);
}

/* The value has text. */
static inline char *frame_put_value(char *to, struct value value)
{
    return UNLIKELY(value_is_nil(value)) ? frame_put_nil(to) : frame_put(to, value_str(value));
}

static inline bool frame_is_nil(const char *frame)
{
    return (unsigned char)*frame == FRAME_NIL;
}

/* Move past a frame, and give it as a string or nil. */
static inline struct value frame_take(const char **from)
{
    uint32_t len = (unsigned char)*(*from)++;

    if (UNLIKELY(len >= FRAME_NIL)) {
        if (len == FRAME_NIL)
            return value_nil();
        memcpy(&len, *from, sizeof len);
        *from += sizeof len;
    }
    *from += len;
    return value_of_text(VALUE_STRING, (struct str){ *from - len, len });
}
