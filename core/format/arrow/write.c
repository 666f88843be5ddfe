/* Writing Arrow IPC. A file is the stream between two magics, with a footer that indexes it. */
#include "algo/hash/name_set.h"
#include "format/arrow/constants.h"
#include "format/arrow/flatbuffers.h"
#include "format/typed/encoder.h"

#include <lz4frame.h>

/* The schema */

enum { DECIMAL128_DIGITS = 38 };

/* Of a value in its data buffer; 0 for a bit, and where lengths differ. */
static size_t size_of(const struct declared_type *type)
{
    switch (type->kind) {
    case DECLARED_INTEGER:
    case DECLARED_FLOAT:
        return type->bits / 8;
    case DECLARED_DECIMAL:
        return type->is_duration ? 8 : type->precision <= DECIMAL128_DIGITS ? 16 : 32;
    case DECLARED_DATE:
        return 4;
    case DECLARED_TIME:
        return type->scale <= 3 ? 4 : 8;
    case DECLARED_TIMESTAMP:
        return 8;
    default:
        return fixed_length_of(type);
    }
}

static enum arrow_type tag_of(const struct declared_type *type)
{
    static const enum arrow_type tags[] = {
        [DECLARED_NULL] = ARROW_NULL,       [DECLARED_BOOLEAN] = ARROW_BOOL,
        [DECLARED_INTEGER] = ARROW_INT,     [DECLARED_FLOAT] = ARROW_FLOAT,
        [DECLARED_DECIMAL] = ARROW_DECIMAL, [DECLARED_DATE] = ARROW_DATE,
        [DECLARED_TIME] = ARROW_TIME,       [DECLARED_TIMESTAMP] = ARROW_TIMESTAMP,
        [DECLARED_STRING] = ARROW_UTF8,     [DECLARED_BINARY] = ARROW_BINARY,
        [DECLARED_JSON] = ARROW_UTF8,       [DECLARED_UUID] = ARROW_FIXED_BINARY,
        [DECLARED_LIST] = ARROW_LIST,       [DECLARED_MAP] = ARROW_MAP,
        [DECLARED_STRUCT] = ARROW_STRUCT,
    };

    return type->is_duration ? ARROW_DURATION
           : type->length    ? ARROW_FIXED_BINARY
                             : tags[type->kind];
}

static void put_type(struct buf *out, size_t link, const struct declared_type *type)
{
    int64_t size = (int64_t)size_of(type), unit = type->scale / 3;
    size_t table;

    switch (tag_of(type)) {
    case ARROW_INT:
        FLAT_ADD_TABLE(out, link, type->bits, !type->is_unsigned);
        break;
    case ARROW_FLOAT:
        FLAT_ADD_TABLE(out, link, type->bits / 32);
        break;
    case ARROW_DECIMAL:
        FLAT_ADD_TABLE(out, link, type->precision, type->scale, 8 * size);
        break;
    case ARROW_DATE:
        FLAT_ADD_TABLE(out, link, ARROW_DAYS);
        break;
    case ARROW_TIME:
        FLAT_ADD_TABLE(out, link, unit, 8 * size);
        break;
    case ARROW_DURATION:
        FLAT_ADD_TABLE(out, link, unit);
        break;
    case ARROW_TIMESTAMP:
        table = FLAT_ADD_TABLE(out, link, unit, type->is_instant ? FLAT_LINK : FLAT_ABSENT);
        if (type->is_instant)
            flat_add_string(out, flat_field_link(table, TIMESTAMP_ZONE),
                            type->zone.len ? type->zone : STR("UTC"));
        break;
    case ARROW_FIXED_BINARY:
        FLAT_ADD_TABLE(out, link, size);
        break;
    default:
        flat_add_table(out, link, NULL, 0);
    }
}

static void put_pair(struct buf *out, size_t link, struct str key, struct str value)
{
    size_t pair = FLAT_ADD_TABLE(out, link, FLAT_LINK, FLAT_LINK);

    flat_add_string(out, flat_field_link(pair, PAIR_KEY), key);
    flat_add_string(out, flat_field_link(pair, PAIR_VALUE), value);
}

