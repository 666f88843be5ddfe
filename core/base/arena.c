#include "base/arena.h"

#include "base/os/platform.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ALIGNMENT = 16,
    BLOCK_SMALLEST = 32 << 10,
    BLOCK_STEADY = 2 << 20,       /* which is also a huge page */
    HUGE_FROM = 2 * BLOCK_STEADY, /* so that a page barely begun wastes little in proportion */
};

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

/* An arena that keeps growing by small pieces takes a huge page at a time, for one fault in 512. */
static struct arena_block *new_block(size_t held, size_t size)
{
    const size_t overhead = sizeof(struct arena_block) + PADDING;
    struct arena_block *block;

    if (held >= HUGE_FROM && size <= BLOCK_SMALLEST) {
        size = BLOCK_STEADY - overhead;
        block = aligned_alloc(BLOCK_STEADY, BLOCK_STEADY);
        if (block)
            pages_prefer_huge(block, BLOCK_STEADY);
    } else {
        size = aligned(max_size(size + size / 8, min_size(held + BLOCK_SMALLEST, BLOCK_STEADY)));
        block = malloc(overhead + size);
    }
    if (block)
        block->size = size;
    return block;
}

static bool add_block(struct arena *arena, size_t size)
{
    struct arena_block *block = take_spare(arena, size);

    if (!block) {
        block = new_block(arena->held, size);
        if (!block)
            return false;
        arena->held += block->size;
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
