/*
 * ni's idioms `g c` and `g u` sort all rows only to bring the equal ones together, which a hash
 * table does more cheaply. The first becomes a hash count whose few results are sorted. The second
 * keeps its sort, but most repeats are dropped before it.
 */
#include "plan/rules.h"

/* Whether it is a sort after which equal rows, and all of them, stand together. */
static bool gathers_equal_rows(const struct rel *rel)
{
    return rel && rel->input && rel->kind == REL_SORT && rel->sort.ties_by_row &&
           (!rel->sort.key_count || rel->schema.shape == SHAPE_LINES);
}

bool hash_sorted_runs(struct binder *binder, struct rel *plan)
{
    static const struct row_key printed_row = { .column = WHOLE_ROW };
    struct rel *sort = input_of(plan);

    if (!rule_descend(binder, plan, hash_sorted_runs))
        return false;
    if (plan->kind == REL_COUNT_RUNS && gathers_equal_rows(sort)) {
        plan->kind = REL_COUNT_EQUAL;
        plan->sort = sort->sort;
        plan->input = sort->input;
    } else if (plan->kind == REL_FIRST_OF_RUNS && gathers_equal_rows(sort)) {
        return rel_insert(binder, input_of(sort),
                          (struct rel){ REL_EARLY_LIMIT, .at = plan->at,
                                        .early_limit = { 1, { &printed_row, 1 } } });
    }
    return true;
}
