/* The rules for annotations, and for old spellings of lists and maps, are in LogicalTypes.md. */
#include "format/parquet/read/fields.h"

#include "base/limits.h"

enum { ABSENT = -1, ELEMENTS_MAX = 8 * LIMIT_COLUMNS, INTERVAL_BYTES = 12 };

struct element {
    struct str name;
    int64_t type, converted;
    uint32_t length, repetition, child_count;
    uint32_t logical, precision, scale, bits;
    bool is_unsigned, is_utc;
};

/* Reading the elements */

static uint32_t read_time_scale(struct bytes_in *in, struct thrift_field field)
{
    uint32_t scale = 0;

    for (struct thrift_field unit = thrift_struct(in, field); thrift_next(in, &unit);) {
        scale = unit.id >= PARQUET_MILLIS && unit.id <= PARQUET_NANOS ? 3 * (uint32_t)unit.id : 0;
        thrift_skip(in, unit);
    }
    return scale;
}

static void read_parameter(struct bytes_in *in, struct thrift_field field, struct element *element)
{
    bool decimal = element->logical == LOGICAL_DECIMAL;
    bool integer = element->logical == LOGICAL_INTEGER;
    bool time = element->logical == LOGICAL_TIME || element->logical == LOGICAL_TIMESTAMP;

    if (decimal && field.id == DECIMAL_TYPE_SCALE)
        element->scale = thrift_count(in, field);
    else if (decimal && field.id == DECIMAL_TYPE_PRECISION)
        element->precision = thrift_count(in, field);
    else if (integer && field.id == INT_TYPE_BIT_WIDTH)
        element->bits = thrift_count(in, field);
    else if (integer && field.id == INT_TYPE_IS_SIGNED)
        element->is_unsigned = !thrift_bool(in, field);
    else if (time && field.id == TIME_TYPE_IS_UTC)
        element->is_utc = thrift_bool(in, field);
    else if (time && field.id == TIME_TYPE_UNIT)
        element->scale = read_time_scale(in, field);
    else
        thrift_skip(in, field);
}

static void read_logical_type(struct bytes_in *in, struct thrift_field type,
                              struct element *element)
{
    for (struct thrift_field choice = thrift_struct(in, type); thrift_next(in, &choice);) {
        element->logical = (uint32_t)choice.id;
        for (struct thrift_field field = thrift_struct(in, choice); thrift_next(in, &field);)
            read_parameter(in, field, element);
    }
}

/* Say what an old annotation says as a logical type. */
static void modernize(struct element *element)
{
    static const struct {
        uint8_t logical, scale;
    } meanings[] = {
        [CONVERTED_UTF8] = { LOGICAL_STRING },
        [CONVERTED_MAP] = { LOGICAL_MAP },
        [CONVERTED_MAP_KEY_VALUE] = { LOGICAL_MAP },
        [CONVERTED_LIST] = { LOGICAL_LIST },
        [CONVERTED_ENUM] = { LOGICAL_ENUM },
        [CONVERTED_DECIMAL] = { LOGICAL_DECIMAL },
        [CONVERTED_DATE] = { LOGICAL_DATE },
        [CONVERTED_TIME_MILLIS] = { LOGICAL_TIME, 3 },
        [CONVERTED_TIME_MICROS] = { LOGICAL_TIME, 6 },
        [CONVERTED_TIMESTAMP_MILLIS] = { LOGICAL_TIMESTAMP, 3 },
        [CONVERTED_TIMESTAMP_MICROS] = { LOGICAL_TIMESTAMP, 6 },
        [CONVERTED_JSON] = { LOGICAL_JSON },
    };
    int64_t old = element->converted;

    if (old >= CONVERTED_UINT_8 && old <= CONVERTED_INT_64) {
        element->logical = LOGICAL_INTEGER;
        element->bits = 8U << (old - CONVERTED_UINT_8) % 4;
        element->is_unsigned = old <= CONVERTED_UINT_64;
    } else if ((uint64_t)old < COUNT_OF(meanings)) {
        element->logical = meanings[old].logical;
        element->is_utc = meanings[old].scale;
        element->scale = meanings[old].scale ? meanings[old].scale : element->scale;
    }
}