static void put_encoding(struct buf *out, size_t link, const struct categories *categories,
                         size_t id)
{
    size_t encoding = FLAT_ADD_TABLE(out, link, (int64_t)id, FLAT_LINK, categories->is_ordered);

    FLAT_ADD_TABLE(out, flat_field_link(encoding, ENCODING_INDEX_TYPE), categories->bits,
                   !categories->is_unsigned);
}

static void put_polars_enum(struct buf *out, size_t link, const struct categories *categories)
{
    struct buf names = { 0 };

    buf_add_text(&names, "");
    for (size_t i = 0; i < categories->count; i++) {
        buf_printf(&names, "%zu;", categories->names[i].len);
        buf_add_str(&names, categories->names[i]);
    }
    put_pair(out, flat_add_tables(out, link, 1), STR(POLARS_ENUM_KEY), buf_str(&names));
    out->failed |= names.failed;
    buf_release(&names);
}

/* Gives the link to its children. A column's dictionary goes by the column's place. */
static size_t put_field(struct buf *out, size_t link, const struct declared_type *type,
                        struct str name, bool nullable, size_t place)
{
    const struct categories *categories = type->categories;
    bool is_enum = categories && categories->is_ordered;
    const char *extension = type->kind == DECLARED_JSON   ? ARROW_JSON
                            : type->kind == DECLARED_UUID ? ARROW_UUID
                                                          : NULL;
    size_t field = FLAT_ADD_TABLE(out, link, FLAT_LINK, nullable, tag_of(type), FLAT_LINK,
                                  categories ? FLAT_LINK : FLAT_ABSENT, FLAT_LINK,
                                  extension || is_enum ? FLAT_LINK : FLAT_ABSENT);

    flat_add_string(out, flat_field_link(field, FIELD_NAME), name);
    put_type(out, flat_field_link(field, FIELD_TYPE), type);
    if (categories)
        put_encoding(out, flat_field_link(field, FIELD_DICTIONARY), categories, place);
    if (is_enum)
        put_polars_enum(out, flat_field_link(field, FIELD_METADATA), categories);
    if (extension) {
        size_t pairs = flat_add_tables(out, flat_field_link(field, FIELD_METADATA), 2);

        put_pair(out, flat_item_link(pairs, 0), STR(ARROW_EXTENSION_KEY), str_of(extension));
        put_pair(out, flat_item_link(pairs, 1), STR(ARROW_EXTENSION_METADATA_KEY), STR(""));
    }
    return flat_field_link(field, FIELD_CHILDREN);
}

static void put_fields(struct buf *out, size_t link, const struct declared_type *parent)
{
    bool is_map = parent->kind == DECLARED_MAP;

    if (is_map) /* which is a list of structs */
        link = put_field(out, flat_add_tables(out, link, 1),
                         &(struct declared_type){ DECLARED_STRUCT }, STR("entries"), false, 0);

    size_t fields = flat_add_tables(out, link, parent->child_count);

    for (size_t i = 0; i < parent->child_count; i++) {
        const struct declared_type *child = &parent->children[i];
        struct str name = parent->kind == DECLARED_LIST ? STR("item") : child->name;

        if (is_map)
            name = i ? STR("value") : STR("key");
        put_fields(out, put_field(out, flat_item_link(fields, i), child, name, !is_map || i, i),
                   child);
    }
}

static void put_schema(struct buf *out, size_t link, const struct declared_type *table)
{
    size_t schema = FLAT_ADD_TABLE(out, link, FLAT_ABSENT, FLAT_LINK);

    put_fields(out, flat_field_link(schema, SCHEMA_FIELDS), table);
}

/* Columns */

/* A FieldNode, with a length and a count of nulls; or a Buffer, with an offset and a length. */
struct note {
    bool is_buffer;
    uint64_t words[2];
};

struct body {
    struct encoded_column *column;
    struct buf *buffer; /* being filled */
    bool compressed;
};

static void add_note(struct body *body, bool is_buffer, size_t first, size_t second)
{
    buf_add(&body->column->notes, &(struct note){ is_buffer, { first, second } },
            sizeof(struct note));
}

