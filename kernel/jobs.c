/*
 * The work that JupyterLab's extension asks for: previews, colours and rows. It runs on a thread of
 * its own, so that the shell's thread is free to hear the next message, which pauses it.
 *
 * Jobs form a stack, so the latest request is served first. A job has no effects, so one that was
 * paused simply starts again. The stack and the session belong to the jobs' thread from jobs_resume
 * until jobs_pause, and to the shell's thread at all other times.
 */
#include "kernel.h"

#include <stdlib.h>
#include <string.h>

static void send_data(struct kernel *kernel, const struct job *job, json_t *data)
{
    json_object_set(data, "number", json_object_get(job->data, "number"));
    wire_publish(&kernel->wire, kernel->sockets.jobs_outbox, &job->request, NULL, "comm_msg",
                 json_pack("{ss so}", "comm_id", job->comm, "data", data));
}

bool job_is_wanted(const struct job *job)
{
    return !job->kernel->jobs.pausing && !job->kernel->jobs.interrupted;
}

void job_answer(const struct job *job, json_t *data)
{
    if (job_is_wanted(job)) /* or else it comes from work that was cut short */
        send_data(job->kernel, job, data);
    else
        json_decref(data);
}

static void end_job(struct job **link, bool abandoned)
{
    struct job *job = *link;

    if (abandoned && job->type->abandon)
        job->type->abandon(job);
    send_data(job->kernel, job, json_pack("{sb}", "done", true));
    *link = job->next;
    json_decref(job->request.header);
    json_decref(job->request.content);
    free(job);
}

static void *run_jobs(void *arg)
{
    struct jobs *jobs = arg;

    while (jobs->stack && !jobs->pausing) {
        jobs->stack->type->run(jobs->stack);
        if (!jobs->pausing)
            end_job(&jobs->stack, jobs->interrupted);
    }
    return NULL;
}

void jobs_resume(struct kernel *kernel)
{
    struct jobs *jobs = &kernel->jobs;

    if (jobs->started || !jobs->stack)
        return;
    weir_resume(kernel->weir);
    jobs->pausing = jobs->interrupted = false;
    jobs->started = !pthread_create(&jobs->thread, NULL, run_jobs, jobs);
    if (!jobs->started)
        jobs_drop(kernel, NULL, NULL);
}

void jobs_pause(struct kernel *kernel)
{
    struct jobs *jobs = &kernel->jobs;

    if (!jobs->started)
        return;
    jobs->pausing = true;
    weir_cancel(kernel->weir);
    pthread_join(jobs->thread, NULL);
    jobs->started = false;
}

void interrupt(struct kernel *kernel)
{
    kernel->jobs.interrupted = true;
    weir_cancel(kernel->weir);
}

static bool matches(const char *wanted, const char *text)
{
    return !wanted || !strcmp(wanted, text);
}

static void end_jobs(struct kernel *kernel, const char *comm, const char *slot, bool abandoned)
{
    jobs_pause(kernel);
    for (struct job **link = &kernel->jobs.stack; *link;) {
        if (matches(comm, (*link)->comm) && matches(slot, member_text((*link)->data, "slot")))
            end_job(link, abandoned);
        else
            link = &(*link)->next;
    }
}

void jobs_drop(struct kernel *kernel, const char *comm, const char *slot)
{
    end_jobs(kernel, comm, slot, true);
}

void jobs_push(struct kernel *kernel, const struct message *request, const struct job_type *type)
{
    const char *comm = member_text(request->content, "comm_id");
    const json_t *data = json_object_get(request->content, "data");
    struct job *job = malloc(sizeof *job);

    /* The new job takes over the old one's work, such as a sort that is under way. */
    end_jobs(kernel, comm, member_text(data, "slot"), !job);
    if (!job)
        return;
    *job = (struct job){
        .kernel = kernel,
        .request = { .header = json_incref(request->header),
                     .content = json_incref(request->content) },
        .comm = comm,
        .data = data,
        .type = type,
        .next = kernel->jobs.stack,
    };
    kernel->jobs.stack = job;
}
