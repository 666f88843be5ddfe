/*
 * Not doing work twice: the stage cache, and the rows of the last result. Both are checkpoints
 * that are recorded beside a run, and stand in for the first stages of a later spell.
 */
#pragma once

#include "plan/bind.h"
#include "store/cache.h"

struct run;

/* A run's part. */
struct reuse {
    struct tap *taps; /* the last first */
    struct meaning *meanings;
    struct sources *bound; /* the lineage as binding left it */
    uint64_t start;        /* by clock_now() */
};

/* The word that the parser is at stands for a name, or for these stages. */
bool reuse_note_meaning(struct run *run, const char *stages);

/* Mix into a hash what the words before an offset in the source stand for. */
uint64_t reuse_hash_meanings(const struct run *run, uint64_t hash, size_t end);

/* Bind the first `count` stages, starting from kept rows where there are some. */
bool reuse_bind(struct run *run, struct binder *binder, const struct spell *spell, size_t count);

/* Once a spell has run well: keep what was recorded. */
void reuse_keep(struct run *run);

/* The same, and make it the last result; or make that the name that it defined. */
bool reuse_remember(struct run *run, const struct spell *spell);

void reuse_release(struct reuse *reuse);
