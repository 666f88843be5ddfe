#include "base/os/parallel.h"

#include "base/limits.h"
#include "base/os/platform.h"

#include <signal.h>

struct team {
    struct context *context;
    parallel_task *run;
    void *arg;
    atomic_size_t next;
    atomic_size_t end; /* lowered to the first task that fails */
    atomic_uint members;
    pthread_mutex_t lock;
    struct error *error;
};

static void *take_tasks(void *arg)
{
    struct team *team = arg;
    unsigned worker = team->members++;
    struct error error;

    for (size_t task; (task = team->next++) < team->end;) {
        if (context_check(team->context, &error) && team->run(team->arg, task, worker, &error))
            continue;
        pthread_mutex_lock(&team->lock);
        if (task < team->end) {
            team->end = task;
            *team->error = error;
        }
        pthread_mutex_unlock(&team->lock);
    }
    return NULL;
}

bool parallel_for(struct context *context, size_t count, parallel_task *run, void *arg,
                  struct error *err)
{
    struct team team = { context, run, arg, .end = count, .lock = PTHREAD_MUTEX_INITIALIZER, err };
    pthread_t threads[LIMIT_THREADS];
    size_t started = 0;
    struct error ignored; /* fewer threads still do all the work */

    while (started + 1 < min_size(context->threads, count) &&
           thread_start(&threads[started], take_tasks, &team, &ignored))
        started++;
    take_tasks(&team);
    while (started)
        pthread_join(threads[--started], NULL);
    return team.end == count;
}

bool thread_start(pthread_t *thread, void *(*run)(void *), void *arg, struct error *err)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    int failure = pthread_create(thread, NULL, run, arg);

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure)
        error_set(err, ERROR_FAILED, NO_SPAN, failure, "cannot start a thread");
    return !failure;
}

unsigned processors_available(void)
{
    return (unsigned)min_size(processors_allowed(), LIMIT_THREADS);
}

static void *run_background_task(void *arg)
{
    struct background_task *task = arg;

    task->failed = !task->run(task->arg, &task->error);
    return NULL;
}

bool background_task_start(struct background_task *task, bool (*run)(void *, struct error *),
                           void *arg, struct error *err)
{
    *task = (struct background_task){ run, arg };
    return task->running = thread_start(&task->thread, run_background_task, task, err);
}

bool background_task_wait(struct background_task *task, struct error *err)
{
    if (task->running)
        pthread_join(task->thread, NULL);
    task->running = false;
    if (task->failed && err)
        *err = task->error;
    return !task->failed;
}
