/* Reading a batch's rows and columns on demand, and selecting rows. Printing is in print.c. */
#include "batch/batch.h"

#include "batch/field_index.h"

static bool column_is_set(const struct column *column)
{
    return column->values || column->reader;
}

const struct value *batch_resolve(struct batch *batch, struct column *column)
{
    if (column->values && !column->selection)
        return column->values;

    const struct value *from = column->values;
    const uint32_t *selection = column->selection;
    size_t count = batch->count;
    struct value *values = ARENA_ARRAY(batch->arena, struct value, count);

    if (!values)
        return NULL;
    if (from)
        for (size_t i = 0; i < count; i++)
            values[i] = from[selection[i]];
    else if (!column->reader->read(column->reader, column->field, selection, count, values,
                                   batch->arena))
        return NULL;
    *column = (struct column){ .values = values };
    return values;
}

/* Make batch->rows stand for the rows of the text, without reading any of them yet. */
static bool index_rows(struct batch *batch)
{
    if (batch->fields.reader && batch->fields.reader->read == field_index_read) {
        batch->rows = batch->fields;
        batch->rows.field = WHOLE_ROW;
        return true;
    }

    struct str text = batch_text(batch);
    struct field_index *index = ARENA_ARRAY(batch->arena, struct field_index, 1);
    uint64_t *bits = ARENA_ARRAY(batch->arena, uint64_t, bitmap_words(text.len));

    if (!text.bytes || !index || !bits)
        return false;
    batch->simd->match(text, '\n', '\n', bits);
    batch->rows = (struct column){ .reader = &index->reader };
    return field_index_init(index, batch->arena, batch->simd, text, bits, batch->count,
                            batch->count, '\n');
}

const struct value *batch_rows(struct batch *batch)
{
    if (!column_is_set(&batch->rows) && !index_rows(batch))
        return NULL;
    return batch_resolve(batch, &batch->rows);
}

/* The tab-separated fields of ragged rows. */
static const struct field_index *index_fields(struct batch *batch)
{
    if (batch->fields.reader && batch->fields.reader->read == field_index_read)
        return (const struct field_index *)batch->fields.reader;

    struct str text = batch_text(batch);
    struct field_index *index =
        text.bytes ? field_index_of_lines(batch->arena, batch->simd, text, batch->count) : NULL;

    if (index)
        batch->fields = (struct column){ .reader = &index->reader };
    return index;
}

static bool read_missing(UNUSED const struct column_reader *reader, UNUSED uint32_t field,
                         UNUSED const uint32_t *selection, size_t count, struct value *out,
                         UNUSED struct arena *arena)
{
    for (size_t i = 0; i < count; i++)
        out[i] = value_missing();
    return true;
}

struct column column_missing(void)
{
    static const struct column_reader nothing = { read_missing };

    return (struct column){ .reader = &nothing };
}

bool batch_handle(struct batch *batch, size_t column, struct column *handle)
{
    if (batch->columns) {
        *handle = column < batch->width ? batch->columns[column] : column_missing();
        return true;
    }
    if (!index_fields(batch))
        return false;
    *handle = batch->fields;
    handle->field = (uint32_t)column;
    return true;
}

const struct value *batch_column(struct batch *batch, size_t column)
{
    struct column handle;

    if (batch->columns && column < batch->width)
        return batch_resolve(batch, &batch->columns[column]);
    return batch_handle(batch, column, &handle) ? batch_resolve(batch, &handle) : NULL;
}

bool batch_vector(struct batch *batch, size_t column, unsigned types, struct vector *vector)
{
    struct column handle;
    struct column *from =
        batch->columns && column < batch->width ? &batch->columns[column] : &handle;

    if (!batch_handle(batch, column, &handle) || from->values || !from->reader->read_vector ||
        !from->reader->read_vector(from->reader, from->field, from->selection, batch->count, types,
                                   vector, batch->arena))
        return false;

    /* A dictionary keeps every spelling, so its column need never be read again. */
    const struct column_reader *kept =
        vector->type == VECTOR_DICTIONARY ? vector_reader(*vector, batch->arena) : NULL;

    if (kept)
        *from = (struct column){ .reader = kept };
    return true;
}

bool batch_key_vector(struct batch *batch, size_t column, unsigned types, struct vector *vector)
{
    struct column handle;

    if (!batch_handle(batch, column, &handle) || handle.values)
        return false;
    if (!handle.reader->typed)
        types &= VECTOR_INTEGER | VECTOR_DICTIONARY | VECTOR_MEMOIZED;
    return types && batch_vector(batch, column, types, vector);
}

