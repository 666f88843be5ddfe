/* where, select, drop and rename. */
#include "lang/verbs/select.h"

#include "batch/name_index.h"
#include "exec/tabulate.h"
#include "io/open.h"
#include "lang/ni/columns/columns.h"
#include "lang/ops.h"

void list_describe(const struct node *node, struct buf *out)
{
    exprs_describe(node->params, out);
}

static bool where_bind(struct binder *binder, const struct stage *stage)
{
    struct expr_list list = { 0 };

    return bind_exprs(binder, &stage->arguments[0].word, EXPR_SINGLE, &list) &&
           bind_rel(binder, (struct rel){ REL_FILTER, .schema = *binder_schema(binder),
                                          .filter = { list.items->expr, list.scope } });
}

static void columns_add(struct columns *columns, size_t place)
{
    columns->items[columns->count++] = (uint32_t)place;
    columns->highest = (uint32_t)max_size(columns->highest, place);
}

static struct projection *pick_new(struct binder *binder, size_t most)
{
    struct projection *pick = BINDER_NEW(binder, struct projection);

    return pick && (pick->columns.items = BINDER_ARRAY(binder, uint32_t, most)) ? pick : NULL;
}

static bool select_bind(struct binder *binder, const struct stage *stage)
{
    struct expr_list *list = BINDER_NEW(binder, struct expr_list);

    if (!list || !bind_exprs(binder, &stage->arguments[0].word, EXPR_NAMES, list))
        return false;

    struct schema schema = { binder_schema(binder)->shape, .width = list->count };
    struct projection *pick = pick_new(binder, list->count);
    bool lines = schema.shape == SHAPE_LINES;

    if (!pick)
        return false;
    for (size_t i = 0, place; i < list->count; i++) {
        if (expr_is_column(list->items[i].expr, &place))
            columns_add(&pick->columns, place);
        if (lines && list->items[i].named)
            schema.shape = SHAPE_TABLE;
    }
    if (schema.shape != SHAPE_LINES && !(schema.names = bind_item_names(binder, list)))
        return false;
    pick->pads = lines;
    if (pick->columns.count == list->count)
        return bind_projection(binder, *pick, schema);
    return bind_projection(binder, (struct projection){ PROJECT_SELECT, list }, schema);
}

bool bind_lines_named(struct binder *binder, const struct word *word)
{
    return binder_schema(binder)->shape != SHAPE_LINES || expr_has_pointer(word->text) ||
           bind_as_table(binder);
}

bool bind_targets(struct binder *binder, const struct word *word, unsigned syntax,
                  struct expr_list *list)
{
    if (!bind_exprs(binder, word, syntax | EXPR_COLUMNS, list))
        return false;

    const struct schema *schema = binder_schema(binder);

    for (const struct expr_item *item = list->items; item < list->items + list->count; item++) {
        struct str name = expr_name(item->expr), key;
        size_t place;

        if (expr_is_column(item->expr, &place) || expr_is_key(item->expr, &key))
            continue;
        if (schema->shape != SHAPE_RECORDS || memchr(name.bytes, '[', name.len)) {
            error_set(binder->error, ERROR_SPELL, item->at, 0, "%.*s is only a part of a value",
                      STR_ARG(name));
            return error_hint(binder->error, "make it a column first, with set");
        }
        if (schema->names) {
            *list = (struct expr_list){ 0 };
            return bind_as_records(binder) && bind_targets(binder, word, syntax, list);
        }
    }
    return true;
}

const bool *bind_listed(struct binder *binder, const struct expr_list *list, size_t width)
{
    bool *listed = BINDER_ARRAY(binder, bool, width);

    for (size_t i = 0, place; listed && i < list->count; i++)
        if (expr_is_column(list->items[i].expr, &place) && place < width)
            listed[place] = true;
    return listed;
}

/* Lines may have more fields than are known of, so theirs end with the rest. */
static bool drop_fields(struct binder *binder, const struct expr_list *list)
{
    size_t highest = 0;

    for (size_t i = 0, place; i < list->count; i++)
        if (expr_is_column(list->items[i].expr, &place))
            highest = max_size(highest, place);

    struct projection *pick = pick_new(binder, highest + 1);
    const bool *listed = bind_listed(binder, list, highest);

    if (!pick || !listed)
        return false;
    for (size_t column = 0; column < highest; column++)
        if (!listed[column])
            columns_add(&pick->columns, column);
    pick->columns.items[pick->columns.count++] = COLUMNS_REST;
    pick->columns.highest = (uint32_t)highest;
    return bind_projection(binder, *pick, SCHEMA_LINES);
}

static bool drop_bind(struct binder *binder, const struct stage *stage)
{
    struct expr_list *list = BINDER_NEW(binder, struct expr_list);

    if (!list || !bind_targets(binder, &stage->arguments[0].word, 0, list))
        return false;

    const struct schema *input = binder_schema(binder);

    if (!input->names)
        return schema_is_json(input)
                   ? bind_projection(binder, (struct projection){ PROJECT_DROP, list }, *input)
                   : drop_fields(binder, list);

    struct projection *pick = pick_new(binder, input->width);
    struct str *names = BINDER_ARRAY(binder, struct str, input->width);
    const bool *listed = bind_listed(binder, list, input->width);

    if (!pick || !names || !listed)
        return false;
    for (size_t column = 0; column < input->width; column++) {
        if (listed[column])
            continue;
        names[pick->columns.count] = input->names[column];
        columns_add(&pick->columns, column);
    }
    if (!pick->columns.count)
        return error_spell(binder->error, stage->arguments[0].word.at,
                           "this would leave no column");
    return bind_projection(binder, *pick,
                           (struct schema){ input->shape, names, pick->columns.count });
}

