/* Binding group, reduce and freq. */
#include "lang/verbs/group.h"

#include "expr/aggregates/aggregate.h"
#include "io/open.h"
#include "lang/ops.h"

/* Whether the results are just the calls, in their order. */
static bool are_plain_calls(const struct expr_list *results)
{
    for (size_t i = 0, call; i < results->count; i++)
        if (!expr_is_call(results->items[i].expr, &call) || call != i)
            return false;
    return results->count == results->call_count;
}

static bool parse_results(struct binder *binder, const struct word *word,
                          struct group_params *params)
{
    struct expr_list *results = &params->results;
    struct schema *outer = BINDER_NEW(binder, struct schema);

    if (!outer || !(outer->names = bind_item_names(binder, &params->keys)))
        return false;
    outer->shape = SHAPE_TABLE;
    outer->width = params->keys.count;
    *results = (struct expr_list){ .scope = params->keys.scope, .outer = outer };
    if (!bind_exprs(binder, word, EXPR_NAMES | EXPR_AGGREGATES, results))
        return false;
    params->keys.scope = results->scope;
    for (size_t i = 0; i < results->call_count; i++)
        if (!aggregate_check(&results->calls[i], binder->error))
            return false;
    return true;
}

static bool parse_last_key(struct binder *binder, const struct word *word, struct expr_list *keys)
{
    struct expr_list last = { .scope = keys->scope };
    struct expr_item *items = BINDER_ARRAY(binder, struct expr_item, keys->count + 1);

    if (!items || !bind_exprs(binder, word, EXPR_SINGLE | EXPR_KEYS, &last))
        return false;
    memcpy(items, keys->items, keys->count * sizeof *items);
    items[keys->count++] = last.items[0];
    keys->items = items;
    return true;
}

/* A pointer in any of the words makes lines JSON for them all. */
static bool settle_shape(struct binder *binder, const struct word *word)
{
    return !word || binder_schema(binder)->shape != SHAPE_LINES || !expr_has_pointer(word->text) ||
           bind_as_records(binder);
}

struct group_params *parse_group(struct binder *binder, const struct word *keys,
                                 const struct word *across, const struct word *results)
{
    struct group_params *params = BINDER_NEW(binder, struct group_params);

    if (!params || !settle_shape(binder, across) || !settle_shape(binder, results) ||
        (keys && !bind_exprs(binder, keys, EXPR_NAMES | EXPR_KEYS, &params->keys)) ||
        (across && !parse_last_key(binder, across, &params->keys)) ||
        (results && !parse_results(binder, results, params)))
        return NULL;
    params->across = across;
    return params;
}

/* A table of the keys and `more` columns, which are named for the results as far as they go. */
static bool name_columns(struct binder *binder, const struct group_params *params, size_t more,
                         struct schema *schema)
{
    size_t keys = params->keys.count;
    struct str *names = BINDER_ARRAY(binder, struct str, keys + more);
    bool ok = names;

    for (size_t i = 0; ok && i < keys + more; i++) {
        if (i < keys)
            names[i] = params->keys.items[i].name;
        else if (i - keys < params->results.count)
            names[i] = params->results.items[i - keys].name;
        else
            names[i] = arena_str(binder->arena, i == keys ? STR("count") : STR("percent"));
        ok = names[i].bytes;
    }
    *schema = (struct schema){ SHAPE_TABLE, names, keys + more };
    return (ok && names_make_unique(binder->arena, names, keys + more)) ||
           error_memory(binder->error);
}

bool bind_group(struct binder *binder, const struct group_params *params)
{
    struct rel groups = { REL_AGGREGATE, .aggregate = *params };
    struct schema results;

    if (!name_columns(binder, params, params->frequencies ? 2 : params->results.call_count,
                      &groups.schema) ||
        !bind_rel(binder, groups))
        return false;
    return are_plain_calls(&params->results) ||
           (name_columns(binder, params, params->results.count, &results) &&
            bind_projection(binder, (struct projection){ PROJECT_RESULTS, &params->results },
                            results));
}

