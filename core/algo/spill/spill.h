/* An append-only scratch file, which is the lowest layer of spilling. */
#pragma once

#include "base/error.h"

/* A zeroed spill is empty, and has no file until it is written to. */
struct spill {
    int fd;
    bool opened;
    uint64_t size;
};

/* A range of bytes in a spill. */
struct extent {
    const struct spill *spill;
    uint64_t start, len;
};

/* One thread at a time. */
bool spill_append(struct spill *spill, struct str bytes, struct error *err);
void spill_close(struct spill *spill);

/* All that has been appended since the spill had that size. */
static inline struct extent spill_since(const struct spill *spill, uint64_t start)
{
    return (struct extent){ spill, start, spill->size - start };
}

/* Any threads at once. */
bool extent_read(struct extent extent, char *into, struct error *err);
