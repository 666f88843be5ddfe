/*
 * Conversion goes a column at a time. A list or a struct first gathers the values of each child
 * from its JSON text, and those are then converted as a column of their own.
 */
#include "format/typed/convert.h"

#include "base/calendar/calendar.h"
#include "batch/coerce.h"
#include "batch/typed_value.h"
#include "format/json/json.h"
#include "format/typed/scalar.h"

#include <math.h>

/* A failure with no fault means that memory ran out. */
struct conversion {
    struct arena *arena;
    const struct simd *simd;
    const char *fault;
    struct value culprit;
    size_t index; /* of the culprit; on the way out, of the value that holds it */
};

static const char misfit[] = "which the type of its column cannot hold";
static const char not_utf8[] = "which is not UTF-8, as text in a typed file must be";

static bool refuse(struct conversion *conversion, const struct value *values, size_t index,
                   const char *fault)
{
    conversion->fault = fault;
    conversion->culprit = values[index];
    conversion->index = index;
    return false;
}

/* Give an empty array room for its validity, and for its words, codes or offsets. */
static bool make_room(struct array *array, size_t count)
{
    struct buf *fixed = array->layout == ARRAY_WORDS || array->layout == ARRAY_CODES
                            ? &array->data
                            : &array->offsets;
    size_t size = array->layout == ARRAY_WORDS    ? sizeof(uint64_t)
                  : array->layout == ARRAY_FIELDS ? 0
                                                  : sizeof(uint32_t);

    if (!buf_reserve(&array->valid, count) || !buf_reserve(fixed, count * size))
        return false;
    array->count = array->valid.len = count;
    fixed->len += count * size;
    return true;
}

/* Words */

struct limits {
    int64_t least, most;
};

static struct limits limits_of(const struct declared_type *type)
{
    if (type->kind == DECLARED_DECIMAL)
        return (struct limits){ 1 - integer_powers_of_ten[type->precision],
                                integer_powers_of_ten[type->precision] - 1 };
    if (type->kind == DECLARED_DATE)
        return (struct limits){ INT32_MIN, INT32_MAX };
    if (type->kind != DECLARED_INTEGER)
        return (struct limits){ INT64_MIN, INT64_MAX };

    int64_t most = INT64_MAX >> (64 - min_size(type->bits + type->is_unsigned, 64));

    return (struct limits){ type->is_unsigned ? 0 : -most - 1, most };
}

/* What is no integer or exact decimal of 64 bits goes by its digits. */
static bool word_of_digits(const struct declared_type *type, struct value v, int64_t *word)
{
    char bytes[1 + sizeof *word];
    struct limits limits = limits_of(type);

    if (!scalar_digits(v, type->scale, bytes, sizeof bytes))
        return false;
    *word = (int64_t)__builtin_bswap64(load_u64(bytes + 1));
    if (type->is_unsigned && type->bits == 64)
        return !bytes[0];
    return (int8_t)bytes[0] == *word >> 63 && *word >= limits.least && *word <= limits.most;
}

static inline bool word_of_number(const struct declared_type *type, struct limits limits,
                                  struct value v, struct number n, int64_t *word)
{
    if (type->kind == DECLARED_FLOAT) {
        /* A decimal has no negative zero. */
        double real = number_real(n);

        if (real == 0 && value_has_text(v) && *v.bytes == '-')
            real = -0.0;
        memcpy(word, &real, sizeof real);
        return true;
    }
    if (!number_is_exact(n) || n.scale > type->scale)
        return word_of_digits(type, v, word);
    return !__builtin_mul_overflow(n.integer, integer_powers_of_ten[type->scale - n.scale], word) &&
           *word >= limits.least && *word <= limits.most;
}

static bool convert_numbers(struct conversion *conversion, struct array *array,
                            const struct value *values)
{
    const struct declared_type type = *array->type;
    struct limits limits = limits_of(&type);
    struct number *numbers = ARENA_ARRAY(conversion->arena, struct number, array->count);
    int64_t *words = (int64_t *)array->data.bytes;
    char *valid = array->valid.bytes;

    if (!numbers)
        return false;

    size_t bad = values_read_numbers(conversion->simd, values, array->count, numbers);

    for (size_t i = 0, count = array->count; i < count; i++) {
        bool is_number = numbers[i].kind != NUMBER_NONE;

        valid[i] = (char)is_number;
        words[i] = 0;
        if (is_number ? !word_of_number(&type, limits, values[i], numbers[i], &words[i]) : i == bad)
            return refuse(conversion, values, i, misfit);
    }
    return true;
}

