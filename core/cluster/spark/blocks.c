/*
 * A block is a header, any offsets of its rows' numbers, and the rows as batch_encode has them.
 * Lines cross as their text. But printing rounds a computed number, so lines that hold one cross as
 * a table.
 */
#include "cluster/spark/blocks.h"

#include "cluster/spark/message.h"
#include "engine/replay.h"

#include <stdlib.h>

enum {
    BLOCK_BYTES_MIN = 16 << 10,
    BLOCK_BYTES_MAX = 256 << 10,
    WAITING_BYTES = 64 << 20, /* in the unfinished blocks of all targets */
    TASK_SHIFT = 40,          /* in the number of a row, and in the position of a block */
};

struct block_header {
    struct task_id from;
    uint64_t nth;   /* among the blocks of its sender */
    uint64_t count; /* of rows */
    uint64_t first; /* the number of the first row, or 0 where they have none */
    uint64_t width; /* of lines that cross as a table; else 0 */
};

static struct block_header header_of(struct str block)
{
    struct block_header header = { 0 };

    memcpy(&header, block.bytes, min_size(sizeof header, block.len));
    return header;
}

uint32_t block_stage(struct str block)
{
    return header_of(block).from.stage;
}

static struct schema schema_of_block(const struct schema *schema, size_t width)
{
    static const struct str unread_names[1];

    return width ? (struct schema){ SHAPE_TABLE, unread_names, width } : *schema;
}

/* Sending */

struct draft_block {
    uint64_t count, first, width;
    struct buf offsets, rows;
};

struct sender {
    struct draft_block *drafts; /* for each target */
    size_t block_bytes;
    uint64_t blocks, rows; /* sent so far */
    struct buf whole;
    size_t width;         /* of the batch in hand, as in a header */
    struct schema schema; /* likewise */
};

static bool send_open(struct step *step, struct error *err)
{
    const struct sending *sending = step->params;
    struct sender *sender = step->state;

    sender->block_bytes =
        max_size(BLOCK_BYTES_MIN, min_size(WAITING_BYTES / sending->targets, BLOCK_BYTES_MAX));
    sender->drafts = calloc(sending->targets, sizeof *sender->drafts);
    return sender->drafts || error_memory(err);
}

static bool flush(struct step *step, uint32_t target, struct error *err)
{
    const struct sending *sending = step->params;
    struct sender *sender = step->state;
    struct draft_block *draft = &sender->drafts[target];
    struct block_header header = { sending->from, sender->blocks++, draft->count, draft->first,
                                   draft->width };

    sender->whole.len = 0;
    buf_add(&sender->whole, &header, sizeof header);
    buf_add_str(&sender->whole, buf_str(&draft->offsets));
    buf_add_str(&sender->whole, buf_str(&draft->rows));
    if (sender->whole.failed || draft->offsets.failed || draft->rows.failed)
        return error_memory(err);
    draft->count = draft->offsets.len = draft->rows.len = 0;
    return message_write(sending->fd, (int32_t)target, buf_str(&sender->whole)) ||
           error_errno(err, "cannot send rows to Spark");
}

static bool flush_if_full(struct step *step, uint32_t target, struct error *err)
{
    const struct sender *sender = step->state;

    return sender->drafts[target].rows.len < sender->block_bytes || flush(step, target, err);
}

static bool send_whole(struct step *step, struct batch *batch, struct error *err)
{
    struct sender *sender = step->state;
    struct draft_block *draft = sender->drafts;
    struct str encoded = batch_encode(batch, &sender->schema);

    if (!encoded.bytes)
        return error_memory(err);
    if (draft->count && draft->width != sender->width && !flush(step, 0, err))
        return false;
    draft->width = sender->width;
    buf_add_str(&draft->rows, encoded);
    draft->count += batch->count;
    return flush_if_full(step, 0, err);
}

/* Numbers rise, and those of one block lie within 32 bits of its first. */
static bool send_row(struct step *step, uint32_t target, uint64_t number, struct str row,
                     struct error *err)
{
    struct sender *sender = step->state;
    struct draft_block *draft = &sender->drafts[target];
    bool fits = draft->width == sender->width && number - draft->first <= UINT32_MAX;

    if (draft->count && !fits && !flush(step, target, err))
        return false;
    draft->width = sender->width;
    if (!draft->count++)
        draft->first = number;
    if (number)
        buf_add(&draft->offsets, &(uint32_t){ (uint32_t)(number - draft->first) },
                sizeof(uint32_t));
    buf_add_padded(&draft->rows, row);
    if (sender->schema.shape == SHAPE_LINES)
        buf_add_byte(&draft->rows, '\n');
    return flush_if_full(step, target, err);
}

static bool send_each(struct step *step, struct batch *batch, struct error *err)
{
    const struct sending *sending = step->params;
    struct sender *sender = step->state;
    const struct value *rows = rows_encode(batch, &sender->schema);
    uint32_t *targets = ARENA_ZEROS(batch->arena, uint32_t, batch->count);

    if (!rows || !targets)
        return error_memory(err);
    if (sending->numbering == NUMBERED_BEFORE && !batch->origin.line)
        return error_failed(err, "rows have lost their places in the input");
    if (sending->route && !sending->route(sending, batch, targets, err))
        return false;
    for (size_t row = 0; row < batch->count; row++) {
        uint64_t number = 0;

        if (sending->numbering == NUMBERED_ANEW)
            number = (uint64_t)sending->from.task << TASK_SHIFT | ++sender->rows;
        if (sending->numbering == NUMBERED_BEFORE) {
            number = batch_line(batch, row);
            targets[row] = (uint32_t)(number >> TASK_SHIFT);
        }
        if (!send_row(step, targets[row], number, value_str(rows[row]), err))
            return false;
    }
    return true;
}