const struct value *group_of_nothing(struct binder *binder, const struct group_params *params)
{
    const struct expr_list *results = &params->results;
    struct value *values = BINDER_ARRAY(binder, struct value, results->call_count + results->count);
    const struct value **lifted = BINDER_ARRAY(binder, const struct value *, results->call_count);
    struct column *nil_keys = BINDER_ARRAY(binder, struct column, params->keys.count);
    struct value nil = value_nil();
    struct batch batch = { .arena = binder->arena, .simd = binder->context->simd };
    struct eval eval = { .batch = &batch, .error = binder->error, .lifted = lifted };

    if (!values || !lifted || !nil_keys)
        return NULL;
    for (size_t k = 0; k < params->keys.count; k++)
        nil_keys[k].values = &nil;
    batch_set_columns(&batch, nil_keys, params->keys.count, 1);
    for (size_t i = 0; i < results->call_count; i++, values++) {
        const struct aggregate *aggregate = aggregate_of(results->calls[i].signature);
        void *state = binder_alloc(binder, 1, aggregate->state_size);

        if (!state || !aggregate->result(state, binder->arena, values, binder->error))
            return NULL;
        lifted[i] = values;
    }
    for (size_t i = 0; i < results->count; i++) {
        const struct value *result = expr_values(&eval, results->items[i].expr);

        if (!result)
            return NULL;
        values[i] = *result;
    }
    return values;
}

static bool group_bind(struct binder *binder, const struct stage *stage)
{
    const struct group_params *params =
        parse_group(binder, &stage->arguments[0].word, NULL, &stage->arguments[1].word);

    return params && bind_group(binder, params);
}

static bool reduce_bind(struct binder *binder, const struct stage *stage)
{
    const struct group_params *params = parse_group(binder, NULL, NULL, &stage->arguments[0].word);

    return params && bind_group(binder, params);
}

static bool freq_bind(struct binder *binder, const struct stage *stage)
{
    struct group_params *params = parse_group(binder, &stage->arguments[0].word, NULL, NULL);

    if (params)
        params->frequencies = true;
    return params && bind_group(binder, params);
}

const struct op ops_group[] = {
    {
        .name = "group",
        .verb = true,
        .synopsis = "group KEYS AGGS",
        .help = "Group the rows by key, and compute aggregates for each group. The output is "
                "sorted by key. Keys match by text, and nil keys form one group. A key may be "
                "computed: name = expr.",
        .examples = { { "i[tea 3] i[rice 10] i[tea 4] | group A count(), total = sum(B)",
                        "A\tcount\ttotal\nrice\t1\t10\ntea\t2\t7\n" },
                      { "n25 | group 'tens = a // 10' mean(A)",
                        "tens\tmean_A\n0\t5\n1\t14.5\n2\t22.5\n" } },
        .arguments = { { "KEYS", ARGUMENT_EXPRS }, { "AGGS", ARGUMENT_EXPRS } },
        .bind = group_bind,
    },
    {
        .name = "reduce",
        .verb = true,
        .synopsis = "reduce AGGS",
        .help =
            "Compute aggregates over all rows. It always outputs one row, even for an empty input.",
        .examples = { { "n10 | reduce count(), spread = max(A) - min(A)",
                        "count\tspread\n10\t9\n" } },
        .arguments = { { "AGGS", ARGUMENT_EXPRS } },
        .bind = reduce_bind,
    },
    {
        .name = "freq",
        .verb = true,
        .synopsis = "freq KEYS",
        .help = "Count the rows for each key, most frequent first. Ties are in sort order, and "
                "percent is relative to all rows.",
        .examples = { { "ib ic ia ic | freq letter = A",
                        "letter\tcount\tpercent\nc\t2\t50\na\t1\t25\nb\t1\t25\n" } },
        .arguments = { { "KEYS", ARGUMENT_EXPRS } },
        .bind = freq_bind,
    },
    { 0 },
};
