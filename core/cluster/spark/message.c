#include "cluster/spark/message.h"

#include "base/os/file.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum { READ_BYTES = 1 << 20 };

struct header {
    int32_t tag;
    uint32_t len;
};

bool message_write(int fd, int32_t tag, struct str bytes)
{
    struct header header = { tag, (uint32_t)bytes.len };

    if (header.len != bytes.len) {
        errno = EMSGSIZE;
        return false;
    }
    return fd_write(fd, (struct str){ (const char *)&header, sizeof header }) &&
           fd_write(fd, bytes);
}

bool message_stream_fill(struct message_stream *stream, int fd, struct error *err)
{
    buf_drop(&stream->bytes, stream->taken);
    stream->taken = 0;

    char *room = buf_reserve(&stream->bytes, READ_BYTES);

    if (!room)
        return error_memory(err);

    ssize_t got = read(fd, room, READ_BYTES);

    if (got < 0)
        return errno == EINTR || error_errno(err, "cannot read from Spark");
    stream->bytes.len += (size_t)got;
    stream->ended = !got;
    return true;
}

bool message_take(struct message_stream *stream, struct message *message)
{
    struct str rest = str_after(buf_str(&stream->bytes), stream->taken);
    struct header header;

    if (rest.len < sizeof header)
        return false;
    memcpy(&header, rest.bytes, sizeof header);
    if (rest.len - sizeof header < header.len)
        return false;
    *message = (struct message){ header.tag, { rest.bytes + sizeof header, header.len } };
    stream->taken += sizeof header + header.len;
    return true;
}

void put_number(struct buf *out, uint64_t number)
{
    buf_add(out, &number, sizeof number);
}

void put_text(struct buf *out, struct str text)
{
    put_number(out, text.len);
    buf_add_str(out, text);
    buf_add_byte(out, '\0');
}

uint64_t take_number(struct str *content)
{
    uint64_t number = 0;

    if (content->len >= sizeof number)
        memcpy(&number, content->bytes, sizeof number);
    *content = str_after(*content, min_size(sizeof number, content->len));
    return number;
}

struct str take_text(struct str *content)
{
    uint64_t len = take_number(content);
    struct str text = { content->bytes, len };

    if (len >= content->len)
        return STR("");
    *content = str_after(*content, len + 1);
    return text;
}

void put_error(struct buf *out, const struct error *error)
{
    put_number(out, error->kind);
    if (!error->kind)
        return;
    put_number(out, error->at.start);
    put_number(out, error->at.end);
    put_text(out, str_of(error->message));
    put_text(out, str_of(error->hint));
}

void take_error(struct str *content, struct error *error)
{
    *error = (struct error){ (enum error_kind)take_number(content) };
    if (!error->kind)
        return;
    error->at.start = (uint32_t)take_number(content);
    error->at.end = (uint32_t)take_number(content);
    snprintf(error->message, sizeof error->message, "%s", take_text(content).bytes);
    snprintf(error->hint, sizeof error->hint, "%s", take_text(content).bytes);
}

void *take_array(struct str *content, size_t size, size_t *count, struct arena *arena)
{
    struct str bytes = take_text(content);

    *count = bytes.len / size;

    void *items = arena_zalloc(arena, *count + 1, size);

    return items ? memcpy(items, bytes.bytes, bytes.len) : NULL;
}
