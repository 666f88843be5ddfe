/* The early filter, for the executors that apply one themselves. */
#pragma once

#include "plan/operators.h"

/* The rows on which the condition is true or fails, and their count. NULL, with the error set. */
const uint32_t *early_filter_rows(const struct filter *filter, const struct context *context,
                                  struct batch *batch, size_t *count, struct error *err);
