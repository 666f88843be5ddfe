/* Running plans, and driving the rows of a source through the steps that follow it. */
#pragma once

#include "engine/node.h"

/* Numbered chunks of rows. Embed it first in a struct of your own. Either call may be NULL. */
struct source {
    /* One worker at a time, in order: choose the next chunk, or give FLOW_DONE if none is left. */
    enum flow (*claim)(struct source *source, struct worker *worker, struct batch *batch);
    /* All workers at once: fill the batch for worker->chunk. See also step_emit. */
    enum flow (*read)(struct source *source, struct worker *worker, struct batch *batch);
    uint64_t chunks; /* how many there are; with a claim, the most there can be, or 0 */
    bool external;   /* it reads input, so the deadline of a preview ends it */
    bool heavy;      /* even the first chunk is worth starting the other workers for */
};

/* Take a source's chunks through the steps after this one. Call from finish, as often as needed. */
bool step_drive(struct step *step, struct source *source, struct error *err);

/* The same for rows in memory. Text must be padded, and whole lines unless the node gives bytes. */
bool step_drive_text(struct step *step, struct str text, struct error *err);
bool step_drive_batch(struct step *step, const struct batch *batch, struct error *err);

/* Run another plan into the steps after this one. Call from finish. */
bool step_splice(struct step *step, const struct node *plan, struct error *err);

/*
 * From push or read: pass on some rows ahead of those that will be left in the batch, so that one
 * chunk's output need not fit in memory. Return any result but FLOW_MORE at once.
 */
enum flow step_emit(struct step *step, struct worker *worker, struct batch *batch);

/* Whether anything downstream still wants rows from this step. */
bool step_has_consumer(const struct step *step);

/* From any thread: send this step no more input. */
void step_refuse(struct step *step);

/* Run a plan whose last node is a sink. */
bool plan_run(struct context *context, const struct node *plan, struct error *err);

/* Run a plan and hand each batch to a function: in order, or else from all workers at once. */
typedef enum flow batch_visitor(void *arg, struct worker *worker, struct batch *batch);
bool plan_visit(struct context *context, const struct node *plan, bool ordered,
                batch_visitor *visit, void *arg, struct error *err); /* visit may be NULL */
