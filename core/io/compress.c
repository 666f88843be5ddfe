/*
 * The text is passed to an errand, which cuts it into blocks of one size. Each is a chunk of its
 * own, so while one worker makes a member of its block, the others are free to take the next.
 */
#include "io/compress.h"

#include "base/os/parallel.h"
#include "engine/cursor.h"
#include "engine/drive.h"

enum { BLOCK_BYTES = 1 << 20 };

struct compression {
    const struct codec *codec;
    int level;
};

struct blocks {
    struct source source;
    struct step *step;
    struct channel input;
    struct background_task packer;
    struct arena arena;
    struct str rest; /* of the last batch, in that arena */
    bool ended;
};

static bool refill(struct blocks *blocks, struct error *err)
{
    struct batch batch = { &blocks->arena, blocks->step->context->simd };

    arena_reset(&blocks->arena);
    batch_clear(&batch);

    enum flow flow = channel_receive(&blocks->input, &batch, err);

    blocks->rest = flow == FLOW_MORE ? batch.text : STR("");
    blocks->ended = flow != FLOW_MORE;
    return flow != FLOW_FAILED;
}

/* The last block is sent even if it is empty, as a compressed file has at least one member. */
static enum flow claim_block(struct source *source, struct worker *worker, struct batch *batch)
{
    struct blocks *blocks = (struct blocks *)source;
    size_t len = 0;

    if (blocks->ended)
        return FLOW_DONE;

    char *block = arena_alloc(batch->arena, BLOCK_BYTES);

    if (!block)
        return flow_if_memory(worker, false);
    while (len < BLOCK_BYTES && !blocks->ended) {
        size_t some = min_size(blocks->rest.len, BLOCK_BYTES - len);

        if (some)
            memcpy(block + len, blocks->rest.bytes, some);
        else if (!refill(blocks, &worker->error))
            return FLOW_FAILED;
        blocks->rest = str_after(blocks->rest, some);
        len += some;
    }
    batch_set_bytes(batch, (struct str){ block, len });
    batch->origin.ends_file = blocks->ended;
    return FLOW_MORE;
}

static enum flow encode_block(struct source *source, struct worker *worker, struct batch *batch)
{
    const struct step *step = ((struct blocks *)source)->step;
    const struct compression *how = step->params;
    struct buf *member = step_local(step, worker->id);

    member->len = 0;

    bool ok = how->codec->encode(batch->text, how->level, member);

    batch->text = buf_str(member);
    return flow_if_memory(worker, ok);
}

static bool drive_blocks(void *arg, struct error *err)
{
    struct blocks *blocks = arg;
    bool ok = step_drive(blocks->step, &blocks->source, err);

    step_refuse(blocks->step);
    channel_abandon(&blocks->input);
    return ok;
}

static bool compress_open(struct step *step, struct error *err)
{
    struct blocks *blocks = step->state;

    *blocks =
        (struct blocks){ { claim_block, encode_block, .heavy = true }, step, .rest = STR("") };
    channel_init(&blocks->input);
    return background_task_start(&blocks->packer, drive_blocks, blocks, err);
}

static enum flow compress_push(struct step *step, struct worker *worker, struct batch *batch)
{
    batch_set_bytes(batch, batch_text(batch));
    return channel_send(&((struct blocks *)step->state)->input, worker, batch) ? FLOW_MORE
                                                                               : FLOW_DONE;
}

static bool compress_finish(struct step *step, struct error *err)
{
    struct blocks *blocks = step->state;

    channel_end(&blocks->input);
    return background_task_wait(&blocks->packer, err);
}

static void compress_close(struct step *step)
{
    struct blocks *blocks = step->state;

    if (blocks->packer.running)
        step_refuse(step->next); /* the run has failed, so the data must not seem to end well */
    compress_finish(step, NULL);
    channel_destroy(&blocks->input);
    arena_release(&blocks->arena);
    for (unsigned worker = 0; worker < step->context->threads; worker++)
        buf_release(step_local(step, worker));
}

static void compress_describe(const struct node *node, struct buf *out)
{
    buf_add_text(out, ((const struct compression *)node->params)->codec->name);
}

static const struct node_type compress_node = {
    .name = "compress with",
    .state_size = sizeof(struct blocks),
    .local_size = sizeof(struct buf),
    .ordered = true,
    .is_sink = true,
    .open = compress_open,
    .prepare = prepare_text,
    .push = compress_push,
    .finish = compress_finish,
    .close = compress_close,
    .describe = compress_describe,
};

bool bind_compress(struct binder *binder, const struct codec *codec, int level)
{
    struct compression *how = BINDER_NEW(binder, struct compression);

    if (!how)
        return false;
    *how = (struct compression){ codec, level };
    return bind_node(binder, (struct node){ &compress_node, how, .schema = SCHEMA_BYTES });
}