static struct element read_element(struct bytes_in *in, struct thrift_field item)
{
    struct element element = { .name = STR(""), .type = ABSENT, .converted = ABSENT };

    for (struct thrift_field field = thrift_struct(in, item); thrift_next(in, &field);) {
        if (field.id == ELEMENT_TYPE)
            element.type = thrift_count(in, field);
        else if (field.id == ELEMENT_TYPE_LENGTH)
            element.length = (uint32_t)thrift_integer(in, field);
        else if (field.id == ELEMENT_REPETITION)
            element.repetition = (uint32_t)thrift_integer(in, field);
        else if (field.id == ELEMENT_NAME)
            element.name = thrift_binary(in, field);
        else if (field.id == ELEMENT_NUM_CHILDREN)
            element.child_count = thrift_count(in, field);
        else if (field.id == ELEMENT_CONVERTED_TYPE)
            element.converted = thrift_integer(in, field);
        else if (field.id == ELEMENT_SCALE)
            element.scale = (uint32_t)thrift_integer(in, field);
        else if (field.id == ELEMENT_PRECISION)
            element.precision = (uint32_t)thrift_integer(in, field);
        else if (field.id == ELEMENT_LOGICAL_TYPE)
            read_logical_type(in, field, &element);
        else
            thrift_skip(in, field);
    }
    if (!element.logical)
        modernize(&element);
    return element;
}

/* The types of leaves. An annotation that is unknown, or does not fit the type, is ignored. */

static struct declared_type type_of_integers(const struct element *element)
{
    uint8_t bits = element->type == PARQUET_INT32 ? 32 : 64;
    bool has_unit = element->scale == 3 || element->scale == 6 || element->scale == 9;

    if (element->logical == LOGICAL_DATE && bits == 32)
        return (struct declared_type){ DECLARED_DATE };
    if ((element->logical == LOGICAL_TIME || element->logical == LOGICAL_TIMESTAMP) && has_unit)
        return (struct declared_type){ element->logical == LOGICAL_TIME ? DECLARED_TIME
                                                                        : DECLARED_TIMESTAMP,
                                       .scale = (uint8_t)element->scale,
                                       .is_instant = element->is_utc };
    if (bits == 32 && (element->bits == 8 || element->bits == 16))
        bits = (uint8_t)element->bits;
    return (struct declared_type){ DECLARED_INTEGER, bits, .is_unsigned = element->is_unsigned };
}

static struct declared_type type_of_bytes(const struct element *element)
{
    uint32_t length = element->type == PARQUET_BYTE_ARRAY ? 0 : element->length;

    if (element->logical == LOGICAL_STRING || element->logical == LOGICAL_ENUM ||
        (element->converted == CONVERTED_INTERVAL && length == INTERVAL_BYTES))
        return (struct declared_type){ DECLARED_STRING };
    if (element->logical == LOGICAL_JSON)
        return (struct declared_type){ DECLARED_JSON };
    if (element->logical == LOGICAL_UUID && length == 16)
        return (struct declared_type){ DECLARED_UUID };
    if (element->logical == LOGICAL_FLOAT16 && length == 2)
        return (struct declared_type){ DECLARED_FLOAT, 16 };
    return (struct declared_type){ DECLARED_BINARY, .length = length };
}

static struct declared_type type_of_leaf(const struct element *element)
{
    if (element->logical == LOGICAL_UNKNOWN)
        return (struct declared_type){ DECLARED_NULL };
    if (element->type == PARQUET_BOOLEAN)
        return (struct declared_type){ DECLARED_BOOLEAN };
    if (element->type == PARQUET_INT96)
        return (struct declared_type){ DECLARED_TIMESTAMP, .bits = 96, .scale = 9 };
    if (element->type == PARQUET_FLOAT || element->type == PARQUET_DOUBLE)
        return (struct declared_type){ DECLARED_FLOAT, element->type == PARQUET_FLOAT ? 32 : 64 };
    if (element->logical == LOGICAL_DECIMAL)
        return (struct declared_type){ DECLARED_DECIMAL, .precision = (uint8_t)element->precision,
                                       .scale = (uint8_t)element->scale };
    return element->type <= PARQUET_INT64 ? type_of_integers(element) : type_of_bytes(element);
}

