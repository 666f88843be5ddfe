/*
 * A varstr is a length-prefixed string, or nil. Varstrs lie end to end in padded memory:
 *
 *     length  text…                 up to 253 bytes
 *     254                           nil
 *     255  32-bit length  text…
 */
#pragma once

#include "batch/value.h"

enum { VARSTR_NIL = 254, VARSTR_LONG = 255, VARSTR_OVERHEAD = 1 + sizeof(uint32_t) };

/* These give the end of what they wrote. */

static inline char *varstr_put_nil(char *to)
{
    *to = (char)VARSTR_NIL;
    return to + 1;
}

static inline char *varstr_put_length(char *to, size_t len)
{
    if (LIKELY(len < VARSTR_NIL)) {
        *to = (char)len;
        return to + 1;
    }
    *to = (char)VARSTR_LONG;
    return mempcpy(to + 1, &(uint32_t){ (uint32_t)len }, sizeof(uint32_t));
}

static inline char *varstr_put(char *to, struct str text)
{
    return copy_padded(varstr_put_length(to, text.len), text.bytes, text.len);
}

/* The value must be nil or have text. */
static inline char *varstr_put_value(char *to, struct value value)
{
    return UNLIKELY(value_is_nil(value)) ? varstr_put_nil(to) : varstr_put(to, value_str(value));
}

static inline bool varstr_is_nil(const char *varstr)
{
    return (unsigned char)*varstr == VARSTR_NIL;
}

/* Move past a varstr, and give it as a string or nil. */
static inline struct value varstr_take(const char **from)
{
    uint32_t len = (unsigned char)*(*from)++;

    if (UNLIKELY(len >= VARSTR_NIL)) {
        if (len == VARSTR_NIL)
            return value_nil();
        memcpy(&len, *from, sizeof len);
        *from += sizeof len;
    }
    *from += len;
    return value_of_text(VALUE_STRING, (struct str){ *from - len, len });
}
