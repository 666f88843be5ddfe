/*
 * Sorts rows by normalised keys (see sort_key.h), on all threads and within the budget.
 *
 * Workers add at once, each under its own number. After sorter_seal the output comes in parts,
 * which are claimed in order and then sorted side by side: step_drive_sorter does that for a step.
 */
#pragma once

#include "base/context.h"
#include "batch/row_codec.h"

struct sorter_options {
    /* Equal keys go by the bytes of their rows; else by positions, which must all differ. */
    bool ties_by_row;
    bool reversed;  /* the whole order, that of ties too */
    uint64_t limit; /* give only this many rows, and keep little more than that; 0 for all */
};

struct sorter;

struct sorter *sorter_open(struct context *context, struct sorter_options options,
                           struct error *err);
void sorter_close(struct sorter *sorter); /* NULL is fine */

/* Keep a copy of the rows. With no keys, they go by their ties alone. */
bool sorter_add(struct sorter *sorter, unsigned worker, const struct keyed_rows *rows,
                struct error *err);

/*
 * The same for a batch, which stands in for rows.rows and is used up. Rows that are already known
 * to lie past the limit are not even encoded.
 */
bool sorter_add_batch(struct sorter *sorter, unsigned worker, struct keyed_rows rows,
                      struct batch *batch, const struct schema *schema, struct error *err);

bool sorter_seal(struct sorter *sorter, struct error *err);

/* One worker at a time: take the next part, or set *ended. */
bool sorter_claim(struct sorter *sorter, unsigned worker, bool *ended, struct error *err);

/*
 * All workers at once: the rows of the worker's part, in order, with their keys and without
 * positions. They last until the arena is reset, or the worker's next claim.
 */
bool sorter_read(struct sorter *sorter, unsigned worker, struct arena *arena,
                 struct keyed_rows *rows, struct error *err);

/* Seal the sorter, and show its parts to a function, in order, on the caller's thread. */
typedef bool sorted_visitor(void *arg, const struct keyed_rows *rows, struct arena *arena,
                            struct error *err);
bool sorter_visit(struct sorter *sorter, sorted_visitor *visit, void *arg, struct error *err);
