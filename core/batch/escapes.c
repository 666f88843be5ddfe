#include "batch/escapes.h"

static bool needs_escape(struct str text)
{
    return text.len && (memchr(text.bytes, '\t', text.len) || memchr(text.bytes, '\n', text.len));
}

size_t schema_find_escape(const struct schema *table)
{
    for (size_t i = 0; table->names && i < table->width; i++)
        if (needs_escape(table->names[i]))
            return i;
    return NO_ESCAPE;
}

static bool may_hold_escape(struct str text)
{
    for (const char *at; text.len && (at = memchr(text.bytes, '\\', text.len - 1));) {
        if (at[1] == 't' || at[1] == 'n')
            return true;
        text = str_between(at + 1, text.bytes + text.len);
    }
    return false;
}

/* A column that is still unread once its rows are printed lies in lines that were read as TSV. */
static bool prints_as_read(const struct batch *batch, size_t index)
{
    const struct column *column =
        batch->columns && index < batch->width ? &batch->columns[index] : NULL;

    return column && !column->values && column->reader->verbatim;
}

/* The printed text rules out most batches, so their columns need not be read. */
bool batch_find_escape(struct batch *batch, size_t width, struct cell_place *place)
{
    struct str text = batch_text(batch);

    *place = (struct cell_place){ batch->count, NO_ESCAPE };
    if (!text.bytes || !may_hold_escape(text))
        return text.bytes;
    for (size_t i = 0; i < width; i++) {
        if (prints_as_read(batch, i))
            continue;

        const struct value *column = batch_column(batch, i);

        if (!column)
            return false;
        for (size_t row = 0; row < place->row; row++)
            if (value_has_text(column[row]) && needs_escape(value_str(column[row])))
                *place = (struct cell_place){ row, i };
    }
    return true;
}
