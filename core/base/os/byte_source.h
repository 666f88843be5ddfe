/* Bytes that are read at any offset, for formats that keep their index at the end. */
#pragma once

#include "base/codec/input.h"

/* Embed it first in a struct of your own. */
struct byte_source {
    /* Read exactly len bytes, which lie within `size`. */
    bool (*read)(struct byte_source *source, uint64_t offset, size_t len, char *into,
                 struct error *err);
    const char *name; /* for messages */
    uint64_t size;
};

/* A file, or an object on a server. A zeroed one is safe to close. */
struct file_source {
    struct byte_source source;
    struct input input;
    uint64_t start; /* of the source in a local file, where it is only a part of that */
};

/* Open the file at `name`; or, if fd is not negative, borrow that. */
bool file_source_open(struct file_source *file, struct context *context, const char *name, int fd,
                      struct error *err);
void file_source_close(struct file_source *file);
