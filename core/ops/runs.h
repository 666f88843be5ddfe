/* Runs of equal rows, and counting. Rewrites match these nodes, which have no parameters. */
#pragma once

#include "plan/bind.h"

extern const struct node_type first_of_runs_node; /* u */
extern const struct node_type count_runs_node;    /* c */
extern const struct node_type count_node;         /* wcl */

/* The schema of the plan so far with a count before its columns. */
bool schema_with_count(struct binder *binder, struct schema *counted);
