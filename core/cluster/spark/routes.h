/* Which task a row goes to: by the hash of its key, or by the range of a sort that it falls in. */
#pragma once

#include "cluster/spark/blocks.h"
#include "plan/bind.h"

/* Its params are a struct row_keys. Rows that match, or could, go to the same task. */
bool route_by_key(const struct sending *sending, struct batch *batch, uint32_t *targets,
                  struct error *err);

/* Sort keys that lie between those of one task and the next. Equal keys go to the same task. */
struct sort_bounds {
    const struct sort_params *sort;
    struct value *keys;
    size_t count;
};

/* Its params are a struct sort_bounds. */
bool route_by_range(const struct sending *sending, struct batch *batch, uint32_t *targets,
                    struct error *err);

/* Passes on one row of each batch. Its params are the struct sort_params that the sample is for. */
extern const struct node_type sample_node;

/* Run a plan that gives the samples of all tasks, and cut their keys into so many even ranges. */
bool sort_bounds_choose(struct sort_bounds *bounds, const struct node *samples, size_t ranges,
                        struct binder *binder);

/*
 * Where no column settles a sort's markers, they are nil if the key is a number in any row of any
 * task. These get and add to a mask of the keys for which that is known.
 */
uint64_t sort_numeric_keys(const struct sort_params *sort);
void sort_add_numeric_keys(const struct sort_params *sort, uint64_t mask);

enum { SORT_KEYS_MAX = 64 };
