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

bool binder_may_await(struct binder *binder, const struct node *plan)
{
    const struct node *source = plan_endless_source(plan);

    if (!source || binder->binding->forbidden) /* a preview stops its own sources */
        return true;
    (void)error_spell(binder->error, source->at,
                      "these rows never end, but what follows needs them all");
    return error_hint(binder->error,
                      "as ni's operators, n and k go on for ever: write n1000, or add take N");
}

bool bind_node(struct binder *binder, struct node node)
{
    if (node.type->hoards && !binder_may_await(binder, binder->head))
        return false;

    struct node *added = BINDER_NEW(binder, struct node);

    if (!added || !(node.meter = BINDER_NEW(binder, struct meter)))
        return false;
    node.input = binder->head;
    if (node.input && !node.type->keeps_types)
        node.schema.types = NULL;
    node.effects |= (node.input ? node.input->effects : 0) | (node.side ? node.side->effects : 0);
    if (binder->stage) {
        node.effects |= binder->stage->effects;
        node.at = node.at.end ? node.at : binder->stage->at;
    }
    *added = node;
    binder->head = added;
    return !node.type->rewrite || node.type->rewrite(binder);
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

const struct node *bind_side(struct binder *binder, const struct spell *spell)
{
    static const struct node_type nothing_node = { .name = "nothing" };
    struct binder branch = binder_branch(binder);

    if (!bind_spell(&branch, spell) || !bind_as_rows(&branch) ||
        (!branch.head && !bind_step(&branch, &nothing_node, NULL)))
        return NULL;
    return branch.head;
}

bool binder_may_run(struct binder *binder, const struct node *plan)
{
    if (!plan || !(plan->effects & binder->binding->forbidden))
        return true;
    binder->binding->withheld = true;
    return error_failed(binder->error, "the columns here are not known until the spell runs");
}

static void explain_node(const struct node *node, unsigned depth, struct buf *out)
{
    if (node->input)
        explain_node(node->input, depth, out);
    buf_repeat(out, ' ', 4 * depth);
    buf_add_text(out, node->type->name);
    if (node->type->describe) {
        buf_add_byte(out, ' ');
        node->type->describe(node, out);
    }
    buf_add_byte(out, '\n');
    if (node->side)
        explain_node(node->side, depth + 1, out);
}

void plan_explain(const struct node *plan, struct buf *out)
{
    if (plan)
        explain_node(plan, 0, out);
}
