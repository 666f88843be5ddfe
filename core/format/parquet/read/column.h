/* Some rows of a column, as the engine takes them. Only the pages that hold them are loaded. */
#pragma once

#include "format/parquet/read/convert.h"

/* Rows first + selection[0 … count) of a row group, or count rows from `first` if that is NULL. */
struct wanted_rows {
    uint64_t first;
    const uint32_t *selection;
    size_t count;
};

static inline uint64_t wanted_row(struct wanted_rows rows, size_t i)
{
    return rows.first + (rows.selection ? rows.selection[i] : i);
}

/* flat.c: a column that is one leaf. Results may point into the window's pages. */

bool flat_values(struct page_window *window, struct wanted_rows rows, struct arena *arena,
                 struct value *out);
/* As column_reader.read_vector. False is a failure only if the source's error is then set. */
bool flat_vector(struct page_window *window, struct wanted_rows rows, unsigned types,
                 struct arena *arena, struct vector *out);

/* nested.c: a list, a map or a struct, as JSON. There is a window for each leaf of the file. */

bool nested_values(struct page_window *windows, const struct parquet_field *column,
                   struct wanted_rows rows, struct arena *arena, struct value *out);
