/* What the functions of times share with comparisons and verbs. */
#pragma once

#include "batch/times.h"
#include "expr/tree.h"

enum { FIRST_MONDAY = -3 * DAY }; /* from which spans of whole weeks count */

/* A unit of the calendar is so many days or months. One of the clock is so many seconds. */
struct time_unit {
    const char *name;
    int seconds, days, months;
};

const struct time_unit *time_unit_named(struct str name); /* or NULL */

bool eval_not_time(struct eval *eval, const struct expr *expr, size_t row, struct value value);
