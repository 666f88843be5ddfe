#include "algo/pool.h"

#include "algo/slab.h"

enum { ORDER_MIN = 4, ORDER_SLAB = 15 };

/* The slab starts with a pointer to this, so that whoever grows the blob can find it. */
struct pool_slab {
    struct slab slab;
    struct pool_slab *next;
};

static struct pool_slab *slab_of(const struct blob *blob)
{
    return blob->order >= ORDER_SLAB ? ((struct pool_slab **)blob->bytes)[-1] : NULL;
}

static char *grow_slab(struct pool_slab *owner, size_t room, struct pool *pool)
{
    if (!owner) {
        owner = ARENA_NEW(&pool->arena, struct pool_slab);
        if (!owner)
            return NULL;
        owner->next = pool->slabs;
        pool->slabs = owner;
    }
    if (!slab_reserve(&owner->slab, sizeof owner + room))
        return NULL;
    *(struct pool_slab **)owner->slab.items = owner;
    return (char *)owner->slab.items + sizeof owner;
}

bool blob_grow(struct blob *blob, size_t len, struct pool *pool)
{
    struct pool_slab *owner = slab_of(blob);
    unsigned order = ORDER_MIN;

    while ((size_t)1 << order < len)
        order++;
    if (order <= blob->order)
        return true;

    size_t room = (size_t)1 << order;
    char *bytes =
        order < ORDER_SLAB ? arena_alloc(&pool->arena, room) : grow_slab(owner, room, pool);

    if (!bytes)
        return false;
    if (order >= ORDER_SLAB)
        pool->slab_bytes += room - (owner ? (size_t)1 << blob->order : 0);
    if (!owner && blob->len)
        memcpy(bytes, blob->bytes, blob->len);
    blob->bytes = bytes;
    blob->order = order;
    return true;
}

bool blob_append(struct blob *blob, struct str bytes, struct pool *pool)
{
    char *room = blob_extend(blob, bytes.len, pool);

    if (room && bytes.len)
        memcpy(room, bytes.bytes, bytes.len);
    return room;
}

bool blob_zeros(struct blob *blob, size_t len, struct pool *pool)
{
    *blob = (struct blob){ 0 };
    if (!blob_extend(blob, len, pool))
        return false;
    if (blob->order < ORDER_SLAB)
        memset(blob->bytes, 0, len);
    else
        slab_populate(&slab_of(blob)->slab, len);
    return true;
}

void blob_release(struct blob *blob)
{
    struct pool_slab *owner = slab_of(blob);

    if (owner)
        slab_release(&owner->slab);
    *blob = (struct blob){ 0 };
}

void pool_reset(struct pool *pool)
{
    for (struct pool_slab *owner = pool->slabs; owner; owner = owner->next)
        slab_release(&owner->slab);
    arena_reset(&pool->arena);
    *pool = (struct pool){ .arena = pool->arena };
}

void pool_release(struct pool *pool)
{
    pool_reset(pool);
    arena_release(&pool->arena);
}
