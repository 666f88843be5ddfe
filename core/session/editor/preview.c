/*
 * A preview is the spell up to the cursor, run with its effects forbidden and a deadline at which
 * its sources end. If that cut it short, it is run again with a later one.
 */
#include "lang/verbs/plot.h"
#include "session/editor/ranks.h"
#include "session/editor/typed.h"
#include "view/table.h"
#include "view/text.h"

#include <stdio.h>

enum {
    FIRST_MS = 15,
    FIRST_CODE_MS = 400, /* an interpreter must start, and a command is best not run often */
    GROWTH = 5,
    BLIND_MS = 2000, /* input of unknown size may be endless, so it is not read for longer */
    COUNTING_MS = 250,
    COUNTED_BYTES = 256 << 20, /* the rows of more input would not be counted in that time */
    SMALL_BYTES = 1 << 20,     /* of input whose rows are worth counting on a busy machine too */
};

struct previewing {
    struct weir *weir;
    const struct weir_preview *request;
    size_t stages; /* to run; SIZE_MAX until they have been chosen */
    unsigned forbidden;
    struct weir_view view;
    char halt[1400]; /* why there are no more stages than that, or empty */

    /* Of the next attempt. */
    uint64_t nanoseconds;
    bool counting;
};

static const struct stage *nth_stage(const struct spell *spell, size_t nth)
{
    const struct stage *stage = spell->first;

    while (stage && nth--)
        stage = stage->next;
    return stage;
}

/* The stages that end by an offset in the source. */
static size_t stages_before(const struct typed *typed, size_t offset)
{
    size_t count = 0;

    for (const struct stage *stage = typed->spell->first; stage && stage->at.end <= offset;
         stage = stage->next)
        count++;
    return count;
}

/* Stop at a stage that has effects. */
static void halt_on_effects(struct previewing *previewing, const struct stage *stage, size_t nth,
                            unsigned effects)
{
    const char *reason = effects & EFFECT_WRITES    ? "writes"
                         : effects & EFFECT_COMMAND ? "runs a command"
                         : effects & EFFECT_CODE    ? "runs code"
                                                    : "reads a URL, a server or a pipe";
    struct buf label = { 0 };

    text_show(&label, stage->op->verb ? str_of(stage->op->name) : stage->text, 20);
    snprintf(previewing->halt, sizeof previewing->halt, "stopped before %.*s, which %s",
             STR_ARG(buf_str(&label)), reason);
    buf_release(&label);
    weir_hide_secrets(previewing->halt);
    previewing->stages = nth;
    previewing->view.broken = false;
    previewing->view.approvable = effects && !(effects & EFFECT_WRITES);
}

/* Stop at a fault. Where there is no error, a word is only half typed. */
static void halt_on_fault(struct previewing *previewing, const struct typed *typed, size_t nth,
                          const struct error *err)
{
    const struct stage *last = nth ? nth_stage(typed->spell, nth - 1) : NULL;

    previewing->halt[0] = '\0';
    if (err)
        snprintf(previewing->halt, sizeof previewing->halt, "%s%s%s", err->message,
                 *err->hint ? " · " : "", err->hint);
    previewing->stages = nth;
    previewing->view.broken = true;
    previewing->view.approvable = false;
    previewing->view.sound_bytes =
        last ? run_cell_offset(&typed->run, last->at.end) : typed->statement.start;
}

/* Whether the cell, up to the end of a stage, is as it was when the user let its code run. */
static bool is_approved(const struct previewing *previewing, const struct typed *typed,
                        const struct stage *stage)
{
    const char *approved = previewing->request->approved, *cell = typed->cell.bytes;
    size_t end = run_cell_offset(&typed->run, stage->at.end);

    return approved && !strncmp(approved, cell, end) &&
           (!approved[end] || is_space(approved[end]) || approved[end] == cell[end]);
}

static void stop_before_effects(struct previewing *previewing, const struct typed *typed)
{
    const struct stage *stage = typed->spell->first;

    for (size_t nth = 0; nth < previewing->stages; nth++, stage = stage->next) {
        /* The stages of the last result have run, and kept rows stand in for those with effects. */
        if (stage->at.end <= typed->run.prefix || stage->effects == EFFECT_RANDOM)
            continue;
        if (is_approved(previewing, typed, stage))
            previewing->forbidden &=
                nth + 1 == previewing->stages ? EFFECT_WRITES : EFFECT_WRITES | ~stage->effects;
        else if (stage->effects)
            halt_on_effects(previewing, stage, nth, stage->effects);
        if (stage->effects & EFFECT_WRITES)
            halt_on_effects(previewing, stage, nth, stage->effects);
        if (stage->effects && nth < previewing->stages)
            previewing->nanoseconds = FIRST_CODE_MS * MILLISECOND;
    }
}

