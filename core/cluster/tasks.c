/* Running tasks, and cutting the input into the splits that map tasks read. */
#include "algo/slab.h"
#include "base/limits.h"
#include "base/os/file.h"
#include "cluster/job.h"
#include "engine/cursor.h"
#include "engine/drive.h"
#include "format/reader.h"

enum {
    SPLIT_BYTES = 10 << 20,
    PARTITIONER_BYTES = 8 << 20, /* of lines for each run of a partitioner program */
};

struct pumping {
    struct step *step;
    struct worker *worker;
    const struct task *task;
    struct buf out;
    size_t taken;
};

static size_t end_lines_at_cr(char *text, size_t len)
{
    char *to = memchr(text, '\r', len), *end = text + len;

    if (!to)
        return len;
    for (const char *from = to; from < end; from++)
        if (*from != '\r' || from + 1 == end || from[1] != '\n')
            *to++ = (char)(*from == '\r' ? '\n' : *from);
    return (size_t)(to - text);
}

/*
 * Put the output so far in a batch: all of it, or for a shuffle its whole lines. Until the last,
 * the batch points into the buffer, from which the caller then drops pumping->taken bytes.
 */
static bool take_output(struct pumping *pumping, bool last, struct batch *batch)
{
    struct buf *out = &pumping->out;
    bool lines = pumping->step->node->schema.shape == SHAPE_LINES;

    if (lines && last && out->len && out->bytes[out->len - 1] != '\n')
        buf_add_byte(out, '\n');

    struct str text = buf_str(out);
    const char *end = lines ? memrchr(text.bytes, '\n', text.len) : NULL;

    if (lines)
        text.len = end ? (size_t)(end + 1 - text.bytes) : 0;
    if (out->len - text.len > LIMIT_RECORD_BYTES)
        return error_failed(&pumping->worker->error, "a line of output passes the limit of %d MB",
                            LIMIT_RECORD_BYTES >> 20);
    if (out->failed)
        return error_memory(&pumping->worker->error);
    pumping->taken = text.len;
    if (last)
        text = arena_str(batch->arena, text);
    if (!text.bytes)
        return error_memory(&pumping->worker->error);
    if (lines && pumping->task->job->cr_ends_lines)
        text.len = end_lines_at_cr((char *)text.bytes, text.len);
    (lines ? batch_set_text : batch_set_bytes)(batch, text);
    batch->origin = (struct origin){ .file = pumping->task->number, .ends_file = last && !lines };
    return true;
}

static enum flow emit_output(struct pumping *pumping, struct batch *batch)
{
    bool partitioned =
        pumping->task->job->partitioner.argv && pumping->step->node->schema.shape == SHAPE_LINES;

    if (pumping->out.len < (partitioned ? PARTITIONER_BYTES : pumping->step->context->chunk_bytes))
        return FLOW_MORE;

    struct arena_mark mark = arena_mark(batch->arena);
    enum flow flow = take_output(pumping, false, batch)
                         ? step_emit(pumping->step, pumping->worker, batch)
                         : FLOW_FAILED;

    arena_rewind(batch->arena, mark);
    if (flow == FLOW_MORE)
        buf_drop(&pumping->out, pumping->taken);
    return flow;
}

/* With no program, the input is the output. */
static bool exchange(struct pumping *pumping, struct process *process, struct str *input)
{
    if (pumping->task->program->argv)
        return process_pump(process, input, &pumping->out, &pumping->worker->error);

    size_t len = min_size(input->len, pumping->step->context->chunk_bytes);

    buf_add(&pumping->out, input->bytes, len);
    *input = str_after(*input, len);
    return true;
}

enum flow task_run(struct step *step, struct worker *worker, struct task *task, task_feeder *feed,
                   void *arg, struct batch *batch)
{
    struct pumping pumping = { step, worker, task };
    struct process *process = &task->process;
    bool runs = task->program->argv, fed = false;
    struct str input = STR("");
    enum flow flow = flow_of(!runs || task_start(task, step->context, &worker->error));

    while (flow == FLOW_MORE && (runs ? process->in >= 0 || process->out >= 0 : !fed)) {
        if (!input.len && !fed) {
            flow = flow_of(feed(arg, &input, &worker->error));
            fed = !input.len;
        }
        if (fed && runs)
            fd_close(&process->in);
        if (flow == FLOW_MORE && (!runs || process->in >= 0 || process->out >= 0))
            flow = exchange(&pumping, process, &input) ? emit_output(&pumping, batch) : FLOW_FAILED;
    }
    if (flow == FLOW_MORE)
        flow = flow_of((!runs || task_wait(task, &worker->error)) &&
                       take_output(&pumping, true, batch));
    task_release(task);
    buf_release(&pumping.out);
    return flow;
}

/*
 * As in madoop, a split ends at the last newline before each multiple of its size in a file. It is
 * gathered in the slab of the worker that claims it.
 */
