/* Recording a checkpoint. Workers encode their own batches, and take turns only to write them. */
#include "plan/connector.h"
#include "store/checkpoint.h"

#include "engine/drive.h"
#include "store/pack.h"
#include "store/packed.h"
#include "store/packer.h"
#include "store/types.h"

#include <stdlib.h>

enum {
    /* A batch below both of these is too small for a row group, and waits for more rows. */
    GROUP_ROWS = 2048,
    GROUP_BYTES = 128 << 10,
};

struct writer {
    struct recording *recording;
    const struct schema *schema;
    struct packer packer;
    struct buf groups; /* struct row_group */
    struct buf types;  /* struct column_type, of the groups so far */
    struct pack *pack, own_pack;
    atomic_bool abandoned; /* workers read it before their turn */
    bool mid_line;         /* the bytes so far do not end in a newline */

    /* Small batches: their text, or the values of each column. */
    struct buf *waiting;
    struct arena waiting_arena;
    size_t waiting_rows, waiting_bytes;
};

/* Count a batch's bytes, but stop once they fill a row group. SIZE_MAX where memory runs out. */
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

    if (((const struct writer *)step->state)->abandoned)
        return true;
    if (!batch_drop_unneeded(batch, schema))
        return error_memory(&worker->error);
    packer->lines = batch->count;
    if (schema->shape == SHAPE_BYTES)
        packer->lines = batch->simd->count(batch->text, '\n');
    packer->ready = is_group(schema, batch->count, 0) ||
                    is_group(schema, batch->count, batch_weight(schema, batch));
    return !packer->ready || packer_pack_batch(packer, schema, batch) ||
           error_memory(&worker->error);
}

static bool count_bytes(struct recording *recording, size_t len, struct error *err)
{
    recording->bytes += len;
    return !recording->limit || recording->bytes <= recording->limit ||
           error_failed(err, "too many rows to keep");
}

static void merge_types(struct buf *all, const struct buf *group)
{
    struct column_type *types = (struct column_type *)all->bytes;

    for (size_t i = 0; i < all->len / sizeof *types; i++)
        types[i] = column_types_merge(types[i], ((const struct column_type *)group->bytes)[i]);
    if (!all->len && group->len)
        buf_add_str(all, buf_str(group));
}

static bool write_group(struct writer *writer, struct packer *packer, struct error *err)
{
    struct block *blocks = (struct block *)packer->blocks.bytes;
    size_t len =
        packer->bytes.len + packer->blocks.len + packer->encodings.len + packer->ranges.len;
    uint64_t start = pack_reserve(writer->pack, len);

    for (size_t i = 0; i < packer->blocks.len / sizeof *blocks; i++)
        blocks[i].offset += start;
    buf_add_str(&packer->blocks, buf_str(&packer->encodings));
    buf_add_str(&packer->blocks, buf_str(&packer->ranges));

    struct str list = buf_str(&packer->blocks);
    struct row_group group = { block_at(start + packer->bytes.len, list), packer->rows };

    buf_add(&writer->groups, &group, sizeof group);
    buf_add_str(&packer->bytes, list);
    if (!packer_is_whole(packer))
        return error_memory(err);
    merge_types(&writer->types, &packer->types);
    return count_bytes(writer->recording, len, err) &&
           pack_write(writer->pack, buf_str(&packer->bytes), start, err);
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
            packer_add_text(packer, buf_str(waiting));
        else
            packer_add_column(packer, column, (struct value *)waiting->bytes,
                              &writer->waiting_arena);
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

/*
 * A recording with a limit is only a cache, so its failure abandons it and does not fail the run.
 */
static bool tolerate_failure(struct writer *writer, bool ok, const struct error *failure,
                             struct error *err)
{
    if (!ok)
        writer->abandoned = true;
    if (ok || (writer->recording->limit && !writer->recording->pack))
        return true;
    *err = *failure;
    return false;
}

static bool recording_open(struct step *step, struct error *err)
{
    struct writer *writer = step->state;
    struct error failure;

    writer->recording = *(struct recording *const *)step->params;
    writer->recording->complete = false;
    writer->recording->rows = writer->recording->bytes = 0;
    writer->schema = &step->node->schema;
    writer->packer =
        (struct packer){ .simd = step->context->simd, .transient = !writer->recording->durable };
    for (unsigned worker = 0; worker < step->context->threads; worker++)
        *(struct packer *)step_local(step, worker) = writer->packer;
    writer->waiting = calloc(schema_blocks(writer->schema) + 1, sizeof *writer->waiting);
    if (!writer->waiting)
        return error_memory(err);

    const struct recording *recording = writer->recording;

    writer->pack = recording->pack ? recording->pack : &writer->own_pack;

    bool ok =
        recording->pack || pack_start(writer->pack, recording->fd, recording->durable, &failure);

    return tolerate_failure(writer, ok, &failure, err);
}

static enum flow recording_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct writer *writer = step->state;
    struct packer *packer = step_local(step, worker->id);
    struct error failure;

    if (writer->abandoned)
        return step_has_consumer(step) ? FLOW_MORE : FLOW_DONE;
    writer->recording->rows += packer->lines;
    if (writer->schema->shape == SHAPE_BYTES && batch->text.len)
        writer->mid_line = !str_ends_with(batch->text, STR("\n"));

    bool ok = packer->ready
                  ? write_waiting(writer, &failure) && write_group(writer, packer, &failure)
                  : add_waiting(writer, batch, &failure);

    return flow_of(tolerate_failure(writer, ok, &failure, &worker->error));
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
    pack_types(&footer, schema, buf_str(&writer->types));

    struct recording *recording = writer->recording;
    bool ok = footer.failed || writer->groups.failed || writer->types.failed
                  ? error_memory(err)
                  : count_bytes(recording, footer.len, err) &&
                        pack_add(writer->pack, buf_str(&footer), &recording->footer, err) &&
                        (recording->pack || pack_end(writer->pack, recording->footer, err));

    buf_release(&footer);
    return ok;
}

static bool recording_finish(struct step *step, struct error *err)
{
    struct writer *writer = step->state;
    struct recording *recording = writer->recording;
    struct error failure;

    if (writer->abandoned || step->context->partial ||
        (!recording->drains && !step_has_consumer(step)))
        return true;
    recording->rows += writer->mid_line;
    recording->complete = write_waiting(writer, &failure) && write_footer(writer, &failure);
    return tolerate_failure(writer, recording->complete, &failure, err);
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
    buf_release(&writer->types);
}

#define RECORDING_TYPE                                                                             \
    .name = "store", .state_size = sizeof(struct writer), .local_size = sizeof(struct packer),     \
    .ordered = true, .open = recording_open, .prepare = recording_prepare, .push = recording_push, \
    .finish = recording_finish, .close = recording_close

bool is_recording(const struct node *node)
{
    return node->type->push == recording_push;
}

bool bind_recording(struct binder *binder, struct recording *recording)
{
    static const struct node_type passing = { RECORDING_TYPE };
    static const struct node_type draining = { RECORDING_TYPE, .drains = true };
    struct recording **params = BINDER_NEW(binder, struct recording *);

    if (!params)
        return false;
    *params = recording;
    return bind_typed_node(binder, (struct node){ recording->drains ? &draining : &passing, params,
                                                  .schema = *binder_schema(binder) });
}