/* Where the outermost stage that did not parse starts. */
static size_t fault_start(const struct typed *typed)
{
    size_t blamed = typed->error.at.start, sound = stages_before(typed, blamed);
    struct span word = { (uint32_t)blamed };

    for (size_t i = 0; i < typed->token_marks.count; i++)
        if (typed->token_marks.marks[i].kind == MARK_START &&
            typed->token_marks.marks[i].spell == typed->spell)
            word = typed->token_marks.marks[i].at;
    /* The last word that starts a stage is valid where a stray bracket or quote comes after it. */
    if (word.end < blamed && sound && nth_stage(typed->spell, sound - 1)->at.start >= word.start)
        return blamed;
    return word.start;
}

static void choose_stages(struct previewing *previewing, struct typed *typed)
{
    size_t cursor = typed_source_offset(typed, previewing->request->cursor);
    const struct mark *half = typed_half_word(typed, cursor);
    const struct stage *stage = typed->spell->first;
    size_t fault = typed->parsed ? SIZE_MAX : fault_start(typed);

    for (previewing->stages = 0;
         stage && stage->at.start < fault && (stage->at.start <= cursor || !previewing->stages);
         stage = stage->next)
        previewing->stages++;
    if (half)
        halt_on_fault(previewing, typed, stages_before(typed, min_size(half->at.start, fault)),
                      NULL);
    else if (fault <= cursor || (!typed->parsed && !previewing->stages))
        halt_on_fault(previewing, typed, previewing->stages, &typed->error);
    stop_before_effects(previewing, typed);
}

/* Find the first forbidden effect that only binding reveals, such as that a file is a pipe. */
static const struct rel *first_forbidden(const struct rel *node, unsigned forbidden)
{
    const struct rel *first = NULL;

    for (; node; node = node->input)
        if (node->effects & forbidden)
            first = node;
    return first;
}

/* Go back to before the stage that failed. */
static void retreat(struct previewing *previewing, const struct typed *typed,
                    const struct binder *binder)
{
    const struct rel *culprit = first_forbidden(binder->head, previewing->forbidden);
    struct span at = culprit ? culprit->at : typed->error.at;
    size_t nth = previewing->stages - 1;

    nth = at.end ? min_size(nth, stages_before(typed, at.start)) : nth;
    if (culprit || typed->run.binding.withheld)
        halt_on_effects(previewing, nth_stage(typed->spell, nth), nth,
                        culprit ? culprit->effects & previewing->forbidden : EFFECT_OUTSIDE);
    else
        halt_on_fault(previewing, typed, nth, &typed->error);
}

static void add_share_read(const struct context *context, struct buf *out)
{
    uint64_t read = context->bytes_read, all = context->bytes_to_read;
    double percent = all ? 100.0 * (double)read / (double)all : 100;

    if (context->partial && percent < 100) {
        buf_printf(out, percent < 0.1 ? "partial: <0.1%% of " : "partial: %.*f%% of ", percent < 10,
                   percent < 10 ? percent : (int)percent);
        text_size(out, all);
        buf_add_text(out, " read");
    } else if (context->partial) {
        buf_add_text(out, "partial");
    }
}

static void add_extent(const struct context *context, const struct sample *sample, struct buf *out)
{
    add_share_read(context, out);
    buf_add_text(out, context->partial ? " · " : "");
    buf_add_text(out, sample->cut_short ? "first " : "");
    text_counted(out, sample->cut_short ? sample->count : sample->total, "row");
}

static void show(struct previewing *previewing, const struct run *run, const struct sample *sample,
                 const unsigned char *ranks)
{
    struct weir_screen screen = previewing->request->screen;
    struct table table = { screen.columns, screen.colour, .ranks = ranks };
    struct buf rows = { 0 }, line = { 0 }, status = { 0 };

    buf_add_text(&line, previewing->halt);
    if (sample)
        table_print(&table, sample, 0, sample->count, &rows);
    if (sample && !previewing->view.broken && (!line.len || run->context.partial)) {
        buf_add_text(&line, line.len ? " · " : "");
        add_extent(&run->context, sample, &line);
        if (run->stale)
            buf_printf(&line, " · %s", run->stale);
        buf_add_text(&line, table.hidden ? " · " : "");
        if (table.hidden)
            table_name_hidden(&table, sample, &line);
    }
    text_show(&status, buf_str(&line), SIZE_MAX);
    previewing->view.partial = sample && run->context.partial;
    previewing->view.rows = rows.len ? buf_text(&rows) : NULL;
    previewing->view.status = status.len ? buf_text(&status) : NULL;
    previewing->request->show(previewing->request->user, &previewing->view);
    table_release(&table);
    buf_release(&rows);
    buf_release(&line);
    buf_release(&status);
}

