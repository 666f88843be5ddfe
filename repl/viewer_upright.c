/* One row upright, with a column to a line and whole cells; and the help, which scrolls alike. */
#include "console.h"
#include "viewer_state.h"

#include <stdlib.h>
#include <string.h>

enum { GAP = 2, ROW_WAIT_MS = 100 };

static void put_wrapped(FILE *out, const char *text, unsigned indent, unsigned cells)
{
    for (unsigned room = cells; *text;) {
        size_t len = strcspn(text, "\t\n"), fitting;

        while ((fitting = console_fitting(text, len, room)) < len) {
            fwrite(text, 1, fitting, out);
            fprintf(out, "\n%*s", (int)indent, "");
            text += fitting;
            len -= fitting;
            room = cells;
        }
        fwrite(text, 1, len, out);
        room -= console_span_cells(text, len);
        text += len;
        if (*text == '\t' && room >= GAP) {
            fputs("⇥ ", out);
            room -= GAP;
        } else if (*text) {
            fprintf(out, "\n%*s", (int)indent, "");
            room = cells;
            if (*text == '\t')
                continue;
        }
        text += *text != '\0';
    }
}

static void put_row(const struct viewer *viewer, const struct weir_page *page, FILE *out)
{
    unsigned columns = viewer->screen.columns > 8 ? viewer->screen.columns : 8, names = 1;

    for (size_t i = 0; i < page->columns; i++)
        if (console_cells(page->heads[i].name) > names)
            names = console_cells(page->heads[i].name);
    if (names > columns / 2)
        names = columns / 2;
    for (size_t i = 0; i < page->columns; i++) {
        const struct weir_value *cell = &page->cells[i];
        unsigned name = console_cells(page->heads[i].name);

        frame_style(viewer, out, i == viewer->sheet->column ? BOLD ACCENT : BOLD);
        frame_put(out, page->heads[i].name, names);
        fprintf(out, PLAIN "%*s", (int)(GAP + (name < names ? names - name : 0)), "");
        frame_style(viewer, out, cell->nil ? DIM : "");
        put_wrapped(out, cell->nil && !*cell->whole ? "∅" : cell->whole, names + GAP,
                    columns - names - GAP);
        fputs(PLAIN "\n", out);
    }
}

static void put_cursor_row(struct viewer *viewer, FILE *out)
{
    struct weir_range range = { viewer->sheet->row, 1, .wait_ms = ROW_WAIT_MS, .whole = true };
    struct weir_page page;
    struct weir_error error;

    if (!weir_window_read(viewer->weir, viewer->sheet->window, &range, &page, &error))
        viewer_tell(viewer, &error);
    else if (page.rows)
        put_row(viewer, &page, out);
    else
        viewer->mode = MODE_GRID; /* which shows the progress towards that row */
}

void upright_lay_out(struct viewer *viewer)
{
    size_t len = 0;

    free(viewer->text);
    viewer->text = NULL;
    viewer->text_lines = 0;

    FILE *out = open_memstream(&viewer->text, &len);

    if (!out)
        return;
    if (viewer->mode == MODE_HELP)
        fputs(viewer_help, out);
    else
        put_cursor_row(viewer, out);
    if (fclose(out))
        return;
    for (size_t i = 0; i < len; i++)
        viewer->text_lines += viewer->text[i] == '\n';
    if (viewer->text_top >= viewer->text_lines)
        viewer->text_top = 0;
}

void upright_draw(const struct viewer *viewer, FILE *out)
{
    const char *text = viewer->text;
    size_t nth = 0;

    for (; nth < viewer->text_top; nth++)
        text = strchr(text, '\n') + 1;
    for (size_t line = 1; line < LINES_ABOVE + viewer_height(viewer); line++) {
        frame_start_line(out, line);
        if (nth++ < viewer->text_lines) {
            size_t len = strcspn(text, "\n");

            fwrite(text, 1, console_fitting(text, len, viewer->screen.columns), out);
            text += len + 1;
        }
    }
}
