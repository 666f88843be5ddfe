/*
 * Blocks of bytes that are put away to be read later: in memory while there is budget to spare, and
 * then in scratch files. Any threads may put and read at once.
 */
#pragma once

#include "algo/spill/spill.h"
#include "base/arena.h"
#include "base/buf.h"
#include "base/context.h"

#include <pthread.h>

enum { BLOCK_FILES = 4 };

/* Writers of one file wait for each other, so a stash has several. */
struct block_file {
    pthread_mutex_t lock;
    struct spill spill;
    struct buf pending;       /* what is to follow the file's bytes */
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

/* A block's padded bytes, where they were kept or else in the arena; NULL, with the error set. */
const char *block_store_fetch(struct block_store *store, const struct stored_block *block,
                              struct arena *arena, struct error *err);

/* Every block must be forgotten before its stash is released, which leaves that fit for use. */
void block_store_forget(struct block_store *store, struct stored_block *block);
void block_store_release(struct block_store *store);
