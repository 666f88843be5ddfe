/*
 * Morsel-driven parallelism. Workers claim numbered chunks from a source, one at a time under a
 * lock, and each then reads its chunk and pushes it through the pipeline alone (see flow.c).
 *
 * When several chunks fail, the error of the earliest is reported, so the message does not depend
 * on timing. A failure is ignored if nothing downstream still wanted the rows, as after a `take`.
 */
#include "engine/drive.h"

#include "base/limits.h"
#include "base/os/parallel.h"
#include "engine/flow.h"

struct drive {
    struct step *step;
    struct source *source;

    pthread_mutex_t claiming;
    uint64_t chunks;
    bool exhausted;

    pthread_mutex_t failing;
    _Atomic uint64_t failed_chunk; /* the earliest; UINT64_MAX if none */
    struct error *error;

    atomic_uint workers;
    size_t thread_count;
    pthread_t threads[LIMIT_THREADS];
};

static bool past_deadline(const struct drive *drive)
{
    return drive->source->external && drive->chunks && context_is_late(drive->step->context);
}

static SERIAL enum flow claim_in_order(struct drive *drive, struct worker *worker,
                                       struct batch *batch)
{
    struct source *source = drive->source;

    if (drive->exhausted || drive->failed_chunk != UINT64_MAX || !step_has_consumer(drive->step))
        return FLOW_DONE;
    if (!context_check(drive->step->context, &worker->error))
        return FLOW_FAILED;
    if ((!source->claim && drive->chunks == source->chunks) || past_deadline(drive))
        return FLOW_DONE;

    uint64_t start = meter_start(drive->step);
    enum flow flow = source->claim ? source->claim(source, worker, batch) : FLOW_MORE;

    meter_stop(drive->step, start);
    return flow;
}

static enum flow claim(struct drive *drive, struct worker *worker, struct batch *batch)
{
    pthread_mutex_lock(&drive->claiming);
    worker->chunk = drive->chunks;
    worker->position = drive->step->context->chunks++ << 32;

    enum flow flow = claim_in_order(drive, worker, batch);

    drive->chunks += flow != FLOW_DONE;
    drive->exhausted = flow != FLOW_MORE;
    pthread_mutex_unlock(&drive->claiming);
    return flow;
}

/* By now all earlier chunks have passed, so it is known whether anyone wanted the failed rows. */
static void record_failure(struct drive *drive, struct worker *worker)
{
    bool matters = worker->error.kind == ERROR_INTERRUPTED || step_wants_input(worker->failed);

    pthread_mutex_lock(&drive->failing);
    if (matters && worker->chunk < drive->failed_chunk) {
        drive->failed_chunk = worker->chunk;
        *drive->error = worker->error;
    }
    pthread_mutex_unlock(&drive->failing);
    worker->failed = NULL;
}

static void run_chunk(struct drive *drive, struct worker *worker, struct batch *batch,
                      enum flow flow)
{
    if (flow == FLOW_MORE && drive->source->read) {
        uint64_t start = meter_start(drive->step);

        flow = drive->source->read(drive->source, worker, batch);
        meter_stop(drive->step, start);
    }
    if (flow == FLOW_FAILED)
        flow_fail(worker, drive->step, drive->step->next);
    if (flow != FLOW_MORE)
        batch_clear(batch);
    if (flow_onward(drive->step, worker, batch, true) == FLOW_FAILED)
        record_failure(drive, worker);
}

static void *work(void *arg);

static void start_workers(struct drive *drive)
{
    const struct source *source = drive->source;
    size_t wanted = min_size(drive->step->context->threads,
                             source->claim && !source->chunks ? SIZE_MAX : source->chunks);
    struct error ignored; /* fewer threads still do all the work */

    while (drive->thread_count + 1 < wanted &&
           thread_start(&drive->threads[drive->thread_count], work, drive, &ignored))
        drive->thread_count++;
}

static void *work(void *arg)
{
    struct drive *drive = arg;
    struct worker worker = { .id = drive->workers++ };

    for (;;) {
        struct batch batch = { &worker.arena, drive->step->context->simd };

        arena_reset(&worker.arena);
        worker.read_error.kind = ERROR_NONE;
        batch_clear(&batch);

        enum flow flow = claim(drive, &worker, &batch);

        if (flow == FLOW_DONE)
            break;
        /* Small jobs never pay for a thread. */
        if (!worker.id && worker.chunk == (drive->source->claim && !drive->source->heavy))
            start_workers(drive);
        run_chunk(drive, &worker, &batch, flow);
    }
    arena_release(&worker.arena);
    return NULL;
}

bool step_drive(struct step *step, struct source *source, struct error *err)
{
    struct drive drive = {
        .step = step,
        .source = source,
        .claiming = PTHREAD_MUTEX_INITIALIZER,
        .failing = PTHREAD_MUTEX_INITIALIZER,
        .failed_chunk = UINT64_MAX,
        .error = err,
    };

    for (struct step *later = step->next; later; later = step_following(later)) {
        later->turn = 0;
        later->poisoned = false;
    }
    work(&drive);
    for (size_t i = 0; i < drive.thread_count; i++)
        pthread_join(drive.threads[i], NULL);
    return drive.failed_chunk == UINT64_MAX;
}

struct text_source {
    struct source source;
    struct str rest;
    size_t chunk_bytes;
    bool lines;
};

static enum flow claim_text(struct source *source, UNUSED struct worker *worker,
                            struct batch *batch)
{
    struct text_source *text = (struct text_source *)source;
    struct str rest = text->rest;
    size_t len = min_size(rest.len, text->chunk_bytes);

    if (!len)
        return FLOW_DONE;
    if (text->lines) {
        const char *end = memchr(rest.bytes + len - 1, '\n', rest.len - len + 1);

        len = end ? (size_t)(end + 1 - rest.bytes) : rest.len;
    }
    (text->lines ? batch_set_text : batch_set_bytes)(batch, (struct str){ rest.bytes, len });
    text->rest = str_after(rest, len);
    batch->origin.ends_file = !text->lines && !text->rest.len;
    return FLOW_MORE;
}

bool step_drive_text(struct step *step, struct str text, struct error *err)
{
    struct text_source source = { { .claim = claim_text },
                                  text,
                                  step->context->chunk_bytes,
                                  step->node->schema.shape != SHAPE_BYTES };

    return step_drive(step, &source.source, err);
}

struct batch_source {
    struct source source;
    const struct batch *batch;
};

static enum flow read_batch(struct source *source, struct worker *worker, struct batch *batch)
{
    const struct batch *given = ((struct batch_source *)source)->batch;
    const struct simd *simd = batch->simd;

    *batch = *given;
    batch->arena = &worker->arena;
    batch->simd = simd;
    if (!given->columns)
        return FLOW_MORE;

    /* Reading a column caches its values in this array, so the array must not outlast the arena. */
    batch->columns = ARENA_ARRAY(batch->arena, struct column, given->width);
    if (batch->columns)
        memcpy(batch->columns, given->columns, given->width * sizeof *given->columns);
    return flow_if_memory(worker, batch->columns);
}

bool step_drive_batch(struct step *step, const struct batch *batch, struct error *err)
{
    struct batch_source source = { { .read = read_batch, .chunks = 1 }, batch };

    return step_drive(step, &source.source, err);
}