/* Building the tree, from elements that list it depth first */

struct builder {
    const struct element *next, *end;
    struct parquet_leaf *leaves;
    size_t leaf_count;
    struct arena *arena;
    bool no_memory, too_deep;
};

/* What a field inherits from those around it. */
struct place {
    struct str column;
    unsigned definition, repetition, depth;
    bool is_variant;
};

/* A field, and its type, which lies among its siblings' in an array of their own. */
struct slot {
    struct parquet_field *field;
    struct declared_type *declared;
};

static bool build_field(struct builder *builder, struct place place, struct slot slot);

static bool build_leaf(struct builder *builder, const struct element *element, struct place place,
                       struct slot slot)
{
    static const uint8_t widths[] = { 1, 4, 8, 12, 4, 8, 0 };
    bool fixed = element->type == PARQUET_FIXED_LEN_BYTE_ARRAY;

    if ((uint64_t)element->type > PARQUET_FIXED_LEN_BYTE_ARRAY ||
        (fixed && (!element->length || element->length > LIMIT_RECORD_BYTES)) ||
        (element->logical == LOGICAL_DECIMAL && (element->scale | element->precision) > UINT8_MAX))
        return false;
    *slot.declared = type_of_leaf(element);
    builder->leaves[builder->leaf_count++] = (struct parquet_leaf){
        .name = place.column,
        .declared = slot.declared,
        .type = (enum parquet_type)element->type,
        .width = fixed ? element->length : widths[element->type],
        .definition = place.definition,
        .repetition = place.repetition,
        .is_interval =
            fixed && element->converted == CONVERTED_INTERVAL && element->length == INTERVAL_BYTES,
        .is_variant = place.is_variant,
    };
    return true;
}

/* Make a slot a container, and give the slot of its first child; or NULLs. */
static struct slot add_children(struct builder *builder, struct slot slot, enum declared_kind kind,
                                size_t count)
{
    if (count > (size_t)(builder->end - builder->next) + 1)
        return (struct slot){ 0 };

    struct slot first = { ARENA_ZEROS(builder->arena, struct parquet_field, count),
                          ARENA_ZEROS(builder->arena, struct declared_type, count) };

    builder->no_memory |= !first.field || !first.declared;
    slot.field->children = first.field;
    *slot.declared =
        (struct declared_type){ kind, .children = first.declared, .child_count = count };
    return builder->no_memory ? (struct slot){ 0 } : first;
}

static bool build_members(struct builder *builder, enum declared_kind kind, size_t count,
                          struct place place, struct slot slot)
{
    struct slot first = add_children(builder, slot, kind, count);

    if (!first.field)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (builder->next == builder->end)
            return false;

        struct str name = builder->next->name;

        place.column = place.depth ? place.column : name;
        if (!build_field(builder, place, (struct slot){ first.field + i, first.declared + i }))
            return false;
        first.declared[i].name = kind == DECLARED_STRUCT ? name : STR("");
    }
    return true;
}

static struct place within_repeated(struct place place)
{
    place.definition++;
    place.repetition++;
    place.depth++;
    return place;
}

static bool build_value(struct builder *builder, const struct element *element, struct place place,
                        struct slot slot);

/* A list whose items are a repeated element itself. */
static bool build_repeated(struct builder *builder, const struct element *repeated,
                           struct place place, struct slot slot)
{
    struct slot item = add_children(builder, slot, DECLARED_LIST, 1);

    return item.field && build_value(builder, repeated, within_repeated(place), item);
}

/* Whether a list's repeated element only wraps the item, as it does in all but old files. */
static bool wraps_item(const struct builder *builder, const struct element *list,
                       const struct element *repeated)
{
    bool is_tuple = str_starts_with(repeated->name, list->name) &&
                    str_is(str_after(repeated->name, list->name.len), "_tuple");

    return repeated->child_count == 1 && builder->next < builder->end &&
           builder->next->repetition != PARQUET_REPEATED && !str_is(repeated->name, "array") &&
           !is_tuple;
}

