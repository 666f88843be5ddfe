/* The executors of `where`: the filter itself, and the early copy that the rules move down. */
#include "exec/filter.h"

#include "exec/executors.h"
#include "expr/bisect.h"

static const uint32_t *true_rows(const struct filter *filter, struct batch *batch, size_t *count,
                                 struct error *err)
{
    struct eval eval = { .scope = filter->scope, .batch = batch, .error = err };

    return expr_filter(&eval, filter->condition, count);
}

static enum flow keep_rows(struct worker *worker, struct batch *batch, const uint32_t *rows,
                           size_t count)
{
    return flow_if_memory(worker, count == batch->count || batch_pick(batch, rows, count));
}

static enum flow filter_push(struct step *step, struct worker *worker, struct batch *batch)
{
    size_t count;
    const uint32_t *rows = true_rows(step->params, batch, &count, &worker->error);

    return rows ? keep_rows(worker, batch, rows, count) : FLOW_FAILED;
}

const struct node_type filter_node = { "where", .is_stateless = true, .push = filter_push };

/* Put the batch's columns where the filter's scope has them. */
static bool arrange_columns(const struct filter *filter, struct batch *batch)
{
    size_t width = filter->scope->schema.width;
    struct column *columns = ARENA_ZEROS(batch->arena, struct column, width);

    if (!columns)
        return false;
    for (size_t i = 0; i < width; i++)
        if (filter->columns[i] != NO_COLUMN &&
            !batch_handle(batch, filter->columns[i], &columns[i]))
            return false;
    batch_replace_columns(batch, columns, width);
    return true;
}

struct search {
    struct bisection bisection;
    struct error *error;
    const struct filter *filter;
    const struct context *context;
    const struct batch *batch;
    uint32_t *kept;
    size_t count;
};

/*
 * A filter that was pushed down must not raise errors for rows that the original would never see.
 * So it keeps the rows on which the condition is true or fails, and leaves the failures to the
 * original.
 */
static bool keep_true(struct bisection *bisection, size_t first, size_t count)
{
    struct search *search = (struct search *)bisection;
    struct batch part = *search->batch;
    struct arena_mark mark = arena_mark(part.arena);
    struct error failure;
    size_t found;
    const uint32_t *rows = batch_slice(&part, first, count)
                               ? true_rows(search->filter, &part, &found, &failure)
                               : NULL;

    for (size_t i = 0; rows && i < found; i++)
        search->kept[search->count++] = (uint32_t)first + rows[i];
    if (count < search->batch->count) /* else the batch now holds columns that were read */
        arena_rewind(part.arena, mark);
    return rows;
}

static bool keep_failed(struct bisection *bisection, size_t row)
{
    struct search *search = (struct search *)bisection;

    search->kept[search->count++] = (uint32_t)row;
    return context_check(search->context, search->error);
}

const uint32_t *early_filter_rows(const struct filter *filter, const struct context *context,
                                  struct batch *batch, size_t *count, struct error *err)
{
    struct batch arranged = *batch;
    struct search search = { { keep_true, keep_failed },
                             err,
                             filter,
                             context,
                             filter->columns ? &arranged : batch,
                             ARENA_ARRAY(batch->arena, uint32_t, batch->count) };

    if (!search.kept || (filter->columns && !arrange_columns(filter, &arranged))) {
        error_memory(err);
        return NULL;
    }
    if (!bisect(&search.bisection, 0, batch->count))
        return NULL;
    *count = search.count;
    return search.kept;
}

static enum flow early_filter_push(struct step *step, struct worker *worker, struct batch *batch)
{
    size_t count;
    const uint32_t *rows =
        early_filter_rows(step->params, step->context, batch, &count, &worker->error);

    return rows ? keep_rows(worker, batch, rows, count) : FLOW_FAILED;
}

const struct node_type early_filter_node = { "early where", .push = early_filter_push };