static void compress_buffer(struct buf *out, struct str bytes)
{
    size_t room = LZ4F_compressFrameBound(bytes.len, NULL);

    buf_add(out, &(uint64_t){ bytes.len }, sizeof(uint64_t));

    char *to = buf_reserve(out, room);
    size_t len = to ? LZ4F_compressFrame(to, room, bytes.bytes, bytes.len, NULL) : 0;

    out->failed |= LZ4F_isError(len);
    out->len += out->failed ? 0 : len;
}

static void add_buffer(struct body *body, struct str bytes)
{
    struct buf *out = &body->column->bytes;
    size_t start = out->len;

    if (body->compressed && bytes.len)
        compress_buffer(out, bytes);
    else
        buf_add_str(out, bytes);
    add_note(body, true, start, out->len - start);
    buf_repeat(out, 0, -out->len % 8);
    out->failed |= body->buffer->failed;
    body->buffer->len = 0;
}

static void add_validity(struct body *body, const struct array *array, size_t nulls)
{
    /* The product gathers the low bit of each byte. Bytes past the end may hold anything. */
    for (size_t i = 0; nulls && i < array->count; i += 8) {
        uint64_t counted = EACH_BYTE(1) >> 8 * (8 - min_size(array->count - i, 8));

        buf_add_byte(
            body->buffer,
            (char)((load_u64(array_valid(array) + i) & counted) * 0x0102040810204080 >> 56));
    }
    add_buffer(body, buf_str(body->buffer));
}

/* A null takes its room here. A decimal is turned to little-endian, and its sign is extended. */
static void add_fixed_bytes(struct body *body, const struct array *array, size_t size)
{
    for (size_t i = 0; i < array->count; i++) {
        struct str bytes = array_bytes(array, i);
        bool is_decimal = array->type->kind == DECLARED_DECIMAL && bytes.len;

        if (bytes.len > size) /* a duration, whose first byte has only its sign */
            bytes = str_after(bytes, bytes.len - size);
        for (size_t left = bytes.len; is_decimal && left; left--)
            buf_add_byte(body->buffer, bytes.bytes[left - 1]);
        if (!is_decimal)
            buf_add_str(body->buffer, bytes);
        buf_repeat(body->buffer, is_decimal && *bytes.bytes & 0x80 ? '\xff' : 0, size - bytes.len);
    }
    add_buffer(body, buf_str(body->buffer));
}

static void add_codes(struct body *body, const struct array *array)
{
    const struct categories *categories = array->type->categories;

    for (size_t i = 0; i < array->count; i++) {
        uint64_t code =
            array_valid(array)[i] ? name_set_find(categories->codes, array_bytes(array, i)) : 0;

        body->buffer->failed |= code >= max_size(categories->count, 1); /* the file has changed */
        buf_add(body->buffer, &code, categories->bits / 8);
    }
    add_buffer(body, buf_str(body->buffer));
}

static void add_array(struct body *body, const struct array *array)
{
    const struct declared_type *type = array->type;
    size_t nulls = array->count - array_count_valid(array, 0, array->count), size = size_of(type);

    add_note(body, false, array->count, nulls);
    if (type->kind == DECLARED_NULL)
        return;
    add_validity(body, array, nulls);
    if (type->categories) {
        add_codes(body, array);
    } else if (array->layout == ARRAY_WORDS) {
        words_narrow(body->buffer, type, array_words(array), array->count, size);
        add_buffer(body, buf_str(body->buffer));
    } else if (size) {
        add_fixed_bytes(body, array, size);
    } else if (array->layout != ARRAY_FIELDS) {
        add_buffer(body, buf_str(&array->offsets));
        if (array->layout == ARRAY_BYTES)
            add_buffer(body, buf_str(&array->data));
    }
    if (type->kind == DECLARED_MAP) {
        add_note(body, false, array->children->count, 0);
        add_buffer(body, STR(""));
    }
    for (size_t i = 0; i < type->child_count; i++)
        add_array(body, &array->children[i]);
}

static bool encode_column(const struct array *array, struct encoder_scratch *scratch,
                          struct encoded_column *out)
{
    add_array(&(struct body){ out, &scratch->page }, array);
    return true;
}

static bool compress_column(const struct array *array, struct encoder_scratch *scratch,
                            struct encoded_column *out)
{
    add_array(&(struct body){ out, &scratch->page, .compressed = true }, array);
    return true;
}

