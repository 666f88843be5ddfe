#include "algo/spill/block_store.h"

#include <stdlib.h>

/* The kernel caches large aligned writes in large pages, at a third of the cost of small ones. */
enum { WRITE_BYTES = 256 << 10 };

static bool keep_in_memory(struct stash *stash, struct str bytes, struct stashed *block)
{
    struct context *context = stash->context;

    if (context->memory_used + bytes.len > stash->ceiling ||
        !budget_reserve(context, bytes.len + PADDING))
        return false;
    block->bytes = malloc(bytes.len + PADDING);
    if (block->bytes)
        memcpy(block->bytes, bytes.bytes, bytes.len);
    else
        budget_return(context, bytes.len + PADDING);
    return block->bytes;
}

static unsigned lock_a_drawer(struct stash *stash)
{
    for (unsigned d = 0; d < STASH_DRAWERS; d++)
        if (!pthread_mutex_trylock(&stash->drawers[d].lock))
            return d;
    pthread_mutex_lock(&stash->drawers[0].lock);
    return 0;
}

static bool write_pending(struct drawer *drawer, struct error *err)
{
    if (!spill_append(&drawer->spill, buf_str(&drawer->pending), err))
        return false;
    drawer->pending.len = 0;
    drawer->written = drawer->spill.size;
    return true;
}

static bool append(struct drawer *drawer, struct str bytes, struct error *err)
{
    while (bytes.len) {
        size_t room = WRITE_BYTES - (drawer->spill.size + drawer->pending.len) % WRITE_BYTES;
        size_t some = min_size(room, bytes.len);

        buf_add(&drawer->pending, bytes.bytes, some);
        if (drawer->pending.failed)
            return error_memory(err);
        if (some == room && !write_pending(drawer, err))
            return false;
        bytes = str_after(bytes, some);
    }
    return true;
}

bool stash_put(struct stash *stash, struct str bytes, struct stashed *block, struct error *err)
{
    *block = (struct stashed){ .len = bytes.len };
    if (keep_in_memory(stash, bytes, block))
        return true;
    block->drawer = lock_a_drawer(stash);

    struct drawer *drawer = &stash->drawers[block->drawer];

    block->start = drawer->spill.size + drawer->pending.len;

    bool ok = append(drawer, bytes, err);

    pthread_mutex_unlock(&drawer->lock);
    return ok;
}

static bool write_up_to(struct drawer *drawer, uint64_t end, struct error *err)
{
    if (drawer->written >= end)
        return true;
    pthread_mutex_lock(&drawer->lock);

    bool ok = drawer->written >= end || write_pending(drawer, err);

    pthread_mutex_unlock(&drawer->lock);
    return ok;
}

bool stash_read(struct stash *stash, const struct stashed *block, char *into, struct error *err)
{
    struct drawer *drawer = &stash->drawers[block->drawer];

    return write_up_to(drawer, block->start + block->len, err) &&
           extent_read((struct extent){ &drawer->spill, block->start, block->len }, into, err);
}

const char *stash_fetch(struct stash *stash, const struct stashed *block, struct arena *arena,
                        struct error *err)
{
    if (block->bytes)
        return block->bytes;

    char *room = arena_alloc(arena, block->len);

    return (room || error_memory(err)) && stash_read(stash, block, room, err) ? room : NULL;
}

void stash_forget(struct stash *stash, struct stashed *block)
{
    if (block->bytes)
        budget_return(stash->context, block->len + PADDING);
    free(block->bytes);
    *block = (struct stashed){ 0 };
}

void stash_release(struct stash *stash)
{
    for (struct drawer *drawer = stash->drawers; drawer < stash->drawers + STASH_DRAWERS;
         drawer++) {
        spill_close(&drawer->spill);
        buf_release(&drawer->pending);
        drawer->written = 0;
    }
}
