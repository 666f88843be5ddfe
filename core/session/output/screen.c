#include "session/output/screen.h"

#include "engine/drive.h"
#include "session/output/notebook.h"
#include "session/session.h"
#include "view/table.h"
#include "view/text.h"

enum {
    SAMPLE_ROWS = 10000, /* of a result that is paged, before its spell may be stopped */
    BLOCK_ROWS = 1000,   /* that are laid out together, where all of a result is printed */
    FOOTER_ROWS = 2,
    HOLD_MS = 200,     /* rows wait this long for others to be aligned with */
    COUNTING_MS = 500, /* rows past those are counted for this long: they may be endless */
    TRICKLE_MS = 50,   /* between batches, of a source that is being followed */
};

struct showing {
    struct run *run;
    struct sample *sample;
    struct table table;
    size_t next;     /* of the sample's rows, the first that has not been printed */
    size_t room;     /* lines left on the screen; SIZE_MAX where all rows are printed */
    bool live;       /* rows come when another program or a growing file gives them */
    uint64_t passed; /* rows of the result that came before the sample's */
    uint64_t start, last_batch, filled; /* by clock_now() */
};

static struct showing showing_of(struct run *run, struct sample *sample, bool paged)
{
    struct weir_screen screen = run->output->screen;

    return (struct showing){
        .run = run,
        .sample = sample,
        .table = { screen.columns, screen.colour },
        .room = paged ? max_size(screen.rows, FOOTER_ROWS + 3) - FOOTER_ROWS : SIZE_MAX,
        .start = clock_now(),
    };
}

static enum flow send(struct run *run, struct buf *text, struct error *err)
{
    enum flow flow =
        text->failed ? flow_of(error_memory(err)) : result_send(run, buf_str(text), err);

    buf_release(text);
    return flow;
}

/* Lines of one field have nothing to line up with, so they wrap rather than lose their ends. */
static void add_lines(struct showing *showing, struct buf *out)
{
    size_t columns = showing->table.columns;
    bool bounded = columns && showing->room != SIZE_MAX;

    for (size_t first = showing->next; showing->next < showing->sample->count; showing->next++) {
        struct str line = value_str(sample_cell(showing->sample, showing->next, 0));
        size_t most = bounded ? showing->room * columns : SIZE_MAX;
        size_t height =
            bounded ? (max_size(text_show(NULL, line, most + 1), 1) - 1) / columns + 1 : 1;

        if (!showing->room || (height > showing->room && showing->next > first)) {
            showing->room = 0;
            break;
        }
        text_show(out, line, most);
        buf_add_byte(out, '\n');
        if (showing->room != SIZE_MAX)
            showing->room -= min_size(height, showing->room);
    }
}

/* Append the rows that wait, as far as there is room. */
static void add_rows(struct showing *showing, struct buf *out)
{
    const struct sample *sample = showing->sample;
    size_t header = showing->table.width ? 0 : table_header_rows(sample);
    size_t room = showing->room - min_size(showing->room, header);
    size_t count = min_size(sample->count - showing->next, room);

    if (!table_header_rows(sample)) {
        add_lines(showing, out);
    } else if (count || header) {
        table_print(&showing->table, sample, showing->next, count, out);
        showing->next += count;
        showing->room = showing->room == SIZE_MAX ? SIZE_MAX : room - count;
    }
}

static void forget_rows(struct showing *showing)
{
    sample_forget_rows(showing->sample);
    showing->passed = showing->sample->total;
    showing->next = 0;
}

/*
 * The screen is full, and rows still arrive slowly, as from `open --follow`: print each from now
 * on.
 */
static void follow(struct showing *showing, struct buf *out)
{
    uint64_t unseen = showing->sample->total - showing->next;

    if (unseen) {
        buf_add_text(out, "⋮ ");
        text_counted(out, unseen, "row");
        buf_add_byte(out, '\n');
    }
    forget_rows(showing);
    showing->sample->limit = showing->room = SIZE_MAX;
}

static enum flow show_batch(void *arg, struct worker *worker, struct batch *batch)
{
    struct showing *showing = arg;
    struct sample *sample = showing->sample;
    uint64_t now = clock_now();
    struct buf text = { 0 };
    enum flow flow;

    if (showing->live && !showing->room && batch->count <= showing->run->output->screen.rows &&
        now - showing->last_batch >= TRICKLE_MS * MILLISECOND)
        follow(showing, &text);
    showing->last_batch = now;
    text.failed |= !sample_add(sample, batch);
    if (sample->count - showing->next >= min_size(showing->room, BLOCK_ROWS) || showing->live ||
        now - showing->start >= HOLD_MS * MILLISECOND) {
        add_rows(showing, &text);
        if (showing->room == SIZE_MAX)
            forget_rows(showing);
    }
    flow = send(showing->run, &text, &worker->error);

