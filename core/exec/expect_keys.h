#pragma once

#include "plan/bind.h"

/* Make the run fail unless some record has each of the scope's keys, from the first that is new. */
bool bind_expected_keys(struct binder *binder, const struct expr_scope *scope, size_t first);
