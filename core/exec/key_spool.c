/*
 * Keys that are well mixed cut each batch into small pieces. The pieces of a key are gathered into
 * blocks, so that the spool's index does not grow with the rows, and are joined again when read.
 */
#include "exec/key_spool.h"

enum { WAITING_IN_BUDGET = 8, MOST_WAITING_BYTES = 32 << 20 };

/* What comes before the encoded rows of each piece in a block. */
struct piece {
    uint32_t rows, bytes;
};

bool key_groups_find(struct key_groups *groups, struct batch *batch,
                     const struct value *const *columns, size_t width)
{
    size_t count = batch->count;
    const struct key *keys = keys_of(batch->arena, columns, width, count, KEYS_BY_BYTES);
    uint32_t *ids = ARENA_ARRAY(batch->arena, uint32_t, 2 * count), *rows = ids + count;

    key_table_release(&groups->keys);
    if (!keys || !ids || !key_table_add(&groups->keys, keys, count, ids))
        return false;

    uint32_t *ends = ARENA_ZEROS(batch->arena, uint32_t, groups->keys.count + 1);

    if (!ends)
        return false;
    for (size_t row = 0; row < count; row++)
        ends[ids[row] + 1]++;
    for (size_t key = 1; key < groups->keys.count; key++)
        ends[key] += ends[key - 1];
    for (uint32_t row = 0; row < count; row++)
        rows[ends[ids[row]]++] = row;
    groups->rows = rows;
    groups->ends = ends;
    return true;
}

/* Keeping */

/* The pieces of a key that are not yet in the spool. */
static struct buf *waiting_of(const struct key_spool *kept, size_t key)
{
    return key_table_payload(&kept->keys, key);
}

bool key_spool_open(struct key_spool *kept, struct context *context, const struct schema *schema,
                    struct error *err)
{
    *kept = (struct key_spool){ { .payload = sizeof(struct buf) }, context, *schema };
    kept->spool = spool_open(context, &SCHEMA_BYTES, err);
    return kept->spool;
}

void key_spool_close(struct key_spool *kept)
{
    for (size_t key = 0; key < kept->keys.count; key++)
        buf_release(waiting_of(kept, key));
    key_table_release(&kept->keys);
    spool_close(kept->spool);
    arena_release(&kept->arena);
}

static bool flush_key(struct key_spool *kept, size_t key, struct error *err)
{
    struct buf *waiting = waiting_of(kept, key);
    struct batch block = { &kept->arena, kept->context->simd };

    if (!waiting->len)
        return true;
    batch_set_bytes(&block, buf_str(waiting));

    bool ok = spool_add(kept->spool, &block, (uint64_t)key << 32 | kept->batches, err);

    kept->waiting_bytes -= waiting->len;
    buf_release(waiting);
    arena_reset(&kept->arena);
    return ok;
}

static bool flush_all(struct key_spool *kept, struct error *err)
{
    for (size_t key = 0; key < kept->keys.count; key++)
        if (!flush_key(kept, key, err))
            return false;
    return true;
}

static bool add_piece(struct key_spool *kept, size_t key, struct batch *rows, struct error *err)
{
    struct buf *waiting = waiting_of(kept, key);
    struct str encoded = batch_encode(rows, &kept->schema);
    struct piece piece = { (uint32_t)rows->count, (uint32_t)encoded.len };

    if (!encoded.bytes)
        return error_memory(err);
    buf_add(waiting, &piece, sizeof piece);
    buf_add_str(waiting, encoded);
    if (waiting->failed)
        return error_memory(err);
    kept->waiting_bytes += sizeof piece + encoded.len;
    return waiting->len < kept->context->chunk_bytes || flush_key(kept, key, err);
}

bool key_spool_add(struct key_spool *kept, const struct key_groups *groups,
                   const struct batch *batch, struct error *err)
{
    uint32_t *ids = ARENA_ARRAY(batch->arena, uint32_t, groups->keys.count);
    size_t most = min_size(kept->context->memory / WAITING_IN_BUDGET, MOST_WAITING_BYTES);

    if (!ids || !key_table_add(&kept->keys, key_table_keys(&groups->keys), groups->keys.count, ids))
        return error_memory(err);
    kept->batches++;
    for (size_t key = 0; key < groups->keys.count; key++) {
        uint32_t first = key_groups_start(groups, key);
        struct batch rows = *batch;

        if (!batch_pick(&rows, groups->rows + first, groups->ends[key] - first))
            return error_memory(err);
        if (!add_piece(kept, ids[key], &rows, err))
            return false;
    }
    return kept->waiting_bytes < most || flush_all(kept, err);
}

bool key_spool_seal(struct key_spool *kept, struct error *err)
{
    if (!flush_all(kept, err))
        return false;
    kept->blocks = spool_seal(kept->spool);
    return true;
}

/* Reading */

void key_spool_seek(struct key_spool *kept, uint32_t key)
{
    kept->current = key;
    while (kept->next < kept->blocks && spool_position(kept->spool, kept->next) >> 32 < key)
        kept->next++;
}

static struct str take_piece(struct str *block, struct piece *piece)
{
    const char *start = block->bytes + sizeof *piece;

    memcpy(piece, block->bytes, sizeof *piece);
    *block = str_after(*block, sizeof *piece + piece->bytes);
    return (struct str){ start, piece->bytes };
}

static bool join_columns(const struct key_spool *kept, struct str block, size_t count,
                         struct batch *into)
{
    size_t width = kept->schema.width;
    struct column *columns = ARENA_ZEROS(into->arena, struct column, width);
    struct value *cells = ARENA_ARRAY(into->arena, struct value, width * count);
    struct piece piece;

    if (!columns || !cells)
        return false;
    for (size_t row = 0; block.len; row += piece.rows) {
        struct str encoded = take_piece(&block, &piece);

        if (!batch_decode(into, &kept->schema, encoded, piece.rows))
            return false;
        for (size_t i = 0; i < width; i++) {
            const struct value *values = batch_column(into, i);

            if (!values)
                return false;
            memcpy(cells + i * count + row, values, piece.rows * sizeof *values);
        }
    }
    for (size_t i = 0; i < width; i++)
        columns[i].values = cells + i * count;
    batch_set_columns(into, columns, width, count);
    return true;
}

static bool join_rows(const struct key_spool *kept, struct str block, size_t count,
                      struct batch *into)
{
    struct value *all = ARENA_ARRAY(into->arena, struct value, count);
    struct piece piece;

    if (!all)
        return false;
    for (size_t row = 0; block.len; row += piece.rows) {
        struct str encoded = take_piece(&block, &piece);
        const struct value *rows =
            batch_decode(into, &kept->schema, encoded, piece.rows) ? batch_rows(into) : NULL;

        if (!rows)
            return false;
        memcpy(all + row, rows, piece.rows * sizeof *rows);
    }
    batch_set_rows(into, all, count);
    return true;
}

enum flow key_spool_next(struct key_spool *kept, struct batch *into, struct error *err)
{
    struct piece piece;
    size_t count = 0;

    if (kept->next == kept->blocks || spool_position(kept->spool, kept->next) >> 32 > kept->current)
        return FLOW_DONE;
    if (!spool_read(kept->spool, kept->next++, into, err))
        return FLOW_FAILED;
    for (struct str rest = into->text; rest.len; count += piece.rows)
        take_piece(&rest, &piece);
    return flow_of((kept->schema.names ? join_columns : join_rows)(kept, into->text, count, into) ||
                   error_memory(err));
}
