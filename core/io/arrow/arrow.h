/* Arrow IPC as a source. A file is scanned by its footer, and a stream is decoded as it comes. */
#pragma once

#include "format/arrow/read.h"
#include "io/typed/source.h"

struct arrow_file {
    struct arrow_schema schema;
    bool is_stream;

    struct flat_buffer metadata; /* a stream's first message, or a file's footer */
    struct flat_vector dictionary_blocks, record_blocks;
    struct seekable seekable;
};

/* What is kept while one input is read. A zeroed one is safe to close. */
struct arrow_reading {
    const struct read_params *params;
    const struct read_input *input;
    struct arena arena;
    bool *needed; /* of the input's own columns */
    struct arrow_dictionary *dictionaries;
};

bool arrow_reading_open(struct arrow_reading *reading, const struct step *step,
                        const struct read_params *params, const struct read_input *input,
                        struct error *err);
void arrow_reading_close(struct arrow_reading *reading);

/* Which of several equal shares of a record batch's rows are wanted. */
struct share {
    uint64_t nth, count;
};

/* Take in a dictionary batch, or pass on the rows of a record batch by step_emit. */
enum flow arrow_take_message(struct arrow_reading *reading, const struct arrow_message *message,
                             struct share share, struct step *step, struct worker *worker);

/* Give a file's categorical columns the names in its dictionaries, unless those are huge. */
bool arrow_read_categories(const struct arrow_file *file, struct file_source *opened,
                           struct arena *arena, struct error *err);

/* Append the rows of files. */
bool bind_arrow_scan(struct binder *binder, const struct read_params *params);

/* Decode the plan so far, which gives the bytes of the one input. */
bool bind_arrow_stream(struct binder *binder, const struct read_params *params);
