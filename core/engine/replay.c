#include "engine/replay.h"

struct spool_source {
    struct source source;
    const struct spool *spool;
};

static enum flow read_spool(struct source *source, struct worker *worker, struct batch *batch)
{
    const struct spool *spool = ((struct spool_source *)source)->spool;

    return flow_of(spool_read(spool, worker->chunk, batch, &worker->error));
}

bool step_drive_spool(struct step *step, struct spool *spool, struct error *err)
{
    struct spool_source from = { { .read = read_spool, .chunks = spool_seal(spool) }, spool };

    return step_drive(step, &from.source, err);
}

struct sorter_source {
    struct source source;
    struct step *step;
    struct sorter *sorter;
    sorted_decoder *decode;
};

static enum flow claim_sorted(struct source *source, struct worker *worker,
                              struct batch *batch UNUSED)
{
    bool ended;

    if (!sorter_claim(((struct sorter_source *)source)->sorter, worker->id, &ended, &worker->error))
        return FLOW_FAILED;
    return ended ? FLOW_DONE : FLOW_MORE;
}

static enum flow read_sorted(struct source *source, struct worker *worker, struct batch *batch)
{
    const struct sorter_source *from = (struct sorter_source *)source;
    struct keyed_rows rows;

    if (!sorter_read(from->sorter, worker->id, batch->arena, &rows, &worker->error))
        return FLOW_FAILED;
    if (from->decode)
        return flow_of(from->decode(from->step, worker, &rows, batch));
    return flow_if_memory(worker,
                          rows_decode(batch, &from->step->node->schema, rows.rows, rows.count));
}

bool step_drive_sorter(struct step *step, struct sorter *sorter, sorted_decoder *decode,
                       struct error *err)
{
    struct sorter_source from = { { claim_sorted, read_sorted }, step, sorter, decode };

    return sorter_seal(sorter, err) && step_drive(step, &from.source, err);
}

enum flow step_emit_sorter(struct step *step, struct worker *worker, struct sorter *sorter)
{
    struct sorter_source from = { .step = step, .sorter = sorter };
    struct arena_mark mark = arena_mark(&worker->arena);
    enum flow flow = flow_of(sorter_seal(sorter, &worker->error));

    while (flow == FLOW_MORE) {
        struct batch batch = { &worker->arena, step->context->simd };

        flow = claim_sorted(&from.source, worker, &batch);
        if (flow == FLOW_DONE)
            return FLOW_MORE;
        if (flow == FLOW_MORE)
            flow = read_sorted(&from.source, worker, &batch);
        if (flow == FLOW_MORE)
            flow = step_emit(step, worker, &batch);
        arena_rewind(&worker->arena, mark);
    }
    return flow;
}
