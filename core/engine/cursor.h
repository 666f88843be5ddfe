/* Cursors, which turn a push-based plan into one that can be pulled from, and their channels. */
#pragma once

#include "engine/node.h"

/* An unbuffered channel from one sender to one receiver, which copies each batch. */
struct channel {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct batch *offered;
    const struct worker *sender; /* whose read_error says why a copy failed */
    bool ended, abandoned;
};

void channel_init(struct channel *channel);
void channel_destroy(struct channel *channel);

/* Wait until the batch is taken. False if the receiver has abandoned the channel. */
bool channel_send(struct channel *channel, const struct worker *worker, struct batch *batch);
void channel_end(struct channel *channel);     /* by the sender */
void channel_abandon(struct channel *channel); /* by the receiver */

/* Copy the next batch into one whose arena and simd are set. FLOW_DONE, with none, at the end. */
enum flow channel_receive(struct channel *channel, struct batch *into, struct error *err);

/* A plan that runs on a thread of its own, to be pulled from. */
struct cursor;

struct cursor *cursor_open(struct context *context, const struct node *plan, struct error *err);

/* As channel_receive. The plan's own failure comes in place of the end. */
enum flow cursor_next(struct cursor *cursor, struct batch *into, struct error *err);

/* How many nanoseconds to wait for one cursor, when others may be ready. */
enum { CURSOR_GLANCE = 5000000 };

/* Whether cursor_next would return by a deadline of clock_now(); or at once, if that is 0. */
bool cursor_is_ready(struct cursor *cursor, uint64_t deadline);

/* Stop early, but let the plan complete any file that it writes, and report if that fails. */
bool cursor_finish(struct cursor *cursor, struct error *err);
void cursor_close(struct cursor *cursor); /* NULL is fine */
