#include "batch/field_index.h"

static inline struct value field_value(const struct field_index *index, size_t first, size_t last)
{
    struct value value = value_cell(field_index_span(index, first, last));

    value.flags = index->flags;
    return value;
}

bool field_index_read(const struct column_reader *reader, uint32_t field, const uint32_t *selection,
                      size_t count, struct value *out, UNUSED struct arena *arena)
{
    const struct field_index index =
        *(const struct field_index *)reader; /* a copy that out cannot alias */

    if (field < index.width && !selection) {
        for (size_t i = 0, at = field; i < count; i++, at += index.width)
            out[i] = field_value(&index, at, at);
        return true;
    }
    for (size_t i = 0; i < count; i++) {
        size_t row = selection ? selection[i] : i;
        size_t first = index.starts[row], end = index.starts[row + 1];

        if (field == WHOLE_ROW)
            out[i] = field_value(&index, first, end - 1);
        else if (field < end - first)
            out[i] = field_value(&index, first + field, first + field);
        else
            out[i] = value_missing();
    }
    return true;
}

/* If a row ends at every width-th field, and there are no more row ends, all rows are as wide. */
static bool number_even_rows(struct field_index *index, uint32_t *starts, size_t fields,
                             char row_end)
{
    size_t rows = index->rows, width = rows ? fields / rows : 0;
    bool even = width * rows == fields;

    for (size_t row = 0, at = width; even && row < rows; row++, at += width) {
        even = index->text[index->ends[at - 1]] == row_end;
        starts[row + 1] = (uint32_t)at;
    }
    index->width = even ? width : 0;
    return even;
}

bool field_index_init(struct field_index *index, struct arena *arena, const struct simd *simd,
                      struct str text, const uint64_t *bits, size_t fields, size_t rows,
                      char row_end)
{
    uint32_t *ends = ARENA_ARRAY(arena, uint32_t, 1 + fields + 64);
    uint32_t *starts = ARENA_ARRAY(arena, uint32_t, rows + 2);

    if (!ends || !starts)
        return false;
    *ends++ = UINT32_MAX;
    starts[0] = 0;
    simd->offsets(bits, bitmap_words(text.len), ends);
    *index = (struct field_index){
        { field_index_read, .verbatim = true }, text.bytes, ends, starts, rows
    };
    if (number_even_rows(index, starts, fields, row_end))
        return true;
    for (size_t field = 0, row = 0; field < fields; field++) {
        starts[row + 1] = (uint32_t)field + 1;
        row += text.bytes[ends[field]] == row_end;
    }
    return true;
}

struct field_index *field_index_of_lines(struct arena *arena, const struct simd *simd,
                                         struct str text, size_t rows)
{
    struct field_index *index = ARENA_ARRAY(arena, struct field_index, 1);
    uint64_t *bits = ARENA_ARRAY(arena, uint64_t, bitmap_words(text.len));

    if (!index || !bits)
        return NULL;

    size_t fields = simd->match(text, '\t', '\n', bits);

    return field_index_init(index, arena, simd, text, bits, fields, rows, '\n') ? index : NULL;
}
