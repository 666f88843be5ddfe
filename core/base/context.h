/*
 * The context is what all the work for one statement shares: its settings, its cancellation, its
 * memory budget and its listener.
 */
#pragma once

#include "base/error.h"
#include "base/simd/simd.h"

#include <stdatomic.h>
#include <sys/stat.h>

/* Whoever runs a statement hears of these things, from any thread. Each may be NULL. */
struct listener {
    void *self;
    /* One line for the user that is not a result: rows skipped, a child's standard error. */
    void (*note)(void *self, const char *text);
    /* A file or a folder is about to be read; and again, with a new stat, once it has been. */
    void (*read_file)(void *self, const char *path, const struct stat *info);
    /* A path, a glob or a folder stood for these files. */
    void (*expanded)(void *self, const char *pattern, const char *const *paths, size_t count);
    /* A file has been replaced by one that the statement wrote. */
    void (*wrote_file)(void *self, const char *path);
};

struct context {
    unsigned threads;
    size_t chunk_bytes; /* the size that a batch aims at; tests set it as low as 1 */
    size_t memory;      /* the budget */
    size_t
        memory_held_back; /* from it, to keep the work small; what cannot spill may use this too */
    const struct simd *simd;
    bool rules_off;      /* plans run as they were written, for tests to compare */
    const char *share;   /* the folder of preludes and other installed files */
    const char *master;  /* of a Spark cluster, or NULL */
    const char *session; /* the folder that was chosen in the options, or NULL */
    struct listener listener;

    const atomic_bool *cancel; /* set by another thread, or by a signal handler */
    uint64_t deadline;         /* of a preview, by clock_now(): sources end early then. 0 if none */
    bool metered;              /* whether each node counts its rows, bytes and time */

    atomic_bool partial; /* a source met the deadline */
    atomic_size_t memory_used;
    _Atomic uint64_t bytes_read, bytes_to_read; /* of input files as they are on disk */
    _Atomic uint64_t chunks;                    /* claimed so far, by all sources */
    struct remote *_Atomic remote; /* its dealings with servers, from their first use */
};

uint64_t clock_now(void); /* monotonic nanoseconds */
#define MILLISECOND UINT64_C(1000000)

/* False, with err set, once the work is cancelled. */
static inline bool context_check(const struct context *context, struct error *err)
{
    if (context->cancel && atomic_load_explicit(context->cancel, memory_order_relaxed))
        return error_interrupted(err);
    return true;
}

/* Whether a preview's deadline has passed. If so, the caller must stop, and the run is partial. */
static inline bool context_is_late(struct context *context)
{
    if (!context->deadline || clock_now() < context->deadline)
        return false;
    context->partial = true;
    return true;
}

void context_note(struct context *context, const char *format, ...) PRINTF_LIKE(2, 3);

/* Whatever grows with the input reserves its memory first, and spills where it is refused. */
bool budget_reserve(struct context *context, size_t bytes);
void budget_force(struct context *context, size_t bytes); /* for the least that work can go on in */
void budget_return(struct context *context, size_t bytes);

/* Half of what the machine or the control group allows. */
size_t budget_default(void);
