#include "algo/spill/ring.h"

#include "base/os/file.h"

bool ring_open(struct ring *ring, uint64_t size, struct error *err)
{
    *ring = (struct ring){ scratch_open(err), size, PTHREAD_MUTEX_INITIALIZER,
                           PTHREAD_COND_INITIALIZER };
    return ring->fd >= 0;
}

void ring_close(struct ring *ring)
{
    fd_close(&ring->fd);
    pthread_cond_destroy(&ring->changed);
    pthread_mutex_destroy(&ring->lock);
}

void ring_end(struct ring *ring)
{
    pthread_mutex_lock(&ring->lock);
    ring->ended = true;
    pthread_cond_broadcast(&ring->changed);
    pthread_mutex_unlock(&ring->lock);
}

static uint64_t available(const struct ring *ring, bool writing)
{
    uint64_t used = ring->written - ring->read;

    return writing ? ring->size - used : used;
}

/* Wait for room or data, and give how many bytes can move without wrapping; 0 once none can. */
static size_t await_room(struct ring *ring, bool writing, size_t wanted)
{
    pthread_mutex_lock(&ring->lock);
    while (!available(ring, writing) && !ring->ended)
        pthread_cond_wait(&ring->changed, &ring->lock);

    uint64_t room = writing && ring->ended ? 0 : available(ring, writing);
    pthread_mutex_unlock(&ring->lock);
    return min_size(min_size(room, wanted),
                    ring->size - (writing ? ring->written : ring->read) % ring->size);
}

static void advance(struct ring *ring, uint64_t *count, size_t by)
{
    pthread_mutex_lock(&ring->lock);
    *count += by;
    pthread_cond_broadcast(&ring->changed);
    pthread_mutex_unlock(&ring->lock);
}

bool ring_write(struct ring *ring, struct str bytes, struct error *err)
{
    while (bytes.len) {
        size_t len = await_room(ring, true, bytes.len);

        if (!len)
            break;
        if (!fd_write_at(ring->fd, (struct str){ bytes.bytes, len }, ring->written % ring->size))
            return error_errno(err, "cannot write in %s", scratch_folder());
        advance(ring, &ring->written, len);
        bytes = str_after(bytes, len);
    }
    return true;
}

bool ring_read(struct ring *ring, void *into, size_t len, bool *whole, struct error *err)
{
    size_t done = 0;

    while (done < len) {
        size_t some = await_room(ring, false, len - done);

        if (!some)
            break;
        if (fd_read_at(ring->fd, (char *)into + done, some, ring->read % ring->size) !=
            (ssize_t)some)
            return error_errno(err, "cannot read a scratch file in %s", scratch_folder());
        advance(ring, &ring->read, some);
        done += some;
    }
    *whole = done == len;
    return true;
}
