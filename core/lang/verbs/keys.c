#include "lang/verbs/keys.h"

bool bind_listed_keys(struct binder *binder, const struct expr_list *list, struct row_keys *keys)
{
    struct row_key *items = BINDER_ARRAY(binder, struct row_key, list->count);

    for (size_t k = 0; items && k < list->count; k++)
        items[k] = (struct row_key){ list->items[k].expr, .name = list->items[k].name };
    *keys = (struct row_keys){ items, list->count, list->scope };
    return items;
}

bool bind_row_keys(struct binder *binder, const struct word *word, unsigned syntax,
                   struct row_keys *keys)
{
    struct expr_list list = { 0 };

    return bind_exprs(binder, word, syntax | EXPR_KEYS, &list) &&
           bind_listed_keys(binder, &list, keys);
}

bool bind_column_keys(struct binder *binder, const uint32_t *columns, size_t count,
                      struct row_keys *keys)
{
    struct row_key *items = BINDER_ARRAY(binder, struct row_key, count);

    for (size_t k = 0; items && k < count; k++)
        items[k].column = columns ? columns[k] : k;
    *keys = (struct row_keys){ items, count };
    return items;
}

bool bind_whole_keys(struct binder *binder, struct row_keys *keys)
{
    const struct schema *schema = binder_schema(binder);
    uint32_t whole = schema->shape == SHAPE_RECORDS ? WHOLE_RECORD : WHOLE_ROW;

    return schema->names ? bind_column_keys(binder, NULL, schema->width, keys)
                         : bind_column_keys(binder, &whole, 1, keys);
}

bool bind_per_key(struct binder *binder, enum per_key which, uint64_t rows, const struct word *keys)
{
    struct per_key_params limit = { which, rows };

    if (!(keys ? bind_row_keys(binder, keys, 0, &limit.keys)
               : bind_whole_keys(binder, &limit.keys)))
        return false;
    return bind_rel(
        binder, (struct rel){ REL_LIMIT_BY, .schema = *binder_schema(binder), .limit_by = limit });
}
