/* The one sort, behind g, o, O and the verb. */
#pragma once

#include "algo/sort_key.h"
#include "algo/sorter.h"
#include "ops/exprs.h"

bool bind_sort(struct binder *binder, struct sort_params sort);

/* Read columns with their suffixes n, g and -. A key with neither letter is collated as `plain`. */
bool parse_sort_keys(struct parser *parser, enum collation plain, struct sort_params *params);

struct sorter *sort_open(struct step *step, const struct sort_params *params, struct error *err);

/* Keys that order rows by themselves. Where ties go by the row, each ends in its printed row. */
bool sort_keys_with_ties(const struct sort_params *params, struct batch *batch,
                         const struct value **keys, struct error *err);

/* Add a batch of the step's input. Any values in `before` are a key ahead of all the others. */
bool sort_add(struct step *step, const struct sort_params *params, struct sorter *sorter,
              struct worker *worker, struct batch *batch, const struct value *before);
