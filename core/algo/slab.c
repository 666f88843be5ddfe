#include "algo/slab.h"

#include "base/os/platform.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    MAPPED_FROM = 256 << 10,
    HUGE_PAGE = 2 << 20,
    HUGE_FROM = 2 * HUGE_PAGE, /* so that a page barely begun wastes little in proportion */
};

static void *map(const struct slab *slab, size_t capacity)
{
    void *items;

    if (slab->capacity >= MAPPED_FROM)
        items = pages_grow(slab->items, slab->capacity, capacity);
    else
        items = mmap(NULL, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (items == MAP_FAILED)
        return NULL;
    if (capacity >= HUGE_FROM)
        pages_prefer_huge(items, capacity);
    return items;
}

bool slab_grow(struct slab *slab, size_t bytes)
{
    size_t capacity = max_size(bytes + PADDING, 2 * slab->capacity);
    void *items;

    if (capacity >= MAPPED_FROM)
        capacity = (capacity + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    items = capacity >= MAPPED_FROM ? map(slab, capacity) : calloc(1, capacity);
    if (!items)
        return false;
    if (slab->items && slab->capacity < MAPPED_FROM) {
        memcpy(items, slab->items, slab->capacity);
        free(slab->items);
    }
    *slab = (struct slab){ items, capacity };
    return true;
}

void slab_populate(struct slab *slab, size_t bytes)
{
    if (slab->capacity >= MAPPED_FROM)
        pages_populate(slab->items, bytes);
}

void slab_release(struct slab *slab)
{
    if (slab->capacity >= MAPPED_FROM)
        (void)munmap(slab->items, slab->capacity); /* cannot fail for a whole mapping */
    else
        free(slab->items);
    *slab = (struct slab){ 0 };
}
