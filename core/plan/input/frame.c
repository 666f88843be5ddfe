#include "plan/input/frame.h"

#include "base/limits.h"
#include "engine/drive.h"
#include "plan/input/files.h"

#include <stdlib.h>

struct frame {
    struct buf carry; /* the start of a record that has not ended yet */
    uint64_t carried_lines;
    uint64_t lines_done; /* of this file */
    void *scanning;      /* the framer's state */
    bool within;         /* what the framer set for the last record's end */
};

static bool frame_open(struct step *step, struct error *err)
{
    const struct framer *framer = step->params;
    const struct byte_range *range = node_byte_range(step->node);
    struct frame *frame = step->state;

    frame->lines_done = range ? range->lines : 0;
    frame->scanning = calloc(1, framer->state_size + 1);
    return frame->scanning || error_memory(err);
}

/* The worker's local is how many bytes the framer need not see. */
static bool frame_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct framer *framer = step->params;
    struct str bytes = batch->text;
    const char *last = framer->quote && bytes.len && !memchr(bytes.bytes, framer->quote, bytes.len)
                           ? memrchr(bytes.bytes, '\n', bytes.len)
                           : NULL;

    *(size_t *)step_local(step, worker->id) = last ? (size_t)(last - bytes.bytes) : 0;
    batch->count = batch->simd->count(bytes, '\n');
    return true;
}

static size_t end_of_records(struct step *step, struct worker *worker, const struct batch *batch,
                             bool *within)
{
    const struct framer *framer = step->params;
    const struct frame *frame = step->state;
    size_t unseen = *(size_t *)step_local(step, worker->id);

    if (batch->origin.ends_file)
        return batch->text.len;

    size_t end = framer->scan(framer->params, frame->scanning, batch->simd, batch->origin.file,
                              str_after(batch->text, unseen), within);

    return end ? unseen + end : 0;
}

/*
 * Give the carry followed by head, and a newline if end_line. The batch's headroom saves copying
 * head.
 */
static struct str prepend_carry(const struct frame *frame, struct batch *batch, struct str head,
                                bool end_line)
{
    struct str carry = buf_str(&frame->carry);
    size_t len = carry.len + head.len;

    if (!end_line && carry.len <= batch->headroom) {
        char *start = (char *)head.bytes - carry.len;

        if (carry.len)
            memcpy(start, carry.bytes, carry.len);
        return (struct str){ start, len };
    }

    char *text = arena_alloc(batch->arena, len + 1);

    if (text)
        *(char *)mempcpy(mempcpy(text, carry.bytes, carry.len), head.bytes, head.len) = '\n';
    return (struct str){ text, len + end_line };
}

static bool too_long(const struct step *step, const struct batch *batch, struct error *err)
{
    const struct framer *framer = step->params;
    const struct frame *frame = step->state;

    (void)error_failed(err, "%s, line %llu: the %s passes the limit of %d MB",
                       batch->origin.path ? batch->origin.path : "the input",
                       (unsigned long long)frame->lines_done + 1, framer->record,
                       LIMIT_RECORD_BYTES >> 20);
    return framer->hint && error_hint(err, "%s", framer->hint);
}

static enum flow frame_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct framer *framer = step->params;
    struct frame *frame = step->state;
    struct origin origin = batch->origin;
    struct str bytes = batch->text, text = { 0 };
    bool within = false;
    size_t whole = end_of_records(step, worker, batch, &within);
    struct str head = { bytes.bytes, whole }, tail = str_after(bytes, whole);
    struct str last = whole ? head : buf_str(&frame->carry);
    size_t tail_lines = batch->simd->count(tail, '\n'), lines = 0;

    if (!whole && frame->carry.len + tail.len > LIMIT_RECORD_BYTES)
        return flow_of(too_long(step, batch, &worker->error));
    if (whole || origin.ends_file) {
        bool end_line = origin.ends_file && last.len && last.bytes[last.len - 1] != '\n';

        text = prepend_carry(frame, batch, head, end_line);
        if (!text.bytes)
            return flow_if_memory(worker, false);
        lines = frame->carried_lines + batch->count - tail_lines + end_line;
        frame->carry.len = frame->carried_lines = 0;
    }
    buf_add_str(&frame->carry, tail);
    frame->carried_lines += tail_lines;

    batch_set_bytes(batch, text);
    batch->count = lines;
    batch->origin = (struct origin){ origin.path,
                                     origin.file,
                                     frame->lines_done + 1,
                                     .ends_file = origin.ends_file && framer->marks_ends,
                                     .starts_within = frame->within,
                                     .ends_within = within };
    frame->within = whole || origin.ends_file ? within : frame->within;
    frame->lines_done = origin.ends_file ? 0 : frame->lines_done + lines;
    if (origin.ends_file)
        memset(frame->scanning, 0, framer->state_size);
    return flow_if_memory(worker, !frame->carry.failed);
}

static void frame_close(struct step *step)
{
    struct frame *frame = step->state;

    buf_release(&frame->carry);
    free(frame->scanning);
}

/* Flush the last record of bytes that no file ends, as after `z`, unless a preview cut it short. */
static bool frame_finish(struct step *step, struct error *err)
{
    struct frame *frame = step->state;
    struct byte_range *range = node_byte_range(step->node);

    if (range && range->is_open) { /* Until a record has ended, even the header may not have. */
        range->end = frame->lines_done > range->lines ? range->to - frame->carry.len : range->from;
        range->end_lines = frame->lines_done;
        return true;
    }
    if (!frame->carry.len || step->context->partial)
        return true;
    if (frame->carry.bytes[frame->carry.len - 1] != '\n')
        buf_add_byte(&frame->carry, '\n');

    struct batch rest = { .simd = step->context->simd };

    batch_set_text(&rest, buf_str(&frame->carry));
    rest.origin = (struct origin){ .line = frame->lines_done + 1, .starts_within = frame->within };
    return frame->carry.failed ? error_memory(err) : step_drive_batch(step, &rest, err);
}

static void frame_describe(const struct node *node, struct buf *out)
{
    buf_printf(out, "%ss", ((const struct framer *)node->params)->record);
}

static const struct node_type frame_node = {
    .name = "cut into",
    .state_size = sizeof(struct frame),
    .local_size = sizeof(size_t),
    .ordered = true,
    .open = frame_open,
    .prepare = frame_prepare,
    .push = frame_push,
    .finish = frame_finish,
    .close = frame_close,
    .describe = frame_describe,
};

bool bind_frame(struct binder *binder, const struct framer *framer)
{
    struct span at = binder->head ? binder->head->at : NO_SPAN;

    return bind_node(binder,
                     (struct node){ &frame_node, framer, .schema = SCHEMA_LINES, .at = at });
}

static size_t scan_lines(UNUSED const void *params, UNUSED void *state,
                         UNUSED const struct simd *simd, UNUSED size_t file, struct str bytes,
                         UNUSED bool *within)
{
    const char *last = memrchr(bytes.bytes, '\n', bytes.len);

    return last ? (size_t)(last + 1 - bytes.bytes) : 0;
}

const struct framer line_framer = { .record = "line", .scan = scan_lines };
