/* The join of one split cannot tell that no other split has a match, so it reports what it saw. */
#pragma once

#include "plan/operators.h"

/* Its params are a struct reporting_join. */
extern const struct node_type reporting_join_node;

void note_no_match(struct context *context, const struct join_params *params);