static bool build_group(struct builder *builder, const struct element *group, struct place place,
                        struct slot slot)
{
    const struct element *repeated = builder->next;
    bool has_items = group->child_count == 1 && repeated < builder->end &&
                     repeated->repetition == PARQUET_REPEATED;

    place.is_variant |= group->logical == LOGICAL_VARIANT;
    if (has_items && group->logical == LOGICAL_LIST) {
        builder->next++;
        return wraps_item(builder, group, repeated)
                   ? build_members(builder, DECLARED_LIST, 1, within_repeated(place), slot)
                   : build_repeated(builder, repeated, place, slot);
    }
    if (has_items && group->logical == LOGICAL_MAP && repeated->child_count - 1 < 2) {
        builder->next++; /* a map that has no values is a list of its keys */
        return build_members(builder, repeated->child_count == 2 ? DECLARED_MAP : DECLARED_LIST,
                             repeated->child_count, within_repeated(place), slot);
    }
    return build_members(builder, DECLARED_STRUCT, group->child_count, place, slot);
}

static void start_field(const struct builder *builder, struct place place, struct slot slot)
{
    *slot.field = (struct parquet_field){ slot.declared, .definition = place.definition,
                                          .repetition = place.repetition + 1,
                                          .first_leaf = builder->leaf_count };
}

/* Build what an element holds, once its own repetition has been counted in `place`. */
static bool build_value(struct builder *builder, const struct element *element, struct place place,
                        struct slot slot)
{
    builder->too_deep = ++place.depth > LIMIT_NESTING;
    if (builder->too_deep)
        return false;
    start_field(builder, place, slot);

    bool ok = element->child_count ? build_group(builder, element, place, slot)
                                   : build_leaf(builder, element, place, slot);

    slot.field->leaf_count = builder->leaf_count - slot.field->first_leaf;
    return ok;
}

static bool build_field(struct builder *builder, struct place place, struct slot slot)
{
    const struct element *element = builder->next++;

    if (element->repetition != PARQUET_REPEATED) {
        place.definition += element->repetition;
        return element->repetition <= PARQUET_OPTIONAL &&
               build_value(builder, element, place, slot);
    }
    start_field(builder, place, slot);

    bool ok = build_repeated(builder, element, place, slot);

    slot.field->leaf_count = builder->leaf_count - slot.field->first_leaf;
    return ok;
}

/* Whether the groups have exactly the elements that follow the root as their children. */
static bool counts_add_up(const struct element *elements, size_t count)
{
    uint64_t children = 0;

    for (size_t i = 0; i < count; i++)
        children += elements[i].child_count;
    return children + 1 == count;
}

bool parquet_schema_read(struct parquet_schema *schema, struct bytes_in *in,
                         struct thrift_field list, struct arena *arena, const char *name,
                         struct error *err)
{
    struct thrift_field item;
    size_t count = thrift_list(in, list, &item);

    if (count > ELEMENTS_MAX)
        return error_failed(err, "%s has more than %d fields, the limit", name, ELEMENTS_MAX);

    struct element *elements = ARENA_ARRAY(arena, struct element, count);
    struct slot root = { &schema->root, ARENA_NEW(arena, struct declared_type) };

    schema->leaves = ARENA_ARRAY(arena, struct parquet_leaf, count);
    if (!elements || !root.declared || !schema->leaves)
        return error_memory(err);
    for (size_t i = 0; i < count; i++)
        elements[i] = read_element(in, item);

    struct builder builder = { elements + 1, elements + count, schema->leaves, .arena = arena };

    schema->root = (struct parquet_field){ root.declared };
    if (in->failed || !counts_add_up(elements, count) ||
        !build_members(&builder, DECLARED_STRUCT, elements->child_count, (struct place){ 0 }, root))
        in_fail(in);
    schema->root.leaf_count = builder.leaf_count;
    if (builder.too_deep)
        return error_failed(err, "%s nests more than %d deep, the limit", name, LIMIT_NESTING);
    return !builder.no_memory || error_memory(err);
}
