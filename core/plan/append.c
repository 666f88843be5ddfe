/* One stream after another. */
#include "engine/drive.h"
#include "plan/files.h"

static bool append_finish(struct step *step, struct error *err)
{
    return step_splice(step, step->node->side, err);
}

static const struct node_type append_node = { .name = "then", .finish = append_finish };

static bool same_names(const struct schema *a, const struct schema *b)
{
    if (!a->names || !b->names || a->width != b->width)
        return !a->names && !b->names;
    for (size_t i = 0; i < a->width; i++)
        if (!str_equal(a->names[i], b->names[i]))
            return false;
    return true;
}

/* Streams that are not alike have only their lines in common. */
static bool make_alike(struct binder *first, struct binder *second, struct schema *both)
{
    const struct schema *a = binder_schema(first), *b = binder_schema(second);

    if (a->shape == b->shape && same_names(a, b)) {
        *both = *a;
        both->width = a->width == b->width ? a->width : 0;
        both->several_files = a->shape == SHAPE_BYTES;
        return true;
    }
    *both = a->shape == SHAPE_RECORDS && b->shape == SHAPE_RECORDS ? SCHEMA_RECORDS : SCHEMA_LINES;
    return bind_as_lines(first) && bind_as_lines(second);
}

bool bind_append(struct binder *binder, const struct node *plan)
{
    struct binder second = binder_branch(binder);
    struct schema both;

    if (plan->schema.shape == SHAPE_TABLE || plan->schema.shape == SHAPE_RECORDS)
        bind_without_stdin(binder);
    if (!binder->head) {
        binder->head = plan;
        return true;
    }
    second.head = plan;
    return make_alike(binder, &second, &both) &&
           bind_node(binder, (struct node){ &append_node, .side = second.head, .schema = both });
}

bool bind_source(struct binder *binder, struct node node)
{
    struct binder branch = binder_branch(binder);

    return bind_node(&branch, node) && bind_append(binder, branch.head);
}

void bind_without_stdin(struct binder *binder)
{
    if (binder->head && binder->head->type == &stdin_node)
        binder->head = NULL;
}
