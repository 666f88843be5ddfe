/* The executor of a limit, which stops its source once it has its rows. */
#include "exec/executors.h"

static enum flow limit_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct limit_params *limit = step->params;
    uint64_t *seen = step->state;
    uint64_t skipped = min_size(limit->skip - min_size(limit->skip, *seen), batch->count);
    uint64_t wanted = limit->take - (*seen - min_size(limit->skip, *seen));
    size_t taken = min_size(wanted, batch->count - skipped);

    *seen += batch->count;
    if (!batch_slice(batch, skipped, taken))
        return flow_if_memory(worker, false);
    return taken == wanted ? FLOW_DONE : FLOW_MORE;
}

const struct node_type limit_node = {
    .name = "take",
    .state_size = sizeof(uint64_t),
    .ordered = true,
    .push = limit_push,
};
