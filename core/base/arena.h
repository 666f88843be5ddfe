/*
 * An arena is memory that is freed all at once. A zeroed one is empty. One thread uses it at a
 * time.
 */
#pragma once

#include "base/str.h"

struct arena {
    struct arena_block *block; /* the newest in use */
    struct arena_block *spare; /* rewound, and kept for reuse */
    char *next, *end;
    size_t held; /* bytes of all blocks */
};

struct arena_mark {
    struct arena_block *block;
    char *next;
};

/* Each of these gives NULL, or NULL bytes, where memory runs out. Results are padded. */

void *arena_alloc(struct arena *arena, size_t size); /* aligned to 16, not zeroed */
void *arena_zalloc(struct arena *arena, size_t count, size_t size);
struct str arena_str(struct arena *arena, struct str text); /* a copy that also ends in NUL */
struct str arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

#define ARENA_NEW(arena, type) ((type *)arena_zalloc(arena, 1, sizeof(type)))
#define ARENA_ZEROS(arena, type, count) ((type *)arena_zalloc(arena, count, sizeof(type)))
#define ARENA_ARRAY(arena, type, count) ((type *)arena_alloc(arena, (count) * sizeof(type)))

/* Make room for one more item in an array of count items that only this function has allocated. */
void *arena_grow(struct arena *arena, void *items, size_t count, size_t size);

/* Give back the part of the newest allocation that lies past `end`. */
void arena_trim(struct arena *arena, const void *end);

struct arena_mark arena_mark(const struct arena *arena);
void arena_rewind(struct arena *arena, struct arena_mark mark);
void arena_reset(struct arena *arena); /* keeps the memory */
void arena_release(struct arena *arena);
