/* The surroundings of a task: its folder, its variables, and what it reports. */
#include "cluster/task.h"

#include "base/number.h"
#include "base/os/file.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COUNTERS_MAX = 1000 };

struct counter {
    struct str name; /* GROUP,NAME */
    int64_t total;
};

static bool add_to_counter(struct job_run *run, struct str name, int64_t amount)
{
    size_t i = 0;

    while (i < run->counter_count && str_compare(run->counters[i].name, name) < 0)
        i++;
    if (i == run->counter_count || !str_equal(run->counters[i].name, name)) {
        struct counter *counters =
            arena_grow(&run->arena, run->counters, run->counter_count, sizeof *counters);

        if (run->counter_count == COUNTERS_MAX || !counters)
            return false;
        name = arena_str(&run->arena, name);
        if (!name.bytes)
            return false;
        memmove(counters + i + 1, counters + i, (run->counter_count++ - i) * sizeof *counters);
        counters[i] = (struct counter){ name, 0 };
        run->counters = counters;
    }
    return !__builtin_add_overflow(run->counters[i].total, amount, &run->counters[i].total);
}

/* A counter that cannot be kept is left for the user to see, as any other line is. */
bool job_hear(const struct job *job, struct context *context, struct str line)
{
    const struct str status = STR("reporter:status:"), counter = STR("reporter:counter:");
    const char *comma = memrchr(line.bytes, ',', line.len);

    if (str_starts_with(line, status)) {
        context_note(context, "status: %.*s", STR_ARG(str_after(line, status.len)));
        return true;
    }
    if (!str_starts_with(line, counter) || !comma)
        return false;

    struct number amount = number_read(str_trim(str_between(comma + 1, line.bytes + line.len)));

    pthread_mutex_lock(&job->run->lock);

    bool kept =
        amount.kind == NUMBER_INT &&
        add_to_counter(job->run, str_between(line.bytes + counter.len, comma), amount.integer);

    pthread_mutex_unlock(&job->run->lock);
    return kept;
}

void job_note_counters(const struct job *job, struct context *context)
{
    for (size_t i = 0; i < job->run->counter_count; i++)
        context_note(context, "counter %.*s: %lld", STR_ARG(job->run->counters[i].name),
                     (long long)job->run->counters[i].total);
}

void job_report_counters(const struct job *job, struct context *context)
{
    for (size_t i = 0; i < job->run->counter_count; i++)
        context_note(context, "reporter:counter:%.*s,%lld", STR_ARG(job->run->counters[i].name),
                     (long long)job->run->counters[i].total);
}

void job_run_release(void *thing)
{
    struct job_run *run = thing;

    if (run->folder)
        remove_folder(run->folder);
    arena_release(&run->arena);
}

static bool link_files(const struct job *job, struct error *err)
{
    struct job_run *run = job->run;

    if (!(run->folder = scratch_make_folder(&run->arena, "task", err)))
        return false;
    for (size_t i = 0; i < job->file_count; i++) {
        const char *link =
            arena_printf(&run->arena, "%s/%s", run->folder, job->files[i].name).bytes;

        if (!link || symlink(job->files[i].path, link))
            return error_errno(err, "cannot give the tasks %s", job->files[i].name);
    }
    return true;
}

static bool prepare_folder(const struct job *job, struct error *err)
{
    pthread_mutex_lock(&job->run->lock);

    bool ok = !job->file_count || job->run->folder || link_files(job, err);

    pthread_mutex_unlock(&job->run->lock);
    return ok;
}

static const char **task_environment(struct task *task)
{
    const struct paths *shared = &task->job->environment;
    const char **entries = ARENA_ZEROS(&task->arena, const char *, shared->count + 5);
    bool maps = task->program != &task->job->reducer;
    size_t number = task->job->task_number ? *task->job->task_number : task->number;
    const char *path = task->input_path ? task->input_path : "";

    if (!entries)
        return NULL;
    entries[0] = arena_printf(&task->arena, "mapreduce_task_partition=%zu", number).bytes;
    entries[1] = maps ? "mapreduce_task_ismap=true" : "mapreduce_task_ismap=false";
    entries[2] = arena_printf(&task->arena, "mapreduce_map_input_file=%s", path).bytes;
    entries[3] = arena_printf(&task->arena, "map_input_file=%s", path).bytes;
    for (size_t i = 0; i < shared->count; i++)
        entries[4 + i] = shared->items[i];
    return entries[0] && entries[2] && entries[3] ? entries : NULL;
}

static bool task_heard(void *arg, struct str line)
{
    const struct task *task = arg;

    return job_hear(task->job, task->process.context, line);
}

bool task_start(struct task *task, struct context *context, struct error *err)
{
    if (!prepare_folder(task->job, err))
        return false;
    task->command = (struct command){
        .argv = task->program->argv,
        .environment = task_environment(task),
        .folder = task->job->run->folder,
        .title = task->program->name,
        .heard = task_heard,
        .heard_arg = task,
    };
    if (!task->command.environment)
        return error_memory(err);
    return process_start(&task->process, context, &task->command, err);
}

bool task_wait(struct task *task, struct error *err)
{
    return process_wait(&task->process, err) ||
           (task->job->ignores_status && err->kind == ERROR_FAILED && task->process.status &&
            WIFEXITED(task->process.status));
}

void task_release(struct task *task)
{
    process_release(&task->process);
    arena_release(&task->arena);
}
