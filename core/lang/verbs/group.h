/* Aggregation by keys, for the verbs that are built on it. */
#pragma once

#include "lang/verbs/exprs.h"

/* Parse words of keys and of aggregates. Any may be NULL. `across` is one more key. */
struct group_params *parse_group(struct binder *binder, const struct word *keys,
                                 const struct word *across, const struct word *results);

/* Add a table with a row for each group, in sort order: its keys, and then its results. */
bool bind_group(struct binder *binder, const struct group_params *params);

/* Each result for a group of no rows, where the results name no key. NULL, with the error set. */
const struct value *group_of_nothing(struct binder *binder, const struct group_params *params);
