/* The named groups of a pattern as the items of a list, which one match of each row fills. */
#pragma once

#include "expr/expr.h"

/* Replace the only item of a list with one for each named group that the pattern finds in it. */
bool expr_list_groups(struct expr_list *list, struct str pattern, struct span at,
                      struct error *err);

bool expr_list_is_groups(const struct expr_list *list);

/* Give a column for each item of such a list. */
bool expr_group_values(struct eval *eval, const struct expr_list *list,
                       const struct value **columns);
