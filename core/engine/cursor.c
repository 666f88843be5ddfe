#include "engine/cursor.h"

#include "base/os/parallel.h"
#include "base/os/platform.h"
#include "engine/drive.h"

#include <stdlib.h>

void channel_init(struct channel *channel)
{
    *channel = (struct channel){ PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER };
}

void channel_destroy(struct channel *channel)
{
    pthread_cond_destroy(&channel->changed);
    pthread_mutex_destroy(&channel->lock);
}

bool channel_send(struct channel *channel, const struct worker *worker, struct batch *batch)
{
    pthread_mutex_lock(&channel->lock);
    channel->offered = batch;
    channel->sender = worker;
    pthread_cond_broadcast(&channel->changed);
    while (channel->offered && !channel->abandoned)
        pthread_cond_wait(&channel->changed, &channel->lock);

    bool taken = !channel->offered;

    channel->offered = NULL;
    pthread_mutex_unlock(&channel->lock);
    return taken;
}

static void channel_set(struct channel *channel, bool *flag)
{
    pthread_mutex_lock(&channel->lock);
    *flag = true;
    pthread_cond_broadcast(&channel->changed);
    pthread_mutex_unlock(&channel->lock);
}

void channel_end(struct channel *channel)
{
    channel_set(channel, &channel->ended);
}

void channel_abandon(struct channel *channel)
{
    channel_set(channel, &channel->abandoned);
}

enum flow channel_receive(struct channel *channel, struct batch *into, struct error *err)
{
    enum flow flow = FLOW_DONE;

    pthread_mutex_lock(&channel->lock);
    while (!channel->offered && !channel->ended && !channel->abandoned)
        pthread_cond_wait(&channel->changed, &channel->lock);
    if (channel->offered && !channel->abandoned) {
        flow = flow_of(batch_copy(into, channel->offered) || error_memory(err));
        if (flow == FLOW_FAILED && channel->sender->read_error.kind)
            *err = channel->sender->read_error;
        channel->offered = NULL;
        pthread_cond_broadcast(&channel->changed);
    }
    pthread_mutex_unlock(&channel->lock);
    return flow;
}

struct cursor {
    struct context *context;
    struct node sink;
    struct channel channel;
    struct step *step; /* the sink's, while it is open; under the channel's lock */
    pthread_t thread;
    bool running, ok;
    struct error error;
};

/* Refusing input stops even a plan that is waiting for a pipe, or has nothing to send. */
static void watch(struct cursor *cursor, struct step *step)
{
    pthread_mutex_lock(&cursor->channel.lock);
    cursor->step = step;
    if (step && cursor->channel.abandoned)
        step_refuse(step);
    pthread_mutex_unlock(&cursor->channel.lock);
}

static bool sink_open(struct step *step, UNUSED struct error *err)
{
    watch((struct cursor *)step->params, step);
    return true;
}

static enum flow sink_push(struct step *step, struct worker *worker, struct batch *batch)
{
    return channel_send(&((struct cursor *)step->params)->channel, worker, batch) ? FLOW_MORE
                                                                                  : FLOW_DONE;
}

static void sink_close(struct step *step)
{
    watch((struct cursor *)step->params, NULL);
}

static const struct node_type sink_node = {
    .name = "cursor",
    .ordered = true,
    .is_sink = true,
    .open = sink_open,
    .push = sink_push,
    .close = sink_close,
};

static void *run_cursor(void *arg)
{
    struct cursor *cursor = arg;

    cursor->ok = plan_run(cursor->context, &cursor->sink, &cursor->error);
    channel_end(&cursor->channel);
    return NULL;
}

struct cursor *cursor_open(struct context *context, const struct node *plan, struct error *err)
{
    struct cursor *cursor = malloc(sizeof *cursor);

    if (!cursor) {
        error_memory(err);
        return NULL;
    }
    *cursor = (struct cursor){ context, { &sink_node, cursor, plan }, .running = true };
    channel_init(&cursor->channel);
    if (thread_start(&cursor->thread, run_cursor, cursor, err))
        return cursor;
    free(cursor);
    return NULL;
}

enum flow cursor_next(struct cursor *cursor, struct batch *into, struct error *err)
{
    enum flow flow = channel_receive(&cursor->channel, into, err);

    if (flow != FLOW_DONE || cursor->ok)
        return flow;
    *err = cursor->error;
    return FLOW_FAILED;
}

bool cursor_is_ready(struct cursor *cursor, uint64_t deadline)
{
    struct channel *channel = &cursor->channel;
    bool ready = !deadline || clock_now() < deadline;

    pthread_mutex_lock(&channel->lock);
    while (ready && !channel->offered && !channel->ended)
        ready = condition_wait_until(&channel->changed, &channel->lock, deadline);
    pthread_mutex_unlock(&channel->lock);
    return ready;
}

static void stop(struct cursor *cursor)
{
    if (!cursor->running)
        return;
    channel_abandon(&cursor->channel);
    pthread_mutex_lock(&cursor->channel.lock);
    if (cursor->step)
        step_refuse(cursor->step);
    pthread_mutex_unlock(&cursor->channel.lock);
    pthread_join(cursor->thread, NULL);
    cursor->running = false;
}

bool cursor_finish(struct cursor *cursor, struct error *err)
{
    const struct node *plan = cursor->sink.input;

    stop(cursor);
    if (cursor->ok || !(plan->effects & EFFECT_WRITES))
        return true;
    *err = cursor->error;
    return false;
}

void cursor_close(struct cursor *cursor)
{
    if (!cursor)
        return;
    stop(cursor);
    channel_destroy(&cursor->channel);
    free(cursor);
}
