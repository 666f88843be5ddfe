/* A queue of bytes between two threads, in a scratch file that never grows past a set size. */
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

/* Close it even where this fails. */
bool ring_open(struct ring *ring, uint64_t size, struct error *err);
void ring_close(struct ring *ring);

/* By either thread. What is there can still be read; what is written from now on is dropped. */
void ring_end(struct ring *ring);

/* Each waits as long as it must. *whole is false where the ring ended first. */
bool ring_write(struct ring *ring, struct str bytes, struct error *err);
bool ring_read(struct ring *ring, void *into, size_t len, bool *whole, struct error *err);
