/*
 * From a range of an Arrow array to a typed vector or to values. A list or a struct reads the range
 * of its children that it covers, and prints those values as JSON.
 */
#include "base/calendar/calendar.h"
#include "base/limits.h"
#include "batch/typed_value.h"
#include "format/arrow/read.h"
#include "format/json/json.h"

enum { VALIDITY, DATA, OFFSETS = DATA, BYTES, SIZES = BYTES }; /* an array's buffers */
enum { MOST_VALUES = 1 << 25, INLINE_VIEW_BYTES = 12 };

struct slice {
    struct arrow_records *records;
    struct arrow_array *array;
    uint64_t first;
    size_t count;
    struct arena *arena;
    const uint8_t *validity; /* from the first; NULL if no value is null */
};

static bool damaged(const struct slice *slice, const char *how)
{
    return arrow_damaged(slice->records->err, slice->records->schema->path, how);
}

static bool too_large(const struct slice *slice)
{
    return error_failed(slice->records->err, "%s has a value of more than %d MB, the limit",
                        slice->records->schema->path, LIMIT_RECORD_BYTES >> 20);
}

static void *allocate(const struct slice *slice, size_t count, size_t size)
{
    void *room = arena_alloc(slice->arena, count * size + 1);

    if (!room)
        error_memory(slice->records->err);
    return room;
}

static const char *fetch(const struct slice *slice, unsigned buffer, uint64_t first, uint64_t count,
                         size_t size)
{
    return arrow_fetch(slice->records, &slice->array->buffers[buffer], first, count, size,
                       slice->arena);
}

static const char *fetch_data(const struct slice *slice)
{
    return fetch(slice, DATA, slice->first, slice->count, slice->array->field->size);
}

static const uint8_t *fetch_bits(const struct slice *slice, unsigned buffer)
{
    size_t skip = slice->first % 8, len = (skip + slice->count + 7) / 8;
    const uint8_t *bits = (const uint8_t *)fetch(slice, buffer, slice->first / 8, len, 1);
    uint8_t *moved = bits && skip ? allocate(slice, len, 1) : NULL;

    for (size_t i = 0; moved && i < len; i++)
        moved[i] = (uint8_t)(load_u64(bits + i) >> skip);
    return skip ? moved : bits;
}

static inline bool is_valid(const struct slice *slice, size_t i)
{
    return !slice->validity || slice->validity[i / 8] >> i % 8 & 1;
}

static bool slice_open(struct slice *slice)
{
    const struct arrow_array *array = slice->array;

    if (slice->first > array->length || slice->count > array->length - slice->first)
        return damaged(slice, "an array is shorter than its parent says");
    if (slice->count > MOST_VALUES)
        return too_large(slice);
    if (!array->has_nulls || !array->buffer_count)
        return true;
    slice->validity = fetch_bits(slice, VALIDITY);
    return slice->validity;
}

/* Numbers */

/* Integers of up to eight bytes, as an aligned array of 64-bit ones that may be changed. */
static int64_t *fetch_integers(const struct slice *slice, unsigned buffer, size_t count)
{
    const struct arrow_field *field = slice->array->field;
    size_t size = field->size, spare = 64 - 8 * size;
    const char *bytes = fetch(slice, buffer, slice->first, count, size);
    int64_t *integers = bytes ? allocate(slice, count, sizeof *integers) : NULL;

    if (integers && !spare)
        return memcpy(integers, bytes, count * size);
    for (size_t i = 0; integers && i < count; i++) {
        uint64_t high = load_u64(bytes + i * size) << spare;

        integers[i] = field->is_unsigned ? (int64_t)(high >> spare) : (int64_t)high >> spare;
    }
    return integers;
}

static const double *fetch_reals(const struct slice *slice)
{
    size_t size = slice->array->field->size;
    const char *bytes = fetch_data(slice);
    double *reals = bytes ? allocate(slice, slice->count, sizeof *reals) : NULL;

    for (size_t i = 0; reals && i < slice->count; i++)
        reals[i] = plain_real(bytes + i * size, size);
    return reals;
}

