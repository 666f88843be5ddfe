/*
 * Direct addressing for a key table whose integer keys lie close together, as ids and counts do.
 * An array maps each integer in their range to its key's id, so a typed column finds its keys with
 * one load a row, and without being printed or hashed. The table stays the authority: the index is
 * built from its keys, and catches up with those added since.
 */
#pragma once

#include "algo/slab.h"
#include "base/context.h"
#include "batch/vector.h"

struct key;
struct key_table;

/* A zeroed index is empty. */
struct direct_index {
    struct slab ids; /* of uint32_t: 1 + the id of `base` and of each integer after it, or 0 */
    int64_t base;
    size_t span;    /* how many integers the array covers */
    size_t indexed; /* how many of the table's keys the array is up to date with */

    size_t measured; /* how many of them the range takes account of */
    struct integer_range {
        size_t count;
        int64_t least, most;
    } range;
};

/*
 * Catch up with the table, on the context's threads unless that is NULL. False, which is no
 * failure, if its integers are too sparse so far.
 */
bool direct_index_update_on(struct key_table *table, struct context *context);

static inline bool direct_index_update(struct key_table *table)
{
    return direct_index_update_on(table, NULL);
}

/* After a successful update: give each row of a VECTOR_INTEGER its id; KEY_ABSENT if it is nil. */
void direct_index_find(const struct direct_index *index, const struct vector *integers,
                       size_t count, uint32_t *ids);

/* After a successful update: whether the table's keys are all integers, and all different. */
bool direct_index_is_one_to_one(struct key_table *table, struct context *context);

/*
 * An unspelled key holds an integer in place of its text, which spares printing it. Only a direct
 * index can read one. The result is NULL, which is no failure, if any integer is nil or too long
 * for a short key.
 */
const struct key *keys_unspelled(struct arena *arena, const struct vector *integers, size_t count);
void keys_spell(struct key *keys, size_t count); /* those of them that are unspelled */

static inline size_t direct_index_bytes(const struct direct_index *index)
{
    return index->span * sizeof(uint32_t);
}

void direct_index_release(struct direct_index *index); /* leaves it empty, and fit for use */
