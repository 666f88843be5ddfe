/* The metadata of a Parquet file that is being written: its schema, and where its chunks lie. */
#include "format/parquet/arrow_schema.h"
#include "format/parquet/write/chunk.h"
#include "format/parquet/write/thrift_out.h"

/* The schema */

/* Lists and maps have a repeated group between them and their children. */
static bool repeats(const struct declared_type *type)
{
    return type->kind == DECLARED_LIST || type->kind == DECLARED_MAP;
}

static struct str repeated_name(const struct declared_type *type)
{
    return type->kind == DECLARED_LIST ? STR("list") : STR("key_value");
}

static struct str child_name(const struct declared_type *type, size_t child)
{
    if (type->kind == DECLARED_MAP)
        return child ? STR("value") : STR("key");
    return type->kind == DECLARED_LIST ? STR("element") : type->children[child].name;
}

static size_t count_elements(const struct declared_type *type)
{
    size_t count = 1 + repeats(type);

    for (size_t i = 0; i < type->child_count; i++)
        count += count_elements(&type->children[i]);
    return count;
}

static size_t count_leaves(const struct declared_type *type)
{
    size_t count = !type->child_count;

    for (size_t i = 0; i < type->child_count; i++)
        count += count_leaves(&type->children[i]);
    return count;
}

enum { NO_CONVERTED_TYPE = -1 };

/* Older readers know only the converted type. A logical type of 0 is none. */
struct annotation {
    enum parquet_logical_type logical;
    int converted;
};

static struct annotation annotation_of_time(const struct declared_type *type)
{
    bool of_day = type->kind == DECLARED_TIME;
    int millis = of_day ? CONVERTED_TIME_MILLIS : CONVERTED_TIMESTAMP_MILLIS;

    return (struct annotation){ of_day ? LOGICAL_TIME : LOGICAL_TIMESTAMP,
                                type->scale > 6 ? NO_CONVERTED_TYPE : millis + (type->scale > 3) };
}

static struct annotation annotation_of(const struct declared_type *type)
{
    static const struct annotation simple[] = {
        [DECLARED_NULL] = { LOGICAL_UNKNOWN, NO_CONVERTED_TYPE },
        [DECLARED_DECIMAL] = { LOGICAL_DECIMAL, CONVERTED_DECIMAL },
        [DECLARED_DATE] = { LOGICAL_DATE, CONVERTED_DATE },
        [DECLARED_STRING] = { LOGICAL_STRING, CONVERTED_UTF8 },
        [DECLARED_JSON] = { LOGICAL_JSON, CONVERTED_JSON },
        [DECLARED_UUID] = { LOGICAL_UUID, NO_CONVERTED_TYPE },
        [DECLARED_LIST] = { LOGICAL_LIST, CONVERTED_LIST },
        [DECLARED_MAP] = { LOGICAL_MAP, CONVERTED_MAP },
    };

    if (type->kind == DECLARED_TIME || type->kind == DECLARED_TIMESTAMP)
        return annotation_of_time(type);
    if (type->kind == DECLARED_INTEGER && (type->is_unsigned || type->bits < 32))
        return (struct annotation){ LOGICAL_INTEGER,
                                    (type->is_unsigned ? CONVERTED_UINT_8 : CONVERTED_INT_8) +
                                        __builtin_ctz(type->bits / 8) };
    if (type->kind == DECLARED_FLOAT && type->bits == 16)
        return (struct annotation){ LOGICAL_FLOAT16, NO_CONVERTED_TYPE };
    if (type->kind < COUNT_OF(simple) && simple[type->kind].logical)
        return simple[type->kind];
    return (struct annotation){ .converted = NO_CONVERTED_TYPE };
}

static void put_logical_type(struct thrift_out choice, enum parquet_logical_type logical,
                             const struct declared_type *type)
{
    struct thrift_out member = thrift_put_struct(&choice, (int)logical);

    if (logical == LOGICAL_DECIMAL) {
        thrift_put_i32(&member, DECIMAL_TYPE_SCALE, type->scale);
        thrift_put_i32(&member, DECIMAL_TYPE_PRECISION, type->precision);
    } else if (logical == LOGICAL_TIME || logical == LOGICAL_TIMESTAMP) {
        thrift_put_bool(&member, TIME_TYPE_IS_UTC, type->is_instant);
        thrift_put_choice(thrift_put_struct(&member, TIME_TYPE_UNIT),
                          type->scale ? type->scale / 3 : PARQUET_MILLIS);
    } else if (logical == LOGICAL_INTEGER) {
        thrift_put_field(&member, INT_TYPE_BIT_WIDTH, THRIFT_BYTE);
        buf_add_byte(member.out, (char)type->bits);
        thrift_put_bool(&member, INT_TYPE_IS_SIGNED, !type->is_unsigned);
    }
    thrift_end(member);
    thrift_end(choice);
}

