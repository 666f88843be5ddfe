#include "lang/ni/streams/instance.h"

#include "engine/drive.h"
#include "plan/input/guard.h"

struct recipe *recipe_new(struct binder *binder)
{
    /* The guard is made first, so that every instance shares it. */
    struct recipe *recipe = binder_guard(binder) ? BINDER_NEW(binder, struct recipe) : NULL;

    if (recipe)
        *recipe = (struct recipe){ *binder->binding, binder->stage, *binder_schema(binder) };
    return recipe;
}

bool recipe_check(const struct recipe *recipe, struct error *err)
{
    struct instance trial;
    struct error failure = { 0 };
    struct binder *binder = instance_start(&trial, recipe, &failure);

    trial.binding.forbidden = EFFECT_WRITES | EFFECT_COMMAND | EFFECT_CODE | EFFECT_OUTSIDE;

    bool ok = bind_fed(binder, recipe, NULL) || trial.binding.withheld;

    if (!ok)
        *err = failure;
    instance_release(&trial);
    return ok;
}

struct binder *instance_start(struct instance *instance, const struct recipe *recipe,
                              struct error *err)
{
    *instance = (struct instance){ .binding = recipe->binding };
    instance->binding.arena = &instance->arena;
    instance->binding.cleanups = NULL;
    instance->binding.cache = NULL; /* it is not for other threads */
    instance->binder = binder_start(&instance->binding, err);
    instance->binder.stage = recipe->stage;
    return &instance->binder;
}

void instance_release(struct instance *instance)
{
    binding_release(&instance->binding);
    arena_release(&instance->arena);
}

struct inflow {
    struct source source;
    struct inlet *inlet;
};

static enum flow inflow_claim(struct source *source, struct worker *worker, struct batch *batch)
{
    struct inlet *inlet = ((struct inflow *)source)->inlet;

    return inlet->next(inlet, batch, &worker->error);
}

static bool inlet_finish(struct step *step, struct error *err)
{
    struct inflow inflow = { { .claim = inflow_claim }, (struct inlet *)step->params };

    return !inflow.inlet || step_drive(step, &inflow.source, err);
}

static const struct node_type inlet_node = { .name = "rows from outside", .finish = inlet_finish };

bool bind_fed(struct binder *binder, const struct recipe *recipe, struct inlet *inlet)
{
    const struct spell *spell = recipe->stage->spell;

    return bind_node(binder, (struct node){ &inlet_node, inlet, .schema = recipe->input,
                                            .effects = EFFECT_OUTSIDE }) &&
           (!spell || bind_spell(binder, spell));
}

static enum flow outlet_push(UNUSED struct step *step, UNUSED struct worker *worker,
                             struct batch *batch)
{
    batch->origin = (struct origin){ 0 }; /* its path is the instance's */
    return FLOW_MORE;
}

static const struct node_type outlet_node = { .name = "rows out", .push = outlet_push };

bool bind_outlet(struct binder *binder)
{
    return bind_as_lines(binder) && bind_step(binder, &outlet_node, NULL);
}
