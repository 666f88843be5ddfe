/* Sorting batches, for the executors that sort. */
#pragma once

#include "algo/sort/sorter.h"
#include "plan/rel.h"

struct sorter *sort_open(struct step *step, const struct sort_params *params, struct error *err);

/*
 * Keys that order rows by themselves. Where ties go by the row, each ends in its printed row. They
 * are NULL where the batch has a marker such as NA that a later number may yet make nil.
 */
bool sort_keys_with_ties(const struct sort_params *params, struct batch *batch,
                         const struct value **keys, struct error *err);

/* The same, where all the input has been seen before, so that no later number can matter. */
bool sort_settled_keys(const struct sort_params *params, struct batch *batch,
                       const struct value **keys, struct error *err);

/* Add a batch of the step's input. Any values in `before` are a key ahead of all the others. */
bool sort_add(struct step *step, const struct sort_params *params, struct sorter *sorter,
              struct worker *worker, struct batch *batch, const struct value *before);

/*
 * If a sort is a top-k, give the scan that feeds it predicates that rule out the rows that it would
 * by now drop. False where memory runs out.
 */
bool sort_narrow_scan(const struct step *sort, struct scan *scan, struct arena *arena);
