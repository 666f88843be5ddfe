/*
 * An aggregate is defined once: its entry gives its help and examples, and how to fold values into
 * a state. A state starts as state_size zero bytes, aligned to 8, in padded memory, and may be
 * moved. All else that it owns is in its blobs, so any state can be written to a file.
 *
 * No result depends on how rows were shared out among states that were then merged: sums are
 * exact, and ties go by input position.
 */
#pragma once

#include "algo/hll.h"
#include "expr/expr.h"

enum { AGGREGATE_ARGUMENTS_MAX = 2, AGGREGATE_POSITION_BITS = 60 };

/*
 * A vector has a column's numbers, but not their spellings. So an aggregate that keeps a value
 * keeps the number at first, and lists its row, and only those rows are then read.
 */
struct unspelled {
    struct column column;
    size_t count;
    uint32_t rows[];
};

/* Rows of a batch to fold in. Each state must see its rows in input order. */
struct aggregate_rows {
    /* From aggregate_evaluate, which chooses all of the batch's rows. */
    struct batch *batch;
    size_t first, end;
    const struct value *values[AGGREGATE_ARGUMENTS_MAX]; /* NULL where one was left out */
    struct str names[AGGREGATE_ARGUMENTS_MAX];           /* for messages */
    struct vector vectors[AGGREGATE_ARGUMENTS_MAX]; /* in place of values; pairs are of one type */
    struct unspelled *unspelled; /* where a vector stands for a first argument of values */
    const uint8_t *truths;       /* of a condition, each an enum truth */
    bool as_text;                /* the last argument is compared as text, as str(x) is */
    double fraction;             /* of a quantile */

    /* From the caller. Row i has the state at states + groups[i] * stride, or else at states. */
    char *states;
    const uint32_t *groups;
    size_t stride;
    uint64_t position; /* of the batch's row 0 */
    bool lenient;      /* an unclear number is text, and text may stand beside numbers */
    struct pool *pool; /* must last as long as the states */
};

enum aggregate_input {
    AGGREGATE_VALUES,
    AGGREGATE_NUMBERS, /* a second argument is a literal between 0 and 1 */
    AGGREGATE_PAIRS,   /* of numbers */
    AGGREGATE_CONDITION,
    AGGREGATE_ROWS, /* takes no argument, and is given `_` */
};

/* Takes one item of a state. Items sort by their bytes, and none starts another. */
typedef bool item_sink(void *arg, struct str item);

struct aggregate {
    struct signature signature;
    enum aggregate_input input;
    bool ignores_order;    /* its result is the same for the rows in any order */
    unsigned vector_types; /* that it can take in place of values */
    bool adds_truths;      /* true is 1 and false is 0 */
    /* merge only copies fields, and writes to no blob, so a copy of a state may be merged. */
    bool merges_copies;
    size_t state_size;
    size_t blobs, blob_stride; /* how many a state has, from its start, and how far apart */

    bool (*update)(const struct aggregate_rows *rows, struct error *err);
    /* After all the updates of a batch that has unspelled rows. False where memory runs out. */
    bool (*spell)(const struct aggregate_rows *rows);
    /* `from` is used up, but its pool must last. False where memory runs out. */
    bool (*merge)(void *into, void *from, struct pool *pool);
    /* The result so far, with any text in the arena. More rows may follow. */
    bool (*result)(void *state, struct arena *arena, struct value *out, struct error *err);
    /*
     * Where the state is invertible: add the numbers of one row, or take out those that were added.
     * This need not forget what kinds it has seen, nor undo an extreme number. False where memory
     * runs out.
     */
    bool (*slide)(void *state, const struct number *terms, bool leaving, struct pool *pool);

    /*
     * Where a state grows with its rows and its result does not, even one group may outgrow memory.
     * spill_items moves the items out of such a state before it is spilled. Once the group's
     * emptied states are merged, merge_items gets all the items in order, and keeps only what it
     * needs.
     */
    bool (*spill_items)(void *state, item_sink *sink, void *arg);
    bool (*merge_items)(void *state, struct str item, struct pool *pool);

