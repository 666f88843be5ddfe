/* The full-screen viewer, which pages through a window on a result and adds stages to its spell. */
#pragma once

#include "weir.h"

/*
 * View a spell, or the last result if that is NULL, until the user leaves. Sets *refined to the
 * spell with the stages that were added, to be freed; or to NULL if there are none.
 */
bool viewer_run(struct weir *weir, const char *spell, char **refined, struct weir_error *error);

/* What follows `.view` at the start of a cell; NULL if that is not there. */
const char *viewer_argument(const char *cell);

/* The text, or NULL if it is blank. */
const char *viewer_spell(const char *text);
