/*
 * One pass in input order gives row_number, lag and running, and folds the other aggregates. If
 * there are any, or a lead, the rows are held meanwhile. A lead is a lag on a pass backwards.
 *
 * Beside each batch goes a margin: a column for each call, and then the numbers of the rows' keys.
 */
#pragma once

#include "algo/key_table.h"
#include "algo/spool.h"
#include "engine/node.h"
#include "expr/aggregate.h"

enum window_kind { WINDOW_NUMBER, WINDOW_LAG, WINDOW_LEAD, WINDOW_RUNNING, WINDOW_WHOLE };

struct window {
    enum window_kind kind;
    const struct expr_call *call;
    const struct aggregate *aggregate;
    uint64_t distance; /* of a lag or a lead */
    size_t offset;     /* of its state among those of a key */
};

struct windows {
    const struct expr_list *list, *keys;
    struct window *items;
    size_t count, stride;
    struct schema margin;
    bool leads;
};

struct windowing {
    struct key_table table;
    struct slab states;
    struct pool pool;
    size_t reserved; /* of the budget */
    uint64_t rows;
    struct spool *held, *margins;
};

static inline void *state_of(const struct step *step, const struct window *window, size_t key)
{
    const struct windows *windows = step->params;
    const struct windowing *state = step->state;

    return (char *)state->states.items + key * windows->stride + window->offset;
}

static inline size_t key_count(const struct windowing *state)
{
    return max_size(state->table.count, 1);
}

/* Move values, in place, by a lag or a lead among the rows of their keys. False if out of memory.
 */
bool window_shift(struct step *step, const struct window *window, const struct batch *batch,
                  const uint32_t *ids, struct value *values);

/* Make the output: the batch's columns, or else its records, and then the calls. */
bool attach_margin(const struct windows *windows, struct batch *batch, struct batch *margin);

/* For the node that holds its rows. */
bool hold_open(struct step *step, struct error *err);
bool hold_finish(struct step *step, struct error *err);