static bool word_of_other(const struct declared_type *type, struct value v, int64_t *word)
{
    struct moment moment;
    bool truth;

    switch (type->kind) {
    case DECLARED_BOOLEAN:
        if (!scalar_boolean(v, &truth))
            return false;
        *word = truth;
        return true;
    case DECLARED_DATE:
        if (!scalar_moment(v, &moment))
            return false;
        *word = moment.seconds / DAY;
        return moment.kind == NUMBER_DATE && *word == (int32_t)*word;
    case DECLARED_TIME:
        return scalar_time_of_day(v, &moment) && moment_units(moment, type->scale, word);
    case DECLARED_TIMESTAMP:
        return scalar_moment(v, &moment) && moment_units(moment, type->scale, word);
    default:
        return false;
    }
}

static bool convert_words(struct conversion *conversion, struct array *array,
                          const struct value *values)
{
    enum declared_kind kind = array->type->kind;
    int64_t *words = (int64_t *)array->data.bytes;

    if (kind == DECLARED_INTEGER || kind == DECLARED_FLOAT || kind == DECLARED_DECIMAL)
        return convert_numbers(conversion, array, values);
    for (size_t i = 0; i < array->count; i++) {
        bool valid = !value_is_nil(values[i]) && word_of_other(array->type, values[i], &words[i]);

        array->valid.bytes[i] = (char)valid;
        if (!valid && !scalar_is_null(values[i]))
            return refuse(conversion, values, i, misfit);
        words[i] = valid ? words[i] : 0;
    }
    return true;
}

static const int64_t *copy_vector(const struct vector *vector, struct array *array)
{
    int64_t *restrict words = (int64_t *)array->data.bytes;
    char *restrict valid = array->valid.bytes;
    size_t count = array->count;

    memcpy(words, vector->integers, count * sizeof *words);
    for (size_t i = 0; vector->validity && i < count; i++) {
        valid[i] = (char)vector_is_valid(vector, i);
        words[i] &= -(int64_t)valid[i];
    }
    for (size_t i = 0; vector->type == VECTOR_DATE && i < count; i++)
        words[i] /= DAY;
    return words;
}

/* Take a column as its reader has it, if that is the array's own type. This keeps NaN. */
static bool take_vector(struct batch *batch, size_t column, struct array *array)
{
    struct vector wanted = vector_of_declared(array->type), vector;

    if (!wanted.type || !batch_vector(batch, column, wanted.type, &vector) ||
        vector.scale != wanted.scale)
        return false;

    struct limits limits = limits_of(array->type);
    const int64_t *words = vector.integers;
    size_t count = array->count;
    bool fit = true;

    memset(array->valid.bytes, 1, count);
    if (vector.validity || vector.type == VECTOR_DATE)
        words = copy_vector(&vector, array);
    for (size_t i = 0; limits.least > INT64_MIN && i < count; i++)
        fit &= (words[i] >= limits.least) & (words[i] <= limits.most);
    array->borrowed = (const uint64_t *)words;
    return fit;
}

/* Bytes */

static bool add_fixed(struct buf *data, const struct declared_type *type, struct value v,
                      size_t size)
{
    char *to = buf_reserve(data, size);

    if (!to)
        return true; /* the buffer has failed */
    data->len += size;
    if (type->kind == DECLARED_DECIMAL)
        return scalar_digits(v, type->scale, to, size);
    if (type->kind == DECLARED_UUID)
        return scalar_uuid(v, to);
    if (v.len == size)
        memcpy(to, v.bytes, size);
    return v.len == size;
}

/* All the text at once is UTF-8 where each value is, unless a value starts within a character. */
static bool check_utf8(struct conversion *conversion, const struct array *array,
                       const struct value *values)
{
    const uint32_t *offsets = array_offsets(array);
    bool splits = false;

    array->data.bytes[array->data.len] = 0;
    for (size_t i = 0; i < array->count; i++)
        splits |= (array->data.bytes[offsets[i]] & 0xc0) == 0x80;
    if (!splits && str_is_utf8(buf_str(&array->data)))
        return true;

    size_t index = 0;

    while (index + 1 < array->count && str_is_utf8(array_bytes(array, index)))
        index++;
    return refuse(conversion, values, index, not_utf8);
}

