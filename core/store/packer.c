#include "store/packer.h"

#include "store/column.h"

#include <stdlib.h>
#include <xxhash.h>

enum {
    COMPRESSION_LEVEL = 1,
    COMPRESSION_BACKOFF = 31, /* groups of a column that stay plain, after one did not shrink */
    SYMBOLS_TEXT_LEAST = 16 << 10, /* less would not pay for the list of symbols */
    FIRST_TRIAL = 3,               /* groups, so that a small table never pays for one */
    TRIAL_PERIOD = 256,
    TRIAL_LEVEL = 3, /* which saves about as much as gzip does */
};

struct column_stats {
    struct encoder_stats encoding;
    uint8_t compression_backoff;
};

static void add_block(struct packer *packer, size_t start, size_t unpacked_size)
{
    struct str bytes = str_after(buf_str(&packer->bytes), start);
    struct block block = { start, bytes.len, unpacked_size, XXH3_64bits(bytes.bytes, bytes.len) };

    buf_add(&packer->blocks, &block, sizeof block);
}

/* Compress a block, unless the result would be longer than `worth` bytes. */
static bool compress_block(struct packer *packer, struct str plain, size_t worth)
{
    size_t start = packer->bytes.len, bound = ZSTD_compressBound(plain.len);
    char *to = buf_reserve(&packer->bytes, bound);

    if (!to)
        return false;

    size_t size =
        ZSTD_compressCCtx(packer->zstd, to, bound, plain.bytes, plain.len, COMPRESSION_LEVEL);

    if (ZSTD_isError(size) || size > worth)
        return false;
    packer->bytes.len += size;
    add_block(packer, start, plain.len);
    return true;
}

/*
 * Bit-packed data is much quicker to read uncompressed, so it must shrink a lot to be worth zstd.
 */
static bool compress_if_worth(struct packer *packer, struct column_stats *stats, struct str plain,
                              bool text)
{
    if (in_backoff(&stats->compression_backoff))
        return false;
    if (compress_block(packer, plain, text ? plain.len - plain.len / 16 : plain.len / 3))
        return true;
    stats->compression_backoff = text ? 0 : COMPRESSION_BACKOFF;
    return false;
}

static void pack_block(struct packer *packer, struct column_stats *stats, struct str plain,
                       bool text)
{
    size_t start = packer->bytes.len;

    if (!packer->transient && compress_if_worth(packer, stats, plain, text))
        return;
    buf_add_str(&packer->bytes, plain);
    add_block(packer, start, 0);
}

void packer_add_text(struct packer *packer, struct str text)
{
    pack_block(packer, packer->stats, text, true);
}

static struct column_type type_of(const struct column_range *range, struct value first)
{
    struct column_type type = { .flags =
                                    value_has_text(first) ? first.flags & ~VALUE_EDN_TWIN : 0 };

    if (range->kind == RANGE_TEXT)
        type.kind = COLUMN_TEXT;
    else if (range->kind == RANGE_TIMES)
        type.kind = COLUMN_TIMES;
    else if (range->kind == RANGE_NUMBERS && range->numbers.least <= range->numbers.most)
        type.kind = COLUMN_NUMBERS;
    return type;
}

void packer_add_column(struct packer *packer, size_t column, const struct value *values,
                       struct arena *scratch)
{
    struct column_stats *stats = &packer->stats[column];
    struct arena_mark mark = arena_mark(scratch);
    struct column_range range = { RANGE_UNKNOWN };
    struct encoding_job job = {
        .values = values,
        .count = packer->rows,
        .text_least = packer->uses_symbols ? SYMBOLS_TEXT_LEAST : SIZE_MAX,
        .stats = &stats->encoding,
        .scratch = scratch,
        .simd = packer->simd,
        .range = packer->transient ? NULL : &range,
    };

    packer->plain.len = 0;

    enum encoding encoding = column_encode(&packer->plain, job);
    struct column_type type = type_of(&range, values[0]);

