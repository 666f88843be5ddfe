/*
 * unnest. Records are rewritten one by one. A table must know its columns, so binding first gathers
 * the paths of all the leaves, and a projection then reads each.
 */
#include "exec/tabulate.h"
#include "expr/row.h"
#include "format/json/descend.h"
#include "lang/ops.h"
#include "lang/verbs/select.h"

#include <stdlib.h>

/* The leaves of one row. */
struct leaves {
    struct json_descent descent;
    struct buf names, values; /* arrays of struct str and of struct value */
    struct json_builder builder;
};

static bool keep_member(struct leaves *leaves, struct str name, struct value value)
{
    buf_add(&leaves->names, &name, sizeof name);
    buf_add(&leaves->values, &value, sizeof value);
    return name.bytes && !leaves->names.failed && !leaves->values.failed;
}

static bool keep_leaf(struct json_descent *descent, struct value value)
{
    return json_has_members(value) ||
           keep_member((struct leaves *)descent, arena_str(descent->arena, buf_str(&descent->path)),
                       value);
}

/* Make a map of the leaves, and forget them. */
static bool leaves_take(struct leaves *leaves, bool may_clash, struct value *map)
{
    struct str *names = (struct str *)leaves->names.bytes;
    size_t count = leaves->names.len / sizeof *names;

    if (may_clash && !names_make_unique(leaves->descent.arena, names, count))
        return false;
    json_begin(&leaves->builder, VALUE_MAP);
    for (size_t i = 0; i < count; i++)
        json_add_member(&leaves->builder, value_of_text(VALUE_STRING, names[i]),
                        ((struct value *)leaves->values.bytes)[i]);
    leaves->names.len = leaves->values.len = 0;
    return json_end(&leaves->builder, leaves->descent.arena, map);
}

static void leaves_release(struct leaves *leaves)
{
    buf_release(&leaves->descent.path);
    buf_release(&leaves->names);
    buf_release(&leaves->values);
    json_builder_release(&leaves->builder);
}

/* Records */

/* An empty list has all keys. */
static bool is_listed(const struct expr_list *list, struct str key)
{
    for (size_t i = 0; i < list->count; i++)
        if (str_equal(list->items[i].name, key))
            return true;
    return !list->count;
}

static bool unnest_record(struct step *step, struct leaves *leaves, struct value *record)
{
    const struct expr_list *list = step->params;
    struct json_walk walk = json_walk(leaves->descent.arena, *record);
    size_t points = 0;

    if (!walk.map)
        return true;
    while (json_next(&walk)) {
        struct str key = value_str(walk.key);
        bool listed = is_listed(list, key);

        if (listed && list->count && walk.value.kind == VALUE_LIST &&
            !atomic_exchange((atomic_bool *)step->state, true))
            context_note(
                step->context,
                "unnest leaves lists as they are: flatten %.*s gives a row for each element",
                STR_ARG(key));
        points += listed && json_has_members(walk.value);
        leaves->descent.path.len = 0;
        buf_add_str(&leaves->descent.path, key);
        if (!(listed ? json_descend(&leaves->descent, walk.value)
                     : keep_member(leaves, key, walk.value)))
            return false;
    }

    struct value map;

    return !walk.failed && leaves_take(leaves, points, &map) &&
           json_encode(walk.arena, map, record);
}

static enum flow unnest_push(struct step *step, struct worker *worker, struct batch *batch)
{
    if (!json_index_rows(batch, &worker->error))
        return FLOW_FAILED;

    struct leaves leaves = { { keep_leaf, batch->arena } };
    const struct value *rows = batch_rows(batch);
    struct value *records = ARENA_ARRAY(batch->arena, struct value, batch->count);
    bool ok = rows && records;

    for (size_t i = 0; ok && i < batch->count; i++) {
        records[i] = rows[i];
        ok = unnest_record(step, &leaves, &records[i]);
    }
    leaves_release(&leaves);
    if (ok)
        batch_replace_rows(batch, records);
    return flow_if_memory(worker, ok);
}

static const struct node_type unnest_node = { "unnest", sizeof(atomic_bool), .is_stateless = true,
                                              .push = unnest_push, .describe = list_describe };

/* Tables */

/* A map whose keys point to the row's leaves: /2/geo/lat lies in the third argument. */
static inline bool pointers_row(struct row *row, struct value *result)
{
    struct leaves *leaves = row->state;

    for (size_t i = 0; i < row->expr->arg_count; i++) {
        if (value_is_nil(row_arg(row, i)))
            continue;
        leaves->descent.path.len = 0;
        buf_printf(&leaves->descent.path, "/%zu", row->expr->args[i]->index);
        if (!json_descend(&leaves->descent, row_arg(row, i)))
            return error_memory(row->eval->error);
    }
    return leaves_take(leaves, false, result) || error_memory(row->eval->error);
}

static const struct value *pointers_values(struct eval *eval, const struct expr *expr)
{
    struct leaves leaves = { { keep_leaf, eval->batch->arena, .as_pointer = true } };
    const struct value *maps = each_row(eval, expr, ROW_NILS | ROW_NESTED, pointers_row, &leaves);

    leaves_release(&leaves);
    return maps;
}

