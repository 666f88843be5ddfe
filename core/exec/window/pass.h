/*
 * One pass over rows in their order gives row_number, lag and running, and folds the other
 * aggregates. What it makes of each batch is a margin: a column for each call.
 *
 * If there is such an aggregate, or a lead, no margin is complete until the pass has ended. It then
 * holds them, and the caller holds the rows.
 */
#pragma once

#include "algo/hash/key_table.h"
#include "algo/spill/spool.h"
#include "exec/executors.h"
#include "expr/aggregates/aggregate.h"

/* The columns that a row has before its margin: its own, or else just itself. */
static inline size_t own_columns(const struct schema *schema)
{
    return schema->names ? schema->width : 1;
}

/* What is evaluated over a batch, which can be done out of order. */
struct window_arguments {
    const struct key *keys; /* NULL if there are none */
    struct aggregate_rows *calls;
};

bool window_evaluate(const struct windows *windows, struct eval *eval,
                     struct window_arguments *arguments);

struct window_pass {
    const struct windows *windows;
    struct context *context;
    struct key_table table;
    struct slab states; /* of each key */
    struct pool pool;
    uint64_t rows;

    /* Where it holds. */
    struct spool *outputs, *ids; /* each NULL where there is nothing to keep */
    struct value **totals;       /* for each WINDOW_WHOLE, its result for each key */
};

struct window_outputs {
    struct column *columns; /* of an incomplete one, a lead has its argument, and a total nothing */
    const uint32_t *ids;    /* of the rows' keys; NULL if there are none */
    uint64_t first_row;
    size_t count;
};

/* Close it even where this fails. A zeroed pass is safe to close. */
bool window_pass_open(struct window_pass *pass, const struct windows *windows,
                      struct context *context, struct error *err);
void window_pass_close(struct window_pass *pass);

size_t window_pass_bytes(const struct window_pass *pass); /* of its keys and their states */
void window_pass_forget_keys(struct window_pass *pass);   /* after which it can only be closed */

/* One thread at a time, and in order. The margin is in the batch's arena. */
bool window_pass_take(struct window_pass *pass, struct batch *batch,
                      const struct window_arguments *arguments, struct window_outputs *outputs,
                      struct error *err);

/* Where it holds: any threads give it each margin, and after the finish may recall the nth. */
bool window_pass_hold(struct window_pass *pass, const struct window_outputs *outputs,
                      struct arena *arena, struct error *err);
bool window_pass_finish(struct window_pass *pass, struct error *err);
struct column *window_pass_recall(const struct window_pass *pass, size_t nth, size_t count,
                                  struct arena *arena, struct error *err); /* NULL on failure */
