/*
 * Binding a spell so that no work is done twice. A spell that continues the last result starts from
 * its kept rows where it must, and any other is given the stage cache.
 */
#pragma once

#include "session/stage_cache.h"
#include "session/tap.h"

/* This is the state that one run keeps for resuming. */
struct resume {
    struct cache_use cache;
    struct tap last; /* records the result, for `|` to continue */
    struct meaning *meanings;
    struct sources *bound; /* the lineage as binding left it */
};

/* The word that the parser is at stands for a name, or for these stages. */
bool resume_note_meaning(struct run *run, const char *stages);

/* Mix into a hash what the words before an offset in the source stand for. */
uint64_t resume_hash_meanings(const struct run *run, uint64_t hash, size_t end);

/* Bind the first `count` stages, starting from kept rows where there are some. */
bool resume_bind(struct run *run, struct binder *binder, const struct spell *spell, size_t count);

/* Once a spell has run well: keep what was recorded, and make it the last result; or make that the
 * name that it defined. */
bool resume_remember(struct run *run, const struct spell *spell);

void resume_release(struct resume *resume);
