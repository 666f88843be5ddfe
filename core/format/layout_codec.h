/* A layout as bytes, by which to tell whether it has changed, or to spare sniffing a file again. */
#pragma once

#include "base/buf.h"
#include "format/reader.h"

/* Leaves out the path, the markers of nil that the user gave, and declared types. */
void layout_encode(const struct layout *layout, struct buf *out);

/* Fill in all else, in the arena. False if the bytes are no layout, or memory runs out. */
bool layout_decode(struct layout *layout, struct str bytes, struct arena *arena);
