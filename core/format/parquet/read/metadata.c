#include "format/parquet/read/metadata.h"

#include "base/limits.h"
#include "format/parquet/arrow_schema.h"

enum {
    MAGIC_BYTES = 4,
    TRAILER_BYTES = 8, /* the footer's length, and the magic */
    FOOTER_BYTES_MAX = LIMIT_RECORD_BYTES,
    INDEXED_PAGES_MAX = 1 << 20,
};

/* No file is as long as this, and sums of rows below it cannot overflow. */
#define ROWS_MAX (UINT64_C(1) << 44)

static bool error_in_footer(const char *name, struct error *err)
{
    return error_failed(err, "%s is damaged: its Parquet footer cannot be read", name);
}

static bool error_encrypted(const char *name, struct error *err)
{
    return error_failed(err, "%s is encrypted, and weir reads only plain Parquet", name);
}

/* Statistics */

static struct parquet_bound read_bound(struct bytes_in *in, struct thrift_field field)
{
    struct str text = thrift_binary(in, field);
    struct parquet_bound bound = { (uint32_t)text.len };

    memcpy(bound.bytes, text.bytes, min_size(text.len, BOUND_BYTES));
    return bound;
}

/* Gives the number of nulls, or -1. */
static int64_t read_statistics(struct bytes_in *in, struct thrift_field outer,
                               struct parquet_statistics *statistics)
{
    struct parquet_bound bounds[STATISTICS_MIN_VALUE + 1] = { 0 };
    bool has[STATISTICS_MIN_VALUE + 1] = { 0 };
    int64_t nulls = -1;

    for (struct thrift_field field = thrift_struct(in, outer); thrift_next(in, &field);) {
        if (field.id == STATISTICS_NULL_COUNT) {
            nulls = thrift_integer(in, field);
        } else if (field.type == THRIFT_BINARY && (uint64_t)field.id < COUNT_OF(bounds)) {
            bounds[field.id] = read_bound(in, field);
            has[field.id] = true;
        } else {
            thrift_skip(in, field);
        }
    }

    bool is_old = !has[STATISTICS_MIN_VALUE] || !has[STATISTICS_MAX_VALUE];

    *statistics = (struct parquet_statistics){
        .has_bounds = !is_old || (has[STATISTICS_OLD_MIN] && has[STATISTICS_OLD_MAX]),
        .is_old = is_old,
        .has_no_null = !nulls,
        .least = bounds[is_old ? STATISTICS_OLD_MIN : STATISTICS_MIN_VALUE],
        .most = bounds[is_old ? STATISTICS_OLD_MAX : STATISTICS_MAX_VALUE],
    };
    return nulls;
}

static void read_index_entry(struct bytes_in *in, int64_t list, struct thrift_field item,
                             struct parquet_statistics *page)
{
    if (list == INDEX_NULL_PAGES) {
        page->is_all_null = thrift_integer(in, item) == THRIFT_TRUE;
    } else if (list == INDEX_MIN_VALUES) {
        page->least = read_bound(in, item);
    } else if (list == INDEX_MAX_VALUES) {
        page->most = read_bound(in, item);
        page->has_bounds = !page->is_all_null;
    } else {
        page->has_no_null = !thrift_integer(in, item);
    }
}

const struct parquet_statistics *parquet_index_read(struct bytes_in *in, struct arena *arena,
                                                    size_t *count)
{
    struct thrift_field field = { 0 }, item;
    struct bytes_in ahead = *in;

    *count = thrift_next(&ahead, &field) ? thrift_list(&ahead, field, &item) : 0;
    if (*count > INDEXED_PAGES_MAX)
        *count = 0;

    struct parquet_statistics *pages = ARENA_ZEROS(arena, struct parquet_statistics, *count);

    for (field.id = 0; pages && *count && thrift_next(in, &field);) {
        if (field.id > INDEX_MAX_VALUES && field.id != INDEX_NULL_COUNTS)
            thrift_skip(in, field);
        else if (thrift_list(in, field, &item) != *count)
            in_fail(in);
        else
            for (size_t i = 0; i < *count; i++)
                read_index_entry(in, field.id, item, &pages[i]);
    }
    return pages;
}

/* Pages */

