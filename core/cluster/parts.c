/* A job's output folder. */
#include "base/os/file.h"
#include "base/os/platform.h"
#include "cluster/job.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct parts {
    char *draft; /* the folder, until it is whole */
};

/* The file of the task that a worker is running. */
struct part {
    int fd;
    bool open;
};

static bool already_there(const char *folder, struct error *err)
{
    (void)error_failed(err, "the output folder %s already exists", folder);
    return error_hint(err, "remove it, or name another");
}

static bool parts_open(struct step *step, struct error *err)
{
    const char *folder = step->params;
    struct parts *parts = step->state;
    struct stat info;

    if (!lstat(folder, &info))
        return already_there(folder, err);
    if (!make_parents(folder, 0777))
        return error_errno(err, "cannot make %s", folder);
    parts->draft = path_aside(folder);
    if (!parts->draft || mkdir(parts->draft, 0777))
        return error_errno(err, "cannot make %s", folder);
    return true;
}

static int create_in(const struct parts *parts, const char *name)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%s", parts->draft, name);
    return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

static enum flow parts_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct part *part = step_local(step, worker->id);
    char name[32];

    snprintf(name, sizeof name, "part-%05zu", batch->origin.file);
    if (!part->open)
        part->open = (part->fd = create_in(step->state, name)) >= 0;

    bool ok = part->open && fd_write(part->fd, batch->text);

    if (ok && batch->origin.ends_file) {
        part->open = false;
        ok = !close(part->fd);
    }
    return flow_of(
        ok || error_errno(&worker->error, "cannot write %s/%s", (const char *)step->params, name));
}

static bool parts_finish(struct step *step, struct error *err)
{
    const char *folder = step->params;
    struct parts *parts = step->state;
    int marker = create_in(parts, "_SUCCESS");

    if (marker < 0 || close(marker) || !rename_exclusively(parts->draft, folder))
        return errno == EEXIST ? already_there(folder, err)
                               : error_errno(err, "cannot make %s", folder);
    free(parts->draft);
    parts->draft = NULL;
    context_wrote(step->context, folder);
    return true;
}

static void parts_close(struct step *step)
{
    struct parts *parts = step->state;

    for (unsigned id = 0; id < step->context->threads; id++) {
        struct part *part = step_local(step, id);

        if (part->open)
            fd_close(&part->fd);
    }
    if (parts->draft)
        remove_folder(parts->draft);
    free(parts->draft);
}

static void parts_describe(const struct node *node, struct buf *out)
{
    buf_add_text(out, node->params);
}

static const struct node_type parts_node = {
    .name = "write parts in",
    .state_size = sizeof(struct parts),
    .local_size = sizeof(struct part),
    .is_sink = true,
    .open = parts_open,
    .push = parts_push,
    .finish = parts_finish,
    .close = parts_close,
    .describe = parts_describe,
};

bool bind_parts(struct binder *binder, const char *folder)
{
    return bind_node(binder, (struct node){ &parts_node, folder, .schema = SCHEMA_LINES,
                                            .effects = EFFECT_WRITES });
}
