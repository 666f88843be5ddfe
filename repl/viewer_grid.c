/* The header and the rows. The first column stays while the others scroll. */
#include "console.h"
#include "viewer_state.h"

#include <stdlib.h>
#include <string.h>

#define NIL_MARK "∅"

enum {
    GAP = 2,
    FIXED_GAP = 3, /* after the first column, with a line in it */
    CELLS_MAX = 40,
    CUT_CELLS_LEAST = 4, /* of a column that the screen's edge cuts */
};

/* A column on the screen. */
struct place {
    size_t column;
    unsigned x, cells;
};

static unsigned least(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

static unsigned most(unsigned a, unsigned b)
{
    return a > b ? a : b;
}

static const char *text_of(const struct weir_value *cell)
{
    return cell->nil ? NIL_MARK : cell->shown;
}

static const struct weir_value *cell_at(const struct weir_page *page, size_t row, size_t column)
{
    return &page->cells[row * page->columns + column];
}

static void measure_column(const struct weir_page *page, size_t column, struct extent *extent)
{
    for (size_t row = 0; row < page->rows; row++) {
        const struct weir_value *cell = cell_at(page, row, column);
        unsigned tail = page->heads[column].numeric ? cell->tail : 0;

        extent->is_text |= !cell->nil && *cell->shown && !page->heads[column].numeric;
        extent->head = most(extent->head, console_cells(text_of(cell)) - tail);
        extent->tail = most(extent->tail, tail);
    }
}

static bool measure(struct sheet *sheet, const struct weir_page *page)
{
    if (page->columns > sheet->measured) {
        struct extent *extents = realloc(sheet->extents, page->columns * sizeof *extents);

        if (!extents)
            return false;
        memset(extents + sheet->measured, 0, (page->columns - sheet->measured) * sizeof *extents);
        sheet->extents = extents;
        sheet->measured = page->columns;
    }
    for (size_t column = 0; column < page->columns; column++)
        measure_column(page, column, &sheet->extents[column]);
    return true;
}

static unsigned wanted_cells(const struct viewer *viewer, size_t column)
{
    struct extent extent = viewer->sheet->extents[column];

    return most(most(extent.head + extent.tail, 1), console_cells(viewer->page.heads[column].name));
}

/* The first column, which stays, takes at most a third of the screen. */
static unsigned cells_of(const struct viewer *viewer, size_t column)
{
    unsigned limit = column ? CELLS_MAX : least(CELLS_MAX, most(viewer->screen.columns / 3, 1));

    return least(wanted_cells(viewer, column), limit);
}

static void scroll_to_cursor(const struct viewer *viewer)
{
    struct sheet *sheet = viewer->sheet;
    size_t last = sheet->column, first = last;

    if (!last || last >= viewer->page.columns) {
        sheet->left = last ? sheet->left : 1;
        return;
    }

    unsigned used = cells_of(viewer, 0) + FIXED_GAP + cells_of(viewer, last);

    for (; first > 1 && first > sheet->left; first--) {
        used += GAP + cells_of(viewer, first - 1);
        if (used > viewer->screen.columns)
            break;
    }
    sheet->left = first;
}

/* Give a column its cells at place->x, if there is room. The last one may take all that is left. */
static bool fit(const struct viewer *viewer, struct place *place)
{
    unsigned room = viewer->screen.columns - least(place->x, viewer->screen.columns);

    if (place->column >= viewer->page.columns)
        return false;

    unsigned cells = place->column + 1 == viewer->page.width ? wanted_cells(viewer, place->column)
                                                             : cells_of(viewer, place->column);

    place->cells = least(cells, room);

    /* Part of a number would mislead. */
    bool may_cut = viewer->sheet->extents[place->column].is_text || !place->column ||
                   place->column == viewer->sheet->column;

    return room >= (may_cut ? least(cells, CUT_CELLS_LEAST) : cells);
}

static void step(const struct viewer *viewer, struct place *place)
{
    place->x += place->cells + (place->column ? GAP : FIXED_GAP);
    place->column = place->column ? place->column + 1 : viewer->sheet->left;
}

/* Each cell is placed anew, so that a terminal that measures some emoji otherwise shifts no other.
 */
static void put_cell(const struct viewer *viewer, FILE *out, struct place place, const char *text,
                     unsigned after, const char *style)
{
    unsigned spare = place.cells - least(place.cells, console_cells(text));
    unsigned before =
        viewer->sheet->extents[place.column].is_text ? 0 : spare - least(spare, after);

    fprintf(out, "\033[%uG", place.x + 1);
    frame_style(viewer, out, style);
    fprintf(out, "%*s", (int)before, "");
    frame_put(out, text, place.cells);
    fprintf(out, "%*s" PLAIN, (int)(spare - before), "");
    if (!place.column && viewer->page.width > 1) {
        fprintf(out, "\033[%uG", place.cells + 2);
        frame_style(viewer, out, DIM);
        fputs("│" PLAIN, out);
    }
}

static void draw_header(const struct viewer *viewer, FILE *out)
{
    for (struct place place = { 0 }; fit(viewer, &place); step(viewer, &place))
        put_cell(viewer, out, place, viewer->page.heads[place.column].name, 0,
                 place.column == viewer->sheet->column ? BOLD ACCENT : BOLD);
}

/* Arrows in the rule show on which sides there are more columns. */
static void draw_rule(const struct viewer *viewer, FILE *out)
{
    struct place place = { 0 };

    frame_style(viewer, out, DIM);
    for (; fit(viewer, &place); step(viewer, &place)) {
        fprintf(out, "\033[%uG", place.x + 1);
        for (unsigned i = 0; i < place.cells; i++)
            fputs("─", out);
        if (!place.column && viewer->page.width > 1)
            fputs(viewer->sheet->left > 1 ? "─┼‹" : "─┼─", out);
    }
    if (place.column < viewer->page.width)
        fprintf(out, "\033[%uG›", viewer->screen.columns);
    fputs(PLAIN, out);
}

static void draw_row(const struct viewer *viewer, FILE *out, size_t row)
{
    const struct sheet *sheet = viewer->sheet;
    bool current = viewer->page.row + row == sheet->row;

    for (struct place place = { 0 }; fit(viewer, &place); step(viewer, &place)) {
        const struct weir_value *cell = cell_at(&viewer->page, row, place.column);
        unsigned tail = sheet->extents[place.column].tail;

        if (current && place.column == sheet->column)
            fputs(REVERSE, out); /* even without colour, as nothing else shows the cursor */
        put_cell(viewer, out, place, text_of(cell), tail - least(tail, cell->tail),
                 cell->nil ? DIM
                 : current ? BOLD
                           : "");
    }
}

void grid_draw(struct viewer *viewer, FILE *out)
{
    bool measured = measure(viewer->sheet, &viewer->page);

    if (measured)
        scroll_to_cursor(viewer);
    for (size_t line = 1; line < LINES_ABOVE + viewer_height(viewer); line++) {
        frame_start_line(out, line);
        if (measured && line < LINES_ABOVE)
            (line == 1 ? draw_header : draw_rule)(viewer, out);
        else if (measured && line - LINES_ABOVE < viewer->page.rows)
            draw_row(viewer, out, line - LINES_ABOVE);
    }
}
