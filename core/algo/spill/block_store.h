/*
 * Storage for blocks of bytes that will be read back later. Blocks stay in memory while the budget
 * has room, and then go to scratch files. Any threads may put and read at once.
 */
#pragma once

#include "algo/spill/spill.h"
#include "base/arena.h"
#include "base/buf.h"
#include "base/context.h"

#include <pthread.h>

enum { BLOCK_FILES = 4 };

/* Writers to one file wait for each other, so a store has several files. */
struct block_file {
    pthread_mutex_t lock;
    struct spill spill;
    struct buf pending;       /* buffered bytes, not yet written to the file */
    _Atomic uint64_t written; /* the size of the spill */
};

/* Start with the context and the ceiling set, and the rest zero. */
struct block_store {
    struct context *context;
    size_t ceiling; /* blocks stay in memory while no more than this is in use, by anything */
    struct block_file files[BLOCK_FILES];
};

struct stored_block {
    char *bytes; /* NULL if it was spilled */
    size_t len;
    uint64_t start;
    unsigned file;
};

bool block_store_put(struct block_store *store, struct str bytes, struct stored_block *block,
                     struct error *err);

/* Copy out a block that was spilled. */
bool block_store_read(struct block_store *store, const struct stored_block *block, char *into,
                      struct error *err);

/* Give a block's padded bytes, read into the arena if it was spilled. NULL on failure. */
const char *block_store_fetch(struct block_store *store, const struct stored_block *block,
                              struct arena *arena, struct error *err);

/* Forget every block before releasing the store. A released store may be used again. */
void block_store_forget(struct block_store *store, struct stored_block *block);
void block_store_release(struct block_store *store);