static bool convert_bytes(struct conversion *conversion, struct array *array,
                          const struct value *values)
{
    const struct declared_type *type = array->type;
    uint32_t *ends = (uint32_t *)array->offsets.bytes + 1;
    char *valid = array->valid.bytes;
    size_t size = fixed_length_of(type);
    bool is_json = type->kind == DECLARED_JSON;
    struct buf data = array->data; /* a copy, which stores through `valid` cannot alias */
    size_t i = 0;

    for (size_t count = array->count; i < count; i++) {
        struct value v = values[i];
        struct number_text room;

        /* Among text, a marker is text. */
        valid[i] = (char)(v.kind > VALUE_CELL ? v.kind != VALUE_REAL || !isnan(v.real)
                                              : v.kind == VALUE_CELL && v.len);
        if (valid[i] && is_json)
            json_print(&data, v);
        else if (valid[i] && !size)
            buf_add_padded(&data, value_text(v, &room));
        else if (valid[i] && !add_fixed(&data, type, v, size))
            break;
        ends[i] = (uint32_t)data.len;
    }
    array->data = data;
    if (i < array->count)
        return refuse(conversion, values, i, misfit);
    if (!buf_reserve(&array->data, 1) || data.failed || data.len > INT32_MAX)
        return false;
    return (type->kind != DECLARED_STRING && !is_json) || check_utf8(conversion, array, values);
}

/* Codes */

static bool convert(struct conversion *conversion, struct array *array, const struct value *values,
                    size_t count);

/* Each value is an entry of its own. */
static bool convert_codes(struct conversion *conversion, struct array *array,
                          const struct value *values)
{
    uint32_t *codes = (uint32_t *)array->data.bytes;

    if (!convert(conversion, array->entries, values, array->count))
        return false;
    memcpy(array->valid.bytes, array->entries->valid.bytes, array->count);
    for (uint32_t i = 0, count = (uint32_t)array->count; i < count; i++)
        codes[i] = i;
    return true;
}

/*
 * Take a column as its reader's dictionary, unless that outweighs the rows. An entry that does not
 * convert is left for the rows to find, as none of them may have it.
 */
static bool take_dictionary(struct batch *batch, size_t column, struct array *array)
{
    struct conversion trial = { batch->arena, batch->simd };
    struct vector vector;

    /* An entry is only a value's text, which does not tell all of a JSON value. */
    if (array->type->kind == DECLARED_JSON ||
        !batch_vector(batch, column, VECTOR_DICTIONARY, &vector) ||
        !convert(&trial, array->entries, vector.entries, vector.entry_count))
        return false;

    const uint8_t *has_entry = array_valid(array->entries);
    char *restrict valid = array->valid.bytes;
    size_t count = array->count;

    memcpy(array->data.bytes, vector.codes, count * sizeof *vector.codes);
    for (size_t i = 0; i < count; i++)
        valid[i] = (char)has_entry[vector.codes[i]];

    size_t weight = array_weight(array->entries, 0, vector.entry_count);

    return weight <= count * sizeof(uint64_t) || weight <= array_weight(array, 0, count);
}

/* Nesting */

/* A key that is no string in its own type was made a string of its JSON. */
static bool read_key(struct conversion *conversion, const struct declared_type *type,
                     struct value *key)
{
    struct error ignored;

    if (type->kind >= DECLARED_DATE && type->kind <= DECLARED_UUID)
        return true;
    return json_parse(conversion->arena, conversion->simd, value_str(*key), key, &ignored) &&
           !value_is_nil(*key);
}

/* Append the values, and for a map the keys, of each container. */
static bool gather_items(struct conversion *conversion, struct array *array,
                         const struct value *values, struct buf *items, struct buf *keys)
{
    bool is_map = array->type->kind == DECLARED_MAP;
    uint32_t *ends = (uint32_t *)array->offsets.bytes + 1;

    for (size_t i = 0; i < array->count; i++) {
        struct json_walk walk = json_walk(conversion->arena, values[i]);

        array->valid.bytes[i] = (char)!scalar_is_null(values[i]);
        if (array->valid.bytes[i] && values[i].kind != (is_map ? VALUE_MAP : VALUE_LIST))
            return refuse(conversion, values, i, misfit);
        while (array->valid.bytes[i] && json_next(&walk)) {
            if (is_map && !read_key(conversion, array->type->children, &walk.key))
                return refuse(conversion, values, i, misfit);
            if (is_map)
                buf_add(keys, &walk.key, sizeof walk.key);
            buf_add(items, &walk.value, sizeof walk.value);
        }
        if (walk.failed || items->failed || keys->failed)
            return false;
        ends[i] = (uint32_t)(items->len / sizeof walk.value);
    }
    return true;
}

