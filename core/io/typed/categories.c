/* Finding every category of a column, as Arrow lists them all before the first row. */
#include "exec/tabulate.h"
#include "io/typed/typed.h"

struct census {
    struct spool *spool; /* of the rows, unless they will be read again */
    struct declared_type *types;
    struct name_set *found; /* of each column */
    size_t width;
};

static bool is_open(const struct declared_type *type)
{
    return type->categories && !type->categories->codes;
}

static bool census_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct census *census = step->params;

    return !census->spool ||
           spool_add(census->spool, batch, worker_positions(worker, batch->count), &worker->error);
}

static bool add_values(struct name_set *found, struct batch *batch, size_t column)
{
    const struct value *values = batch_column(batch, column);

    for (size_t row = 0; values && row < batch->count; row++) {
        struct number_text room;

        if (!value_is_nil(values[row]) &&
            name_set_add(found, value_text(values[row], &room)) == NAME_SET_FAILED)
            return false;
    }
    return values;
}

static enum flow census_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct census *census = step->params;

    for (size_t i = 0; i < census->width; i++)
        if (is_open(&census->types[i]) && !add_values(&census->found[i], batch, i))
            return flow_if_memory(worker, false);
    return FLOW_MORE;
}

static const struct node_type census_node = {
    .name = "find the categories",
    .ordered = true,
    .is_sink = true,
    .is_blocking = true,
    .prepare = census_prepare,
    .push = census_push,
};

static void census_release(void *thing)
{
    struct census *census = thing;

    spool_close(census->spool);
    for (size_t i = 0; i < census->width; i++)
        name_set_release(&census->found[i]);
}

static bool add_declared(struct name_set *found, const struct categories *declared,
                         struct arena *arena)
{
    for (size_t i = 0; i < declared->count; i++) {
        struct str padded = arena_str(arena, declared->names[i]);

        if (!padded.bytes || name_set_add(found, padded) == NAME_SET_FAILED)
            return false;
    }
    return true;
}

/* Categories that the source did not list have no place in its order, and may need wider codes. */
static bool close_categories(struct binder *binder, struct declared_type *type,
                             const struct name_set *found)
{
    struct categories *all = BINDER_NEW(binder, struct categories);

    if (!all)
        return false;
    *all = *type->categories;
    if (found->table.count > all->count)
        *all = (struct categories){ .bits = 32 };
    all->names = name_set_copy(found, binder->arena, 1);
    all->count = found->table.count;
    all->codes = found;
    type->categories = all;
    return all->names || error_memory(binder->error);
}

bool bind_categories(struct binder *binder, struct declared_type *table)
{
    struct census *census = BINDER_NEW(binder, struct census);
    struct name_set *found = BINDER_ARRAY(binder, struct name_set, table->child_count + 1);
    struct declared_type *types = (struct declared_type *)table->children;
    bool any_open = false;

    if (!census || !found)
        return false;
    *census = (struct census){ NULL, types, found, table->child_count };
    if (!binder_defer(binder, census_release, census))
        return false;
    for (size_t i = 0; i < census->width; i++) {
        if (is_open(&types[i]) && !add_declared(&found[i], types[i].categories, binder->arena))
            return error_memory(binder->error);
        any_open |= is_open(&types[i]);
    }
    if (any_open && !bind_first_pass(binder, &census_node, census, &census->spool))
        return false;
    for (size_t i = 0; i < census->width; i++)
        if (is_open(&types[i]) && !close_categories(binder, &types[i], &found[i]))
            return false;
    return true;
}
