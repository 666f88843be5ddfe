/* Lists and maps, which are their JSON text. */
#include "algo/hash/name_set.h"
#include "batch/value_type.h"
#include "expr/row.h"

static bool is_nested(struct value v)
{
    return v.kind == VALUE_LIST || v.kind == VALUE_MAP;
}

static bool may_spell_nested(struct value v)
{
    return v.kind == VALUE_CELL && v.len && (v.bytes[0] | 0x20) == '{';
}

static bool may_spell_json(struct value v)
{
    return (v.kind == VALUE_CELL || v.kind == VALUE_STRING) && !value_is_nil(v);
}

/* Parse the values that pass a test. *broken is the first row that is not JSON, or the count. */
static ALWAYS_INLINE const struct value *parse_those(const struct batch *batch,
                                                     const struct value *values,
                                                     bool (*test)(struct value), size_t *broken)
{
    uint32_t *selection = ARENA_ARRAY(batch->arena, uint32_t, batch->count);
    size_t count = 0;

    *broken = batch->count;
    for (size_t row = 0; selection && row < batch->count; row++) {
        selection[count] = (uint32_t)row;
        count += test(values[row]);
    }
    if (!count)
        return selection ? values : NULL;

    struct value *parsed = ARENA_ARRAY(batch->arena, struct value, batch->count);
    struct error why;

    if (!parsed)
        return NULL;
    memcpy(parsed, values, batch->count * sizeof *values);
    if (json_parse_lines(batch->arena, batch->simd, parsed, selection, count))
        return parsed;
    for (const uint32_t *row = selection; row < selection + count; row++)
        if (!json_parse(batch->arena, batch->simd, value_str(values[*row]), &parsed[*row], &why))
            *broken = min_size(*broken, *row);
    return parsed;
}

const struct value *values_parse_nested(const struct batch *batch, const struct value *values)
{
    size_t broken;

    return parse_those(batch, values, may_spell_nested, &broken);
}

static bool row_nested(struct row *row, size_t nth, enum value_kind kind, struct value *value)
{
    *value = row_arg(row, nth);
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

enum { KEYS, VALUES };

static inline bool keys_row(struct row *row, struct value *result)
{
    struct value map;

    if (!row_nested(row, 0, VALUE_MAP, &map))
        return false;

    struct json_walk walk = json_walk(row->eval->batch->arena, map);

    json_begin(row->state, VALUE_LIST);
    while (json_next(&walk))
        json_add(row->state, row->expr->function->variant == KEYS ? walk.key : walk.value);
    return walk.failed ? error_memory(row->eval->error) : row_built(row, result);
}

struct member {
    struct value key, value;
};

struct merging {
    struct json_builder builder; /* first, for row_built */
    struct name_set keys;
    struct buf members; /* one for each of the keys */
};

/* A key that has come before keeps its place. */
static bool merge_map(struct merging *merging, struct json_walk walk)
{
    struct buf *members = &merging->members;

    while (json_next(&walk)) {
        uint32_t place = name_set_add(&merging->keys, value_str(walk.key));

        if (place == NAME_SET_FAILED || members->failed)
            return false;
        if (place < members->len / sizeof(struct member))
            ((struct member *)members->bytes)[place].value = walk.value;
        else
            buf_add(members, &(struct member){ walk.key, walk.value }, sizeof(struct member));
    }
    return !walk.failed && !members->failed;
}

static inline bool merge_row(struct row *row, struct value *result)
{
    struct merging *merging = row->state;
    struct value map;

    /* To clear a table takes as long as it is large, however few keys the last row put in it. */
    if (merging->keys.table.mask > 16 * merging->keys.table.count + 1024)
        name_set_release(&merging->keys);
    key_table_clear(&merging->keys.table);
    merging->members.len = 0;
    for (size_t i = 0; i < row->expr->arg_count; i++) {
        if (!row_nested(row, i, VALUE_MAP, &map))
            return false;
        if (!merge_map(merging, json_walk(row->eval->batch->arena, map)))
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

static const struct value *json_values(struct eval *eval, const struct expr *expr)
{
    const struct batch *batch = eval->batch;
    const struct value *texts = expr_values(eval, expr->args[0]), *values;
    struct value unused;
    struct error why;
    size_t broken;

    if (!texts ||
        !(values = eval_checked(eval, parse_those(batch, texts, may_spell_json, &broken))))
        return NULL;
    if (broken == batch->count)
        return values;
    if (json_parse(batch->arena, batch->simd, value_str(texts[broken]), &unused, &why))
        return eval_checked(eval, NULL); /* it was memory that ran out */
    eval_reject(eval, expr->args[0], broken, texts[broken], "which is not JSON");
    error_set_hint(eval->error, "%s", why.message);
    return NULL;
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
    return each_row_building(eval, expr, ROW_NESTED, keys_row);
}

static const struct value *merge_values(struct eval *eval, const struct expr *expr)
{
    struct merging merging = { 0 };
    const struct value *results = each_row(eval, expr, ROW_NESTED, merge_row, &merging);

    json_builder_release(&merging.builder);
    name_set_release(&merging.keys);
    buf_release(&merging.members);
    return results;
}

static const struct value *member_values(struct eval *eval, const struct expr *expr)
{
    const struct expr *of = expr->args[0];

    if (of->function->element && expr->path.count == 1 && !expr->path.steps->key.bytes)
        return of->function->element(eval, of, expr->path.steps->index);
    return each_row(eval, expr, ROW_NILS | ROW_NESTED, member_row, NULL);
}

static inline bool type_row(struct row *row, struct value *result)
{
    struct value value = row_arg(row, 0);
    struct number number;

    value_number(value, &number);

    const char *name = value_is_nil(value) ? "nil" : value_type_name(value_type(value, number));

    if (!row_reserve(row, strlen(name)))
        return false;
    *result = row_written(row, mempcpy(row->next, name, strlen(name)));
    return true;
}

ROW_FUNCTION(type, ROW_NILS | ROW_NESTED)
ROW_FUNCTION(index, ROW_TEXTS | ROW_NESTED)
ROW_FUNCTION(join, ROW_TEXTS | ROW_NESTED)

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
        "The elements of a list, joined into one string.",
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
    { { "values",
        "values(map)",
        "The list of a map's values, in order.",
        { { "rows '{\"a\":1,\"b\":2}' | select v = values(_)", "{\"v\":[1,2]}\n" } },
        1,
        1 },
      .values = keys_values,
      .variant = VALUES },
    { { "type",
        "type(x)",
        "The type of x, as describe reports it: integer, number, date, time, text, bool, list, map "
        "or nil.",
        { { "i[7 1.5 tea] | select type(A), type(B), type(C), type([])",
            "integer\tnumber\ttext\tlist\n" } },
        1,
        1 },
      .values = type_values },
    { { "merge",
        "merge(map, …)",
        "The maps merged into one. If a key is repeated, the last value wins.",
        { { "n1 | select merge({a: 1, b: 2}, {a: 3})", "{\"a\":3,\"b\":2}\n" } },
        1,
        ARGUMENTS_ANY },
      .values = merge_values },
    { { "json",
        "json(s)",
        "Parse JSON text into a value. str(x) is the inverse.",
        { { "n1 | select json(\"{\\\"ms\\\": [4, 5]}\").ms[1]", "5\n" } },
        1,
        1 },
      .values = json_values },
    { .signature.name = NULL },
};
