/*
 * Where nothing above depends on the order of some rows, a sort of them is dropped, an aggregate
 * does not sort its groups by key, and an inner join builds its hash table on its smaller input.
 *
 * An aggregate with keys does depend on order: keys that are equal as numbers but spelled apart,
 * such as 7 and 007, form groups that come out in the order in which they were first seen.
 */
#include "expr/aggregates/aggregate.h"
#include "plan/rules.h"

/* Estimates are rough, and a compressed source looks smaller than it is. */
enum { SWAP_RATIO = 2 };

static bool aggregate_needs_order(const struct group_params *aggregate)
{
    const struct expr_list *results = &aggregate->results;

    for (size_t i = 0; i < results->call_count; i++)
        if (!aggregate_of(results->calls[i].signature)->ignores_order)
            return true;
    return aggregate->keys.count;
}

/* Whether an operator's input must be in order, given whether its output must. */
static bool input_needs_order(const struct rel *rel, bool ordered)
{
    switch (rel->kind) {
    case REL_COUNT:
        return false;
    case REL_AGGREGATE:
        return aggregate_needs_order(&rel->aggregate);
    case REL_EXPECT:
    case REL_FILTER:
    case REL_PROJECT:
    case REL_JOIN:
    case REL_UNION:
        return ordered;
    default:
        return true;
    }
}

static bool side_needs_order(const struct rel *rel, bool ordered)
{
    if (rel->kind == REL_JOIN && rel->join.keeps != KEEPS_ALL)
        return rel->join.keeps == KEEPS_LAST;
    if (rel->kind == REL_JOIN && rel->join.inequalities.nearest)
        return true;
    return input_needs_order(rel, ordered);
}

/* The size of the scan that a plan only narrows or reorders; 0 if that is not known. */
static uint64_t estimate_bytes(const struct rel *plan)
{
    while (plan && !plan->type && !plan->side && plan->kind != REL_SCAN)
        plan = plan->input;
    return plan && plan->kind == REL_SCAN ? plan->scan.bytes : 0;
}

static bool keeps_size(const struct rel *plan)
{
    while (plan->kind == REL_PROJECT || plan->kind == REL_SORT)
        plan = plan->input;
    return plan->kind == REL_SCAN;
}

static bool should_swap(const struct rel *rel)
{
    const struct join_params *join = &rel->join;

    if (join->keeps != KEEPS_ALL || join->unmatched || join->orphans || rel->effects ||
        join->inequalities.count || !rel->schema.names)
        return false;

    uint64_t left = estimate_bytes(rel->input), right = estimate_bytes(rel->side);

    return left && left < right / SWAP_RATIO && keeps_size(rel->side);
}

/* The swapped join gives all the columns of both sides, and a pick above it restores the output. */
static bool swap_sides(struct binder *binder, struct rel *rel)
{
    const struct rel old = *rel;
    const struct schema *left = &old.input->schema, *right = &old.side->schema;
    struct str *names = BINDER_ARRAY(binder, struct str, right->width + left->width);
    struct columns columns = { BINDER_ARRAY(binder, uint32_t, old.schema.width) };

    if (!names || !columns.items)
        return false;
    memcpy(names, right->names, right->width * sizeof *names);
    memcpy(names + right->width, left->names, left->width * sizeof *names);
    for (size_t column = 0; column < left->width; column++)
        columns.items[columns.count++] = (uint32_t)(right->width + column);
    for (uint32_t column = 0; column < right->width; column++)
        if (!join_output_drops(&old.join.output, column))
            columns.items[columns.count++] = column;

    rel->input = old.side;
    rel->side = old.input;
    rel->schema = (struct schema){ old.schema.shape, names, right->width + left->width };
    rel->join.left_keys = old.join.right_keys;
    rel->join.right_keys = old.join.left_keys;
    rel->join.output = (struct join_output){ *right, *left, rel->schema };
    if (!rel_insert(binder, rel,
                    (struct rel){ REL_PROJECT, .at = old.at,
                                  .projection = { PROJECT_PICK, .columns = columns } }))
        return false;
    rel->schema = old.schema;
    return true;
}

static bool relax(struct binder *binder, struct rel *rel, bool ordered)
{
    if (!ordered && rel->kind == REL_SORT && rel->input) {
        *rel = *rel->input;
        return relax(binder, rel, false) && rel_print_lines(binder, rel);
    }
    if (!ordered && rel->kind == REL_AGGREGATE && !is_cached_whole(binder, rel))
        rel->aggregate.unordered = rel->aggregate.keys.count;
    if (rel->input && !relax(binder, input_of(rel), input_needs_order(rel, ordered)))
        return false;
    if (rel->side && !relax(binder, side_of_rel(rel), side_needs_order(rel, ordered)))
        return false;
    if (!ordered && rel->kind == REL_JOIN && should_swap(rel))
        return swap_sides(binder, rel);
    return true;
}

bool ignore_order(struct binder *binder, struct rel *plan)
{
    return relax(binder, plan, true);
}
