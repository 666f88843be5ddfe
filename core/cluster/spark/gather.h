/* The driver's side of a plan on Spark: it runs the stages, and then the rest on their rows. */
#pragma once

#include "cluster/spark/application.h"
#include "plan/bind.h"

struct dispatch {
    struct spark *spark;
    bool explains; /* the plan is only to be shown, so nothing is started */
    /* Say how a task is to bind the same plan, and add to the graph the files that it needs. */
    bool (*brief)(void *arg, struct buf *out, json_t *graph, struct error *err);
    void *arg;
};

/* A source that takes the place of a plan, and has its hash. NULL, with the error set. */
const struct rel *rel_standing_for(struct binder *binder, const struct rel *plan,
                                   const struct node_type *type, const void *params);

/* Make the plan so far run on Spark. It stays as it is where workers would have nothing to do. */
bool bind_stages(struct binder *binder, struct dispatch dispatch);
