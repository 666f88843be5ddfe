#include "engine/deferred_rows.h"

#include <stdlib.h>

struct deferred_lane {
    struct external_lookup *lookup;
    struct buf positions; /* of uint64_t: the position of each round of the lookup */

    bool pending; /* a batch has been spooled, and its probes are yet to be added */
    uint64_t position;

    struct result_batch collected; /* the results that this worker has claimed */
    size_t batch;                  /* the batch in the spool that they belong to */
};

bool deferred_table_fits(struct deferred_rows *deferred, struct context *context, size_t bytes)
{
    if (bytes > deferred->reserved) {
        budget_force(context, bytes - deferred->reserved);
        deferred->reserved = bytes;
    }
    /* A small table is not worth spilling, even if other operators have used up the budget. */
    return bytes <= context->memory / 8 ||
           (bytes <= context->memory / 2 && context->memory_used <= context->memory);
}

void deferred_unreserve(struct deferred_rows *deferred, struct context *context)
{
    budget_return(context, deferred->reserved);
    deferred->reserved = 0;
}

bool deferred_open(struct deferred_rows *deferred, const struct step *step, unsigned options,
                   struct error *err)
{
    struct context *context = step->context;

    if (!(deferred->lanes = calloc(context->threads, sizeof *deferred->lanes)))
        return error_memory(err);
    deferred->lookup_count = step->ordered ? 1 : context->threads;
    for (unsigned i = 0; i < deferred->lookup_count; i++)
        if (!(deferred->lanes[i].lookup = lookup_open(context, options & DEFERRED_PAYLOADS, err)))
            return false;
    if (!(options & DEFERRED_RESULTS_ONLY)) {
        deferred->rows = spool_open(context, &step->node->input->schema, err);
        if (!deferred->rows)
            return false;
        spool_keep_origins(deferred->rows);
    }
    deferred->active = true;
    return true;
}

void deferred_close(struct deferred_rows *deferred, struct context *context)
{
    deferred_unreserve(deferred, context);
    for (unsigned i = 0; i < deferred->lookup_count; i++) {
        lookup_close(deferred->lanes[i].lookup);
        buf_release(&deferred->lanes[i].positions);
    }
    spool_close(deferred->rows);
    free(deferred->lanes);
}

struct spill_stream *deferred_direct_results(const struct deferred_rows *deferred)
{
    return lookup_direct_results(deferred->lanes->lookup);
}

struct external_lookup *deferred_lookup(const struct deferred_rows *deferred, unsigned nth)
{
    return deferred->lanes[nth].lookup;
}

bool deferred_prepare(struct deferred_rows *deferred, struct worker *worker, struct batch *batch)
{
    if (!deferred->active || !batch->count)
        return true;

    struct deferred_lane *own = &deferred->lanes[worker->id];

    own->pending = true;
    own->position = worker_positions(worker, batch->count);
    return !deferred->rows || spool_add(deferred->rows, batch, own->position, &worker->error);
}

bool deferred_add(struct deferred_rows *deferred, struct worker *worker, struct batch *batch,
                  const struct probes *probes)
{
    struct deferred_lane *own = &deferred->lanes[worker->id];
    struct deferred_lane *lane = &deferred->lanes[worker->id % deferred->lookup_count];

    if (!own->pending && !deferred_prepare(deferred, worker, batch))
        return false;
    batch_clear(batch);
    if (!own->pending) /* as the batch was empty */
        return true;
    own->pending = false;
    buf_add(&lane->positions, &own->position, sizeof own->position);
    return (!lane->positions.failed || error_memory(&worker->error)) &&
           lookup_add(lane->lookup, probes, &worker->error);
}

bool step_resolve_deferred(struct step *step, struct deferred_rows *deferred,
                           lookup_partition_visitor *resolve, struct error *err)
{
    deferred_unreserve(deferred, step->context);
    return !deferred->active || !step_has_consumer(step) ||
           lookup_resolve(deferred->lanes->lookup, resolve, step, err);
}

struct deferred_source {
    struct source source;
    struct step *step;
    struct deferred_rows *deferred;
    unsigned wanted;
    result_applier *apply;
};

/* Find the lookup whose next round is earliest, or NULL, and count the rounds before that one. */
static struct external_lookup *next_lookup(const struct deferred_rows *deferred,
                                           size_t *rounds_before)
{
    struct external_lookup *first = NULL;
    uint64_t least = UINT64_MAX;

    *rounds_before = 0;
    for (unsigned i = 0; i < deferred->lookup_count; i++) {
        const struct deferred_lane *lane = &deferred->lanes[i];
        const uint64_t *positions = (const uint64_t *)lane->positions.bytes;
        size_t done = lookup_rounds_collected(lane->lookup);

        *rounds_before += done;
        if (done < lane->positions.len / sizeof *positions && positions[done] < least) {
            least = positions[done];
            first = lane->lookup;
        }
    }
    return first;
}

static enum flow claim_results(struct source *source, struct worker *worker, struct batch *batch)
{
    const struct deferred_source *from = (struct deferred_source *)source;
    struct deferred_lane *own = &from->deferred->lanes[worker->id];
    struct external_lookup *lookup = next_lookup(from->deferred, &own->batch);

    if (!lookup)
        return FLOW_DONE;
    return flow_of(
        lookup_collect(lookup, from->wanted, batch->arena, &own->collected, &worker->error));
}

static enum flow read_rows(struct source *source, struct worker *worker, struct batch *batch)
{
    const struct deferred_source *from = (struct deferred_source *)source;
    const struct deferred_lane *own = &from->deferred->lanes[worker->id];
    const struct result_batch *collected = &own->collected;

    if (!collected->count)
        return FLOW_MORE;
    if (!from->deferred->rows) {
        batch_set_rows(batch, collected->results, collected->count);
        return FLOW_MORE;
    }
    if (!spool_read(from->deferred->rows, own->batch, batch, &worker->error))
        return FLOW_FAILED;
    if (!(from->wanted & COLLECT_ROUNDS) &&
        !selection_is_all(collected->rows, collected->count, batch->count) &&
        !batch_pick(batch, collected->rows, collected->count))
        return flow_if_memory(worker, false);
    return flow_of(!from->apply || from->apply(from->step, worker, batch, collected->results));
}

bool step_drive_deferred(struct step *step, struct deferred_rows *deferred, unsigned wanted,
                         result_applier *apply, struct error *err)
{
    struct deferred_source from = { { claim_results, read_rows }, step, deferred, wanted, apply };

    if (!deferred->active || !step_has_consumer(step))
        return true;
    if (deferred->rows)
        spool_seal(deferred->rows);
    return step_drive(step, &from.source, err);
}
