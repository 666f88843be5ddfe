/*
 * Record assembly, as in the Dremel paper. Each leaf of a column has a cursor on its slots. The
 * levels of a field's first leaf say whether the field is null or empty, and where a list ends.
 */
#include "format/json/json.h"
#include "format/parquet/read/column.h"

#include <math.h>

struct cursor {
    struct page_window *window;
    struct page *page; /* NULL at the end of the chunk */
    uint32_t slot;
};

struct assembly {
    struct cursor *cursors; /* of the column's leaves */
    size_t first_leaf;
    struct buf json;
    struct arena *arena;
};

static struct cursor *cursor_of(const struct assembly *assembly, const struct parquet_field *field)
{
    return &assembly->cursors[field->first_leaf - assembly->first_leaf];
}

static bool seek(struct cursor *cursor, uint64_t row)
{
    struct page *page = window_find(cursor->window, row);

    if (!page || !window_load(cursor->window, page))
        return false;
    cursor->page = page;
    cursor->slot = (uint32_t)(row - page->first_row);
    if (page->row_slots)
        cursor->slot = page->row_slots[cursor->slot];
    return true;
}

static bool check_slot(const struct cursor *cursor)
{
    return (cursor->page && cursor->slot < cursor->page->header.count) ||
           window_damaged(cursor->window, "the levels", "disagree");
}

/* Only in a repeated leaf can a row go on in the next page. */
static bool advance(struct cursor *cursor)
{
    if (!check_slot(cursor))
        return false;
    cursor->slot++;
    while (cursor->page && cursor->page->repetitions &&
           cursor->slot == cursor->page->header.count) {
        cursor->slot = 0;
        if (!window_next(cursor->window, &cursor->page) ||
            (cursor->page && !window_load(cursor->window, cursor->page)))
            return false;
    }
    return true;
}

static unsigned definition_at(const struct cursor *cursor)
{
    const struct page *page = cursor->page;

    if (page->definitions)
        return page->definitions[cursor->slot];
    return cursor->window->leaf->definition -
           (page_index(page, cursor->slot) == page->values->count);
}

static unsigned repetition_at(const struct cursor *cursor)
{
    return cursor->page ? cursor->page->repetitions[cursor->slot] : 0;
}

/* A field that is null or empty takes one slot in each of its leaves. */
static bool print_absent(struct assembly *assembly, const struct parquet_field *field,
                         const char *json)
{
    buf_add_text(&assembly->json, json);
    for (size_t i = 0; i < field->leaf_count; i++)
        if (!advance(cursor_of(assembly, field) + i))
            return false;
    return true;
}

static bool print_leaf(struct assembly *assembly, struct cursor *cursor)
{
    const struct page *page = cursor->page;
    struct str plain = plain_value(page->values, page_index(page, cursor->slot));
    struct value value;

    if (!convert_value(cursor->window, plain, assembly->arena, &value))
        return false;
    if (value.kind == VALUE_REAL && isinf(value.real)) /* JSON has no such number */
        value = value_nil();
    json_print(&assembly->json, value);
    return advance(cursor);
}

static bool print_field(struct assembly *assembly, const struct parquet_field *field);

/* JSON's keys are strings, so any other key becomes a string of its JSON. */
static bool print_key(struct assembly *assembly, const struct parquet_field *key)
{
    struct buf *json = &assembly->json;
    size_t start = json->len;

    if (!print_field(assembly, key))
        return false;
    if (json->failed || json->bytes[start] == '"')
        return true;

    struct str text = arena_str(assembly->arena, str_after(buf_str(json), start));

    if (!text.bytes)
        return error_memory(assembly->cursors->window->source->error);
    json->len = start;
    json_print_string(json, text);
    return true;
}

static bool print_items(struct assembly *assembly, const struct parquet_field *field)
{
    const struct cursor *cursor = cursor_of(assembly, field);
    bool is_map = field->declared->kind == DECLARED_MAP;
    char separator = is_map ? '{' : '[';

    do {
        buf_add_byte(&assembly->json, separator);
        separator = ',';
        if (is_map && !print_key(assembly, field->children))
            return false;
        if (is_map)
            buf_add_byte(&assembly->json, ':');
        if (!print_field(assembly, field->children + is_map))
            return false;
    } while (repetition_at(cursor) >= field->repetition);
    buf_add_byte(&assembly->json, is_map ? '}' : ']');
    return true;
}

static bool print_struct(struct assembly *assembly, const struct parquet_field *field)
{
    for (size_t i = 0; i < field->declared->child_count; i++) {
        buf_add_byte(&assembly->json, i ? ',' : '{');
        json_print_string(&assembly->json, field->declared->children[i].name);
        buf_add_byte(&assembly->json, ':');
        if (!print_field(assembly, &field->children[i]))
            return false;
    }
    buf_add_byte(&assembly->json, '}');
    return true;
}

static bool print_field(struct assembly *assembly, const struct parquet_field *field)
{
    struct cursor *cursor = cursor_of(assembly, field);
    enum declared_kind kind = field->declared->kind;

    if (!check_slot(cursor))
        return false;
    if (assembly->json.len > LIMIT_RECORD_BYTES)
        return error_failed(cursor->window->source->error,
                            "%s: a value of column %.*s has more than %d MB, the limit",
                            cursor->window->source->bytes->name,
                            STR_ARG(cursor->window->leaf->name), LIMIT_RECORD_BYTES >> 20);

    unsigned definition = definition_at(cursor);

    if (definition < field->definition)
        return print_absent(assembly, field, "null");
    if (!field->children)
        return print_leaf(assembly, cursor);
    if (kind == DECLARED_STRUCT)
        return print_struct(assembly, field);
    if (definition == field->definition)
        return print_absent(assembly, field, kind == DECLARED_MAP ? "{}" : "[]");
    return print_items(assembly, field);
}

static bool assemble_row(struct assembly *assembly, const struct parquet_field *column,
                         uint64_t row, struct value *value)
{
    struct buf *json = &assembly->json;

    json->len = 0;
    for (size_t i = 0; i < column->leaf_count; i++)
        if (!seek(&assembly->cursors[i], row))
            return false;
    if (!print_field(assembly, column))
        return false;

    struct str text = arena_str(assembly->arena, buf_str(json));

    if (json->failed || !text.bytes)
        return error_memory(assembly->cursors->window->source->error);
    *value = *text.bytes == 'n' ? value_nil()
                                : value_of_text(*text.bytes == '[' ? VALUE_LIST : VALUE_MAP, text);
    return true;
}

bool nested_values(struct page_window *windows, const struct parquet_field *column,
                   struct wanted_rows rows, struct arena *arena, struct value *out)
{
    struct page_window *first = &windows[column->first_leaf];
    struct assembly assembly = { ARENA_ARRAY(arena, struct cursor, column->leaf_count),
                                 column->first_leaf, .arena = arena };
    bool ok = true;

    if (!assembly.cursors)
        return error_memory(first->source->error);
    for (size_t i = 0; i < column->leaf_count; i++) {
        if (first[i].leaf->is_variant)
            return error_failed(first->source->error,
                                "%s: column %.*s has the type VARIANT, which weir cannot read",
                                first->source->bytes->name, STR_ARG(first->leaf->name));
        assembly.cursors[i] = (struct cursor){ first + i };
    }
    for (size_t i = 0; ok && i < rows.count; i++)
        ok = assemble_row(&assembly, column, wanted_row(rows, i), &out[i]);
    buf_release(&assembly.json);
    return ok;
}
