/*
 * Sub-spells that are bound while their stage runs: once for each row, key or process, or because
 * binding may have to look at rows that do not exist until then.
 */
#pragma once

#include "plan/bind.h"

/* A recipe is what the binder knew at a stage, kept for binding its sub-spell later. */
struct recipe {
    struct binding binding;
    const struct stage *stage;
    struct schema input; /* of the rows that the sub-spell is given */
};

/* NULL, with the binder's error set, where memory runs out. */
struct recipe *recipe_new(struct binder *binder);

/* Bind the stage's sub-spell with no rows and no effects, so that its mistakes show at once. */
bool recipe_check(const struct recipe *recipe, struct error *err);

/* Where a sub-spell's rows come from. Embed it first. `next` is as channel_receive. */
struct inlet {
    enum flow (*next)(struct inlet *inlet, struct batch *into, struct error *err);
};

/* It must not move once started. A zeroed instance is safe to release. */
struct instance {
    struct arena arena;
    struct binding binding;
    struct binder binder;
};

struct binder *instance_start(struct instance *instance, const struct recipe *recipe,
                              struct error *err);
void instance_release(struct instance *instance);

/* Bind the sub-spell of the recipe's stage, if it has one, on the rows of an inlet. */
bool bind_fed(struct binder *binder, const struct recipe *recipe, struct inlet *inlet);

/* End an instance's plan in lines that may outlast it. */
bool bind_outlet(struct binder *binder);
