/* Selection, in expected linear time. */
#pragma once

#include "base/str.h"

/* Reorder items so that the nth is where sorting would put it, with none smaller after it. */
void select_nth(int64_t *items, size_t count, size_t nth);
