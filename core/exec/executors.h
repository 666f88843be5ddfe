/* The executors of the relational operators. Each takes its operator's parameters as its params. */
#pragma once

#include "plan/rel.h"

extern const struct node_type scan_node;
extern const struct node_type report_keys_node; /* its params are the whole operator */
extern const struct node_type filter_node, early_filter_node;
extern const struct node_type pick_node, select_node, set_node, drop_keys_node, group_results_node;
extern const struct node_type window_node, holding_window_node;
extern const struct node_type group_node, count_node, hash_count_node;
extern const struct node_type count_runs_node, first_of_runs_node;
extern const struct node_type sort_node;
extern const struct node_type limit_node, per_key_node, early_limit_node, early_distinct_node;
extern const struct node_type hash_join_node; /* its params are the whole operator */

/*
 * From a source's finish: drive the rows that a running group_node would give if its input ended
 * now. The running step must be ordered, and must not be pushed meanwhile.
 */
bool group_drive_so_far(struct step *step, const struct step *running, struct error *err);

static inline struct eval eval_start(const struct expr_list *list, struct worker *worker,
                                     struct batch *batch)
{
    return (struct eval){ .scope = list->scope, .batch = batch, .error = &worker->error };
}

/* Restore a window's output to its input rows, and give each call's column; NULL without memory. */
const struct value *const *window_split(const struct expr_list *list, struct batch *batch);
