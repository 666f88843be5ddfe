#include "base/simd/lanes.h"
#include "batch/coerce.h"
#include "format/edn/edn.h"
#include "format/json/json.h"
#include "format/json/scan.h"

#include <math.h>

enum { ESCAPE_MAX = 6 };

static size_t room_for(struct value value)
{
    return (size_t)value.len * ESCAPE_MAX + NUMBER_TEXT_MAX;
}

static char *put_escape(char *to, unsigned char byte)
{
    static const char letters[128] = { ['"'] = '"',  ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f',
                                       ['\n'] = 'n', ['\r'] = 'r',  ['\t'] = 't' };

    *to++ = '\\';
    if (letters[byte]) {
        *to++ = letters[byte];
        return to;
    }
    memcpy(to, "u00", 3);
    to[3] = "01"[byte >> 4];
    to[4] = "0123456789abcdef"[byte & 15];
    return to + 5;
}

/* Both places are padded. */
static ALWAYS_INLINE char *put_string(char *to, struct str text)
{
    *to++ = '"';
    for (;;) {
        size_t plain = copy_until(to, text, json_needs_escape);

        to += plain;
        if (LIKELY(plain == text.len))
            break;
        to = put_escape(to, (unsigned char)text.bytes[plain]);
        text = str_after(text, plain + 1);
    }
    *to++ = '"';
    return to;
}

/* A cell that JSON does not spell as it is. */
static char *put_exported(char *to, struct value cell)
{
    struct value value = value_export(cell);

    if (value.kind != VALUE_STRING && json_is_number(value_str(cell)) &&
        !memchr(cell.bytes, '.', cell.len))
        return value_print(to, cell);
    return value_has_text(value) ? put_string(to, value_str(value)) : value_print(to, value);
}

static ALWAYS_INLINE char *put_value(char *to, struct value value)
{
    if (value_is_nil(value)) {
        memcpy(to, "null", 4);
        return to + 4;
    }
    switch (value.kind) {
    case VALUE_CELL:
    case VALUE_NUMERAL:
        if (!(value.flags & VALUE_DECIMAL_COMMA) && json_is_number(value_str(value)))
            return value_print(to, value);
        return is_letter(value.bytes[0]) ? put_string(to, value_str(value))
                                         : put_exported(to, value);
    case VALUE_STRING:
    case VALUE_SKETCH:
        return put_string(to, value_str(value));
    case VALUE_REAL:
        if (isfinite(value.real))
            return value_print(to, value);
        return stpcpy(to, isnan(value.real) ? "null" : value.real < 0 ? "\"-Inf\"" : "\"Inf\"");
    case VALUE_DATE:
    case VALUE_TIME:
    case VALUE_LOCAL_TIME:
        *to = '"';
        to = value_print(to + 1, value);
        *to = '"';
        return to + 1;
    default:
        return value_print(to, value);
    }
}

void json_print(struct buf *out, struct value value)
{
    char *room = buf_reserve(out, room_for(value));

    if (room)
        out->len += (size_t)(put_value(room, value) - room);
}

/* Text need not be padded: it is first copied past the end of what will be written. */
void json_print_string(struct buf *out, struct str text)
{
    size_t most = text.len * ESCAPE_MAX + NUMBER_TEXT_MAX;
    char *room = buf_reserve(out, most + text.len);

    if (!room)
        return;
    if (text.len)
        memcpy(room + most, text.bytes, text.len);
    out->len += (size_t)(put_string(room, (struct str){ room + most, text.len }) - room);
}

bool json_encode(struct arena *arena, struct value value, struct value *row)
{
    if (value.kind == VALUE_MAP || value.kind == VALUE_LIST) {
        *row = value;
        row->kind = VALUE_CELL;
        return true;
    }

    char *text = arena_alloc(arena, room_for(value));

    if (!text)
        return false;
    *row = value_cell(str_between(text, put_value(text, value)));
    arena_trim(arena, text + row->len);
    return !(value.flags & VALUE_EDN_TWIN) || edn_attach(arena, row, value_edn_twin(value));
}

/* Lists and maps */

void json_begin(struct json_builder *builder, enum value_kind list_or_map)
{
    builder->json.len = builder->edn.len = 0;
    builder->map = list_or_map == VALUE_MAP;
    builder->twinned = false;
    buf_add_byte(&builder->json, builder->map ? '{' : '[');
}

/* The first part that has a twin starts the whole's: all before it is spelled as by default. */
static __attribute__((noinline)) void add_twin(struct json_builder *builder, struct value key,
                                               struct value value)
{
    struct buf *edn = &builder->edn;

