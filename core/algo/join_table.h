/*
 * The rows of one side of a join, by key. One thread adds; after the seal, any threads may probe.
 * Start with `keeps` set, and the rest zero.
 */
#pragma once

#include "algo/encode.h"
#include "algo/key_table.h"

#include <stdatomic.h>

enum join_keeps {
    KEEPS_ALL,
    KEEPS_LAST, /* of each key, by position */
    KEEPS_KEYS, /* and no rows */
};

struct join_row {
    uint64_t start; /* in text */
    uint32_t len;
    uint32_t key; /* its id */
};

struct join_table {
    enum join_keeps keeps;
    struct key_table keys;
    size_t count;          /* of rows. Where there is one to a key, its number is the key's id */
    struct slab rows;      /* of struct join_row */
    struct slab positions; /* of uint64_t, if any were given */
    struct slab text;
    size_t text_len, longest;

    /* Where keys repeat, key k has the rows members[starts[k] … starts[k + 1]), in order. */
    struct slab starts, members; /* of uint32_t */
    struct slab found;           /* an atomic_bool for each key */
};

/* These give false where memory runs out. rows->keys is not used. */
bool join_table_add(struct join_table *table, const struct key *keys, const struct keyed_rows *rows,
                    struct arena *scratch);
bool join_table_seal(struct join_table *table);

size_t join_table_bytes(const struct join_table *table);
void join_table_release(struct join_table *table); /* leaves it empty, and fit for use */

#define NO_ROW UINT32_MAX
#define KEY_SKIPPED (KEY_ABSENT - 1) /* as an id: the row gives no pair at all */

static inline uint32_t join_table_key_of(const struct join_table *table, uint32_t row)
{
    return table->keeps == KEEPS_ALL ? ((const struct join_row *)table->rows.items)[row].key : row;
}

/* Its number, unless it was added with a position. */
static inline uint64_t join_table_position(const struct join_table *table, uint32_t row)
{
    return table->positions.items ? ((const uint64_t *)table->positions.items)[row] : row;
}

/* The bytes of some rows, in the arena or NULL. NO_ROW is missing. */
const struct value *join_table_rows(const struct join_table *table, const uint32_t *rows,
                                    size_t count, struct arena *arena);

/* How many pairs to make at once from a batch of that many rows, to stay near its size. */
size_t join_table_piece(const struct join_table *table, size_t rows);

/* Note that these keys were found; and ask whether a row's ever was. */
void join_table_mark(struct join_table *table, const uint32_t *ids, size_t count);
bool join_table_was_found(const struct join_table *table, uint32_t row);

/* A walk over the pairs that some rows make with the table's. Set the first four fields. */
struct probe {
    const uint32_t *ids; /* of each row's key */
    size_t count;
    bool matched;   /* whether a row gives a pair for each of its matches */
    bool unmatched; /* whether one with no match gives a pair with NO_ROW */
    size_t row, taken;
};

/* Write up to `most` pairs, in order, and give how many. The walk is over once row is count. */
size_t probe_next(struct probe *probe, const struct join_table *table, size_t most, uint32_t *ours,
                  uint32_t *theirs);