static bool convert_child(struct conversion *conversion, struct array *array, size_t child,
                          const struct buf *items)
{
    size_t holder = 0;

    if (convert(conversion, &array->children[child], (const struct value *)items->bytes,
                items->len / sizeof(struct value)))
        return true;
    while (conversion->fault && array_offsets(array)[holder + 1] <= conversion->index)
        holder++;
    conversion->index = holder;
    return false;
}

static bool convert_items(struct conversion *conversion, struct array *array,
                          const struct value *values)
{
    bool is_map = array->type->kind == DECLARED_MAP;
    struct buf items = { 0 }, keys = { 0 };
    bool ok = gather_items(conversion, array, values, &items, &keys) &&
              (!is_map || convert_child(conversion, array, 0, &keys)) &&
              convert_child(conversion, array, is_map, &items);

    buf_release(&items);
    buf_release(&keys);
    return ok;
}

/* Keys mostly come in the order of the fields, so the search starts after the last one found. */
static bool find_field(const struct declared_type *type, struct str name, size_t *field)
{
    for (size_t tried = 0; tried < type->child_count; tried++, ++*field) {
        *field = *field < type->child_count ? *field : 0;
        if (str_equal(type->children[*field].name, name))
            return true;
    }
    return false;
}

static bool convert_fields(struct conversion *conversion, struct array *array,
                           const struct value *values)
{
    const struct declared_type *type = array->type;
    size_t count = array->count;
    struct value *cells = (struct value *)values_repeat(conversion->arena, value_nil(),
                                                        count * type->child_count + 1);

    for (size_t i = 0; cells && i < count; i++) {
        struct json_walk walk = json_walk(conversion->arena, values[i]);

        array->valid.bytes[i] = (char)!scalar_is_null(values[i]);
        if (array->valid.bytes[i] && values[i].kind != VALUE_MAP)
            return refuse(conversion, values, i, misfit);
        for (size_t field = 0; array->valid.bytes[i] && json_next(&walk); field++) {
            if (!find_field(type, value_str(walk.key), &field))
                return refuse(conversion, values, i, misfit);
            cells[field * count + i] = walk.value;
        }
        if (walk.failed)
            return false;
    }
    for (size_t field = 0; cells && field < type->child_count; field++)
        if (!convert(conversion, &array->children[field], cells + field * count, count))
            return false;
    return cells;
}

/* Any type */

static bool convert(struct conversion *conversion, struct array *array, const struct value *values,
                    size_t count)
{
    array_clear(array);
    if (!count)
        return true;
    if (!make_room(array, count))
        return false;
    switch (array->layout) {
    case ARRAY_WORDS:
        return convert_words(conversion, array, values);
    case ARRAY_BYTES:
        return convert_bytes(conversion, array, values);
    case ARRAY_CODES:
        return convert_codes(conversion, array, values);
    case ARRAY_ITEMS:
        return convert_items(conversion, array, values);
    default:
        return convert_fields(conversion, array, values);
    }
}

static bool convert_column(struct conversion *conversion, struct batch *batch, size_t column,
                           struct array *array)
{
    if (array->layout == ARRAY_WORDS && make_room(array, batch->count) &&
        take_vector(batch, column, array))
        return true;
    if (array->layout == ARRAY_CODES && make_room(array, batch->count) &&
        take_dictionary(batch, column, array))
        return true;

    const struct value *values = batch_column(batch, column);

    return values && convert(conversion, array, values, batch->count);
}

bool batch_convert(struct batch *batch, struct array *rows, struct error *err)
{
    struct conversion conversion = { batch->arena, batch->simd };

    array_clear(rows);
    if (!make_room(rows, batch->count))
        return error_memory(err);
    memset(rows->valid.bytes, 1, batch->count);
    for (size_t i = 0; i < rows->type->child_count; i++) {
        if (convert_column(&conversion, batch, i, &rows->children[i]))
            continue;
        if (!conversion.fault)
            return error_memory(err);
        error_value(err, batch, conversion.index, rows->type->children[i].name, conversion.culprit,
                    conversion.fault);
        return conversion.fault == not_utf8 && error_hint(err, "open the file with --encoding");
    }
    return true;
}
