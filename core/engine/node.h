/*
 * The interface of executors in the push-based engine. A physical plan is a chain of nodes. Each is
 * pushed its input's batches, and then told that the input has ended, when it may drive rows of its
 * own downstream.
 *
 *   a source      has no input, and drives its rows in `finish`
 *   a transform   changes each batch in `push`
 *   a sink        consumes batches in `push`; a sort then drives them out again in `finish`
 *
 * A worker takes one chunk through every push up to the next sink, which ends the pipeline. Steps
 * open from the end of the plan backwards, and finish from its start forwards.
 */
#pragma once

#include "base/buf.h"
#include "base/context.h"
#include "batch/batch.h"
#include "batch/schema.h"

#include <pthread.h>

enum flow {
    FLOW_MORE,
    FLOW_DONE,   /* from an ordered push: pass this batch on, and send no more */
    FLOW_FAILED, /* the worker's error is set */
};

/* What running something may do beyond reading regular files. */
enum effect {
    EFFECT_WRITES = 1,  /* files or keys */
    EFFECT_COMMAND = 2, /* runs a shell command or a program */
    EFFECT_CODE = 4,    /* runs code in an interpreter */
    EFFECT_OUTSIDE = 8, /* reads a pipe, a URL or a server, which may answer otherwise next time */
    EFFECT_RANDOM = 16, /* draws with no seed: harmless to run, but other rows come each time */
};

struct step;
struct node;

struct worker {
    unsigned id;        /* below context->threads */
    struct arena arena; /* reset before each chunk */
    struct error error;
    /*
     * Why a column of this chunk could not be read, if its reader knows. The stage that asked for
     * the column sees only that it failed, so this takes the place of that stage's error.
     */
    struct error read_error;
    uint64_t chunk;    /* its number within the drive, from 0 */
    uint64_t position; /* see worker_positions */
    struct step *failed;
};

struct node_type {
    const char *name;
    size_t state_size; /* of step->state, which starts zeroed */
    size_t local_size; /* of each worker's step_local(), likewise */

    bool ordered; /* push sees one batch at a time, in input order */
    bool is_sink; /* nothing passes on from push */
    bool drains;  /* wants all its input, even if nothing downstream does */
    bool pulls;   /* runs node->input itself, from finish: it is pushed nothing */
    /* push keeps no state, so after an error that names a row, the rows before it can still pass */
    bool is_stateless;
    bool costly;      /* its output is worth caching */
    bool endless;     /* a source that never runs out */
    bool is_blocking; /* it buffers its input, or a summary, and gives nothing until the end */

    /* Any of these may be NULL. close is called even where open failed. */
    bool (*open)(struct step *step, struct error *err);
    /* The part of an ordered push that need not wait for its turn. */
    bool (*prepare)(struct step *step, struct worker *worker, struct batch *batch);
    /* Never sees an empty batch. What it leaves in the batch passes on. */
    enum flow (*push)(struct step *step, struct worker *worker, struct batch *batch);
    /* The part of an ordered push that can wait until its turn has passed. */
    bool (*conclude)(struct step *step, struct worker *worker, struct batch *batch);
    bool (*finish)(struct step *step, struct error *err);
    void (*close)(struct step *step);

    /* Append the parameters, for an explanation of the plan. */
    void (*describe)(const struct node *node, struct buf *out);
};

/* What left a node, and the workers' time in it, where context->metered. */
struct meter {
    _Atomic uint64_t rows, bytes, nanoseconds;
};

struct node {
    const struct node_type *type;
    const void *params; /* immutable */
    const struct node *input;
    const struct node *side; /* a second plan that this node runs itself, as a join does */
    struct schema schema;    /* of its output */
    struct span at;
    unsigned effects; /* of this node and of all that feeds it */
    struct meter *meter;
};

/* A node while it runs. */
/* Marks work that other workers wait for. It keeps its name in a profile: see tests/bench/cores.py.
 */
#define SERIAL __attribute__((noinline))

struct step {
    const struct node *node;
    const void *params;
    struct context *context;
    void *state;
    bool ordered;           /* as in the type, unless open changes it */
    atomic_bool drains_now; /* drains for now: open may set this, and push clear it */

    /* The rest is the engine's. */
    struct step *next;
    char *locals;
    size_t local_stride;
    atomic_bool done;
    bool poisoned; /* an earlier chunk of this drive failed upstream */
    _Atomic uint64_t turn;
    struct sleeper *_Atomic sleepers; /* a list, which changes under the lock */
    pthread_mutex_t lock;
};

static inline void *step_local(const struct step *step, unsigned worker)
{
    return step->locals + worker * step->local_stride;
}

/* Number count rows; gives the first number. Numbers rise in input order, with gaps. */
static inline uint64_t worker_positions(struct worker *worker, size_t count)
{
    worker->position += count;
    return worker->position - count;
}

/* For `return flow_of(ok)`, where the worker's error is set unless ok. */
static inline enum flow flow_of(bool ok)
{
    return ok ? FLOW_MORE : FLOW_FAILED;
}

/* The same, where only memory can have run out. */
static inline enum flow flow_if_memory(struct worker *worker, bool ok)
{
    return flow_of(ok || error_memory(&worker->error));
}

/* The prepare of an ordered node that takes its rows as text, so that they print in parallel. */
static inline bool prepare_text(UNUSED struct step *step, struct worker *worker,
                                struct batch *batch)
{
    return batch_text(batch).bytes || error_memory(&worker->error);
}
