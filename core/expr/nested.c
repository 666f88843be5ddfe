/* Lists and maps, which are their JSON text. */
#include "expr/row.h"

static bool is_nested(struct value v)
{
    return v.kind == VALUE_LIST || v.kind == VALUE_MAP;
}

void value_revive(const struct batch *batch, struct value *value)
{
    if (value->kind != VALUE_CELL || !value->len ||
        (value->bytes[0] != '[' && value->bytes[0] != '{'))
        return;

    struct error not_json;
    struct value parsed;

    if (json_parse(batch->arena, batch->simd, value_str(*value), &parsed, &not_json))
        *value = parsed;
}

static bool row_nested(struct row *row, size_t nth, enum value_kind kind, struct value *value)
{
    *value = row_arg(row, nth);
    value_revive(row->eval->batch, value);
    return value->kind == kind ||
           row_reject(row, nth, kind == VALUE_MAP ? "which is not a map" : "which is not a list");
}

static bool row_built(struct row *row, struct value *result)
{
    return json_end(row->state, row->eval->batch->arena, result) || error_memory(row->eval->error);
}

static inline bool list_row(struct row *row, struct value *result)
{
    json_begin(row->state, VALUE_LIST);
    for (size_t i = 0; i < row->expr->arg_count; i++)
        json_add(row->state, row_arg(row, i));
    return row_built(row, result);
}

static inline bool map_row(struct row *row, struct value *result)
{
    json_begin(row->state, VALUE_MAP);
    for (size_t i = 0; i < row->expr->arg_count; i += 2)
        json_add_member(row->state, row_arg(row, i), row_arg(row, i + 1));
    return row_built(row, result);
}

static inline bool look_up(struct row *row, const struct json_path *path, struct value *result)
{
    struct value from = row_arg(row, 0);

    value_revive(row->eval->batch, &from);
    *result = value_missing();
    return !is_nested(from) || json_get(row->eval->batch->arena, from, path, result) ||
           error_memory(row->eval->error);
}

static inline bool member_row(struct row *row, struct value *result)
{
    return look_up(row, &row->expr->path, result);
}

static inline bool index_row(struct row *row, struct value *result)
{
    struct json_step step = { row_str(row, 1), JSON_NO_INDEX };
    struct number index = number_read(step.key);

    if (index.kind == NUMBER_INT)
        step.index = index.integer;
    return look_up(row, &(struct json_path){ &step, 1 }, result);
}

static inline bool keys_row(struct row *row, struct value *result)
{
    struct value map;

    if (!row_nested(row, 0, VALUE_MAP, &map))
        return false;

    struct json_walk walk = json_walk(row->eval->batch->arena, map);

    json_begin(row->state, VALUE_LIST);
    while (json_next(&walk))
        json_add(row->state, walk.key);
    return walk.failed ? error_memory(row->eval->error) : row_built(row, result);
}

struct member {
    struct value key, value;
};

struct merging {
    struct json_builder builder; /* first, for row_built */
    struct buf members;
};

/* A key that the maps before this one had keeps its place. */
static bool merge_map(struct buf *members, struct json_walk walk)
{
    size_t before = members->len / sizeof(struct member);

    while (json_next(&walk)) {
        struct member *known = (struct member *)members->bytes, member = { walk.key, walk.value };
        size_t i = 0;

        while (i < before && !str_equal(value_str(known[i].key), value_str(member.key)))
            i++;
        if (i < before)
            known[i].value = member.value;
        else
            buf_add(members, &member, sizeof member);
    }
    return !walk.failed && !members->failed;
}

static inline bool merge_row(struct row *row, struct value *result)
{
    struct merging *merging = row->state;
    struct value map;

    merging->members.len = 0;
    for (size_t i = 0; i < row->expr->arg_count; i++) {
        if (!row_nested(row, i, VALUE_MAP, &map))
            return false;
        if (!merge_map(&merging->members, json_walk(row->eval->batch->arena, map)))
            return error_memory(row->eval->error);
    }

    const struct member *members = (const struct member *)merging->members.bytes;

    json_begin(&merging->builder, VALUE_MAP);
    for (size_t i = 0; i < merging->members.len / sizeof *members; i++)
        json_add_member(&merging->builder, members[i].key, members[i].value);
    return row_built(row, result);
}

