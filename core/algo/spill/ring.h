/* A ring buffer of bytes in a scratch file, between one writing thread and one reading thread. */
#pragma once

#include "base/error.h"

#include <pthread.h>

struct ring {
    int fd;
    uint64_t size;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t written, read;
    bool ended;
};

/* Close the ring even if opening it failed. */
bool ring_open(struct ring *ring, uint64_t size, struct error *err);
void ring_close(struct ring *ring);

/* Either thread may end the ring. Its bytes can still be read, but later writes are dropped. */
void ring_end(struct ring *ring);

/* Both calls block until they are done. *whole is false if the ring ended first. */
bool ring_write(struct ring *ring, struct str bytes, struct error *err);
bool ring_read(struct ring *ring, void *into, size_t len, bool *whole, struct error *err);
