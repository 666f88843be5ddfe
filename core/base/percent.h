/* Escapes such as %20, as URLs and the names of partitioned folders have them. */
#pragma once

#include "base/arena.h"

/*
 * A copy with its escapes undone, which ends in NUL; NULL bytes where memory runs out. A decoded
 * byte that is one of `quoted` gets a backslash before it.
 */
struct str percent_decode(struct arena *arena, struct str text, const char *quoted);
