/* Parquet files as a source. `open` finds them and lines their columns up, as it does for text. */
#pragma once

#include "format/parquet/read/metadata.h"
#include "io/text/read.h"

struct parquet_file {
    struct parquet_footer footer;
    int scratch;      /* a copy of what cannot be read at any offset, or -1 */
    unsigned effects; /* of making that copy */
    uint64_t size;
    struct timespec modified;
};

/*
 * Set the layout and the footer of an input that is a regular file, from any thread. A compressed
 * file is left as it is, for the next function.
 */
bool parquet_describe_file(struct read_input *input, struct context *context, struct arena *arena,
                           struct error *err);

/* The same for any input, by way of a scratch file. */
bool parquet_describe_stream(struct binder *binder, struct read_input *input);

/* Open a described input again, and fail if it has changed since. */
bool parquet_reopen(struct file_source *opened, const struct read_input *input,
                    struct context *context, struct error *err);

/* Append the rows of inputs that have all been described. */
bool bind_parquet(struct binder *binder, const struct read_params *params);
