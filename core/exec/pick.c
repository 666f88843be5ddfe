/* The executor of a projection that only chooses columns, or the fields of lines. */
#include "exec/pick.h"
#include "exec/executors.h"

bool columns_have_rest(const struct columns *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i] == COLUMNS_REST)
            return true;
    return false;
}

bool columns_expand(struct arena *arena, struct columns *columns, size_t width)
{
    size_t rest = width - min_size(width, columns->highest + 1), room = 0, count = 0;

    for (size_t i = 0; i < columns->count; i++)
        room += columns->items[i] == COLUMNS_REST ? rest : 1;

    uint32_t *items = ARENA_ARRAY(arena, uint32_t, room);

    for (size_t i = 0; items && i < columns->count; i++) {
        if (columns->items[i] != COLUMNS_REST)
            items[count++] = columns->items[i];
        for (size_t j = 0; columns->items[i] == COLUMNS_REST && j < rest; j++)
            items[count++] = (uint32_t)(columns->highest + 1 + j);
    }
    columns->items = items;
    columns->count = count;
    return items;
}

static bool pick_ragged(struct batch *batch, const struct columns *columns)
{
    struct cells old;
    size_t rests = 0, used = 0;

    for (size_t i = 0; i < columns->count; i++)
        rests += columns->items[i] == COLUMNS_REST;
    if (!batch_cells(batch, &old))
        return false;

    struct value *cells =
        ARENA_ARRAY(batch->arena, struct value,
                    rests * old.starts[batch->count] + batch->count * columns->count);
    uint32_t *starts = ARENA_ZEROS(batch->arena, uint32_t, batch->count + 1);

    if (!cells || !starts)
        return false;
    for (size_t row = 0; row < batch->count; row++) {
        const struct value *fields = old.values + old.starts[row];
        size_t width = old.starts[row + 1] - old.starts[row];

        for (size_t i = 0; i < columns->count; i++) {
            uint32_t column = columns->items[i];

            if (column != COLUMNS_REST)
                cells[used++] = column < width ? fields[column] : value_nil();
            for (size_t j = columns->highest + 1; column == COLUMNS_REST && j < width; j++)
                cells[used++] = fields[j];
        }
        starts[row + 1] = (uint32_t)used;
    }
    return batch_replace_cells(batch, (struct cells){ cells, starts });
}

/* Missing fields vanish only from the end of a row, so only the last column needs filling. */
static bool pad_last(struct batch *batch)
{
    const struct value *values = batch_column(batch, batch->width - 1);
    struct value *padded = ARENA_ARRAY(batch->arena, struct value, batch->count);

    if (!values || !padded)
        return false;
    for (size_t row = 0; row < batch->count; row++)
        padded[row] = values[row].kind == VALUE_MISSING ? value_nil() : values[row];
    batch->columns[batch->width - 1].values = padded;
    return true;
}

static bool pick(struct batch *batch, struct columns columns, bool pads)
{
    size_t width;
    bool cut_here = !batch->columns;

    if (!batch_even_width(batch, &width))
        return false;
    if (columns_have_rest(&columns) && (!width || !cut_here))
        return pick_ragged(batch, &columns);
    if (columns_have_rest(&columns) && !columns_expand(batch->arena, &columns, width))
        return false;

    struct column *picked = ARENA_ARRAY(batch->arena, struct column, columns.count);

    for (size_t i = 0; picked && i < columns.count; i++)
        if (!batch_handle(batch, columns.items[i], &picked[i]))
            return false;
    if (!picked)
        return false;
    batch_replace_columns(batch, picked, columns.count);
    return !pads || !columns.count || (cut_here && columns.items[columns.count - 1] < width) ||
           pad_last(batch);
}

static enum flow pick_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct projection *params = step->params;

    return flow_if_memory(worker, pick(batch, params->columns, params->pads));
}

const struct node_type pick_node = { .name = "pick", .push = pick_push };