/* Where a row has a map in the place of another's leaf, that map's keys have their own columns. */
static inline bool leaf_row(struct row *row, struct value *result)
{
    const struct json_path *path = &row->expr->path;

    *result = row_arg(row, 0);
    if (path->count && result->kind != VALUE_MAP)
        *result = value_nil();
    else if (path->count && !json_get(row->eval->batch->arena, *result, path, result))
        return error_memory(row->eval->error);
    if (json_has_members(*result))
        *result = value_nil();
    return true;
}

ROW_FUNCTION(leaf, ROW_NESTED)

static const struct function pointers_function = { .values = pointers_values };
static const struct function leaf_function = { .values = leaf_values };

static bool add_leaf(struct binder *binder, struct expr_list *list, const struct expr **column,
                     struct str pointer)
{
    struct expr *leaf = BINDER_NEW(binder, struct expr);
    struct str name = (*column)->name;
    struct json_path path;

    if (!leaf || !json_path_of_pointer(&path, binder->arena, pointer))
        return error_memory(binder->error);
    for (size_t i = 1; name.bytes && i < path.count; i++)
        name = arena_printf(binder->arena, "%.*s.%.*s", STR_ARG(name), STR_ARG(path.steps[i].key));
    *leaf = (struct expr){ &leaf_function, column, 1, pointer,
                           .path = { path.steps + 1, path.count - 1 } };
    list->items[list->count++] = (struct expr_item){ leaf, name, .named = true };
    return name.bytes || error_memory(binder->error);
}

static bool add_column(struct binder *binder, struct expr_list *list, size_t place,
                       const struct schema *pointers)
{
    const struct expr **column = BINDER_NEW(binder, const struct expr *);
    struct expr *whole = BINDER_NEW(binder, struct expr);
    size_t first = list->count;
    bool nested = false;

    if (!column || !whole)
        return false;
    *whole =
        (struct expr){ &column_function, .name = list->scope->schema.names[place], .index = place };
    *column = whole;
    for (const struct str *pointer = pointers->names; pointer < pointers->names + pointers->width;
         pointer++) {
        char *end;

        if (strtoul(pointer->bytes + 1, &end, 10) != place)
            continue;
        nested |= *end == '/';
        if (!add_leaf(binder, list, column, *pointer))
            return false;
    }
    if (!nested) {
        list->items[first] = (struct expr_item){ whole, whole->name };
        list->count = first + 1;
    }
    return true;
}

static bool unnest_table(struct binder *binder, struct expr_list *list)
{
    const struct expr **columns = BINDER_ARRAY(binder, const struct expr *, list->count);
    struct expr *all = BINDER_NEW(binder, struct expr);
    struct schema pointers, schema = { SHAPE_TABLE };

    if (!columns || !all)
        return false;
    for (size_t i = 0; i < list->count; i++)
        columns[i] = list->items[i].expr;
    *all = (struct expr){ &pointers_function, columns, list->count };
    if (!bind_found_names(binder, list->scope, all, &pointers))
        return false;
    list->count = 0;
    list->items =
        BINDER_ARRAY(binder, struct expr_item, list->scope->schema.width + pointers.width);
    for (size_t place = 0; place < list->scope->schema.width; place++)
        if (!list->items || !add_column(binder, list, place, &pointers))
            return false;
    schema.width = list->count;
    schema.names = bind_item_names(binder, list);
    return schema.names &&
           bind_projection(binder, (struct projection){ PROJECT_SELECT, list }, schema);
}

static bool unnest_bind(struct binder *binder, const struct stage *stage)
{
    const struct word *word = &stage->arguments[0].word;
    struct expr_list *list = BINDER_NEW(binder, struct expr_list);

    if (!list || !bind_lines_named(binder, word) || !bind_as_json_text(binder))
        return false;
    /* To match * would take a pass over the records, which might never end. */
    if (schema_is_json(binder_schema(binder)) && str_is(word->text, "*"))
        return bind_step(binder, &unnest_node, list);
    if (!bind_targets(binder, word, 0, list))
        return false;
    if (binder_schema(binder)->shape == SHAPE_TABLE)
        return unnest_table(binder, list);
    for (const struct expr_item *item = list->items; item < list->items + list->count; item++) {
        struct str key;

        if (expr_is_key(item->expr, &key))
            continue;
        (void)error_spell(binder->error, item->at, "%.*s lies inside another map",
                          STR_ARG(item->name));
        return error_hint(binder->error, "unnest the outer one, which goes to any depth");
    }
    return bind_step(binder, &unnest_node, list);
}

const struct op ops_unnest[] = {
    {
        .name = "unnest",
        .synopsis = "unnest COLS",
        .help = "Expand maps into columns, at any depth. Each column is named by its path. Lists "
                "are unchanged: use flatten for those.",
        .examples = { { "rows '{:id 1 :user {:geo {:lat 59}}}' | unnest *",
                        "{\"id\":1,\"user.geo.lat\":59}\n" } },
        .verb = true,
        .arguments = { { "COLS", ARGUMENT_EXPRS } },
        .bind = unnest_bind,
    },
    { 0 },
};
