/*
 * An array that grows without being copied, is zero until written, and is padded. A large one is
 * mapped on huge pages, which spares random access most of its misses in the TLB, and goes back to
 * the system on release. A zeroed slab is empty.
 */
#pragma once

#include "base/str.h"

struct slab {
    void *items;
    size_t capacity; /* in bytes */
};

bool slab_grow(struct slab *slab, size_t bytes);

/* Make room for this many bytes in all; items may move. False where memory runs out. */
static inline bool slab_reserve(struct slab *slab, size_t bytes)
{
    return LIKELY(bytes + PADDING <= slab->capacity) || slab_grow(slab, bytes);
}

/*
 * Say that all of the first bytes will soon be written, in no order. A page that is read first, as
 * a hash table's are, would else fault twice.
 */
void slab_populate(struct slab *slab, size_t bytes);

void slab_release(struct slab *slab);
