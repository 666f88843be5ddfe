/*
 * The build side of a hash join. A key table gives each key an id, and the rows lie end to end in
 * input order. If keys repeat, sealing groups the row numbers by key with a counting sort, so there
 * are no chains to follow.
 *
 * One thread at a time makes room for rows, and any may fill it; after the seal, any threads may
 * probe. Start with `keeps` set, and the rest zero. With `may_defer` too, once the first keys have
 * all been different the table `is_unhashed`: it then takes unspelled keys too, and leaves their
 * hashing for the seal to do in parallel. If they are dense integers, the seal makes a direct index
 * instead, and the table stays unhashed until join_table_hash.
 */
#pragma once

#include "algo/hash/key_table.h"

#include <stdatomic.h>

enum join_keeps {
    KEEPS_ALL,
    KEEPS_LAST, /* of each key */
    KEEPS_KEYS, /* and no rows */
};

struct join_table {
    enum join_keeps keeps;
    struct key_table keys;
    bool may_defer;
    atomic_bool is_unhashed;
    size_t count;       /* of rows. Where there is one to a key, its number is the key's id */
    struct slab bounds; /* of uint64_t: where each row starts in the text, and the last ends */
    struct slab text;
    size_t text_len, longest;

    /* These, of uint32_t, are only where keys repeat. */
    struct slab row_keys;        /* the id of each row's */
    struct slab starts, members; /* key k has the rows members[starts[k] … starts[k + 1]) */

    struct slab found; /* an atomic_bool for each key */
};

/* Some rows on their way into a table. There need be none where only keys are kept. */
struct join_rows {
    const struct key *keys;
    const struct value *rows;
    size_t count;
    size_t text_len, longest, key_text_len; /* the last is of the long keys */

    /* Where they go. */
    size_t first, text_at;
    bool with_keys; /* else the keys are in already */
    char *key_text;
};

struct join_rows join_rows_of(const struct key *keys, const struct value *rows, size_t count);

/* False where memory runs out. If the table may move, no thread may be filling it meanwhile. */
bool join_table_make_room(struct join_table *table, struct join_rows *rows, struct arena *scratch);
bool join_table_may_move(const struct join_table *table, const struct join_rows *rows);
void join_table_fill(const struct join_table *table, const struct join_rows *rows);

/* All of that at once. */
bool join_table_add(struct join_table *table, const struct key *keys, const struct value *rows,
                    size_t count, struct arena *scratch);

bool join_table_seal(struct join_table *table, struct context *context, struct error *err);
/* Let key_table_find be used. Other threads may go on using the direct index meanwhile. */
bool join_table_hash(struct join_table *table, struct context *context, struct error *err);

size_t join_table_bytes(const struct join_table *table);
void join_table_release(struct join_table *table); /* leaves it empty, and fit for use */

#define NO_ROW UINT32_MAX

static inline uint32_t join_table_key_of(const struct join_table *table, uint32_t row)
{
    return table->row_keys.items ? ((const uint32_t *)table->row_keys.items)[row] : row;
}

/* The rows that a key matches are the table's members from first to before end. */
struct matches {
    uint32_t first, end;
};

static inline struct matches join_table_matches(const struct join_table *table, uint32_t id)
{
    const uint32_t *starts = table->starts.items;

    if (!starts)
        return (struct matches){ id, id + 1 };
    return (struct matches){ table->keeps == KEEPS_LAST ? starts[id + 1] - 1 : starts[id],
                             starts[id + 1] };
}

static inline uint32_t join_table_member(const struct join_table *table, uint32_t nth)
{
    return table->members.items ? ((const uint32_t *)table->members.items)[nth] : nth;
}

/* Empty where only keys are kept. */
static inline struct str join_table_row(const struct join_table *table, uint32_t row)
{
    const uint64_t *bounds = table->bounds.items;

    if (!bounds)
        return (struct str){ value_no_text, 0 };
    return (struct str){ (char *)table->text.items + bounds[row], bounds[row + 1] - bounds[row] };
}

/* The bytes of some rows, in the arena or NULL. NO_ROW is missing. */
const struct value *join_table_rows(const struct join_table *table, const uint32_t *rows,
                                    size_t count, struct arena *arena);

/* How many pairs to make at once from a batch of that many rows, to stay near its size. */
size_t join_table_piece(const struct join_table *table, size_t rows);

/* For outer joins: mark these keys as matched, and ask whether a row's key ever was. */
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

/* Whether each row gives just one pair, in which case the ids are those pairs' rows of the table.
 */
bool probe_is_one_to_one(const struct probe *probe, const struct join_table *table);

/* Write up to `most` pairs, in order, and give how many. The walk is over once row is count. */
size_t probe_next(struct probe *probe, const struct join_table *table, size_t most, uint32_t *ours,
                  uint32_t *theirs);
