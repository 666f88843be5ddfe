/* Reading some rows and columns of a window, as text that is fit to show. */
#include "session/session.h"
#include "view/figures.h"
#include "view/text.h"

enum { SHOWN_CELLS = 300 };

/* Move text into the session's answers, and empty the buffer for the next. */
static const char *take(struct weir *weir, struct buf *text)
{
    const char *kept = arena_str(&weir->answers, buf_str(text)).bytes;

    text->failed |= !kept;
    text->len = 0;
    return kept;
}

static const char *one_line(struct weir *weir, struct str text, size_t room, struct buf *scratch)
{
    text_show(scratch, text, room);
    return take(weir, scratch);
}

static struct weir_value value_of(const struct result_window *window, struct value cell, bool whole,
                                  struct buf *scratch)
{
    struct number_text room;
    struct str text = figure_text(cell, &room);
    struct weir_value value = { one_line(window->weir, text, SHOWN_CELLS, scratch),
                                .tail = (unsigned)figure_tail(cell, text),
                                .nil = window->sample.names && value_is_nil(cell) };

    if (whole) {
        text_show_lines(scratch, value_str(cell));
        value.whole = take(window->weir, scratch);
    }
    return value;
}

static void fill_cells(const struct result_window *window, const struct weir_range *range,
                       struct weir_page *page, struct buf *scratch)
{
    const struct sample *sample = &window->sample;
    struct arena *answers = &window->weir->answers;

    page->rows = sample->count;
    page->width = sample->width;
    page->column = min_size(range->column, sample->width);
    page->columns =
        min_size(range->columns ? range->columns : SIZE_MAX, sample->width - page->column);

    struct weir_column *heads = ARENA_ARRAY(answers, struct weir_column, page->columns + 1);
    struct weir_value *cells =
        ARENA_ARRAY(answers, struct weir_value, page->rows * page->columns + 1);

    scratch->failed |= !heads || !cells;
    for (size_t i = 0; heads && cells && i < page->columns; i++) {
        size_t column = page->column + i;
        struct str name = window_column_name(window, column, answers);

        scratch->failed |= !name.bytes;
        heads[i] = (struct weir_column){ one_line(window->weir, name, SHOWN_CELLS, scratch),
                                         sample_is_numeric(sample, column, 0, sample->count) };
        for (size_t row = 0; row < page->rows; row++)
            cells[row * page->columns + i] =
                value_of(window, sample_cell(sample, row, column), range->whole, scratch);
    }
    page->heads = heads;
    page->cells = cells;
}

static void fill_state(const struct result_window *window, struct weir_page *page,
                       struct buf *scratch)
{
    const struct error *problem = &window->problem;
    struct weir *weir = window->weir;

    page->spell = window->spell;
    if (page->pending) {
        page->progress.share = window_progress(window, scratch);
        page->progress.summary = take(weir, scratch);
        page->progress.stages = "";
    }
    window_lock(window);
    page->reached = window->reached;
    page->counted = window->counted;
    if (*window->note)
        page->note = one_line(weir, str_trim(str_of(window->note)), SIZE_MAX, scratch);
    if (problem->kind && page->row + page->rows >= window->kept) {
        buf_printf(scratch, "%s%s%s", problem->message, *problem->hint ? " · " : "", problem->hint);

        const char *text = take(weir, scratch);

        page->problem = one_line(weir, str_of(text ? text : ""), SIZE_MAX, scratch);
    }
    window_unlock(window);
}

static bool read_page(struct result_window *window, const struct weir_range *range,
                      struct weir_page *page, struct error *err)
{
    uint64_t end = range->row + min_size(range->rows, UINT64_MAX - range->row);
    struct buf scratch = { 0 };

    *page = (struct weir_page){ .row = range->row };
    page->pending = !window_await(window, end, clock_now() + range->wait_ms * MILLISECOND);

    uint64_t kept = window_kept(window);

    if (end > kept && (!page->pending || range->row == WEIR_END))
        page->row = kept - min_size(kept, range->rows);
    if (!window_sample_rows(window, page->row, range->rows, err))
        return false;
    fill_cells(window, range, page, &scratch);
    fill_state(window, page, &scratch);

    bool ok = !scratch.failed || error_memory(err);

    buf_release(&scratch);
    return ok;
}

bool weir_window_read(struct weir *weir, uint64_t id, const struct weir_range *range,
                      struct weir_page *page, struct weir_error *error)
{
    struct error err = { 0 };
    struct result_window *window = window_by_id(weir, id, &err);

    arena_reset(&weir->answers);
    return (window && read_page(window, range, page, &err)) || error_publish(&err, STR(""), error);
}
