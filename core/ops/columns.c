#include "ops/columns.h"

#include "ops/executors.h"
#include "ops/ops.h"

static bool has_rest(const struct columns *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i] == COLUMNS_REST)
            return true;
    return false;
}

/* Spell out each `.`, for rows of this width. */
static bool expand(struct arena *arena, struct columns *columns, size_t width)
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
    if (has_rest(&columns) && (!width || !cut_here))
        return pick_ragged(batch, &columns);
    if (has_rest(&columns) && !expand(batch->arena, &columns, width))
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

/* As in ni, rising columns are cut: a row that ends before them stays short. */
static bool is_rising(const struct columns *columns)
{
    for (size_t i = 1; i < columns->count; i++)
        if (columns->items[i] <= columns->items[i - 1])
            return false;
    return !has_rest(columns);
}

static const struct str *picked_names(struct binder *binder, const struct columns *columns)
{
    const struct schema *input = binder_schema(binder);
    struct str *names = BINDER_ARRAY(binder, struct str, columns->count);

    for (size_t i = 0; names && i < columns->count; i++) {
        if (columns->items[i] >= input->width) {
            (void)error_spell(binder->error, NO_SPAN, "there is no column %u: the table has %zu",
                              columns->items[i] + 1, input->width);
            return NULL;
        }
        names[i] = input->names[columns->items[i]];
    }
    return names && (names_make_unique(binder->arena, names, columns->count) ||
                     error_memory(binder->error))
               ? names
               : NULL;
}

bool bind_pick(struct binder *binder, struct columns columns)
{
    const struct schema *input = binder_schema(binder);
    struct projection pick = { PROJECT_PICK };
    struct schema output = SCHEMA_LINES;
    const char *uncut = stage_setting(binder->stage, "col/disallow-cut", "NI_COL_DISALLOW_CUT");

    pick.pads = (!is_rising(&columns) || (uncut && strcmp(uncut, "0"))) && !input->names;
    if (input->width && !expand(binder->arena, &columns, input->width))
        return error_memory(binder->error);
    pick.columns = columns;
    if (input->names) {
        output = (struct schema){ input->shape, picked_names(binder, &columns), columns.count };
        if (!output.names)
            return false;
    } else if (!has_rest(&columns)) {
        output.width = columns.count;
    }
    return bind_projection(binder, pick, output);
}

static bool columns_parse(struct parser *parser, struct stage *stage)
{
    struct columns *columns = PARSER_NEW(parser, struct columns);

    return (stage->params = columns) && parse_columns(parser, false, columns);
}

static bool fields_bind(struct binder *binder, const struct stage *stage)
{
    const struct columns *columns = stage->params;
    uint32_t *first = BINDER_NEW(binder, uint32_t);

    return first && bind_pick(binder, columns->count ? *columns : (struct columns){ first, 1 });
}

/* Room for `before` items, and then all columns in order. */
static struct columns all_columns(struct binder *binder, size_t before, uint32_t highest)
{
    struct columns all = { BINDER_ARRAY(binder, uint32_t, before + highest + 2),
                           before + highest + 2, highest };

    for (uint32_t column = 0; all.items && column <= highest + 1; column++)
        all.items[before + column] = column <= highest ? column : COLUMNS_REST;
    return all;
}

static bool front_bind(struct binder *binder, const struct stage *stage)
{
    const struct columns *copied = stage->params;
    struct columns all = all_columns(binder, max_size(copied->count, 1), copied->highest);

    for (size_t i = 0; all.items && i < copied->count; i++)
        all.items[i] = copied->items[i];
    return all.items && bind_pick(binder, all);
}

static bool exchange_bind(struct binder *binder, const struct stage *stage)
{
    const struct columns *named = stage->params;
    size_t count = max_size(named->count, 1);
    struct columns all =
        all_columns(binder, 0, named->count ? (uint32_t)max_size(named->highest, count - 1) : 1);

    if (has_rest(named))
        return error_spell(binder->error, stage->at, "x cannot exchange `.`");
    for (size_t i = 0; all.items && i < count; i++) {
        uint32_t other = named->count ? named->items[i] : 1, displaced = all.items[i];

        all.items[i] = all.items[other];
        all.items[other] = displaced;
    }
    return all.items && bind_pick(binder, all);
}

const struct op ops_columns[] = {
    {
        .name = "f",
        .synopsis = "fCOLUMNS",
        .help = "Pick columns. They are A to Z, #N from 0, ranges such as B-D, and . for all past "
                "the highest named.",
        .examples = { { "i[a b c] fCA", "c\ta\n" }, { "i[a b c d] fB.", "b\tc\td\n" } },
        .parse = columns_parse,
        .bind = fields_bind,
    },
    {
        .name = "f^",
        .synopsis = "f^COLUMNS",
        .help = "Copy columns to the front of the row.",
        .examples = { { "i[a b c] f^C", "c\ta\tb\tc\n" } },
        .parse = columns_parse,
        .bind = front_bind,
    },
    {
        .name = "x",
        .synopsis = "x or xCOLUMNS",
        .help = "Exchange the first two columns, or the first columns with those named.",
        .examples = { { "i[a b c] x", "b\ta\tc\n" }, { "i[a b c] xC", "c\tb\ta\n" } },
        .parse = columns_parse,
        .bind = exchange_bind,
    },
    { 0 },
};
