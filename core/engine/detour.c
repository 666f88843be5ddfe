#include "engine/detour.h"

#include <stdlib.h>

struct detour_lane {
    struct inquiry *inquiry;
    struct buf positions; /* of uint64_t: those of its inquiry's rounds */

    bool holds; /* a batch that it has yet to ask about */
    uint64_t position;

    struct replies replies; /* that it has claimed */
    size_t batch;           /* in the spool, whose rows those are */
};

bool table_may_grow(struct context *context, size_t *reserved, size_t bytes)
{
    if (bytes > *reserved) {
        budget_force(context, bytes - *reserved);
        *reserved = bytes;
    }
    /* Whoever else holds the budget, a small table is not worth the detour. */
    return bytes <= context->memory / 8 ||
           (bytes <= context->memory / 2 && context->memory_used <= context->memory);
}

bool detour_open(struct detour *detour, const struct step *step, bool has_rows, struct error *err)
{
    struct context *context = step->context;

    if (!(detour->lanes = calloc(context->threads, sizeof *detour->lanes)))
        return error_memory(err);
    detour->inquiry_count = step->ordered ? 1 : context->threads;
    for (unsigned i = 0; i < detour->inquiry_count; i++)
        if (!(detour->lanes[i].inquiry = inquiry_open(context, has_rows, err)))
            return false;
    if (!(detour->rows = spool_open(context, &step->node->input->schema, err)))
        return false;
    spool_keep_origins(detour->rows);
    detour->taken = true;
    return true;
}

void detour_close(struct detour *detour)
{
    for (unsigned i = 0; i < detour->inquiry_count; i++) {
        inquiry_close(detour->lanes[i].inquiry);
        buf_release(&detour->lanes[i].positions);
    }
    spool_close(detour->rows);
    free(detour->lanes);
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
    return spool_add(detour->rows, batch, own->position, &worker->error);
}

bool detour_ask(struct detour *detour, struct worker *worker, struct batch *batch,
                const uint32_t *asked, const struct partition_rows *questions)
{
    struct detour_lane *own = &detour->lanes[worker->id];
    struct detour_lane *lane = &detour->lanes[worker->id % detour->inquiry_count];

    if (!batch->count)
        return true;
    if (!own->holds && !detour_prepare(detour, worker, batch))
        return false;
    own->holds = false;
    buf_add(&lane->positions, &own->position, sizeof own->position);
    return (!lane->positions.failed || error_memory(&worker->error)) &&
           inquiry_ask(lane->inquiry, batch->count, asked, questions, &worker->error);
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
    if (!spool_read(from->detour->rows, own->batch, batch, &worker->error))
        return FLOW_FAILED;
    if (!picks_are_all(replies->rows, replies->count, batch->count) &&
        !batch_pick(batch, replies->rows, replies->count))
        return flow_if_memory(worker, false);
    return flow_of(!from->take || from->take(from->step, worker, batch, replies->answers));
}

bool step_drive_detour(struct step *step, struct detour *detour, unsigned wanted, reply_taker *take,
                       struct error *err)
{
    struct detour_source from = { { claim_replies, read_rows }, step, detour, wanted, take };

    spool_seal(detour->rows);
    return step_drive(step, &from.source, err);
}
