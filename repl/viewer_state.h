/* What the viewer's own files share. */
#pragma once

#include "weir.h"

#include <stdio.h>

#define BOLD "\033[1m"
#define REVERSE "\033[7m"
#define ACCENT "\033[36m"
#define ALARM "\033[31m"

/* Above the rows stand the spell, the header and a rule; below them, the status. */
enum { LINES_ABOVE = 3, LINES_BELOW = 1 };

/* The cells that a column has needed so far. It only grows, so that rows do not shift sideways. */
struct extent {
    unsigned head, tail; /* before a number's point and from it on; all of a text is head */
    bool is_text;
};

/* One spell's rows. Each added stage lays a new sheet on top, so to undo it is to drop that. */
struct sheet {
    uint64_t window;
    uint64_t top, row;   /* the first row on the screen, and the cursor's */
    size_t left, column; /* the first column after the fixed one, and the cursor's */
    bool at_end;         /* the cursor keeps to the last row while more come */
    size_t sorted_by;    /* 1 + the column, if the stage that made it is a sort; else 0 */
    struct extent *extents;
    size_t measured;
    struct sheet *under;
};

enum mode { MODE_GRID, MODE_ASKING, MODE_SEARCHING, MODE_ROW, MODE_HELP, MODE_LEAVING };

struct viewer {
    struct weir *weir;
    struct weir_screen screen;
    enum mode mode;
    struct sheet *sheet;
    struct weir_page page; /* the session's, so it is read again after every other call */
    char notice[1400];     /* in the status, until the next key */
    bool pasting;
    bool halted; /* by Ctrl-C: no rows are asked for until the next key */

    char sought[256];
    struct weir_search search;

    /* The lines of an upright row or of the help, and the first of them on the screen. */
    char *text;
    size_t text_lines, text_top;
};

/* viewer.c */

size_t viewer_height(const struct viewer *viewer); /* in rows of the grid */
/* Read the rows around the cursor, and keep the cursor within them. */
void viewer_look(struct viewer *viewer, unsigned wait_ms);
void viewer_drop_sheet(struct viewer *viewer);
void viewer_tell(struct viewer *viewer, const struct weir_error *error);

/* viewer_keys.c */

void viewer_take_key(struct viewer *viewer, int key);
extern const char viewer_help[];

/* viewer_grid.c */

void grid_draw(struct viewer *viewer, FILE *out);

/* viewer_upright.c */

/* Lay out the cursor's row, or the help, as the viewer's text. */
void upright_lay_out(struct viewer *viewer);
void upright_draw(const struct viewer *viewer, FILE *out);

/* viewer_frame.c */

void frame_draw(struct viewer *viewer);
void frame_start_line(FILE *out, size_t line); /* from 0; it is erased */
void frame_style(const struct viewer *viewer, FILE *out, const char *style);
/* Print text in at most so many cells, with an ellipsis if it is cut. */
void frame_put(FILE *out, const char *text, unsigned cells);
