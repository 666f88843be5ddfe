/*
 * Typing columns in one pass, for a target that can start again. The first rows give the types, and
 * each later batch is checked against them before it passes on.
 */
#include "format/typed/infer.h"
#include "io/typed/typed.h"
#include "plan/input/files.h"

struct guessing {
    struct guess *guess;
    struct arena arena;
    struct profile *profiles;    /* of each column, over all rows so far */
    struct declared_type *types; /* the children of the guess */
    bool is_made;
};

bool types_can_be_guessed(const struct rel *plan)
{
    if (!plan || plan->effects || plan->schema.shape != SHAPE_TABLE)
        return false;
    for (size_t i = 0; i < plan->schema.width; i++)
        if (schema_type(&plan->schema, i).declared || !str_is_utf8(plan->schema.names[i]))
            return false;
    while (plan && (plan->kind == REL_FILTER || plan->kind == REL_PROJECT))
        plan = plan->input;
    return plan_only_reads(plan);
}

static bool guess_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    size_t width = step->node->schema.width;
    struct profile **found = step_local(step, worker->id);

    *found = ARENA_ZEROS(batch->arena, struct profile, width + 1);
    for (size_t i = 0; *found && i < width; i++) {
        const struct value *values = batch_column(batch, i);

        if (!values || !profile_add(&(*found)[i], values, batch->count, batch->simd, batch->arena))
            return error_memory(&worker->error);
    }
    return *found || error_memory(&worker->error);
}

static enum flow guess_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct guessing *guessing = (struct guessing *)step->params;
    const struct profile *found = *(struct profile **)step_local(step, worker->id);
    struct arena *arena = guessing->is_made ? batch->arena : &guessing->arena;

    for (size_t i = 0; i < step->node->schema.width; i++) {
        struct declared_type type;

        if (!profile_merge(&guessing->profiles[i], &found[i], &guessing->arena) ||
            !profile_type(&guessing->profiles[i], arena, &type))
            return flow_if_memory(worker, false);
        type.name = guessing->types[i].name;
        if (!guessing->is_made)
            guessing->types[i] = type;
        guessing->guess->is_wrong |= !declared_types_equal(&type, &guessing->types[i]);
    }
    guessing->is_made = true;
    if (!guessing->guess->is_wrong)
        return FLOW_MORE;
    batch_clear(batch);
    return FLOW_DONE;
}

static const struct node_type guess_node = {
    .name = "check the types",
    .local_size = sizeof(struct profile *),
    .ordered = true,
    .prepare = guess_prepare,
    .push = guess_push,
};

static void guessing_release(void *thing)
{
    arena_release(&((struct guessing *)thing)->arena);
}

bool bind_guess(struct binder *binder, struct guess *guess)
{
    const struct schema *table = binder_schema(binder);
    struct guessing *guessing = BINDER_NEW(binder, struct guessing);
    struct profile *profiles = BINDER_ARRAY(binder, struct profile, table->width + 1);
    struct declared_type *types = BINDER_ARRAY(binder, struct declared_type, table->width + 1);

    if (!guessing || !profiles || !types)
        return false;
    for (size_t i = 0; i < table->width; i++) /* as they stay where there are no rows */
        types[i] = (struct declared_type){ DECLARED_STRING, .name = table->names[i] };
    *guessing = (struct guessing){ guess, .profiles = profiles, .types = types };
    *guess = (struct guess){ { DECLARED_STRUCT, .children = types, .child_count = table->width } };
    return binder_defer(binder, guessing_release, guessing) &&
           bind_step(binder, &guess_node, guessing);
}