/* Leaves *digits NULL where one of the decimals takes more than 64 bits. */
static bool fetch_digits(const struct slice *slice, int64_t **digits)
{
    size_t size = slice->array->field->size;
    const char *bytes = fetch_data(slice);
    int64_t *words = bytes ? allocate(slice, slice->count, sizeof *words) : NULL;
    bool fit = true;

    for (size_t i = 0; words && i < slice->count; i++) {
        words[i] = (int64_t)load_u64(bytes + i * size);
        for (size_t at = sizeof *words; at < size; at += sizeof *words)
            fit &=
                (int64_t)load_u64(bytes + i * size + at) == words[i] >> 63 || !is_valid(slice, i);
    }
    *digits = fit ? words : NULL;
    return words;
}

static bool read_integers(const struct slice *slice, struct vector *vector)
{
    const struct arrow_field *field = slice->array->field;
    int64_t *integers = NULL;

    if (field->size > sizeof *integers) {
        bool ok = fetch_digits(slice, &integers);

        vector->integers = integers;
        return ok;
    }
    integers = fetch_integers(slice, DATA, slice->count);
    vector->integers = integers;
    for (size_t i = 0; integers && field->tag == ARROW_DATE && i < slice->count; i++)
        integers[i] =
            field->size == 4 ? integers[i] * DAY : floor_multiple(integers[i] / 1000, DAY);
    for (size_t i = 0; integers && field->is_unsigned && i < slice->count; i++)
        if (integers[i] < 0 && is_valid(slice, i))
            vector->integers = NULL;
    return integers;
}

static bool read_codes(const struct slice *slice, struct vector *vector)
{
    static const struct value none = { .bytes = value_no_text, .kind = VALUE_NIL };
    const struct arrow_dictionary *dictionary =
        &slice->records->dictionaries[slice->array->field->dictionary];
    const int64_t *indices = fetch_integers(slice, DATA, slice->count);
    uint32_t *codes = indices ? allocate(slice, slice->count, sizeof *codes) : NULL;
    bool outside = false;

    for (size_t i = 0; codes && i < slice->count; i++) {
        outside |= is_valid(slice, i) & ((uint64_t)indices[i] >= dictionary->count);
        codes[i] = (uint32_t)(is_valid(slice, i) ? (uint64_t)indices[i] : dictionary->count);
    }
    *vector = (struct vector){ VECTOR_DICTIONARY, .codes = codes,
                               .entries = dictionary->count
                                              ? (const struct value *)dictionary->entries.bytes
                                              : &none,
                               .entry_count = dictionary->count + 1 };
    return codes && (!outside || damaged(slice, "an index lies outside its dictionary"));
}

/* Leaves the vector with no data where none holds these values. */
static bool read_vector(const struct slice *slice, struct vector *vector)
{
    if (slice->array->field->is_encoded)
        return read_codes(slice, vector);
    *vector = vector_of_declared(slice->array->field->type);
    vector->validity = slice->validity;
    if (vector->type != VECTOR_DOUBLE)
        return !vector->type || read_integers(slice, vector);
    vector->reals = fetch_reals(slice);
    return vector->reals;
}

/* Values of one size */

static bool read_wide_number(struct arena *arena, const struct arrow_field *field,
                             const char *bytes, struct value *value)
{
    char digits[WIDE_DECIMAL_BYTES] = { 0 };
    size_t len = field->size + field->is_unsigned;

    for (size_t i = 0; i < field->size; i++)
        digits[len - 1 - i] = bytes[i];
    return value_of_wide_decimal(arena, (struct str){ digits, len }, field->type->scale, value);
}

