/* The properties of logical operators: how they take their rows, and where columns come from. */
#include "plan/rel.h"

bool rel_is_blocking(const struct rel *rel)
{
    return rel->type ? rel->type->is_blocking : rel_is_sink(rel) && rel->kind != REL_COUNT;
}

bool rel_is_sink(const struct rel *rel)
{
    switch (rel->kind) {
    case REL_AGGREGATE:
    case REL_COUNT:
    case REL_COUNT_EQUAL:
    case REL_SORT:
        return true;
    case REL_WINDOW:
        return rel->windows.holds;
    default:
        return rel->type && rel->type->is_sink;
    }
}

bool rel_is_streaming(const struct rel *rel)
{
    if (rel->type)
        return !rel->type->is_sink && !rel->type->pulls && !rel->type->finish;
    return rel->kind == REL_FILTER || rel->kind == REL_PROJECT || rel->kind == REL_LIMIT ||
           rel->kind == REL_FIRST_OF_RUNS;
}

bool rel_is_costly(const struct rel *rel)
{
    switch (rel->kind) {
    case REL_AGGREGATE:
    case REL_COUNT_EQUAL:
    case REL_SORT:
    case REL_JOIN:
        return true;
    case REL_LIMIT_BY:
        return rel->limit_by.which == PER_KEY_TAKE && rel->limit_by.rows == 1;
    default:
        return rel->type && rel->type->costly;
    }
}

/* Whether an operator's rows may end before its input does. */
static bool may_stop(const struct rel *rel)
{
    const struct node_type *type = rel->type;

    if (rel->kind == REL_LIMIT)
        return rel->limit.take != ALL_ROWS;
    if (!type)
        return rel->side || rel_is_sink(rel);

    bool drives = type->is_sink || type->pulls || !type->push;

    return rel->side || (type->finish && (drives || rel->effects & (EFFECT_COMMAND | EFFECT_CODE)));
}

const struct rel *plan_endless_source(const struct rel *plan)
{
    for (; plan && !(plan->type && plan->type->endless); plan = plan->input) {
        if (plan->kind == REL_UNION) {
            const struct rel *source = plan_endless_source(plan->side);

            if (source)
                return source;
        } else if (may_stop(plan)) {
            return NULL;
        }
    }
    return plan;
}

static void projection_sources(const struct rel *rel, uint32_t *sources)
{
    const struct projection *projection = &rel->projection;
    const struct expr_list *list = projection->list;

    switch (projection->kind) {
    case PROJECT_PICK:
        memcpy(sources, projection->columns.items, rel->schema.width * sizeof *sources);
        break;
    case PROJECT_SELECT:
        for (size_t i = 0, column; i < list->count; i++)
            if (expr_is_column(list->items[i].expr, &column))
                sources[i] = (uint32_t)column;
        break;
    case PROJECT_SET:
        for (uint32_t column = 0; column < list->scope->schema.width; column++)
            sources[column] = column;
        for (size_t i = 0; i < list->count; i++)
            sources[projection->places[i]] = NO_COLUMN;
        break;
    case PROJECT_RESULTS:
        for (uint32_t key = 0; key < list->outer->width; key++)
            sources[key] = key;
        break;
    default:
        break;
    }
}

static void join_sources(const struct rel *rel, bool of_side, uint32_t *sources)
{
    size_t at = rel->input->schema.width;

    for (uint32_t column = 0; !of_side && column < at; column++)
        sources[column] = column;
    for (uint32_t column = 0; of_side && at < rel->schema.width; column++)
        if (!join_output_drops(&rel->join.output, column))
            sources[at++] = column;
}

static void aggregate_sources(const struct expr_list *keys, uint32_t *sources)
{
    for (size_t k = 0, column; k < keys->count; k++)
        if (expr_is_column(keys->items[k].expr, &column))
            sources[k] = (uint32_t)column;
}

bool rel_column_sources(struct arena *arena, const struct rel *rel, bool of_side,
                        const uint32_t **sources)
{
    *sources = NULL;
    if (!rel->schema.names || !rel->input || !(of_side ? rel->side : rel->input)->schema.names)
        return true;

    uint32_t *found = ARENA_ARRAY(arena, uint32_t, rel->schema.width);

    if (!found)
        return false;
    for (size_t column = 0; column < rel->schema.width; column++)
        found[column] = NO_COLUMN;
    if (rel->kind == REL_JOIN)
        join_sources(rel, of_side, found);
    else if (rel->kind == REL_AGGREGATE)
        aggregate_sources(&rel->aggregate.keys, found);
    else
        projection_sources(rel, found);
    *sources = found;
    return true;
}

static bool copy_types(struct arena *arena, const struct rel *rel, bool of_side,
                       struct column_type *types)
{
    const uint32_t *sources;

    if (!rel_column_sources(arena, rel, of_side, &sources))
        return false;
    for (size_t column = 0; sources && column < rel->schema.width; column++)
        if (sources[column] != NO_COLUMN)
            types[column] =
                schema_type(&(of_side ? rel->side : rel->input)->schema, sources[column]);
    return true;
}

/* A window passes on a table's columns, before its own. */
static bool derive_window_types(struct arena *arena, struct rel *rel)
{
    const struct schema *input = &rel->input->schema;
    struct column_type *types = ARENA_ZEROS(arena, struct column_type, rel->schema.width);

    rel->schema.types = types;
    for (size_t column = 0; types && column < input->width; column++)
        types[column] = schema_type(input, column);
    return types;
}

bool rel_derive_types(struct arena *arena, struct rel *rel)
{
    if (rel->kind == REL_WINDOW && rel->input && rel->input->schema.shape == SHAPE_TABLE)
        return derive_window_types(arena, rel);
    if (rel->kind == REL_OPAQUE && rel->input)
        rel->schema.types = NULL;
    if (!rel->schema.names ||
        (rel->kind != REL_PROJECT && rel->kind != REL_AGGREGATE && rel->kind != REL_JOIN))
        return true;

    struct column_type *types = ARENA_ZEROS(arena, struct column_type, rel->schema.width);

    rel->schema.types = types;
    return types && copy_types(arena, rel, false, types) &&
           (!rel->side || copy_types(arena, rel, true, types));
}
