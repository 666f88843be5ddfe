/*
 * The stage cache keeps the rows of costly operators, such as a sort, for later spells. An entry's
 * key is the hash of the logical plan that made it, and of its columns if some were pruned. It is
 * used only while the sources that it was made from are unchanged.
 */
#pragma once

#include "plan/bind.h"

struct run;

extern const struct plan_cache stage_cache; /* for a binding whose host is a run */

/* This is the state that one run keeps for the cache. */
struct cache_use {
    struct costly_stage *stages; /* the last first */
    struct cache_tap *taps;
    uint64_t start; /* by clock_now() */
};

/* Call after each stage is bound. Its rows are recorded only if `records`. */
bool stage_cache_note(struct run *run, struct binder *binder, const struct stage *stage,
                      bool records);

/* Once a spell has run well: keep what was recorded. */
void stage_cache_keep(struct run *run);

void stage_cache_release(struct cache_use *use);
