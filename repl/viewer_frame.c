/* One frame of the viewer: the spell, the rows or a text, and the status. */
#include "console.h"
#include "terminal.h"
#include "viewer_state.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void frame_start_line(FILE *out, size_t line)
{
    fprintf(out, "\033[%zuH" PLAIN "\033[K", line + 1);
}

void frame_style(const struct viewer *viewer, FILE *out, const char *style)
{
    fputs(viewer->screen.colour ? style : "", out);
}

void frame_put(FILE *out, const char *text, unsigned cells)
{
    size_t len = strlen(text);
    bool fits = console_fitting(text, len, cells) == len;

    fwrite(text, 1, fits || !cells ? len * fits : console_fitting(text, len, cells - 1), out);
    fputs(fits || !cells ? "" : "…", out);
}

static void put_count(FILE *out, uint64_t count)
{
    if (count < 1000) {
        fprintf(out, "%" PRIu64, count);
    } else {
        put_count(out, count / 1000);
        fprintf(out, ",%03" PRIu64, count % 1000);
    }
}

/* Stages are added at the end, so a long spell loses its start. */
static void draw_spell(const struct viewer *viewer, FILE *out)
{
    char *spell = strdup(viewer->page.spell), *shown = spell;

    if (!spell)
        return;
    weir_hide_secrets(spell);
    for (char *at = spell; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = ' ';

    unsigned cells = console_cells(spell);

    frame_style(viewer, out, ACCENT);
    if (cells > viewer->screen.columns) {
        shown += console_fitting(spell, strlen(spell), cells - viewer->screen.columns + 2);
        fputs("…", out);
    }
    fputs(shown, out);
    free(spell);
}

static void put_place(const struct viewer *viewer, FILE *out)
{
    const struct weir_page *page = &viewer->page;

    if (!page->reached) {
        fputs(page->pending ? "no rows yet" : "no rows", out);
        return;
    }
    fputs("row ", out);
    put_count(out, viewer->sheet->row + 1);
    fputs(page->counted ? " of " : " of at least ", out);
    put_count(out, page->reached);
    if (viewer->mode != MODE_ROW && page->width > 1)
        fprintf(out, " · column %zu of %zu", viewer->sheet->column + 1, page->width);
}

/* What needs telling takes the place of the keys. Gives its style. */
static const char *put_news(const struct viewer *viewer, FILE *out)
{
    const struct weir_page *page = &viewer->page;

    if (*viewer->notice) {
        fputs(viewer->notice, out);
    } else if (viewer->mode == MODE_SEARCHING) {
        fprintf(out, "searching for %s at row ", viewer->sought);
        put_count(out, viewer->search.row + 1);
        fputs(" · Ctrl-C stops", out);
    } else if (viewer->mode == MODE_ROW) {
        fputs("← → other rows · ↑ ↓ scroll · q goes back", out);
        return DIM;
    } else if (page->pending) {
        fputs(page->progress.summary, out);
        fputs(" · Ctrl-C stops", out);
    } else if (page->problem) {
        fputs(page->problem, out);
        return ALARM;
    } else {
        fputs(page->note ? page->note : "? lists the keys", out);
        return DIM;
    }
    return BOLD;
}

static void put_status(const struct viewer *viewer, FILE *out)
{
    char *news = NULL;
    size_t len;
    FILE *text = open_memstream(&news, &len);

    if (!text)
        return;

    const char *style = put_news(viewer, text);

    /* A long message needs the whole line. */
    if (!fclose(text) &&
        (!strcmp(style, DIM) || console_cells(news) < viewer->screen.columns / 2)) {
        put_place(viewer, out);
        fputs(" · ", out);
    }
    frame_style(viewer, out, style);
    fputs(news ? news : "", out);
    free(news);
}

static void draw_status(const struct viewer *viewer, FILE *out)
{
    char *status = NULL;
    size_t len;
    FILE *line = open_memstream(&status, &len);

    if (!line)
        return;
    if (viewer->mode == MODE_ASKING)
        fprintf(line, "/%s" REVERSE " ", viewer->sought);
    else if (viewer->mode == MODE_HELP)
        fputs("↑ ↓ scroll · q goes back", line);
    else
        put_status(viewer, line);
    if (!fclose(line))
        frame_put(out, status, viewer->screen.columns);
    fputs(PLAIN, out);
    free(status);
}

/* A frame goes out in one write, so that it does not flicker. */
void frame_draw(struct viewer *viewer)
{
    char *frame = NULL;
    size_t len;
    FILE *out = open_memstream(&frame, &len);

    if (!out)
        return;
    frame_start_line(out, 0);
    draw_spell(viewer, out);
    if (viewer->mode == MODE_ROW || viewer->mode == MODE_HELP)
        upright_draw(viewer, out);
    else
        grid_draw(viewer, out);
    frame_start_line(out, LINES_ABOVE + viewer_height(viewer));
    draw_status(viewer, out);
    terminal_set_full_screen(true);
    if (!fclose(out))
        console_write(STDOUT_FILENO, frame, len);
    free(frame);
}
