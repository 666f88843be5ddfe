/* Recording a checkpoint. Workers encode their own batches, and take turns only to write them. */
#include "store/checkpoint.h"

#include "base/file.h"
#include "engine/drive.h"
#include "store/column.h"

#include <fcntl.h>
#include <stdlib.h>
#include <xxhash.h>
#include <zstd.h>

enum {
    /* Less than both of these is too little for a row group, and waits for the rows after it. */
    GROUP_ROWS = 2048,
    GROUP_BYTES = 128 << 10,
    COMPRESSION_LEVEL = 1,
    COMPRESSION_REST = 31, /* groups of a column that stay plain, after one did not shrink */
    WRITEBACK_BYTES = 4 << 20,
};

struct habits {
    struct column_habits encoding;
    uint8_t compression_rest;
};

/* One worker's encoder, and the row group that it made last. */
struct packer {
    ZSTD_CCtx *zstd;
    struct habits *habits; /* of each column */
    struct buf cells;      /* one column's values */
    struct buf plain;      /* one column, on its way to be compressed */
    struct buf bytes, blocks;
    size_t rows, lines;
    bool ready;
};

struct writer {
    struct recording *recording;
    const struct schema *schema;
    struct packer packer;
    struct buf groups; /* struct row_group */
    uint64_t flushed;  /* bytes that are on their way to the disk */
    bool abandoned;
    bool mid_line; /* the bytes so far do not end in a newline */

    /* Small batches: their text, or the values of each column. */
    struct buf *waiting;
    struct arena waiting_arena;
    size_t waiting_rows, waiting_bytes;
};

static void add_block(struct packer *packer, size_t start, size_t unpacked_size)
{
    struct str bytes = str_after(buf_str(&packer->bytes), start);
    struct block block = { start, bytes.len, unpacked_size, XXH3_64bits(bytes.bytes, bytes.len) };

    buf_add(&packer->blocks, &block, sizeof block);
}

/* False unless that leaves at most `worth` bytes. */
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

/* What is packed in bits already reads so much faster plain that it must shrink a lot. */
static void pack_block(struct packer *packer, struct habits *habits, struct str plain, bool text)
{
    size_t start = packer->bytes.len;

    if (habits->compression_rest)
        habits->compression_rest--;
    else if (compress_block(packer, plain, text ? plain.len - plain.len / 16 : plain.len / 3))
        return;
    else
        habits->compression_rest = text ? 0 : COMPRESSION_REST;
    buf_add_str(&packer->bytes, plain);
    add_block(packer, start, 0);
}

static void pack_column(struct packer *packer, size_t column, const struct value *values,
                        struct arena *scratch)
{
    struct habits *habits = &packer->habits[column];
    struct arena_mark mark = arena_mark(scratch);

    packer->plain.len = 0;

    enum encoding encoding =
        column_encode(&packer->plain, values, packer->rows, &habits->encoding, scratch);

    if (encoding == ENCODING_TEXT)
        habits->compression_rest = 0;
    pack_block(packer, habits, buf_str(&packer->plain), encoding == ENCODING_TEXT);
    arena_rewind(scratch, mark);
}

static bool packer_start(struct packer *packer, const struct schema *schema, size_t rows)
{
    if (!packer->zstd)
        packer->zstd = ZSTD_createCCtx();
    if (!packer->habits)
        packer->habits = calloc(schema_blocks(schema) + 1, sizeof *packer->habits);
    packer->bytes.len = packer->blocks.len = 0;
    packer->rows = schema_is_text(schema) ? 0 : rows;
    return packer->zstd && packer->habits;
}

static bool packer_is_whole(const struct packer *packer)
{
    return !packer->plain.failed && !packer->bytes.failed && !packer->blocks.failed;
}

static void packer_release(struct packer *packer)
{
    ZSTD_freeCCtx(packer->zstd);
    free(packer->habits);
    buf_release(&packer->cells);
    buf_release(&packer->plain);
    buf_release(&packer->bytes);
    buf_release(&packer->blocks);
}

static const struct value *stored_column(const struct schema *schema, struct batch *batch,
                                         size_t column)
{
    return schema_has_columns(schema) ? batch_column(batch, column) : batch_rows(batch);
}

/* Each column that is not cut yet takes the same room in turn, which thus stays in the cache. */
static const struct value *borrow_column(struct packer *packer, const struct schema *schema,
                                         struct batch *batch, size_t nth)
{
    struct column column = { 0 };

    if (schema_has_columns(schema) && !batch_handle(batch, nth, &column))
        return NULL;
    if (column.values || !column.cutter)
        return stored_column(schema, batch, nth);

    struct value *room = (struct value *)buf_reserve(&packer->cells, batch->count * sizeof *room);

    return room && column.cutter->cut(column.cutter, column.field, column.picks, batch->count, room,
                                      batch->arena)
               ? room
               : NULL;
}

