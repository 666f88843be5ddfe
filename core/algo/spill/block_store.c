#include "algo/spill/block_store.h"

#include <stdlib.h>

/* The kernel caches large aligned writes in large pages, at a third of the cost of small ones. */
enum { WRITE_BYTES = 256 << 10 };

static bool keep_in_memory(struct block_store *store, struct str bytes, struct stored_block *block)
{
    struct context *context = store->context;

    if (context->memory_used + bytes.len > store->ceiling ||
        !budget_reserve(context, bytes.len + PADDING))
        return false;
    block->bytes = malloc(bytes.len + PADDING);
    if (block->bytes)
        memcpy(block->bytes, bytes.bytes, bytes.len);
    else
        budget_return(context, bytes.len + PADDING);
    return block->bytes;
}

static unsigned lock_a_file(struct block_store *store)
{
    for (unsigned d = 0; d < BLOCK_FILES; d++)
        if (!pthread_mutex_trylock(&store->files[d].lock))
            return d;
    pthread_mutex_lock(&store->files[0].lock);
    return 0;
}

static bool write_pending(struct block_file *file, struct error *err)
{
    if (!spill_append(&file->spill, buf_str(&file->pending), err))
        return false;
    file->pending.len = 0;
    file->written = file->spill.size;
    return true;
}

static bool append(struct block_file *file, struct str bytes, struct error *err)
{
    while (bytes.len) {
        size_t room = WRITE_BYTES - (file->spill.size + file->pending.len) % WRITE_BYTES;
        size_t some = min_size(room, bytes.len);

        buf_add(&file->pending, bytes.bytes, some);
        if (file->pending.failed)
            return error_memory(err);
        if (some == room && !write_pending(file, err))
            return false;
        bytes = str_after(bytes, some);
    }
    return true;
}

bool block_store_put(struct block_store *store, struct str bytes, struct stored_block *block,
                     struct error *err)
{
    *block = (struct stored_block){ .len = bytes.len };
    if (keep_in_memory(store, bytes, block))
        return true;
    block->file = lock_a_file(store);

    struct block_file *file = &store->files[block->file];

    block->start = file->spill.size + file->pending.len;

    bool ok = append(file, bytes, err);

    pthread_mutex_unlock(&file->lock);
    return ok;
}

static bool write_up_to(struct block_file *file, uint64_t end, struct error *err)
{
    if (file->written >= end)
        return true;
    pthread_mutex_lock(&file->lock);

    bool ok = file->written >= end || write_pending(file, err);

    pthread_mutex_unlock(&file->lock);
    return ok;
}

bool block_store_read(struct block_store *store, const struct stored_block *block, char *into,
                      struct error *err)
{
    struct block_file *file = &store->files[block->file];

    return write_up_to(file, block->start + block->len, err) &&
           extent_read((struct extent){ &file->spill, block->start, block->len }, into, err);
}

const char *block_store_fetch(struct block_store *store, const struct stored_block *block,
                              struct arena *arena, struct error *err)
{
    if (block->bytes)
        return block->bytes;

    char *room = arena_alloc(arena, block->len);

    if (!room) {
        error_memory(err);
        return NULL;
    }
    return block_store_read(store, block, room, err) ? room : NULL;
}

void block_store_forget(struct block_store *store, struct stored_block *block)
{
    if (block->bytes)
        budget_return(store->context, block->len + PADDING);
    free(block->bytes);
    *block = (struct stored_block){ 0 };
}

void block_store_release(struct block_store *store)
{
    for (struct block_file *file = store->files; file < store->files + BLOCK_FILES; file++) {
        spill_close(&file->spill);
        buf_release(&file->pending);
        file->written = 0;
    }
}
