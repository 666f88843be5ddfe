#include "format/parquet/arrow_schema.h"

#include "base/codec/base64.h"
#include "format/arrow/read.h"
#include "format/parquet/spec.h"
#include "format/typed/encoder.h"

#define ARROW_SCHEMA_KEY "ARROW:schema"

enum { KEY_VALUE_KEY = 1, KEY_VALUE_VALUE };
enum { MILLISECOND_SCALE = 3 };

/* Categories that have no order are whatever a chunk's dictionary holds, so codes may be wide. */
static const struct categories unordered = { .bits = 32 };

static bool needs_arrow_schema(const struct declared_type *type)
{
    for (size_t i = 0; i < type->child_count; i++)
        if (needs_arrow_schema(&type->children[i]))
            return true;
    return type->categories || (type->zone.len && !str_is(type->zone, "UTC"));
}

/* Readers take the schema at its word, so it must give each type as Parquet holds it. */
static bool make_as_stored(struct declared_type *type, struct arena *arena)
{
    struct declared_type *children =
        ARENA_ARRAY(arena, struct declared_type, type->child_count + 1);

    type->is_duration = false;
    if (type->zone.len && strchr("+-", *type->zone.bytes)) /* Polars refuses a file with +05:30 */
        type->zone = STR("");
    if (type->categories && !type->categories->is_ordered)
        type->categories = &unordered;
    if (!type->scale && (type->kind == DECLARED_TIME || type->kind == DECLARED_TIMESTAMP))
        type->scale = MILLISECOND_SCALE;
    for (size_t i = 0; children && i < type->child_count; i++) {
        children[i] = type->children[i];
        if (!make_as_stored(&children[i], arena))
            return false;
    }
    type->children = children;
    return children;
}

static void put_pair(struct thrift_out *footer, struct str key, struct str value)
{
    struct thrift_out pair = { footer->out };

    thrift_put_list(footer, FILE_KEY_VALUE_METADATA, THRIFT_STRUCT, 1);
    thrift_put_binary(&pair, KEY_VALUE_KEY, key);
    thrift_put_binary(&pair, KEY_VALUE_VALUE, value);
    thrift_end(pair);
}

void parquet_put_arrow_schema(struct thrift_out *footer, const struct declared_type *table)
{
    if (!needs_arrow_schema(table))
        return;

    struct declared_type stored = *table;
    struct arena arena = { 0 };
    struct buf message = { 0 };
    bool ok = make_as_stored(&stored, &arena);

    if (ok)
        arrow_put_schema(&message, &stored);

    char *text = ok && !message.failed ? arena_alloc(&arena, base64_length(message.len)) : NULL;

    if (text)
        put_pair(footer, STR(ARROW_SCHEMA_KEY),
                 str_between(text, base64_encode(text, buf_str(&message))));
    footer->out->failed |= !text;
    buf_release(&message);
    arena_release(&arena);
}

static struct str find_value(struct bytes_in *in, struct thrift_field list, const char *key)
{
    struct str found = STR("");
    struct thrift_field item;

    for (size_t left = thrift_list(in, list, &item); left && !in->failed; left--) {
        bool is_wanted = false;

        for (struct thrift_field field = thrift_struct(in, item); thrift_next(in, &field);) {
            if (field.id == KEY_VALUE_KEY)
                is_wanted = str_is(thrift_binary(in, field), key);
            else if (field.id == KEY_VALUE_VALUE && is_wanted)
                found = thrift_binary(in, field);
            else
                thrift_skip(in, field);
        }
    }
    return found;
}

static void adopt(struct declared_type *type, const struct declared_type *arrow)
{
    if (type->kind != arrow->kind || type->child_count != arrow->child_count)
        return;
    type->zone = type->is_instant ? arrow->zone : STR("");
    if (arrow->categories)
        type->categories = arrow->categories->is_ordered ? arrow->categories : &unordered;
    for (size_t i = 0; i < type->child_count; i++)
        adopt((struct declared_type *)&type->children[i], &arrow->children[i]);
}

bool parquet_read_arrow_schema(struct declared_type *table, struct bytes_in *in,
                               struct thrift_field list, struct arena *arena, struct error *err)
{
    struct str text = find_value(in, list, ARROW_SCHEMA_KEY);

    if (!table || !text.len)
        return true;

    char *bytes = arena_alloc(arena, text.len);

    if (!bytes)
        return error_memory(err);

    const char *end = base64_decode(bytes, text);
    struct arrow_schema schema = { "" };
    struct arrow_message message;
    struct error ignored;

    if (end && arrow_frame(&message, str_between(bytes, end), "", &ignored) == FRAMING_WHOLE &&
        message.type == ARROW_SCHEMA && arrow_read_schema(&schema, message.header, arena, &ignored))
        adopt(table, &schema.table);
    return true;
}