static bool read_fixed(const struct slice *slice, struct value *out)
{
    const struct arrow_field *field = slice->array->field;
    const char *bytes = fetch_data(slice);

    for (size_t i = 0; bytes && i < slice->count; i++) {
        struct str plain = { bytes + i * field->size, field->size };
        bool ok = true;

        if (field->type->kind == DECLARED_BINARY)
            out[i] = value_of_text(VALUE_STRING, plain);
        else if (field->type->kind == DECLARED_UUID)
            ok = value_of_uuid(slice->arena, plain, &out[i]);
        else
            ok = read_wide_number(slice->arena, field, plain.bytes, &out[i]);
        if (!ok)
            return error_memory(slice->records->err);
    }
    return bytes;
}

static bool read_booleans(const struct slice *slice, struct value *out)
{
    const uint8_t *bits = fetch_bits(slice, DATA);

    for (size_t i = 0; bits && i < slice->count; i++)
        out[i] = value_bool(bits[i / 8] >> i % 8 & 1);
    return bits;
}

static bool read_times_of_day(const struct slice *slice, struct value *out)
{
    unsigned scale = slice->array->field->type->scale;
    const int64_t *units = fetch_integers(slice, DATA, slice->count);

    for (size_t i = 0; units && i < slice->count; i++) {
        if (!is_valid(slice, i))
            continue;
        if (units[i] < 0 || units[i] > DAY * integer_powers_of_ten[scale])
            return damaged(slice, "a time lies outside the day");
        if (!value_of_time_of_day(slice->arena, units[i], scale, &out[i]))
            return error_memory(slice->records->err);
    }
    return units;
}

/* Text */

/* Gives count + 1 offsets, which start from no less than 0 and never fall. */
static const int64_t *fetch_offsets(const struct slice *slice)
{
    const int64_t *offsets = fetch_integers(slice, OFFSETS, slice->count + 1);
    bool falls = offsets && offsets[0] < 0;

    for (size_t i = 0; offsets && i < slice->count; i++)
        falls |= offsets[i + 1] < offsets[i];
    return !falls || damaged(slice, "offsets are out of order") ? offsets : NULL;
}

static bool read_strings(const struct slice *slice, struct value *out)
{
    const int64_t *offsets = fetch_offsets(slice);
    const char *bytes = offsets ? fetch(slice, BYTES, (uint64_t)offsets[0],
                                        (uint64_t)(offsets[slice->count] - offsets[0]), 1)
                                : NULL;

    for (size_t i = 0; bytes && i < slice->count; i++) {
        struct str text = { bytes + (offsets[i] - offsets[0]),
                            (size_t)(offsets[i + 1] - offsets[i]) };

        if (UNLIKELY(text.len > LIMIT_RECORD_BYTES))
            return too_large(slice);
        out[i] = value_of_text(VALUE_STRING, text);
    }
    return bytes;
}

/* A view holds a short string itself, and else points into one of the array's further buffers. */
static bool read_views(const struct slice *slice, struct value *out)
{
    struct arrow_array *array = slice->array;
    const char *views = fetch_data(slice);

    for (size_t i = 0; views && i < slice->count; i++) {
        struct {
            uint32_t length, prefix, buffer, offset;
        } view;

        memcpy(&view, views + i * sizeof view, sizeof view);
        if (!is_valid(slice, i))
            continue;

        struct str text = { views + i * sizeof view + sizeof view.length, view.length };

        if (view.length > INLINE_VIEW_BYTES) {
            if (view.buffer >= array->buffer_count - BYTES)
                return damaged(slice, "a view has no buffer");

            struct arrow_buffer *buffer = &array->buffers[BYTES + view.buffer];

            if (!buffer->loaded && !arrow_load(slice->records, buffer))
                return false;
            if ((uint64_t)view.offset + view.length > buffer->length)
                return damaged(slice, "a view lies outside its buffer");
            text.bytes = buffer->loaded + view.offset;
        }
        if (UNLIKELY(text.len > LIMIT_RECORD_BYTES))
            return too_large(slice);
        out[i] = value_of_text(VALUE_STRING, text);
    }
    return views;
}

