/* Escapes such as %20, as URLs and the names of partitioned folders have them. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

/* Append text with all escaped but letters, digits, the marks -._~ and the bytes of `kept`. */
void percent_encode(struct buf *out, struct str text, const char *kept);

/*
 * A copy with its escapes undone, which ends in NUL; NULL bytes where memory runs out. A decoded
 * byte that is one of `quoted` gets a backslash before it.
 */
struct str percent_decode(struct arena *arena, struct str text, const char *quoted);
