/* The cells that have been entered, in this run and before, and the search through them. */
#pragma once

#include "line.h"
#include "weir.h"

struct search {
    bool active;
    bool failing;
    char query[256];
    int age;      /* of the match: 0 for the newest cell */
    char *before; /* the line as it was */
    char hint[300];
};

/* NULL where memory runs out. Free it with history_end. */
History *history_open(struct weir *weir);

/* Keep a cell, less its passwords. It is in the file at once, beside those of other prompts. */
void history_keep(History *cells, struct weir *weir, const char *cell);

void search_start(struct search *search, EditLine *el);
void search_stop(struct search *search);

/* Act on a key, which may put a match in the line. False, and the search ends, if it is not one
 * of the search's own. */
bool search_key(struct search *search, History *cells, EditLine *el, int key);
