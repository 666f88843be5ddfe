/*
 * Parallel hash aggregation, with thread-local pre-aggregation and spilling. Every operator that
 * groups rows uses it. See hash_aggregate.c for the design.
 */
#pragma once

#include "engine/node.h"
#include "expr/aggregates/aggregate.h"
#include "plan/operators.h"

struct hash_aggregate_plan {
    size_t key_width;
    const struct aggregate *const *aggregates;
    size_t aggregate_count;
    /* Keys match by bytes and come back as plain cells, and positions not at all, which takes much
     * less memory. */
    bool bare;
    bool notes_near_keys; /* see near_keys.h */
    bool shares_budget;   /* another aggregation fills at the same time, and needs as much memory */
    struct aggregate_phase phase;
};

/* Some rows of a batch, whose arena is used for scratch. */
struct hash_aggregate_rows {
    struct batch *batch;
    const struct value *const *keys; /* a column for each */
    bool one_key;                    /* all rows have the same key, which is given once */
    size_t count;
    uint64_t position;             /* of the first */
    struct aggregate_rows *inputs; /* of each aggregate, as aggregate_evaluate fills them */

    /* In place of `keys`: their columns, and vectors, as expr_key_handle gives them. */
    struct column *columns;
    const struct vector *vectors;
};

struct hash_aggregate;

/* The plan's arrays must outlast it. */
struct hash_aggregate *hash_aggregate_open(struct context *context, struct hash_aggregate_plan plan,
                                           struct error *err);
void hash_aggregate_close(struct hash_aggregate *aggregation); /* NULL is fine */

/* The types of vector that are worth giving for a worker's keys; 0 if none is. */
unsigned hash_aggregate_key_types(const struct hash_aggregate *aggregation, unsigned worker);

/* Workers add at once, each under its own number, and each in input order. */
bool hash_aggregate_add(struct hash_aggregate *aggregation, unsigned worker,
                        const struct hash_aggregate_rows *rows, struct error *err);

/*
 * Receives complete groups, on all workers at once and in no set order. The batch has the keys,
 * which are still to be read and are spelled as in each group's first row, and then the results.
 * `positions` are those of the first rows.
 */
typedef bool groups_visitor(void *arg, unsigned worker, struct batch *batch,
                            const uint64_t *positions, struct error *err);

/* Visit every group once. With no key columns there is one, even if there were no rows. */
bool hash_aggregate_finish(struct hash_aggregate *aggregation, groups_visitor *visit, void *arg,
                           struct error *err);

/*
 * Visit the groups so far, as worker 0 of any context, where only worker 0 has added rows. More may
 * follow. It fails once any groups have been spilled.
 */
bool hash_aggregate_peek(const struct hash_aggregate *aggregation, struct context *context,
                         groups_visitor *visit, void *arg, struct error *err);

/* A partial aggregation ends with this, and not hash_aggregate_finish: drive its groups as partial
 * rows. */
bool step_drive_partials(struct step *step, struct hash_aggregate *aggregation, struct error *err);

/* A final aggregation is given those rows, in any order, in place of its input. */
bool hash_aggregate_add_partials(struct hash_aggregate *aggregation, unsigned worker,
                                 struct batch *batch, struct error *err);

/* How many rows have been aggregated, here or by the partial aggregations. */
uint64_t hash_aggregate_row_count(const struct hash_aggregate *aggregation);
