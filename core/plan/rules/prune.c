/*
 * Column pruning. From the result down, each operator's schema is told which of its columns
 * anything above it reads. No column is removed, so no expression is renumbered. A scan need not
 * read the others, and whatever stores rows, as a sort, a join and a window do, leaves them out.
 */
#include "expr/aggregates/aggregate.h"
#include "plan/rules.h"

/* The columns of an input that an operator reads. */
struct reads {
    bool *columns;
    bool all;
};

static void read_expr(struct reads *reads, const struct expr *expr)
{
    reads->all |= !expr_mark_columns(expr, reads->columns);
}

static void read_items(struct reads *reads, const struct expr_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        read_expr(reads, list->items[i].expr);
}

static void read_calls(struct reads *reads, const struct expr_list *list)
{
    for (const struct expr_call *call = list->calls; call < list->calls + list->call_count;
         call++) {
        const struct aggregate *aggregate = aggregate_of(call->signature);

        reads->all |= aggregate && aggregate->input == AGGREGATE_ROWS;
        for (size_t i = 0; i < call->arg_count; i++)
            read_expr(reads, call->args[i]);
        if (call->time)
            read_expr(reads, call->time);
    }
}

static void read_key(struct reads *reads, struct row_key key, size_t width)
{
    if (key.expr)
        read_expr(reads, key.expr);
    else if (key.column < width)
        reads->columns[key.column] = true;
    else
        reads->all = true;
}

static void read_keys(struct reads *reads, const struct row_keys *keys, size_t width)
{
    for (size_t k = 0; k < keys->count; k++)
        read_key(reads, keys->items[k], width);
}

static void read_order(struct reads *reads, const struct sort_params *sort, size_t width)
{
    reads->all |= sort->ties_by_row;
    for (size_t k = 0; k < sort->key_count; k++)
        read_key(reads, sort_key_source(&sort->keys[k]), width);
}

static void read_filter(struct reads *reads, const struct filter *filter)
{
    if (!filter->columns)
        read_expr(reads, filter->condition);
    for (size_t i = 0; filter->columns && i < filter->scope->schema.width; i++)
        if (filter->columns[i] != NO_COLUMN)
            reads->columns[filter->columns[i]] = true;
}

static void read_projection(struct reads *reads, const struct rel *rel)
{
    const struct projection *projection = &rel->projection;
    const struct expr_list *list = projection->list;

    if (projection->kind == PROJECT_PICK)
        return;
    reads->all |= projection->kind != PROJECT_SELECT && projection->kind != PROJECT_SET;
    if (reads->all)
        return;
    read_items(reads, list);
    /* The results of window calls are the last columns of the input. */
    for (size_t i = 1; i <= list->call_count; i++)
        reads->columns[rel->input->schema.width - i] = true;
}

/* Mark what an operator itself reads of one input, apart from the columns that it passes on. */
static void read_own(struct reads *reads, const struct rel *rel, bool of_side, size_t width)
{
    switch (rel->kind) {
    case REL_FILTER:
        read_filter(reads, &rel->filter);
        break;
    case REL_PROJECT:
        read_projection(reads, rel);
        break;
    case REL_WINDOW:
        read_items(reads, rel->windows.keys);
        read_calls(reads, rel->windows.list);
        break;
    case REL_AGGREGATE:
        read_items(reads, &rel->aggregate.keys);
        read_calls(reads, &rel->aggregate.results);
        break;
    case REL_SORT:
        read_order(reads, &rel->sort, width);
        break;
    case REL_LIMIT_BY:
        read_keys(reads, &rel->limit_by.keys, width);
        break;
    case REL_EARLY_LIMIT:
        read_keys(reads, &rel->early_limit.keys, width);
        if (rel->early_limit.order)
            read_order(reads, rel->early_limit.order, width);
        break;
    case REL_JOIN:
        read_keys(reads, of_side ? &rel->join.right_keys : &rel->join.left_keys, width);
        read_keys(reads, of_side ? &rel->join.right_bounds : &rel->join.left_bounds, width);
        reads->all |= of_side && rel->join.needs_value;
        break;
    case REL_COUNT:
    case REL_LIMIT:
    case REL_UNION:
        break;
    default:
        reads->all = true;
    }
}

/* Mark the columns of one input that an operator passes on to something that reads them. */
static bool read_passed(struct binder *binder, struct reads *reads, const struct rel *rel,
                        bool of_side, size_t width)
{
    const uint32_t *sources = NULL;

    if (rel->kind == REL_AGGREGATE || rel->kind == REL_COUNT)
        return true;
    reads->all |= !rel->schema.names;
    if (reads->all)
        return true;
    if ((rel->kind == REL_PROJECT || rel->kind == REL_JOIN) &&
        !rel_column_sources(binder->arena, rel, of_side, &sources))
        return error_memory(binder->error);
    for (size_t column = 0; column < rel->schema.width; column++) {
        size_t source = sources ? sources[column] : column;

        if (source < width && schema_needs(&rel->schema, column))
            reads->columns[source] = true;
    }
    return true;
}

static const bool *needed_of(const struct reads *reads, size_t width)
{
    return reads->all || !memchr(reads->columns, false, width) ? NULL : reads->columns;
}

/* The hash table need not store a key among its rows, unless it stands in for a missing left's. */
static bool prune_stored_side(struct binder *binder, struct rel *rel, const struct reads *passed)
{
    size_t width = rel->side->schema.width;
    struct join_output *output = &rel->join.output;
    struct reads stored = { BINDER_ARRAY(binder, bool, width), passed->all };

    if (!stored.columns)
        return false;
    memcpy(stored.columns, passed->columns, width * sizeof(bool));
    for (size_t k = 0; rel->join.orphans && k < output->shared_count; k++)
        stored.columns[output->shared[k].right] = true;
    output->right.needed = needed_of(&stored, width);
    return true;
}

static bool prune_input(struct binder *binder, struct rel *rel, bool of_side)
{
    struct rel *input = of_side ? side_of_rel(rel) : input_of(rel);

    if (!input)
        return true;
    if (!input->schema.names || input->type || is_cached_whole(binder, input))
        return prune_columns(binder, input);

    size_t width = input->schema.width;
    struct reads reads = { BINDER_ARRAY(binder, bool, width) };

    if (!reads.columns || !read_passed(binder, &reads, rel, of_side, width))
        return false;
    if (of_side && rel->kind == REL_JOIN && !prune_stored_side(binder, rel, &reads))
        return false;
    read_own(&reads, rel, of_side, width);
    input->schema.needed = needed_of(&reads, width);
    return prune_columns(binder, input);
}

bool prune_columns(struct binder *binder, struct rel *plan)
{
    return prune_input(binder, plan, false) && prune_input(binder, plan, true);
}
