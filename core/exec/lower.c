#include "exec/lower.h"

#include "engine/cursor.h"
#include "exec/executors.h"
#include "plan/connector.h"
#include "plan/rules.h"

static bool union_finish(struct step *step, struct error *err)
{
    return step_splice(step, step->node->side, err);
}

static const struct node_type union_node = { .name = "then", .finish = union_finish };

static const struct node_type *projection_executor(const struct projection *projection)
{
    static const struct node_type *const executors[] = {
        [PROJECT_PICK] = &pick_node,        [PROJECT_SELECT] = &select_node,
        [PROJECT_SET] = &set_node,          [PROJECT_DROP] = &drop_keys_node,
        [PROJECT_RENAME] = &drop_keys_node, [PROJECT_RESULTS] = &group_results_node,
    };

    return executors[projection->kind];
}

/* A node with only its type and params. */
static struct node choose_executor(const struct rel *rel)
{
    switch (rel->kind) {
    case REL_SCAN:
        return (struct node){ &scan_node, &rel->scan };
    case REL_EXPECT:
        return rel->report.to ? (struct node){ &report_keys_node, rel }
                              : (struct node){ rel->type, rel->params };
    case REL_FILTER:
        return (struct node){ rel->filter.mode == FILTER_EARLY ? &early_filter_node : &filter_node,
                              &rel->filter };
    case REL_PROJECT:
        return (struct node){ projection_executor(&rel->projection), &rel->projection };
    case REL_WINDOW:
        return (struct node){ rel->windows.holds ? &holding_window_node : &window_node,
                              &rel->windows };
    case REL_AGGREGATE:
        return (struct node){ &group_node, &rel->aggregate };
    case REL_COUNT:
        return (struct node){ &count_node };
    case REL_COUNT_EQUAL:
        return (struct node){ &hash_count_node, &rel->sort };
    case REL_COUNT_RUNS:
        return (struct node){ &count_runs_node };
    case REL_FIRST_OF_RUNS:
        return (struct node){ &first_of_runs_node };
    case REL_SORT:
        return (struct node){ &sort_node, &rel->sort };
    case REL_LIMIT:
        return (struct node){ &limit_node, &rel->limit };
    case REL_LIMIT_BY:
        return (struct node){ &per_key_node, &rel->limit_by };
    case REL_EARLY_LIMIT:
        return (struct node){ rel->early_limit.order ? &early_limit_node : &early_distinct_node,
                              &rel->early_limit };
    case REL_JOIN:
        return (struct node){ &hash_join_node, rel };
    case REL_UNION:
        return (struct node){ &union_node };
    default:
        return (struct node){ rel->type, rel->params };
    }
}

/* A scan that has no splits becomes the operators that its connector binds on top of its bytes. */
static bool lower_stream(struct binder *binder, const struct rel *rel, const struct node **lowered)
{
    struct binder branch = binder_branch(binder);

    branch.head = rel->input;
    branch.stage = &(struct stage){ .at = rel->at };
    return rel->scan.connector->bind_stream(&branch, &rel->scan) &&
           plan_lower(binder, branch.head, lowered);
}

bool plan_lower(struct binder *binder, const struct rel *rel, const struct node **lowered)
{
    *lowered = NULL;
    if (!rel)
        return true;
    if (rel->kind == REL_SCAN && rel->scan.connector->bind_stream)
        return lower_stream(binder, rel, lowered);

    struct node *node = BINDER_NEW(binder, struct node);
    struct meter *meter = BINDER_NEW(binder, struct meter);

    if (!node || !meter)
        return false;
    *node = choose_executor(rel);
    node->schema = rel->schema;
    node->at = rel->at;
    node->effects = rel->effects;
    node->meter = meter;
    *lowered = node;
    return plan_lower(binder, rel->input, &node->input) &&
           plan_lower(binder, rel->side, &node->side);
}

/*
 * The cache is consulted before and after the rules, which may break up a cached subplan or form
 * one.
 */
bool binder_optimize(struct binder *binder, const struct rel **optimized)
{
    const struct plan_cache *cache = binder->binding->cache;
    const struct rel *plan = binder->head;

    if (plan && cache)
        plan = cache->substitute(binder, plan);
    if (plan)
        plan = plan_optimize(binder, plan);
    if (plan && cache)
        plan = cache->substitute(binder, plan);
    *optimized = plan;
    return plan || !binder->head;
}

bool binder_lower(struct binder *binder, const struct node **plan)
{
    const struct plan_cache *cache = binder->binding->cache;
    const struct rel *optimized;

    if (!binder_optimize(binder, &optimized))
        return false;
    if (optimized && cache) {
        optimized = cache->record(binder, optimized);
        if (!optimized)
            return false;
    }
    return plan_lower(binder, optimized, plan);
}

bool binder_visit(struct binder *binder, bool ordered, batch_visitor *visit, void *arg)
{
    const struct node *plan;

    return binder_lower(binder, &plan) &&
           plan_visit(binder->context, plan, ordered, visit, arg, binder->error);
}

bool binder_splice(struct binder *binder, struct step *step)
{
    const struct node *plan;

    return binder_lower(binder, &plan) && (!plan || step_splice(step, plan, binder->error));
}

struct cursor *binder_cursor(struct binder *binder)
{
    const struct node *plan;

    return binder_lower(binder, &plan) ? cursor_open(binder->context, plan, binder->error) : NULL;
}