/* Gives the number of nulls, or -1. */
static int64_t read_version_1(struct bytes_in *in, struct thrift_field outer,
                              struct parquet_page_header *header)
{
    bool is_data = outer.id == PAGE_DATA_HEADER;
    int64_t nulls = -1;

    for (struct thrift_field field = thrift_struct(in, outer); thrift_next(in, &field);) {
        if (field.id == V1_NUM_VALUES)
            header->count = thrift_count(in, field);
        else if (field.id == V1_ENCODING)
            header->encoding = thrift_count(in, field);
        else if (is_data && field.id == V1_DEFINITION_ENCODING)
            header->definition_encoding = thrift_count(in, field);
        else if (is_data && field.id == V1_REPETITION_ENCODING)
            header->repetition_encoding = thrift_count(in, field);
        else if (is_data && field.id == V1_STATISTICS)
            nulls = read_statistics(in, field, &header->statistics);
        else
            thrift_skip(in, field);
    }
    return nulls;
}

static int64_t read_version_2(struct bytes_in *in, struct thrift_field outer,
                              struct parquet_page_header *header)
{
    int64_t nulls = -1;

    for (struct thrift_field field = thrift_struct(in, outer); thrift_next(in, &field);) {
        if (field.id == V2_NUM_VALUES)
            header->count = thrift_count(in, field);
        else if (field.id == V2_NUM_ROWS)
            header->rows = thrift_count(in, field);
        else if (field.id == V2_ENCODING)
            header->encoding = thrift_count(in, field);
        else if (field.id == V2_DEFINITION_LENGTH)
            header->definition_len = thrift_count(in, field);
        else if (field.id == V2_REPETITION_LENGTH)
            header->repetition_len = thrift_count(in, field);
        else if (field.id == V2_IS_COMPRESSED)
            header->is_compressed = thrift_bool(in, field);
        else if (field.id == V2_STATISTICS)
            nulls = read_statistics(in, field, &header->statistics);
        else
            thrift_skip(in, field);
    }
    return nulls;
}

struct parquet_page_header parquet_page_header_read(struct bytes_in *in)
{
    struct parquet_page_header header = { .is_compressed = true };
    int64_t nulls = -1;

    for (struct thrift_field field = { 0 }; thrift_next(in, &field);) {
        header.has_crc |= field.id == PAGE_CRC;
        if (field.id == PAGE_TYPE)
            header.type = thrift_count(in, field);
        else if (field.id == PAGE_UNCOMPRESSED_SIZE)
            header.plain_len = thrift_count(in, field);
        else if (field.id == PAGE_COMPRESSED_SIZE)
            header.stored_len = thrift_count(in, field);
        else if (field.id == PAGE_CRC)
            header.crc = (uint32_t)thrift_integer(in, field);
        else if (field.id == PAGE_DATA_HEADER || field.id == PAGE_DICTIONARY_HEADER)
            nulls = read_version_1(in, field, &header);
        else if (field.id == PAGE_DATA_HEADER_V2)
            nulls = read_version_2(in, field, &header);
        else
            thrift_skip(in, field);
    }
    header.statistics.is_all_null = nulls == header.count && !header.statistics.has_bounds;
    return header;
}

/* Column chunks */

static void read_chunk_metadata(struct bytes_in *in, struct thrift_field outer,
                                const struct parquet_leaf *leaf, struct parquet_chunk *chunk)
{
    uint64_t dictionary = 0, type = UINT64_MAX;
    int64_t nulls = -1;

    for (struct thrift_field field = thrift_struct(in, outer); thrift_next(in, &field);) {
        if (field.id == META_TYPE)
            type = thrift_size(in, field);
        else if (field.id == META_CODEC)
            chunk->codec = thrift_count(in, field);
        else if (field.id == META_NUM_VALUES)
            chunk->values = thrift_size(in, field);
        else if (field.id == META_TOTAL_UNCOMPRESSED_SIZE)
            chunk->plain_bytes = thrift_size(in, field);
        else if (field.id == META_TOTAL_COMPRESSED_SIZE)
            chunk->stored_bytes = thrift_size(in, field);
        else if (field.id == META_DATA_PAGE_OFFSET)
            chunk->offset = thrift_size(in, field);
        else if (field.id == META_DICTIONARY_PAGE_OFFSET)
            dictionary = thrift_size(in, field);
        else if (field.id == META_STATISTICS)
            nulls = read_statistics(in, field, &chunk->statistics);
        else
            thrift_skip(in, field);
    }
    if (dictionary && dictionary < chunk->offset) /* some writers give 0 for none */
        chunk->offset = dictionary;
    chunk->statistics.is_all_null =
        (uint64_t)nulls == chunk->values && !chunk->statistics.has_bounds;
    if (type != leaf->type)
        in_fail(in);
}