static bool cells_of_columns(struct batch *batch, struct cells *cells)
{
    size_t count = batch->count, width = batch->width, used = 0;
    struct value *values = ARENA_ARRAY(batch->arena, struct value, count * width + count);
    uint32_t *starts = ARENA_ARRAY(batch->arena, uint32_t, count + 1);

    if (!values || !starts)
        return false;
    for (size_t column = 0; column < width; column++)
        if (!batch_column(batch, column))
            return false;
    for (size_t row = 0; row < count; row++) {
        starts[row] = (uint32_t)used;
        values[used] = value_missing(); /* even a row of no columns is one empty field */
        for (size_t column = 0; column < width; column++)
            values[used + column] = batch->columns[column].values[row];

        size_t present = max_size(width, 1);

        while (present > 1 && values[used + present - 1].kind == VALUE_MISSING)
            present--;
        used += present;
    }
    starts[count] = (uint32_t)used;
    *cells = (struct cells){ values, starts };
    return true;
}

bool batch_cells(struct batch *batch, struct cells *cells)
{
    if (batch->columns)
        return cells_of_columns(batch, cells);
    if (batch->fields.selection) /* index just the rows that are left */
        batch->fields = (struct column){ 0 };

    const struct field_index *shared = index_fields(batch);

    if (!shared)
        return false;

    struct field_index index = *shared;
    size_t count = index.starts[batch->count];
    struct value *values = ARENA_ARRAY(batch->arena, struct value, count);

    index.width = 1; /* so that each field is read as a row */
    index.flags = 0;
    if (values)
        field_index_read(&index.reader, 0, NULL, count, values, batch->arena);
    *cells = (struct cells){ values, index.starts };
    return values;
}

bool batch_even_width(struct batch *batch, size_t *width)
{
    const struct field_index *index = batch->columns ? NULL : index_fields(batch);

    *width = index ? index->width : batch->width;
    return batch->columns || index;
}

uint64_t batch_line(const struct batch *batch, size_t row)
{
    const struct origin *origin = &batch->origin;

    if (!origin->line || row >= batch->count)
        return 0;
    if (origin->selection)
        row = origin->selection[row];
    return origin->line + (origin->line_offsets ? origin->line_offsets[row] : row);
}

/* Most columns share one selection vector, so the last composition is remembered. */
struct picking {
    struct arena *arena;
    const uint32_t *selection;
    size_t count;
    const uint32_t *before, *after;
};

static bool compose(struct picking *picking, const uint32_t **selection)
{
    const uint32_t *before = *selection;

    if (before && before != picking->before) {
        uint32_t *after = ARENA_ARRAY(picking->arena, uint32_t, picking->count);

        if (!after)
            return false;
        for (size_t i = 0; i < picking->count; i++)
            after[i] = before[picking->selection[i]];
        picking->before = before;
        picking->after = after;
    }
    *selection = before ? picking->after : picking->selection;
    return true;
}

static bool pick_column(struct picking *picking, struct column *column)
{
    return !column_is_set(column) || compose(picking, &column->selection);
}

bool batch_pick(struct batch *batch, const uint32_t *selection, size_t count)
{
    struct picking picking = { batch->arena, selection, count };

    if (!count) {
        batch_clear(batch);
        return true;
    }
    if (!batch->columns && !column_is_set(&batch->rows) && !index_rows(batch))
        return false;
    if (batch->columns) {
        struct column *columns = ARENA_ARRAY(batch->arena, struct column, batch->width);

        if (!columns)
            return false;
        batch->columns = memcpy(columns, batch->columns, batch->width * sizeof *columns);
        for (size_t i = 0; i < batch->width; i++)
            if (!pick_column(&picking, &columns[i]))
                return false;
    }
    batch->text = (struct str){ 0 };
    batch->count = count;
    return pick_column(&picking, &batch->rows) && pick_column(&picking, &batch->fields) &&
           (!batch->origin.line || compose(&picking, &batch->origin.selection));
}

bool batch_pick_found(struct batch *batch, const uint32_t *selection, const struct value *rows,
                      size_t count)
{
    if (batch->columns || column_is_set(&batch->rows))
        return batch_pick(batch, selection, count);

    /* This stands in only so that the text need not be indexed. */
    batch->rows.values = rows;
    if (!batch_pick(batch, selection, count))
        return false;
    batch->rows.selection = NULL;
    return true;
}

bool batch_slice(struct batch *batch, size_t first, size_t count)
{
    if (count == batch->count)
        return true;

    uint32_t *selection = ARENA_ARRAY(batch->arena, uint32_t, count);

    for (size_t i = 0; selection && i < count; i++)
        selection[i] = (uint32_t)(first + i);
    return selection && batch_pick(batch, selection, count);
}
