/* The rows of two streams, sorted together by key, for verbs that then look at neighbours. */
#pragma once

#include "lang/verbs/join/join.h"

/* What a stream brings: its keys, and then any other columns. */
struct interleaved_side {
    struct binder *binder;
    struct row_keys columns;
};

/*
 * The left's plan gives the rows of both, in sort order, and within a key the left's first. Each
 * has its side's columns, and then its side as an integer.
 */
bool bind_interleave(const struct interleaved_side sides[SIDES], size_t key_count);

/* Name the columns of an output: the keys, and then some others. */
bool bind_keyed_schema(struct binder *binder, const struct row_keys *keys,
                       const char *const *others, size_t count, struct schema *schema);
