/*
 * How a step spills its table of keys and keeps its rows in order. The step fills the table while
 * deferred_table_fits allows, and then opens the detour. From then on its rows wait in a spool, and
 * the keys that the table lacks are the questions of an inquiry. In the end the step solves those a
 * partition at a time, and the rows go on with their answers.
 *
 * An ordered step has one inquiry. Any other has one for each worker, whose own rows are in order.
 */
#pragma once

#include "algo/spill/external_lookup.h"
#include "algo/spill/spool.h"
#include "engine/drive.h"

/* A zeroed detour is not taken. */
struct deferred_rows {
    atomic_bool active;
    size_t reserved; /* of the budget, for the step's table */
    struct spool *rows;
    struct deferred_lane *lanes; /* for each worker */
    unsigned lookup_count;
};

/* Reserve the bytes that the table now takes. False if it must leave the rest to the detour. */
bool deferred_table_fits(struct deferred_rows *deferred, struct context *context, size_t bytes);
void deferred_unreserve(struct deferred_rows *deferred,
                        struct context *context); /* once the table is gone */

enum {
    DEFERRED_PAYLOADS = 1,     /* each question also carries some bytes */
    DEFERRED_RESULTS_ONLY = 2, /* no rows wait, and the answers go on as lines in their place */
};

bool deferred_open(struct deferred_rows *deferred, const struct step *step, unsigned options,
                   struct error *err);
void deferred_close(struct deferred_rows *deferred, struct context *context);

/* Hold a batch, clear it, and ask about it as lookup_add does. */
bool deferred_add(struct deferred_rows *deferred, struct worker *worker, struct batch *batch,
                  const struct probes *probes);

/*
 * If the detour is taken, hold the batch now, ahead of deferred_add. That needs no turn, and is
 * quickest before any column has been read.
 */
bool deferred_prepare(struct deferred_rows *deferred, struct worker *worker, struct batch *batch);

/* Of an ordered step: where it answers for the rows that it does not ask about. */
struct spill_stream *deferred_direct_results(const struct deferred_rows *deferred);

/* For a step that has an inquiry for each worker, and solves them together. */
struct external_lookup *deferred_lookup(const struct deferred_rows *deferred, unsigned nth);

/* Completes some rows with an answer for each; or fails, with the worker's error set. */
typedef bool result_applier(struct step *step, struct worker *worker, struct batch *batch,
                            const struct value *results);

/* These are for finish. They do nothing unless the detour was taken, and the step is heard. */

/* Of an ordered step whose table is gone: unreserve, and call solve(step, docket) for each. */
bool step_resolve_deferred(struct step *step, struct deferred_rows *deferred,
                           lookup_partition_visitor *resolve, struct error *err);

/*
 * Drive the rows that are wanted. `take` may be NULL. With COLLECT_ROUNDS it gets each batch whole,
 * and so a round may have several questions for each of its rows.
 */
bool step_drive_deferred(struct step *step, struct deferred_rows *deferred, unsigned wanted,
                         result_applier *apply, struct error *err);
