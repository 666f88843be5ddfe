/* What each byte of a cell is, for its colour. */
#pragma once

#include "session/typed.h"

/* Give the statement's bytes their enum weir_role. The word at the cursor may be half typed. */
void roles_of_statement(struct typed *typed, size_t from, size_t cursor, unsigned char *roles);

/* The end in the source of an argument that has parsed; else its start. */
size_t argument_end(const struct mark *mark);

/* The end of a quoted part of an expression, and whether its quote is closed. */
size_t quoted_end(struct str text, size_t start, bool *closed);
