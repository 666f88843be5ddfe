/*
 * Filter pushdown. A condition moves below the sorts and joins under it, or into an aggregate, and
 * its comparisons of a column with a literal are also given to the scan, which may skip splits by
 * them.
 *
 * A condition can fail on a row, and a row that a join drops or a limit never reaches must not make
 * the spell fail. So what moves is an early copy that keeps the rows on which it fails, and the
 * filter stays in its place to fail on those that arrive. Where the whole condition has moved, the
 * filter drops nothing more. It is then only a check, and a limit may pass it. A condition that
 * cannot fail needs no check.
 */
#include "plan/connector.h"
#include "plan/rules.h"

/* How far a condition is carried, so that a spell of many filters is not quadratic. */
enum { DEPTH_MAX = 64, PREDICATES_MAX = 8 };

/* A condition on its way down. */
struct move {
    struct binder *binder;
    struct rel early; /* its filter's columns are those of the operator that it has reached */
    const bool *read; /* of the scope's columns; NULL if it reads whole rows */
    unsigned depth;
    bool follows_risk; /* something that may fail comes first, which skipping a split would hide */
    bool *placed;
};

static uint32_t column_here(const struct filter *filter, size_t column)
{
    return filter->columns ? filter->columns[column] : (uint32_t)column;
}

static bool give_predicates(const struct move *move, struct scan *scan)
{
    size_t count = scan->predicate_count;
    struct predicate *all = BINDER_ARRAY(move->binder, struct predicate, count + PREDICATES_MAX);

    if (!all)
        return false;
    for (size_t i = 0; i < count; i++)
        all[i] = scan->predicates[i];
    scan->predicates = all;
    scan->predicate_count +=
        expr_leading_predicates(move->early.filter.condition, all + count, PREDICATES_MAX);
    for (size_t i = count; i < scan->predicate_count; i++)
        all[i].column = column_here(&move->early.filter, all[i].column);
    return true;
}

/* Follow the columns that are read into one input of a projection or a join, if all are there. */
static bool follow_columns(struct move *move, const struct rel *rel, bool into_side, bool *found)
{
    struct filter *filter = &move->early.filter;
    size_t width = filter->scope->schema.width;
    const uint32_t *sources = NULL;

    *found = false;
    if (move->read && !rel_column_sources(move->binder->arena, rel, into_side, &sources))
        return error_memory(move->binder->error);
    if (!sources)
        return true;

    uint32_t *columns = BINDER_ARRAY(move->binder, uint32_t, width);

    if (!columns)
        return false;
    for (size_t i = 0; i < width; i++) {
        columns[i] = move->read[i] ? sources[column_here(filter, i)] : NO_COLUMN;
        if (move->read[i] && columns[i] == NO_COLUMN)
            return true;
    }
    filter->columns = columns;
    *found = true;
    return true;
}

static bool carry(struct move move, struct rel *rel);

/* Carry the condition into an input of a sort or a join; filter that input if it goes no lower. */
static bool place(struct move move, struct rel *input)
{
    move.follows_risk = false;
    if (!carry(move, input))
        return false;
    if (*move.placed)
        return true;
    *move.placed = true;
    return rel_insert(move.binder, input, move.early);
}

/* The join then sees only some rows, and cannot tell that none of them all would match. */
static bool place_below_join(struct move move, struct rel *join, struct rel *input)
{
    join->join.is_filtered = true;
    return place(move, input);
}

static bool carry_into_join(struct move move, struct rel *rel)
{
    const struct join_params *join = &rel->join;
    bool found = join->keeps == KEEPS_KEYS && rel->schema.shape != SHAPE_LINES;

    if (!found && !join->orphans && !follow_columns(&move, rel, false, &found))
        return false;
    if (found)
        return place_below_join(move, rel, input_of(rel));
    /* Without the rows that a filter drops, another row might be the nearest. */
    if (join->keeps == KEEPS_ALL && !join->unmatched && !join->inequalities.nearest &&
        !follow_columns(&move, rel, true, &found))
        return false;
    return !found || place_below_join(move, rel, side_of_rel(rel));
}

