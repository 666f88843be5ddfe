/* Programs that weir runs for its own ends, as sources, such as tar. */
#include "base/codec/input.h"
#include "base/os/file.h"
#include "engine/drive.h"
#include "exec/lower.h"
#include "io/open.h"
#include "io/text/read.h"
#include "plan/input/files.h"

static bool ended_well(void *process, struct error *err)
{
    return process_wait(process, err);
}

static bool program_finish(struct step *step, struct error *err)
{
    const struct program_source *program = step->params;
    struct command command = program->command;
    struct process process = { 0 };
    struct input file = { 0 };
    bool deaf, ok = !program->file || input_open(&file, step->context, program->file, err);

    command.extra_fd = program->file ? file.fd : command.extra_fd;
    ok = ok && process_start(&process, step->context, &command, err) &&
         process_write(&process, program->input, &deaf, err);
    if (ok) {
        fd_close(&process.in);
        ok = step_drive_printout(
            step, &(struct printout){ process.out, program->name, ended_well, &process }, err);
    }
    process_release(&process);
    input_close(&file);
    return ok;
}

static void program_describe(const struct node *node, struct buf *out)
{
    const struct program_source *program = node->params;

    buf_printf(out, "%s through %s", program->name, program->command.argv[0]);
}

static const struct node_type program_node = {
    .name = "read",
    .finish = program_finish,
    .describe = program_describe,
};

bool bind_program(struct binder *binder, const struct program_source *program, unsigned effects)
{
    return bind_source(binder, (struct node){ &program_node, program, .schema = SCHEMA_BYTES,
                                              .effects = effects });
}

static enum flow write_scratch(void *arg, struct worker *worker, struct batch *batch)
{
    struct str text = batch_text(batch);

    if (!text.bytes)
        return flow_if_memory(worker, false);
    return flow_of(scratch_write(*(int *)arg, text, &worker->error));
}

static void close_scratch(void *fd)
{
    fd_close(fd);
}

int *binder_scratch(struct binder *binder)
{
    int *fd = BINDER_NEW(binder, int);

    return fd && (*fd = scratch_open(binder->error)) >= 0 && binder_defer(binder, close_scratch, fd)
               ? fd
               : NULL;
}

bool bind_into_scratch(struct binder *binder, int *fd)
{
    int *kept = binder_may_run(binder, binder->head) ? binder_scratch(binder) : NULL;

    if (!kept)
        return false;
    *fd = *kept;
    return binder_visit(binder, true, write_scratch, kept);
}
