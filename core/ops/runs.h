/* Runs of equal rows, and counting. */
#pragma once

#include "plan/bind.h"

/* The schema of the plan so far with a count before its columns. */
bool schema_with_count(struct binder *binder, struct schema *counted);