static void show_plot(struct previewing *previewing, const struct run *run,
                      const struct drawing *drawing)
{
    struct buf line = { 0 }, status = { 0 };

    buf_add_text(&line, previewing->halt);
    buf_add_text(&line, line.len && run->context.partial ? " · " : "");
    add_share_read(&run->context, &line);
    if (run->stale)
        buf_printf(&line, "%s%s", line.len ? " · " : "", run->stale);
    text_show(&status, buf_str(&line), SIZE_MAX);
    previewing->view.partial = run->context.partial;
    previewing->view.rows = drawing->text.bytes;
    previewing->view.status = status.len ? buf_text(&status) : NULL;
    previewing->request->show(previewing->request->user, &previewing->view);
    buf_release(&line);
    buf_release(&status);
}

/* Run the plan so far, and show its plot or its first rows. */
static bool run_and_show(struct previewing *previewing, struct typed *typed, struct binder *binder,
                         struct sample *sample)
{
    struct weir_screen screen = previewing->request->screen;
    const struct rel *plan = binder->head;
    struct run *run = &typed->run;

    if (is_plot(plan)) {
        const struct drawing *drawing = bind_drawing(
            binder, (struct text_room){ screen.columns, screen.rows, screen.colour }, false);

        if (!drawing || !typed_sample(binder, sample, 0, true))
            return false;
        show_plot(previewing, run, drawing);
        return true;
    }
    if (!typed_sample(binder, sample, max_size(screen.rows, 3) - 2, previewing->counting))
        return false;

    const struct stage *stage = nth_stage(typed->spell, previewing->stages - 1);

    if (!(previewing->counting && run->context.partial))
        show(previewing, run, sample, rank_columns(&run->arena, sample, plan, stage));
    return true;
}

/* Whether another attempt could show more; if so, set it up. */
static bool look_further(struct previewing *previewing, const struct context *context,
                         const struct sample *sample)
{
    uint64_t read = context->bytes_read, all = context->bytes_to_read;
    bool quick = previewing->nanoseconds == FIRST_MS * MILLISECOND;

    if (previewing->counting || previewing->view.broken)
        return false;
    if (!context->partial) {
        previewing->counting = true;
        previewing->nanoseconds =
            (all && all <= SMALL_BYTES ? BLIND_MS : COUNTING_MS) * MILLISECOND;
        return sample->cut_short && all <= COUNTED_BYTES &&
               (quick || previewing->forbidden == EVERY_EFFECT);
    }
    previewing->nanoseconds *= GROWTH;
    /* Where the next attempt would nearly reach the limit, it goes all the way instead. */
    if (read < all && read * GROWTH * 2 >= all)
        previewing->nanoseconds *= GROWTH;
    return read < all || previewing->nanoseconds <= BLIND_MS * MILLISECOND;
}

/* Whether to try again. */
static bool attempt(struct previewing *previewing, struct typed *typed)
{
    struct run *run = &typed->run;
    struct sample sample = { 0 };
    struct binder binder = { 0 };
    bool bound, again;

    /* The stages of a def have no rows until they are used. */
    if (typed->statement.kind == STATEMENT_DEF || (!typed->spell && !typed->error.kind))
        previewing->stages = 0;
    else if (!typed->spell)
        halt_on_fault(previewing, typed, 0, &typed->error);
    else if (previewing->stages == SIZE_MAX)
        choose_stages(previewing, typed);
    if (!previewing->stages) {
        show(previewing, run, NULL, NULL);
        return false;
    }
    run->binding.forbidden = previewing->forbidden;
    bound = typed_bind(typed, &binder, typed->spell, previewing->stages, previewing->nanoseconds);

    bool plots = bound && is_plot(binder.head);

    if (bound && !first_forbidden(binder.head, previewing->forbidden) &&
        run_and_show(previewing, typed, &binder, &sample)) {
        again = look_further(previewing, &run->context, &sample);
    } else if ((!bound || plots) && run->context.partial &&
               look_further(previewing, &run->context, &sample)) {
        again = true; /* a missing column, or something to plot, may be in what has not been read */
    } else {
        again = typed->error.kind != ERROR_INTERRUPTED;
        previewing->counting = false;
        retreat(previewing, typed, &binder);
    }
    sample_release(&sample);
    return again;
}

void weir_preview(struct weir *weir, const struct weir_preview *preview)
{
    struct previewing previewing = { weir, preview, SIZE_MAX, EVERY_EFFECT,
                                     .nanoseconds = FIRST_MS * MILLISECOND };

    for (bool again = true; again && !weir->cancelled;) {
        struct typed typed;

        again = typed_open_at(&typed, weir, preview->cell, preview->cursor) &&
                attempt(&previewing, &typed);
        typed_close(&typed);
    }
}
