/* The calls in `set` that look at other rows: row_number, lag, lead, running and aggregates. */
#pragma once

#include "lang/verbs/exprs.h"

/*
 * Give each row the results of the list's calls, over the rows that have its keys. The plan is then
 * a table with more columns, which only window_split is to read.
 */
bool bind_windows(struct binder *binder, const struct expr_list *list,
                  const struct expr_list *keys);
