/*
 * The spilling protocol of operators that keep a hash table and must preserve the order of rows:
 * the hash join, limits by key, windows, numbering and cross-tabulation.
 *
 * An operator fills its table while deferred_table_fits allows, and then calls deferred_open. From
 * then on its rows wait in a spool, and the keys that the table lacks become the probes of an
 * external lookup (see external_lookup.h). When the input ends, the operator resolves the probes a
 * partition at a time, and the rows are replayed in their original order with their results.
 *
 * An ordered step has one lookup. An unordered step has one for each worker, and their rounds are
 * merged by position.
 */
#pragma once

#include "algo/spill/external_lookup.h"
#include "algo/spill/spool.h"
#include "engine/drive.h"

/* A zeroed struct is inactive: no rows have been deferred. */
struct deferred_rows {
    atomic_bool active;
    size_t reserved; /* of the budget, for the step's table */
    struct spool *rows;
    struct deferred_lane *lanes; /* for each worker */
    unsigned lookup_count;
};

/* Reserve the bytes that the table now takes. False if the table must stop growing. */
bool deferred_table_fits(struct deferred_rows *deferred, struct context *context, size_t bytes);
void deferred_unreserve(struct deferred_rows *deferred,
                        struct context *context); /* once the table is gone */

enum {
    DEFERRED_PAYLOADS = 1,     /* each probe carries a payload of bytes */
    DEFERRED_RESULTS_ONLY = 2, /* no rows are spooled, and the results are output as lines */
};

bool deferred_open(struct deferred_rows *deferred, const struct step *step, unsigned options,
                   struct error *err);
void deferred_close(struct deferred_rows *deferred, struct context *context);

/* Spool a batch, clear it, and add its probes as lookup_add does. */
bool deferred_add(struct deferred_rows *deferred, struct worker *worker, struct batch *batch,
                  const struct probes *probes);

/*
 * If rows are being deferred, spool the batch now, ahead of deferred_add. This need not wait for
 * the step's turn, and is quickest before any column has been read.
 */
bool deferred_prepare(struct deferred_rows *deferred, struct worker *worker, struct batch *batch);

/* The stream where an ordered step writes the results of the rows that it does not probe. */
struct spill_stream *deferred_direct_results(const struct deferred_rows *deferred);

/* For a step that has a lookup for each worker, and resolves them together. */
struct external_lookup *deferred_lookup(const struct deferred_rows *deferred, unsigned nth);

/* Combines each row of the batch with its result; or fails, with the worker's error set. */
typedef bool result_applier(struct step *step, struct worker *worker, struct batch *batch,
                            const struct value *results);

/* Call these from finish. They do nothing unless rows were deferred and the step has a consumer. */

/*
 * For an ordered step that has freed its table: call resolve(step, partition) for each partition.
 */
bool step_resolve_deferred(struct step *step, struct deferred_rows *deferred,
                           lookup_partition_visitor *resolve, struct error *err);

/*
 * Drive the rows that `wanted` selects, through `apply` unless it is NULL. With COLLECT_ROUNDS it
 * gets each batch whole, so a round may have several probes for each row.
 */
bool step_drive_deferred(struct step *step, struct deferred_rows *deferred, unsigned wanted,
                         result_applier *apply, struct error *err);
