/* Bytes are gathered in order into blocks of one size, and any worker makes a member of each. */
#include "ops/compress.h"

#include "engine/drive.h"

enum { BLOCK_BYTES = 1 << 20 };

static enum flow gather_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct buf *waiting = step->state;

    buf_add_str(waiting, batch_text(batch));

    struct str blocks = { buf_str(waiting).bytes, waiting->len - waiting->len % BLOCK_BYTES };

    blocks = blocks.len ? arena_str(batch->arena, blocks) : blocks;
    batch_set_bytes(batch, blocks);
    buf_drop(waiting, blocks.len);
    return flow_if_memory(worker, blocks.bytes && !waiting->failed);
}

/* The last block is sent even if it is empty, as a compressed file has at least one member. */
static bool gather_finish(struct step *step, struct error *err)
{
    struct batch last = { 0 };

    batch_set_bytes(&last, buf_str(step->state));
    last.origin.ends_file = true;
    return step_drive_batch(step, &last, err);
}

static void gather_close(struct step *step)
{
    buf_release(step->state);
}

static const struct node_type gather_node = {
    .name = "gather blocks",
    .state_size = sizeof(struct buf),
    .ordered = true,
    .prepare = prepare_text,
    .push = gather_push,
    .finish = gather_finish,
    .close = gather_close,
};

struct compression {
    const struct codec *codec;
    int level;
};

static enum flow compress_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct compression *how = step->params;
    struct buf *out = step_local(step, worker->id);
    struct str rest = batch->text;
    bool last = batch->origin.ends_file, ok;

    out->len = 0;
    do {
        struct str block = { rest.bytes, min_size(rest.len, BLOCK_BYTES) };

        ok = how->codec->encode(block, how->level, out);
        rest = str_after(rest, block.len);
    } while (ok && rest.len);
    batch_set_bytes(batch, buf_str(out));
    batch->origin.ends_file = last;
    return flow_if_memory(worker, ok);
}

static void compress_close(struct step *step)
{
    for (unsigned worker = 0; worker < step->context->threads; worker++)
        buf_release(step_local(step, worker));
}

static void compress_describe(const struct node *node, struct buf *out)
{
    buf_add_text(out, ((const struct compression *)node->params)->codec->name);
}

static const struct node_type compress_node = {
    .name = "compress with",
    .local_size = sizeof(struct buf),
    .push = compress_push,
    .close = compress_close,
    .describe = compress_describe,
};

bool bind_compress(struct binder *binder, const struct codec *codec, int level)
{
    struct compression *how = BINDER_NEW(binder, struct compression);

    if (!how)
        return false;
    *how = (struct compression){ codec, level };
    return bind_node(binder, (struct node){ &gather_node, .schema = SCHEMA_BYTES }) &&
           bind_node(binder, (struct node){ &compress_node, how, .schema = SCHEMA_BYTES });
}