static void put_group(struct buf *out, struct str name, size_t children, bool repeated)
{
    struct thrift_out element = { out };

    if (repeated)
        thrift_put_i32(&element, ELEMENT_REPETITION, PARQUET_REPEATED);
    thrift_put_binary(&element, ELEMENT_NAME, name);
    thrift_put_i32(&element, ELEMENT_NUM_CHILDREN, children);
    thrift_end(element);
}

static void put_element(struct buf *out, const struct declared_type *type, struct str name,
                        enum parquet_repetition repetition)
{
    struct thrift_out element = { out };
    struct physical_type physical = physical_type_of(type);
    struct annotation annotation = annotation_of(type);

    if (!type->child_count)
        thrift_put_i32(&element, ELEMENT_TYPE, physical.type);
    if (physical.type == PARQUET_FIXED_LEN_BYTE_ARRAY)
        thrift_put_i32(&element, ELEMENT_TYPE_LENGTH, physical.size);
    thrift_put_i32(&element, ELEMENT_REPETITION, repetition);
    thrift_put_binary(&element, ELEMENT_NAME, name);
    if (type->child_count)
        thrift_put_i32(&element, ELEMENT_NUM_CHILDREN, repeats(type) ? 1 : type->child_count);
    if (annotation.converted != NO_CONVERTED_TYPE)
        thrift_put_i32(&element, ELEMENT_CONVERTED_TYPE, (uint64_t)annotation.converted);
    if (type->kind == DECLARED_DECIMAL) {
        thrift_put_i32(&element, ELEMENT_SCALE, type->scale);
        thrift_put_i32(&element, ELEMENT_PRECISION, type->precision);
    }
    if (annotation.logical)
        put_logical_type(thrift_put_struct(&element, ELEMENT_LOGICAL_TYPE), annotation.logical,
                         type);
    thrift_end(element);
}

static void put_children(struct buf *out, const struct declared_type *type)
{
    if (repeats(type))
        put_group(out, repeated_name(type), type->child_count, true);
    for (size_t i = 0; i < type->child_count; i++) {
        bool is_key = type->kind == DECLARED_MAP && !i;

        put_element(out, &type->children[i], child_name(type, i),
                    is_key ? PARQUET_REQUIRED : PARQUET_OPTIONAL);
        put_children(out, &type->children[i]);
    }
}

/* Row groups */

struct name_path {
    struct str name;
    const struct name_path *parent;
    size_t length;
};

static struct name_path path_below(const struct name_path *parent, struct str name)
{
    return (struct name_path){ name, parent, parent->length + 1 };
}

static void put_path(struct buf *out, const struct name_path *path)
{
    if (path->length) {
        put_path(out, path->parent);
        put_binary(out, path->name);
    }
}

struct chunk_walk {
    struct buf *out;
    const struct chunk_note *note; /* of the next leaf */
    uint64_t offset, uncompressed_bytes;
};

static void put_statistics(struct thrift_out statistics, const struct chunk_note *note)
{
    thrift_put_i64(&statistics, STATISTICS_NULL_COUNT, note->nulls);
    if (note->bounded) {
        thrift_put_binary(&statistics, STATISTICS_MAX_VALUE,
                          (struct str){ note->max.bytes, note->max.len });
        thrift_put_binary(&statistics, STATISTICS_MIN_VALUE,
                          (struct str){ note->min.bytes, note->min.len });
    }
    thrift_end(statistics);
}

static void put_chunk(struct chunk_walk *walk, const struct declared_type *type,
                      const struct name_path *path)
{
    const struct chunk_note *note = walk->note++;
    struct thrift_out chunk = { walk->out };

    thrift_put_i64(&chunk, CHUNK_FILE_OFFSET, 0);

    struct thrift_out meta = thrift_put_struct(&chunk, CHUNK_META_DATA);

    thrift_put_i32(&meta, META_TYPE, physical_type_of(type).type);
    thrift_put_list(&meta, META_ENCODINGS, THRIFT_I32, note->dictionary_bytes ? 3 : 2);
    put_zigzag(walk->out, PARQUET_PLAIN);
    put_zigzag(walk->out, PARQUET_RLE);
    if (note->dictionary_bytes)
        put_zigzag(walk->out, PARQUET_RLE_DICTIONARY);
    thrift_put_list(&meta, META_PATH_IN_SCHEMA, THRIFT_BINARY, path->length);
    put_path(walk->out, path);
    thrift_put_i32(&meta, META_CODEC, PARQUET_ZSTD);
    thrift_put_i64(&meta, META_NUM_VALUES, note->levels);
    thrift_put_i64(&meta, META_TOTAL_UNCOMPRESSED_SIZE, note->uncompressed_bytes);
    thrift_put_i64(&meta, META_TOTAL_COMPRESSED_SIZE, note->bytes);
    thrift_put_i64(&meta, META_DATA_PAGE_OFFSET, walk->offset + note->dictionary_bytes);
    if (note->dictionary_bytes)
        thrift_put_i64(&meta, META_DICTIONARY_PAGE_OFFSET, walk->offset);
    put_statistics(thrift_put_struct(&meta, META_STATISTICS), note);
    thrift_end(meta);
    thrift_end(chunk);
    walk->offset += note->bytes;
    walk->uncompressed_bytes += note->uncompressed_bytes;
}

