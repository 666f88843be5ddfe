#include "format/parquet/read/pages.h"

#include <isa-l/crc.h>
#include <stdlib.h>

enum { HEADER_GUESS = 256, HEADER_BYTES_MAX = 16 << 20, INDEX_BYTES_MAX = 16 << 20 };

bool window_damaged(const struct page_window *window, const char *subject, const char *problem)
{
    return error_failed(window->source->error, "%s is damaged: %s of column %.*s %s",
                        window->source->bytes->name, subject, STR_ARG(window->leaf->name), problem);
}

static bool error_unsupported(const struct page_window *window, const char *what, uint32_t number,
                              const char *name)
{
    return error_failed(
        window->source->error, "%s: column %.*s has %s %u%s, which weir cannot read",
        window->source->bytes->name, STR_ARG(window->leaf->name), what, number, name);
}

static bool error_encoding(const struct page_window *window, uint32_t encoding)
{
    return error_unsupported(window, "encoding", encoding, encoding == PARQUET_ALP ? " (ALP)" : "");
}

/* Into a buffer that the next read overwrites; or NULL bytes. */
static struct str read_stored(struct page_source *source, uint64_t offset, size_t len)
{
    char *room = buf_reserve(&source->stored, len);
    bool ok = room ? source->bytes->read(source->bytes, offset, len, room, source->error)
                   : error_memory(source->error);

    return (struct str){ ok ? room : NULL, len };
}

void page_source_release(struct page_source *source)
{
    decompressor_release(&source->decompressor);
    buf_release(&source->stored);
}

/* Loading a page */

static bool check_crc(const struct page_window *window, const struct page *page, struct str stored)
{
    return !page->header.has_crc ||
           crc32_gzip_refl(0, (const uint8_t *)stored.bytes, stored.len) == page->header.crc ||
           window_damaged(window, "a page", "fails its checksum");
}

/* In version 2, the levels at the front of a page are never compressed. */
static bool decompress_body(struct page_window *window, const struct page *page, char *plain)
{
    const struct parquet_page_header *header = &page->header;
    struct page_source *source = window->source;
    struct str stored = read_stored(source, page->offset, header->stored_len);
    size_t levels = (size_t)header->repetition_len + header->definition_len;

    if (!stored.bytes || !check_crc(window, page, stored))
        return false;
    memcpy(plain, stored.bytes, levels);
    if (header->plain_len == levels)
        return true;

    enum decoded decoded =
        decompress_page(&source->decompressor, window->chunk->codec, str_after(stored, levels),
                        plain + levels, header->plain_len - levels);

    if (decoded == DECODED_NO_MEMORY)
        return error_memory(source->error);
    return decoded == DECODED_MEMBER || window_damaged(window, "a page", "does not decompress");
}

static bool read_body(struct page_window *window, struct page *page, struct bytes_in *body)
{
    const struct parquet_page_header *header = &page->header;
    struct page_source *source = window->source;
    uint32_t codec = header->is_compressed ? window->chunk->codec : PARQUET_UNCOMPRESSED;
    size_t len = codec ? header->plain_len : header->stored_len;

    if (!parquet_codec_is_known(codec))
        return error_unsupported(window, "codec", codec, codec == PARQUET_LZO ? " (LZO)" : "");
    if (max_size(len, header->stored_len) > PAGE_BYTES_MAX || header->count > PAGE_VALUES_MAX)
        return error_failed(source->error,
                            "%s: a page of column %.*s has more than %d MB or %d values, the limit",
                            source->bytes->name, STR_ARG(window->leaf->name), PAGE_BYTES_MAX >> 20,
                            PAGE_VALUES_MAX);

    char *plain = arena_alloc(&page->arena, len + 2 * sizeof(int64_t));

    if (!plain)
        return error_memory(source->error);
    plain += -len % sizeof(int64_t); /* values come last, so this aligns them */
    *body = (struct bytes_in){ { plain, len } };
    if (codec)
        return decompress_body(window, page, plain);
    return source->bytes->read(source->bytes, page->offset, len, plain, source->error) &&
           check_crc(window, page, body->rest);
}

static bool check_decoded(const struct page_window *window, const struct bytes_in *in)
{
    return !in->failed || window_damaged(window, "a page", "cannot be decoded");
}

