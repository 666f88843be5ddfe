/*
 * Limit pushdown. The number of rows that a limit wants passes down through the operators that give
 * at least one row for each, in order. A sort or an aggregate that it reaches becomes a top-k, and
 * a scan may stop there. The limit itself stays where it is. An aggregate just below a top-k is
 * told of it, so that it need not sort by key the groups that will be dropped.
 *
 * A limit by key above a sort is a top-k for each key: an early limit below the sort drops most of
 * the rows that cannot be among those.
 */
#include "plan/connector.h"
#include "plan/rules.h"

/* The early limit keeps this many sort keys for each key in a plain array. */
enum { EARLY_ROWS_MAX = 32 };

static uint64_t lesser_limit(uint64_t a, uint64_t b)
{
    return !a || (b && b < a) ? b : a;
}

/* How many of its input's first rows an operator needs to give `rows`. Both are 0 for all. */
static uint64_t input_rows(const struct rel *rel, uint64_t rows)
{
    switch (rel->kind) {
    case REL_LIMIT:
        rows = lesser_limit(rows, rel->limit.take);
        return rows && rows < ALL_ROWS - rel->limit.skip ? rel->limit.skip + rows : 0;
    case REL_PROJECT:
        return rows;
    case REL_FILTER:
        return rel->filter.mode == FILTER_CHECK ? rows : 0;
    case REL_JOIN:
        return rel->join.matched && rel->join.unmatched && !rel->join.orphans ? rows : 0;
    default:
        return 0;
    }
}

/* A computed key might fail on a row that a later limit would never have reached. */
static bool keys_cannot_fail(const struct row_keys *keys)
{
    struct str name;

    for (size_t k = 0, column; k < keys->count; k++) {
        const struct expr *expr = keys->items[k].expr;

        if (expr && !expr_is_column(expr, &column) && !expr_is_key(expr, &name))
            return false;
    }
    return true;
}

static bool limit_early(struct binder *binder, struct rel *rel)
{
    const struct per_key_params *limit = &rel->limit_by;
    struct rel *sort = input_of(rel);

    if (!sort || sort->kind != REL_SORT || !sort->input || limit->which != PER_KEY_TAKE ||
        !limit->rows || limit->rows > EARLY_ROWS_MAX || !keys_cannot_fail(&limit->keys))
        return true;
    return rel_print_lines(binder, input_of(sort)) &&
           rel_insert(binder, input_of(sort),
                      (struct rel){ REL_EARLY_LIMIT, .at = sort->at,
                                    .early_limit = { limit->rows, limit->keys, &sort->sort } });
}

static void limit_sort(struct binder *binder, struct rel *rel, uint64_t rows)
{
    struct rel *below = input_of(rel);
    bool by_columns = rel->sort.key_count && !rel->sort.reversed;

    rel->sort.limit = rows;
    for (size_t k = 0, column; k < rel->sort.key_count; k++)
        by_columns &= rel->sort.keys[k].expr && rel->sort.keys[k].collation == COLLATE_VALUE &&
                      expr_is_column(rel->sort.keys[k].expr, &column);
    if (rows && by_columns && below && below->kind == REL_AGGREGATE &&
        !is_cached_whole(binder, below))
        below->aggregate.top = &rel->sort;
}

static bool limit(struct binder *binder, struct rel *rel, uint64_t rows)
{
    if (rel->kind == REL_SORT)
        limit_sort(binder, rel, rows);
    else if (rel->kind == REL_AGGREGATE && !is_cached_whole(binder, rel))
        rel->aggregate.limit = rows;
    else if (rel->kind == REL_SCAN && rel->scan.connector->skips)
        rel->scan.limit = rows;
    else if (rel->kind == REL_LIMIT_BY && !limit_early(binder, rel))
        return false;
    return (!rel->input || limit(binder, input_of(rel), input_rows(rel, rows))) &&
           (!rel->side || limit(binder, side_of_rel(rel), 0));
}

bool push_limits(struct binder *binder, struct rel *plan)
{
    return limit(binder, plan, 0);
}
