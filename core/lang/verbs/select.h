/* What the verbs that compute columns share. */
#pragma once

#include "lang/verbs/exprs.h"

/*
 * Parse columns that are to be changed. Named records lose their names where one of the columns
 * lies inside another; in a table that is an error. So each is a column, or else all are keys.
 */
bool bind_targets(struct binder *binder, const struct word *word, unsigned syntax,
                  struct expr_list *list);

/* For each of the first `width` columns, whether the list has it. NULL, with the error set. */
const bool *bind_listed(struct binder *binder, const struct expr_list *list, size_t width);

/* Give each item of a set the column that its name would read, or else a new one. */
bool place_items(struct binder *binder, struct projection *set, struct schema *schema);

/* Make lines a table, unless the word has a pointer, which will make them records. */
bool bind_lines_named(struct binder *binder, const struct word *word);

/* For node_type.describe, where the params start with a struct expr_list. */
void list_describe(const struct node *node, struct buf *out);