static bool decode_own_values(struct page_window *window, struct page *page, struct bytes_in *in,
                              uint32_t encoding, uint32_t count)
{
    if (!encoding_fits(encoding, window->leaf->type))
        return error_encoding(window, encoding);
    if (!decode_values(in, encoding, window->leaf, count, &page->arena, &page->own))
        return error_memory(window->source->error);
    if (!check_decoded(window, in))
        return false;
    if (window->leaf->type == PARQUET_INT32 || window->leaf->type == PARQUET_INT64 ||
        window->leaf->type == PARQUET_DOUBLE) /* a null reads this */
        memset((char *)page->own.bytes + (size_t)count * page->own.width, 0, sizeof(int64_t));
    return true;
}

bool window_load_dictionary(struct page_window *window)
{
    struct page *page = &window->dictionary;
    uint32_t encoding = page->header.encoding;
    struct bytes_in in;

    if (page->values)
        return true;
    if (!page->offset)
        return window_damaged(window, "the dictionary", "is missing");
    if (!read_body(window, page, &in) ||
        !decode_own_values(window, page, &in,
                           encoding == PARQUET_PLAIN_DICTIONARY ? PARQUET_PLAIN : encoding,
                           page->header.count))
        return false;
    page->values = &page->own;
    return true;
}

/* How one kind of level is stored in a page. */
struct level_format {
    unsigned most;
    uint32_t encoding, len;
    bool may_be_omitted; /* where all are the greatest */
};

static bool read_levels(struct page_window *window, struct page *page, struct bytes_in *in,
                        struct level_format format, uint32_t **levels)
{
    bool is_v1 = page->header.type == PARQUET_DATA_PAGE;
    bool is_hybrid = !is_v1 || format.encoding == PARQUET_RLE;
    struct bytes_in encoded = { in_bytes(in, format.len) };

    *levels = NULL;
    if (!format.most)
        return true;
    if (!is_hybrid && format.encoding != PARQUET_BIT_PACKED)
        return error_encoding(window, format.encoding);

    unsigned bits = 32 - (unsigned)__builtin_clz(format.most);
    size_t count = page->header.count;

    if (is_v1 && is_hybrid)
        encoded.rest = in_prefixed(in);
    if (format.may_be_omitted && hybrid_repeats(encoded.rest, bits, format.most, count))
        return true;
    *levels = ARENA_ARRAY(&page->arena, uint32_t, count + PADDING / sizeof **levels);
    if (!*levels)
        return error_memory(window->source->error);
    if (is_hybrid)
        decode_hybrid(&encoded, bits, format.most + 1, count, *levels);
    else
        decode_bit_packed(in, bits, format.most + 1, count, *levels);
    return check_decoded(window, &encoded) && check_decoded(window, in);
}

static bool find_rows(struct page_window *window, struct page *page)
{
    uint32_t *slots = ARENA_ARRAY(&page->arena, uint32_t, page->header.count), rows = 0;

    if (!slots)
        return error_memory(window->source->error);
    for (uint32_t slot = 0; slot < page->header.count; slot++) {
        slots[rows] = slot;
        rows += !page->repetitions[slot];
    }
    page->row_slots = slots;
    if (page->header.type == PARQUET_DATA_PAGE)
        page->rows = rows;
    return page->rows == rows || window_damaged(window, "a page", "miscounts its rows");
}

static uint32_t count_equal(const uint32_t *levels, size_t count, uint32_t level)
{
    quad equal = { 0 };
    size_t i = 0;

#pragma GCC unroll 4
    for (; i + 4 <= count; i += 4)
        equal -= (quad)(*(const quad *)&levels[i] == level);
    for (; i < count; i++)
        equal[0] += levels[i] == level;
    return equal[0] + equal[1] + equal[2] + equal[3];
}

/* The codes are padded, since a null after the last value reads one more. */
static uint32_t *decode_codes(struct page_window *window, struct page *page, struct bytes_in *in,
                              size_t count)
{
    uint32_t *codes = ARENA_ARRAY(&page->arena, uint32_t, count + PADDING / sizeof *codes);

    if (!codes) {
        error_memory(window->source->error);
        return NULL;
    }
    if (count)
        decode_hybrid(in, in_byte(in), window->dictionary.own.count, count, codes);
    return check_decoded(window, in) ? codes : NULL;
}