/* Set *width to the batch's if any of its cells is a computed number, and else to 0. */
static bool find_computed(struct batch *batch, size_t *width)
{
    *width = 0;
    for (size_t column = 0; batch->columns && column < batch->width && !*width; column++) {
        const struct value *values = batch_column(batch, column);

        if (!values)
            return false;
        for (size_t row = 0; row < batch->count; row++)
            *width = value_has_text(values[row]) ? *width : batch->width;
    }
    return true;
}

static enum flow send_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct sending *sending = step->params;
    const struct schema *schema = &step->node->schema;
    struct sender *sender = step->state;

    if (schema->shape == SHAPE_LINES && !find_computed(batch, &sender->width))
        return flow_if_memory(worker, false);
    sender->schema = schema_of_block(schema, sender->width);
    if (sending->sent)
        *sending->sent += batch->count;
    if (!sending->route && sending->numbering == UNNUMBERED)
        return flow_of(send_whole(step, batch, &worker->error));
    return flow_of(!batch->count || send_each(step, batch, &worker->error));
}

static bool send_finish(struct step *step, struct error *err)
{
    const struct sending *sending = step->params;
    const struct draft_block *drafts = ((struct sender *)step->state)->drafts;

    for (uint32_t target = 0; target < sending->targets; target++)
        if ((drafts[target].count || drafts[target].rows.len || drafts[target].rows.failed) &&
            !flush(step, target, err))
            return false;
    return true;
}

static void send_close(struct step *step)
{
    const struct sending *sending = step->params;
    struct sender *sender = step->state;

    for (size_t target = 0; sender->drafts && target < sending->targets; target++) {
        buf_release(&sender->drafts[target].offsets);
        buf_release(&sender->drafts[target].rows);
    }
    free(sender->drafts);
    buf_release(&sender->whole);
}

const struct node_type send_node = {
    .name = "send",
    .state_size = sizeof(struct sender),
    .ordered = true,
    .is_sink = true,
    .open = send_open,
    .push = send_push,
    .finish = send_finish,
    .close = send_close,
};

/* Receiving */

struct spool *inbox_open(struct context *context, struct error *err)
{
    static const struct schema bytes = { SHAPE_BYTES };

    return spool_open(context, &bytes, err);
}

bool inbox_add(struct spool *inbox, const struct context *context, struct str block,
               struct error *err)
{
    struct block_header header = header_of(block);
    struct arena scratch = { 0 };
    struct batch batch = { &scratch, context->simd };

    batch_set_bytes(&batch, block);

    bool ok = spool_add(inbox, &batch, (uint64_t)header.from.task << TASK_SHIFT | header.nth, err);

    arena_release(&scratch);
    return ok;
}

struct receiver {
    struct source source;
    const struct spool *inbox;
    const struct schema *schema;
};

static enum flow receive_block(struct source *source, struct worker *worker, struct batch *batch)
{
    const struct receiver *receiver = (struct receiver *)source;

    if (!spool_read(receiver->inbox, worker->chunk, batch, &worker->error))
        return FLOW_FAILED;

    struct block_header header = header_of(batch->text);
    struct str rest = str_after(batch->text, sizeof header);
    struct schema schema = schema_of_block(receiver->schema, header.width);
    size_t numbered = header.first ? header.count : 0;
    uint32_t *offsets = ARENA_ARRAY(batch->arena, uint32_t, numbered + 1);

    if (!offsets ||
        !batch_decode(batch, &schema, str_after(rest, numbered * sizeof *offsets), header.count))
        return flow_if_memory(worker, false);
    memcpy(offsets, rest.bytes, numbered * sizeof *offsets);
    if (numbered)
        batch->origin = (struct origin){ .line = header.first, .line_offsets = offsets };
    return FLOW_MORE;
}

bool step_drive_inbox(struct step *step, struct spool *inbox, struct error *err)
{
    struct receiver receiver = { { .read = receive_block, .chunks = spool_seal(inbox) },
                                 inbox,
                                 &step->node->schema };

    return step_drive(step, &receiver.source, err);
}

/* Merging. Rows of one number, as a join makes them, have one sender and stay in its order. */

static bool merge_open(struct step *step, struct error *err)
{
    struct sorter **sorter = step->state;

    *sorter = sorter_open(step->context, (struct sorter_options){ 0 }, err);
    return *sorter;
}

static enum flow merge_push(struct step *step, struct worker *worker, struct batch *batch)
{
    uint64_t *numbers = ARENA_ARRAY(batch->arena, uint64_t, batch->count);
    struct value *keys = ARENA_ARRAY(batch->arena, struct value, batch->count);
    struct keyed_rows rows = { keys, rows_encode(batch, &step->node->schema), NULL,
                               worker_positions(worker, batch->count), batch->count };

    if (!numbers || !keys || !rows.rows)
        return flow_if_memory(worker, false);
    for (size_t row = 0; row < batch->count; row++) {
        numbers[row] = __builtin_bswap64(batch_line(batch, row));
        keys[row] = value_cell((struct str){ (const char *)&numbers[row], sizeof *numbers });
    }
    return flow_of(sorter_add(*(struct sorter **)step->state, worker->id, &rows, &worker->error));
}

static bool merge_finish(struct step *step, struct error *err)
{
    return step_drive_sorter(step, *(struct sorter **)step->state, NULL, err);
}

static void merge_close(struct step *step)
{
    sorter_close(*(struct sorter **)step->state);
}

const struct node_type merge_node = {
    .name = "restore the order of the rows",
    .state_size = sizeof(struct sorter *),
    .is_sink = true,
    .open = merge_open,
    .push = merge_push,
    .finish = merge_finish,
    .close = merge_close,
};
