#include "cluster/spark/assignment.h"

#include "base/os/file.h"
#include "base/os/platform.h"
#include "base/os/system.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum { WATCH_MILLISECONDS = 5, NOTES_BYTES = 16 << 10, PIPE_BYTES = 1 << 20 };

/* Spark cancels a task by killing its Python, which leaves the output with no reader. */
static bool watch_reader(void *arg, UNUSED struct error *err)
{
    struct assignment *assignment = arg;
    struct pollfd out = { assignment->out };

    while (!assignment->ending && !out.revents)
        poll(&out, 1, WATCH_MILLISECONDS);
    if (out.revents)
        *assignment->cancel = true;
    return true;
}

enum flow assignment_next(struct assignment *assignment, struct message *message, struct error *err)
{
    while (!message_take(&assignment->stream, message)) {
        if (assignment->stream.ended)
            return FLOW_DONE;
        if (!message_stream_fill(&assignment->stream, assignment->in, err))
            return FLOW_FAILED;
    }
    return FLOW_MORE;
}

static bool expect(struct assignment *assignment, enum message_tag tag, struct str *content,
                   struct error *err)
{
    struct message message;
    enum flow flow = assignment_next(assignment, &message, err);

    if (flow == FLOW_FAILED)
        return false;
    if (flow == FLOW_DONE || message.tag != tag)
        return error_failed(err, "--task is only for the workers of a Spark cluster");
    *content = arena_str(&assignment->arena, message.bytes);
    return content->bytes || error_memory(err);
}

bool assignment_open(struct assignment *assignment, int in, int out, atomic_bool *cancel,
                     struct error *err)
{
    struct str id;

    *assignment =
        (struct assignment){ in, out, .lock = PTHREAD_MUTEX_INITIALIZER, .cancel = cancel };
    pipe_widen(in, PIPE_BYTES);
    pipe_widen(out, PIPE_BYTES);
    if (!expect(assignment, MESSAGE_BRIEF, &assignment->brief, err) ||
        !expect(assignment, MESSAGE_TASK, &id, err))
        return false;
    memcpy(&assignment->id, id.bytes, sizeof assignment->id);
    return background_task_start(&assignment->watch, watch_reader, assignment, err);
}

void assignment_close(struct assignment *assignment)
{
    assignment->ending = true;
    background_task_wait(&assignment->watch, NULL);
    buf_release(&assignment->stream.bytes);
    buf_release(&assignment->notes);
    buf_release(&assignment->findings);
    arena_release(&assignment->arena);
}

/* Stages are numbered after those that send to them. */
static bool receive_all(struct assignment *assignment, struct context *context, struct error *err)
{
    struct message message;
    enum flow flow;

    assignment->inboxes = ARENA_ZEROS(&assignment->arena, struct spool *, assignment->id.stage);
    if (!assignment->inboxes)
        return error_memory(err);
    while ((flow = assignment_next(assignment, &message, err)) == FLOW_MORE) {
        struct spool **inbox = &assignment->inboxes[block_stage(message.bytes)];

        if (!*inbox)
            *inbox = inbox_open(context, err);
        if (!*inbox || !inbox_add(*inbox, context, message.bytes, err) ||
            !context_check(context, err))
            return false;
    }
    return flow == FLOW_DONE;
}

bool step_drive_received(struct step *step, struct assignment *assignment, uint32_t stage,
                         struct error *err)
{
    if (!assignment->inboxes && !receive_all(assignment, step->context, err))
        return false;

    struct spool *inbox = assignment->inboxes[stage];
    bool ok = !inbox || step_drive_inbox(step, inbox, err);

    spool_close(inbox);
    assignment->inboxes[stage] = NULL;
    return ok;
}

static bool read_blocks(int fd, struct spool *inbox, const struct context *context,
                        struct error *err)
{
    struct message_stream stream = { 0 };
    struct message message;
    bool ok = true;

    while (ok && !stream.ended) {
        ok = context_check(context, err) && message_stream_fill(&stream, fd, err);
        while (ok && message_take(&stream, &message))
            ok = inbox_add(inbox, context, message.bytes, err);
    }
    buf_release(&stream.bytes);
    return ok;
}

bool step_drive_shipped(struct step *step, struct assignment *assignment, const char *archive,
                        struct error *err)
{
    const char *path = assignment_file(assignment, str_of(archive), STR("blocks"));
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;

    if (fd < 0)
        return error_errno(err, "the side of a join has not reached a worker");

    struct spool *inbox = inbox_open(step->context, err);
    bool ok =
        inbox && read_blocks(fd, inbox, step->context, err) && step_drive_inbox(step, inbox, err);

    spool_close(inbox);
    fd_close(&fd);
    return ok;
}

const char *assignment_file(struct assignment *assignment, struct str archive, struct str place)
{
    const char *files = from_environment("WEIR_FILES");

    return arena_printf(&assignment->arena, "%s/%.*s/%.*s", files ? files : ".", STR_ARG(archive),
                        STR_ARG(place))
        .bytes;
}

bool enter_folder(const char *folder, struct error *err)
{
    return !chdir(folder) || !chdir("/") || error_errno(err, "cannot enter %s", folder);
}

void assignment_note(void *self, const char *text)
{
    struct assignment *assignment = self;

    pthread_mutex_lock(&assignment->lock);
    if (assignment->notes.len < NOTES_BYTES)
        put_text(&assignment->notes, str_of(text));
    pthread_mutex_unlock(&assignment->lock);
}

bool assignment_report(struct assignment *assignment, const struct error *failure,
                       struct error *err)
{
    struct buf report = { 0 };

    put_number(&report, assignment->id.stage);
    put_number(&report, assignment->id.task);
    put_error(&report, failure);
    put_text(&report, buf_str(&assignment->notes));
    put_text(&report, buf_str(&assignment->findings));

    bool ok = report.failed || assignment->notes.failed || assignment->findings.failed
                  ? error_memory(err)
                  : message_write(assignment->out, MESSAGE_REPORT, buf_str(&report)) ||
                        error_errno(err, "cannot report to Spark");

    buf_release(&report);
    return ok;
}

void report_read(struct report *report, struct str content)
{
    report->id.stage = (uint32_t)take_number(&content);
    report->id.task = (uint32_t)take_number(&content);
    take_error(&content, &report->failure);
    report->notes = take_text(&content);
    report->findings = take_text(&content);
}
