#include "engine/deferred_rows.h"

#include <stdlib.h>

struct detour_lane {
    struct inquiry *inquiry;
    struct buf positions; /* of uint64_t: those of its inquiry's rounds */

    bool holds; /* a batch that it has yet to ask about */
    uint64_t position;

    struct replies replies; /* that it has claimed */
    size_t batch;           /* in the spool, whose rows those are */
};

bool detour_may_wait(struct detour *detour, struct context *context, size_t bytes)
{
    if (bytes > detour->reserved) {
        budget_force(context, bytes - detour->reserved);
        detour->reserved = bytes;
    }
    /* Whoever else holds the budget, a small table is not worth the detour. */
    return bytes <= context->memory / 8 ||
           (bytes <= context->memory / 2 && context->memory_used <= context->memory);
}

void detour_unreserve(struct detour *detour, struct context *context)
{
    budget_return(context, detour->reserved);
    detour->reserved = 0;
}

bool detour_open(struct detour *detour, const struct step *step, unsigned options,
                 struct error *err)
{
    struct context *context = step->context;

    if (!(detour->lanes = calloc(context->threads, sizeof *detour->lanes)))
        return error_memory(err);
    detour->inquiry_count = step->ordered ? 1 : context->threads;
    for (unsigned i = 0; i < detour->inquiry_count; i++)
        if (!(detour->lanes[i].inquiry = inquiry_open(context, options & DETOUR_CARRIES, err)))
            return false;
    if (!(options & DETOUR_ANSWERS_ONLY)) {
        detour->rows = spool_open(context, &step->node->input->schema, err);
        if (!detour->rows)
            return false;
        spool_keep_origins(detour->rows);
    }
    detour->taken = true;
    return true;
}

void detour_close(struct detour *detour, struct context *context)
{
    detour_unreserve(detour, context);
    for (unsigned i = 0; i < detour->inquiry_count; i++) {
        inquiry_close(detour->lanes[i].inquiry);
        buf_release(&detour->lanes[i].positions);
    }
    spool_close(detour->rows);
    free(detour->lanes);
}

struct tape *detour_own_answers(const struct detour *detour)
{
    return inquiry_own_answers(detour->lanes->inquiry);
}

struct inquiry *detour_inquiry(const struct detour *detour, unsigned nth)
{
    return detour->lanes[nth].inquiry;
}

bool detour_prepare(struct detour *detour, struct worker *worker, struct batch *batch)
{
    if (!detour->taken || !batch->count)
        return true;

    struct detour_lane *own = &detour->lanes[worker->id];

    own->holds = true;
    own->position = worker_positions(worker, batch->count);
    return !detour->rows || spool_add(detour->rows, batch, own->position, &worker->error);
}

bool detour_ask(struct detour *detour, struct worker *worker, struct batch *batch,
                const struct questions *questions)
{
    struct detour_lane *own = &detour->lanes[worker->id];
    struct detour_lane *lane = &detour->lanes[worker->id % detour->inquiry_count];

    if (!own->holds && !detour_prepare(detour, worker, batch))
        return false;
    batch_clear(batch);
    if (!own->holds) /* as the batch was empty */
        return true;
    own->holds = false;
    buf_add(&lane->positions, &own->position, sizeof own->position);
    return (!lane->positions.failed || error_memory(&worker->error)) &&
           inquiry_ask(lane->inquiry, questions, &worker->error);
}

bool step_solve_detour(struct step *step, struct detour *detour, docket_visitor *solve,
                       struct error *err)
{
    detour_unreserve(detour, step->context);
    return !detour->taken || !step_is_heard(step) ||
           inquiry_solve(detour->lanes->inquiry, solve, step, err);
}

struct detour_source {
    struct source source;
    struct step *step;
    struct detour *detour;
    unsigned wanted;
    reply_taker *take;
};

/* The inquiry whose next round comes first, or NULL; and how many rounds are before that one. */
static struct inquiry *next_inquiry(const struct detour *detour, size_t *rounds_before)
{
    struct inquiry *first = NULL;
    uint64_t least = UINT64_MAX;

    *rounds_before = 0;
    for (unsigned i = 0; i < detour->inquiry_count; i++) {
        const struct detour_lane *lane = &detour->lanes[i];
        const uint64_t *positions = (const uint64_t *)lane->positions.bytes;
        size_t done = inquiry_rounds_collected(lane->inquiry);

        *rounds_before += done;
        if (done < lane->positions.len / sizeof *positions && positions[done] < least) {
            least = positions[done];
            first = lane->inquiry;
        }
    }
    return first;
}

static enum flow claim_replies(struct source *source, struct worker *worker, struct batch *batch)
{
    const struct detour_source *from = (struct detour_source *)source;
    struct detour_lane *own = &from->detour->lanes[worker->id];
    struct inquiry *inquiry = next_inquiry(from->detour, &own->batch);

    if (!inquiry)
        return FLOW_DONE;
    return flow_of(
        inquiry_collect(inquiry, from->wanted, batch->arena, &own->replies, &worker->error));
}

static enum flow read_rows(struct source *source, struct worker *worker, struct batch *batch)
{
    const struct detour_source *from = (struct detour_source *)source;
    const struct detour_lane *own = &from->detour->lanes[worker->id];
    const struct replies *replies = &own->replies;

    if (!replies->count)
        return FLOW_MORE;
    if (!from->detour->rows) {
        batch_set_rows(batch, replies->answers, replies->count);
        return FLOW_MORE;
    }
    if (!spool_read(from->detour->rows, own->batch, batch, &worker->error))
        return FLOW_FAILED;
    if (!(from->wanted & COLLECT_ROUNDS) &&
        !picks_are_all(replies->rows, replies->count, batch->count) &&
        !batch_pick(batch, replies->rows, replies->count))
        return flow_if_memory(worker, false);
    return flow_of(!from->take || from->take(from->step, worker, batch, replies->answers));
}

bool step_drive_detour(struct step *step, struct detour *detour, unsigned wanted, reply_taker *take,
                       struct error *err)
{
    struct detour_source from = { { claim_replies, read_rows }, step, detour, wanted, take };

    if (!detour->taken || !step_is_heard(step))
        return true;
    if (detour->rows)
        spool_seal(detour->rows);
    return step_drive(step, &from.source, err);
}
