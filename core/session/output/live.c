/*
 * The first sink after a followed file would never finish. Here it is wrapped, so that it takes its
 * batches one at a time under a lock, and a thread now and then takes the lock to draw a frame.
 *
 * For a frame, a copy of the rest of the plan is run on the rows that the sink would give if its
 * input ended now. These come from its running state, so a frame's cost goes with the number of
 * groups or points, and not with the rows that have been read.
 */
#include "session/output/live.h"

#include "base/os/parallel.h"
#include "base/os/platform.h"
#include "exec/executors.h"
#include "plan/input/files.h"
#include "session/output/plots.h"
#include "session/session.h"
#include "store/checkpoint.h"
#include "view/html.h"
#include "view/table.h"
#include "view/text.h"

enum {
    TICK_MS = 200,
    REST_FACTOR = 4,   /* a slow frame is followed by a pause this many times as long */
    COUNTING_MS = 200, /* rows that do not fit are counted for this long */
    TALL_ROWS = 100,   /* of a table, where the screen sets no limit */
    OTHER_ROWS = 3,    /* of a terminal: the spell, the status, and the line of the cursor */
};

struct frame {
    struct buf text, html, status;
    const char *svg, *vega_lite;
};

struct live {
    struct node_type wrapper, source; /* of the sink; and of its stand-in within a frame's plan */
    const struct node_type *sink;
    const struct node *frame_plan;
    struct run *run;
    pthread_t thread;
    bool running;

    pthread_mutex_t lock; /* of the sink's state, and of the fields below */
    pthread_cond_t ended;
    struct step *step;
    uint64_t rows; /* that the sink has taken */
    bool spoilt;   /* the sink failed within a batch, so its state is not to be shown */
    bool ending;
};

#define LIVE_OF(step, member)                                                                      \
    ((struct live *)((char *)(step)->node->type - offsetof(struct live, member)))

/* Making a frame */

static bool drive_so_far(struct step *step, struct error *err)
{
    const struct live *live = LIVE_OF(step, source);

    if (live->sink == &group_node)
        return group_drive_so_far(step, live->step, err);

    /* The other sinks only read their state as they finish, so this step can borrow it. */
    struct step borrower = { step->node,
                             step->params,
                             step->context,
                             live->step->state,
                             .next = step->next,
                             .locals = live->step->locals,
                             .local_stride = live->step->local_stride };

    return live->sink->finish(&borrower, err);
}

struct sampling {
    struct sample sample;
    uint64_t filled; /* by clock_now() */
};

static enum flow sample_batch(void *arg, struct worker *worker, struct batch *batch)
{
    struct sampling *sampling = arg;
    struct sample *sample = &sampling->sample;

    if (!sample_add(sample, batch))
        return flow_if_memory(worker, false);
    if (!sampling->filled && sample_is_full(sample))
        sampling->filled = clock_now();
    sample->cut_short =
        sampling->filled && clock_now() - sampling->filled > COUNTING_MS * MILLISECOND;
    return sample->cut_short ? FLOW_DONE : FLOW_MORE;
}

static unsigned rows_of_frame(const struct live *live)
{
    unsigned rows = live->run->output->screen.rows;

    return rows ? max_size(rows, 2 * OTHER_ROWS) - OTHER_ROWS : 0;
}

static bool draw_table(const struct live *live, struct context *context, struct frame *frame,
                       struct error *err)
{
    const struct weir_output *output = live->run->output;
    struct table table = { output->screen.columns, output->screen.colour };
    struct sampling sampling = { 0 };
    const struct sample *sample = &sampling.sample;
    size_t rows = rows_of_frame(live) ? rows_of_frame(live) - 2 : TALL_ROWS;
    bool ok = sample_start(&sampling.sample, &live->frame_plan->schema, rows) || error_memory(err);

    ok = ok && plan_visit(context, live->frame_plan, true, sample_batch, &sampling, err);
    if (ok) {
        table_print(&table, sample, 0, sample->count, &frame->text);
        if (output->medium == WEIR_NOTEBOOK)
            html_table(&frame->html, sample);
        if (sample->count < sample->total)
            buf_printf(&frame->status, "first %zu of %s", sample->count,
                       sample->cut_short ? "at least " : "");
        text_counted(&frame->status, sample->total, "row");
        buf_add_text(&frame->status, " · ");
        if (table.hidden) {
            text_counted(&frame->status, table.hidden, "more column");
            buf_add_text(&frame->status, " · ");
        }
    }
    table_release(&table);
    sample_release(&sampling.sample);
    return ok;
}

static bool draw_plot(const struct live *live, struct context *context, struct frame *frame,
                      struct error *err)
{
    struct drawing *drawing = live->run->progress.drawing;
    struct text_room room = drawing->room;

