/* The executors of the relational operators. Each takes its operator's parameters as its params. */
#pragma once

#include "plan/rel.h"

extern const struct node_type scan_node;
extern const struct node_type filter_node, early_filter_node;
extern const struct node_type pick_node, select_node, set_node, drop_keys_node, group_results_node;
extern const struct node_type window_node, holding_window_node;
extern const struct node_type group_node, count_node, tally_node;
extern const struct node_type count_runs_node, first_of_runs_node;
extern const struct node_type sort_node;
extern const struct node_type limit_node, per_key_node, early_limit_node;
extern const struct node_type hash_join_node;
