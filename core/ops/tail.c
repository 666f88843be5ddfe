/* The last rows. Two spools take turns: once the newer has enough rows, the older is not needed. */
#include "algo/spool.h"
#include "engine/drive.h"
#include "ops/rows.h"

struct generation {
    struct spool *spool; /* whose positions count its rows */
    uint64_t rows;
};

struct tail {
    struct generation older, newer;
};

static uint64_t wanted_rows(const struct step *step)
{
    return *(const uint64_t *)step->params;
}

static bool tail_open(struct step *step, struct error *err)
{
    struct tail *tail = step->state;

    if (!(tail->older.spool = spool_open(step->context, &step->node->schema, err)) ||
        !(tail->newer.spool = spool_open(step->context, &step->node->schema, err)))
        return false;
    spool_keep_origins(tail->older.spool);
    spool_keep_origins(tail->newer.spool);
    return true;
}

static bool tail_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    size_t wanted = min_size(wanted_rows(step), batch->count);
    struct str *packed = step_local(step, worker->id);

    return (batch_slice(batch, batch->count - wanted, wanted) &&
            (!wanted || (*packed = batch_pack(batch, &step->node->schema)).bytes)) ||
           error_memory(&worker->error);
}

static enum flow tail_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct tail *tail = step->state;
    const struct str *packed = step_local(step, worker->id);

    if (!batch->count)
        return FLOW_MORE;
    if (tail->newer.rows >= wanted_rows(step)) {
        spool_clear(tail->older.spool);
        *tail = (struct tail){ tail->newer, { tail->older.spool } };
    }
    tail->newer.rows += batch->count;
    return flow_of(spool_add_packed(tail->newer.spool, batch, *packed,
                                    tail->newer.rows - batch->count, &worker->error));
}

struct tail_source {
    struct source source;
    const struct spool *spool;
    size_t first_batch;
    uint64_t first_row;
};

static enum flow read_tail(struct source *source, struct worker *worker, struct batch *batch)
{
    const struct tail_source *from = (struct tail_source *)source;
    size_t nth = from->first_batch + worker->chunk;
    size_t excess = worker->chunk ? 0 : from->first_row - spool_position(from->spool, nth);

    if (!spool_read(from->spool, nth, batch, &worker->error))
        return FLOW_FAILED;
    return flow_if_memory(worker, batch_slice(batch, excess, batch->count - excess));
}

static bool drive_last(struct step *step, struct generation generation, uint64_t rows,
                       struct error *err)
{
    size_t batches = spool_seal(generation.spool);
    uint64_t first_row = generation.rows - min_size(rows, generation.rows);
    struct tail_source from = {
        { .read = read_tail }, generation.spool, spool_find(generation.spool, first_row), first_row
    };

    from.source.chunks = batches - from.first_batch;
    return first_row == generation.rows || step_drive(step, &from.source, err);
}

static bool tail_finish(struct step *step, struct error *err)
{
    const struct tail *tail = step->state;
    uint64_t wanted = wanted_rows(step);

    return drive_last(step, tail->older, wanted - min_size(wanted, tail->newer.rows), err) &&
           drive_last(step, tail->newer, wanted, err);
}

static void tail_close(struct step *step)
{
    struct tail *tail = step->state;

    spool_close(tail->older.spool);
    spool_close(tail->newer.spool);
}

static const struct node_type tail_node = {
    .name = "tail",
    .state_size = sizeof(struct tail),
    .local_size = sizeof(struct str),
    .ordered = true,
    .absorbs = true,
    .hoards = true,
    .open = tail_open,
    .prepare = tail_prepare,
    .push = tail_push,
    .finish = tail_finish,
    .close = tail_close,
};

bool bind_tail(struct binder *binder, uint64_t rows)
{
    uint64_t *params = BINDER_NEW(binder, uint64_t);

    if (!params)
        return false;
    *params = rows;
    return bind_step(binder, &tail_node, params);
}