/* Messages */

/* Gives the link to its header. */
static size_t start_message(struct buf *metadata, enum arrow_header header, size_t length)
{
    size_t message = FLAT_ADD_TABLE(metadata, flat_add_root(metadata), ARROW_V5, header, FLAT_LINK,
                                    (int64_t)length);

    return flat_field_link(message, MESSAGE_HEADER);
}

/* Releases the metadata. With none, this ends the stream. */
static void end_message(struct buf *out, struct buf *metadata)
{
    buf_repeat(metadata, 0, -metadata->len % 8);
    buf_add(out, (uint32_t[]){ ARROW_CONTINUATION, (uint32_t)metadata->len }, 8);
    buf_add_str(out, buf_str(metadata));
    out->failed |= metadata->failed;
    buf_release(metadata);
}

static bool is_too_wide(const struct declared_type *type)
{
    for (size_t i = 0; i < type->child_count; i++)
        if (is_too_wide(&type->children[i]))
            return true;
    return type->precision > ARROW_DECIMAL_DIGITS;
}

/* Gives the length of the body, in which the columns lie one after another. */
static size_t body_length(const struct encoded_column *columns, size_t width)
{
    size_t length = 0;

    for (size_t i = 0; i < width; i++)
        length += columns[i].bytes.len;
    return length;
}

struct batch_parts {
    const struct encoded_column *columns;
    size_t width, rows;
    bool compressed;
};

static void put_batch(struct buf *metadata, size_t link, struct batch_parts batch)
{
    struct buf nodes = { 0 }, buffers = { 0 };
    size_t start = 0;

    for (size_t i = 0; i < batch.width; i++) {
        const struct encoded_column *column = &batch.columns[i];
        const struct note *notes = (const struct note *)column->notes.bytes;

        for (size_t n = 0; n < column->notes.len / sizeof *notes; n++) {
            struct note note = notes[n];

            note.words[0] += note.is_buffer ? start : 0;
            buf_add(note.is_buffer ? &buffers : &nodes, note.words, sizeof note.words);
        }
        start += column->bytes.len;
    }

    size_t records = FLAT_ADD_TABLE(metadata, link, (int64_t)batch.rows, FLAT_LINK, FLAT_LINK,
                                    batch.compressed ? FLAT_LINK : FLAT_ABSENT);

    flat_add_structs(metadata, flat_field_link(records, RECORDS_NODES), buf_str(&nodes),
                     ARROW_PAIR_BYTES);
    flat_add_structs(metadata, flat_field_link(records, RECORDS_BUFFERS), buf_str(&buffers),
                     ARROW_PAIR_BYTES);
    if (batch.compressed)
        FLAT_ADD_TABLE(metadata, flat_field_link(records, RECORDS_COMPRESSION), ARROW_LZ4_FRAME);
    metadata->failed |= nodes.failed || buffers.failed;
    buf_release(&nodes);
    buf_release(&buffers);
}

/* End a message that a body follows, and note for the footer where it lies. */
static void end_block(struct encoded_file *file, struct buf *metadata, size_t length)
{
    size_t start = file->out.len;

    end_message(&file->out, metadata);
    buf_add(&file->index, (uint64_t[]){ file->offset + start, file->out.len - start, length },
            ARROW_BLOCK_BYTES);
}

static void put_records(struct encoded_file *file, const struct encoded_column *columns,
                        size_t rows, bool compressed)
{
    struct buf metadata = { 0 };
    size_t width = file->table->child_count, length = body_length(columns, width);

    put_batch(&metadata, start_message(&metadata, ARROW_RECORD_BATCH, length),
              (struct batch_parts){ columns, width, rows, compressed });
    end_block(file, &metadata, length);
}

static void add_names(struct body *body, const struct categories *categories)
{
    uint32_t end = 0;

    add_note(body, false, categories->count, 0);
    add_buffer(body, STR(""));
    buf_add(body->buffer, &end, sizeof end);
    for (size_t i = 0; i < categories->count; i++) {
        end += (uint32_t)categories->names[i].len;
        buf_add(body->buffer, &end, sizeof end);
    }
    add_buffer(body, buf_str(body->buffer));
    for (size_t i = 0; i < categories->count; i++)
        buf_add_str(body->buffer, categories->names[i]);
    body->buffer->failed |= body->buffer->len > INT32_MAX;
    add_buffer(body, buf_str(body->buffer));
}

