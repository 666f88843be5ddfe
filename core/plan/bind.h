/*
 * Binding turns the stages of a spell into a logical plan, one after another, so that each knows
 * the shape and the columns of its input. Where those depend on data, binding looks at the data.
 */
#pragma once

#include "base/paths.h"
#include "plan/rel.h"

/* What only the session knows. */
struct host {
    void *self;
    const struct op_table *ops;
    /* Add the stored rows of a name, as a source. */
    bool (*bind_name)(struct binder *binder, const struct word *name);
    bool (*has_name)(void *self, struct str name);
    /* What a word in an expression stands for: a let, a function, or nothing. */
    bool (*look_up)(void *self, struct str word, bool called, struct referent *referent,
                    struct error *err);
    /* Keep the plan so far in a plain file, or reuse that file; either way, go on from there. */
    bool (*bind_kept_file)(struct binder *binder, const struct word *path);
    /* Fail if a spell would mean something else in a process of its own, as a job's task is. */
    bool (*check_task)(struct binder *binder, struct str spell);
    /* The session's application at context->master; NULL, with the error set. */
    struct spark *(*spark)(void *self, struct error *err);
};

/* What all the binders of one statement share. */
struct binding {
    struct context *context;
    struct arena *arena; /* for nodes and parameters; lasts until the run is over */
    const struct host *host;
    unsigned forbidden; /* effects that must not happen, even to learn columns */
    bool withheld;      /* binding failed only because it would have needed one of them */
    int64_t now;        /* microseconds since 1970, fixed as the first expression is bound */
    unsigned effects;   /* of the expressions so far, which all later operators take on */
    struct cleanup *cleanups;
    struct closure_rows *closures;  /* those bound so far */
    const struct paths *outputs;    /* the files that the spell writes; or NULL */
    struct guard *guard;            /* see binder_guard */
    uint64_t origin;                /* for the operators of the stage being bound: see struct rel */
    const struct plan_cache *cache; /* or NULL */
    struct layout_memo *layouts;    /* of the name being made; or NULL */
};

/* The stage cache, which sees each plan that is about to run. */
struct plan_cache {
    /* Put kept rows in the place of a part of the plan. NULL, with the error set, on failure. */
    const struct rel *(*substitute)(struct binder *binder, const struct rel *plan);
    /* Add operators that record rows which are worth keeping. Likewise. */
    const struct rel *(*record)(struct binder *binder, const struct rel *plan);
};

struct binder {
    struct binding *binding;
    struct context *context; /* as in binding */
    struct arena *arena;     /* as in binding */
    struct error *error;
    const struct rel *head;    /* the plan so far; NULL before its first source */
    const struct stage *stage; /* being bound */
};

struct binder binder_start(struct binding *binding, struct error *err);
void binding_release(struct binding *binding); /* once the plan has run */

/* Bind a spell on top of binder->head. */
bool bind_spell(struct binder *binder, const struct spell *spell);
bool bind_stage(struct binder *binder, const struct stage *stage);
/* Bind an operator that takes no arguments, by its name, as part of the stage being bound. */
bool bind_implied(struct binder *binder, const char *name);

/* Bind a sub-spell that has no input, as a plan of its own; bytes are cut into lines. */
const struct rel *bind_side(struct binder *binder, const struct spell *spell);

/* A binder for a plan of its own, within the same stage. */
struct binder binder_branch(const struct binder *binder);

/* The schema of the plan so far. */
const struct schema *binder_schema(const struct binder *binder);

/* Zeroed parameters in the arena; NULL, with the error set, where memory runs out. */
void *binder_alloc(struct binder *binder, size_t count, size_t size);
#define BINDER_NEW(binder, type) ((type *)binder_alloc(binder, 1, sizeof(type)))
#define BINDER_ARRAY(binder, type, count) ((type *)binder_alloc(binder, count, sizeof(type)))

/* Call release(thing) once the plan has run; or at once, if this fails. */
bool binder_defer(struct binder *binder, void (*release)(void *), void *thing);

/* Put an operator on top of the plan. Give its kind, parameters and schema, and any side. */
bool bind_rel(struct binder *binder, struct rel rel);

static inline bool bind_projection(struct binder *binder, struct projection projection,
                                   struct schema schema)
{
    return bind_rel(binder,
                    (struct rel){ REL_PROJECT, .schema = schema, .projection = projection });
}

/* Put an opaque operator on top of the plan. Give its executor's type, params and schema. */
bool bind_node(struct binder *binder, struct node node);
bool bind_node_with_side(struct binder *binder, struct node node, const struct rel *side);

/* The same, where it keeps the schema. */
bool bind_step(struct binder *binder, const struct node_type *type, const void *params);

/* Put an operator that has no input after the rows so far. */
bool bind_source(struct binder *binder, struct node node);
bool bind_append(struct binder *binder, const struct rel *plan);

/* Forget standard input, if that is all there is so far. */
void bind_without_stdin(struct binder *binder);

/* Convert the plan so far, where it needs it. */
bool bind_as_rows(struct binder *binder);          /* bytes are cut into lines */
bool bind_as_lines(struct binder *binder);         /* and all else is printed, without its header */
bool bind_as_text(struct binder *binder);          /* as it is piped out, header and all */
bool bind_as_headless_text(struct binder *binder); /* the same, without the header */
bool bind_as_json_text(struct binder *binder);     /* records that have names lose them */
bool bind_input_of(struct binder *binder, const struct op *op); /* as its entry asks */

extern const struct node_type lines_node; /* prints rows */

bool bind_as_objects(struct binder *binder); /* named columns, as records of JSON text */
bool bind_heading(struct binder *binder, struct str lines); /* print these, and then the rows */

/* Fail if the plan never ends: what waited for that would only fill the memory or the disk. */
bool binder_may_await(struct binder *binder, const struct rel *plan);

/* Fail, setting `withheld`, if the plan must not run now. Ask before running it while binding. */
bool binder_may_run(struct binder *binder, const struct rel *plan);
