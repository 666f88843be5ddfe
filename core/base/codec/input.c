#include "base/codec/input.h"

#include "base/os/file.h"
#include "base/os/platform.h"
#include "base/remote/remote.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum {
    AHEAD_BYTES = 128 << 10,
    PIPE_BYTES = 1 << 20,
    WAIT_MILLISECONDS = 20,
};

static void tell_listener(const struct input *input)
{
    const struct listener *listener = &input->context->listener;
    struct stat info;

    if (listener->read_file && !fstat(input->fd, &info))
        listener->read_file(listener->self, input->name, &info);
}

static bool start_decoding(struct input *input, struct str head, struct error *err)
{
    input->sniffed = true;
    input->codec = codec_detect(head);
    input->decoded = DECODED_MEMBER;
    if (input->codec) {
        input->decoder = input->codec->decoder_new(input->context);
        if (!input->decoder)
            return error_memory(err);
    }
    return true;
}

static bool inspect(struct input *input, struct error *err)
{
    struct stat info;
    char head[CODEC_MAGIC_MAX];

    if (fstat(input->fd, &info))
        return error_errno(err, "cannot read %s", input->name);
    if (S_ISFIFO(info.st_mode))
        pipe_widen(input->fd, PIPE_BYTES);

    /* The files of /proc and /sys take no blocks, and misstate their size. */
    input->regular = S_ISREG(info.st_mode) && info.st_blocks;
    if (!input->regular)
        return true;
    input->size = (uint64_t)info.st_size;
    input->offset = input->owns_fd ? 0 : (uint64_t)lseek(input->fd, 0, SEEK_CUR);
    if (input->sniffed)
        return true;

    ssize_t len = fd_read_at(input->fd, head, sizeof head, input->offset);

    if (len < 0)
        return error_errno(err, "cannot read %s", input->name);
    return start_decoding(input, (struct str){ head, (size_t)len }, err);
}

bool input_open(struct input *input, struct context *context, const char *path, struct error *err)
{
    struct object *object = object_named(context, path);

    if (object) {
        *input = (struct input){
            context, path, -1, .object = object, .regular = true, .size = object->version.size
        };
        return true;
    }

    /* Opening a named pipe would otherwise wait for its writer, deaf to cancellation. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    *input = (struct input){ .context = context, .name = path, .fd = fd, .owns_fd = fd >= 0 };
    if (fd < 0)
        return error_errno(err, "cannot read %s", path);
    tell_listener(input);
    return inspect(input, err);
}

bool input_adopt(struct input *input, struct context *context, int fd, const char *name, bool raw,
                 struct error *err)
{
    *input = (struct input){ .context = context, .name = name, .fd = fd, .sniffed = raw };
    return inspect(input, err);
}

void input_of_feed(struct input *input, struct context *context, struct feed *feed,
                   const char *name)
{
    *input = (struct input){ .context = context, .name = name, .fd = -1, .feed = feed };
}

bool input_is_plain_file(const struct input *input)
{
    return input->regular && !input->codec && !input->object;
}

bool input_is_spent(const struct input *input)
{
    return input_is_plain_file(input) && input->offset >= input->size;
}

static bool read_object(struct input *input, char *into, size_t room, size_t *got,
                        struct error *err)
{
    size_t len = min_size(room, input->size - input->offset);

    if (!object_read(input->object, input->offset, len, into, err))
        return false;
    *got = len;
    input->offset += len;
    input->drained = !len;
    input->context->bytes_read += len;
    return true;
}

static bool read_feed(struct input *input, char *into, size_t room, size_t *got, struct error *err)
{
    bool ok = input->feed->read(input->feed, into, room, got, err);

    input->drained = ok && !*got;
    return ok;
}

static bool read_stored(struct input *input, char *into, size_t room, size_t *got,
                        struct error *err)
{
    ssize_t len;

    *got = 0;
    if (input->object)
        return read_object(input, into, room, got, err);
    if (input->feed)
        return read_feed(input, into, room, got, err);
    if (input->offset < input->size) /* to ask for more would cost a second call */
        room = min_size(room, input->size - input->offset);
    if (input->regular)
        len = fd_read_at(input->fd, into, room, input->offset);
    else if (poll(&(struct pollfd){ input->fd, POLLIN }, 1, WAIT_MILLISECONDS) > 0)
        len = read(input->fd, into, room);
    else
        return true;
    if (len < 0)
        return errno == EINTR || errno == EAGAIN || error_errno(err, "cannot read %s", input->name);
    *got = (size_t)len;
    input->offset += *got;
    input->drained = !len;
    if (input->regular)
        input->context->bytes_read += *got;
    return true;
}

static struct str unread(const struct input *input)
{
    return str_after(buf_str(&input->ahead), input->ahead_used);
}

