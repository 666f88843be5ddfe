/* Showing the rows of a plan. */
#include "engine/drive.h"
#include "session/session.h"

#include <errno.h>

static enum flow write_out(struct run *run, struct str text, struct error *err)
{
    pthread_mutex_lock(&run->speaking);

    int failure = run->output->write(run->output->user, text.bytes, text.len);

    pthread_mutex_unlock(&run->speaking);
    if (failure && failure != EPIPE)
        error_set(err, ERROR_FAILED, NO_SPAN, failure, "cannot write the output");
    return failure == EPIPE ? FLOW_DONE : flow_of(!failure);
}

static bool output_prepare(UNUSED struct step *step, struct worker *worker, struct batch *batch)
{
    return batch_text(batch).bytes || error_memory(&worker->error);
}

static enum flow output_push(struct step *step, struct worker *worker, struct batch *batch)
{
    return write_out((struct run *)step->params, batch_text(batch), &worker->error);
}

static const struct node_type output_node = {
    .name = "output",
    .ordered = true,
    .absorbs = true,
    .prepare = output_prepare,
    .push = output_push,
};

bool result_write(struct run *run, struct str text)
{
    return write_out(run, text, run->error) != FLOW_FAILED;
}

bool result_show(struct run *run, struct binder *binder, const char *title)
{
    if (title && !(result_write(run, STR("# ")) && result_write(run, str_of(title)) &&
                   result_write(run, STR("\n"))))
        return false;
    return bind_as_text(binder) && bind_step(binder, &output_node, run) &&
           plan_run(&run->context, binder->head, run->error);
}
