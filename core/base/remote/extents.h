/* Reading objects at any offset, through a cache that fetches ahead. Any thread may. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/context.h"

#include <pthread.h>

enum { EXTENT_BYTES_MIN = 64 << 10, EXTENT_BYTES_MAX = 4 << 20, FETCHERS_MAX = 16 };

struct object;

/* Read exactly len bytes, which lie within the object's size. */
bool object_read(struct object *object, uint64_t offset, size_t len, char *into, struct error *err);

/*
 * A forecast tells the cache which ranges of which objects will be read, in order. Near ones become
 * one request, and each is fetched shortly before its turn. It is only a hint, and starts zeroed.
 */
struct forecast {
    struct object *object;
    uint64_t start, end; /* of the range that may still grow */
    struct extent *last;
    unsigned length;
};

void forecast_add(struct forecast *forecast, struct object *object, uint64_t offset, uint64_t len);
void forecast_end(struct forecast *forecast);

/* The rest is for remote.c. */

/* An object's extents, in order. They do not overlap. */
struct extent_list {
    struct extent **items;
    size_t count, capacity;
};

struct extent_cache {
    struct context *context;
    pthread_mutex_t lock;
    pthread_cond_t queued, fetched;
    struct extent_queue {
        struct extent *first, *last;
    } wanted, resident; /* the first of those is the next to fetch, or the least recently read */
    size_t wanted_count, resident_bytes;
    pthread_t fetchers[FETCHERS_MAX];
    unsigned fetcher_count, idle_count;
    atomic_bool stopping;
    struct arena arena;
};

void extents_keep_head(struct object *object, struct buf *head); /* it may take the buffer */
void extents_release(struct extent_cache *cache); /* but for the items of each list */