static bool parse_json(const struct slice *slice, struct value *values)
{
    const struct arrow_records *records = slice->records;
    struct error why;

    for (size_t i = 0; i < slice->count; i++)
        if (is_valid(slice, i) && !json_parse(slice->arena, records->context->simd,
                                              value_str(values[i]), &values[i], &why))
            return error_failed(records->err, "%s has a column that is to hold JSON: %s",
                                records->schema->path, why.message);
    return true;
}

/* Nesting */

static const struct value *read_values(struct slice slice);

static const struct value *read_child(const struct slice *parent, struct arrow_array *child,
                                      int64_t first, int64_t end)
{
    return read_values((struct slice){ parent->records, child, (uint64_t)first,
                                       (size_t)(end - first), parent->arena });
}

/* List i has the items from starts[i] to ends[i], and all lie from `least` to `most`. */
struct extents {
    const int64_t *starts, *ends;
    int64_t least, most;
};

static bool find_view_extents(const struct slice *slice, struct extents *extents)
{
    int64_t *starts = fetch_integers(slice, OFFSETS, slice->count);
    int64_t *ends = starts ? fetch_integers(slice, SIZES, slice->count) : NULL;

    *extents = (struct extents){ starts, ends, INT64_MAX, 0 };
    for (size_t i = 0; ends && i < slice->count; i++) {
        if (!is_valid(slice, i))
            continue;
        if (starts[i] < 0 || ends[i] < 0 || __builtin_add_overflow(starts[i], ends[i], &ends[i]))
            return damaged(slice, "a list has an impossible size");
        extents->least = starts[i] < extents->least ? starts[i] : extents->least;
        extents->most = ends[i] > extents->most ? ends[i] : extents->most;
    }
    extents->least = extents->least > extents->most ? 0 : extents->least;
    return ends;
}

static const int64_t *fixed_offsets(const struct slice *slice)
{
    size_t size = slice->array->field->size;

    if (size && slice->first + slice->count > slice->array->children->length / size) {
        damaged(slice, "an array is shorter than its parent says");
        return NULL;
    }

    int64_t *offsets = allocate(slice, slice->count + 1, sizeof *offsets);

    for (size_t i = 0; offsets && i <= slice->count; i++)
        offsets[i] = (int64_t)((slice->first + i) * size);
    return offsets;
}

static bool find_extents(const struct slice *slice, struct extents *extents)
{
    enum arrow_type tag = slice->array->field->tag;

    if (tag == ARROW_LIST_VIEW || tag == ARROW_LARGE_LIST_VIEW)
        return find_view_extents(slice, extents);

    const int64_t *offsets = tag == ARROW_FIXED_LIST ? fixed_offsets(slice) : fetch_offsets(slice);

    if (offsets)
        *extents = (struct extents){ offsets, offsets + 1, offsets[0], offsets[slice->count] };
    return offsets;
}

/* JSON's keys are strings, so any other key becomes a string of its JSON. */
static bool print_key(struct buf *json, struct arena *arena, struct value key)
{
    size_t start = json->len;

    json_print(json, key);
    if (json->failed || json->bytes[start] == '"')
        return true;

    struct str text = arena_str(arena, str_after(buf_str(json), start));

    json->len = start;
    if (text.bytes)
        json_print_string(json, text);
    return text.bytes;
}

/* Views and dictionaries repeat what they point to, so the sum of a range's text is limited too. */
static bool keep_json(const struct slice *slice, struct buf *json, size_t *total, struct value *out)
{
    *total += json->len;
    if (json->len > LIMIT_RECORD_BYTES || *total > 4 * (size_t)LIMIT_RECORD_BYTES)
        return too_large(slice);

    struct str text = arena_str(slice->arena, buf_str(json));

    json->len = 0;
    if (json->failed || !text.bytes)
        return error_memory(slice->records->err);
    *out = value_of_text(*text.bytes == '[' ? VALUE_LIST : VALUE_MAP, text);
    return true;
}