/* Gives whether its pages are in this file. */
static bool read_chunk(struct bytes_in *in, struct thrift_field item,
                       const struct parquet_leaf *leaf, struct parquet_chunk *chunk)
{
    bool is_here = true;

    *chunk = (struct parquet_chunk){ 0 };
    for (struct thrift_field field = thrift_struct(in, item); thrift_next(in, &field);) {
        if (field.id == CHUNK_FILE_PATH)
            is_here = !thrift_binary(in, field).len;
        else if (field.id == CHUNK_META_DATA)
            read_chunk_metadata(in, field, leaf, chunk);
        else if (field.id == CHUNK_COLUMN_INDEX_OFFSET)
            chunk->index_offset = thrift_size(in, field);
        else if (field.id == CHUNK_COLUMN_INDEX_LENGTH)
            chunk->index_len = thrift_count(in, field);
        else
            thrift_skip(in, field);
    }
    return is_here;
}

bool parquet_chunks_read(const struct parquet_footer *footer, const struct parquet_group *group,
                         struct parquet_chunk *chunks, const char *name, struct error *err)
{
    struct bytes_in in = { group->chunks };
    struct thrift_field item;
    size_t count = thrift_list(&in, (struct thrift_field){ .type = THRIFT_LIST }, &item);

    if (count != footer->schema.root.leaf_count)
        return error_in_footer(name, err);
    for (size_t i = 0; i < count; i++) {
        const struct parquet_leaf *leaf = &footer->schema.leaves[i];

        if (!read_chunk(&in, item, leaf, &chunks[i]))
            return error_failed(err, "%s has only metadata: its rows are in other files", name);
        if (in.failed || chunks[i].offset < MAGIC_BYTES || chunks[i].offset >= footer->offset ||
            chunks[i].values < group->rows || (!leaf->repetition && chunks[i].values > group->rows))
            return error_in_footer(name, err);
    }
    return true;
}

/* The footer */

static struct parquet_group read_group(struct bytes_in *in, struct thrift_field item)
{
    struct parquet_group group = { .chunks = STR("") };

    for (struct thrift_field field = thrift_struct(in, item); thrift_next(in, &field);) {
        const char *start = in->rest.bytes;

        if (field.id == ROW_GROUP_NUM_ROWS)
            group.rows = thrift_size(in, field);
        else
            thrift_skip(in, field);
        if (field.id == ROW_GROUP_COLUMNS)
            group.chunks = str_between(start, in->rest.bytes);
    }
    return group;
}

/* Groups that have no rows are left out. False where memory runs out. */
static bool read_groups(struct parquet_footer *footer, struct bytes_in *in,
                        struct thrift_field list, struct arena *arena)
{
    struct thrift_field item;

    for (size_t left = thrift_list(in, list, &item); left && !in->failed; left--) {
        struct parquet_group group = read_group(in, item);

        if (group.rows > ROWS_MAX - footer->rows || !group.chunks.len)
            in_fail(in);
        if (in->failed || !group.rows)
            continue;
        footer->groups = arena_grow(arena, footer->groups, footer->group_count, sizeof group);
        if (!footer->groups)
            return false;
        footer->groups[footer->group_count++] = group;
        footer->rows += group.rows;
    }
    return true;
}

static void read_orders(struct parquet_schema *schema, struct bytes_in *in,
                        struct thrift_field list)
{
    struct thrift_field item;
    size_t count = thrift_list(in, list, &item);

    for (size_t i = 0; i < count && !in->failed; i++)
        for (struct thrift_field order = thrift_struct(in, item); thrift_next(in, &order);) {
            if (count == schema->root.leaf_count)
                schema->leaves[i].has_order =
                    order.id == ORDER_OF_TYPE || order.id == ORDER_IEEE_754_TOTAL;
            thrift_skip(in, order);
        }
}

