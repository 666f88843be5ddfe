/* The order of the rules, and what they share. */
#include "plan/rules.h"

static struct rel *copy_plan(struct binder *binder, const struct rel *plan)
{
    struct rel *copy = BINDER_NEW(binder, struct rel);

    if (!copy)
        return NULL;
    *copy = *plan;
    if (plan->input && !(copy->input = copy_plan(binder, plan->input)))
        return NULL;
    if (plan->side && !(copy->side = copy_plan(binder, plan->side)))
        return NULL;
    return copy;
}

const struct rel *plan_optimize(struct binder *binder, const struct rel *plan)
{
    /* A filter that has moved no longer bars a limit, and pruning must see all the other moves. */
    static rule *const rules[] = {
        hash_sorted_runs, ignore_order, push_filters, push_limits, prune_columns,
    };

    if (binder->context->rules_off)
        return plan;

    struct rel *copy = copy_plan(binder, plan);

    for (size_t i = 0; copy && i < COUNT_OF(rules); i++)
        if (!rules[i](binder, copy))
            return NULL;
    return copy;
}

bool rule_descend(struct binder *binder, struct rel *rel, rule *apply)
{
    return (!rel->input || apply(binder, input_of(rel))) &&
           (!rel->side || apply(binder, side_of_rel(rel)));
}

bool rel_insert(struct binder *binder, struct rel *rel, struct rel added)
{
    struct rel *below = BINDER_NEW(binder, struct rel);

    if (!below)
        return false;
    *below = *rel;
    added.input = below;
    added.schema = below->schema;
    added.effects = below->effects;
    *rel = added;
    return true;
}

bool rel_print_lines(struct binder *binder, struct rel *rel)
{
    const struct rel *source = rel;

    while (source->kind == REL_FILTER && source->input)
        source = source->input;
    return rel->schema.shape != SHAPE_LINES || source->type == &lines_node ||
           rel_insert(binder, rel, (struct rel){ REL_OPAQUE, .type = &lines_node });
}
