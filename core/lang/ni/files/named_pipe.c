/* ni's \|, which writes the rows to a named pipe and gives its address. */
#include "base/os/file.h"
#include "base/os/parallel.h"
#include "engine/drive.h"
#include "lang/ni/files/write.h"
#include "lang/ops.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

enum { PIPE_WAIT_MILLISECONDS = 2 };

struct named_pipe {
    struct step *step;
    const char *path;
    int fd;
    atomic_bool abandoned;
};

static bool pipe_is_wanted(const struct named_pipe *pipe, struct error *err)
{
    return context_check(pipe->step->context, err) && (!pipe->abandoned || error_interrupted(err));
}

/* A background task takes no signals, so a reader that leaves is just EPIPE. */
static enum flow pipe_write(void *arg, struct worker *worker, struct batch *batch)
{
    const struct named_pipe *pipe = arg;
    struct str rest = batch_text(batch);

    while (rest.len && pipe_is_wanted(pipe, &worker->error)) {
        ssize_t sent = write(pipe->fd, rest.bytes, rest.len);

        if (sent >= 0)
            rest = str_after(rest, (size_t)sent);
        else if (errno == EAGAIN)
            poll(&(struct pollfd){ pipe->fd, POLLOUT }, 1, PIPE_WAIT_MILLISECONDS);
        else
            return errno == EPIPE
                       ? FLOW_DONE
                       : flow_of(error_errno(&worker->error, "cannot write %s", pipe->path));
    }
    return rest.len ? FLOW_FAILED : flow_if_memory(worker, rest.bytes);
}

/* Whether the stage that took the address, such as a \< that has failed, wants no more rows. */
static bool is_forsaken(const struct step *step)
{
    while (step->next)
        step = step->next;
    return step->done;
}

static bool fill_pipe(void *arg, struct error *err)
{
    struct named_pipe *pipe = arg;

    while ((pipe->fd = open(pipe->path, O_WRONLY | O_NONBLOCK | O_CLOEXEC)) < 0) {
        /* Giving up for lack of a descriptor would leave the reader waiting for ever. */
        if (errno != ENXIO && errno != EMFILE && errno != ENFILE)
            return error_errno(err, "cannot write %s", pipe->path);
        if (!pipe_is_wanted(pipe, err))
            return false;
        if (is_forsaken(pipe->step))
            return true;
        poll(NULL, 0, PIPE_WAIT_MILLISECONDS);
    }

    bool ok = plan_visit(pipe->step->context, pipe->step->node->input, true, pipe_write, pipe, err);

    fd_close(&pipe->fd);
    return ok;
}

static bool pipe_finish(struct step *step, struct error *err)
{
    const struct str *row = step->params;
    char *path = strndup(row->bytes + strlen("pipe://"), row->len - strlen("pipe://\n"));
    struct named_pipe pipe = { step, path };
    struct background_task writer = { 0 };
    bool made = path ? !mkfifo(path, 0600) || error_errno(err, "cannot make the pipe %s", path)
                     : error_memory(err);
    bool ok = made && background_task_start(&writer, fill_pipe, &pipe, err) &&
              step_drive_text(step, *row, err);

    pipe.abandoned = !ok;
    ok = background_task_wait(&writer, ok ? err : NULL) && ok;
    if (made)
        unlink(path);
    free(path);
    return ok;
}

static const struct node_type pipe_node = { .name = "write to a named pipe",
                                            .pulls = true,
                                            .finish = pipe_finish };

static bool pipe_parse(struct parser *parser, struct stage *stage)
{
    return parse_text(parser, &stage->arguments[0].word);
}

static bool pipe_bind(struct binder *binder, const struct stage *stage)
{
    struct str name = stage->arguments[0].word.text, *row = BINDER_NEW(binder, struct str);
    const char *path = name.len ? name.bytes : binder_temporary_path(binder);

    if (!row || !path || !bind_as_text(binder))
        return false;
    if (!(*row = arena_printf(binder->arena, "pipe://%s\n", path)).bytes)
        return error_memory(binder->error);
    return bind_node(binder, (struct node){ &pipe_node, row, .schema = SCHEMA_LINES });
}

const struct op ops_named_pipe[] = {
    {
        .name = "|",
        .synopsis = "\\|PATH",
        .help = "Write the rows to a new named pipe. Its address is output immediately, and the "
                "spell runs until the pipe has been read.",
        .examples = { { "n2 \\|queue \\<", "1\n2\n" } },
        .input = OP_AS_IS,
        .effects = EFFECT_WRITES,
        .parse = pipe_parse,
        .bind = pipe_bind,
    },
    { 0 },
};