static ALWAYS_INLINE void spread(const uint32_t *definitions, size_t count, uint32_t most,
                                 const uint32_t *codes, uint32_t null, uint32_t *indices)
{
    size_t next = 0;

#pragma GCC unroll 4
    for (size_t slot = 0; slot < count; slot++) {
        uint32_t is_defined = definitions[slot] == most,
                 index = codes ? codes[next] : (uint32_t)next;

        indices[slot] = null ^ ((index ^ null) & -is_defined);
        next += is_defined;
    }
}

/* Give each slot the index of its value. A leaf with one level of null needs its levels no more. */
static bool spread_over_nulls(struct page_window *window, struct page *page, uint32_t *definitions,
                              uint32_t null)
{
    size_t count = page->header.count;
    unsigned most = window->leaf->definition;
    const uint32_t *codes = page->indices;
    uint32_t *indices = most == 1 ? definitions : ARENA_ARRAY(&page->arena, uint32_t, count);

    if (!indices)
        return error_memory(window->source->error);
    if (codes)
        spread(definitions, count, most, codes, null, indices);
    else
        spread(definitions, count, most, NULL, null, indices);
    page->indices = indices;
    page->definitions = most == 1 ? NULL : definitions;
    return true;
}

static bool load_values(struct page_window *window, struct page *page, struct bytes_in *in,
                        uint32_t *definitions)
{
    uint32_t encoding = page->header.encoding, slots = page->header.count;
    uint32_t count =
        definitions ? count_equal(definitions, slots, window->leaf->definition) : slots;
    const struct plain_values *values = &page->own;

    if (encoding == PARQUET_PLAIN_DICTIONARY || encoding == PARQUET_RLE_DICTIONARY) {
        values = &window->dictionary.own;
        page->indices =
            window_load_dictionary(window) ? decode_codes(window, page, in, count) : NULL;
        if (!page->indices)
            return false;
    } else if (!decode_own_values(window, page, in, encoding, count)) {
        return false;
    }
    page->has_nulls = count < slots;
    if (page->has_nulls && !spread_over_nulls(window, page, definitions, values->count))
        return false;
    page->values = values;
    return true;
}

bool window_load(struct page_window *window, struct page *page)
{
    const struct parquet_page_header *header = &page->header;
    const struct parquet_leaf *leaf = window->leaf;
    struct level_format repeated = { leaf->repetition, header->repetition_encoding,
                                     header->repetition_len };
    struct level_format defined = { leaf->definition, header->definition_encoding,
                                    header->definition_len, true };
    uint32_t *repetitions, *definitions;
    struct bytes_in in;

    if (page->values)
        return true;
    if (!context_check(window->source->decompressor.context, window->source->error) ||
        !read_body(window, page, &in) || !read_levels(window, page, &in, repeated, &repetitions) ||
        !read_levels(window, page, &in, defined, &definitions))
        return false;
    page->repetitions = repetitions;
    window->source->most_values = (uint32_t)max_size(window->source->most_values, header->count);
    return (!repetitions || find_rows(window, page)) && load_values(window, page, &in, definitions);
}

/* Moving the window */

static void clear_page(struct page *page)
{
    arena_reset(&page->arena);
    *page = (struct page){ .arena = page->arena };
}

static void drop_first(struct page_window *window)
{
    struct page *page = window->first;

    window->first = page->next;
    window->last = page->next ? window->last : NULL;
    window->recent = window->first;
    clear_page(page);
    page->next = window->spare;
    window->spare = page;
}

static void drop_before_floor(struct page_window *window)
{
    while (window->first && window->first->first_row + window->first->rows <= window->floor)
        drop_first(window);
}

/* A header does not state its length, so more is read until it is whole. */
static bool read_header(struct page_window *window, struct parquet_page_header *header)
{
    uint64_t left = window->source->end - window->offset;

    for (size_t guess = HEADER_GUESS;; guess *= 16) {
        struct str stored = read_stored(window->source, window->offset, min_size(guess, left));
        struct bytes_in in = { stored };

        if (!stored.bytes)
            return false;
        *header = parquet_page_header_read(&in);

        size_t len = stored.len - in.rest.len;
        uint64_t levels = (uint64_t)header->repetition_len + header->definition_len;

        if (!in.failed && header->stored_len <= left - len &&
            levels <= min_size(header->stored_len, header->plain_len)) {
            window->offset += len + header->stored_len;
            return true;
        }
        if (!in.failed || guess >= min_size(left, HEADER_BYTES_MAX))
            return window_damaged(window, "a page", "has a broken header");
    }
}

