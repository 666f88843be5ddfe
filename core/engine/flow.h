/* Taking a chunk through the steps. Private to the engine. */
#pragma once

#include "engine/node.h"

/* The step that a chunk meets after this one, if any. */
static inline struct step *step_following(const struct step *step)
{
    return step->node->type->is_sink ? NULL : step->next;
}

/* Whether rows pushed to this step can still matter. */
bool step_wants_input(const struct step *step);

/*
 * Take a batch that `from` has made through the steps after it. The last batch of a chunk, even an
 * empty or a failed one, must come this way, as it passes the turn at each ordered step.
 */
enum flow flow_onward(struct step *from, struct worker *worker, struct batch *batch, bool last);

/* Record that a chunk has failed at a step, unless it had already. */
void flow_fail(struct worker *worker, const struct step *culprit, struct step *at);

/* The time now, if the run is metered; and add the time since then to a step. */
uint64_t meter_start(const struct step *step);
void meter_stop(const struct step *step, uint64_t start);

/* Point at a node, unless the error already points somewhere. Returns false. */
bool error_blame(struct error *err, const struct node *node);
