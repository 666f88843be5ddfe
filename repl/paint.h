/* Drawing the prompt and what stands below it, in place, without taking over the screen. */
#pragma once

#include "weir.h"

#define PROMPT "weir> "
#define PROMPT_AGAIN "  ... "

struct picture {
    const char *line;
    size_t cursor;
    const unsigned char *roles;
    size_t roles_len;
    /* Below the line, in this order. Each may be NULL. */
    const char *hint, *body, *status;
};

/* The row of the cursor within what was last drawn. Zeroed, it draws from where the cursor is. */
struct painter {
    unsigned cursor_row;
};

void paint(struct painter *painter, const struct picture *picture, struct weir_screen screen);

/* Draw all of the line and nothing else, and go on below it. */
void paint_last(struct painter *painter, const struct picture *picture, struct weir_screen screen,
                const char *mark);

/* Find the cursor again after the terminal has wrapped the line at another width. */
void paint_rewrapped(struct painter *painter, const struct picture *picture, unsigned columns);

/* The rows that a body may have. */
unsigned paint_room(const char *line, struct weir_screen screen);