/* Pages of other types are passed over, as the specification asks, and the dictionary is noted. */
static bool read_data_header(struct page_window *window, struct parquet_page_header *header)
{
    do {
        if (!context_check(window->source->decompressor.context, window->source->error) ||
            !read_header(window, header))
            return false;
        if (header->type != PARQUET_DICTIONARY_PAGE)
            continue;
        if (window->dictionary.offset)
            return window_damaged(window, "the dictionary", "comes twice");
        window->dictionary.header = *header;
        window->dictionary.offset = window->offset - header->stored_len;
    } while (header->type != PARQUET_DATA_PAGE && header->type != PARQUET_DATA_PAGE_V2);
    return header->count <= window->chunk->values - window->slots ||
           window_damaged(window, "a page", "has too many values");
}

static bool add_page(struct page_window *window)
{
    struct parquet_page_header header;

    if (window->slots == window->chunk->values)
        return window_damaged(window, "a row", "is missing");
    if (!read_data_header(window, &header))
        return false;

    struct page *page = window->spare ? window->spare : calloc(1, sizeof *page);

    if (!page)
        return error_memory(window->source->error);
    window->spare = page->next;
    *page = (struct page){ .header = header,
                           .offset = window->offset - header.stored_len,
                           .number = window->pages++,
                           .first_row = window->rows,
                           .rows = window->leaf->repetition ? header.rows : header.count,
                           .arena = page->arena };
    *(window->last ? &window->last->next : &window->first) = page;
    window->last = page;

    /* Only its levels tell how many rows start in a repeated page of version 1. */
    if (window->leaf->repetition && header.type == PARQUET_DATA_PAGE && !window_load(window, page))
        return false;
    window->slots += header.count;
    window->rows += page->rows;
    return true;
}

struct page *window_find(struct page_window *window, uint64_t row)
{
    drop_before_floor(window);
    while (window->rows <= row) {
        if (!add_page(window))
            return NULL;
        drop_before_floor(window);
    }

    struct page *page = window->recent;

    if (!page || page->first_row > row)
        page = window->first;
    while (page->first_row + page->rows <= row)
        page = page->next;
    return window->recent = page;
}

bool window_next(struct page_window *window, struct page **page)
{
    if (!(*page)->next && window->slots < window->chunk->values && !add_page(window))
        return false;
    *page = (*page)->next;
    return true;
}

/* The index is kept in the dictionary's arena, which also lasts as long as the chunk. */
static bool read_index(struct page_window *window)
{
    const struct parquet_chunk *chunk = window->chunk;
    struct page_source *source = window->source;

    if (chunk->index_offset > source->end || chunk->index_len > source->end - chunk->index_offset)
        return window_damaged(window, "the index", "lies outside the file");

    struct bytes_in in = { read_stored(source, chunk->index_offset, chunk->index_len) };

    if (!in.rest.bytes)
        return false;
    window->index = parquet_index_read(&in, &window->dictionary.arena, &window->indexed_pages);
    if (!window->index)
        return error_memory(source->error);
    return !in.failed || window_damaged(window, "the index", "cannot be read");
}

const struct parquet_statistics *window_statistics(struct page_window *window,
                                                   const struct page *page)
{
    const struct parquet_chunk *chunk = window->chunk;
    bool has_index = chunk->index_offset && chunk->index_len <= INDEX_BYTES_MAX;

    if (has_index && !window->index && !read_index(window))
        return NULL;
    return page->number < window->indexed_pages ? &window->index[page->number]
                                                : &page->header.statistics;
}

void window_open(struct page_window *window, struct page_source *source,
                 const struct parquet_leaf *leaf, const struct parquet_chunk *chunk)
{
    while (window->first)
        drop_first(window);
    clear_page(&window->dictionary);
    *window = (struct page_window){ source,
                                    leaf,
                                    chunk,
                                    .spare = window->spare,
                                    .offset = chunk->offset,
                                    .dictionary = window->dictionary };
}

void window_release(struct page_window *window)
{
    while (window->first)
        drop_first(window);
    while (window->spare) {
        struct page *page = window->spare;

        window->spare = page->next;
        arena_release(&page->arena);
        free(page);
    }
    arena_release(&window->dictionary.arena);
}
