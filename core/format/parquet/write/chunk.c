/*
 * A column becomes a chunk for each of its leaves. Nesting is shredded into repetition and
 * definition levels, as in the Dremel paper; the values are the leaf's own that are not null. They
 * go into a dictionary if they repeat enough, and else are plain. Pages are of version 1, and no
 * newer encoding is used, as some engines cannot read those.
 */
#include "format/parquet/write/chunk.h"

#include "algo/hash/name_set.h"
#include "format/parquet/write/compress.h"
#include "format/parquet/write/hybrid.h"
#include "format/parquet/write/thrift_out.h"

#include <math.h>

enum {
    PAGE_BYTES = 256 << 10, /* before compression, so that a page stays in the cache */
    DICTIONARY_BYTES = 1 << 20,
    LEAST_REPEATS = 4, /* of the mean entry of a dictionary */
    KEY_BLOCK = 1024,
    TRIAL_VALUES = 4096,
};

/* The arrays from a column down to one leaf. */
struct path {
    const struct array *array;
    const struct path *parent;
    struct path *child;
    bool required; /* as a map's key is */
};

struct chunk {
    const struct array *leaf;
    struct encoder_scratch *scratch;
    struct buf *out;
    struct chunk_note note;

    uint32_t max_repetition, max_definition;
    uint32_t *repetitions, *definitions; /* NULL for a flat column that has no nulls */

    /* The values that are not null. A nested leaf's nulls are not all that the levels have. */
    size_t count;
    const uint64_t *words;
    struct range range;          /* of the words, as signed integers */
    const struct array *strings; /* or these: the leaf, or its entries */
    const uint32_t *places;      /* of each value among the strings; NULL if they are the same */
    uint32_t *codes;             /* NULL without a dictionary */
    unsigned code_width;
    enum page_method method;
};

struct physical_type physical_type_of(const struct declared_type *type)
{
    const struct physical_type int32 = { PARQUET_INT32, 4 }, int64 = { PARQUET_INT64, 8 };

    switch (type->kind) {
    case DECLARED_BOOLEAN:
        return (struct physical_type){ PARQUET_BOOLEAN };
    case DECLARED_NULL:
    case DECLARED_DATE:
        return int32;
    case DECLARED_INTEGER:
        return type->bits <= 32 ? int32 : int64;
    case DECLARED_TIME:
        return type->scale <= 3 ? int32 : int64;
    case DECLARED_TIMESTAMP:
        return int64;
    case DECLARED_FLOAT:
        return (struct physical_type){ type->bits == 64   ? PARQUET_DOUBLE
                                       : type->bits == 32 ? PARQUET_FLOAT
                                                          : PARQUET_FIXED_LEN_BYTE_ARRAY,
                                       type->bits / 8 };
    case DECLARED_DECIMAL:
        if (type->precision <= WORD_DECIMAL_DIGITS)
            return type->precision <= 9 ? int32 : int64;
        break;
    default:
        break;
    }

    size_t length = fixed_length_of(type);

    return (struct physical_type){ length ? PARQUET_FIXED_LEN_BYTE_ARRAY : PARQUET_BYTE_ARRAY,
                                   length };
}

/* Levels */

/* `depth` counts the lists around this value, and `repetition` is the level of its first leaf. */
static void shred(struct chunk *chunk, const struct path *path, size_t index, uint32_t depth,
                  uint32_t repetition, uint32_t definition)
{
    const struct array *array = path->array;
    bool valid = array_valid(array)[index];

    definition += valid && !path->required;
    if (valid && array->layout == ARRAY_FIELDS) {
        shred(chunk, path->child, index, depth, repetition, definition);
    } else if (array->layout == ARRAY_ITEMS && array_bytes(array, index).len) {
        const uint32_t *items = array_offsets(array) + index;

        for (size_t item = items[0]; item < items[1]; item++, repetition = depth + 1)
            shred(chunk, path->child, item, depth + 1, repetition, definition + 1);
    } else {
        chunk->repetitions[chunk->note.levels] = repetition;
        chunk->definitions[chunk->note.levels++] = definition;
    }
}

