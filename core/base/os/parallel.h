/* Threads for work that is not a pipeline, such as sorting partitions. */
#pragma once

#include "base/context.h"

#include <pthread.h>

typedef bool parallel_task(void *arg, size_t task, unsigned worker, struct error *err);

/* Run tasks 0 to count - 1 on the context's threads. The failure of the lowest task wins. */
bool parallel_for(struct context *context, size_t count, parallel_task *run, void *arg,
                  struct error *err);

/* Start a thread that takes no signals: they belong to the front end. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *arg, struct error *err);

/*
 * A background task is work that may fail, on a thread of its own. A zeroed one is safe to wait
 * for.
 */
struct background_task {
    bool (*run)(void *arg, struct error *err);
    void *arg;
    pthread_t thread;
    bool running, failed;
    struct error error;
};

bool background_task_start(struct background_task *task, bool (*run)(void *, struct error *),
                           void *arg, struct error *err);
bool background_task_wait(struct background_task *task, struct error *err); /* err may be NULL */

/* The processors that this process may use. */
unsigned processors_available(void);
