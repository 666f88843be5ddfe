/*
 * An extent is a range of an object that one request fetches. All readers share it, so workers
 * that divide a row group between them do not each fetch its pages.
 *
 * A forecast links extents in the order in which they will be read. The first read of one queues
 * some of its successors for a pool of fetchers. That window and the extents widen along the chain,
 * so a spell that wants only the first rows fetches little. A read that no forecast covers makes
 * its own extents, which double in size while such reads are sequential.
 *
 * Eviction takes the least recently read. An extent that has been read through goes early, which
 * keeps a long scan small. An evicted extent is forgotten, so that where the cache is too small, a
 * read fetches its own few bytes again and not all of the extent.
 *
 * One lock guards it all, and is not held to fetch or to copy.
 */
#include "base/os/parallel.h"
#include "base/remote/remote.h"

#include <stdlib.h>

enum {
    GAP_BYTES_MAX = 16 << 10,   /* between ranges that are fetched as one */
    FIRST_BYTES = 256 << 10,    /* of the first extent in a chain; the next ones double */
    SPENT_BYTES_MAX = 64 << 20, /* that stay resident, once they have been read through */
    RESIDENT_BYTES_MIN = 32 << 20,
    RESIDENT_BYTES_MAX = 1 << 30,
};

enum extent_state { ABSENT, WANTED, FETCHING, RESIDENT, EVICTED, FAILED };

struct extent {
    struct object *object;
    uint64_t offset;
    size_t len;
    enum extent_state state;
    struct buf bytes;
    struct error *failure; /* NULL if even that could not be kept */
    unsigned readers;
    size_t bytes_read;
    struct extent *successor;      /* in a forecast */
    unsigned window;               /* how many successors its next read is to queue */
    struct extent *before, *after; /* in the queue of its state */
};

static struct extent_cache *cache_of(const struct object *object)
{
    return &object->remote->cache;
}

static uint64_t end_of(const struct extent *extent)
{
    return extent->offset + extent->len;
}

static void enqueue(struct extent_queue *queue, struct extent *extent)
{
    extent->before = queue->last;
    extent->after = NULL;
    *(queue->last ? &queue->last->after : &queue->first) = extent;
    queue->last = extent;
}

static void dequeue(struct extent_queue *queue, struct extent *extent)
{
    *(extent->before ? &extent->before->after : &queue->first) = extent->after;
    *(extent->after ? &extent->after->before : &queue->last) = extent->before;
}

/* An object's extents */