static bool find_levels(struct chunk *chunk, const struct path *leaf)
{
    const struct path *top = leaf;
    size_t most = 0;

    for (const struct path *path = leaf; path; path = path->parent) {
        bool repeats = path->array->layout == ARRAY_ITEMS;

        chunk->max_repetition += repeats;
        chunk->max_definition += repeats + !path->required;
        most += repeats || path == leaf ? path->array->count : 0;
        top = path;
    }
    if (top == leaf && chunk->count == most) {
        chunk->note.levels = most;
        return true;
    }
    chunk->repetitions = ARENA_ARRAY(&chunk->scratch->arena, uint32_t, most);
    chunk->definitions = ARENA_ARRAY(&chunk->scratch->arena, uint32_t, most);
    if (!chunk->repetitions || !chunk->definitions)
        return false;
    if (top == leaf) {
        for (size_t row = 0; row < most; row++)
            chunk->definitions[row] = array_valid(leaf->array)[row];
        chunk->note.levels = most;
        return true;
    }
    for (size_t row = 0; row < top->array->count; row++)
        shred(chunk, top, row, 0, 0, 0);
    return true;
}

/* Values */

static bool gather_words(struct chunk *chunk)
{
    const struct array *leaf = chunk->leaf;
    const struct declared_type *type = leaf->type;
    bool in_seconds =
        (type->kind == DECLARED_TIME || type->kind == DECLARED_TIMESTAMP) && !type->scale;

    chunk->words = array_words(leaf);
    if (chunk->count == leaf->count && !in_seconds)
        return true;

    uint64_t *dense = ARENA_ARRAY(&chunk->scratch->arena, uint64_t, chunk->count + 1);
    uint64_t factor = in_seconds ? 1000 : 1; /* Parquet's coarsest unit is the millisecond */

    for (size_t i = 0, kept = 0; dense && i < leaf->count; i++) {
        dense[kept] = chunk->words[i] * factor;
        kept += array_valid(leaf)[i];
    }
    chunk->words = dense;
    return dense;
}

static bool gather_strings(struct chunk *chunk)
{
    const struct array *leaf = chunk->leaf;
    const uint32_t *codes = leaf->entries ? array_codes(leaf) : NULL;

    chunk->strings = codes ? leaf->entries : leaf;
    chunk->places = codes;
    if (chunk->count == leaf->count)
        return true;

    uint32_t *dense = ARENA_ARRAY(&chunk->scratch->arena, uint32_t, chunk->count + 1);

    for (size_t i = 0, kept = 0; dense && i < leaf->count; i++) {
        dense[kept] = codes ? codes[i] : (uint32_t)i;
        kept += array_valid(leaf)[i];
    }
    chunk->places = dense;
    return dense;
}

static inline struct str nth_bytes(const struct chunk *chunk, size_t nth)
{
    return array_bytes(chunk->strings, chunk->places ? chunk->places[nth] : nth);
}

static inline void put_prefixed(struct buf *page, struct str padded)
{
    uint32_t len = (uint32_t)padded.len;
    char *room = buf_reserve(page, sizeof len + len);

    if (!room)
        return;
    memcpy(room, &len, sizeof len);
    copy_padded(room + sizeof len, padded.bytes, len);
    page->len += sizeof len + len;
}

/* Values first to end - 1, or those of them that `picks` numbers, in the plain encoding. */
static void put_plain(struct chunk *chunk, const uint32_t *picks, size_t first, size_t end)
{
    struct buf *page = &chunk->scratch->page;
    const struct declared_type *type = chunk->leaf->type;
    size_t size = physical_type_of(type).size;

    if (chunk->words && !picks) {
        words_narrow(page, type, chunk->words + first, end - first, size);
        return;
    }
    for (size_t i = first; i < end; i++) {
        size_t nth = picks ? picks[i] : i;

        if (chunk->words)
            words_narrow(page, type, chunk->words + nth, 1, size);
        else if (size)
            buf_add_padded(page, nth_bytes(chunk, nth));
        else
            put_prefixed(page, nth_bytes(chunk, nth));
    }
}