    drawing->room.rows = rows_of_frame(live);

    bool ok = plan_visit(context, live->frame_plan, false, NULL, NULL, err);

    drawing->room = room;
    if (ok) {
        buf_add_str(&frame->text, buf_str(&drawing->text));
        frame->svg = drawing->svg.bytes;
        frame->vega_lite = drawing->vega_lite.bytes;
    }
    return ok;
}

/*
 * With the lock held. A frame has a context of its own, so that it repeats no notes, and so that
 * the last one is drawn although the run has been cancelled. A failure is only the frame's status:
 * later rows may mend it, as where there is nothing to plot yet.
 */
static struct frame draw_frame(const struct live *live, bool last)
{
    struct context context = live->run->weir->settings;
    struct frame frame = { 0 };
    struct error err = { 0 };

    context.cancel = last ? NULL : live->step->context->cancel;
    if (!(live->run->progress.drawing ? draw_plot : draw_table)(live, &context, &frame, &err)) {
        weir_hide_secrets(err.message);
        text_show(&frame.status, str_of(err.message), SIZE_MAX);
        buf_add_text(&frame.status, " · ");
    }
    buf_add_text(&frame.status, "from ");
    text_counted(&frame.status, live->rows, "row");
    buf_add_text(&frame.status, last ? "" : " so far");
    return frame;
}

static void frame_release(struct frame *frame)
{
    buf_release(&frame->text);
    buf_release(&frame->html);
    buf_release(&frame->status);
}

/* Showing a frame. One that memory does not allow for is passed over. */

/* Vega-Lite is drawn afresh on each update, which flickers, so only the last frame has it. */
static void show_in_notebook(const struct weir_output *output, struct frame *frame, bool last)
{
    struct buf text = { 0 }, html = { 0 };

    buf_printf(&text, "%s%s", frame->text.bytes, frame->status.bytes);
    buf_add_str(&html, buf_str(&frame->html));
    html_aside(&html, buf_str(&frame->status));

    struct weir_display display = { buf_text(&text), frame->svg ? NULL : buf_text(&html),
                                    frame->svg, .provisional = !last,
                                    .vega_lite = last ? frame->vega_lite : NULL };

    if (display.text)
        output->display(output->user, &display);
    buf_release(&text);
    buf_release(&html);
}

static void print_last(const struct weir_output *output, struct frame *frame)
{
    text_set_style(&frame->text, output->screen.colour, TEXT_DIM);
    buf_add_str(&frame->text, buf_str(&frame->status));
    text_set_style(&frame->text, output->screen.colour, TEXT_PLAIN);
    buf_add_byte(&frame->text, '\n');
    output->write(output->user, frame->text.bytes, frame->text.len);
}

/* A frame that is not new is shown again only if a note has taken its place. */
static void show_frame(struct run *root, struct frame *frame, bool is_new, bool last)
{
    const struct weir_output *output = root->output;

    if (!buf_text(&frame->text) || !buf_text(&frame->status) || frame->html.failed)
        return;
    pthread_mutex_lock(&root->speaking);
    if (!is_new && !root->progress.displaced) {
        /* It still stands. */
    } else if (output->medium == WEIR_NOTEBOOK) {
        show_in_notebook(output, frame, last);
    } else if (last) {
        progress_make_way(root);
        print_last(output, frame);
    } else if (output->progress) {
        output->progress(output->user,
                         &(struct weir_progress){ -1, frame->status.bytes, "", frame->text.bytes });
        root->progress.on_screen = true;
    }
    root->progress.displaced = false;
    pthread_mutex_unlock(&root->speaking);
}

static void *show_frames(void *arg)
{
    struct live *live = arg;
    struct frame frame = { 0 };
    uint64_t drawn = UINT64_MAX, due = clock_now() + TICK_MS * MILLISECOND / 2;

    pthread_mutex_lock(&live->lock);
    while (!live->ending) {
        uint64_t start = clock_now();
        bool is_new = drawn != live->rows && !live->spoilt;

        if (start < due) {
            condition_wait_until(&live->ended, &live->lock, due);
            continue;
        }
        if (is_new) {
            frame_release(&frame);
            frame = draw_frame(live, false);
            drawn = live->rows;
        }
        pthread_mutex_unlock(&live->lock);
        if (!live->run->weir->cancelled)
            show_frame(live->run->root, &frame, is_new, false);
        pthread_mutex_lock(&live->lock);
        due = clock_now() + max_size(TICK_MS * MILLISECOND, REST_FACTOR * (clock_now() - start));
    }
    pthread_mutex_unlock(&live->lock);
    frame_release(&frame);
    return NULL;
}

/* The wrapper */

