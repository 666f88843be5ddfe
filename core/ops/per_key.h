/* take, skip and tail, within the rows of each key. */
#pragma once

#include "plan/bind.h"

/* The rows that are kept stay in their order. nil keys form one group. No keys mean whole rows. */
bool bind_per_key(struct binder *binder, enum per_key which, uint64_t rows,
                  const struct word *keys);