/* Statistics */

/* An integer that orders as the word does. */
static inline int64_t word_rank(uint64_t word, bool is_real, bool is_unsigned)
{
    if (is_real)
        return (int64_t)(word ^ (uint64_t)((int64_t)word >> 63) >> 1);
    return (int64_t)(word ^ (uint64_t)is_unsigned << 63);
}

static bool keep_bound(struct bound *bound, struct str bytes)
{
    bound->len = min_size(bytes.len, BOUND_BYTES);
    memcpy(bound->bytes, bytes.bytes, bound->len);
    return bytes.len <= BOUND_BYTES;
}

static void bound_words(struct chunk *chunk)
{
    const struct declared_type *type = chunk->leaf->type;
    bool is_real = type->kind == DECLARED_FLOAT;
    int64_t least = INT64_MAX, most = INT64_MIN;

    /* Without a top bit that is set, every type has the order of signed integers. */
    const uint64_t ends[] = { (uint64_t)chunk->range.least, (uint64_t)chunk->range.most };
    bool by_ends = chunk->range.least >= 0 || (!is_real && !type->is_unsigned);
    const uint64_t *candidates = by_ends ? ends : chunk->words;

    for (size_t i = 0, count = by_ends ? COUNT_OF(ends) : chunk->count; i < count; i++) {
        int64_t rank = word_rank(candidates[i], is_real, type->is_unsigned);

        least = rank < least ? rank : least;
        most = rank > most ? rank : most;
    }

    /* Readers disagree on where NaN sorts, and the format asks that zeros be bounded by both. */
    const int64_t infinity = 0x7ff0000000000000;

    if (is_real && (most > infinity || least < ~infinity))
        return;
    least = is_real && least == 0 ? -1 : least;
    most = is_real && most == -1 ? 0 : most;

    struct buf *page = &chunk->scratch->page;
    uint64_t words[] = { (uint64_t)word_rank((uint64_t)least, is_real, type->is_unsigned),
                         (uint64_t)word_rank((uint64_t)most, is_real, type->is_unsigned) };
    size_t size = max_size(physical_type_of(type).size, 1);

    page->len = 0;
    words_narrow(page, type, words, 2, size);
    chunk->note.bounded = !page->failed &&
                          keep_bound(&chunk->note.min, (struct str){ page->bytes, size }) &&
                          keep_bound(&chunk->note.max, str_after(buf_str(page), size));
}

/* Bounds often share a long prefix with every value, so this goes by words, and makes no call. */
static inline bool bytes_precede(struct str a, struct str b, uint64_t sign)
{
    size_t common = min_size(a.len, b.len);

    for (size_t at = 0; at < common; at += sizeof(uint64_t), sign = 0) {
        uint64_t x = __builtin_bswap64(load_u64(a.bytes + at)) ^ sign;
        uint64_t y = __builtin_bswap64(load_u64(b.bytes + at)) ^ sign;

        if (x != y)
            return at + (size_t)__builtin_clzll(x ^ y) / 8 < common ? x < y : a.len < b.len;
    }
    return a.len < b.len;
}

static void bound_bytes(struct chunk *chunk, const uint32_t *picks, size_t count)
{
    /* A decimal's first bit is its sign. */
    uint64_t sign = (uint64_t)(chunk->leaf->type->kind == DECLARED_DECIMAL) << 63;
    struct str min = nth_bytes(chunk, 0), max = min;

    for (size_t i = 1; i < count; i++) {
        struct str bytes = nth_bytes(chunk, picks ? picks[i] : i);

        if (UNLIKELY(bytes_precede(bytes, min, sign)))
            min = bytes;
        else if (UNLIKELY(bytes_precede(max, bytes, sign)))
            max = bytes;
    }
    chunk->note.bounded = keep_bound(&chunk->note.min, min) && keep_bound(&chunk->note.max, max);
}

