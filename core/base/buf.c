#include "base/buf.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

char *buf_grow(struct buf *buf, size_t extra)
{
    size_t capacity = max_size(buf->len + extra + 1, 2 * buf->len + 64);
    bool hopeless = buf->failed || extra > SIZE_MAX / 4;
    char *bytes = hopeless ? NULL : realloc(buf->bytes, capacity + PADDING);

    if (!bytes) {
        buf->failed = true;
        buf->capacity = buf->len;
        return NULL;
    }
    buf->bytes = bytes;
    buf->capacity = capacity;
    return bytes + buf->len;
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    size_t len = (size_t)vsnprintf(NULL, 0, format, args);
    va_end(args);

    char *room = buf_reserve(buf, len);

    if (!room)
        return;
    va_start(args, format);
    vsnprintf(room, len + 1, format, args);
    va_end(args);
    buf->len += len;
}

void buf_repeat(struct buf *buf, char byte, size_t count)
{
    char *room = buf_reserve(buf, count);

    if (room) {
        memset(room, byte, count);
        buf->len += count;
    }
}

const char *buf_text(struct buf *buf)
{
    char *end = buf->failed ? NULL : buf_reserve(buf, 0);

    if (!end)
        return NULL;
    *end = '\0';
    return buf->bytes;
}

void buf_drop(struct buf *buf, size_t count)
{
    if (count)
        memmove(buf->bytes, buf->bytes + count, buf->len - count);
    buf->len -= count;
}

void buf_release(struct buf *buf)
{
    free(buf->bytes);
    *buf = (struct buf){ 0 };
}
