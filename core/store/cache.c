#include "store/cache.h"

#include "base/os/file.h"

void cached_release(struct cached *entry)
{
    if (entry->lineage)
        fd_close(&entry->fd);
    sources_free(entry->lineage);
    *entry = (struct cached){ 0 };
}

static struct cached take(struct cache *cache, size_t nth)
{
    struct cached entry = cache->entries[nth];

    memmove(&cache->entries[nth], &cache->entries[nth + 1], (--cache->count - nth) * sizeof entry);
    cache->bytes -= entry.bytes;
    return entry;
}

static void put_first(struct cache *cache, struct cached entry)
{
    memmove(&cache->entries[1], &cache->entries[0], cache->count++ * sizeof entry);
    cache->entries[0] = entry;
    cache->bytes += entry.bytes;
}

static void evict(struct cache *cache, size_t nth)
{
    struct cached entry = take(cache, nth);

    cached_release(&entry);
}

const struct cached *cache_find(struct cache *cache, uint64_t key)
{
    for (size_t i = 0; i < cache->count; i++) {
        if (cache->entries[i].key == key) {
            put_first(cache, take(cache, i));
            return cache->entries;
        }
    }
    return NULL;
}

void cache_forget(struct cache *cache, uint64_t key)
{
    if (cache_find(cache, key))
        evict(cache, 0);
}

void cache_add(struct cache *cache, struct cached entry)
{
    cache_forget(cache, entry.key);
    if (entry.bytes > cache->limit) {
        cached_release(&entry);
        return;
    }
    while (cache->count == CACHE_ENTRIES || cache->bytes + entry.bytes > cache->limit)
        evict(cache, cache->count - 1);
    put_first(cache, entry);
}

void cache_clear(struct cache *cache)
{
    while (cache->count)
        evict(cache, cache->count - 1);
}