/* Pages */

static bool put_page(struct chunk *chunk, enum parquet_page_type type, size_t count,
                     enum parquet_encoding encoding)
{
    struct encoder_scratch *scratch = chunk->scratch;
    struct str page = buf_str(&scratch->page);
    size_t start = chunk->out->len;
    struct thrift_out header = { chunk->out };

    compress_page(scratch->zstd, chunk->method, page, &scratch->packed);
    if (scratch->page.failed || scratch->packed.failed)
        return false;
    thrift_put_i32(&header, PAGE_TYPE, type);
    thrift_put_i32(&header, PAGE_UNCOMPRESSED_SIZE, page.len);
    thrift_put_i32(&header, PAGE_COMPRESSED_SIZE, scratch->packed.len);

    struct thrift_out data = thrift_put_struct(
        &header, type == PARQUET_DATA_PAGE ? PAGE_DATA_HEADER : PAGE_DICTIONARY_HEADER);

    thrift_put_i32(&data, V1_NUM_VALUES, count);
    thrift_put_i32(&data, V1_ENCODING, encoding);
    if (type == PARQUET_DATA_PAGE) {
        thrift_put_i32(&data, V1_DEFINITION_ENCODING, PARQUET_RLE);
        thrift_put_i32(&data, V1_REPETITION_ENCODING, PARQUET_RLE);
    }
    thrift_end(data);
    thrift_end(header);
    chunk->note.uncompressed_bytes += chunk->out->len - start + page.len;
    buf_add_str(chunk->out, buf_str(&scratch->packed));
    chunk->note.bytes += chunk->out->len - start;
    return true;
}

/* With no levels, all are at the most. */
static void put_levels(struct buf *page, const uint32_t *levels, size_t first, size_t end,
                       uint32_t most)
{
    size_t start = page->len + sizeof(uint32_t);

    if (!most)
        return;
    buf_repeat(page, 0, sizeof(uint32_t));
    if (levels)
        hybrid_put(page, levels + first, end - first, hybrid_width(most));
    else
        hybrid_put_run(page, most, end - first, hybrid_width(most));
    if (!page->failed)
        memcpy(page->bytes + start - 4, &(uint32_t){ (uint32_t)(page->len - start) }, 4);
}

static size_t count_defined(const struct chunk *chunk, size_t first, size_t end)
{
    size_t count = 0;

    if (!chunk->definitions)
        return end - first;
    for (size_t i = first; i < end; i++)
        count += chunk->definitions[i] == chunk->max_definition;
    return count;
}

static bool put_data_pages(struct chunk *chunk)
{
    struct buf *page = &chunk->scratch->page;
    size_t levels = chunk->note.levels;
    size_t bytes = chunk->codes ? chunk->count * sizeof *chunk->codes
                                : array_weight(chunk->leaf, 0, chunk->leaf->count);
    size_t step = levels / (bytes / PAGE_BYTES + 1) + 1;

    for (size_t first = 0, end, value = 0; first < levels; first = end) {
        end = min_size(first + step, levels);
        while (chunk->max_repetition && end < levels && chunk->repetitions[end])
            end++; /* a page holds whole rows */

        size_t count = count_defined(chunk, first, end);

        page->len = 0;
        put_levels(page, chunk->repetitions, first, end, chunk->max_repetition);
        put_levels(page, chunk->definitions, first, end, chunk->max_definition);
        if (chunk->codes) {
            buf_add_byte(page, (char)chunk->code_width);
            hybrid_put(page, chunk->codes + value, count, chunk->code_width);
        } else {
            put_plain(chunk, NULL, value, value + count);
        }
        if (!first && chunk->words && !chunk->codes)
            chunk->method =
                method_for_numbers(chunk->scratch->zstd, buf_str(page), &chunk->scratch->packed);
        value += count;
        if (!put_page(chunk, PARQUET_DATA_PAGE, end - first,
                      chunk->codes ? PARQUET_RLE_DICTIONARY : PARQUET_PLAIN))
            return false;
    }
    return true;
}

