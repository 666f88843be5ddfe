/* The join of one split cannot tell that no other split has a match, so it reports what it saw. */
#pragma once

#include "plan/operators.h"

void note_no_match(struct context *context, const struct join_params *params);