static void silence_progress(struct run *root, bool silent)
{
    pthread_mutex_lock(&root->speaking);
    root->progress.silent = silent;
    pthread_mutex_unlock(&root->speaking);
}

static bool wrapper_open(struct step *step, struct error *err)
{
    struct live *live = LIVE_OF(step, wrapper);

    if (live->sink->open && !live->sink->open(step, err))
        return false;
    live->step = step;
    silence_progress(live->run->root, true);
    live->running = thread_start(&live->thread, show_frames, live, err);
    return live->running;
}

static enum flow wrapper_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct live *live = LIVE_OF(step, wrapper);
    size_t count = batch->count;

    pthread_mutex_lock(&live->lock);

    enum flow flow = live->sink->push(step, worker, batch);

    live->rows += flow == FLOW_FAILED ? 0 : count;
    live->spoilt |= flow == FLOW_FAILED && worker->error.kind != ERROR_INTERRUPTED;
    pthread_mutex_unlock(&live->lock);
    return flow;
}

static void stop_frames(struct live *live)
{
    pthread_mutex_lock(&live->lock);
    live->ending = true;
    pthread_cond_signal(&live->ended);
    pthread_mutex_unlock(&live->lock);
    pthread_join(live->thread, NULL);
    live->running = false;
}

/* The input has ended after all, as after a `take`, so the result is shown in the usual way. */
static bool wrapper_finish(struct step *step, struct error *err)
{
    struct live *live = LIVE_OF(step, wrapper);

    stop_frames(live);
    silence_progress(live->run->root, false);
    return live->sink->finish(step, err);
}

/* After an interrupt, or a failure before the sink, the last frame stays on the screen. */
static void wrapper_close(struct step *step)
{
    struct live *live = LIVE_OF(step, wrapper);
    bool unfinished = live->running;

    if (unfinished)
        stop_frames(live);
    if (unfinished && !live->spoilt) {
        struct frame frame = draw_frame(live, true);

        show_frame(live->run->root, &frame, true, true);
        frame_release(&frame);
    }
    if (live->sink->close)
        live->sink->close(step);
}

/* Choosing and rewriting the plan */

/* The first sink that a followed file feeds, or NULL. */
static const struct node *first_sink(const struct node *plan)
{
    const struct node *sink = NULL;

    for (; plan && plan->type != &follow_node; plan = plan->input)
        if (plan->type->is_sink || plan->type->is_blocking)
            sink = plan;
    return plan ? sink : NULL;
}

/* Whether the stages after the sink can be run again and again, with no effect. */
static bool may_repeat(const struct run *run, const struct node *plan, const struct node *sink)
{
    for (const struct stage *stage = run->progress.shown->first; stage; stage = stage->next)
        if (stage->at.end >= sink->at.end && stage->effects & ~EFFECT_RANDOM)
            return false;
    for (; plan != sink; plan = plan->input)
        if (plan->side && plan->side->effects & ~EFFECT_RANDOM)
            return false;
    return true;
}

/* Copy a plan down to its sink, which takes another type. NULL where memory runs out. */
static const struct node *copy_plan(struct binder *binder, const struct node *plan,
                                    const struct node *sink, const struct node_type *type)
{
    bool for_frames = !type->is_sink;

    if (for_frames && is_recording(plan))
        return copy_plan(binder, plan->input, sink, type);

    struct node *copy = BINDER_NEW(binder, struct node);

    if (!copy)
        return NULL;
    *copy = *plan;
    if (plan == sink) {
        copy->type = type;
        copy->input = for_frames ? NULL : sink->input;
        return copy;
    }
    copy->input = copy_plan(binder, plan->input, sink, type);
    return copy->input ? copy : NULL;
}

bool live_attach(struct run *run, struct binder *binder, const struct node **plan)
{
    const struct node *sink = run->progress.shown ? first_sink(*plan) : NULL;

    if (!sink ||
        (sink->type != &group_node && sink->type != &count_node && sink->type != &plot_node) ||
        !may_repeat(run, *plan, sink))
        return true;

    struct live *live = BINDER_NEW(binder, struct live);

    if (!live)
        return false;
    *live = (struct live){ *sink->type,
                           { sink->type->name, .finish = drive_so_far },
                           sink->type,
                           .run = run,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .ended = PTHREAD_COND_INITIALIZER };
    live->wrapper.ordered = true;
    live->wrapper.open = wrapper_open;
    live->wrapper.push = wrapper_push;
    live->wrapper.finish = wrapper_finish;
    live->wrapper.close = wrapper_close;
    live->frame_plan = copy_plan(binder, *plan, sink, &live->source);
    *plan = live->frame_plan ? copy_plan(binder, *plan, sink, &live->wrapper) : NULL;
    return *plan;
}
