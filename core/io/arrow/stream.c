/* The executor that decodes an Arrow stream. The rows of a message pass on once it is whole. */
#include "engine/drive.h"
#include "io/arrow/arrow.h"

struct decoding {
    struct arrow_reading reading;
    struct buf pending; /* the start of a message */
    size_t reserved;
    bool done; /* nothing downstream wants more */
};

static const char *path_of(const struct decoding *decoding)
{
    return decoding->reading.input->layout.path;
}

static bool decode_open(struct step *step, struct error *err)
{
    const struct read_params *params = step->params;
    struct decoding *decoding = step->state;

    return arrow_reading_open(&decoding->reading, step, params, params->inputs, err);
}

/* Streams may follow one another, as `cat` joins them, if they have one schema. */
static enum flow take_message(struct step *step, struct worker *worker,
                              const struct arrow_message *message)
{
    struct decoding *decoding = step->state;
    struct str schema = decoding->reading.input->arrow_file->metadata.bytes;

    if (!message->type)
        return FLOW_MORE;
    if (message->type != ARROW_SCHEMA)
        return arrow_take_message(&decoding->reading, message, (struct share){ 0, 1 }, step,
                                  worker);
    return flow_of(
        str_equal(message->metadata.bytes, schema) ||
        error_failed(&worker->error, "%s continues with another schema", path_of(decoding)));
}

static enum flow decode_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct decoding *decoding = step->state;
    struct buf *pending = &decoding->pending;
    enum flow flow = FLOW_MORE;
    size_t used = 0;

    buf_add_str(pending, batch->text);
    batch_clear(batch);
    if (pending->failed)
        return flow_if_memory(worker, false);
    budget_force(step->context, pending->capacity - decoding->reserved);
    decoding->reserved = pending->capacity;
    while (flow == FLOW_MORE) {
        struct str rest = str_after(buf_str(pending), used);
        struct arrow_message message;
        enum arrow_framing framing = arrow_frame(&message, rest, path_of(decoding), &worker->error);

        if (framing == FRAMING_FAILED)
            return FLOW_FAILED;
        if (framing == FRAMING_SHORT || message.length > rest.len)
            break;
        message.body = rest.bytes + message.body_start;
        used += message.length;
        flow = take_message(step, worker, &message);
    }
    if (used)
        buf_drop(pending, used);
    decoding->done = flow == FLOW_DONE;
    return flow;
}

static bool decode_finish(struct step *step, struct error *err)
{
    const struct decoding *decoding = step->state;

    return !decoding->pending.len || decoding->done || !step_has_consumer(step) ||
           step->context->partial || arrow_damaged(err, path_of(decoding), "it is cut off");
}

static void decode_close(struct step *step)
{
    struct decoding *decoding = step->state;

    arrow_reading_close(&decoding->reading);
    buf_release(&decoding->pending);
    budget_return(step->context, decoding->reserved);
}

static const struct node_type decode_node = {
    .name = "decode Arrow",
    .state_size = sizeof(struct decoding),
    .ordered = true,
    .open = decode_open,
    .push = decode_push,
    .finish = decode_finish,
    .close = decode_close,
};

bool bind_arrow_stream(struct binder *binder, const struct read_params *params)
{
    return bind_typed_node(binder, (struct node){ &decode_node, params, .schema = params->schema });
}
