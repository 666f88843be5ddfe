/*
 * Looks for two keys that differ only by surrounding space, NULs or Unicode composition, to tell
 * the user of them once. It goes through a bounded number of keys, so it costs a large job nothing.
 */
#pragma once

#include "algo/hash/key_table.h"
#include "base/context.h"

struct near_keys {
    struct context *context;
    size_t width;                          /* of the keys, in columns */
    const struct key_table *const *tables; /* that hold all the keys so far */
    size_t table_count;

    /* These start zeroed. */
    struct key_table odd; /* the normal forms of their keys that are not normal, with each key */
    atomic_size_t seen;
    atomic_bool noted;
};

/* Look among the keys of the tables. False where memory runs out. */
bool near_keys_scan(struct near_keys *near);

/* After that, from any thread: look at those of some other keys whose id is KEY_ABSENT. */
bool near_keys_probe(struct near_keys *near, const struct key *keys, const uint32_t *ids,
                     size_t count, struct arena *arena);

void near_keys_release(struct near_keys *near);

/* All of it, for tables that no other keys will be matched with. */
bool note_near_keys(struct near_keys near);
