/* Aggregates over a sliding frame: the last rows of each key, by their number or by their time. */
#pragma once

#include "expr/aggregates/aggregate.h"
#include "plan/operators.h"

size_t moving_state_size(const struct aggregate *aggregate); /* for each key; it starts zeroed */

/*
 * Slide each row of a batch into the frame of its key, and give the aggregate of that frame. The
 * rows' states are those frames. `times` is NULL unless the frame is a span.
 */
bool moving_advance(const struct window *window, const struct aggregate_rows *rows,
                    const struct number *times, struct context *context, struct value *results,
                    struct error *err);
