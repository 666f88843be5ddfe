/*
 * Pushing one chunk through a pipeline, in parallel but with the results of a serial run.
 *
 * An ordered step is guarded by a ticket lock whose tickets are chunk numbers: `turn` is the chunk
 * that may enter next. Every chunk must pass the turn of every ordered step exactly once, even if
 * it is empty or has failed, or later chunks would wait for ever. A failed chunk poisons the
 * ordered steps that it passes, so that they see no rows from after the failure.
 */
#include "engine/flow.h"

#include "engine/drive.h"

/*
 * The next in line spins first, as its turn usually comes sooner than a sleeping thread can wake.
 */
enum { SPIN_NANOSECONDS = 60000 };

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* Each has a condition of its own, so that a turn wakes one worker rather than all. */
struct sleeper {
    uint64_t chunk;
    pthread_cond_t woken;
    struct sleeper *_Atomic next;
};

static struct sleeper *_Atomic *find_sleeper(struct step *step, uint64_t chunk)
{
    struct sleeper *_Atomic *link = &step->sleepers;

    while (*link && (*link)->chunk != chunk)
        link = &(*link)->next;
    return link;
}

static void sleep_until_turn(struct step *step, uint64_t chunk)
{
    struct sleeper self = { chunk, PTHREAD_COND_INITIALIZER };

    pthread_mutex_lock(&step->lock);
    *find_sleeper(step, chunk) = &self;
    while (step->turn != chunk)
        pthread_cond_wait(&self.woken, &step->lock);
    *find_sleeper(step, chunk) = self.next;
    pthread_mutex_unlock(&step->lock);
    pthread_cond_destroy(&self.woken);
}

static void await_turn(struct step *step, uint64_t chunk)
{
    if (step->turn == chunk)
        return;
    for (uint64_t end = clock_now() + SPIN_NANOSECONDS;
         step->turn + 1 == chunk && clock_now() < end;)
        relax();
    if (step->turn != chunk)
        sleep_until_turn(step, chunk);
}

static void pass_turn(struct step *step)
{
    uint64_t turn = ++step->turn;

    if (!step->sleepers)
        return;
    pthread_mutex_lock(&step->lock);

    struct sleeper *next = *find_sleeper(step, turn);

    if (next)
        pthread_cond_signal(&next->woken);
    pthread_mutex_unlock(&step->lock);
}

bool step_wants_input(const struct step *step)
{
    for (; step && !step->done; step = step->next)
        if (step->node->type->is_sink || step->node->type->drains || step->drains_now)
            return true;
    return false;
}

bool step_has_consumer(const struct step *step)
{
    return step_wants_input(step->next);
}

void step_refuse(struct step *step)
{
    step->done = true;
}

uint64_t meter_start(const struct step *step)
{
    return step->context->metered ? clock_now() : 0;
}

void meter_stop(const struct step *step, uint64_t start)
{
    if (start && step->node->meter)
        step->node->meter->nanoseconds += clock_now() - start;
}

static void meter_output(const struct step *step, const struct batch *batch)
{
    if (step->context->metered && step->node->meter) {
        step->node->meter->rows += batch->count;
        step->node->meter->bytes += batch->text.len;
    }
}

bool error_blame(struct error *err, const struct node *node)
{
    if (!err->at.end && err->kind != ERROR_INTERRUPTED)
        err->at = node->at;
    return false;
}

void flow_fail(struct worker *worker, const struct step *culprit, struct step *at)
{
    if (worker->failed)
        return;
    worker->failed = at;
    if (worker->read_error.kind)
        worker->error = worker->read_error;
    error_blame(&worker->error, culprit->node);
}

/*
 * Let the rows before a bad one through, as smaller chunks would have. They may satisfy a later
 * `take`, and they may hold an earlier failure.
 */
static void salvage(struct step *step, struct worker *worker, const struct batch *input)
{
    while (worker->error.row > 1 && worker->error.row <= input->count) {
        struct error failure = worker->error;
        struct batch good = *input;

        if (!batch_slice(&good, 0, failure.row - 1))
            return;
        if (step->node->type->push(step, worker, &good) == FLOW_FAILED) {
            if (worker->failed || worker->error.row >= failure.row)
                return;
            continue;
        }
        if (step->node->type->is_sink || flow_onward(step, worker, &good, false) != FLOW_FAILED)
            worker->error = failure;
        return;
    }
}

static void push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct node_type *type = step->node->type;
    const struct batch input = *batch;
    uint64_t start = meter_start(step);
    enum flow flow = type->push ? type->push(step, worker, batch) : FLOW_MORE;

    meter_stop(step, start);
    if (flow == FLOW_DONE)
        step->done = true;
    if (flow != FLOW_FAILED)
        return;
    if (type->is_stateless && !worker->failed)
        salvage(step, worker, &input);
    flow_fail(worker, step, step);
}

static bool is_live(const struct step *step, const struct worker *worker, const struct batch *batch)
{
    return !worker->failed && !batch_is_empty(batch) && step_wants_input(step);
}

static void out_of_turn(bool (*part)(struct step *, struct worker *, struct batch *),
                        struct step *step, struct worker *worker, struct batch *batch)
{
    uint64_t start = meter_start(step);

    if (!part(step, worker, batch))
        flow_fail(worker, step, step);
    meter_stop(step, start);
}

static SERIAL void take_turn(struct step *step, struct worker *worker, struct batch *batch,
                             bool last)
{
    if (is_live(step, worker, batch) && !step->poisoned)
        push(step, worker, batch);
    else
        batch_clear(batch);
    step->poisoned |= last && worker->failed;
}

static void visit(struct step *step, struct worker *worker, struct batch *batch, bool last)
{
    const struct node_type *type = step->node->type;

    if (type->prepare && is_live(step, worker, batch))
        out_of_turn(type->prepare, step, worker, batch);
    if (step->ordered) {
        await_turn(step, worker->chunk);
        take_turn(step, worker, batch, last);
        if (last)
            pass_turn(step);
    } else if (is_live(step, worker, batch)) {
        push(step, worker, batch);
    } else {
        batch_clear(batch);
    }
    if (type->conclude && !worker->failed && !batch_is_empty(batch))
        out_of_turn(type->conclude, step, worker, batch);
}

enum flow flow_onward(struct step *from, struct worker *worker, struct batch *batch, bool last)
{
    for (struct step *step = from->next; step; from = step, step = step_following(step)) {
        if (!worker->failed)
            meter_output(from, batch);
        visit(step, worker, batch, last);
    }
    return worker->failed ? FLOW_FAILED : FLOW_MORE;
}

enum flow step_emit(struct step *step, struct worker *worker, struct batch *batch)
{
    if (!context_check(step->context, &worker->error))
        return FLOW_FAILED;

    uint64_t start = meter_start(step);
    enum flow flow = flow_onward(step, worker, batch, false);

    /* The caller's own time is being measured, and this was none of it. */
    if (start && step->node->meter)
        step->node->meter->nanoseconds -= clock_now() - start;
    return flow == FLOW_MORE && !step_has_consumer(step) ? FLOW_DONE : flow;
}
