/* Choosing rows by their place. */
#pragma once

#include "plan/bind.h"

extern const struct node_type drain_node; /* passes rows on, and reads them all whoever stops */

bool bind_limit(struct binder *binder, uint64_t skip, uint64_t take);
