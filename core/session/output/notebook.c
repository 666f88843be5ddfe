#include "session/output/notebook.h"

#include "engine/drive.h"
#include "io/typed/typed.h"
#include "session/session.h"
#include "view/html.h"
#include "view/table.h"
#include "view/text.h"

#include <errno.h>

enum { NOTEBOOK_ROWS = 100, ARROW_ROWS_SHOWN = 20, KEY_ROWS = 20000 };

/* Rows that are not shown are counted for this long, as they may be endless. */
#define COUNTING_NANOSECONDS UINT64_C(3000000000)

struct twins {
    struct buf text, html;
    const struct weir_table *table;
};

static void add_aside(struct twins *twins, struct str line)
{
    text_show(&twins->text, line, SIZE_MAX);
    buf_add_byte(&twins->text, '\n');
    html_aside(&twins->html, line);
}

static void add_rows(struct twins *twins, const struct run *run, const struct sample *sample)
{
    struct table table = { run->output->screen.columns };

    table_print(&table, sample, 0, sample->count, &twins->text);
    if (table.hidden) {
        table_name_hidden(&table, sample, &twins->text);
        buf_add_byte(&twins->text, '\n');
    }
    table_release(&table);
    html_table(&twins->html, sample);
}

/* With `speaking` held. False where memory ran out. */
static bool display(const struct run *run, struct twins *twins, bool provisional)
{
    twins->text.len -= twins->text.len > 0; /* the last newline */

    struct weir_display shown = { buf_text(&twins->text), buf_text(&twins->html),
                                  .provisional = provisional, .table = twins->table };
    bool ok = shown.text && shown.html;

    if (ok)
        progress_display(run->root, &shown);
    buf_release(&twins->text);
    buf_release(&twins->html);
    return ok;
}

void notebook_report(struct run *root, double share, struct str summary)
{
    const struct sample *early = root->progress.early_rows;
    struct twins twins = { 0 };

    if (early && early->count)
        add_rows(&twins, root, early);
    if (share >= 0)
        buf_printf(&twins.html, "<progress value=\"%d\" max=\"100\"></progress>\n",
                   (int)(100 * share));
    add_aside(&twins, summary);
    display(root, &twins, true);
}

struct gathering {
    struct run *run;
    struct sample sample;
    bool may_stop; /* no program would be cut short */
    uint64_t filled;
};

static enum flow gather(void *arg, struct worker *worker, struct batch *batch)
{
    struct gathering *gathering = arg;
    struct run *root = gathering->run->root;

    pthread_mutex_lock(&root->speaking);

    bool ok = sample_add(&gathering->sample, batch);

    pthread_mutex_unlock(&root->speaking);
    if (!ok || !gathering->may_stop || !sample_is_full(&gathering->sample))
        return flow_if_memory(worker, ok);
    if (!gathering->filled)
        gathering->filled = clock_now();
    gathering->sample.cut_short = clock_now() - gathering->filled > COUNTING_NANOSECONDS;
    return gathering->sample.cut_short ? FLOW_DONE : FLOW_MORE;
}

#define CONTINUES "continues cell [%u]"

static bool continues_cell(const struct run *run)
{
    return run->continues && run->weir->last.inherited;
}

bool notebook_tell_continued(struct run *run)
{
    if (!continues_cell(run))
        return true;

    struct str line = arena_printf(&run->arena, CONTINUES "\n", run->weir->last.cell_number);

    return line.bytes ? result_write(run, line) : error_memory(run->error);
}

static void add_remark(struct buf *line, const struct run *run)
{
    text_duration(line, clock_now() - run->root->progress.start);
    if (continues_cell(run))
        buf_printf(line, " · " CONTINUES, run->weir->last.cell_number);
    if (run->reused)
        buf_printf(line, " · %s", run->reused);
}

static void add_footer(struct twins *twins, const struct run *run, const struct sample *sample,
                       const char *remark)
{
    struct buf line = { 0 };

    if (!result_add_saved(run, &line)) {
        if (sample->count < sample->total || sample->cut_short)
            buf_printf(&line, "the first %zu of %s", sample->count,
                       sample->cut_short ? "at least " : "");
        text_counted(&line, sample->total, "row");
    }
    buf_printf(&line, " · %s", remark);
    if (sample->keyed && sample->total > KEY_ROWS)
        buf_add_text(&line, " · rows past 20,000 may have other keys");
    if (sample->count < sample->total && !run->saving && !run->output->write_arrow)
        buf_add_text(&line, " · .more shows the next");
    add_aside(twins, buf_str(&line));
    twins->text.failed |= line.failed;
    buf_release(&line);
}

static void set_early_rows(struct run *run, const struct sample *sample)
{
    pthread_mutex_lock(&run->root->speaking);
    run->root->progress.early_rows = sample;
    pthread_mutex_unlock(&run->root->speaking);
}

static bool show_twins(struct run *run, struct twins *twins)
{
    pthread_mutex_lock(&run->root->speaking);

    bool ok = display(run, twins, false);

    pthread_mutex_unlock(&run->root->speaking);
    return ok || error_memory(run->error);
}

