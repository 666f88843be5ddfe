#include "plan/bind.h"

struct cleanup {
    struct cleanup *earlier;
    void (*release)(void *thing);
    void *thing;
};

struct binder binder_start(struct binding *binding, struct error *err)
{
    return (struct binder){ binding, binding->context, binding->arena, err };
}

struct binder binder_branch(const struct binder *binder)
{
    struct binder branch = *binder;

    branch.head = NULL;
    return branch;
}

void binding_release(struct binding *binding)
{
    for (; binding->cleanups; binding->cleanups = binding->cleanups->earlier)
        binding->cleanups->release(binding->cleanups->thing);
}

void *binder_alloc(struct binder *binder, size_t count, size_t size)
{
    void *memory = arena_zalloc(binder->arena, count, size);

    if (!memory)
        error_memory(binder->error);
    return memory;
}

bool binder_defer(struct binder *binder, void (*release)(void *), void *thing)
{
    struct cleanup *cleanup = BINDER_NEW(binder, struct cleanup);

    if (!cleanup) {
        release(thing);
        return false;
    }
    *cleanup = (struct cleanup){ binder->binding->cleanups, release, thing };
    binder->binding->cleanups = cleanup;
    return true;
}

const struct schema *binder_schema(const struct binder *binder)
{
    static const struct schema no_rows = { SHAPE_LINES };

    return binder->head ? &binder->head->schema : &no_rows;
}

bool binder_may_await(struct binder *binder, const struct rel *plan)
{
    const struct rel *source = plan_endless_source(plan);

    if (!source || binder->binding->forbidden) /* a preview stops its own sources */
        return true;
    (void)error_spell(binder->error, source->at,
                      "these rows never end, but a later stage needs all of them");
    return error_hint(binder->error,
                      "as ni's operators, n and k are endless: write n1000, or add take N");
}

bool bind_rel(struct binder *binder, struct rel rel)
{
    if (rel_is_blocking(&rel) && !binder_may_await(binder, binder->head))
        return false;

    struct rel *added = BINDER_NEW(binder, struct rel);
    const struct stage *stage = binder->stage;

    if (!added)
        return false;
    rel.input = binder->head;
    rel.effects |= (rel.input ? rel.input->effects : 0) | (rel.side ? rel.side->effects : 0);
    rel.effects |= binder->binding->effects;
    rel.origin = binder->binding->origin;
    rel.by_origin = rel.type || rel.kind == REL_SCAN || (stage && stage->definitions);
    if (stage) {
        rel.effects |= stage->effects;
        rel.at = rel.at.end ? rel.at : stage->at;
    }
    if (!rel_derive_types(binder->arena, &rel))
        return error_memory(binder->error);
    *added = rel;
    binder->head = added;
    return true;
}

bool bind_node_with_side(struct binder *binder, struct node node, const struct rel *side)
{
    return bind_rel(binder, (struct rel){ REL_OPAQUE, .side = side, .schema = node.schema,
                                          .at = node.at, .effects = node.effects, .type = node.type,
                                          .params = node.params });
}

bool bind_node(struct binder *binder, struct node node)
{
    return bind_node_with_side(binder, node, NULL);
}

bool bind_step(struct binder *binder, const struct node_type *type, const void *params)
{
    return bind_node(binder, (struct node){ type, params, .schema = *binder_schema(binder) });
}

bool bind_stage(struct binder *binder, const struct stage *stage)
{
    const struct stage *outer = binder->stage;
    const struct op *op = stage->op;
    bool ok = bind_input_of(binder, op);

    binder->stage = stage;
    ok = ok && op->bind(binder, stage);
    binder->stage = outer;
    if (!ok && !binder->error->at.end && binder->error->kind != ERROR_INTERRUPTED)
        binder->error->at = stage->at;
    return ok;
}

bool bind_implied(struct binder *binder, const char *name)
{
    const struct op_table *ops = binder->binding->host->ops;
    const struct op *verb = op_find_verb(ops, str_of(name));
    struct stage *stage = BINDER_NEW(binder, struct stage);

    if (!stage)
        return false;
    *stage = (struct stage){ verb ? verb : op_find_terse(ops, str_of(name)), binder->stage->at,
                             binder->stage->text };
    return bind_stage(binder, stage);
}

bool bind_spell(struct binder *binder, const struct spell *spell)
{
    for (const struct stage *stage = spell->first; stage; stage = stage->next)
        if (!bind_stage(binder, stage))
            return false;
    return true;
}

const struct rel *bind_side(struct binder *binder, const struct spell *spell)
{
    static const struct node_type nothing_node = { .name = "nothing" };
    struct binder branch = binder_branch(binder);

    if (!bind_spell(&branch, spell) || !bind_as_rows(&branch) ||
        (!branch.head && !bind_step(&branch, &nothing_node, NULL)))
        return NULL;
    return branch.head;
}

bool binder_may_run(struct binder *binder, const struct rel *plan)
{
    if (!plan || !(plan->effects & binder->binding->forbidden))
        return true;
    binder->binding->withheld = true;
    return error_failed(binder->error, "the columns here are not known until the spell runs");
}
