/* One stream after another. */
#include "plan/connector.h"
#include "plan/input/files.h"

static bool same_names(const struct schema *a, const struct schema *b)
{
    if (!a->names || !b->names || a->width != b->width)
        return !a->names && !b->names;
    for (size_t i = 0; i < a->width; i++)
        if (!str_equal(a->names[i], b->names[i]))
            return false;
    return true;
}

/* The params are the input's column for each of the output's, or NULL where each is its own. */
static enum flow arrange_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const uint32_t *sources = step->params;
    size_t width = step->node->schema.width;
    struct column *columns = ARENA_ARRAY(batch->arena, struct column, width);
    struct column nils = { values_repeat(batch->arena, value_nil(), batch->count) };
    bool ok = columns && nils.values;

    for (size_t i = 0; ok && i < width; i++) {
        size_t source = sources ? sources[i] : i;

        columns[i] = nils;
        ok = source >= step->node->input->schema.width || batch_handle(batch, source, &columns[i]);
    }
    batch_replace_columns(batch, columns, width);
    return flow_if_memory(worker, ok);
}

static const struct node_type arrange_node = { .name = "line up columns", .push = arrange_push };

static bool line_up(struct binder *first, struct binder *second, struct schema *both)
{
    struct lineup lineup;

    if (!schemas_line_up(first->arena, binder_schema(first), binder_schema(second), &lineup))
        return error_memory(first->error);
    *both = lineup.both;
    return (both->width == binder_schema(first)->width ||
            bind_node(first, (struct node){ &arrange_node, .schema = *both })) &&
           bind_node(second, (struct node){ &arrange_node, lineup.second, .schema = *both });
}

/* Streams that are not alike have only their lines in common. */
static bool make_alike(struct binder *first, struct binder *second, struct schema *both)
{
    const struct schema *a = binder_schema(first), *b = binder_schema(second);

    if (a->shape == b->shape && same_names(a, b)) {
        *both = *a;
        both->width = a->width == b->width ? a->width : 0;
        /* What code prints is no file, and may be binary: nothing is put after it. */
        both->several_files = a->shape == SHAPE_BYTES && (a->several_files || b->several_files ||
                                                          !(first->head->effects & EFFECT_CODE));
        return true;
    }
    if (a->shape == SHAPE_TABLE && b->shape == SHAPE_TABLE)
        return line_up(first, second, both);
    if (a->shape == SHAPE_RECORDS && b->shape == SHAPE_RECORDS) {
        *both = SCHEMA_RECORDS;
        return bind_as_json_text(first) && bind_as_json_text(second);
    }
    *both = SCHEMA_LINES;
    return bind_as_lines(first) && bind_as_lines(second);
}

bool bind_append(struct binder *binder, const struct rel *plan)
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
           bind_rel(binder, (struct rel){ REL_UNION, .side = second.head, .schema = both });
}

bool bind_source(struct binder *binder, struct node node)
{
    struct binder branch = binder_branch(binder);

    return bind_node(&branch, node) && bind_append(binder, branch.head);
}

bool bind_scan(struct binder *binder, struct scan scan, struct schema schema, unsigned effects)
{
    struct binder branch = binder_branch(binder);

    return bind_rel(&branch,
                    (struct rel){ REL_SCAN, .schema = schema, .effects = effects, .scan = scan }) &&
           bind_append(binder, branch.head);
}

void bind_without_stdin(struct binder *binder)
{
    if (binder->head && binder->head->type == &stdin_node)
        binder->head = NULL;
}

bool bind_typed_node(struct binder *binder, struct node node)
{
    if (!bind_node(binder, node))
        return false;
    ((struct rel *)binder->head)->schema.types = node.schema.types;
    return true;
}
