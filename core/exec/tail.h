#pragma once

#include "plan/bind.h"

/* The last rows of the plan so far. */
bool bind_tail(struct binder *binder, uint64_t rows);