struct splitter {
    struct source source;
    struct step *step;
    struct cursor *cursor;
    struct arena scratch;
    struct slab *slab;    /* of the worker that is claiming */
    struct str pending;   /* in that slab; between claims, what the last split left in its own */
    struct origin origin; /* of what is pending */
    size_t wanted;        /* bytes that must be pending to reach the next multiple */
    size_t next_file;     /* the first that has had no split */
};

static bool add_pending(struct splitter *splitter, struct str text)
{
    size_t len = splitter->pending.len;

    if (!slab_reserve(splitter->slab, max_size(len + text.len, SPLIT_BYTES)))
        return false;
    memmove((char *)splitter->slab->items + len, text.bytes, text.len);
    splitter->pending = (struct str){ splitter->slab->items, len + text.len };
    return true;
}

static enum flow read_more(struct splitter *splitter, struct error *err)
{
    struct batch batch = { &splitter->scratch, splitter->step->context->simd };

    arena_reset(&splitter->scratch);

    enum flow flow = cursor_next(splitter->cursor, &batch, err);

    if (flow != FLOW_MORE)
        return flow;

    struct str text = batch_text(&batch);

    splitter->origin = batch.origin;
    return flow_of((text.bytes && add_pending(splitter, text)) || error_memory(err));
}

/* The length of a whole split at the start of what is pending, or 0. */
static size_t next_split(struct splitter *splitter)
{
    const struct str *pending = &splitter->pending;

    for (; pending->len >= splitter->wanted; splitter->wanted += SPLIT_BYTES) {
        const char *end = memrchr(pending->bytes, '\n', splitter->wanted);

        if (end)
            return (size_t)(end + 1 - pending->bytes);
    }
    return 0;
}

/* As in Hadoop, a byte order mark is dropped from a file's first line. */
static struct str without_mark(struct splitter *splitter, struct str split)
{
    bool starts_file = splitter->origin.file >= splitter->next_file;

    splitter->next_file = splitter->origin.file + 1;
    return starts_file && str_starts_with(split, BYTE_ORDER_MARK)
               ? str_after(split, BYTE_ORDER_MARK.len)
               : split;
}

static enum flow splitter_claim(struct source *source, struct worker *worker, struct batch *batch)
{
    struct splitter *splitter = (struct splitter *)source;
    struct str *pending = &splitter->pending, left = *pending;
    enum flow flow = FLOW_MORE;
    size_t len;

    splitter->slab = step_local(splitter->step, worker->id);
    pending->len = 0;
    if (!add_pending(splitter, left))
        return flow_if_memory(worker, false);
    while (!(len = next_split(splitter)) && flow == FLOW_MORE &&
           !(splitter->origin.ends_file && pending->len)) {
        if (pending->len > LIMIT_RECORD_BYTES)
            return flow_of(error_failed(&worker->error, "a line passes the limit of %d MB",
                                        LIMIT_RECORD_BYTES >> 20));
        flow = read_more(splitter, &worker->error);
    }
    if (flow == FLOW_FAILED || !pending->len)
        return flow;
    splitter->wanted =
        SPLIT_BYTES +
        (len && !(splitter->origin.ends_file && len == pending->len) ? splitter->wanted - len : 0);
    len = len ? len : pending->len;
    batch->text = without_mark(splitter, (struct str){ pending->bytes, len });
    batch->origin.path = splitter->origin.path;
    *pending = str_after(*pending, len);
    return FLOW_MORE;
}

static bool feed_once(void *arg, struct str *more, UNUSED struct error *err)
{
    struct str *rest = arg;

    *more = *rest;
    rest->len = 0;
    return true;
}

static enum flow splitter_read(struct source *source, struct worker *worker, struct batch *batch)
{
    struct step *step = ((struct splitter *)source)->step;
    const struct job *job = step->params;
    struct task task = { job, &job->mapper, worker->chunk, batch->origin.path };
    struct str split = batch->text;

    return task_run(step, worker, &task, feed_once, &split, batch);
}

static bool map_finish(struct step *step, struct error *err)
{
    if (!step->node->input)
        return true;

    struct splitter splitter = {
        { splitter_claim, splitter_read, .heavy = true },
        step,
        cursor_open(step->context, step->node->input, err),
        .pending = STR(""),
        .wanted = SPLIT_BYTES,
    };
    bool ok = splitter.cursor && step_drive(step, &splitter.source, err) &&
              cursor_finish(splitter.cursor, err);

    cursor_close(splitter.cursor);
    arena_release(&splitter.scratch);
    for (unsigned id = 0; id < step->context->threads; id++)
        slab_release(step_local(step, id));
    return ok;
}

static void map_describe(const struct node *node, struct buf *out)
{
    const struct job_program *mapper = &((const struct job *)node->params)->mapper;

    buf_add_text(out, mapper->argv ? mapper->name : "unchanged");
}

static const struct node_type map_node = { .name = "map",
                                           .local_size = sizeof(struct slab),
                                           .pulls = true,
                                           .finish = map_finish,
                                           .describe = map_describe };

bool bind_map_tasks(struct binder *binder, const struct job *job, enum shape gives)
{
    return bind_node(binder,
                     (struct node){ &map_node, job, .schema = { gives, .several_files = true } });
}
