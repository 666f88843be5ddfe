#include "lang/ni/columns/columns.h"

#include "exec/pick.h"
#include "lang/ops.h"

/* As in ni, columns in rising order are taken as cut(1) does: a row that ends early stays short. */
static bool is_rising(const struct columns *columns)
{
    for (size_t i = 1; i < columns->count; i++)
        if (columns->items[i] <= columns->items[i - 1])
            return false;
    return !columns_have_rest(columns);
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
    if (input->width && !columns_expand(binder->arena, &columns, input->width))
        return error_memory(binder->error);
    pick.columns = columns;
    if (input->names) {
        output = (struct schema){ input->shape, picked_names(binder, &columns), columns.count };
        if (!output.names)
            return false;
    } else if (!columns_have_rest(&columns)) {
        output.width = columns.count;
    }
    return bind_projection(binder, pick, output);
}

static bool columns_parse(struct parser *parser, struct stage *stage)
{
    struct columns *columns = PARSER_NEW(parser, struct columns);

    stage->params = columns;
    return stage->params && parse_columns(parser, false, columns);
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

    if (columns_have_rest(named))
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
        .help = "Select columns. Write A to Z, #N (counting from 0), a range such as B-D, or . for "
                "all columns after the highest one named.",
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
        .help = "Swap the first two columns, or swap the first columns with those named.",
        .examples = { { "i[a b c] x", "b\ta\tc\n" }, { "i[a b c] xC", "c\tb\ta\n" } },
        .parse = columns_parse,
        .bind = exchange_bind,
    },
    { 0 },
};
