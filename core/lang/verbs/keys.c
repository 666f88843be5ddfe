#include "lang/verbs/keys.h"

static bool bind_list(struct binder *binder, const struct word *word, unsigned syntax,
                      struct expr_list *list, struct row_keys *keys)
{
    if (!bind_exprs(binder, word, syntax | EXPR_KEYS, list))
        return false;

    struct row_key *items = BINDER_ARRAY(binder, struct row_key, list->count);

    for (size_t k = 0; items && k < list->count; k++)
        items[k] = (struct row_key){ list->items[k].expr, .name = list->items[k].name };
    *keys = (struct row_keys){ items, list->count, list->scope };
    return items;
}

bool bind_row_keys(struct binder *binder, const struct word *word, unsigned syntax,
                   struct row_keys *keys)
{
    return bind_list(binder, word, syntax, &(struct expr_list){ 0 }, keys);
}

bool bind_paired_keys(struct binder *left, struct binder *right, const struct word *word,
                      struct row_keys *left_keys, struct row_keys *right_keys)
{
    struct expr_list lefts = { 0 }, rights = { .left = &lefts };

    if (!bind_list(left, word, EXPR_LEFT_KEYS, &lefts, left_keys) ||
        !bind_list(right, word, EXPR_RIGHT_KEYS, &rights, right_keys))
        return false;
    return lefts.count == rights.count ||
           error_spell(left->error, word->at, "the two sides do not have as many keys");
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