static void put_dictionary(struct encoded_file *file, const struct categories *categories,
                           size_t id)
{
    struct encoded_column column = { 0 };
    struct buf metadata = { 0 }, buffer = { 0 };

    add_names(&(struct body){ &column, &buffer }, categories);

    size_t link = start_message(&metadata, ARROW_DICTIONARY_BATCH, column.bytes.len);
    size_t dictionary = FLAT_ADD_TABLE(&metadata, link, (int64_t)id, FLAT_LINK);

    put_batch(&metadata, flat_field_link(dictionary, DICTIONARY_DATA),
              (struct batch_parts){ &column, 1, categories->count });
    end_block(file, &metadata, column.bytes.len);
    buf_add_str(&file->out, buf_str(&column.bytes));
    file->out.failed |= column.bytes.failed || column.notes.failed;
    file->dictionaries++;
    buf_release(&column.bytes);
    buf_release(&column.notes);
    buf_release(&buffer);
}

void arrow_put_schema(struct buf *out, const struct declared_type *table)
{
    struct buf metadata = { 0 };

    put_schema(&metadata, start_message(&metadata, ARROW_SCHEMA, 0), table);
    end_message(out, &metadata);
}

static bool put_stream_head(struct encoded_file *file, struct error *err)
{
    if (is_too_wide(file->table))
        return error_failed(err, "a decimal has more than %d digits, which Arrow cannot hold",
                            ARROW_DECIMAL_DIGITS);
    arrow_put_schema(&file->out, file->table);
    for (size_t i = 0; i < file->table->child_count; i++)
        if (file->table->children[i].categories)
            put_dictionary(file, file->table->children[i].categories, i);
    return true;
}

static void put_plain_records(struct encoded_file *file, const struct encoded_column *columns,
                              size_t rows)
{
    put_records(file, columns, rows, false);
}

static void put_compressed_records(struct encoded_file *file, const struct encoded_column *columns,
                                   size_t rows)
{
    put_records(file, columns, rows, true);
}

static void put_stream_tail(struct encoded_file *file)
{
    end_message(&file->out, &(struct buf){ 0 });
}

static bool put_file_head(struct encoded_file *file, struct error *err)
{
    buf_add(&file->out, ARROW_MAGIC "\0", ARROW_HEAD_BYTES);
    return put_stream_head(file, err);
}

static void put_file_tail(struct encoded_file *file)
{
    struct buf footer = { 0 };
    struct str blocks = buf_str(&file->index);
    size_t split = min_size(file->dictionaries * ARROW_BLOCK_BYTES, blocks.len);
    size_t table =
        FLAT_ADD_TABLE(&footer, flat_add_root(&footer), ARROW_V5, FLAT_LINK, FLAT_LINK, FLAT_LINK);

    put_schema(&footer, flat_field_link(table, FOOTER_SCHEMA), file->table);
    flat_add_structs(&footer, flat_field_link(table, FOOTER_DICTIONARIES),
                     (struct str){ blocks.bytes, split }, ARROW_BLOCK_BYTES);
    flat_add_structs(&footer, flat_field_link(table, FOOTER_RECORD_BATCHES),
                     str_after(blocks, split), ARROW_BLOCK_BYTES);
    put_stream_tail(file);
    buf_add_str(&file->out, buf_str(&footer));
    buf_add(&file->out, &(uint32_t){ (uint32_t)footer.len }, sizeof(uint32_t));
    buf_add_text(&file->out, ARROW_MAGIC);
    file->out.failed |= footer.failed;
    buf_release(&footer);
}

const struct encoder arrow_stream_encoder = { "Arrow",           put_stream_head, encode_column,
                                              put_plain_records, put_stream_tail, true };
const struct encoder arrow_file_encoder = { "Arrow",           put_file_head, encode_column,
                                            put_plain_records, put_file_tail, true };
const struct encoder feather_encoder = { "Arrow",         put_file_head,
                                         compress_column, put_compressed_records,
                                         put_file_tail,   true };
