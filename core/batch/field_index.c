#include "batch/field_index.h"

static inline struct value field_value(const struct grid *grid, size_t first, size_t last)
{
    struct value value = value_cell(grid_span(grid, first, last));

    value.flags = grid->flags;
    return value;
}

bool grid_cut(const struct cutter *cutter, uint32_t field, const uint32_t *picks, size_t count,
              struct value *out, UNUSED struct arena *arena)
{
    const struct grid grid = *(const struct grid *)cutter; /* a copy that out cannot alias */

    if (field < grid.width && !picks) {
        for (size_t i = 0, at = field; i < count; i++, at += grid.width)
            out[i] = field_value(&grid, at, at);
        return true;
    }
    for (size_t i = 0; i < count; i++) {
        size_t row = picks ? picks[i] : i;
        size_t first = grid.starts[row], end = grid.starts[row + 1];

        if (field == WHOLE_ROW)
            out[i] = field_value(&grid, first, end - 1);
        else if (field < end - first)
            out[i] = field_value(&grid, first + field, first + field);
        else
            out[i] = value_missing();
    }
    return true;
}

/* If a row ends at every width-th field, and there are no more row ends, all rows are as wide. */
static bool number_even_rows(struct grid *grid, uint32_t *starts, size_t fields, char row_end)
{
    size_t rows = grid->rows, width = rows ? fields / rows : 0;
    bool even = width * rows == fields;

    for (size_t row = 0, at = width; even && row < rows; row++, at += width) {
        even = grid->text[grid->ends[at - 1]] == row_end;
        starts[row + 1] = (uint32_t)at;
    }
    grid->width = even ? width : 0;
    return even;
}

bool grid_init(struct grid *grid, struct arena *arena, const struct simd *simd, struct str text,
               const uint64_t *bits, size_t fields, size_t rows, char row_end)
{
    uint32_t *ends = ARENA_ARRAY(arena, uint32_t, 1 + fields + 64);
    uint32_t *starts = ARENA_ARRAY(arena, uint32_t, rows + 2);

    if (!ends || !starts)
        return false;
    *ends++ = UINT32_MAX;
    starts[0] = 0;
    simd->offsets(bits, bitmap_words(text.len), ends);
    *grid = (struct grid){ { grid_cut, .verbatim = true }, text.bytes, ends, starts, rows };
    if (number_even_rows(grid, starts, fields, row_end))
        return true;
    for (size_t field = 0, row = 0; field < fields; field++) {
        starts[row + 1] = (uint32_t)field + 1;
        row += text.bytes[ends[field]] == row_end;
    }
    return true;
}

struct grid *grid_of_lines(struct arena *arena, const struct simd *simd, struct str text,
                           size_t rows)
{
    struct grid *grid = ARENA_ARRAY(arena, struct grid, 1);
    uint64_t *bits = ARENA_ARRAY(arena, uint64_t, bitmap_words(text.len));

    if (!grid || !bits)
        return NULL;

    size_t fields = simd->match(text, '\t', '\n', bits);

    return grid_init(grid, arena, simd, text, bits, fields, rows, '\n') ? grid : NULL;
}
