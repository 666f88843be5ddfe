/*
 * The stage cache: the outputs of costly stages, in checkpoints that have no name on the disk and
 * so end with the process. Those that were used longest ago make room for new ones.
 */
#pragma once

#include "store/lineage.h"

enum { CACHE_ENTRIES = 32 };

/* A zeroed entry is empty. */
struct cached {
    uint64_t key; /* a hash of the stages that made the rows */
    struct sources *lineage;
    int fd;
    uint64_t bytes;
    unsigned effects; /* of making the rows */
};

void cached_release(struct cached *entry);

struct cache {
    uint64_t limit, bytes;
    struct cached entries[CACHE_ENTRIES]; /* the most recently used first */
    size_t count;
};

/* Counts as a use. The entry lasts until the next call; NULL if there is none. */
const struct cached *cache_find(struct cache *cache, uint64_t key);

void cache_add(struct cache *cache, struct cached entry); /* takes it over */
void cache_forget(struct cache *cache, uint64_t key);
void cache_clear(struct cache *cache);
