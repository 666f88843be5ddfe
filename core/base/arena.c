#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { ALIGNMENT = 16, BLOCK_SMALLEST = 32 << 10, BLOCK_STEADY = 2 << 20 };

struct arena_block {
    struct arena_block *older;
    size_t size;
    _Alignas(ALIGNMENT) char bytes[];
};

static size_t aligned(size_t size)
{
    return (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
}

static struct arena_block *take_spare(struct arena *arena, size_t size)
{
    while (arena->spare) {
        struct arena_block *block = arena->spare;

        arena->spare = block->older;
        if (block->size >= size)
            return block;
        /* Outgrown, so that a chunk's work soon settles in a few blocks that stay in cache. */
        arena->held -= block->size;
        free(block);
    }
    return NULL;
}

static bool add_block(struct arena *arena, size_t size)
{
    struct arena_block *block = take_spare(arena, size);

    if (!block) {
        size = max_size(size + size / 8, min_size(arena->held + BLOCK_SMALLEST, BLOCK_STEADY));
        size = aligned(size);
        block = malloc(sizeof *block + size + PADDING);
        if (!block)
            return false;
        block->size = size;
        arena->held += size;
    }
    block->older = arena->block;
    arena->block = block;
    arena->next = block->bytes;
    arena->end = block->bytes + block->size;
    return true;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    if (size > SIZE_MAX / 4)
        return NULL;
    size = aligned(size);
    if ((!arena->block || (size_t)(arena->end - arena->next) < size) && !add_block(arena, size))
        return NULL;
    arena->next += size;
    return arena->next - size;
}

void *arena_zalloc(struct arena *arena, size_t count, size_t size)
{
    size_t total;
    void *memory = __builtin_mul_overflow(count, size, &total) ? NULL : arena_alloc(arena, total);

    return memory ? memset(memory, 0, total) : NULL;
}

struct str arena_str(struct arena *arena, struct str text)
{
    char *copy = arena_alloc(arena, text.len + 1);

    if (!copy)
        return (struct str){ 0 };
    if (text.len)
        memcpy(copy, text.bytes, text.len);
    copy[text.len] = '\0';
    return (struct str){ copy, text.len };
}

struct str arena_printf(struct arena *arena, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    size_t len = (size_t)vsnprintf(NULL, 0, format, args);
    va_end(args);

    char *text = len == SIZE_MAX ? NULL : arena_alloc(arena, len + 1);

    if (!text)
        return (struct str){ 0 };
    va_start(args, format);
    vsnprintf(text, len + 1, format, args);
    va_end(args);
    return (struct str){ text, len };
}

/* The capacity is implied: the least power of two that holds count. */
void *arena_grow(struct arena *arena, void *items, size_t count, size_t size)
{
    if (count & (count - 1))
        return items;

    void *larger = arena_alloc(arena, max_size(2 * count, 1) * size);

    return larger && count ? memcpy(larger, items, count * size) : larger;
}

void arena_trim(struct arena *arena, const void *end)
{
    arena->next = arena->block->bytes + aligned((size_t)((const char *)end - arena->block->bytes));
}

struct arena_mark arena_mark(const struct arena *arena)
{
    return (struct arena_mark){ arena->block, arena->next };
}

void arena_rewind(struct arena *arena, struct arena_mark mark)
{
    while (arena->block != mark.block) {
        struct arena_block *block = arena->block;

        arena->block = block->older;
        block->older = arena->spare;
        arena->spare = block;
    }
    arena->next = mark.next;
    arena->end = mark.block ? mark.block->bytes + mark.block->size : NULL;
}

void arena_reset(struct arena *arena)
{
    arena_rewind(arena, (struct arena_mark){ 0 });
}

void arena_release(struct arena *arena)
{
    arena_reset(arena);
    take_spare(arena, SIZE_MAX);
    *arena = (struct arena){ 0 };
}
