#include "session/output/progress.h"

#include "base/os/parallel.h"
#include "base/os/platform.h"
#include "base/redact.h"
#include "session/output/notebook.h"
#include "session/session.h"
#include "view/text.h"

enum {
    TICK_MS = 100,
    PROMPT_PATIENCE_MS = 300, /* before someone at a prompt is told anything */
    MONITOR_PATIENCE_MS = 1000,
    LABEL_CELLS = 28,
};

uint64_t time_in(const struct node *plan, const struct node *before)
{
    uint64_t total = 0;

    for (; plan && plan != before; plan = plan->input) {
        /* A node that emits rows is in debt for their time until its own call returns. */
        int64_t own = plan->meter ? (int64_t)plan->meter->nanoseconds : 0;

        total += (own > 0 ? (uint64_t)own : 0) + time_in(plan->side, NULL);
    }
    return total;
}

static void add_flush_right(struct buf *out, void (*print)(struct buf *, uint64_t), uint64_t n,
                            const char *unit, int cells)
{
    struct buf text = { 0 };

    if (n) {
        print(&text, n);
        buf_add_text(&text, unit);
    }
    buf_printf(out, "%*.*s", cells, STR_ARG(buf_str(&text)));
    buf_release(&text);
}

static void add_label(const struct run *run, struct span at, struct buf *out)
{
    struct str source = run->parser.source;
    struct buf label = { 0 };

    if (at.start < at.end && at.end <= source.len)
        redact_shown(&label, (struct str){ source.bytes + at.start, at.end - at.start });
    buf_repeat(out, ' ', LABEL_CELLS - text_show(out, buf_str(&label), LABEL_CELLS));
    buf_release(&label);
}

/* A line for each stage, which is some nodes of one span and those of no span that follow them. */
static void add_stages(const struct run *run, const struct node *last, uint64_t all_time,
                       struct buf *out)
{
    const struct node *first = last;
    uint64_t rows = 0, bytes = 0;
    struct span at = NO_SPAN;

    for (; first && (!at.end || !first->at.end || first->at.start == at.start);
         first = first->input) {
        at = at.end ? at : first->at;
        if (first->meter) {
            /* Bytes are counted only where rows are text, and rows only once they are cut. */
            rows = rows ? rows : first->meter->rows;
            bytes = bytes ? bytes : first->meter->bytes;
        }
    }
    if (first)
        add_stages(run, first, all_time, out);
    add_label(run, at, out);
    add_flush_right(out, text_count, rows, " rows", 20);
    add_flush_right(out, text_size, bytes, "", 10);
    buf_printf(out, "  %3.0f%% of the time\n",
               100.0 * (double)min_size(time_in(last, first), all_time) / (double)all_time);
}

/* Gives the share that has been read, or -1. */
static double add_summary(const struct context *context, uint64_t elapsed, struct buf *out)
{
    uint64_t read = context->bytes_read, all = context->bytes_to_read;
    double share = all && read <= all ? (double)read / (double)all : -1;

    if (share >= 0)
        buf_printf(out, "%d%% of ", (int)(100 * share));
    if (read || all) {
        text_size(out, share >= 0 ? all : read);
        buf_add_text(out, " · ");
    }
    if (read && read != all) {
        text_size(out, (uint64_t)((double)read * 1e9 / (double)elapsed));
        buf_add_text(out, "/s · ");
    }
    if (share > 0 && share < 1) {
        text_duration(out, (uint64_t)((double)elapsed * (1 - share) / share));
        buf_add_text(out, " left");
    } else {
        text_duration(out, elapsed);
        buf_add_text(out, " so far");
    }
    return share;
}

static void report(struct run *root, uint64_t elapsed)
{
    struct progress *progress = &root->progress;
    struct buf summary = { 0 }, stages = { 0 };
    double share = add_summary(&progress->subject->context, elapsed, &summary);

    if (progress->plan && elapsed >= MONITOR_PATIENCE_MS * MILLISECOND)
        add_stages(progress->subject, progress->plan, time_in(progress->plan, NULL) + 1, &stages);
    if (root->output->medium == WEIR_NOTEBOOK) {
        notebook_report(root, share, buf_str(&summary));
    } else if (buf_text(&summary) && buf_text(&stages)) {
        root->output->progress(root->output->user,
                               &(struct weir_progress){ share, summary.bytes, stages.bytes });
        progress->on_screen = true;
    }
    buf_release(&summary);
    buf_release(&stages);
}

static void *report_progress(void *arg)
{
    struct run *root = arg;
    struct progress *progress = &root->progress;
    uint64_t patience = root->weir->options.interactive ? PROMPT_PATIENCE_MS : MONITOR_PATIENCE_MS;
    uint64_t due = progress->start + patience * MILLISECOND;

    pthread_mutex_lock(&root->speaking);
    while (!progress->ending) {
        uint64_t now = clock_now();

        if (now < due) {
            condition_wait_until(&progress->ended, &root->speaking, due);
        } else {
            if (!progress->silent && !progress->has_result)
                report(root, now - progress->start);
            due = clock_now() + TICK_MS * MILLISECOND;
        }
    }
    pthread_mutex_unlock(&root->speaking);
    return NULL;
}

void progress_start(struct run *run)
{
    struct error ignored; /* the work can do without being watched */

    run->progress = (struct progress){ .ended = PTHREAD_COND_INITIALIZER,
                                       .start = clock_now(),
                                       .subject = run };
    if (run->output && (run->output->progress || run->output->medium == WEIR_NOTEBOOK))
        run->progress.running = thread_start(&run->progress.thread, report_progress, run, &ignored);
}

void progress_make_way(struct run *root)
{
    if (root->progress.on_screen)
        root->output->progress(root->output->user, NULL);
    root->progress.on_screen = false;
    root->progress.displaced = true;
}

void progress_display(struct run *root, const struct weir_display *display)
{
    root->progress.has_result |= !display->provisional;
    root->output->display(root->output->user, display);
}

void progress_stop(struct run *run)
{
    if (!run->progress.running)
        return;
    pthread_mutex_lock(&run->speaking);
    run->progress.ending = true;
    progress_make_way(run);
    pthread_cond_signal(&run->progress.ended);
    pthread_mutex_unlock(&run->speaking);
    pthread_join(run->progress.thread, NULL);
    run->progress.running = false;
}

void progress_follow(struct run *run, const struct node *plan)
{
    struct run *root = run->root;

    pthread_mutex_lock(&root->speaking);
    root->progress.subject = plan ? run : root;
    root->progress.plan = plan;
    root->progress.has_result &= !plan;
    pthread_mutex_unlock(&root->speaking);
}
