/*
 * Lines and bytes are their text. Other rows go by columns, so that one can be read alone:
 *
 *     width   0   the end of each cell   their tags   their bytes
 *
 * Rows that are still the text of a file are not cut for that. Each is encoded whole, as the cell
 * of a single column, and the width is 0.
 */
#include "algo/pack.h"

#include "algo/cell.h"

static bool keeps_text(const struct schema *schema)
{
    return schema->shape == SHAPE_LINES || schema->shape == SHAPE_BYTES;
}

static size_t header_size(size_t cells)
{
    return (2 + cells) * sizeof(uint32_t) + cells;
}

static struct str pack_columns(struct arena *arena, const struct value *const *columns,
                               size_t width, size_t count, bool whole)
{
    size_t size = header_size(width * count);

    for (size_t c = 0; c < width; c++)
        for (size_t i = 0; i < count; i++)
            size += cell_size(columns[c][i]);

    uint32_t *start = size <= UINT32_MAX ? arena_alloc(arena, size) : NULL, *ends = start;

    if (!start)
        return (struct str){ 0 };
    *ends++ = whole ? 0 : (uint32_t)width;
    *ends++ = 0;

    char *tags = (char *)(ends + width * count), *cells = tags + width * count, *to = cells;

    for (size_t c = 0; c < width; c++)
        for (const struct value *v = columns[c], *end = v + count; v < end; v++) {
            *tags++ = cell_tag(*v);
            to = cell_put(to, *v);
            *ends++ = (uint32_t)(to - cells);
        }
    return (struct str){ (char *)start, size };
}

struct str batch_pack(struct batch *batch, const struct schema *schema)
{
    if (keeps_text(schema))
        return batch_text(batch);

    bool whole = !schema->names || !schema->width || rows_are_plain(batch, schema);
    size_t width = whole ? 1 : schema->width;
    const struct value **columns = ARENA_ARRAY(batch->arena, const struct value *, width);

    for (size_t c = 0; columns && c < width; c++)
        if (!(columns[c] = whole ? rows_encode(batch, schema) : batch_column(batch, c)))
            return (struct str){ 0 };
    return columns ? pack_columns(batch->arena, columns, width, batch->count, whole)
                   : (struct str){ 0 };
}

struct unpacker {
    struct cutter cutter;
    const uint32_t *bounds;
    const char *tags, *cells;
    size_t rows;
};

static bool cut_packed(const struct cutter *cutter, uint32_t field, const uint32_t *picks,
                       size_t count, struct value *out, UNUSED struct arena *arena)
{
    const struct unpacker from = *(const struct unpacker *)cutter;

    for (size_t i = 0; i < count; i++) {
        size_t cell = field * from.rows + (picks ? picks[i] : i);

        out[i] =
            cell_at(str_between(from.cells + from.bounds[cell], from.cells + from.bounds[cell + 1]),
                    from.tags[cell]);
    }
    return true;
}

bool batch_unpack(struct batch *batch, const struct schema *schema, struct str bytes, size_t count)
{
    if (keeps_text(schema)) {
        batch_set_bytes(batch, bytes);
        batch->count = count;
        return true;
    }

    const uint32_t *header = (const uint32_t *)bytes.bytes;
    size_t width = max_size(header[0], 1), cells = width * count;
    struct unpacker *unpacker = ARENA_NEW(batch->arena, struct unpacker);
    struct column *columns = ARENA_ARRAY(batch->arena, struct column, width);

    if (!unpacker || !columns)
        return false;
    *unpacker = (struct unpacker){ { cut_packed },
                                   header + 1,
                                   (const char *)(header + 2 + cells),
                                   bytes.bytes + header_size(cells),
                                   count };
    for (uint32_t c = 0; c < width; c++)
        columns[c] = (struct column){ .cutter = &unpacker->cutter, .field = c };
    batch_set_columns(batch, columns, width, count);
    if (header[0])
        return true;

    const struct value *rows = batch_column(batch, 0);

    return rows && rows_decode(batch, schema, rows, count);
}
