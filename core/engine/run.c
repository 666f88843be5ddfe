/* The life of a step: open, run the input, finish, close. */
#include "engine/drive.h"
#include "engine/flow.h"

#include <stdlib.h>

enum { CACHE_LINE = 64 };

static size_t whole_lines(size_t size)
{
    return (size / CACHE_LINE + 1) * CACHE_LINE;
}

/* The state and each worker's part lie on cache lines of their own. */
static bool allocate_state(struct step *step)
{
    const struct node_type *type = step->node->type;
    size_t shared = whole_lines(type->state_size);

    step->local_stride = whole_lines(type->local_size);

    size_t size = shared + step->context->threads * step->local_stride;

    step->state = aligned_alloc(CACHE_LINE, size);
    if (step->state)
        step->locals = (char *)memset(step->state, 0, size) + shared;
    return step->state;
}

static bool run_node(struct context *context, const struct node *node, struct step *next,
                     struct error *err)
{
    const struct node_type *type = node->type;
    struct step step = {
        .node = node,
        .params = node->params,
        .context = context,
        .ordered = type->ordered,
        .next = next,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };

    if (next && !step_wants_input(next) && !(node->effects & EFFECT_WRITES))
        return true;
    if (!allocate_state(&step))
        return error_memory(err);

    bool ok = (!type->open || type->open(&step, err)) &&
              (!node->input || type->pulls || run_node(context, node->input, &step, err)) &&
              context_check(context, err) && (!type->finish || type->finish(&step, err));

    if (type->close)
        type->close(&step);
    free(step.state);
    return ok || error_blame(err, node);
}

bool step_splice(struct step *step, const struct node *plan, struct error *err)
{
    return run_node(step->context, plan, step->next, err);
}

bool plan_run(struct context *context, const struct node *plan, struct error *err)
{
    return run_node(context, plan, NULL, err);
}

struct visit {
    batch_visitor *visit;
    void *arg;
};

static enum flow visit_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct visit *visit = step->params;

    return visit->visit ? visit->visit(visit->arg, worker, batch) : FLOW_MORE;
}

bool plan_visit(struct context *context, const struct node *plan, bool ordered,
                batch_visitor *visit, void *arg, struct error *err)
{
    struct node_type type = { "visit", .ordered = ordered, .is_sink = true, .push = visit_push };
    struct node sink = { &type, &(struct visit){ visit, arg }, plan };

    return !plan || plan_run(context, &sink, err);
}
