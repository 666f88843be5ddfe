/* What Tab offers. */
#pragma once

#include "line.h"
#include "weir.h"

/* The matches are the session's, so nothing else may call into it while the menu is open. */
struct menu {
    struct weir_matches matches; /* none if it is closed; `end` follows what has been put in */
    size_t chosen;               /* SIZE_MAX until one is */
};

/* Put in all that the matches at the cursor share, and stay open if there are several. */
void menu_open(struct menu *menu, struct weir *weir, EditLine *el);

/* Put in the next match, or the one before. */
void menu_step(struct menu *menu, EditLine *el, bool back);

/* The matches around the chosen one, as text to free; NULL where memory runs out. */
char *menu_text(const struct menu *menu, struct weir_screen screen);
