/* The expressions of a verb, on any shape of stream. */
#pragma once

#include "exec/executors.h"
#include "expr/expr.h"
#include "plan/bind.h"

/*
 * Parse an ARGUMENT_EXPRS word over the plan so far; syntax is a set of enum expr_syntax. A list
 * whose scope is NULL is given a new one. This may add nodes: one that reads lines as JSON, where
 * the word has a pointer, and one that fails at the end of the run if no record had some key. So
 * ask for binder_schema only afterwards.
 */
bool bind_exprs(struct binder *binder, const struct word *word, unsigned syntax,
                struct expr_list *list);

/* The items' names, made unique, in the arena; NULL, with the error set, where memory runs out. */
struct str *bind_item_names(struct binder *binder, const struct expr_list *list);
