/*
 * Quickselect, in expected linear time. Selecting again after one more item takes about its square
 * root.
 */
#pragma once

#include "base/str.h"

/* Of the first `count` items, those from first to end are where sorting would put them. */
struct band {
    size_t first, end, count;
};

/*
 * Reorder items so that the nth and the next are where sorting would put them. The band starts
 * zeroed, and may be given again after more items have been appended.
 */
void select_pair(int64_t *items, size_t count, size_t nth, struct band *band);
