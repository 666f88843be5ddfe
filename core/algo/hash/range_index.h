/*
 * An index over a join table, for joins that have inequalities beside their keys.
 *
 * Each row of the table starts with its bounds: an operand for each inequality. A probe has bounds
 * too. Operands are normalised keys (see sort_key.h), descending where the left must be the lesser,
 * so every inequality asks the same: that the row's operand come before the probe's.
 *
 * The rows of each key are sorted by their first operand. Those that meet the first inequality are
 * then a prefix, which a binary search finds, and the nearest is the last of them. For the second,
 * each entry links to the last one before it that has a lesser second operand. A search follows
 * those links past entries that cannot match, with skew-binary jump pointers, so it takes O(log n)
 * steps for each match. Any further inequalities are tested on the matches of those two.
 */
#pragma once

#include "algo/hash/join_table.h"
#include "base/context.h"

enum { INEQUALITIES_MAX = 16 };

struct inequality {
    bool left_is_less; /* < or <= */
    bool strict;       /* < or > */
    bool as_text;      /* a side is known to be text, whatever it looks like */
};

struct inequalities {
    const struct inequality *items;
    size_t count;
    bool nearest; /* there is one, and only its nearest match counts; of equals, the last */
};

/* An operand is a byte for its class, and a varstr. Only those of one class can be compared. */
enum { OPERAND_OVERHEAD = 1 + VARSTR_OVERHEAD };

/* Give the place for a key of that length. */
static inline char *operand_start(char *to, uint8_t class, size_t len)
{
    *to = (char)class;
    return varstr_put_length(to + 1, len);
}

/* Move past an operand, and give its key. */
static inline struct str operand_take(const char **from)
{
    ++*from;
    return value_str(varstr_take(from));
}

/* What follows the bounds of a row. */
static inline struct str row_after_bounds(const struct inequalities *inequalities, struct str row)
{
    const char *from = row.bytes;

    for (size_t i = 0; i < inequalities->count; i++)
        operand_take(&from);
    return str_between(from, row.bytes + row.len);
}

/* Whether the first operand of one row is at least as near to any probe as that of another. */
bool bounds_are_as_near(const char *bounds, const char *other);

/* Start with the first three fields set, and the rest zero. */
struct range_index {
    const struct inequalities *inequalities;
    const uint8_t *classes; /* for each inequality; an operand of another class matches nothing */
    const struct join_table *table; /* which keeps all rows */

    struct slab spans; /* a struct matches for each key: its entries */
    /* For each entry: */
    struct slab rows;  /* of uint32_t */
    struct slab words; /* of uint64_t: the start of its first operand */
    struct slab links; /* only with a second inequality */

    struct slab found; /* an atomic_bool for each row */
};

/* What an index of that many rows takes at most, while it is built. */
size_t range_index_bytes(size_t rows);

/* Index the table, once it is sealed. `alone` keeps the work on this thread. */
bool range_index_build(struct range_index *index, struct context *context, bool alone,
                       struct error *err);
void range_index_release(struct range_index *index); /* leaves it fit to be built again */

bool range_index_was_found(const struct range_index *index, uint32_t row);

/* A search for the matches of some probes. Set the first fields, and call range_search_start. */
struct range_search {
    const struct range_index *index;
    const struct value *bounds; /* of each probe */
    bool any;                   /* one match will do */
    bool marks;                 /* for outer joins: remember the rows that are found */

    struct matches *prefixes; /* for each probe, the entries that meet the first inequality */
    struct buf rows;          /* of uint32_t: the matches of the last probe, in the table's order */
    bool has_matched;
};

/* These give false where memory runs out. */
bool range_search_start(struct range_search *search, const uint32_t *ids, size_t count,
                        struct arena *arena);
bool range_search_find(struct range_search *search, size_t probe);

static inline size_t range_search_count(const struct range_search *search)
{
    return search->rows.len / sizeof(uint32_t);
}

static inline uint32_t range_search_row(const struct range_search *search, size_t nth)
{
    return ((const uint32_t *)search->rows.bytes)[nth];
}

void range_search_release(struct range_search *search);

/* As probe_next, with the matches that a search finds. */
bool range_probe_next(struct probe *probe, struct range_search *search, struct context *context,
                      size_t most, uint32_t *ours, uint32_t *theirs, size_t *count,
                      struct error *err);