/* The dictionary */

struct dictionary {
    uint32_t *firsts; /* for each entry, the first value that has it */
    size_t count;     /* 0 where a dictionary does not pay */
    struct key_table table;

    /*
     * The code, or KEY_ABSENT, of each word in a narrow range, or of each string that values share.
     * This spares most lookups. NULL where the values are neither.
     */
    uint32_t *known;
};

static bool open_known(const struct chunk *chunk, struct dictionary *found)
{
    uint64_t last = chunk->words ? (uint64_t)chunk->range.most - (uint64_t)chunk->range.least
                                 : chunk->strings->count;

    if (last >= chunk->count)
        return true;
    found->known = ARENA_ARRAY(&chunk->scratch->arena, uint32_t, last + 1);
    return found->known && memset(found->known, 0xff, (last + 1) * sizeof *found->known);
}

static inline size_t known_place(const struct chunk *chunk, size_t nth)
{
    return chunk->words ? chunk->words[nth] - (uint64_t)chunk->range.least : chunk->places[nth];
}

static bool code_block(const struct chunk *shared, struct dictionary *found, size_t first,
                       size_t end)
{
    const struct chunk chunk = *shared; /* a copy, which the stores cannot alias */
    uint32_t *known = found->known, unknown[KEY_BLOCK], codes[KEY_BLOCK];
    struct key keys[KEY_BLOCK];
    size_t count = 0;

    for (size_t nth = first; nth < end; nth++) {
        uint32_t code = known ? known[known_place(&chunk, nth)] : KEY_ABSENT;

        chunk.codes[nth] = code;
        unknown[count] = (uint32_t)nth;
        count += code == KEY_ABSENT;
    }
    if (!count)
        return true;
    for (size_t i = 0; i < count; i++)
        keys[i] = chunk.words ? (struct key){ .head = chunk.words[unknown[i]] }
                              : key_of_text(nth_bytes(&chunk, unknown[i]));
    if (!key_table_add(&found->table, keys, count, codes))
        return false;
    for (size_t i = 0; i < count; i++) {
        chunk.codes[unknown[i]] = codes[i];
        if (known)
            known[known_place(&chunk, unknown[i])] = codes[i];
    }
    return true;
}

static bool find_dictionary(struct chunk *chunk, struct dictionary *found)
{
    size_t most = chunk->count / LEAST_REPEATS, entries = 0, bytes = 0;

    chunk->codes = ARENA_ARRAY(&chunk->scratch->arena, uint32_t, chunk->count);
    found->firsts = ARENA_ARRAY(&chunk->scratch->arena, uint32_t, most + KEY_BLOCK);
    if (!chunk->codes || !found->firsts || !open_known(chunk, found))
        return false;
    for (size_t first = 0, end; first < chunk->count; first = end) {
        end = min_size(first + KEY_BLOCK, chunk->count);
        if (!code_block(chunk, found, first, end))
            return false;
        for (size_t i = first; entries < found->table.count; i++) {
            if (chunk->codes[i] == entries) {
                found->firsts[entries++] = (uint32_t)i;
                bytes += chunk->words ? sizeof(uint64_t) : nth_bytes(chunk, i).len;
            }
        }
        /* Values that start with almost no repeats are too many to repeat enough later. */
        if (entries > most || bytes > DICTIONARY_BYTES ||
            (end == TRIAL_VALUES && entries > end - end / 32))
            return true;
    }
    found->count = entries;
    return true;
}