    if (!builder->twinned) {
        buf_reserve(&builder->json, 1);
        edn_print_json(edn, buf_str(&builder->json));
        builder->twinned = true;
    }
    if (edn->len > 1)
        buf_add_text(edn, builder->map ? ", " : " ");
    if (builder->map) {
        edn_print_key(edn, key);
        buf_add_byte(edn, ' ');
    }
    edn_print(edn, value);
}

void json_add_member(struct json_builder *builder, struct value key, struct value value)
{
    if (UNLIKELY(builder->twinned || (key.flags | value.flags) & VALUE_EDN_TWIN))
        add_twin(builder, key, value);

    struct number_text spelled;
    char *room = buf_reserve(&builder->json, room_for(key) + room_for(value)), *to = room;

    if (!room)
        return;
    *to = ',';
    to += builder->json.len > 1;
    if (builder->map) {
        to = put_string(to, value_text(key, &spelled));
        *to++ = ':';
    }
    builder->json.len += (size_t)(put_value(to, value) - room);
}

void json_add(struct json_builder *builder, struct value item)
{
    json_add_member(builder, value_missing(), item);
}

bool json_end(struct json_builder *builder, struct arena *arena, struct value *made)
{
    char closer = builder->map ? '}' : ']';

    buf_add_byte(&builder->json, closer);
    if (builder->twinned)
        buf_add_byte(&builder->edn, closer);
    if (builder->json.failed || builder->edn.failed)
        return false;
    *made = value_of_text(builder->map ? VALUE_MAP : VALUE_LIST, buf_str(&builder->json));
    if (builder->twinned)
        return edn_attach(arena, made, buf_str(&builder->edn));
    made->bytes = arena_str(arena, value_str(*made)).bytes;
    return made->bytes;
}

void json_builder_release(struct json_builder *builder)
{
    buf_release(&builder->json);
    buf_release(&builder->edn);
}

/* Columns as objects */

struct member {
    struct str name, label; /* padded; the label is "name": */
    const struct value *values;
};

static bool objects_with_twins(struct batch *batch, const struct member *members, size_t width,
                               bool missing_as_null)
{
    struct value *rows = ARENA_ARRAY(batch->arena, struct value, batch->count);
    struct json_builder builder = { 0 };
    bool ok = rows;

    for (size_t row = 0; ok && row < batch->count; row++) {
        json_begin(&builder, VALUE_MAP);
        for (size_t i = 0; i < width; i++)
            if (missing_as_null || members[i].values[row].kind != VALUE_MISSING)
                json_add_member(&builder, value_of_text(VALUE_STRING, members[i].name),
                                members[i].values[row]);
        ok = json_end(&builder, batch->arena, &rows[row]);
        rows[row].kind = VALUE_CELL;
    }
    json_builder_release(&builder);
    if (ok)
        batch_replace_rows(batch, rows);
    return ok;
}

static struct str label_of(struct arena *arena, struct str name)
{
    char *label = arena_alloc(arena, name.len * ESCAPE_MAX + NUMBER_TEXT_MAX);

    if (!name.bytes || !label)
        return (struct str){ 0 };

    char *end = put_string(label, name);

    *end++ = ':';
    return str_between(label, end);
}

bool json_objects(struct batch *batch, const struct str *names, size_t width, bool missing_as_null)
{
    struct member *members = ARENA_ARRAY(batch->arena, struct member, width);
    size_t room = 3 * batch->count;
    unsigned flags = 0;

    if (!members)
        return false;
    for (size_t i = 0; i < width; i++) {
        struct str name = arena_str(batch->arena, names[i]);

        members[i] = (struct member){ name, label_of(batch->arena, name), batch_column(batch, i) };
        if (!members[i].label.bytes || !members[i].values)
            return false;
        for (size_t row = 0; row < batch->count; row++) {
            room += members[i].label.len + room_for(members[i].values[row]);
            flags |= members[i].values[row].flags;
        }
    }
    if (flags & VALUE_EDN_TWIN)
        return objects_with_twins(batch, members, width, missing_as_null);

    char *text = arena_alloc(batch->arena, room), *to = text;

    if (!text)
        return false;
    for (size_t row = 0; row < batch->count; row++) {
        *to++ = '{';
        for (size_t i = 0; i < width; i++) {
            struct value value = members[i].values[row];

            if (value.kind == VALUE_MISSING && !missing_as_null)
                continue;
            to = put_value(copy_padded(to, members[i].label.bytes, members[i].label.len), value);
            *to++ = ',';
        }
        to -= to[-1] == ',';
        *to++ = '}';
        *to++ = '\n';
    }
    arena_trim(batch->arena, to);
    batch_replace_text(batch, str_between(text, to));
    return true;
}
