/* Giving every column a type before a typed target takes the first row. */
#include "exec/tabulate.h"
#include "format/typed/infer.h"
#include "io/typed/typed.h"

struct survey {
    struct arena arena;
    struct spool *spool;      /* of the rows, unless they will be read again */
    struct profile *profiles; /* of each column */
    atomic_bool *settled;     /* no later row can change its type */
    struct declared_type *types;
};

/* Parquet's INT96 holds more than any timestamp of 64 bits, so its scale goes by its values. */
static bool is_int96(const struct declared_type *type)
{
    return type && type->kind == DECLARED_TIMESTAMP && type->bits == 96;
}

/* A decimal of no stated precision, as PostgreSQL has, takes the digits that its values need. */
static bool is_unsized(const struct declared_type *type)
{
    return type && type->kind == DECLARED_DECIMAL && !type->precision;
}

struct findings {
    struct profile *profiles;
    bool *too_wide; /* for nanoseconds */
};

static bool survey_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct survey *survey = step->params;
    const struct schema *table = &step->node->input->schema;
    struct findings *found = step_local(step, worker->id);

    if (survey->spool &&
        !spool_add(survey->spool, batch, worker_positions(worker, batch->count), &worker->error))
        return false;
    *found = (struct findings){ ARENA_ZEROS(batch->arena, struct profile, table->width),
                                ARENA_ZEROS(batch->arena, bool, table->width) };
    if (!found->profiles || !found->too_wide)
        return error_memory(&worker->error);
    for (size_t i = 0; i < table->width; i++) {
        if (atomic_load_explicit(&survey->settled[i], memory_order_relaxed))
            continue;

        const struct value *values = batch_column(batch, i);

        if (values && is_unsized(schema_type(table, i).declared))
            profile_add_decimals(&found->profiles[i], values, batch->count);
        else if (values && is_int96(schema_type(table, i).declared))
            found->too_wide[i] = !timestamps_fit_nanoseconds(values, batch->count);
        else if (!values ||
                 !profile_add(&found->profiles[i], values, batch->count, batch->simd, batch->arena))
            return error_memory(&worker->error);
    }
    return true;
}

/* Profiles merge in the order of the input, which is thus the order of a struct's fields. */
static enum flow survey_push(struct step *step, struct worker *worker, UNUSED struct batch *batch)
{
    struct survey *survey = (struct survey *)step->params;
    const struct findings *found = step_local(step, worker->id);
    bool all_settled = true;

    for (size_t i = 0; i < step->node->input->schema.width; i++) {
        if (!profile_merge(&survey->profiles[i], &found->profiles[i], &survey->arena))
            return flow_if_memory(worker, false);
        if (found->too_wide[i])
            survey->types[i].scale = MICROSECOND_SCALE;
        if (found->too_wide[i] || profile_is_text(&survey->profiles[i]))
            atomic_store_explicit(&survey->settled[i], true, memory_order_relaxed);
        all_settled &= atomic_load_explicit(&survey->settled[i], memory_order_relaxed);
    }
    return all_settled && !survey->spool ? FLOW_DONE : FLOW_MORE;
}

static const struct node_type survey_node = {
    .name = "find the types",
    .local_size = sizeof(struct findings),
    .ordered = true,
    .is_sink = true,
    .is_blocking = true,
    .prepare = survey_prepare,
    .push = survey_push,
};

static void survey_release(void *thing)
{
    struct survey *survey = thing;

    spool_close(survey->spool);
    arena_release(&survey->arena);
}

static bool run_survey(struct binder *binder, struct survey *survey, const struct schema *table)
{
    bool all_settled = true;

    survey->profiles = BINDER_ARRAY(binder, struct profile, table->width + 1);
    survey->settled = BINDER_ARRAY(binder, atomic_bool, table->width + 1);
    survey->types = BINDER_ARRAY(binder, struct declared_type, table->width + 1);
    if (!survey->profiles || !survey->settled || !survey->types ||
        !binder_defer(binder, survey_release, survey))
        return false;
    for (size_t i = 0; i < table->width; i++) {
        const struct declared_type *declared = schema_type(table, i).declared;

        if (declared)
            survey->types[i] = *declared;
        atomic_init(&survey->settled[i], declared && !is_int96(declared) && !is_unsized(declared));
        all_settled &= survey->settled[i];
    }
    return all_settled || bind_first_pass(binder, &survey_node, survey, &survey->spool);
}

bool bind_as_typed(struct binder *binder, struct declared_type *type)
{
    struct survey *survey = BINDER_NEW(binder, struct survey);

    if (!survey || !bind_as_table(binder))
        return false;

    const struct schema *table = binder_schema(binder);

    for (size_t i = 0; i < table->width; i++)
        if (!str_is_utf8(table->names[i]))
            return error_failed(binder->error, "the name of column %zu is not UTF-8", i + 1) ||
                   error_hint(binder->error, "open the file with --encoding");
    if (!run_survey(binder, survey, table))
        return false;
    for (size_t i = 0; i < table->width; i++) {
        const struct declared_type *declared = schema_type(table, i).declared;

        if ((!declared || is_unsized(declared)) &&
            !profile_type(&survey->profiles[i], binder->arena, &survey->types[i]))
            return error_memory(binder->error);
        survey->types[i].name = table->names[i];
    }
    *type = (struct declared_type){ DECLARED_STRUCT, .children = survey->types,
                                    .child_count = table->width };
    return true;
}