/* Near enough, and exact only while it is small. SIZE_MAX where memory runs out. */
static size_t batch_weight(const struct schema *schema, struct batch *batch)
{
    size_t weight = 0;

    if (schema_is_text(schema))
        return batch_text(batch).bytes ? batch_text(batch).len : SIZE_MAX;
    for (size_t column = 0; column < schema_blocks(schema) && weight < GROUP_BYTES; column++) {
        const struct value *values = stored_column(schema, batch, column);

        if (!values)
            return SIZE_MAX;
        for (size_t row = 0; row < batch->count; row++)
            weight += values[row].len + 1;
    }
    return weight;
}

static bool is_group(const struct schema *schema, size_t rows, size_t weight)
{
    return weight >= GROUP_BYTES || (rows >= GROUP_ROWS && !schema_is_text(schema));
}

static bool recording_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct schema *schema = &step->node->schema;
    struct packer *packer = step_local(step, worker->id);

    packer->lines = batch->count;
    if (schema->shape == SHAPE_BYTES)
        packer->lines = batch->simd->count(batch->text, '\n');
    packer->ready = is_group(schema, batch->count, 0) ||
                    is_group(schema, batch->count, batch_weight(schema, batch));
    if (!packer->ready)
        return true;
    if (!packer_start(packer, schema, batch->count))
        return error_memory(&worker->error);
    if (schema_is_text(schema)) {
        struct str text = batch_text(batch);

        if (!text.bytes)
            return error_memory(&worker->error);
        pack_block(packer, packer->habits, text, true);
    }
    for (size_t column = 0; packer->rows && column < schema_blocks(schema); column++) {
        const struct value *values = borrow_column(packer, schema, batch, column);

        if (!values)
            return error_memory(&worker->error);
        pack_column(packer, column, values, &worker->arena);
    }
    return packer_is_whole(packer) || error_memory(&worker->error);
}

static bool write_bytes(struct writer *writer, struct str bytes, struct error *err)
{
    struct recording *recording = writer->recording;

    if (recording->limit && recording->bytes + bytes.len > recording->limit)
        return error_failed(err, "too many rows to keep");
    if (!fd_write_at(recording->fd, bytes, recording->bytes))
        return error_errno(err, "cannot store the rows");
    recording->bytes += bytes.len;
    if (recording->durable && recording->bytes - writer->flushed >= WRITEBACK_BYTES) {
        /* Only a hint: the sync at the end reports any failure. */
        sync_file_range(recording->fd, (off_t)writer->flushed,
                        (off_t)(recording->bytes - writer->flushed), SYNC_FILE_RANGE_WRITE);
        writer->flushed = recording->bytes;
    }
    return true;
}

static struct block block_at(uint64_t offset, struct str bytes)
{
    return (struct block){ offset, bytes.len, 0, XXH3_64bits(bytes.bytes, bytes.len) };
}

static bool write_group(struct writer *writer, struct packer *packer, struct error *err)
{
    struct block *blocks = (struct block *)packer->blocks.bytes;
    uint64_t start = writer->recording->bytes;

    for (size_t i = 0; i < packer->blocks.len / sizeof *blocks; i++)
        blocks[i].offset += start;

    struct str list = buf_str(&packer->blocks);
    struct row_group group = { block_at(start + packer->bytes.len, list), packer->rows };

    buf_add(&writer->groups, &group, sizeof group);
    buf_add_str(&packer->bytes, list);
    if (!packer_is_whole(packer))
        return error_memory(err);
    return write_bytes(writer, buf_str(&packer->bytes), err);
}

static bool write_waiting(struct writer *writer, struct error *err)
{
    struct packer *packer = &writer->packer;

    if (!writer->waiting_rows && !writer->waiting_bytes)
        return true;
    if (!packer_start(packer, writer->schema, writer->waiting_rows))
        return error_memory(err);
    for (size_t column = 0; column < schema_blocks(writer->schema); column++) {
        struct buf *waiting = &writer->waiting[column];

        if (schema_is_text(writer->schema))
            pack_block(packer, packer->habits, buf_str(waiting), true);
        else
            pack_column(packer, column, (struct value *)waiting->bytes, &writer->waiting_arena);
        waiting->len = 0;
    }
    arena_reset(&writer->waiting_arena);
    writer->waiting_rows = writer->waiting_bytes = 0;
    return write_group(writer, packer, err);
}

