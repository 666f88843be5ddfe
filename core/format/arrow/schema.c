/* Arrow's fields, and the types that they declare. */
#include "base/limits.h"
#include "format/arrow/read.h"

/* Offsets may lead to one field many times over, so the limits are on totals. */
enum { MOST_DEPTH = 64, MOST_NAME_BYTES = 16 << 20 };

struct parse {
    struct arrow_schema *schema;
    struct arena *arena;
    struct error *err;
    size_t fields, name_bytes;
};

static bool is_width(int64_t bits, int64_t least, int64_t most)
{
    return bits >= least && bits <= most && !(bits & (bits - 1));
}

static bool read_integer(struct flat_table from, struct arrow_field *field)
{
    int64_t bits = flat_integer(from, 0, 4, from.at ? 0 : 32);

    field->size = (size_t)bits / 8;
    field->is_unsigned = !flat_integer(from, 1, 1, !from.at);
    return is_width(bits, 8, 64);
}

static bool read_decimal(struct flat_table from, struct arrow_field *field,
                         struct declared_type *type)
{
    int64_t precision = flat_integer(from, 0, 4, 0), scale = flat_integer(from, 1, 4, 0);
    int64_t bits = flat_integer(from, 2, 4, 128);

    field->size = (size_t)bits / 8;
    if (scale < 0 || scale > precision)
        field->refuse = "a decimal whose scale is outside its precision";
    else
        *type = (struct declared_type){ DECLARED_DECIMAL, .precision = (uint8_t)precision,
                                        .scale = (uint8_t)scale };
    return is_width(bits, 32, 256) && precision > 0 && precision <= ARROW_DECIMAL_DIGITS;
}

static bool read_time(struct flat_table from, struct arrow_field *field, struct declared_type *type)
{
    int64_t unit = flat_integer(from, 0, 2, field->tag != ARROW_TIMESTAMP);

    field->size = field->tag == ARROW_TIME && unit < 2 ? 4 : 8;
    type->scale = (uint8_t)(3 * unit);
    if (field->tag == ARROW_TIMESTAMP) {
        type->kind = DECLARED_TIMESTAMP;
        type->zone = flat_string(from, TIMESTAMP_ZONE);
        type->is_instant = type->zone.len;
    } else if (field->tag == ARROW_TIME) {
        type->kind = DECLARED_TIME;
    } else { /* a duration is a number of seconds */
        type->kind = DECLARED_DECIMAL;
        type->is_duration = true;
        type->precision = DECIMAL_SCALE_MAX + (unit == 3); /* 10^18 nanoseconds are 31 years */
    }
    return unit >= 0 && unit <= 3;
}

static bool read_size(struct flat_table from, struct arrow_field *field)
{
    int64_t size = flat_integer(from, 0, 4, 0);

    field->size = (size_t)size;
    return size >= 0 && size <= LIMIT_RECORD_BYTES;
}

/* What a tag alone says. */
static const struct {
    uint8_t kind, size, buffers;
    const char *refuse;
} layouts[] = {
    [ARROW_NULL] = { DECLARED_NULL },
    [ARROW_INT] = { DECLARED_INTEGER, 0, 2 },
    [ARROW_FLOAT] = { DECLARED_FLOAT, 0, 2 },
    [ARROW_BOOL] = { DECLARED_BOOLEAN, 0, 2 },
    [ARROW_DECIMAL] = { .buffers = 2 },
    [ARROW_DATE] = { DECLARED_DATE, 0, 2 },
    [ARROW_TIME] = { .buffers = 2 },
    [ARROW_TIMESTAMP] = { .buffers = 2 },
    [ARROW_DURATION] = { .buffers = 2 },
    [ARROW_BINARY] = { DECLARED_BINARY, 4, 3 },
    [ARROW_LARGE_BINARY] = { DECLARED_BINARY, 8, 3 },
    [ARROW_BINARY_VIEW] = { DECLARED_BINARY, 16, 2 },
    [ARROW_FIXED_BINARY] = { DECLARED_BINARY, 0, 2 },
    [ARROW_UTF8] = { DECLARED_STRING, 4, 3 },
    [ARROW_LARGE_UTF8] = { DECLARED_STRING, 8, 3 },
    [ARROW_UTF8_VIEW] = { DECLARED_STRING, 16, 2 },
    [ARROW_LIST] = { DECLARED_LIST, 4, 2 },
    [ARROW_LARGE_LIST] = { DECLARED_LIST, 8, 2 },
    [ARROW_LIST_VIEW] = { DECLARED_LIST, 4, 3 },
    [ARROW_LARGE_LIST_VIEW] = { DECLARED_LIST, 8, 3 },
    [ARROW_FIXED_LIST] = { DECLARED_LIST, 0, 1 },
    [ARROW_MAP] = { DECLARED_MAP, 4, 2 },
    [ARROW_STRUCT] = { DECLARED_STRUCT, 0, 1 },
    [ARROW_INTERVAL] = { .buffers = 2, .refuse = "an interval" },
    [ARROW_UNION] = { .buffers = 1, .refuse = "a union" },
    [ARROW_RUN_END_ENCODED] = { .refuse = "run-end encoded" },
};

