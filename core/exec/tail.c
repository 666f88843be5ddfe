/* The last rows. Two spools take turns: once the newer has enough rows, the older is not needed. */
#include "exec/tail.h"
#include "algo/spill/spool.h"
#include "base/codec/input.h"
#include "base/os/file.h"
#include "engine/drive.h"
#include "plan/input/files.h"
#include "plan/input/frame.h"
#include "plan/subset.h"

#include <unistd.h>

struct tail_params {
    uint64_t rows;
    const struct paths *file; /* whose end alone is read, so that lines have no numbers; or NULL */
};

struct generation {
    struct spool *spool; /* whose positions count its rows */
    uint64_t rows;
};

struct tail {
    struct generation older, newer;
};

static uint64_t wanted_rows(const struct step *step)
{
    return ((const struct tail_params *)step->params)->rows;
}

static bool tail_open(struct step *step, struct error *err)
{
    struct tail *tail = step->state;

    tail->older.spool = spool_open(step->context, &step->node->schema, err);
    if (!tail->older.spool)
        return false;
    tail->newer.spool = spool_open(step->context, &step->node->schema, err);
    if (!tail->newer.spool)
        return false;
    if (!((const struct tail_params *)step->params)->file) {
        spool_keep_origins(tail->older.spool);
        spool_keep_origins(tail->newer.spool);
    }
    return true;
}

static bool tail_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    size_t wanted = min_size(wanted_rows(step), batch->count);
    struct str *encoded = step_local(step, worker->id);

    if (!batch_slice(batch, batch->count - wanted, wanted))
        return error_memory(&worker->error);
    if (!wanted)
        return true;
    *encoded = batch_encode(batch, &step->node->schema);
    return encoded->bytes || error_memory(&worker->error);
}

static enum flow tail_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct tail *tail = step->state;
    const struct str *encoded = step_local(step, worker->id);

    if (!batch->count)
        return FLOW_MORE;
    if (tail->newer.rows >= wanted_rows(step)) {
        spool_clear(tail->older.spool);
        *tail = (struct tail){ tail->newer, { tail->older.spool } };
    }
    tail->newer.rows += batch->count;
    return flow_of(spool_add_encoded(tail->newer.spool, batch, *encoded,
                                     tail->newer.rows - batch->count, &worker->error));
}

struct tail_source {
    struct source source;
    const struct spool *spool;
    size_t first_batch;
    uint64_t first_row;
};

static enum flow read_tail(struct source *source, struct worker *worker, struct batch *batch)
{
    const struct tail_source *from = (struct tail_source *)source;
    size_t nth = from->first_batch + worker->chunk;
    size_t excess = worker->chunk ? 0 : from->first_row - spool_position(from->spool, nth);

    if (!spool_read(from->spool, nth, batch, &worker->error))
        return FLOW_FAILED;
    return flow_if_memory(worker, batch_slice(batch, excess, batch->count - excess));
}

static bool drive_last(struct step *step, struct generation generation, uint64_t rows,
                       struct error *err)
{
    size_t batches = spool_seal(generation.spool);
    uint64_t first_row = generation.rows - min_size(rows, generation.rows);
    struct tail_source from = {
        { .read = read_tail }, generation.spool, spool_find(generation.spool, first_row), first_row
    };

    from.source.chunks = batches - from.first_batch;
    return first_row == generation.rows || step_drive(step, &from.source, err);
}

static bool tail_finish(struct step *step, struct error *err)
{
    const struct tail *tail = step->state;
    uint64_t wanted = wanted_rows(step);

    return drive_last(step, tail->older, wanted - min_size(wanted, tail->newer.rows), err) &&
           drive_last(step, tail->newer, wanted, err);
}

static void tail_close(struct step *step)
{
    struct tail *tail = step->state;

    spool_close(tail->older.spool);
    spool_close(tail->newer.spool);
}

static const struct node_type tail_node = {
    .name = "tail",
    .state_size = sizeof(struct tail),
    .local_size = sizeof(struct str),
    .ordered = true,
    .is_sink = true,
    .is_blocking = true,
    .open = tail_open,
    .prepare = tail_prepare,
    .push = tail_push,
    .finish = tail_finish,
    .close = tail_close,
};

/* The lines of a plain file are found from its end */

enum { SEEK_BYTES = 32 << 10 };

/* Seek to the start of the last `lines` lines, or of the file if it has no more than that. */
static bool seek_last_lines(const struct input *input, uint64_t lines, struct error *err)
{
    char block[SEEK_BYTES];
    uint64_t start = input->size, seen = 0;

    while (start && seen <= lines) {
        size_t len = min_size(start, sizeof block);

        start -= len;

        ssize_t got = fd_read_at(input->fd, block, len, start);

        if (got < 0)
            return error_errno(err, "cannot read %s", input->name);
        if ((size_t)got < len)
            return error_failed(err, "%s shrank while it was being read", input->name);
        if (!context_check(input->context, err))
            return false;
        for (const char *end = block + len; seen <= lines; seen++) {
            end = memrchr(block, '\n', (size_t)(end - block));
            if (!end)
                break;
            if (seen == lines)
                start += (size_t)(end + 1 - block);
        }
    }
    return lseek(input->fd, (off_t)start, SEEK_SET) >= 0 ||
           error_errno(err, "cannot read %s", input->name);
}

static bool read_end(struct step *step, struct error *err)
{
    const struct tail_params *params = step->params;
    const char *path = params->file->items[0];
    struct input input = { 0 };
    struct stat info;

    if (stat(path, &info) || !S_ISREG(info.st_mode))
        return step_drive_files(step, *params->file, err);

    bool ok = input_open(&input, step->context, path, err);

    if (ok && input_is_plain_file(&input))
        ok = seek_last_lines(&input, params->rows, err) &&
             step_drive_fd(step, input.fd, path, true, err);
    else if (ok)
        ok = step_drive_files(step, *params->file, err);

    input_close(&input);
    return ok;
}

static void describe_end(const struct node *node, struct buf *out)
{
    buf_add_text(out, ((const struct tail_params *)node->params)->file->items[0]);
}

static const struct node_type end_node = { "read the end of", .finish = read_end,
                                           .describe = describe_end };

/* The node that reads the plan's one file, if the plan just cuts that into lines; or NULL. */
static const struct rel *lone_file(const struct rel *plan)
{
    const struct rel *bytes = plan && plan->params == &line_framer ? plan->input : NULL;

    return bytes && bytes->type == &files_node && !bytes->input && !bytes->effects &&
                   ((const struct paths *)bytes->params)->count == 1
               ? bytes
               : NULL;
}

bool bind_tail(struct binder *binder, uint64_t rows)
{
    struct tail_params *params = BINDER_NEW(binder, struct tail_params);
    const struct rel *file = lone_file(binder->head);

    if (!params)
        return false;
    *params = (struct tail_params){ rows, file ? file->params : NULL };
    if (file) {
        binder->head = NULL;
        if (!bind_node(binder, (struct node){ &end_node, params, .schema = file->schema,
                                              .at = file->at }) ||
            !bind_frame(binder, &line_framer))
            return false;
    }
    return bind_subset(binder, &tail_node, params);
}
