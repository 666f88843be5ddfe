/* A grid of terminal cells to draw on, in braille dots or in whole glyphs. */
#pragma once

#include "base/buf.h"

enum { DOTS_ACROSS = 2, DOTS_UP = 4 }; /* in a cell */

/* Row 0 is the lowest. A cell has the colour of the series that last drew in it. */
struct canvas {
    int columns, rows;
    struct canvas_cell *cells;
};

struct dot {
    int x, y;
};

struct pen {
    size_t series;
    const char *glyph; /* that takes the place of a cell's dots; or NULL */
};

bool canvas_open(struct canvas *canvas, size_t columns, size_t rows); /* false for want of memory */
void canvas_close(struct canvas *canvas);

/* What falls outside the canvas is not drawn. */
void canvas_put(struct canvas *canvas, int column, int row, struct pen pen);
void canvas_line(struct canvas *canvas, struct dot from, struct dot to, struct pen pen);

/* Append a row, without the blanks at its end, and a newline. */
void canvas_print_row(const struct canvas *canvas, int row, bool colour, struct buf *out);

void canvas_print_colour(size_t series, struct buf *out);
