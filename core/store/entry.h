/* What a name or a def stands for. share/doc/store.md describes each member as it is stored. */
#pragma once

#include "store/lineage.h"

enum { SHARED_PACKS_MAX = 7 };

/* A file of an earlier refresh, some of whose parts still count. */
struct shared_pack {
    uint64_t id, bytes;
    struct stamp stamp;
};

/* A checkpoint in the store, or a pack of them: see parts.h. */
struct stored_rows {
    uint64_t id; /* 0 where there is none */
    uint64_t count, bytes;
    struct stamp stamp; /* of its file, when that was known to be sound */
    bool in_parts;
    size_t shared_count;
    struct shared_pack shared[SHARED_PACKS_MAX]; /* `bytes` counts these too */
};

/* The id of each of its files, for nth from 0 to shared_count. The first is its own. */
static inline uint64_t stored_file(const struct stored_rows *rows, size_t nth)
{
    return nth ? rows->shared[nth - 1].id : rows->id;
}

/* One spell that was run for a name. It owns what it points to. */
struct derivation {
    char *spell;
    char *folder; /* what the spell's paths start from */
    struct sources *sources;
    uint64_t made; /* in seconds since 1970 */
    unsigned effects;
    bool took_stdin, pinned;
    struct stored_rows rows;
};

void derivation_release(struct derivation *step);

/* Whether running it again on the same sources is sure to give the same rows, and do no more. */
static inline bool derivation_is_repeatable(const struct derivation *step)
{
    return !step->pinned && !step->effects;
}

/* An entry counts its references, and is not changed once it is shared. */
struct catalog_entry {
    size_t references;
    uint64_t id; /* stays the same when the rows are recomputed; 0 until it is stored */

    /* It stands in expressions: a name is then a let, of one cell, and a def is a function. */
    bool scalar;

    /* A name has steps: its first spell, and each that was then run on top of it. */
    struct derivation *steps;
    size_t count;

    /* A def has these instead. */
    char *stages;
    struct sources *mentions;

    struct catalog_entry *undo; /* the one before the last change, which has no undo; or NULL */
};

/* These give NULL where memory runs out. A copy has the first `count` steps, and no undo. */
struct catalog_entry *entry_new(void);
struct catalog_entry *entry_copy(const struct catalog_entry *entry, size_t count);

/* Both take NULL. */
struct catalog_entry *entry_retain(struct catalog_entry *entry);
void entry_release(struct catalog_entry *entry);

/* Add a step, which is taken over even where that fails. */
bool entry_append(struct catalog_entry *entry, struct derivation step);

/* The step that made a name's rows. */
static inline struct derivation *entry_last(const struct catalog_entry *entry)
{
    return &entry->steps[entry->count - 1];
}

/* Whether a refresh makes only the parts that have changed. A second step needs the first again. */
static inline bool entry_is_incremental(const struct catalog_entry *entry)
{
    return entry->count == 1 && entry->steps->rows.in_parts;
}

/* The first step whose sources count: none of a pinned step, or of one before it, do. */
size_t entry_first_followed(const struct catalog_entry *entry);

/* Whether it, which may be NULL, or its undo refers to a file. */
bool entry_has_rows(const struct catalog_entry *entry, uint64_t id);

/* For a dict that holds a reference to each of its definitions. NULL removes a name. */
bool entries_put(struct dict *entries, const char *name, struct catalog_entry *entry);
void entries_release(struct dict *entries);
