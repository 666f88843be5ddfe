/* Giving a batch other parts, or other rows. */
#include "batch/batch.h"

static void forget_forms(struct batch *batch)
{
    *batch = (struct batch){ batch->arena, batch->simd, batch->count, .origin = batch->origin };
}

void batch_replace_text(struct batch *batch, struct str text)
{
    forget_forms(batch);
    batch->text = text;
}

void batch_replace_rows(struct batch *batch, const struct value *rows)
{
    forget_forms(batch);
    batch->rows.values = rows;
}

void batch_replace_columns(struct batch *batch, struct column *columns, size_t width)
{
    forget_forms(batch);
    batch->columns = columns;
    batch->width = width;
}

bool batch_fix_width(struct batch *batch, size_t width)
{
    struct column *columns = ARENA_ARRAY(batch->arena, struct column, width);

    for (size_t i = 0; columns && i < width; i++)
        if (!batch_handle(batch, i, &columns[i]))
            return false;
    if (columns)
        batch_replace_columns(batch, columns, width);
    return columns;
}

bool batch_replace_cells(struct batch *batch, struct cells cells)
{
    struct origin origin = batch->origin;
    bool ok = batch_set_cells(batch, cells, batch->count);

    batch->origin = origin;
    return ok;
}

/* Cell by cell, since one very wide row would make a table of all rows huge. */
static bool replace_ragged_column(struct batch *batch, size_t column, const struct value *values)
{
    struct cells old;

    if (!batch_cells(batch, &old))
        return false;

    size_t count = batch->count, used = 0;
    struct value *cells =
        ARENA_ARRAY(batch->arena, struct value, old.starts[count] + count * (column + 1));
    uint32_t *starts = ARENA_ZEROS(batch->arena, uint32_t, count + 1);

    if (!cells || !starts)
        return false;
    for (size_t row = 0; row < count; row++) {
        size_t first = used;

        for (size_t i = old.starts[row]; i < old.starts[row + 1]; i++)
            cells[used++] = old.values[i];
        while (used <= first + column && values[row].kind != VALUE_MISSING)
            cells[used++] = value_nil();
        if (used > first + column)
            cells[first + column] = values[row];
        starts[row + 1] = (uint32_t)used;
    }
    return batch_replace_cells(batch, (struct cells){ cells, starts });
}

bool batch_replace_column(struct batch *batch, size_t column, const struct value *values)
{
    size_t width;

    if (!batch_even_width(batch, &width))
        return false;
    if (!width && !batch->columns)
        return replace_ragged_column(batch, column, values);
    if (!batch_fix_width(batch, max_size(width, column + 1)))
        return false;
    batch->columns[column] = (struct column){ .values = values };
    return true;
}

void batch_clear(struct batch *batch)
{
    *batch = (struct batch){ batch->arena, batch->simd, .text = { value_no_text, 0 } };
}

void batch_set_bytes(struct batch *batch, struct str bytes)
{
    batch_clear(batch);
    if (bytes.len)
        batch->text = bytes;
}

void batch_set_text(struct batch *batch, struct str text)
{
    batch_set_bytes(batch, text);
    batch->count = batch->simd->count(text, '\n');
}

void batch_set_rows(struct batch *batch, const struct value *rows, size_t count)
{
    *batch = (struct batch){ batch->arena, batch->simd, count, .rows.values = rows };
}

void batch_set_columns(struct batch *batch, struct column *columns, size_t width, size_t count)
{
    *batch = (struct batch){ batch->arena, batch->simd, count, .columns = columns, .width = width };
}

bool batch_set_names(struct batch *batch, const struct schema *table)
{
    struct value *names = ARENA_ARRAY(batch->arena, struct value, table->width);
    struct column *columns = ARENA_ZEROS(batch->arena, struct column, table->width);

    if (!names || !columns)
        return false;
    for (size_t i = 0; i < table->width; i++) {
        names[i] = value_cell(arena_str(batch->arena, table->names[i]));
        columns[i].values = &names[i];
        if (!names[i].bytes)
            return false;
    }
    batch_set_columns(batch, columns, table->width, 1);
    return true;
}

bool batch_drop_unneeded(struct batch *batch, const struct schema *schema)
{
    if (!schema->needed)
        return true;

    struct column *columns = ARENA_ARRAY(batch->arena, struct column, schema->width);

    for (size_t c = 0; columns && c < schema->width; c++) {
        columns[c] = column_missing();
        if (schema->needed[c] && !batch_handle(batch, c, &columns[c]))
            return false;
    }
    if (columns)
        batch_replace_columns(batch, columns, schema->width);
    return columns;
}
