/* cogroup sorts the rows of both sides together, each as one value, and gathers the neighbours. */
#include "engine/drive.h"
#include "format/json/json.h"
#include "lang/ops.h"
#include "lang/verbs/join/interleave.h"

struct gather {
    bool open;          /* whether a group is */
    struct arena arena; /* of its keys */
    struct key key;
    struct value *keys;
    struct json_builder lists[SIDES];
};

static size_t key_count(const struct step *step)
{
    return step->node->schema.width - SIDES;
}

static bool start_group(struct step *step, const struct value *const *columns, size_t row,
                        struct key key)
{
    struct gather *gather = step->state;

    arena_reset(&gather->arena);
    gather->open = true;
    gather->key = key;
    gather->keys = ARENA_ARRAY(&gather->arena, struct value, key_count(step));
    for (size_t k = 0; gather->keys && k < key_count(step); k++) {
        const struct value *copy = values_copy(&gather->arena, &columns[k][row], 1);

        if (!copy)
            return false;
        gather->keys[k] = copy->kind == VALUE_MISSING ? value_nil() : *copy;
    }
    for (int side = 0; side < SIDES; side++)
        json_begin(&gather->lists[side], VALUE_LIST);
    return gather->keys && key_keep(&gather->key, &gather->arena);
}

/* Rows for the batch, which has none at first, a column after another. */
struct groups {
    struct batch batch;
    struct value *values;
    size_t capacity;
};

static bool groups_start(struct groups *groups, struct step *step, struct arena *arena,
                         size_t capacity)
{
    size_t width = step->node->schema.width;
    struct column *columns = ARENA_ZEROS(arena, struct column, width);

    *groups = (struct groups){ { arena, step->context->simd },
                               ARENA_ARRAY(arena, struct value, width * capacity),
                               capacity };
    if (!columns || !groups->values)
        return false;
    for (size_t c = 0; c < width; c++)
        columns[c].values = groups->values + c * capacity;
    batch_set_columns(&groups->batch, columns, width, 0);
    return true;
}

static bool end_group(struct step *step, struct groups *groups)
{
    struct gather *gather = step->state;
    const struct value *keys = values_copy(groups->batch.arena, gather->keys, key_count(step));
    struct value *cell = groups->values + groups->batch.count++;

    for (size_t k = 0; keys && k < key_count(step); k++, cell += groups->capacity)
        *cell = keys[k];
    return keys && json_end(&gather->lists[LEFT], groups->batch.arena, cell) &&
           json_end(&gather->lists[RIGHT], groups->batch.arena, cell + groups->capacity);
}

static bool gather_rows(struct step *step, struct batch *batch)
{
    struct gather *gather = step->state;
    size_t width = key_count(step);
    const struct value **columns = ARENA_ARRAY(batch->arena, const struct value *, width + SIDES);
    struct groups groups;

    for (size_t c = 0; columns && c < width + SIDES; c++)
        if (!(columns[c] = batch_column(batch, c)))
            return false;
    const struct key *keys =
        columns ? keys_of(batch->arena, columns, width, batch->count, KEYS_BY_TEXT) : NULL;

    if (!keys || !groups_start(&groups, step, batch->arena, batch->count))
        return false;
    for (size_t i = 0; i < batch->count; i++) {
        if (!gather->open || !key_equal(keys[i], gather->key)) {
            if ((gather->open && !end_group(step, &groups)) ||
                !start_group(step, columns, i, keys[i]))
                return false;
        }
        json_add(&gather->lists[columns[width + 1][i].integer], columns[width][i]);
    }
    *batch = groups.batch;
    return true;
}

static enum flow push_gather(struct step *step, struct worker *worker, struct batch *batch)
{
    return flow_if_memory(worker, gather_rows(step, batch));
}

static bool finish_gather(struct step *step, struct error *err)
{
    struct gather *gather = step->state;
    struct groups groups;

    if (!gather->open)
        return true;
    if (!groups_start(&groups, step, &gather->arena, 1) || !end_group(step, &groups))
        return error_memory(err);
    return step_drive_batch(step, &groups.batch, err);
}

static void close_gather(struct step *step)
{
    struct gather *gather = step->state;

    arena_release(&gather->arena);
    for (int side = 0; side < SIDES; side++)
        json_builder_release(&gather->lists[side]);
}

static const struct node_type gather_node = {
    .name = "cogroup",
    .state_size = sizeof(struct gather),
    .ordered = true,
    .costly = true,
    .push = push_gather,
    .finish = finish_gather,
    .close = close_gather,
};

static bool add_whole_row(struct interleaved_side *side)
{
    struct row_keys *columns = &side->columns;
    struct row_key *items = BINDER_ARRAY(side->binder, struct row_key, columns->count + 1);

    if (!items)
        return false;

    struct row_key whole = { expr_whole_row(columns->scope),
                             .name = arena_str(side->binder->arena, STR("row")) };

    columns->items = memcpy(items, columns->items, columns->count * sizeof *items);
    items[columns->count++] = whole;
    return (whole.expr && whole.name.bytes) || error_memory(side->binder->error);
}

static bool bind_cogroup(struct binder *binder, const struct stage *stage)
{
    static const char *const lists[SIDES] = { "left", "right" };
    struct binder right;
    struct interleaved_side sides[SIDES] = { { binder }, { &right } };
    struct schema schema = { SHAPE_RECORDS };

    return bind_keyed_sides(binder, stage, false, &right) &&
           bind_equal_keys(binder, &right, stage, &sides[LEFT].columns, &sides[RIGHT].columns) &&
           bind_keyed_schema(binder, &sides[LEFT].columns, lists, SIDES, &schema) &&
           add_whole_row(&sides[LEFT]) && add_whole_row(&sides[RIGHT]) &&
           bind_interleave(sides, schema.width - SIDES) &&
           bind_node(binder, (struct node){ &gather_node, .schema = schema });
}

const struct op ops_cogroup[] = {
    {
        .name = "cogroup",
        .synopsis = "cogroup KEYS STREAM",
        .help = "Collect the rows of two streams by key. It outputs one record per key, in sort "
                "order, with the key and its rows in the lists left and right. Write l=r for keys "
                "with different names. nil keys form one group.",
        .examples = { { "rows '[{\"k\":1},{\"k\":2}]' | cogroup k [ rows '{\"k\":2,\"v\":7}' ]",
                        "{\"k\":1,\"left\":[{\"k\":1}],\"right\":[]}\n"
                        "{\"k\":2,\"left\":[{\"k\":2}],\"right\":[{\"k\":2,\"v\":7}]}\n" } },
        .verb = true,
        .arguments = { { "KEYS", ARGUMENT_EXPRS }, { "STREAM", ARGUMENT_STREAM } },
        .bind = bind_cogroup,
    },
    { 0 },
};