/* False if the parameters are impossible. */
static bool read_parameters(struct flat_table from, struct arrow_field *field,
                            struct declared_type *type)
{
    bool ok = true;

    switch (field->tag) {
    case ARROW_INT:
        ok = read_integer(from, field);
        type->bits = (uint8_t)(8 * field->size);
        type->is_unsigned = field->is_unsigned;
        return ok;
    case ARROW_FLOAT:
        field->size = (size_t)2 << (flat_integer(from, 0, 2, 0) & 3);
        type->bits = (uint8_t)(8 * field->size);
        return field->size <= sizeof(double);
    case ARROW_DECIMAL:
        return read_decimal(from, field, type);
    case ARROW_DATE:
        field->size = flat_integer(from, 0, 2, ARROW_DATE_MILLISECONDS) == ARROW_DAYS ? 4 : 8;
        return true;
    case ARROW_TIME:
    case ARROW_TIMESTAMP:
    case ARROW_DURATION:
        return read_time(from, field, type);
    case ARROW_FIXED_BINARY:
        ok = read_size(from, field);
        type->length = (uint32_t)field->size;
        return ok;
    case ARROW_FIXED_LIST:
        return read_size(from, field);
    case ARROW_UNION:
        field->buffers += flat_integer(from, 0, 2, 0) != 0; /* a dense one has offsets */
        return true;
    default:
        return true;
    }
}

static void read_extension(struct flat_vector pairs, struct declared_type *type)
{
    for (size_t i = 0; i < pairs.count; i++) {
        struct flat_table pair = flat_nth_table(pairs, i);
        struct str name = flat_string(pair, PAIR_VALUE);

        if (!str_is(flat_string(pair, PAIR_KEY), ARROW_EXTENSION_KEY))
            continue;
        if (type->kind == DECLARED_STRING && str_is(name, ARROW_JSON))
            type->kind = DECLARED_JSON;
        if (type->length == 16 && str_is(name, ARROW_UUID))
            *type = (struct declared_type){ DECLARED_UUID };
    }
}

/* Give the type the children that it has of the field's. False if those are not the right ones. */
static bool adopt_children(const struct arrow_field *field, struct declared_type *type)
{
    const struct arrow_field *child = field->children;

    if (type->kind == DECLARED_MAP) {
        if (field->child_count != 1 || child->tag != ARROW_STRUCT || child->child_count != 2)
            return false;
        field = child;
    } else if (type->kind == DECLARED_LIST) {
        if (field->child_count != 1)
            return false;
    } else if (type->kind != DECLARED_STRUCT) {
        return !field->child_count || field->refuse;
    }
    type->child_count = field->child_count;
    type->children = field->child_count ? field->children->type : NULL;
    return true;
}

/* Move the field under a new one, which has the indices. */
static bool read_encoding(struct parse *parse, struct flat_table from, struct arrow_field *field)
{
    struct arrow_schema *schema = parse->schema;
    struct arrow_field *values = ARENA_NEW(parse->arena, struct arrow_field);

    schema->dictionaries = arena_grow(parse->arena, schema->dictionaries, schema->dictionary_count,
                                      sizeof *schema->dictionaries);
    if (!values || !schema->dictionaries)
        return error_memory(parse->err);
    *values = *field;
    *field = (struct arrow_field){ ARROW_INT,          values->type,
                                   .buffers = 2,       .refuse = values->refuse,
                                   .is_encoded = true, .dictionary = schema->dictionary_count };
    schema->dictionaries[schema->dictionary_count++] =
        (struct arrow_dictionary_field){ flat_integer(from, ENCODING_ID, 8, 0), values };
    return read_integer(flat_table(from, ENCODING_INDEX_TYPE), field) ||
           arrow_damaged(parse->err, schema->path, "a dictionary's indices are not integers");
}

