/*
 * A structural index of delimited text: the offset at which each field ends. It is the column
 * reader of tab-separated lines, and CSV's reader is built on it.
 */
#pragma once

#include "batch/batch.h"

struct field_index {
    struct column_reader reader;
    const struct simd *simd;
    const char *text;
    const uint32_t *ends;   /* the offset of each delimiter and newline; ends[-1] is UINT32_MAX */
    const uint32_t *starts; /* row r has the fields that end at ends[starts[r] … starts[r + 1]) */
    size_t rows;
    size_t width;   /* of every row, or 0 if they differ */
    uint16_t flags; /* given to each value */
};

/* Index rows of tab-separated text. */
struct field_index *field_index_of_lines(struct arena *arena, const struct simd *simd,
                                         struct str text, size_t rows);

/* Index text from a bitmap of its `fields` field ends, of which `rows` are the byte row_end. */
bool field_index_init(struct field_index *index, struct arena *arena, const struct simd *simd,
                      struct str text, const uint64_t *bits, size_t fields, size_t rows,
                      char row_end);

/* The index's own column reader, for which a field is the text between two ends. */
bool field_index_read(const struct column_reader *reader, uint32_t field, const uint32_t *selection,
                      size_t count, struct value *out, struct arena *arena);

/* Its read_vector, for a field whose every row is empty or a decimal that prints as it is spelled.
 */
bool field_index_read_vector(const struct column_reader *reader, uint32_t field,
                             const uint32_t *selection, size_t count, unsigned types,
                             struct vector *out, struct arena *arena);

static inline struct str field_index_span(const struct field_index *index, size_t first_field,
                                          size_t last_field)
{
    uint32_t start = (index->ends - 1)[first_field] + 1;

    return (struct str){ index->text + start, index->ends[last_field] - start };
}