static void put_chunks(struct chunk_walk *walk, const struct declared_type *type,
                       struct name_path path)
{
    struct name_path parent = repeats(type) ? path_below(&path, repeated_name(type)) : path;

    if (!type->child_count)
        put_chunk(walk, type, &path);
    for (size_t i = 0; i < type->child_count; i++)
        put_chunks(walk, &type->children[i], path_below(&parent, child_name(type, i)));
}

/* A group has no head in the file: it is described in the footer. */
static void note_row_group(struct encoded_file *file, const struct encoded_column *columns,
                           size_t rows)
{
    const struct declared_type *table = file->table;
    struct thrift_out group = { &file->index };
    struct chunk_walk walk = { &file->index, .offset = file->offset };
    const struct name_path root = { 0 };

    thrift_put_list(&group, ROW_GROUP_COLUMNS, THRIFT_STRUCT, count_leaves(table));
    for (size_t i = 0; i < table->child_count; i++) {
        walk.note = (const struct chunk_note *)columns[i].notes.bytes;
        put_chunks(&walk, &table->children[i], path_below(&root, table->children[i].name));
    }
    thrift_put_i64(&group, ROW_GROUP_TOTAL_BYTE_SIZE, walk.uncompressed_bytes);
    thrift_put_i64(&group, ROW_GROUP_NUM_ROWS, rows);
    thrift_end(group);
}

/* The file */

static bool has_empty_struct(const struct declared_type *type)
{
    for (size_t i = 0; i < type->child_count; i++)
        if (has_empty_struct(&type->children[i]))
            return true;
    return type->kind == DECLARED_STRUCT && !type->child_count;
}

static bool put_head(struct encoded_file *file, struct error *err)
{
    const struct declared_type *table = file->table;

    if (!table->child_count)
        return error_failed(err, "there are no columns, which Parquet cannot hold");
    for (size_t i = 0; i < table->child_count; i++)
        if (has_empty_struct(&table->children[i]))
            return error_failed(err, "%.*s has a struct with no fields, which Parquet cannot hold",
                                STR_ARG(table->children[i].name));
    buf_add_text(&file->out, PARQUET_MAGIC);
    return true;
}

static void put_footer(struct encoded_file *file)
{
    struct buf *out = &file->out;
    struct thrift_out footer = { out };
    size_t leaves = count_leaves(file->table);

    thrift_put_i32(&footer, FILE_VERSION, 1);
    thrift_put_list(&footer, FILE_SCHEMA, THRIFT_STRUCT, count_elements(file->table));
    put_group(out, STR("schema"), file->table->child_count, false);
    put_children(out, file->table);
    thrift_put_i64(&footer, FILE_NUM_ROWS, file->rows);
    thrift_put_list(&footer, FILE_ROW_GROUPS, THRIFT_STRUCT, file->groups);
    buf_add_str(out, buf_str(&file->index));
    parquet_put_arrow_schema(&footer, file->table);
    /* Spark trusts the statistics of text only where this has the form "NAME version NUMBER". */
    thrift_put_binary(&footer, FILE_CREATED_BY, STR("weir version " WEIR_VERSION));
    thrift_put_list(&footer, FILE_COLUMN_ORDERS, THRIFT_STRUCT, leaves);
    for (size_t i = 0; i < leaves; i++)
        thrift_put_choice((struct thrift_out){ out }, ORDER_OF_TYPE);
    thrift_end(footer);
    buf_add(out, &(uint32_t){ (uint32_t)out->len }, sizeof(uint32_t));
    buf_add_text(out, PARQUET_MAGIC);
}

const struct encoder parquet_encoder = {
    "Parquet", put_head, parquet_encode_column, note_row_group, put_footer, .takes_codes = true,
};
