/* A checkpoint that is recorded beside a run, to stand in later for the plan that it records. */
#pragma once

#include "store/cache.h"
#include "store/checkpoint.h"

struct run;

struct tap {
    struct cached entry;
    struct recording recording;
};

/*
 * Open a tap on a nameless file, which costs nothing until it is written to. It takes over the
 * lineage. Gives false if either is lacking, and nothing is then kept.
 */
bool tap_open(struct tap *tap, uint64_t key, struct sources *lineage, struct recording recording);

/* The run's sources so far, for an entry whose key covers the defs. NULL if memory runs out. */
struct sources *tap_sources(struct run *run);

/* Move the entry out, if it is complete once the run has ended well. */
bool tap_take(struct run *run, struct tap *tap, struct cached *entry);

/* Make kept rows the whole of the plan so far. The title is for messages. */
bool bind_kept_rows(struct run *run, struct binder *binder, const struct cached *entry,
                    const char *title);

/* What lies below an operator that runs its own input may have been started while binding. */
static inline bool rel_may_change_input(const struct rel *rel)
{
    return rel->input && !(rel->type && rel->type->pulls);
}

/* An operator, or a copy of it on another input. NULL, with the error set, if the input is. */
const struct rel *rel_with_input(struct binder *binder, const struct rel *rel,
                                 const struct rel *input);

/* A plan that also records its rows. NULL, with the error set. */
const struct rel *rel_recorded(struct binder *binder, const struct rel *rel, struct tap *tap);