    buf_add_byte(&packer->encodings, (char)encoding);
    pack_range(&packer->ranges, &range);
    buf_add(&packer->types, &type, sizeof type);
    if (encoding == ENCODING_TEXT)
        stats->compression_backoff = 0;
    packer->has_symbols |= encoding == ENCODING_SYMBOLS;
    packer->has_learned |= encoding == ENCODING_SYMBOLS && !stats->encoding.symbols_age;
    pack_block(packer, stats, buf_str(&packer->plain), encoding == ENCODING_TEXT);
    arena_rewind(scratch, mark);
}

bool packer_start(struct packer *packer, const struct schema *schema, size_t rows)
{
    if (!packer->zstd)
        packer->zstd = ZSTD_createCCtx();
    if (!packer->stats)
        packer->stats = calloc(schema_blocks(schema) + 1, sizeof *packer->stats);
    packer->width = packer->stats ? schema_blocks(schema) : 0;
    packer->has_symbols = packer->has_learned = false;
    packer->bytes.len = packer->blocks.len = 0;
    packer->encodings.len = packer->ranges.len = packer->types.len = 0;
    packer->rows = schema_is_text(schema) ? 0 : rows;
    return packer->zstd && packer->stats;
}

bool packer_is_whole(const struct packer *packer)
{
    return !packer->plain.failed && !packer->bytes.failed && !packer->blocks.failed &&
           !packer->encodings.failed && !packer->ranges.failed && !packer->types.failed;
}

void packer_release(struct packer *packer)
{
    ZSTD_freeCCtx(packer->zstd);
    for (size_t column = 0; column < packer->width; column++)
        free(packer->stats[column].encoding.symbols);
    free(packer->stats);
    buf_release(&packer->cells);
    buf_release(&packer->plain);
    buf_release(&packer->bytes);
    buf_release(&packer->blocks);
    buf_release(&packer->encodings);
    buf_release(&packer->ranges);
    buf_release(&packer->types);
}

const struct value *stored_column(const struct schema *schema, struct batch *batch, size_t column)
{
    return schema_has_columns(schema) ? batch_column(batch, column) : batch_rows(batch);
}

/* Each unread column is read into the same buffer in turn, which therefore stays in the cache. */
static const struct value *borrow_column(struct packer *packer, const struct schema *schema,
                                         struct batch *batch, size_t nth)
{
    struct column column = { 0 };

    if (schema_has_columns(schema) && !batch_handle(batch, nth, &column))
        return NULL;
    if (column.values || !column.reader)
        return stored_column(schema, batch, nth);

    struct value *room = (struct value *)buf_reserve(&packer->cells, batch->count * sizeof *room);

    if (!room || !column.reader->read(column.reader, column.field, column.selection, batch->count,
                                      room, batch->arena))
        return NULL;
    return room;
}

/* Whether the group just made is smaller than its rows would be as a compressed file. */
static bool beats_compressed_text(struct packer *packer, struct batch *batch)
{
    struct str text = batch_text(batch);
    size_t bound = ZSTD_compressBound(text.len);
    char *to = arena_alloc(batch->arena, bound);

    return text.bytes && to &&
           ZSTD_compressCCtx(packer->zstd, to, bound, text.bytes, text.len, TRIAL_LEVEL) >
               packer->bytes.len;
}

static bool pack_group(struct packer *packer, const struct schema *schema, struct batch *batch)
{
    if (!packer_start(packer, schema, batch->count))
        return false;
    if (schema_is_text(schema)) {
        struct str text = batch_text(batch);

        if (!text.bytes)
            return false;
        packer_add_text(packer, text);
    }
    for (size_t column = 0; packer->rows && column < schema_blocks(schema); column++) {
        const struct value *values = borrow_column(packer, schema, batch, column);

        if (!values)
            return false;
        packer_add_column(packer, column, values, batch->arena);
    }
    return packer_is_whole(packer);
}

bool packer_pack_batch(struct packer *packer, const struct schema *schema, struct batch *batch)
{
    bool on_trial = !packer->transient && packer->groups++ % TRIAL_PERIOD == FIRST_TRIAL;

    packer->uses_symbols |= on_trial;
    if (!pack_group(packer, schema, batch))
        return false;
    if (!((on_trial && packer->has_symbols) || packer->has_learned) ||
        beats_compressed_text(packer, batch))
        return true;
    packer->uses_symbols = false;
    return pack_group(packer, schema, batch);
}