static bool read_ahead(struct input *input, struct error *err)
{
    size_t got;

    buf_drop(&input->ahead, input->ahead_used);
    input->ahead_used = 0;

    char *room = buf_reserve(&input->ahead, AHEAD_BYTES);

    if (!room)
        return error_memory(err);
    if (!read_stored(input, room, AHEAD_BYTES, &got, err))
        return false;
    input->ahead.len += got;
    return true;
}

static enum input_status read_plain(struct input *input, char *into, size_t room, size_t *got,
                                    struct error *err)
{
    struct str ahead = unread(input);

    if (ahead.len) {
        *got = min_size(room, ahead.len);
        memcpy(into, ahead.bytes, *got);
        input->ahead_used += *got;
        return INPUT_MORE;
    }
    if (!input->drained && !read_stored(input, into, room, got, err))
        return INPUT_FAILED;
    return input->drained ? INPUT_END : INPUT_MORE;
}

static bool decoding_has_failed(const struct input *input)
{
    return input->decoded != DECODED_SOME && input->decoded != DECODED_MEMBER;
}

/* Tell whether the decoder made progress. With no input, it may still have output to give. */
static bool decode_some(struct input *input, struct transfer *transfer)
{
    size_t had = unread(input).len, room = transfer->room;

    transfer->in = unread(input);
    transfer->starts = input->decoded == DECODED_MEMBER;
    transfer->last = input->drained;
    while (transfer->starts && transfer->in.len && !transfer->in.bytes[0])
        transfer->in = str_after(transfer->in, 1); /* tapes, archivers and xz pad with zeros */
    if (transfer->in.len || !transfer->starts)
        input->decoded = input->codec->decode(input->decoder, transfer);
    input->ahead_used += had - transfer->in.len;
    return transfer->in.len != had || transfer->room != room;
}

/* Decode until there is no room, or until more would mean waiting. */
static bool decode_available(struct input *input, struct transfer *transfer, struct error *err)
{
    size_t room = transfer->room;

    while (transfer->room && !decoding_has_failed(input)) {
        if (input->regular && !input->drained && !unread(input).len && !read_ahead(input, err))
            return false;
        if (decode_some(input, transfer))
            continue;
        if (input->drained || transfer->room < room)
            break;
        if (!read_ahead(input, err))
            return false;
        if (!input->drained && unread(input).len == transfer->in.len)
            break;
    }
    return true;
}

/* The bytes before a fault are given first, as they may be all that is wanted. */
static enum input_status read_decoded(struct input *input, char *into, size_t room, size_t *got,
                                      struct error *err)
{
    struct transfer transfer = { .out = into, .room = room };
    const char *format = input->codec->name;

    if (!decode_available(input, &transfer, err))
        return INPUT_FAILED;
    *got = room - transfer.room;
    if (*got || (!input->drained && !decoding_has_failed(input)))
        return INPUT_MORE;
    switch (input->decoded) {
    case DECODED_MEMBER:
        return INPUT_END;
    case DECODED_SOME:
        (void)error_failed(err, "%s is cut off: its %s data ends too soon", input->name, format);
        break;
    case DECODED_DAMAGE:
        (void)error_failed(err, "%s is damaged: it is not valid %s", input->name, format);
        break;
    case DECODED_OVER_BUDGET:
        (void)error_failed(err, "%s needs more memory than the budget to decode its %s data",
                           input->name, format);
        error_set_hint(err, "raise --memory, or compress it with a smaller window");
        break;
    case DECODED_NO_MEMORY:
        error_memory(err);
        break;
    }
    return INPUT_FAILED;
}

enum input_status input_read(struct input *input, char *into, size_t room, size_t *got,
                             struct error *err)
{
    *got = 0;
    if (!input->sniffed) {
        if (!read_ahead(input, err))
            return INPUT_FAILED;
        if (!input->drained && codec_undecided(unread(input)))
            return INPUT_MORE;
        if (!start_decoding(input, unread(input), err))
            return INPUT_FAILED;
    }
    return (input->codec ? read_decoded : read_plain)(input, into, room, got, err);
}

bool input_read_up_to(struct input *input, struct buf *into, size_t limit, struct error *err)
{
    enum input_status status = INPUT_MORE;

    while (status == INPUT_MORE && into->len < limit) {
        size_t room = min_size(limit - into->len, AHEAD_BYTES), got;
        char *end = buf_reserve(into, room);

        if (!end)
            return error_memory(err);
        if (!context_check(input->context, err))
            return false;
        status = input_read(input, end, room, &got, err);
        into->len += got;
    }
    return status != INPUT_FAILED;
}

void input_close(struct input *input)
{
    if (input->decoder)
        input->codec->decoder_free(input->decoder);
    if (input->feed)
        input->feed->close(input->feed);
    if (input->owns_fd) {
        tell_listener(input);
        fd_close(&input->fd);
    }
    buf_release(&input->ahead);
    *input = (struct input){ 0 };
}