/* A column of strings is categorical where it has a dictionary. Other values stay plain. */
static bool declare_categories(struct parse *parse, struct flat_table from,
                               const struct arrow_field *field, struct declared_type *type)
{
    struct categories *categories = ARENA_NEW(parse->arena, struct categories);

    if (!categories)
        return error_memory(parse->err);
    *categories = (struct categories){ (uint8_t)(8 * field->size), field->is_unsigned,
                                       flat_integer(from, ENCODING_IS_ORDERED, 1, 0) };
    type->categories = parse->schema->dictionaries[field->dictionary].categories = categories;
    return true;
}

static bool read_children(struct parse *parse, struct flat_vector from, struct arrow_field *parent,
                          unsigned depth);

static bool read_field(struct parse *parse, struct flat_table from, struct arrow_field *field,
                       struct declared_type *type, unsigned depth)
{
    const char *path = parse->schema->path;
    uint8_t tag = (uint8_t)flat_integer(from, FIELD_TYPE_TAG, 1, 0);
    struct flat_table encoding = flat_table(from, FIELD_DICTIONARY);
    struct str name = flat_string(from, FIELD_NAME);
    struct flat_vector pairs = flat_tables(from, FIELD_METADATA);

    parse->name_bytes += name.len + pairs.count;
    if (parse->name_bytes > MOST_NAME_BYTES)
        return arrow_damaged(parse->err, path, "its names are too long");
    if (!tag || tag >= COUNT_OF(layouts))
        return arrow_damaged(parse->err, path, "a column is of no known type");
    *type = (struct declared_type){ layouts[tag].kind };
    *field = (struct arrow_field){ tag, type, layouts[tag].size, layouts[tag].buffers,
                                   layouts[tag].refuse };
    if (!read_children(parse, flat_tables(from, FIELD_CHILDREN), field, depth + 1))
        return false;
    if (!read_parameters(flat_table(from, FIELD_TYPE), field, type) || !adopt_children(field, type))
        return arrow_damaged(parse->err, path, "a column has an impossible type");
    for (size_t i = 0; !field->refuse && i < field->child_count; i++)
        field->refuse = field->children[i].refuse;
    read_extension(pairs, type);
    type->name = arena_str(parse->arena, name);
    if (!type->name.bytes)
        return error_memory(parse->err);
    if (!encoding.at)
        return true;
    return read_encoding(parse, encoding, field) &&
           (depth || type->kind != DECLARED_STRING ||
            declare_categories(parse, encoding, field, type));
}

static bool read_children(struct parse *parse, struct flat_vector from, struct arrow_field *parent,
                          unsigned depth)
{
    parse->fields += from.count;
    if (parse->fields > LIMIT_COLUMNS || depth > MOST_DEPTH)
        return error_failed(parse->err, "%s has more than %d columns or %d levels, the limits",
                            parse->schema->path, LIMIT_COLUMNS, MOST_DEPTH);

    struct declared_type *types = ARENA_ARRAY(parse->arena, struct declared_type, from.count + 1);

    parent->child_count = from.count;
    parent->children = ARENA_ARRAY(parse->arena, struct arrow_field, from.count + 1);
    if (!types || !parent->children)
        return error_memory(parse->err);
    for (size_t i = 0; i < from.count; i++)
        if (!read_field(parse, flat_nth_table(from, i), &parent->children[i], &types[i], depth))
            return false;
    return true;
}

bool arrow_read_schema(struct arrow_schema *schema, struct flat_table from, struct arena *arena,
                       struct error *err)
{
    struct parse parse = { schema, arena, err };

    if (flat_integer(from, SCHEMA_ENDIANNESS, 2, 0))
        return error_failed(err, "%s is big-endian Arrow, which weir cannot read", schema->path);
    if (!read_children(&parse, flat_tables(from, SCHEMA_FIELDS), &schema->root, 0))
        return false;
    if (!from.at || from.in->damaged)
        return arrow_damaged(err, schema->path, "its schema does not parse");
    schema->table = (struct declared_type){ DECLARED_STRUCT };
    return adopt_children(&schema->root, &schema->table);
}
