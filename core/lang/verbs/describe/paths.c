/* What describe finds inside the lists and maps of records: user.name and items[].price. */
#include "exec/tabulate.h"
#include "expr/row.h"
#include "format/json/descend.h"
#include "lang/verbs/describe/describe.h"

/* A search of records for their inner values. It learns their paths, or else collects the values.
 */
struct search {
    struct json_descent descent;
    size_t top; /* the length of the key that the path starts with */
    struct json_builder paths;
    const struct name_set *known;
    struct key_values *values;
};

static bool search_record(struct search *search, struct value record)
{
    struct json_walk walk = json_walk(search->descent.arena, record);

    if (!walk.map ||
        (!memchr(record.bytes + 1, '{', record.len - 1) && !memchr(record.bytes, '[', record.len)))
        return true;
    while (json_next(&walk)) {
        search->descent.path.len = 0;
        buf_add_str(&search->descent.path, value_str(walk.key));
        search->top = walk.key.len;
        if (!json_descend(&search->descent, walk.value))
            return false;
    }
    return !walk.failed;
}

static bool learn_path(struct json_descent *descent, UNUSED struct value value)
{
    struct search *search = (struct search *)descent;

    if (descent->path.len > search->top)
        json_add_member(&search->paths, value_of_text(VALUE_STRING, buf_str(&descent->path)),
                        value_nil());
    return true;
}

static inline bool paths_row(struct row *row, struct value *result)
{
    struct search *search = row->state;

    json_begin(&search->paths, VALUE_MAP);
    return (search_record(search, row_arg(row, 0)) &&
            json_end(&search->paths, search->descent.arena, result)) ||
           error_memory(row->eval->error);
}

static const struct value *paths_values(struct eval *eval, const struct expr *expr)
{
    struct search search = { { learn_path, eval->batch->arena, .into_lists = true } };
    const struct value *maps = each_row(eval, expr, 0, paths_row, &search);

    buf_release(&search.descent.path);
    json_builder_release(&search.paths);
    return maps;
}

static const struct function paths_function = { .values = paths_values };

static void release_paths(void *paths)
{
    name_set_release(paths);
}

bool describe_bind_paths(struct binder *binder, struct describe_params *params)
{
    struct expr_scope *scope = BINDER_NEW(binder, struct expr_scope);
    struct expr *paths = BINDER_NEW(binder, struct expr);
    struct schema found;

    if (!scope || !paths || !binder_defer(binder, release_paths, &params->paths))
        return false;
    *scope = (struct expr_scope){ binder->arena, *binder_schema(binder) };
    params->record = expr_whole_row(scope);
    if (!params->record)
        return error_memory(binder->error);
    *paths = (struct expr){ &paths_function, &params->record, 1 };
    if (!bind_found_names(binder, scope, paths, &found))
        return false;
    for (size_t i = 0; i < found.width; i++)
        if (name_set_add(&params->paths, found.names[i]) == NAME_SET_FAILED)
            return error_memory(binder->error);
    return true;
}

static bool collect_value(struct json_descent *descent, struct value value)
{
    struct search *search = (struct search *)descent;
    uint32_t place = name_set_find(search->known, buf_str(&descent->path));

    if (descent->path.len == search->top || place >= search->known->table.count)
        return true;

    struct key_values *to = &search->values[place];

    to->values = arena_grow(descent->arena, to->values, to->count, sizeof value);
    if (to->values)
        to->values[to->count++] = value;
    return to->values;
}

const struct key_values *describe_inner_values(const struct describe_params *params,
                                               struct batch *batch, struct error *err)
{
    struct search search = { { collect_value, batch->arena, .into_lists = true },
                             .known = &params->paths,
                             .values = ARENA_ZEROS(batch->arena, struct key_values,
                                                   params->paths.table.count) };
    struct eval eval = { .batch = batch, .error = err };
    const struct value *records = expr_values(&eval, params->record);
    bool ok = records && search.values;

    for (size_t row = 0; ok && row < batch->count; row++)
        ok = search_record(&search, records[row]);
    buf_release(&search.descent.path);
    return records ? eval_checked(&eval, ok ? search.values : NULL) : NULL;
}
