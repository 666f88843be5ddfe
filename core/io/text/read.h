/*
 * From bytes to rows, for `open`, `from` and their kin. Each input is settled while binding, which
 * gives the columns. It is then read by four nodes: recode and trim, where needed; frame; and read.
 */
#pragma once

#include "base/os/process.h"
#include "base/paths.h"
#include "format/reader.h"
#include "io/partitions/folders.h"
#include "plan/connector.h"

#define NO_FIELD UINT32_MAX

struct read_input {
    struct layout layout;
    /* The plan of its bytes, already recoded. NULL for a regular file, to be read with others. */
    const struct rel *bytes;
    uint64_t size; /* of a regular file */
    bool finite;   /* those bytes are sure to end, however slowly they come */
    bool is_sheet; /* they are a workbook's sheet as CSV, and can be read again */
    bool empty;
    const struct member *member;      /* of an archive, in place of a regular file; or NULL */
    const struct typed_reader *typed; /* NULL for text */
    union {                           /* what that reader found */
        const void *described;
        const struct parquet_file *parquet_file;
        const struct arrow_file *arrow_file;
    };
    const uint32_t *fields; /* for each column of the table, or NO_FIELD; NULL if they are alike */
    const struct value *partition; /* for each key of the folders, if there are any */
};

struct read_params {
    const struct read_input *inputs; /* by origin.file, unless there is only one */
    size_t count;
    struct schema schema;
    struct schema keys;          /* of partitioned folders */
    const uint32_t *key_columns; /* for each of those, the table's column */
    bool skip_bad;
    unsigned dates;     /* as in the options */
    struct word source; /* the name of a column for the path; or NULL text */
};

static inline const struct read_input *read_input_of(const struct read_params *params, size_t file)
{
    return &params->inputs[params->count > 1 ? file : 0];
}

struct open_request {
    struct read_options options;
    const struct typed_reader *typed; /* that --format names, or NULL */
    const char *container;            /* xlsx, zip or tar, if --format names it; or NULL */
    struct word sheet, range;         /* or NULL text */
    bool follow;
    /* Clear wanted[file] for the files whose rows would all be dropped. May be NULL. */
    bool (*prune)(struct binder *binder, const struct partitions *partitions, size_t count,
                  enum shape shape, bool *wanted);
    struct word source;
    const struct stage *stage; /* whose options these are, or NULL */
};

/* from.c */

bool describe_files(struct binder *binder, const struct stage *open);

/* open.c */

bool bind_open_with(struct binder *binder, const struct word *paths, size_t count,
                    const struct open_request *request);
bool bind_parse(struct binder *binder, const struct open_request *request); /* the plan so far */

/* read.c: each takes the plan so far, which gives bytes. */

extern const struct connector text_connector;

bool bind_recode(struct binder *binder, const char *encoding); /* which may be NULL */
bool bind_read(struct binder *binder, const struct read_params *params);
void note_omissions(struct context *context, const struct read_params *params,
                    const struct omissions *omitted);

/* footer.c: it takes framed records, of which the last of each file has origin.ends_file. */

extern const struct node_type footer_node;

/* What an input's folders give a column of the table; NULL where they give it nothing. */
const struct value *partition_value(const struct read_params *params,
                                    const struct read_input *input, size_t column);

/* Give an input's rows the columns of all the inputs and of its folders, and any --source. */
bool finish_rows(const struct read_params *params, const struct read_input *input,
                 struct batch *batch, struct error *err);

/* settle.c: learn layouts, whose path is set, and whose format is where the name tells it. */

bool sniff_files(struct binder *binder, struct read_input *inputs, size_t count,
                 const struct read_options *options);
bool sniff_stream(struct binder *binder, struct read_input *input,
                  const struct read_options *options);
bool sniff_sheet(struct binder *binder, struct read_input *input,
                 const struct read_options *options);

/* program.c */

struct program_source {
    struct command command;
    struct str input;
    const char *name; /* of what it prints, for messages */
    const char *file; /* to open as its descriptor 3, or NULL */
};

/* Append the bytes that a program prints. */
bool bind_program(struct binder *binder, const struct program_source *program, unsigned effects);

/* The descriptor of a scratch file that lasts as the plan does; NULL with the error set. */
int *binder_scratch(struct binder *binder);

/* Run the plan so far, which gives bytes or lines, into a scratch file that lasts as it does. */
bool bind_into_scratch(struct binder *binder, int *fd);

/* print.c */

struct print_options {
    bool no_header, excel;
    bool exact;         /* refuse what the format would change */
    bool lines_are_csv; /* see struct csv_style */
};

struct printer {
    const char *name, *extensions;
    bool (*bind)(struct binder *binder, struct print_options options); /* gives lines */
};

extern const struct printer printers[]; /* ended by one with no name */

const struct printer *printer_named(struct str name);