    /* Where a state or an item holds positions: add a distance to each. */
    void (*shift)(void *state, uint64_t distance);
    void (*shift_item)(char *item, size_t len, uint64_t distance);
};

/* The aggregate that a call is of, or NULL if it is of a window function. */
const struct aggregate *aggregate_of(const struct signature *signature);

/* Refuse arguments that no row could make right. Call when binding. */
bool aggregate_check(const struct expr_call *call, struct error *err);

/* Evaluate a call's arguments over eval->batch. A caller that asks for vectors must call `spell`.
 */
bool aggregate_evaluate(const struct expr_call *call, struct eval *eval, bool as_vectors,
                        struct aggregate_rows *rows);

static inline void *aggregate_state(const struct aggregate_rows *rows, size_t row)
{
    return rows->groups ? rows->states + rows->groups[row] * rows->stride : rows->states;
}

/* An argument that has values, or a vector of numbers or times. */
static inline struct value aggregate_value(const struct aggregate_rows *rows, size_t argument,
                                           size_t row)
{
    const struct vector *vector = &rows->vectors[argument];

    return rows->values[argument] ? rows->values[argument][row]
                                  : value_of_number(vector_number(vector, vector->type, row));
}

#define WITH_NUMERIC_TYPE(loop, rows)                                                              \
    ((rows).vectors[0].type == VECTOR_INTEGER   ? loop(rows, VECTOR_INTEGER)                       \
     : (rows).vectors[0].type == VECTOR_DECIMAL ? loop(rows, VECTOR_DECIMAL)                       \
     : (rows).vectors[0].type == VECTOR_DOUBLE  ? loop(rows, VECTOR_DOUBLE)                        \
                                                : loop(rows, VECTOR_NUMBER))

static inline struct aggregate_rows without_validity(struct aggregate_rows rows)
{
    rows.vectors[0].validity = NULL;
    return rows;
}

/*
 * Call loop(*rows, type) with the type of their numbers as a constant, so that it is compiled for
 * each. The usual rows, with groups and with no bitmap, get loops that test for neither.
 */
#define FOR_NUMERIC_TYPE(loop, rows)                                                               \
    ((rows)->groups && !(rows)->vectors[0].validity                                                \
         ? WITH_NUMERIC_TYPE(loop, without_validity(*(rows)))                                      \
         : WITH_NUMERIC_TYPE(loop, *(rows)))

/* The result so far, with a copy of any text: that may be the state's own, which will change. */
static inline bool aggregate_snapshot(const struct aggregate *aggregate, void *state,
                                      struct arena *arena, struct value *out, struct error *err)
{
    if (!aggregate->result(state, arena, out, err))
        return false;
    if (!value_has_text(*out))
        return true;

    const struct value *copy = values_copy(arena, out, 1);

    if (copy)
        *out = *copy;
    return copy || error_memory(err);
}

/* Merge a cell into a counter. One that is neither a sketch nor nil is an error that names it. */
bool sketch_merge_cell(struct hll *into, struct pool *pool, const struct batch *batch, size_t row,
                       struct str what, struct value sketch, struct error *err);

/* For each row, the estimated size of the union of its sketches; NULL, with the error set. */
const struct value *sketches_count(const struct value *const *args, size_t arg_count,
                                   struct batch *batch, struct error *err);

extern const struct aggregate aggregate_count, aggregate_sum, aggregate_mean, aggregate_count_if;
extern const struct aggregate aggregate_stddev, aggregate_variance, aggregate_mode;
extern const struct aggregate aggregate_corr, aggregate_slope, aggregate_intercept;
extern const struct aggregate aggregate_min, aggregate_max, aggregate_min_by, aggregate_max_by;
extern const struct aggregate aggregate_first, aggregate_last, aggregate_list, aggregate_all_rows;
extern const struct aggregate aggregate_median, aggregate_quantile, aggregate_count_distinct;
extern const struct aggregate aggregate_approx_distinct, aggregate_hll, aggregate_hll_merge;
