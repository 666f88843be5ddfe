/* Looking at a plan's first rows while binding, and replaying them afterwards. */
#include "engine/cursor.h"
#include "exec/lower.h"

enum { WAIT_NANOSECONDS = 20 * 1000 * 1000 };

struct peeked {
    struct source source;
    struct cursor *cursor;
    struct arena arena;
    struct batch *batches;
    size_t count, replayed;
};

static enum flow replay_claim(struct source *source, struct worker *worker, struct batch *batch)
{
    struct peeked *peeked = (struct peeked *)source;

    if (peeked->replayed < peeked->count)
        return flow_if_memory(worker, batch_copy(batch, &peeked->batches[peeked->replayed++]));
    /* An empty chunk lets the drive see whether anyone still wants a stream that is silent. */
    if (!cursor_is_ready(peeked->cursor, clock_now() + WAIT_NANOSECONDS))
        return FLOW_MORE;
    return cursor_next(peeked->cursor, batch, &worker->error);
}

static bool replay_finish(struct step *step, struct error *err)
{
    struct peeked *peeked = (struct peeked *)step->params;

    return step_drive(step, &peeked->source, err) && cursor_finish(peeked->cursor, err);
}

static const struct node_type replay_node = {
    .name = "look ahead",
    .pulls = true,
    .finish = replay_finish,
};

static void peeked_release(void *thing)
{
    struct peeked *peeked = thing;

    cursor_close(peeked->cursor);
    arena_release(&peeked->arena);
}

static enum flow peek_batch(struct binder *binder, struct peeked *peeked)
{
    struct batch batch = { &peeked->arena, binder->context->simd };
    enum flow flow = cursor_next(peeked->cursor, &batch, binder->error);

    if (flow != FLOW_MORE)
        return flow;
    peeked->batches = arena_grow(&peeked->arena, peeked->batches, peeked->count, sizeof batch);
    if (!peeked->batches)
        return flow_of(error_memory(binder->error));
    peeked->batches[peeked->count++] = batch;
    return FLOW_MORE;
}

bool bind_peek(struct binder *binder, peek_test *enough, void *arg)
{
    return bind_peek_until(binder, enough, arg, &(uint64_t){ 0 });
}

bool bind_peek_until(struct binder *binder, peek_test *enough, void *arg, const uint64_t *deadline)
{
    if (!binder->head)
        return true;

    struct peeked *peeked = BINDER_NEW(binder, struct peeked);
    enum flow flow;

    if (!peeked || !binder_may_run(binder, binder->head) ||
        !binder_defer(binder, peeked_release, peeked))
        return false;
    peeked->cursor = binder_cursor(binder);
    if (!peeked->cursor)
        return false;
    peeked->source.claim = replay_claim;
    do
        flow = peek_batch(binder, peeked);
    while (flow == FLOW_MORE && !enough(arg, &peeked->batches[peeked->count - 1]) &&
           (!*deadline || cursor_is_ready(peeked->cursor, *deadline)));
    return flow != FLOW_FAILED && bind_step(binder, &replay_node, peeked);
}
