/* Files that declare their columns' types. `open` finds them and lines them up, as it does text. */
#pragma once

#include "base/os/byte_source.h"
#include "io/text/read.h"

enum { MOST_CATEGORY_BYTES = 16 << 20 }; /* that are read to describe a file */

struct typed_reader {
    const char *name, *extensions;
    bool (*has_magic)(struct str head);
    /* Describe a regular file, from any thread; or leave it as it is, for the next function. */
    bool (*describe_file)(struct read_input *input, struct context *context, struct arena *arena,
                          struct error *err);
    bool (*describe_stream)(struct binder *binder, struct read_input *input);
    /* Append the rows of inputs that have all been described. */
    bool (*bind)(struct binder *binder, const struct read_params *params);
};

extern const struct typed_reader parquet_reader, arrow_reader;

/* Each gives NULL where there is none. */
const struct typed_reader *typed_reader_named(const char *name);
const struct typed_reader *typed_reader_for_path(const char *path);
const struct typed_reader *typed_reader_of(struct str head);

/* Set a layout, whose path is kept, to the fields of a struct. */
bool layout_declare(struct layout *layout, const struct format *format,
                    const struct declared_type *table, struct arena *arena, struct error *err);

/* The explain of a connector whose table is a struct read_params. */
void explain_typed_inputs(const void *table, struct buf *out);

/* A file that keeps its index at its end, as it was when it was described. */
struct seekable {
    int scratch;      /* a copy of what cannot be read at any offset, or -1 */
    unsigned effects; /* of making that copy, or of reading the object */
    uint64_t size;
    struct timespec modified;
    struct object *object; /* on a server; or NULL */
    uint64_t start;        /* in the scratch file, which the members of an archive share */
};

typedef bool seekable_describer(struct read_input *input, struct file_source *opened,
                                struct seekable seekable, struct arena *arena, struct error *err);

/* A compressed file is left as it is. */
bool seekable_describe_file(struct read_input *input, seekable_describer *describe,
                            struct context *context, struct arena *arena, struct error *err);

/* For any input, by way of a scratch file. */
bool seekable_describe_copy(struct binder *binder, struct read_input *input,
                            seekable_describer *describe);

/* Open it again, and fail if it has changed since. */
bool seekable_reopen(struct file_source *opened, const char *path, const struct seekable *seekable,
                     struct context *context, struct error *err);
