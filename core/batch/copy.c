/* A batch that outlasts its chunk. */
#include "batch/batch.h"

static bool copy_origin(struct batch *to, const struct batch *from)
{
    struct origin *origin = &to->origin;

    *origin = from->origin;
    if (!origin->selection && !origin->line_offsets)
        return true;

    uint32_t *offsets = ARENA_ARRAY(to->arena, uint32_t, from->count);

    for (size_t row = 0; offsets && row < from->count; row++)
        offsets[row] = (uint32_t)(batch_line(from, row) - origin->line);
    origin->selection = NULL;
    origin->line_offsets = offsets;
    return offsets;
}

static bool copy_column(struct batch *to, struct column *copy, const struct value *values)
{
    *copy = (struct column){ .values = values ? values_copy(to->arena, values, to->count) : NULL };
    return copy->values;
}

bool batch_copy(struct batch *to, struct batch *from)
{
    *to = (struct batch){ to->arena, to->simd, from->count, .width = from->width };
    if (from->columns) {
        if (!(to->columns = ARENA_ARRAY(to->arena, struct column, from->width)))
            return false;
        for (size_t i = 0; i < from->width; i++)
            if (!copy_column(to, &to->columns[i], batch_column(from, i)))
                return false;
    } else if (from->text.bytes && !from->rows.values) { /* rows may carry more than their text */
        if (!(to->text = arena_str(to->arena, from->text)).bytes)
            return false;
    } else if (!copy_column(to, &to->rows, batch_rows(from))) {
        return false;
    }
    return copy_origin(to, from);
}
