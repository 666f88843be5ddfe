/*
 * Window functions in one pass over the rows in input order. A hash table gives each
 * partition key a state for each call. The outputs of a batch are a column for each call.
 *
 * row_number, lag, a fill down, and running and moving aggregates depend only on earlier rows, so
 * their outputs stream. A lead, a fill up, a rank, or an aggregate over the whole partition is not
 * known until the input ends. The pass then holds: it spools the incomplete outputs while the
 * caller spools the rows, and it completes the outputs when they are recalled.
 */
#pragma once

#include "algo/hash/key_table.h"
#include "algo/spill/spool.h"
#include "exec/executors.h"
#include "exec/window/ranking.h"
#include "expr/aggregates/aggregate.h"

/* How many columns come before a row's outputs: those of a table, or else the whole row as one. */
static inline size_t own_columns(const struct schema *schema)
{
    return schema->names ? schema->width : 1;
}

/* The keys and the arguments of a batch, which can be evaluated out of order. */
struct window_arguments {
    const struct key *keys;       /* NULL if there are none */
    struct aggregate_rows *calls; /* those of a rank have its sort keys as their values */
    const struct number **times;  /* for each call whose frame is a span */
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

    /* These are used only if the pass holds. */
    struct spool *outputs, *ids; /* each NULL where there is nothing to keep */
    struct value **totals;       /* for each WINDOW_WHOLE, its result for each key */
    struct ranking *rankings;    /* for each call; zeroed unless it ranks */
};

struct window_outputs {
    struct column *columns; /* until recalled, one that looks ahead has its argument, or nothing */
    const uint32_t *ids;    /* of the rows' keys; NULL if there are none */
    uint64_t first_row;
    size_t count;
};

/* Close the pass even if opening it failed. A zeroed pass is safe to close. */
bool window_pass_open(struct window_pass *pass, const struct windows *windows,
                      struct context *context, struct error *err);
void window_pass_close(struct window_pass *pass);

size_t window_pass_bytes(const struct window_pass *pass); /* of its keys and their states */
void window_pass_forget_keys(struct window_pass *pass);   /* after which it can only be closed */

/* Advance the pass by a batch, in input order. The outputs are in the batch's arena. */
bool window_pass_take(struct window_pass *pass, struct batch *batch,
                      const struct window_arguments *arguments, struct window_outputs *outputs,
                      struct error *err);

/*
 * If the pass holds, give it the outputs of every batch, from any threads. After the finish, any
 * threads may recall the complete outputs of the nth batch.
 */
bool window_pass_hold(struct window_pass *pass, unsigned worker,
                      const struct window_outputs *outputs, struct arena *arena, struct error *err);
bool window_pass_finish(struct window_pass *pass, unsigned workers, struct error *err);
struct column *window_pass_recall(const struct window_pass *pass, size_t nth, uint64_t first_row,
                                  size_t count, struct arena *arena,
                                  struct error *err); /* NULL on failure */
