/* Evaluation stops at a failure, so the rows that fail are found by bisection. */
#pragma once

#include "base/str.h"

/* Embed it first in a struct of your own. */
struct bisection {
    /* Whether these rows pass. They are tried in order. */
    bool (*attempt)(struct bisection *bisection, size_t first, size_t count);
    /* The last attempt, of this row alone, has failed. False stops the search. */
    bool (*give_up)(struct bisection *bisection, size_t row);
};

static inline bool bisect(struct bisection *bisection, size_t first, size_t count)
{
    if (!count || bisection->attempt(bisection, first, count))
        return true;
    if (count == 1)
        return bisection->give_up(bisection, first);
    return bisect(bisection, first, count / 2) &&
           bisect(bisection, first + count / 2, count - count / 2);
}