/* An aggregate filters its groups before it sorts them, by one condition at most. */
static bool place_in_aggregate(struct move move, struct rel *rel)
{
    if (!rel->aggregate.keys.count || rel->aggregate.having || is_cached_whole(move.binder, rel))
        return true;

    struct filter *having = BINDER_NEW(move.binder, struct filter);

    if (!having)
        return false;
    *having = move.early.filter;
    rel->aggregate.having = having;
    *move.placed = true;
    return true;
}

/* Where any row's number makes a key's markers nil, the order depends on the rows to be dropped. */
static bool needs_every_row(const struct sort_params *sort)
{
    for (size_t k = 0; k < sort->key_count; k++)
        if (sort->keys[k].numeric)
            return true;
    return false;
}

static bool carry(struct move move, struct rel *rel)
{
    bool found;

    if (rel->kind == REL_SCAN)
        return !rel->scan.connector->skips || !move.read || move.follows_risk ||
               give_predicates(&move, &rel->scan);
    if (!rel->input || ++move.depth > DEPTH_MAX)
        return true;
    switch (rel->kind) {
    case REL_FILTER:
        move.follows_risk |= !expr_as_predicate(rel->filter.condition, &(struct predicate){ 0 });
        return carry(move, input_of(rel));
    case REL_PROJECT:
        move.follows_risk |= rel->projection.kind != PROJECT_PICK;
        return follow_columns(&move, rel, false, &found) && (!found || carry(move, input_of(rel)));
    case REL_SORT:
        if (needs_every_row(&rel->sort))
            return true;
        return rel_print_lines(move.binder, input_of(rel)) && place(move, input_of(rel));
    case REL_AGGREGATE:
        return place_in_aggregate(move, rel);
    case REL_JOIN:
        return carry_into_join(move, rel);
    default:
        return true;
    }
}

/* Move a condition of a filter as a whole, or else as many of its conjuncts as will go. */
static bool push_condition(struct binder *binder, struct rel *rel, const struct expr *condition,
                           bool *placed)
{
    const struct schema *schema = &rel->filter.scope->schema;
    bool *read = BINDER_ARRAY(binder, bool, schema->width);
    struct move move = {
        binder,
        { REL_FILTER, .at = rel->at, .origin = rel->origin, .by_origin = rel->by_origin,
          .filter = { condition, rel->filter.scope, FILTER_EARLY } },
        .follows_risk = condition != rel->filter.condition,
        .placed = placed,
    };
    const struct expr *parts[2];

    if (!read)
        return false;
    if (schema->names && expr_mark_columns(condition, read))
        move.read = read;
    if (!carry(move, input_of(rel)))
        return false;
    if (*placed || !expr_is_conjunction(condition, parts))
        return true;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (!push_condition(binder, rel, parts[i], &(bool){ false }))
            return false;
    return true;
}

/* The search for a key sees the same records below a sort, where it bars no other rule. */
static void sink_below_sort(struct rel *rel)
{
    struct rel *below = input_of(rel), expect = *rel;

    if (!below || below->kind != REL_SORT)
        return;
    *rel = *below;
    expect.input = below->input;
    *below = expect;
    rel->input = below;
}

bool push_filters(struct binder *binder, struct rel *plan)
{
    bool placed = false;

    if (!rule_descend(binder, plan, push_filters))
        return false;
    if (plan->kind == REL_EXPECT)
        sink_below_sort(plan);
    if (plan->kind != REL_FILTER || !plan->input)
        return true;
    if (!push_condition(binder, plan, plan->filter.condition, &placed))
        return false;
    if (placed && expr_cannot_fail(plan->filter.condition, &plan->filter.scope->schema))
        *plan = *plan->input;
    else if (placed)
        plan->filter.mode = FILTER_CHECK;
    return true;
}
