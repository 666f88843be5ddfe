/* Showing the rows of a plan. */
#include "base/redact.h"
#include "engine/drive.h"
#include "session/output/notebook.h"
#include "session/output/plots.h"
#include "session/session.h"
#include "view/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

static void tell(struct run *run, const char *text, bool routine)
{
    const struct weir_output *output = run->output;
    struct buf safe = { 0 }, shown = { 0 };

    if (!output || !output->note)
        return;
    redact_shown(&safe, str_of(text));
    text = buf_text(&safe);
    /* A notebook obeys escape codes too. Progress is drawn only on a terminal, where notes then go.
     */
    if (text && (output->medium != WEIR_PIPE || output->progress)) {
        text_show_lines(&shown, str_of(text));
        text = buf_text(&shown);
    }
    pthread_mutex_lock(&run->root->speaking);
    progress_make_way(run->root);
    if (text && routine && output->medium == WEIR_NOTEBOOK && !output->write_arrow) {
        buf_add_byte(&shown, '\n');
        output->write(output->user, shown.bytes, shown.len);
    } else {
        output->note(output->user, text ? text : "out of memory for a note");
    }
    pthread_mutex_unlock(&run->root->speaking);
    buf_release(&shown);
    buf_release(&safe);
}

void result_note(struct run *run, const char *text)
{
    tell(run, text, false);
}

void result_remark(struct run *run, const char *format, ...)
{
    char text[BUFSIZ];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    tell(run, text, true);
}

static bool gives_rows(const struct node *node)
{
    return node->schema.shape == SHAPE_TABLE || node->schema.shape == SHAPE_RECORDS;
}

bool result_add_saved(const struct run *run, struct buf *line)
{
    const struct node *node = run->ran;

    if (!run->saving)
        return false;
    buf_add_text(line, "saved");

    /* An earlier stage's lines are not counted: they may be uncut, or hold a header. */
    while (node && !gives_rows(node) && (!node->at.end || node->at.start >= run->saving->at.start))
        node = node->input;
    if (node && node->meter && gives_rows(node)) {
        buf_add_byte(line, ' ');
        text_counted(line, node->meter->rows, "row");
    }
    return true;
}

enum flow result_send(struct run *run, struct str text, struct error *err)
{
    if (!text.len)
        return FLOW_MORE;
    pthread_mutex_lock(&run->root->speaking);
    if (run->output->medium != WEIR_PIPE || !run->root->progress.output_began)
        progress_make_way(run->root);
    run->root->progress.output_began = true;

    int failure = run->output->write(run->output->user, text.bytes, text.len);

    pthread_mutex_unlock(&run->root->speaking);
    if (failure && failure != EPIPE)
        error_set(err, ERROR_FAILED, NO_SPAN, failure, "cannot write the output");
    return failure == EPIPE ? FLOW_DONE : flow_of(!failure);
}

static enum flow output_push(struct step *step, struct worker *worker, struct batch *batch)
{
    return result_send((struct run *)step->params, batch_text(batch), &worker->error);
}

static const struct node_type output_node = {
    .name = "output",
    .ordered = true,
    .is_sink = true,
    .prepare = prepare_text,
    .push = output_push,
};

bool result_write(struct run *run, struct str text)
{
    return result_send(run, text, run->error) != FLOW_FAILED;
}

static bool pipe_out(struct run *run, struct binder *binder, const char *title)
{
    if (title && !(result_write(run, STR("# ")) && result_write(run, str_of(title)) &&
                   result_write(run, STR("\n"))))
        return false;
    return bind_as_text(binder) && bind_step(binder, &output_node, run) && run_unseen(run, binder);
}

bool result_show(struct run *run, struct binder *binder, const char *title)
{
    bool on_terminal = run->output->medium == WEIR_TERMINAL;

    if (run->output->medium != WEIR_PIPE && is_plot(binder->head)) {
        window_forget_result(run);
        return plot_show(run, binder);
    }
    if (run->output->medium == WEIR_NOTEBOOK)
        return notebook_show(run, binder, title);
    if (!(on_terminal ? screen_show : pipe_out)(run, binder, title))
        return false;
    if (run->reused && !(on_terminal && run->output->screen.rows)) /* else the footer says it */
        result_note(run, run->reused);
    return true;
}
