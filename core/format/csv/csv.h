/*
 * Delimited text. Where the layout is quoted, a quote opens a field only at its start, and is text
 * anywhere else. A field is extracted and unquoted only when a stage asks for its column.
 */
#pragma once

#include "base/buf.h"
#include "base/simd/lanes.h"
#include "batch/field_index.h"
#include "format/reader.h"

static inline lanes is_quote(lanes bytes)
{
    return lanes_equal(bytes, '"');
}

struct csv_index {
    struct field_index fields;
    const struct layout *layout;
    struct str text;
    bool has_quotes, has_returns, has_escapes;
    const uint64_t *odd_quotes;  /* bytes that follow a closing quote in its field; or NULL */
    bool has_junk;               /* some of those bytes are no quotes */
    const uint64_t *inner_lines; /* a bitmap of the newlines in quotes; or NULL */
    size_t inner_count;
    size_t end; /* of the last row: past it, a quote is not closed */
};

/* Text must end in a newline. NULL where memory runs out. */
struct csv_index *csv_index(struct arena *arena, const struct simd *simd, struct str text,
                            const struct layout *layout);

static inline size_t csv_row_width(const struct csv_index *index, size_t row)
{
    return index->fields.starts[row + 1] - index->fields.starts[row];
}

/* With its newline. */
static inline struct str csv_row_text(const struct csv_index *index, size_t row)
{
    const uint32_t *starts = index->fields.starts;
    struct str text = field_index_span(&index->fields, starts[row], starts[row + 1] - 1);

    return (struct str){ text.bytes, text.len + 1 };
}

/* Whether a quote that spans lines is followed by more text: it was never meant to close there. */
bool csv_row_is_misquoted(const struct csv_index *index, size_t row);

size_t csv_frame(const struct layout *layout, void *state, const struct simd *simd,
                 struct str bytes, bool *within);
bool csv_sniff(struct layout *layout, const struct head *head, const struct read_options *options,
               struct error *err);

/* Set layout->quoted and layout->backslashes from whole lines of the head. False without memory. */
bool tsv_sniff_escapes(struct layout *layout, const struct head *head, struct str text,
                       bool has_header);
bool csv_sniff_escapes(struct layout *layout, const struct head *head, struct str text,
                       const char *separators);

/* Writing */

struct csv_style {
    char separator;
    bool excel;         /* no cell reads as a formula, and lines end in CRLF */
    bool lines_are_csv; /* so that one with no tab is written as it is */
};

/* The first `width` columns of a batch, or all fields of its lines if that is 0. */
struct str csv_print(struct batch *batch, size_t width, struct csv_style style);