static bool read_lists(const struct slice *slice, struct buf *json, struct value *out)
{
    bool is_map = slice->array->field->tag == ARROW_MAP;
    struct arrow_array *child = slice->array->children;
    struct extents extents = { 0 };
    size_t total = 0;

    if (!find_extents(slice, &extents))
        return false;

    const struct value *items =
        read_child(slice, is_map ? &child->children[1] : child, extents.least, extents.most);
    const struct value *keys =
        items && is_map ? read_child(slice, child->children, extents.least, extents.most) : items;

    for (size_t i = 0; keys && i < slice->count; i++) {
        if (!is_valid(slice, i))
            continue;
        buf_add_byte(json, is_map ? '{' : '[');
        for (int64_t at = extents.starts[i];
             at < extents.ends[i] && json->len <= LIMIT_RECORD_BYTES; at++) {
            buf_add(json, ",", at > extents.starts[i]);
            if (is_map && !print_key(json, slice->arena, keys[at - extents.least]))
                return error_memory(slice->records->err);
            buf_add(json, ":", is_map);
            json_print(json, items[at - extents.least]);
        }
        buf_add_byte(json, is_map ? '}' : ']');
        if (!keep_json(slice, json, &total, &out[i]))
            return false;
    }
    return keys;
}

static bool read_structs(const struct slice *slice, struct buf *json, struct value *out)
{
    const struct declared_type *type = slice->array->field->type;
    const struct value **fields = allocate(slice, type->child_count, sizeof(struct value *));
    size_t total = 0;

    for (size_t f = 0; fields && f < type->child_count; f++) {
        fields[f] = read_child(slice, &slice->array->children[f], (int64_t)slice->first,
                               (int64_t)(slice->first + slice->count));
        if (!fields[f])
            return false;
    }
    for (size_t i = 0; fields && i < slice->count; i++) {
        if (!is_valid(slice, i))
            continue;
        buf_add_byte(json, '{');
        for (size_t f = 0; f < type->child_count && json->len <= LIMIT_RECORD_BYTES; f++) {
            buf_add(json, ",", f > 0);
            json_print_string(json, type->children[f].name);
            buf_add_byte(json, ':');
            json_print(json, fields[f][i]);
        }
        buf_add_byte(json, '}');
        if (!keep_json(slice, json, &total, &out[i]))
            return false;
    }
    return fields;
}

/* Any array */

/* What is null may be left unset. */
static bool read_valid(const struct slice *slice, struct value *out)
{
    const struct arrow_field *field = slice->array->field;
    struct buf json = { 0 };
    bool ok;

    switch (field->type->kind) {
    case DECLARED_NULL:
        for (size_t i = 0; i < slice->count; i++)
            out[i] = value_nil();
        return true;
    case DECLARED_BOOLEAN:
        return read_booleans(slice, out);
    case DECLARED_TIME:
        return read_times_of_day(slice, out);
    case DECLARED_LIST:
    case DECLARED_MAP:
    case DECLARED_STRUCT:
        ok = (field->tag == ARROW_STRUCT ? read_structs : read_lists)(slice, &json, out);
        buf_release(&json);
        return ok;
    default:
        if (field->tag == ARROW_UTF8_VIEW || field->tag == ARROW_BINARY_VIEW)
            ok = read_views(slice, out);
        else
            ok = slice->array->buffer_count > BYTES ? read_strings(slice, out)
                                                    : read_fixed(slice, out);
        return ok && (field->type->kind != DECLARED_JSON || parse_json(slice, out));
    }
}

