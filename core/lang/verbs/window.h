/* The calls that look at other rows: the window functions, and aggregates in `set`. */
#pragma once

#include "lang/verbs/exprs.h"

/* Calls that no name reaches, for expr_list_lift. Each looks for a value that is not nil. */
extern const struct signature window_fill_down, window_fill_up; /* from this row on */
extern const struct signature window_previous;                  /* above this row */

/*
 * Give each row the results of the list's calls, over the rows that have its keys. The plan is then
 * a table with more columns, which only window_split is to read.
 */
bool bind_windows(struct binder *binder, const struct expr_list *list,
                  const struct expr_list *keys);
