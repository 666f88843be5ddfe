/*
 * cogroup labels the rows of both sides, sorts them together, and gathers the neighbours. A
 * labelled row is its keys, its side, and the whole of it as one value.
 */
#include "engine/drive.h"
#include "format/json/json.h"
#include "lang/ops.h"
#include "lang/verbs/join.h"
#include "lang/verbs/sort.h"

enum { LEFT, RIGHT, SIDES };

/* Labelling. A labelled row has its keys, its side, itself, and the parts of its keys that count.
 */

struct label_params {
    struct row_keys columns; /* the keys, then the whole row */
    int side;
};

static enum flow push_label(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct label_params *params = step->params;
    size_t keys = params->columns.count - 1;
    const struct value **values = row_keys_values(&params->columns, batch, &worker->error);

    if (!values)
        return FLOW_FAILED;
    struct column *columns = ARENA_ZEROS(batch->arena, struct column, 2 * keys + SIDES);
    const struct value *sides = values_repeat(batch->arena, value_int(params->side), batch->count);

    if (!columns || !sides)
        return flow_if_memory(worker, false);
    for (size_t k = 0; k < keys; k++) {
        columns[k].values = values[k];
        columns[keys + SIDES + k].values = key_parts(batch->arena, values[k], batch->count);
        if (!columns[keys + SIDES + k].values)
            return flow_if_memory(worker, false);
    }
    columns[keys].values = sides;
    columns[keys + 1].values = values[keys];
    batch_replace_columns(batch, columns, 2 * keys + SIDES);
    return FLOW_MORE;
}

static const struct node_type label_node = { .name = "label", .push = push_label };

static bool bind_label(struct binder *binder, const struct row_keys *keys, int side,
                       struct schema schema)
{
    struct label_params *params = BINDER_NEW(binder, struct label_params);
    struct row_key *items = BINDER_ARRAY(binder, struct row_key, keys->count + 1);

    if (!params || !items)
        return false;
    memcpy(items, keys->items, keys->count * sizeof *items);
    items[keys->count].expr = expr_whole_row(keys->scope);
    if (!items[keys->count].expr)
        return error_memory(binder->error);
    *params = (struct label_params){ { items, keys->count + 1, keys->scope }, side };
    return bind_node(binder, (struct node){ &label_node, params, .schema = schema });
}

/* Sort order alone would mix 7 with 007, which are different keys. */
static bool bind_order(struct binder *binder, size_t key_count)
{
    struct sort_key *keys = BINDER_ARRAY(binder, struct sort_key, 2 * key_count);

    if (!keys)
        return false;
    for (size_t k = 0; k < key_count; k++) {
        keys[k] = (struct sort_key){ .column = k, .collation = COLLATE_VALUE };
        keys[key_count + k] =
            (struct sort_key){ .column = key_count + SIDES + k, .collation = COLLATE_BYTES };
    }
    return bind_sort(binder, (struct sort_params){ keys, 2 * key_count });
}

/* Gathering */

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
        json_add(&gather->lists[columns[width][i].integer], columns[width + 1][i]);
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

static bool name_labelled(struct binder *binder, const struct row_keys *keys, struct schema *schema)
{
    struct str *names = BINDER_ARRAY(binder, struct str, 2 * keys->count + SIDES);

    if (!names)
        return false;
    for (size_t k = 0; k < keys->count; k++)
        names[k] = names[keys->count + SIDES + k] = keys->items[k].name;
    names[keys->count + LEFT] = arena_str(binder->arena, STR("left"));
    names[keys->count + RIGHT] = arena_str(binder->arena, STR("right"));
    *schema = (struct schema){ SHAPE_RECORDS, names, 2 * keys->count + SIDES };
    return (names[keys->count + LEFT].bytes && names[keys->count + RIGHT].bytes &&
            names_make_unique(binder->arena, names, schema->width)) ||
           error_memory(binder->error);
}

static bool bind_cogroup(struct binder *binder, const struct stage *stage)
{
    struct row_keys left_keys, right_keys;
    struct binder right;
    struct schema schema; /* of labelled rows, whose first names are those of the output */

    if (!bind_keyed_sides(binder, stage, false, &left_keys, &right, &right_keys) ||
        !name_labelled(binder, &left_keys, &schema) ||
        !bind_label(binder, &left_keys, LEFT, schema) ||
        !bind_label(&right, &right_keys, RIGHT, schema) || !bind_append(binder, right.head) ||
        !bind_order(binder, left_keys.count))
        return false;
    schema.width -= left_keys.count;
    return bind_node(binder, (struct node){ &gather_node, .schema = schema });
}

const struct op ops_cogroup[] = {
    {
        .name = "cogroup",
        .synopsis = "cogroup KEYS STREAM",
        .help = "Gather the rows of two streams by key. Each key gives a record, in sort order: "
                "the key, and the rows that have it, as the lists left and right. Write l=r for "
                "keys of different names. nil keys form one group.",
        .examples = { { "rows '[{\"k\":1},{\"k\":2}]' | cogroup k [ rows '{\"k\":2,\"v\":7}' ]",
                        "{\"k\":1,\"left\":[{\"k\":1}],\"right\":[]}\n"
                        "{\"k\":2,\"left\":[{\"k\":2}],\"right\":[{\"k\":2,\"v\":7}]}\n" } },
        .verb = true,
        .arguments = { { "KEYS", ARGUMENT_EXPRS }, { "STREAM", ARGUMENT_STREAM } },
        .bind = bind_cogroup,
    },
    { 0 },
};