static bool check_renames(struct binder *binder, const struct expr_list *list)
{
    struct error *err = binder->error;
    struct name_index given, taken;

    if (!name_index_start(&given, binder->arena, list->count, false) ||
        !name_index_start(&taken, binder->arena, list->count, false))
        return error_memory(err);
    for (const struct expr_item *item = list->items; item < list->items + list->count; item++) {
        struct str old = expr_name(item->expr);

        if (!item->named) {
            error_set(err, ERROR_SPELL, item->at, 0, "%.*s has no new name", STR_ARG(item->name));
            return item->set ? error_hint(err, "write each(SET, EXPR), as in each(*, snake(it))")
                             : error_hint(err, "write NEW=%.*s", STR_ARG(item->name));
        }
        if ((*name_index_put(&given, item->name))++ || (*name_index_put(&taken, old))++)
            return error_spell(err, item->at,
                               "each old or new name may appear only once: see %.*s=%.*s",
                               STR_ARG(item->name), STR_ARG(old));
    }
    return true;
}

static bool rename_columns(struct binder *binder, const struct expr_list *list)
{
    struct schema schema = *binder_schema(binder);
    struct projection *pick = pick_new(binder, schema.width);
    struct str *names = BINDER_ARRAY(binder, struct str, schema.width);
    const bool *listed = bind_listed(binder, list, schema.width);
    struct name_index kept;

    if (!pick || !names || !listed)
        return false;
    if (!name_index_start(&kept, binder->arena, schema.width, false))
        return error_memory(binder->error);
    schema.names = memcpy(names, schema.names, schema.width * sizeof *names);
    for (size_t column = 0; column < schema.width; column++) {
        columns_add(&pick->columns, column);
        *name_index_put(&kept, names[column]) = !listed[column];
    }
    for (size_t i = 0, place; i < list->count; i++) {
        const struct expr_item *item = &list->items[i];

        if (name_index_get(&kept, item->name)) {
            error_set(binder->error, ERROR_SPELL, item->at, 0, "there is already a column %.*s",
                      STR_ARG(item->name));
            return error_hint(binder->error, "drop it first; the new name goes before the =");
        }
        if (expr_is_column(item->expr, &place))
            names[place] = item->name;
    }
    return bind_projection(binder, *pick, schema);
}

static bool rename_bind(struct binder *binder, const struct stage *stage)
{
    const struct word *word = &stage->arguments[0].word;
    struct expr_list *list = BINDER_NEW(binder, struct expr_list);

    if (!list || !bind_lines_named(binder, word))
        return false;
    if (!bind_targets(binder, word, EXPR_NAMES, list)) {
        if (binder->error->kind == ERROR_SPELL && !strchr(binder->error->hint, '?') &&
            !strstr(word->text.bytes, "each("))
            error_set_hint(binder->error, "the new name comes first: rename NEW=OLD");
        return false;
    }
    if (!check_renames(binder, list))
        return false;
    return schema_is_json(binder_schema(binder))
               ? bind_projection(binder, (struct projection){ PROJECT_RENAME, list },
                                 *binder_schema(binder))
               : rename_columns(binder, list);
}

const struct op ops_where[] = {
    {
        .name = "where",
        .aliases = "filter",
        .synopsis = "where EXPR",
        .help = "Keep the rows for which a condition is true. The condition must be true, false or "
                "nil.",
        .examples = { { "n9 | where A % 4 == 0", "4\n8\n" },
                      { "rows '[{:k \"p\" :v 1} {:k \"q\"}]' | where v == nil",
                        "{\"k\":\"q\"}\n" } },
        .verb = true,
        .arguments = { { "EXPR", ARGUMENT_EXPRS } },
        .bind = where_bind,
    },
    { 0 },
};

const struct op ops_select[] = {
    {
        .name = "select",
        .aliases = "map",
        .synopsis = "select EXPRS",
        .help = "Output exactly these columns. Each is an expression, name = expression, or a set "
                "such as temp_*. If the input is lines, naming a column turns it into a table.",
        .examples = { { "i[tea 3 2.5] | select item = A, total = B * C",
                        "item\ttotal\ntea\t7.5\n" },
                      { "rows '{:user {:name \"ann\"} :ms 8}' | select user.name",
                        "{\"user.name\":\"ann\"}\n" } },
        .verb = true,
        .arguments = { { "EXPRS", ARGUMENT_EXPRS } },
        .bind = select_bind,
    },
    {
        .name = "drop",
        .synopsis = "drop COLS",
        .help = "Remove these columns. In records, a path such as user.email removes a nested key.",
        .examples = { { "i[a b c] | drop B", "a\tc\n" },
                      { "rows '{:id 1 :user {:name \"ann\" :pin 7}}' | drop user.pin",
                        "{\"id\":1,\"user\":{\"name\":\"ann\"}}\n" } },
        .verb = true,
        .arguments = { { "COLS", ARGUMENT_EXPRS } },
        .bind = drop_bind,
    },
    {
        .name = "rename",
        .synopsis = "rename NEW=OLD,…",
        .help = "Rename columns, all at once. Their order is unchanged.",
        .examples = { { "i[tea 3] | rename item=A,qty=B", "item\tqty\ntea\t3\n" } },
        .verb = true,
        .arguments = { { "NEW=OLD,…", ARGUMENT_EXPRS } },
        .bind = rename_bind,
    },
    { 0 },
};
