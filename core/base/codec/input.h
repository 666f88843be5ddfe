/* The bytes of a file, a pipe or a remote object, decompressed where its first bytes say so. */
#pragma once

#include "base/codec/codec.h"
#include "base/context.h"

/* Bytes that come from no descriptor, as an archive's entry does. Embed it first in a struct. */
struct feed {
    /* Give at least one byte, or none at the end. */
    bool (*read)(struct feed *feed, char *into, size_t room, size_t *got, struct error *err);
    void (*close)(struct feed *feed);
};

struct input {
    struct context *context;
    const char *name; /* for messages; borrowed */
    int fd;
    bool owns_fd;
    struct object *object; /* on a server, in place of fd; or NULL */
    struct feed *feed;     /* likewise */
    bool regular;          /* an object, or a regular file that states its size */
    uint64_t size;         /* as it was on opening */
    uint64_t offset;       /* of the next read */
    bool sniffed, drained;
    const struct codec *codec;
    void *decoder;
    enum decoded decoded; /* as the decoder last said */
    struct buf ahead;     /* read, but not yet given out or decoded */
    size_t ahead_used;
};

enum input_status {
    INPUT_MORE, /* possibly with no bytes: a pipe is waited on for a few milliseconds only */
    INPUT_END,  /* with no bytes */
    INPUT_FAILED,
};

/* This tells the context's listener, so every file that a spell reads must be opened here. */
bool input_open(struct input *input, struct context *context, const char *path, struct error *err);

/* Read a descriptor that stays the caller's. If raw, nothing is decompressed. */
bool input_adopt(struct input *input, struct context *context, int fd, const char *name, bool raw,
                 struct error *err);

/* Read a feed, which input_close closes. */
void input_of_feed(struct input *input, struct context *context, struct feed *feed,
                   const char *name);

/* Whether workers may instead pread fd, from offset to size, in parallel. */
bool input_is_plain_file(const struct input *input);

/* Whether a plain file has been read up to its size on opening, which saves a last, empty read. */
bool input_is_spent(const struct input *input);

enum input_status input_read(struct input *input, char *into, size_t room, size_t *got,
                             struct error *err);

/* Read until `into` holds limit bytes or the input ends. */
bool input_read_up_to(struct input *input, struct buf *into, size_t limit, struct error *err);

void input_close(struct input *input); /* safe on a zeroed input, and twice */