static bool read_column(struct slice *slice, struct column *column)
{
    struct vector vector = { 0 };

    if (!slice_open(slice) || !read_vector(slice, &vector))
        return false;
    if (vector.data) {
        *column = (struct column){ .reader = typed_vector_reader(vector, slice->arena) };
        return column->reader || error_memory(slice->records->err);
    }

    struct value *values = allocate(slice, slice->count, sizeof *values);

    if (!values || !read_valid(slice, values))
        return false;
    for (size_t i = 0; slice->validity && i < slice->count; i++)
        values[i] = is_valid(slice, i) ? values[i] : value_nil();
    *column = (struct column){ values };
    return true;
}

static const struct value *read_values(struct slice slice)
{
    static const struct value none[1];
    struct batch batch = { slice.arena, slice.records->context->simd, slice.count };
    struct column column;

    if (!slice.count) /* an empty array may have no offsets at all */
        return none;
    if (!context_check(slice.records->context, slice.records->err) || !read_column(&slice, &column))
        return NULL;

    const struct value *values = batch_resolve(&batch, &column);

    if (!values)
        error_memory(slice.records->err);
    return values;
}

bool arrow_read_rows(struct arrow_records *records, const bool *needed, uint64_t first,
                     size_t count, struct batch *batch)
{
    const struct arrow_schema *schema = records->schema;
    size_t width = schema->root.child_count;
    struct column *columns = ARENA_ARRAY(batch->arena, struct column, width + 1);

    if (!columns)
        return error_memory(records->err);
    for (size_t i = 0; i < width; i++) {
        struct slice slice = { records, &records->root.children[i], first, count, batch->arena };

        columns[i] = column_missing();
        if (!needed[i])
            continue;
        if (slice.array->field->refuse)
            return error_failed(records->err, "%s: column %.*s is %s, which weir cannot read",
                                schema->path, STR_ARG(schema->names[i]),
                                slice.array->field->refuse) ||
                   error_hint(records->err, "leave it out with drop");
        if (!read_column(&slice, &columns[i]))
            return false;
    }
    batch_set_columns(batch, columns, width, count);
    return true;
}

/* Dictionaries */

static bool add_entries(struct arrow_records *records, struct arrow_dictionary *dictionary,
                        const struct arrow_field *field)
{
    struct flat_table from = records->message->header;

    if (!arrow_records_open(records, flat_table(from, DICTIONARY_DATA), field, 1))
        return false;

    struct slice slice = { records, records->root.children, 0, records->root.length,
                           records->arena };
    const struct value *values = read_values(slice);

    if (!values)
        return false;
    if (!flat_integer(from, DICTIONARY_IS_DELTA, 1, 0))
        arrow_dictionary_release(dictionary);
    if (slice.count > INT32_MAX - dictionary->count)
        return damaged(&slice, "a dictionary has too many entries");
    values = values_copy(&dictionary->arena, values, slice.count);

    struct buf *entries = &dictionary->entries;
    struct value nil = value_nil();

    entries->len = dictionary->count * sizeof nil;
    if (values)
        buf_add(entries, values, slice.count * sizeof nil);
    buf_add(entries, &nil, sizeof nil);
    if (!values || entries->failed)
        return error_memory(records->err);
    dictionary->count += slice.count;
    return true;
}

/* Several fields may share an id, and each then keeps the entries. */
bool arrow_read_dictionary(struct arrow_records *records, struct arrow_dictionary *dictionaries)
{
    const struct arrow_schema *schema = records->schema;
    int64_t id = flat_integer(records->message->header, DICTIONARY_ID, 8, 0);

    for (size_t i = 0; i < schema->dictionary_count; i++) {
        const struct arrow_field *field = schema->dictionaries[i].values;

        if (schema->dictionaries[i].id == id && !field->refuse &&
            !add_entries(records, &dictionaries[i], field))
            return false;
    }
    return true;
}

void arrow_dictionary_release(struct arrow_dictionary *dictionary)
{
    arena_release(&dictionary->arena);
    buf_release(&dictionary->entries);
    dictionary->count = 0;
}