static inline bool join_row(struct row *row, struct value *result)
{
    struct str separator = row->expr->arg_count > 1 ? row_str(row, 1) : STR("");
    struct value list;

    if (!row_nested(row, 0, VALUE_LIST, &list) ||
        !row_reserve(row, list.len + (separator.len > 1 ? json_length(list) * separator.len : 0)))
        return false;

    struct json_walk walk = json_walk(row->eval->batch->arena, list);
    char *to = row->next;

    for (bool first = true; json_next(&walk); first = false) {
        if (!first && separator.len)
            to = copy_padded(to, separator.bytes, separator.len);
        to = value_print(to, walk.value);
    }
    *result = row_written(row, to);
    return !walk.failed || error_memory(row->eval->error);
}

static inline bool json_row(struct row *row, struct value *result)
{
    const struct batch *batch = row->eval->batch;
    struct value text = row_arg(row, 0);
    struct error why;

    *result = text;
    if ((text.kind != VALUE_CELL && text.kind != VALUE_STRING) ||
        json_parse(batch->arena, batch->simd, value_str(text), result, &why))
        return true;
    row_reject(row, 0, "which is not JSON");
    return error_hint(row->eval->error, "%s", why.message);
}

static const struct value *list_values(struct eval *eval, const struct expr *expr)
{
    return each_row_building(eval, expr, ROW_NILS, list_row);
}

static const struct value *map_values(struct eval *eval, const struct expr *expr)
{
    return each_row_building(eval, expr, ROW_NILS, map_row);
}

static const struct value *keys_values(struct eval *eval, const struct expr *expr)
{
    return each_row_building(eval, expr, 0, keys_row);
}

static const struct value *merge_values(struct eval *eval, const struct expr *expr)
{
    struct merging merging = { 0 };
    const struct value *results = each_row(eval, expr, 0, merge_row, &merging);

    json_builder_release(&merging.builder);
    buf_release(&merging.members);
    return results;
}

static const struct value *member_values(struct eval *eval, const struct expr *expr)
{
    const struct expr *of = expr->args[0];

    if (of->function->element && expr->path.count == 1 && !expr->path.steps->key.bytes)
        return of->function->element(eval, of, expr->path.steps->index);
    return each_row(eval, expr, ROW_NILS, member_row, NULL);
}

ROW_FUNCTION(index, ROW_TEXTS)
ROW_FUNCTION(join, ROW_TEXTS)
ROW_FUNCTION(json, 0)

static const struct value *whole_rows(struct batch batch, const struct schema *schema)
{
    if (schema->names && !json_objects(&batch, schema->names, schema->width, true))
        return NULL;

    const struct value *rows = batch_rows(&batch);

    if (!rows || schema->shape == SHAPE_LINES)
        return rows;

    struct value *values = ARENA_ARRAY(batch.arena, struct value, batch.count);

    for (size_t i = 0; values && i < batch.count; i++)
        if (!json_decode(batch.arena, rows[i], &values[i]))
            return NULL;
    return values;
}

static const struct value *row_values(struct eval *eval, const struct expr *expr)
{
    return eval_checked(eval, whole_rows(*eval->batch, expr->schema));
}

const struct function row_function = { .values = row_values };
const struct function list_function = { .values = list_values };
const struct function map_function = { .values = map_values };
const struct function member_function = { .values = member_values };
const struct function index_function = { .values = index_values };

const struct function nested_functions[] = {
    { { "join",
        "join(list, [separator])",
        "The elements of a list as one text.",
        { { "i[tea 7] | select join([A, B], \"/\")", "tea/7\n" } },
        1,
        2 },
      .values = join_values },
    { { "keys",
        "keys(map)",
        "The list of a map's keys, in order.",
        { { "rows '{\"a\":1,\"b\":2}' | select k = keys(_)", "{\"k\":[\"a\",\"b\"]}\n" } },
        1,
        1 },
      .values = keys_values },
    { { "merge",
        "merge(map, …)",
        "One map with the members of all. Of equal keys, the last gives the value.",
        { { "n1 | select merge({a: 1, b: 2}, {a: 3})", "{\"a\":3,\"b\":2}\n" } },
        1,
        ARGUMENTS_ANY },
      .values = merge_values },
    { { "json",
        "json(s)",
        "The value that JSON text spells. str(x) goes the other way.",
        { { "n1 | select json(\"{\\\"ms\\\": [4, 5]}\").ms[1]", "5\n" } },
        1,
        1 },
      .values = json_values },
    { .signature.name = NULL },
};
