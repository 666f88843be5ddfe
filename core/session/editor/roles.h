/* What each byte of a cell is, for its colour. */
#pragma once

#include "session/editor/typed.h"

/* Give the statement's bytes their enum weir_role. The word at the cursor may be half typed. */
void roles_of_statement(struct typed *typed, size_t from, size_t cursor, unsigned char *roles);
