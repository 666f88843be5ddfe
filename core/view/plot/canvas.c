#include "view/plot/canvas.h"

#include "view/plot/layout.h"
#include "view/text.h"

#include <stdlib.h>

struct canvas_cell {
    const char *glyph;
    uint8_t dots, series;
};

bool canvas_open(struct canvas *canvas, size_t columns, size_t rows)
{
    *canvas =
        (struct canvas){ (int)columns, (int)rows, calloc(columns * rows, sizeof *canvas->cells) };
    return canvas->cells;
}

void canvas_close(struct canvas *canvas)
{
    free(canvas->cells);
}

static void mark(struct canvas *canvas, int column, int row, struct pen pen, uint8_t dots)
{
    if (column < 0 || column >= canvas->columns || row < 0 || row >= canvas->rows)
        return;

    struct canvas_cell *cell = &canvas->cells[row * canvas->columns + column];

    *cell = (struct canvas_cell){ pen.glyph, cell->dots | dots, (uint8_t)pen.series };
}

void canvas_put(struct canvas *canvas, int column, int row, struct pen pen)
{
    mark(canvas, column, row, pen, 0);
}

void canvas_line(struct canvas *canvas, struct dot from, struct dot to, struct pen pen)
{
    /* The bit of each dot in a braille character, from the bottom up. */
    static const uint8_t bits[DOTS_ACROSS][DOTS_UP] = { { 0x40, 0x04, 0x02, 0x01 },
                                                        { 0x80, 0x20, 0x10, 0x08 } };
    int steps = (int)max_size(max_size((size_t)abs(to.x - from.x), (size_t)abs(to.y - from.y)), 1);

    for (int i = 0; i <= steps; i++) {
        int x = (from.x * (steps - i) + to.x * i + steps / 2) / steps;
        int y = (from.y * (steps - i) + to.y * i + steps / 2) / steps;

        if (x >= 0 && y >= 0)
            mark(canvas, x / DOTS_ACROSS, y / DOTS_UP, pen, bits[x % DOTS_ACROSS][y % DOTS_UP]);
    }
}

void canvas_print_colour(size_t series, struct buf *out)
{
    buf_printf(out, "\033[38;5;%um", series_ansi(series));
}

static bool is_blank(const struct canvas_cell *cell)
{
    return !cell->glyph && !cell->dots;
}

void canvas_print_row(const struct canvas *canvas, int row, bool colour, struct buf *out)
{
    const struct canvas_cell *cell = canvas->cells + (ptrdiff_t)row * canvas->columns,
                             *end = cell + canvas->columns;
    int series = -1;

    while (end > cell && is_blank(end - 1))
        end--;
    for (; cell < end; cell++) {
        if (colour && !is_blank(cell) && cell->series != series) {
            series = cell->series;
            canvas_print_colour(cell->series, out);
        }
        if (cell->glyph)
            buf_add_text(out, cell->glyph);
        else if (cell->dots) /* U+2800 and its bits, in UTF-8 */
            buf_add(out, (uint8_t[]){ 0xe2, 0xa0 | cell->dots >> 6, 0x80 | (cell->dots & 0x3f) },
                    3);
        else
            buf_add_byte(out, ' ');
    }
    text_set_style(out, series >= 0, TEXT_PLAIN);
    buf_add_byte(out, '\n');
}
