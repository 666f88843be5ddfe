/*
 * A pool allocates blobs: small byte strings that can grow, and are all freed at once. Small blobs
 * come from an arena, and large ones are slabs. A zeroed pool is empty. One thread uses a pool at a
 * time. A blob may be grown in a different pool from the one that it came from, so long as both
 * last.
 */
#pragma once

#include "base/arena.h"

struct pool {
    struct arena arena;
    struct pool_slab *slabs;
    size_t slab_bytes;
};

/* Padded, and aligned to 8. A zeroed blob is empty, and has NULL bytes. */
struct blob {
    char *bytes;
    uint64_t len : 56;
    uint64_t order : 8; /* it has room for 2^order bytes, or for none if this is 0 */
};

/* While it needs no blob, a state may keep other data in its place, with the lowest bit set. */
static inline bool blob_is_absent(struct blob blob)
{
    return (uintptr_t)blob.bytes & 1;
}

static inline size_t blob_length(struct blob blob)
{
    return blob_is_absent(blob) ? 0 : blob.len;
}

static inline bool blob_has_room(struct blob blob, size_t more)
{
    return blob.order && blob.len + more <= (size_t)1 << blob.order;
}

/* These give false or NULL where memory runs out. */

bool blob_grow(struct blob *blob, size_t len, struct pool *pool); /* to have room for len in all */

/* Lengthen a blob, and give the new part, which is not zeroed. */
static inline void *blob_extend(struct blob *blob, size_t more, struct pool *pool)
{
    size_t len = blob->len;

    if (UNLIKELY(!blob_has_room(*blob, more)) && !blob_grow(blob, len + more, pool))
        return NULL;
    blob->len = len + more;
    return blob->bytes + len;
}

bool blob_append(struct blob *blob, struct str bytes, struct pool *pool);
bool blob_zeros(struct blob *blob, size_t len, struct pool *pool); /* makes a new one */

static inline struct str blob_str(struct blob blob)
{
    return (struct str){ blob.bytes ? blob.bytes : "", blob.len };
}

void blob_release(struct blob *blob); /* gives a large one back early */

/* The most that the pool has held. */
static inline size_t pool_bytes(const struct pool *pool)
{
    return pool->arena.held + pool->slab_bytes;
}

void pool_reset(struct pool *pool);   /* keeps the memory of small blobs */
void pool_release(struct pool *pool); /* leaves it empty, and fit for use */
