#include "algo/sort/sort_buffer.h"

#include "algo/random.h"

#include <stdlib.h>

enum { BLOCK_MIN = 4 << 10, BLOCK_MAX = 8 << 20 };

/* Whoever else holds the budget, a worker may keep this much, or its runs would be too many. */
static size_t least_worth_spilling(const struct context *context)
{
    return max_size(context->memory / (4 * context->threads), 2 * part_weight(context));
}

static bool take_budget(struct pile *pile, size_t bytes)
{
    if (!budget_reserve(pile->context, bytes)) {
        if (pile->bytes >= least_worth_spilling(pile->context))
            return false;
        budget_force(pile->context, bytes);
    }
    pile->reserved += bytes;
    return true;
}

/*
 * Blocks double, so a small sort stays small, up to a size that the budget has many of. With its
 * padding a block is a power of two, so it wastes no part of a huge page.
 */
static size_t next_capacity(const struct pile *pile, size_t needed)
{
    size_t most = min_size(least_worth_spilling(pile->context) / 2, BLOCK_MAX);
    size_t size = BLOCK_MIN;

    while (size < pile->bytes && 2 * size <= most)
        size *= 2;
    return max_size(size - PADDING, needed);
}

static void free_spare_blocks(struct pile *pile)
{
    while (pile->block_count > pile->used) {
        struct pile_block *block = &pile->blocks[--pile->block_count];

        slab_release(&block->slab);
        budget_return(pile->context, block->capacity);
        pile->reserved -= block->capacity;
    }
}

static bool reuse_block(struct pile *pile, size_t bytes)
{
    for (size_t i = pile->used; i < pile->block_count; i++) {
        struct pile_block block = pile->blocks[i];

        if (block.capacity >= bytes) {
            pile->blocks[i] = pile->blocks[pile->used];
            pile->blocks[pile->used++] = (struct pile_block){ block.slab, 0, block.capacity };
            return true;
        }
    }
    return false;
}

static enum pile_room add_block(struct pile *pile, size_t bytes)
{
    size_t capacity = next_capacity(pile, bytes);

    free_spare_blocks(pile);
    if (!take_budget(pile, capacity))
        return PILE_FULL;
    struct pile_block *blocks = reallocarray(pile->blocks, pile->used + 1, sizeof *blocks);

    if (!blocks)
        return PILE_FAILED;
    pile->blocks = blocks;
    blocks[pile->used] = (struct pile_block){ .capacity = capacity };
    if (!slab_reserve(&blocks[pile->used].slab, capacity))
        return PILE_FAILED;
    pile->block_count = ++pile->used;
    return PILE_READY;
}

enum pile_room pile_reserve(struct pile *pile, size_t bytes)
{
    size_t last = pile->used - 1;

    if (pile->used && pile->blocks[last].capacity - pile->blocks[last].len >= bytes)
        return PILE_READY;
    return reuse_block(pile, bytes) ? PILE_READY : add_block(pile, bytes);
}

/* Gaps are random, as any fixed one would be the period of some input. */
void pile_sample(struct pile *pile, const struct record *record)
{
    size_t gap = part_weight(pile->context) / SAMPLES_PER_PART + 1;

    buf_add(&pile->samples, &record, sizeof record);
    pile->until_sample = (int64_t)(gap / 2 + random_at(0, pile->random++) % gap);
}

void pile_clear(struct pile *pile)
{
    pile->used = pile->count = pile->bytes = pile->samples.len = 0;
}

void pile_release(struct pile *pile)
{
    pile->used = 0;
    free_spare_blocks(pile);
    budget_return(pile->context, pile->reserved);
    free(pile->blocks);
    buf_release(&pile->samples);
    *pile = (struct pile){ .context = pile->context };
}
