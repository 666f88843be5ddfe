/*
 * A growing, padded run of bytes. A zeroed buffer is empty. After an allocation fails, `failed`
 * stays set and additions do nothing, so a writer checks once, at the end.
 */
#pragma once

#include "base/str.h"

struct buf {
    char *bytes;
    size_t len, capacity;
    bool failed;
};

char *buf_grow(struct buf *buf, size_t extra);

/* Make room for extra bytes at the end, or give NULL. The caller adds what it writes to len. */
static inline char *buf_reserve(struct buf *buf, size_t extra)
{
    return LIKELY(buf->capacity - buf->len > extra) ? buf->bytes + buf->len : buf_grow(buf, extra);
}

static inline void buf_add(struct buf *buf, const void *bytes, size_t len)
{
    char *room = buf_reserve(buf, len);

    if (room && len) {
        memcpy(room, bytes, len);
        buf->len += len;
    }
}

static inline void buf_add_byte(struct buf *buf, char byte)
{
    buf_add(buf, &byte, 1);
}

static inline void buf_add_str(struct buf *buf, struct str text)
{
    buf_add(buf, text.bytes, text.len);
}

/* Append padded text, which can be copied inline in whole vectors. */
static inline void buf_add_padded(struct buf *buf, struct str text)
{
    char *room = buf_reserve(buf, text.len);

    if (LIKELY(room)) {
        copy_padded(room, text.bytes, text.len);
        buf->len += text.len;
    }
}

static inline void buf_add_text(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

static inline struct str buf_str(const struct buf *buf)
{
    return (struct str){ buf->bytes ? buf->bytes : "", buf->len };
}

void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
void buf_repeat(struct buf *buf, char byte, size_t count);
const char *buf_text(struct buf *buf); /* the bytes ended by NUL; NULL if the buffer failed */
void buf_drop(struct buf *buf, size_t count); /* from the front */
void buf_release(struct buf *buf);