/* The index of the first that ends past an offset. */
static size_t search(const struct extent_list *list, uint64_t offset)
{
    size_t low = 0, high = list->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (end_of(list->items[middle]) <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool insert(struct extent_list *list, size_t at, struct extent *extent)
{
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->capacity + 2;
        struct extent **items = reallocarray(list->items, capacity, sizeof(struct extent *));

        if (!items)
            return false;
        list->items = items;
        list->capacity = capacity;
    }
    memmove(list->items + at + 1, list->items + at, (list->count++ - at) * sizeof(struct extent *));
    list->items[at] = extent;
    return true;
}

static void remove_from(struct extent_list *list, const struct extent *extent)
{
    size_t at = search(list, extent->offset);

    memmove(list->items + at, list->items + at + 1, (--list->count - at) * sizeof(struct extent *));
}

/* The extent that holds an offset. A new one goes up to `end` if it can. NULL without memory. */
static struct extent *extent_at(struct object *object, uint64_t offset, uint64_t end)
{
    struct extent_list *list = &object->extents;
    size_t at = search(list, offset);
    uint64_t next = at < list->count ? list->items[at]->offset : object->version.size;

    if (at < list->count && next <= offset)
        return list->items[at];

    struct extent *extent = ARENA_NEW(&cache_of(object)->arena, struct extent);

    if (!extent || !insert(list, at, extent))
        return NULL;
    *extent =
        (struct extent){ object, offset, min_size(min_size(end, next) - offset, EXTENT_BYTES_MAX) };
    return extent;
}

/* Link the extents of a forecast's open range to its chain. */
static void link_range(struct forecast *forecast)
{
    for (uint64_t at = forecast->start; at < forecast->end; at = end_of(forecast->last)) {
        size_t most = (size_t)FIRST_BYTES << min_size(forecast->length, FETCHERS_MAX);
        struct extent *extent = extent_at(forecast->object, at, min_size(forecast->end, at + most));

        if (!extent)
            return;
        if (extent == forecast->last)
            continue;
        if (forecast->last)
            forecast->last->successor = extent;
        extent->successor = NULL;
        extent->window = (unsigned)min_size(2 * (size_t)forecast->length++, FETCHERS_MAX);
        extent->bytes_read = 0;
        forecast->last = extent;
    }
}

void forecast_end(struct forecast *forecast)
{
    if (!forecast->object)
        return;
    pthread_mutex_lock(&cache_of(forecast->object)->lock);
    link_range(forecast);
    pthread_mutex_unlock(&cache_of(forecast->object)->lock);
    forecast->object = NULL;
}

void forecast_add(struct forecast *forecast, struct object *object, uint64_t offset, uint64_t len)
{
    if (offset >= object->version.size)
        return;
    if (object != forecast->object || offset < forecast->start ||
        offset > forecast->end + GAP_BYTES_MAX) {
        forecast_end(forecast);
        forecast->object = object;
        forecast->start = forecast->end = offset;
    }
    forecast->end = max_size(forecast->end, offset + min_size(len, object->version.size - offset));
}

/* Residence. From here on, static functions are called with the lock held. */

static size_t resident_limit(const struct extent_cache *cache)
{
    return max_size(min_size(cache->context->memory / 8, RESIDENT_BYTES_MAX), RESIDENT_BYTES_MIN);
}

static void evict(struct extent_cache *cache, struct extent *extent)
{
    dequeue(&cache->resident, extent);
    cache->resident_bytes -= extent->len;
    budget_return(cache->context, extent->len);
    buf_release(&extent->bytes);
    remove_from(&extent->object->extents, extent);
    extent->state = EVICTED; /* a chain may still pass through it */
}

static void make_room(struct extent_cache *cache)
{
    size_t limit = resident_limit(cache);
    struct extent *extent = cache->resident.first, *after;

    /* What has been read through goes before what has been fetched ahead. */
    for (; extent && cache->resident_bytes > min_size(limit, SPENT_BYTES_MAX); extent = after) {
        after = extent->after;
        if (!extent->readers && extent->bytes_read >= extent->len - extent->len / 8)
            evict(cache, extent);
    }
    for (extent = cache->resident.first; extent && cache->resident_bytes > limit; extent = after) {
        after = extent->after;
        if (!extent->readers)
            evict(cache, extent);
    }
}

static void admit(struct extent_cache *cache, struct extent *extent)
{
    make_room(cache);
    extent->state = RESIDENT;
    enqueue(&cache->resident, extent);
    cache->resident_bytes += extent->len;
    budget_force(cache->context, extent->len);
}

void extents_keep_head(struct object *object, struct buf *head)
{
    struct extent_cache *cache = cache_of(object);

    pthread_mutex_lock(&cache->lock);

    struct extent *extent =
        head->len && !object->extents.count ? extent_at(object, 0, head->len) : NULL;

    if (extent) {
        extent->bytes = *head;
        *head = (struct buf){ 0 };
        admit(cache, extent);
    }
    pthread_mutex_unlock(&cache->lock);
}

/* Fetching */

/* The lock is released meanwhile. A failure is kept for whoever comes to read those bytes. */
static void fetch(struct extent_cache *cache, struct extent *extent)
{
    struct error err = { 0 };

    if (extent->state == WANTED) {
        dequeue(&cache->wanted, extent);
        cache->wanted_count--;
    }
    extent->state = FETCHING;
    pthread_mutex_unlock(&cache->lock);

    bool ok = object_fetch(extent->object, extent->offset, extent->len, &extent->bytes,
                           &cache->stopping, &err);

    pthread_mutex_lock(&cache->lock);
    pthread_cond_broadcast(&cache->fetched);
    if (ok) {
        admit(cache, extent);
        return;
    }
    buf_release(&extent->bytes);
    extent->state = FAILED;
    extent->failure = ARENA_NEW(&cache->arena, struct error);
    if (extent->failure)
        *extent->failure = err;
}

static void *run_fetcher(void *arg)
{
    struct extent_cache *cache = arg;

    pthread_mutex_lock(&cache->lock);
    while (!cache->stopping) {
        if (!cache->wanted.first) {
            pthread_cond_wait(&cache->queued, &cache->lock);
            continue;
        }
        cache->idle_count--;
        fetch(cache, cache->wanted.first);
        cache->idle_count++;
    }
    pthread_mutex_unlock(&cache->lock);
    return NULL;
}

static void want(struct extent_cache *cache, struct extent *extent)
{
    struct error ignored; /* a reader fetches whatever no fetcher has begun */

    extent->state = WANTED;
    enqueue(&cache->wanted, extent);
    if (++cache->wanted_count > cache->idle_count && cache->fetcher_count < FETCHERS_MAX &&
        thread_start(&cache->fetchers[cache->fetcher_count], run_fetcher, cache, &ignored)) {
        cache->fetcher_count++;
        cache->idle_count++;
    }
    pthread_cond_signal(&cache->queued);
}

static void fetch_ahead(struct extent_cache *cache, struct extent *from)
{
    size_t room = resident_limit(cache) / 2;

    for (struct extent *next = from->successor; next && from->window && next->len <= room;
         next = next->successor) {
        from->window--;
        room -= next->len;
        if (next->state == ABSENT)
            want(cache, next);
    }
    from->window = 0;
}

/* Reading */

/* Forecast a read that starts outside all extents, with some more around it. */
static void guess_range(struct object *object, uint64_t offset, size_t len)
{
    const struct extent_list *list = &object->extents;
    size_t at = search(list, offset);

    if (at < list->count && list->items[at]->offset <= offset)
        return;

    const struct extent *prior = at ? list->items[at - 1] : NULL;
    uint64_t size = object->version.size, free_from = prior ? end_of(prior) : 0;
    size_t doubled = prior && free_from == offset ? min_size(2 * prior->len, EXTENT_BYTES_MAX) : 0;
    /* A format that reads its trailer goes on to the index before that. */
    uint64_t tail = max_size(size - min_size(size, EXTENT_BYTES_MIN), free_from);

    len = max_size(len, max_size(doubled, EXTENT_BYTES_MIN));
    link_range(&(struct forecast){ object, min_size(offset, tail), min_size(offset + len, size),
                                   .length = FETCHERS_MAX });
}

static bool await(struct extent_cache *cache, struct extent *extent, struct error *err)
{
    while (extent->state != RESIDENT && extent->state != FAILED) {
        if (extent->state == FETCHING)
            pthread_cond_wait(&cache->fetched, &cache->lock); /* the fetch heeds cancellation */
        else
            fetch(cache, extent);
    }
    if (extent->state == RESIDENT)
        return true;
    if (!extent->failure)
        return error_memory(err);
    *err = *extent->failure;
    return false;
}

static bool read_extent(struct extent_cache *cache, struct extent *extent, uint64_t offset,
                        size_t len, char *into, struct error *err)
{
    extent->readers++;
    fetch_ahead(cache, extent);

    bool ok = await(cache, extent, err);

    if (ok) {
        dequeue(&cache->resident, extent);
        enqueue(&cache->resident, extent);
        extent->bytes_read += len;
        pthread_mutex_unlock(&cache->lock);
        memcpy(into, extent->bytes.bytes + (offset - extent->offset), len);
        pthread_mutex_lock(&cache->lock);
    }
    extent->readers--;
    return ok;
}

bool object_read(struct object *object, uint64_t offset, size_t len, char *into, struct error *err)
{
    struct extent_cache *cache = cache_of(object);
    uint64_t end = offset + len;
    bool ok = end <= object->version.size || error_failed(err, "%s is cut off", object->name);

    pthread_mutex_lock(&cache->lock);
    for (uint64_t at = offset; ok && at < end; at += len) {
        guess_range(object, at, end - at);

        struct extent *extent = extent_at(object, at, end);

        len = extent ? min_size(end, end_of(extent)) - at : 0;
        ok = extent ? read_extent(cache, extent, at, len, into + (at - offset), err)
                    : error_memory(err);
    }
    pthread_mutex_unlock(&cache->lock);
    return ok;
}

void extents_release(struct extent_cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    cache->stopping = true;
    pthread_cond_broadcast(&cache->queued);
    pthread_mutex_unlock(&cache->lock);
    while (cache->fetcher_count)
        pthread_join(cache->fetchers[--cache->fetcher_count], NULL);
    while (cache->resident.first)
        evict(cache, cache->resident.first);
    arena_release(&cache->arena);
}