static bool show_titled(struct run *run, const struct sample *sample, const char *title)
{
    struct twins twins = { 0 };

    add_aside(&twins, str_of(title));
    add_rows(&twins, run, sample);
    return show_twins(run, &twins);
}

static bool show_result(struct run *run, const struct sample *sample, uint64_t window)
{
    struct buf remark = { 0 };

    add_remark(&remark, run);

    struct weir_table table = { window, sample->total, !sample->cut_short, sample->width,
                                buf_text(&remark) };
    bool is_plain = run->saving || (!sample->names && sample->total <= 1); /* a path, or a value */
    struct twins twins = { .table = is_plain ? NULL : &table, .text.failed = !table.remark };

    add_rows(&twins, run, sample);
    add_footer(&twins, run, sample, table.remark ? table.remark : "");

    bool ok = show_twins(run, &twins);

    buf_release(&remark);
    return ok;
}

bool notebook_show_more(struct run *run)
{
    struct result_window *window = window_next_page(run, NOTEBOOK_ROWS);
    struct twins twins = { 0 };
    struct buf line = { 0 };

    if (!window)
        return false;

    const struct sample *sample = &window->sample;

    text_count(&line, window->shown + 1);
    buf_add_text(&line, "–");
    window->shown += sample->count;
    text_count(&line, window->shown);
    buf_add_text(&line, sample->cut_short ? " of at least " : " of ");
    text_counted(&line, sample->total, "row");
    buf_add_text(&line, window->shown < sample->total ? " · .more shows the next" : "");
    add_rows(&twins, run, sample);
    add_aside(&twins, buf_str(&line));
    twins.text.failed |= line.failed;
    buf_release(&line);
    return show_twins(run, &twins);
}

static bool show_table(struct run *run, struct binder *binder, const char *title)
{
    struct gathering gathering = {
        run, .may_stop = binder->head && !(binder->head->effects & (EFFECT_COMMAND | EFFECT_CODE))
    };
    uint64_t window = 0;
    bool ok = (sample_start(&gathering.sample, binder_schema(binder), NOTEBOOK_ROWS) &&
               sample_note_computed(&gathering.sample, binder->head)) ||
              error_memory(run->error);

    gathering.sample.key_limit = KEY_ROWS;
    set_early_rows(run, &gathering.sample);
    ok = ok && window_visit_result(run, binder, gather, &gathering, &window);
    set_early_rows(run, NULL);
    window_set_shown(run->weir, window, gathering.sample.count);
    if (ok)
        ok = title ? show_titled(run, &gathering.sample, title)
                   : show_result(run, &gathering.sample, window);
    sample_release(&gathering.sample);
    return ok;
}

/* A result that is also wanted whole, as Arrow */

static enum flow sample_push(struct step *step, struct worker *worker, struct batch *batch)
{
    return flow_if_memory(worker, sample_add((struct sample *)step->params, batch));
}

static const struct node_type sample_node = {
    .name = "keep the first rows",
    .ordered = true,
    .push = sample_push,
};

static enum flow write_arrow(void *arg, struct worker *worker, struct batch *batch)
{
    struct run *run = arg;
    struct str bytes = batch_text(batch);

    pthread_mutex_lock(&run->root->speaking);
    errno = run->output->write_arrow(run->output->user, bytes.bytes, bytes.len);

    bool ok = !errno || error_errno(&worker->error, "cannot write the output");

    pthread_mutex_unlock(&run->root->speaking);
    return flow_of(ok);
}

/* Where the guess turns out wrong, no display claims the stream, which is thus void. */
static bool send_arrow(struct run *run, struct binder *binder, const struct guess *guess)
{
    struct sample sample = { 0 };
    bool ok = (sample_start(&sample, binder_schema(binder), ARROW_ROWS_SHOWN) ||
               error_memory(run->error)) &&
              bind_step(binder, &sample_node, &sample) &&
              bind_encoding_as(binder, &arrow_stream_encoder, &guess->table);

    if (ok)
        run->output->write_arrow(run->output->user, NULL, 0);
    ok = ok && run_visit(run, binder, true, write_arrow, run) &&
         (guess->is_wrong || show_result(run, &sample, 0));
    sample_release(&sample);
    return ok;
}

static bool show_with_arrow(struct run *run, struct binder *binder)
{
    struct guess guess, known = { 0 };
    struct binder attempt = *binder;

    if (types_can_be_guessed(binder->head)) {
        if (!bind_guess(&attempt, &guess) || !send_arrow(run, &attempt, &guess))
            return false;
        if (!guess.is_wrong)
            return true;
    }
    return binder_may_await(binder, binder->head) && bind_as_typed(binder, &known.table) &&
           bind_categories(binder, &known.table) && send_arrow(run, binder, &known);
}

bool notebook_show(struct run *run, struct binder *binder, const char *title)
{
    if (run->output->write_arrow && !title && !run->saving)
        return show_with_arrow(run, binder);
    return bind_as_rows(binder) && show_table(run, binder, title);
}
