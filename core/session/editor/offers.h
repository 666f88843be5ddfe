/* The matches of a completion, as they are gathered. */
#pragma once

#include "session/editor/typed.h"

struct offers {
    struct typed *typed; /* of the cell up to the cursor, and one more letter */
    size_t start, end;   /* in the cell, of what a match replaces */
    struct str prefix;   /* that, without its quotes */
    struct weir_match *items;
    size_t count;
};

/* Add a match, unless it is there already or could not be shown. Its strings are copied. */
void offer(struct offers *offers, struct str text, const char *kind, struct str help, bool open);

/* Columns, keys, values and functions, for the bare expression of an argument. */
void offer_in_expression(struct offers *offers, const struct mark *argument);