static bool parse_footer(struct parquet_footer *footer, struct bytes_in in, struct arena *arena,
                         const char *name, struct error *err)
{
    uint64_t rows = 0;

    for (struct thrift_field field = { 0 }; thrift_next(&in, &field);) {
        if (field.id == FILE_ENCRYPTION_ALGORITHM)
            return error_encrypted(name, err);
        if (field.id == FILE_SCHEMA && !footer->schema.leaves) {
            if (!parquet_schema_read(&footer->schema, &in, field, arena, name, err))
                return false;
        } else if (field.id == FILE_ROW_GROUPS) {
            if (!read_groups(footer, &in, field, arena))
                return error_memory(err);
        } else if (field.id == FILE_NUM_ROWS) {
            rows = thrift_size(&in, field);
        } else if (field.id == FILE_KEY_VALUE_METADATA && !in.failed) {
            struct declared_type *table = (struct declared_type *)footer->schema.root.declared;

            if (!parquet_read_arrow_schema(table, &in, field, arena, err))
                return false;
        } else if (field.id == FILE_COLUMN_ORDERS) {
            read_orders(&footer->schema, &in, field);
        } else {
            thrift_skip(&in, field);
        }
    }
    /* Some writers leave the total at 0. */
    if (in.failed || !footer->schema.leaves || (rows && rows != footer->rows))
        return error_in_footer(name, err);
    if (!footer->schema.root.leaf_count)
        footer->group_count = footer->rows = 0;
    return true;
}

/* The first row group stands for all. */
static bool estimate_row_bytes(struct parquet_footer *footer, struct arena *arena, const char *name,
                               struct error *err)
{
    struct arena_mark mark = arena_mark(arena);
    size_t count = footer->schema.root.leaf_count;
    struct parquet_chunk *chunks = ARENA_ARRAY(arena, struct parquet_chunk, count);

    if (!chunks)
        return error_memory(err);
    if (!parquet_chunks_read(footer, footer->groups, chunks, name, err))
        return false;
    for (size_t i = 0; i < count; i++)
        footer->schema.leaves[i].row_bytes =
            min_size(chunks[i].plain_bytes / footer->groups->rows, LIMIT_RECORD_BYTES);
    arena_rewind(arena, mark);
    return true;
}

static bool error_no_trailer(struct byte_source *source, struct error *err)
{
    char magic[MAGIC_BYTES] = "";

    if (source->size >= MAGIC_BYTES && !source->read(source, 0, MAGIC_BYTES, magic, err))
        return false;
    if (memcmp(magic, PARQUET_MAGIC, MAGIC_BYTES))
        return error_failed(err, "%s is not a Parquet file", source->name);
    return error_failed(err, "%s is cut off: it has no Parquet footer", source->name);
}

bool parquet_footer_read(struct parquet_footer *footer, struct byte_source *source,
                         struct arena *arena, struct error *err)
{
    char trailer[TRAILER_BYTES];
    uint32_t len;

    *footer = (struct parquet_footer){ 0 };
    if (source->size < MAGIC_BYTES + TRAILER_BYTES)
        return error_no_trailer(source, err);
    if (!source->read(source, source->size - TRAILER_BYTES, TRAILER_BYTES, trailer, err))
        return false;
    if (!memcmp(trailer + sizeof len, PARQUET_ENCRYPTED_MAGIC, MAGIC_BYTES))
        return error_encrypted(source->name, err);
    if (memcmp(trailer + sizeof len, PARQUET_MAGIC, MAGIC_BYTES))
        return error_no_trailer(source, err);
    memcpy(&len, trailer, sizeof len);
    if (len > source->size - MAGIC_BYTES - TRAILER_BYTES)
        return error_in_footer(source->name, err);
    if (len > FOOTER_BYTES_MAX)
        return error_failed(err, "%s has a footer of more than %d MB, the limit", source->name,
                            FOOTER_BYTES_MAX >> 20);
    footer->offset = source->size - TRAILER_BYTES - len;

    char *bytes = arena_alloc(arena, len);

    if (!bytes)
        return error_memory(err);
    return source->read(source, footer->offset, len, bytes, err) &&
           parse_footer(footer, (struct bytes_in){ { bytes, len } }, arena, source->name, err) &&
           (!footer->group_count || estimate_row_bytes(footer, arena, source->name, err));
}
