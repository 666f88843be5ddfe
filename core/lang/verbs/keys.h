/* Binding the keys by which rows are matched. */
#pragma once

#include "lang/verbs/exprs.h"

/* As bind_exprs. */
bool bind_row_keys(struct binder *binder, const struct word *word, unsigned syntax,
                   struct row_keys *keys);

/* The items of a list that is already bound. */
bool bind_listed_keys(struct binder *binder, const struct expr_list *list, struct row_keys *keys);

/* These columns or, if they are NULL, the first count. */
bool bind_column_keys(struct binder *binder, const uint32_t *columns, size_t count,
                      struct row_keys *keys);

/* All of each row of the plan so far. */
bool bind_whole_keys(struct binder *binder, struct row_keys *keys);

/* The rows that are kept stay in their order. nil keys form one group. No keys mean whole rows. */
bool bind_per_key(struct binder *binder, enum per_key which, uint64_t rows,
                  const struct word *keys);
