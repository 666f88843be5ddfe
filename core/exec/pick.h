/* Lists of columns that may end in "all the rest". */
#pragma once

#include "plan/op.h"

bool columns_have_rest(const struct columns *columns);

/* Spell out each COLUMNS_REST, for rows of this width. False where memory runs out. */
bool columns_expand(struct arena *arena, struct columns *columns, size_t width);