    if (!sample_is_full(sample) || !showing->filled)
        showing->filled = sample_is_full(sample) ? now : 0;
    if (flow != FLOW_MORE || !showing->filled || now - showing->filled < COUNTING_MS * MILLISECOND)
        return flow;
    sample->cut_short = true;
    return FLOW_DONE;
}

static void add_quiet_line(const struct showing *showing, struct buf *line, struct buf *out)
{
    const struct table *table = &showing->table;

    text_set_style(out, table->colour, TEXT_DIM);
    text_show(out, buf_str(line), table->columns ? table->columns : SIZE_MAX);
    text_set_style(out, table->colour, TEXT_PLAIN);
    buf_add_byte(out, '\n');
    out->failed |= line->failed;
    buf_release(line);
}

static void add_hidden_columns(const struct showing *showing, struct buf *out)
{
    struct buf line = { 0 };

    if (showing->table.hidden) {
        table_name_hidden(&showing->table, showing->sample, &line);
        add_quiet_line(showing, &line, out);
    }
}

static void add_footer(const struct showing *showing, size_t first, struct buf *out)
{
    const struct sample *sample = showing->sample;
    bool whole = !first && showing->passed + showing->next == sample->total && !sample->cut_short;
    struct buf line = { 0 };

    if (!whole) {
        text_count(&line, first + 1);
        buf_add_text(&line, "–");
        text_count(&line, first + showing->next);
        buf_add_text(&line, sample->cut_short ? " of at least " : " of ");
    }
    if (showing->next < sample->total || !result_add_saved(showing->run, &line))
        text_counted(&line, sample->total, "row");
    if (!first) {
        buf_add_text(&line, " · ");
        text_duration(&line, sample->nanoseconds);
    }
    if (showing->run->reused)
        buf_printf(&line, " · %s", showing->run->reused);
    if (showing->passed + showing->next < sample->total)
        buf_add_text(&line, " · .more shows more");
    add_quiet_line(showing, &line, out);
}

static enum flow show_lines(void *arg, struct worker *worker, struct batch *batch)
{
    struct str lines = batch_text(batch);
    struct buf text = { .failed = !lines.bytes };

    if (lines.bytes)
        text_show_lines(&text, lines);
    return send(arg, &text, &worker->error);
}

bool screen_show_title(struct run *run, const char *title)
{
    struct buf text = { 0 };

    text_set_style(&text, run->output->screen.colour, TEXT_BOLD);
    text_show(&text, str_of(title), SIZE_MAX);
    text_set_style(&text, run->output->screen.colour, TEXT_PLAIN);
    buf_add_byte(&text, '\n');
    return send(run, &text, run->error) != FLOW_FAILED;
}

static bool show_table(struct run *run, struct binder *binder, struct sample *sample, bool paged)
{
    struct showing showing = showing_of(run, sample, paged);
    uint64_t window = 0;
    struct buf text = { 0 };
    bool ok = (sample_start(sample, binder_schema(binder), paged ? SAMPLE_ROWS : SIZE_MAX) &&
               sample_note_computed(sample, binder->head)) ||
              error_memory(run->error);

    showing.live = binder->head && binder->head->effects & (EFFECT_COMMAND | EFFECT_OUTSIDE);
    ok = ok && (paged ? window_visit_result(run, binder, show_batch, &showing, &window)
                      : run_visit(run, binder, true, show_batch, &showing));
    sample->cut_short |= !ok;
    sample->nanoseconds = clock_now() - run->root->progress.start;
    if (ok) {
        add_rows(&showing, &text);
        add_hidden_columns(&showing, &text);
        if (paged)
            add_footer(&showing, 0, &text);
        ok = send(run, &text, run->error) != FLOW_FAILED;
    }
    window_set_shown(run->weir, window, showing.passed + showing.next);
    table_release(&showing.table);
    return ok;
}

bool screen_show(struct run *run, struct binder *binder, const char *title)
{
    struct sample sample = { 0 };
    struct weir_screen screen = run->output->screen;
    bool paged = screen.rows && !title, ok;

    if (!bind_as_rows(binder) || (title && !screen_show_title(run, title)))
        return false;
    if (!screen.rows && binder_schema(binder)->shape == SHAPE_LINES)
        ok = run_visit(run, binder, true, show_lines, run);
    else
        ok = show_table(run, binder, &sample, paged);
    sample_release(&sample);
    return ok;
}

bool command_more(struct run *run, UNUSED const struct word *unused)
{
    if (run->output->medium == WEIR_NOTEBOOK)
        return notebook_show_more(run);

    struct result_window *window = window_next_page(run, max_size(run->output->screen.rows, 3));

    if (!window)
        return false;

    struct showing showing = showing_of(run, &window->sample, true);
    struct buf text = { 0 };

    showing.passed = window->shown;
    add_rows(&showing, &text);
    add_hidden_columns(&showing, &text);
    add_footer(&showing, window->shown, &text);
    window->shown += showing.next;
    table_release(&showing.table);
    return send(run, &text, run->error) != FLOW_FAILED;
}
