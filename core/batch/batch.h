/*
 * A batch is some rows, in up to three forms: one block of text, whole rows, and columns. Each is
 * made from another only when a stage asks for it (late materialisation), so rows that no stage
 * looks into stay as the bytes that were read, and a column that no stage reads is never parsed. A
 * filter moves no data: it gives each column a selection vector.
 *
 * All that a batch points to is immutable, and lasts until the end of its chunk: a stage replaces
 * parts, and never writes into them. A copy of the struct is thus a snapshot. Functions here
 * allocate in batch->arena, and give NULL or false only where memory runs out or a column cannot be
 * read. Callers report both as a lack of memory, and worker.read_error corrects that.
 */
#pragma once

#include "base/simd/simd.h"
#include "batch/schema.h"
#include "batch/vector.h"

#define WHOLE_ROW UINT32_MAX /* as the field to read from a column reader */

/* Reads columns from a source's raw bytes on demand. Embed it first in a struct of your own. */
struct column_reader {
    /* Write a field of rows selection[0 … count), or of the first count if that is NULL. */
    bool (*read)(const struct column_reader *reader, uint32_t field, const uint32_t *selection,
                 size_t count, struct value *out, struct arena *arena);
    /*
     * The same as a vector of one of those types. False if it has none, or cannot read it: that is
     * no failure, as `read` is tried next. May be NULL.
     */
    bool (*read_vector)(const struct column_reader *reader, uint32_t field,
                        const uint32_t *selection, size_t count, unsigned types, struct vector *out,
                        struct arena *arena);
    /* It is a field_index, each value is its field's exact text, and flags vary only by column. */
    bool verbatim;
    bool typed; /* values are made from their vectors, so equal ones are spelled alike */
};

/* Values, or the way to get them. Copy one freely to move a column without reading it. */
struct column {
    const struct value *values;
    const struct column_reader *reader; /* where there are no values yet */
    uint32_t field;
    const uint32_t *selection; /* row i is row selection[i] of the above; NULL if it is row i */
};

struct column column_missing(void); /* has no value in any row */

/* Where rows came from, for messages. */
struct origin {
    const char *path;             /* NULL if unknown */
    size_t file;                  /* its place among the source's files */
    uint64_t line;                /* of the first row, from 1; 0 if unknown */
    const uint32_t *line_offsets; /* of each row, where rows are not one to a line */
    const uint32_t *selection;
    bool ends_file; /* of bytes: these are the file's last, and there may be none */
    bool starts_within, ends_within; /* of framed text: see struct framer */
};

struct batch {
    struct arena *arena;
    const struct simd *simd;
    size_t count;

    /* Read these through the functions below. */
    struct str text;        /* every row as printed, each ended by a newline; or NULL bytes */
    struct column rows;     /* every row, without its newline; or all NULL */
    struct column fields;   /* a reader of the rows' fields, where there are no columns */
    struct column *columns; /* NULL where rows are ragged lines or JSON text */
    size_t width;

    struct origin origin;
    size_t headroom; /* of bytes: how many before the text are free to write */
};

/* Reading. Arrays have batch->count entries. */

/* Columns print with tabs between, without missing ones at the end; a tab or newline as \t, \n. */
struct str batch_text(struct batch *batch);
const struct value *batch_rows(struct batch *batch);                  /* all have text */
const struct value *batch_column(struct batch *batch, size_t column); /* missing past a row's end */
const struct value *batch_resolve(struct batch *batch, struct column *column);

/* Whether a column's reader has it as a vector of one of those types. False is no failure. */
bool batch_vector(struct batch *batch, size_t column, unsigned types, struct vector *vector);

/* The same, but only a vector in which equal rows have equal text, as keys must. */
bool batch_key_vector(struct batch *batch, size_t column, unsigned types, struct vector *vector);

/* Give a column as it is, perhaps still unread, to put among new columns of the same rows. */
bool batch_handle(struct batch *batch, size_t column, struct column *handle);

/* Every field of every row, in order: row r has cells[starts[r] … starts[r + 1]). */
struct cells {
    const struct value *values;
    const uint32_t *starts;
};

bool batch_cells(struct batch *batch, struct cells *cells);

/* How many fields every row has; 0 where lines differ. */
bool batch_even_width(struct batch *batch, size_t *width);

/* The line of a row in origin.path, or 0. */
uint64_t batch_line(const struct batch *batch, size_t row);

static inline bool batch_is_empty(const struct batch *batch)
{
    return !batch->count && !batch->text.len && !batch->origin.ends_file;
}

/* Choosing rows. */

/* Keep rows selection[0 … count), which may repeat. The array must last as long as the batch. */
bool batch_pick(struct batch *batch, const uint32_t *selection, size_t count);
/* The same, for a caller that has already found those rows in the text. */
bool batch_pick_found(struct batch *batch, const uint32_t *selection, const struct value *rows,
                      size_t count);
bool batch_slice(struct batch *batch, size_t first, size_t count);

/* Changing the same rows, which keep their origin. */

void batch_replace_text(struct batch *batch, struct str text);
void batch_replace_rows(struct batch *batch, const struct value *rows);
void batch_replace_columns(struct batch *batch, struct column *columns, size_t width);
/* In ragged lines, a row that lacks the field stays as it is where the new value is missing. */
bool batch_replace_column(struct batch *batch, size_t column, const struct value *values);
bool batch_replace_cells(struct batch *batch, struct cells cells);
/* Put missing values in the columns that the schema does not need, so that none of them is read. */
bool batch_drop_unneeded(struct batch *batch, const struct schema *schema);
/* Give ragged lines exactly width columns. */
bool batch_fix_width(struct batch *batch, size_t width);

/* Starting again with other rows. */

void batch_clear(struct batch *batch);
void batch_set_bytes(struct batch *batch, struct str bytes);
void batch_set_text(struct batch *batch, struct str text); /* whole lines; counts them */
void batch_set_rows(struct batch *batch, const struct value *rows, size_t count);
void batch_set_columns(struct batch *batch, struct column *columns, size_t width, size_t count);
/* One row: the names of a table. */
bool batch_set_names(struct batch *batch, const struct schema *table);
/* Ragged lines from cells, each row of which is printed with tabs between. */
bool batch_set_cells(struct batch *batch, struct cells cells, size_t count);

/* Make `to`, whose arena and simd are set, a deep copy of `from`. */
bool batch_copy(struct batch *to, struct batch *from);