/* The scratch page must hold the dictionary's entries. */
static bool put_coded_pages(struct chunk *chunk, size_t entries)
{
    chunk->code_width = hybrid_width(entries - 1);
    if (!put_page(chunk, PARQUET_DICTIONARY_PAGE, entries, PARQUET_PLAIN))
        return false;
    chunk->note.dictionary_bytes = chunk->note.bytes;
    return put_data_pages(chunk);
}

static bool put_chunk(struct chunk *chunk)
{
    struct dictionary dictionary = { 0 };

    if (chunk->words && chunk->count)
        chunk->range = chunk->scratch->simd->range(chunk->words, chunk->count);

    bool ok = chunk->leaf->type->kind == DECLARED_BOOLEAN || find_dictionary(chunk, &dictionary);

    key_table_release(&dictionary.table);
    if (!ok)
        return false;
    if (chunk->words && chunk->count)
        bound_words(chunk);
    else if (dictionary.count)
        bound_bytes(chunk, dictionary.firsts, dictionary.count);
    else if (chunk->count)
        bound_bytes(chunk, NULL, chunk->count);
    if (!dictionary.count) {
        chunk->codes = NULL;
        return put_data_pages(chunk);
    }
    chunk->scratch->page.len = 0;
    put_plain(chunk, dictionary.firsts, 0, dictionary.count);
    return put_coded_pages(chunk, dictionary.count);
}

/* Readers take the order of categories from the dictionary, so it lists them all. */
static bool put_ordered_chunk(struct chunk *chunk, const struct categories *categories)
{
    struct buf *page = &chunk->scratch->page;

    chunk->codes = ARENA_ARRAY(&chunk->scratch->arena, uint32_t, chunk->count + 1);
    if (!chunk->codes)
        return false;
    for (size_t i = 0; i < chunk->count; i++) {
        chunk->codes[i] = name_set_find(categories->codes, nth_bytes(chunk, i));
        if (chunk->codes[i] >= categories->count) /* the source has changed */
            return false;
    }
    if (chunk->count)
        bound_bytes(chunk, NULL, chunk->count);
    page->len = 0;
    for (size_t i = 0; i < categories->count; i++)
        put_prefixed(page, categories->names[i]);
    return put_coded_pages(chunk, categories->count);
}

static bool encode_leaf(const struct path *path, struct encoder_scratch *scratch,
                        struct encoded_column *out)
{
    const struct array *leaf = path->array;
    struct chunk chunk = { leaf, scratch, &out->bytes,
                           .count = array_count_valid(leaf, 0, leaf->count) };

    arena_reset(&scratch->arena);
    if (!(leaf->layout == ARRAY_WORDS ? gather_words(&chunk) : gather_strings(&chunk)) ||
        !find_levels(&chunk, path))
        return false;

    const struct categories *categories = leaf->type->categories;
    bool is_ordered = categories && categories->is_ordered && categories->count;

    if (!(is_ordered ? put_ordered_chunk(&chunk, categories) : put_chunk(&chunk)))
        return false;
    chunk.note.nulls = chunk.note.levels - chunk.count;
    buf_add(&out->notes, &chunk.note, sizeof chunk.note);
    return true;
}

static bool encode_leaves(struct path *path, struct encoder_scratch *scratch,
                          struct encoded_column *out)
{
    const struct declared_type *type = path->array->type;

    if (!type->child_count)
        return encode_leaf(path, scratch, out);
    for (size_t i = 0; i < type->child_count; i++) {
        struct path child = { &path->array->children[i], path,
                              .required = type->kind == DECLARED_MAP && !i };

        path->child = &child;

        bool ok = encode_leaves(&child, scratch, out);

        path->child = NULL;
        if (!ok)
            return false;
    }
    return true;
}

bool parquet_encode_column(const struct array *column, struct encoder_scratch *scratch,
                           struct encoded_column *out)
{
    if (!scratch->zstd)
        scratch->zstd = ZSTD_createCCtx();
    return scratch->zstd && encode_leaves(&(struct path){ column }, scratch, out);
}
