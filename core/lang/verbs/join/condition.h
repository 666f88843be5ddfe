/* The KEYS of a join: keys, equalities and inequalities, with commas or `and` between them. */
#pragma once

#include "lang/verbs/exprs.h"

enum { LEFT, RIGHT, SIDES };

/*
 * Fill in the keys, the bounds and the inequalities of the params. A set of columns is the left's,
 * and the right must have each by name.
 */
bool bind_join_condition(struct binder *left, struct binder *right, const struct word *word,
                         struct join_params *params);
