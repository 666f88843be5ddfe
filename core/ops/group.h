/* Aggregation by keys, for the verbs that are built on it. */
#pragma once

#include "ops/exprs.h"

struct group_params {
    struct expr_list keys;
    struct expr_list results; /* over the same scope; the group node knows only their calls */
    bool frequencies;         /* no results, but a count and a percent; commonest first */
    bool across;              /* the last key is not sorted by */
};

extern const struct node_type group_node, group_results_node; /* whose params those are */

/* Parse words of keys and of aggregates. Any may be NULL. `across` is one more key. */
struct group_params *parse_group(struct binder *binder, const struct word *keys,
                                 const struct word *across, const struct word *results);

/* Add a table with a row for each group, in sort order: its keys, and then its results. */
bool bind_group(struct binder *binder, const struct group_params *params);

/* Each result for a group of no rows, where the results name no key. NULL, with the error set. */
const struct value *group_of_nothing(struct binder *binder, const struct group_params *params);
