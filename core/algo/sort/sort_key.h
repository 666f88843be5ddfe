/*
 * Normalised keys: bytes that order as their columns do, so that sorting knows no types. Keys made
 * by the same rules are equal only where their columns compare equal, and none starts another.
 */
#pragma once

#include "batch/value.h"

enum collation {
    COLLATE_VALUE,   /* as value_order: numbers, times, text, then nil, last even in descent */
    COLLATE_BYTES,   /* of the text, where nil is empty */
    COLLATE_GENERAL, /* as sort -g, by a prefix: text, then nan, then numbers */
    COLLATE_DECIMAL, /* as sort -n, by a prefix of digits; text is 0 */
    COLLATE_PERL,    /* as Perl's <=> */
};

struct key_column {
    const struct value *values;
    enum collation collation;
    bool descending;
    size_t unclear; /* set by sort_keys: 1 + the first row whose rank is unclear, or 0 */
};

enum { SORT_KEY_NIL = 0xff };

/* Of a key whose first column is by COLLATE_VALUE: whether that is nil. */
static inline bool sort_key_is_nil(const char *key)
{
    return (uint8_t)*key == SORT_KEY_NIL;
}

/* A key for each of count rows, in the arena; NULL where memory runs out. */
const struct value *sort_keys(struct arena *arena, struct key_column *columns, size_t width,
                              size_t count);
