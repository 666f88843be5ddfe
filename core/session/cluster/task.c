/* A session as one task on a worker. It has the driver's names, and binds the driver's spell. */
#include "cluster/spark/stages.h"
#include "cluster/spark/streaming.h"
#include "session/session.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

struct shipped_rows {
    const char *path;
    uint64_t stored_bytes; /* at the driver, by which the rules and the stages have gone */
};

struct task_run {
    struct run run; /* first, as the host knows only this */
    struct assignment *assignment;
    struct dict rows; /* of each name that has them */
};

static bool bind_shipped_name(struct binder *binder, const struct word *name)
{
    const struct task_run *task = binder->binding->host->self;
    const char *title = arena_str(binder->arena, name->text).bytes;
    const struct shipped_rows *rows = title ? dict_get(&task->rows, title) : NULL;
    atomic_bool *damaged = BINDER_NEW(binder, atomic_bool);
    int fd = rows && damaged ? open(rows->path, O_RDONLY | O_CLOEXEC) : -1;

    if (fd < 0)
        return error_failed(binder->error, "the rows of %.*s have not reached a worker",
                            STR_ARG(name->text));

    const struct checkpoint *checkpoint = checkpoint_open(binder, fd, title, damaged);
    struct binder branch = binder_branch(binder);

    fd_close(&fd);
    if (!checkpoint || !bind_checkpoint(&branch, checkpoint))
        return false;
    ((struct rel *)branch.head)->scan.bytes = rows->stored_bytes;
    return bind_append(binder, branch.head);
}

static bool take_rows(struct task_run *task, const char *name, struct str archive)
{
    struct shipped_rows *rows = ARENA_NEW(&task->run.arena, struct shipped_rows);

    if (!rows)
        return false;
    rows->path = assignment_file(task->assignment, archive, STR("rows"));
    rows->stored_bytes = take_number(&task->assignment->brief);
    return rows->path && dict_put(&task->rows, name, rows);
}

static bool take_name(struct task_run *task, const char *name, struct str *brief)
{
    struct catalog_entry *entry = entry_new();
    bool is_scalar = take_number(brief), is_def = take_number(brief);
    struct str text = take_text(brief); /* its stages, or the archive of its rows */
    bool ok = entry;

    if (ok && is_def) {
        entry->stages = strdup(text.bytes);
        ok = entry->stages;
    } else if (ok && text.len) {
        ok = take_rows(task, name, text);
    }
    if (ok) {
        entry->scalar = is_scalar;
        ok = entries_put(&task->run.weir->held, name, entry);
    }
    entry_release(entry);
    return ok || error_memory(task->run.error);
}

static bool move_to(struct weir *weir, const char *folder, struct error *err)
{
    if (!enter_folder(folder, err))
        return false;

    char *copy = strdup(folder);

    if (!copy)
        return error_memory(err);
    free(weir->store.owner);
    weir->store.owner = copy;
    free(weir->store.folder); /* so that no name of the worker's own is seen */
    weir->store.folder = NULL;
    return true;
}

static bool bind_and_run(struct task_run *task)
{
    struct run *run = &task->run;
    struct str *brief = &task->assignment->brief;
    struct str source = take_text(brief);
    size_t start = take_number(brief);
    struct binder binder = binder_start(&run->binding, run->error);

    run->passive = true;
    /* Where a file is missing, its name may read as operators. */
    run->binding.forbidden = EFFECT_WRITES | EFFECT_COMMAND | EFFECT_CODE;
    run->host.bind_name = bind_shipped_name;
    run->context.listener = (struct listener){ task->assignment, assignment_note };
    run->prefix = source.len; /* The driver has accepted it. */
    run->parser.cell = take_number(brief);

    size_t stages = take_number(brief);

    run->binding.now = (int64_t)take_number(brief);
    run->context.rules_off = take_number(brief);
    run->context.chunk_bytes = take_number(brief);
    if (!share_layouts(&binder, take_text(brief)))
        return false;
    for (struct str name; (name = take_text(brief)).len;)
        if (!take_name(task, name.bytes, brief))
            return false;

    const struct spell *spell = run_parse(run, source, start);

    if (spell && run_bind(run, &binder, spell, stages))
        return staging_run_task(task->assignment, &binder);

    const struct error cause = *run->error;

    error_set(run->error, ERROR_FAILED, cause.at, 0, "on a worker, %s", cause.message);
    return error_hint(run->error, "files must be at the same paths there");
}

/* Its failure goes in the report, since to run it again would not help. */
static bool run_spell_task(struct weir *weir, struct assignment *assignment, struct error *err)
{
    struct task_run task = { .assignment = assignment };
    struct error failure = { 0 };

    if (!move_to(weir, take_text(&assignment->brief).bytes, err))
        return false;
    if (run_start(&task.run, weir, NULL, &failure) && bind_and_run(&task))
        failure = (struct error){ 0 };
    run_end(&task.run);
    dict_release(&task.rows, NULL);
    return context_check(&weir->settings, err) && assignment_report(assignment, &failure, err);
}

bool weir_run_task(struct weir *weir, int in, int out, struct weir_error *error)
{
    struct assignment assignment;
    struct error err = { 0 };
    bool ok = assignment_open(&assignment, in, out, &weir->cancelled, &err);

    /* Spark runs a task on each core. */
    weir->settings.memory /= weir->settings.threads;
    weir->settings.threads = 1;
    if (ok && take_number(&assignment.brief) == BRIEF_STREAMING)
        ok = job_run_task(&assignment, &weir->settings, &err);
    else if (ok)
        ok = run_spell_task(weir, &assignment, &err);
    assignment_close(&assignment);
    return ok || error_publish(&err, STR(""), error);
}
