#include "lang/verbs/join/interleave.h"

#include "lang/verbs/sort.h"

/* A labelled row has its columns, its side, and the parts of its keys that count. */
struct label_params {
    struct row_keys columns;
    size_t key_count;
    int side;
};

static enum flow push_label(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct label_params *params = step->params;
    size_t count = params->columns.count, width = step->node->schema.width;
    const struct value **values = row_keys_values(&params->columns, batch, &worker->error);

    if (!values)
        return FLOW_FAILED;

    struct column *columns = ARENA_ZEROS(batch->arena, struct column, width);
    const struct value *sides = values_repeat(batch->arena, value_int(params->side), batch->count);

    if (!columns || !sides)
        return flow_if_memory(worker, false);
    for (size_t c = 0; c < count; c++)
        columns[c].values = values[c];
    columns[count].values = sides;
    for (size_t k = 0; k < params->key_count; k++) {
        columns[count + 1 + k].values = key_parts(batch->arena, values[k], batch->count);
        if (!columns[count + 1 + k].values)
            return flow_if_memory(worker, false);
    }
    batch_replace_columns(batch, columns, width);
    return FLOW_MORE;
}

static const struct node_type label_node = { .name = "label", .push = push_label };

static bool bind_label(const struct interleaved_side *own, int side, size_t key_count,
                       struct schema schema)
{
    struct label_params *params = BINDER_NEW(own->binder, struct label_params);

    if (!params)
        return false;
    *params = (struct label_params){ own->columns, key_count, side };
    return bind_node(own->binder, (struct node){ &label_node, params, .schema = schema });
}

/* Sort order alone would mix 7 with 007, which are different keys. */
static bool bind_order(struct binder *binder, size_t key_count)
{
    struct sort_key *keys = BINDER_ARRAY(binder, struct sort_key, 2 * key_count);
    size_t first_part = binder_schema(binder)->width - key_count;

    if (!keys)
        return false;
    for (size_t k = 0; k < key_count; k++) {
        keys[k] = (struct sort_key){ .column = k, .collation = COLLATE_VALUE };
        keys[key_count + k] =
            (struct sort_key){ .column = first_part + k, .collation = COLLATE_BYTES };
    }
    return bind_sort(binder, (struct sort_params){ keys, 2 * key_count });
}

static bool name_labelled(const struct interleaved_side *left, size_t key_count,
                          struct schema *schema)
{
    struct binder *binder = left->binder;
    size_t count = left->columns.count, width = count + 1 + key_count;
    struct str *names = BINDER_ARRAY(binder, struct str, width);

    if (!names)
        return false;
    for (size_t c = 0; c < count; c++)
        names[c] = left->columns.items[c].name;
    names[count] = arena_str(binder->arena, STR("side"));
    memcpy(names + count + 1, names, key_count * sizeof *names);
    *schema = (struct schema){ SHAPE_RECORDS, names, width };
    return (names[count].bytes && names_make_unique(binder->arena, names, width)) ||
           error_memory(binder->error);
}

bool bind_interleave(const struct interleaved_side sides[SIDES], size_t key_count)
{
    struct binder *left = sides[LEFT].binder;
    struct schema schema;

    return name_labelled(&sides[LEFT], key_count, &schema) &&
           bind_label(&sides[LEFT], LEFT, key_count, schema) &&
           bind_label(&sides[RIGHT], RIGHT, key_count, schema) &&
           bind_append(left, sides[RIGHT].binder->head) && bind_order(left, key_count);
}

bool bind_keyed_schema(struct binder *binder, const struct row_keys *keys,
                       const char *const *others, size_t count, struct schema *schema)
{
    struct str *names = BINDER_ARRAY(binder, struct str, keys->count + count);

    if (!names)
        return false;
    for (size_t k = 0; k < keys->count; k++)
        names[k] = keys->items[k].name;
    for (size_t i = 0; i < count; i++) {
        names[keys->count + i] = arena_str(binder->arena, str_of(others[i]));
        if (!names[keys->count + i].bytes)
            return error_memory(binder->error);
    }
    schema->names = names;
    schema->width = keys->count + count;
    return names_make_unique(binder->arena, names, schema->width) || error_memory(binder->error);
}
