#include "algo/sort/sort_buffer.h"

#include "algo/random.h"

#include <stdlib.h>

enum { BLOCK_MIN = 4 << 10, BLOCK_MAX = 8 << 20 };

/*
 * A worker may keep this much even if the budget is spent, or it would write too many short runs.
 */
static size_t least_worth_spilling(const struct context *context)
{
    return max_size(context->memory / (4 * context->threads), 2 * part_weight(context));
}

static bool take_budget(struct sort_buffer *buffer, size_t bytes)
{
    if (!budget_reserve(buffer->context, bytes)) {
        if (buffer->bytes >= least_worth_spilling(buffer->context))
            return false;
        budget_force(buffer->context, bytes);
    }
    buffer->reserved += bytes;
    return true;
}

/*
 * Block sizes double, so a small sort stays small, up to a small fraction of the budget. With its
 * padding a block is a power of two, so it wastes no part of a huge page.
 */
static size_t next_capacity(const struct sort_buffer *buffer, size_t needed)
{
    size_t most = min_size(least_worth_spilling(buffer->context) / 2, BLOCK_MAX);
    size_t size = BLOCK_MIN;

    while (size < buffer->bytes && 2 * size <= most)
        size *= 2;
    return max_size(size - PADDING, needed);
}

static void free_spare_blocks(struct sort_buffer *buffer)
{
    while (buffer->block_count > buffer->used) {
        struct sort_buffer_block *block = &buffer->blocks[--buffer->block_count];

        slab_release(&block->slab);
        budget_return(buffer->context, block->capacity);
        buffer->reserved -= block->capacity;
    }
}

static bool reuse_block(struct sort_buffer *buffer, size_t bytes)
{
    for (size_t i = buffer->used; i < buffer->block_count; i++) {
        struct sort_buffer_block block = buffer->blocks[i];

        if (block.capacity >= bytes) {
            buffer->blocks[i] = buffer->blocks[buffer->used];
            buffer->blocks[buffer->used++] =
                (struct sort_buffer_block){ block.slab, 0, block.capacity };
            return true;
        }
    }
    return false;
}

static enum sort_buffer_room add_block(struct sort_buffer *buffer, size_t bytes)
{
    size_t capacity = next_capacity(buffer, bytes);

    free_spare_blocks(buffer);
    if (!take_budget(buffer, capacity))
        return SORT_BUFFER_FULL;
    struct sort_buffer_block *blocks =
        reallocarray(buffer->blocks, buffer->used + 1, sizeof *blocks);

    if (!blocks)
        return SORT_BUFFER_FAILED;
    buffer->blocks = blocks;
    blocks[buffer->used] = (struct sort_buffer_block){ .capacity = capacity };
    if (!slab_reserve(&blocks[buffer->used].slab, capacity))
        return SORT_BUFFER_FAILED;
    buffer->block_count = ++buffer->used;
    return SORT_BUFFER_READY;
}

enum sort_buffer_room sort_buffer_reserve(struct sort_buffer *buffer, size_t bytes)
{
    size_t last = buffer->used - 1;

    if (buffer->used && buffer->blocks[last].capacity - buffer->blocks[last].len >= bytes)
        return SORT_BUFFER_READY;
    return reuse_block(buffer, bytes) ? SORT_BUFFER_READY : add_block(buffer, bytes);
}

/* The gaps between samples are random, as a fixed gap could match a period in the input. */
void sort_buffer_sample(struct sort_buffer *buffer, const struct record *record)
{
    size_t gap = part_weight(buffer->context) / SAMPLES_PER_PART + 1;

    buf_add(&buffer->samples, &record, sizeof record);
    buffer->until_sample = (int64_t)(gap / 2 + random_at(0, buffer->random++) % gap);
}

void sort_buffer_clear(struct sort_buffer *buffer)
{
    buffer->used = buffer->count = buffer->bytes = buffer->samples.len = 0;
}

void sort_buffer_release(struct sort_buffer *buffer)
{
    buffer->used = 0;
    free_spare_blocks(buffer);
    budget_return(buffer->context, buffer->reserved);
    free(buffer->blocks);
    buf_release(&buffer->samples);
    *buffer = (struct sort_buffer){ .context = buffer->context };
}