static bool add_waiting(struct writer *writer, struct batch *batch, struct error *err)
{
    for (size_t column = 0; column < schema_blocks(writer->schema); column++) {
        struct buf *waiting = &writer->waiting[column];

        if (schema_is_text(writer->schema)) {
            buf_add_str(waiting, batch_text(batch));
        } else {
            const struct value *values = stored_column(writer->schema, batch, column);

            values = values ? values_copy(&writer->waiting_arena, values, batch->count) : NULL;
            if (!values)
                return error_memory(err);
            buf_add(waiting, values, batch->count * sizeof *values);
        }
        if (waiting->failed)
            return error_memory(err);
    }
    writer->waiting_rows += batch->count;
    writer->waiting_bytes += batch_weight(writer->schema, batch);
    return !is_group(writer->schema, writer->waiting_rows / 2, writer->waiting_bytes / 2) ||
           write_waiting(writer, err);
}

/* A recording with a limit is only ever a saving, so its failure is not the run's. */
static bool survives(struct writer *writer, bool ok, const struct error *failure, struct error *err)
{
    writer->abandoned |= !ok;
    if (ok || writer->recording->limit)
        return true;
    *err = *failure;
    return false;
}

static bool recording_open(struct step *step, struct error *err)
{
    struct writer *writer = step->state;
    const uint64_t head[] = { load_u64(CHECKPOINT_MAGIC), STORE_VERSION };
    struct error failure;

    writer->recording = *(struct recording *const *)step->params;
    writer->recording->complete = false;
    writer->recording->rows = writer->recording->bytes = 0;
    writer->schema = &step->node->schema;
    writer->waiting = calloc(schema_blocks(writer->schema) + 1, sizeof *writer->waiting);
    if (!writer->waiting)
        return error_memory(err);

    bool ok = write_bytes(writer, (struct str){ (const char *)head, sizeof head }, &failure);

    return survives(writer, ok, &failure, err);
}

static enum flow recording_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct writer *writer = step->state;
    struct packer *packer = step_local(step, worker->id);
    struct error failure;

    if (writer->abandoned)
        return step_is_heard(step) ? FLOW_MORE : FLOW_DONE;
    writer->recording->rows += packer->lines;
    if (writer->schema->shape == SHAPE_BYTES && batch->text.len)
        writer->mid_line = !str_ends_with(batch->text, STR("\n"));

    bool ok = packer->ready
                  ? write_waiting(writer, &failure) && write_group(writer, packer, &failure)
                  : add_waiting(writer, batch, &failure);

    return flow_of(survives(writer, ok, &failure, &worker->error));
}

static bool write_footer(struct writer *writer, struct error *err)
{
    const struct schema *schema = writer->schema;
    struct buf footer = { 0 };

    pack_word(&footer, schema->shape);
    pack_word(&footer, schema->width);
    pack_word(&footer, schema_has_columns(schema));
    for (size_t i = 0; schema_has_columns(schema) && i < schema->width; i++)
        pack_text(&footer, schema->names[i]);
    pack_text(&footer, buf_str(&writer->groups));

    struct block place = block_at(writer->recording->bytes, buf_str(&footer));

    buf_add(&footer, &place, sizeof place);

    bool ok = footer.failed || writer->groups.failed ? error_memory(err)
                                                     : write_bytes(writer, buf_str(&footer), err);

    buf_release(&footer);
    return ok;
}

static bool recording_finish(struct step *step, struct error *err)
{
    struct writer *writer = step->state;
    struct recording *recording = writer->recording;
    struct error failure;

    if (writer->abandoned || step->context->partial || (!recording->drains && !step_is_heard(step)))
        return true;
    recording->rows += writer->mid_line;
    recording->complete = write_waiting(writer, &failure) && write_footer(writer, &failure);
    return survives(writer, recording->complete, &failure, err);
}

static void recording_close(struct step *step)
{
    struct writer *writer = step->state;

    for (unsigned worker = 0; worker < step->context->threads; worker++)
        packer_release(step_local(step, worker));
    for (size_t column = 0; writer->waiting && column < schema_blocks(writer->schema); column++)
        buf_release(&writer->waiting[column]);
    free(writer->waiting);
    arena_release(&writer->waiting_arena);
    packer_release(&writer->packer);
    buf_release(&writer->groups);
}

#define RECORDING_TYPE                                                                             \
    .name = "store", .state_size = sizeof(struct writer), .local_size = sizeof(struct packer),     \
    .ordered = true, .open = recording_open, .prepare = recording_prepare, .push = recording_push, \
    .finish = recording_finish, .close = recording_close

const struct node *recording_node(struct arena *arena, const struct node *input,
                                  struct recording *recording)
{
    static const struct node_type passing = { RECORDING_TYPE };
    static const struct node_type draining = { RECORDING_TYPE, .drains = true };
    struct node *node = ARENA_NEW(arena, struct node);
    struct recording **params = ARENA_NEW(arena, struct recording *);

    if (!node || !params)
        return NULL;
    *params = recording;
    *node = (struct node){
        .type = recording->drains ? &draining : &passing,
        .params = params,
        .input = input,
        .schema = input->schema,
        .effects = input->effects,
    };
    return node;
}
