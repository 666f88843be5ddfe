/* A logical plan as text. Its hash is that of the same text, so no parameter is listed twice. */
#include "plan/connector.h"

#include <inttypes.h>
#include <xxhash.h>

void exprs_describe(const struct expr_list *list, struct buf *out)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct expr_item *item = &list->items[i];

        buf_add_text(out, i ? ", " : "");
        if (item->named)
            buf_printf(out, "%.*s = ", STR_ARG(item->name));
        buf_add_str(out, expr_text(item->expr));
        buf_add_text(out, item->descending ? ":desc" : "");
    }
}

static void row_key_describe(struct row_key key, struct buf *out)
{
    if (key.expr)
        buf_add_str(out, expr_text(key.expr));
    else if (key.column >= WHOLE_RECORD)
        buf_add_text(out, "the row");
    else
        buf_printf(out, "$%" PRIu32, key.column + 1);
}

void row_keys_describe(const struct row_keys *keys, struct buf *out)
{
    for (size_t k = 0; k < keys->count; k++) {
        buf_add_text(out, k ? ", " : "");
        row_key_describe(keys->items[k], out);
    }
    buf_add_text(out, keys->by_bytes ? " (bytes)" : "");
}

static void describe_top(uint64_t limit, struct buf *out)
{
    if (limit)
        buf_printf(out, ", keeping the first %" PRIu64, limit);
}

void sort_describe(const struct sort_params *sort, struct buf *out)
{
    static const char *const collations[] = {
        [COLLATE_VALUE] = "",
        [COLLATE_BYTES] = " as bytes",
        [COLLATE_GENERAL] = " as a number",
        [COLLATE_DECIMAL] = " as a decimal",
        [COLLATE_PERL] = " as a number",
    };

    for (size_t k = 0; k < sort->key_count; k++) {
        const struct sort_key *key = &sort->keys[k];

        buf_add_text(out, k ? ", " : "by ");
        row_key_describe(sort_key_source(key), out);
        buf_printf(out, "%s%s", collations[key->collation], key->descending ? " descending" : "");
    }
    if (sort->ties_by_row)
        buf_add_text(out, sort->key_count ? ", then the row" : "by the row");
    if (sort->reversed)
        buf_add_text(out, ", reversed");
    describe_top(sort->limit, out);
}

static void describe_executor(const struct rel *rel, struct buf *out)
{
    buf_add_text(out, rel->type->name);
    if (rel->type->describe) {
        buf_add_byte(out, ' ');
        rel->type->describe(&(struct node){ rel->type, rel->params, .schema = rel->schema }, out);
    }
}

static void describe_scan(const struct rel *rel, struct buf *out)
{
    static const char *const signs[] = {
        [LESS] = "<",     [LESS | EQUAL] = "<=",    [EQUAL] = "==",
        [UNEQUAL] = "!=", [GREATER | EQUAL] = ">=", [GREATER] = ">",
    };
    const struct scan *scan = &rel->scan;
    struct number_text room;

    buf_add_text(out, "scan ");
    scan->connector->explain(scan->table, out);
    for (size_t i = 0; i < scan->predicate_count; i++) {
        const struct predicate *test = &scan->predicates[i];

        buf_printf(out, "%s%.*s %s ", i ? " and " : ", for ",
                   STR_ARG(rel->schema.names[test->column]), signs[test->op]);
        buf_add_str(out,
                    value_is_nil(test->constant) ? STR("nil") : value_text(test->constant, &room));
    }
    describe_top(scan->limit, out);
}

static void describe_filter(const struct filter *filter, struct buf *out)
{
    static const char *const names[] = {
        [FILTER_EXACT] = "where", [FILTER_EARLY] = "early where", [FILTER_CHECK] = "check"
    };

    buf_printf(out, "%s %.*s", names[filter->mode], STR_ARG(expr_text(filter->condition)));
}

static void describe_projection(const struct rel *rel, struct buf *out)
{
    static const char *const names[] = {
        [PROJECT_PICK] = "pick ", [PROJECT_SELECT] = "select ", [PROJECT_SET] = "set ",
        [PROJECT_DROP] = "drop ", [PROJECT_RENAME] = "rename ", [PROJECT_RESULTS] = "compute ",
    };
    const struct projection *projection = &rel->projection;

    buf_add_text(out, names[projection->kind]);
    if (projection->list)
        exprs_describe(projection->list, out);
    for (size_t i = 0; i < projection->columns.count; i++) {
        uint32_t column = projection->columns.items[i];

        buf_add_text(out, i ? ", " : "");
        if (rel->schema.names)
            buf_add_str(out, rel->schema.names[i]);
        else if (column == COLUMNS_REST)
            buf_add_text(out, "the rest");
        else
            buf_printf(out, "$%" PRIu32, column + 1);
    }
}

static void describe_window(const struct window *window, struct buf *out)
{
    const struct expr_call *call = window->call;

    buf_add_text(out, call->width ? "moving " : call->running ? "running " : "");
    buf_add_text(out, call->signature->name);
    if (call->time)
        buf_printf(out, " over %.*s of %.*s", STR_ARG(expr_text(call->width)),
                   STR_ARG(expr_text(call->time)));
    else if (call->width)
        buf_printf(out, " over %" PRIu64 " rows", window->distance);
}

static void describe_windows(const struct windows *windows, struct buf *out)
{
    buf_add_text(out, windows->holds ? "window over all rows " : "window ");
    for (size_t i = 0; i < windows->count; i++) {
        buf_add_text(out, i ? ", " : "");
        describe_window(&windows->items[i], out);
    }
    buf_add_text(out, windows->keys->count ? " by " : "");
    exprs_describe(windows->keys, out);
}

static void describe_aggregate(const struct group_params *aggregate, struct buf *out)
{
    buf_add_text(out,
                 aggregate->frequencies ? "hash aggregate count(), percent" : "hash aggregate ");
    exprs_describe(&aggregate->results, out);
    buf_add_text(out, aggregate->keys.count ? " by " : "");
    exprs_describe(&aggregate->keys, out);
    buf_add_text(out, aggregate->across ? ", the last across" : "");
    buf_add_text(out, aggregate->unordered ? ", unsorted" : "");
    if (aggregate->having) {
        buf_add_text(out, ", ");
        describe_filter(aggregate->having, out);
    }
    describe_top(aggregate->limit, out);
    buf_add_text(out, aggregate->top ? ", keeping those that the sort may" : "");
}

static void describe_limit(const struct limit_params *limit, struct buf *out)
{
    if (limit->take == ALL_ROWS)
        buf_add_text(out, "take all");
    else
        buf_printf(out, "take %" PRIu64, limit->take);
    if (limit->skip)
        buf_printf(out, " after %" PRIu64, limit->skip);
}

static void describe_limit_by(const struct per_key_params *limit, struct buf *out)
{
    static const char *const verbs[] = {
        [PER_KEY_TAKE] = "take", [PER_KEY_SKIP] = "skip", [PER_KEY_TAIL] = "tail"
    };

    if (limit->which == PER_KEY_TAKE && limit->rows == 1)
        buf_add_text(out, "distinct by ");
    else
        buf_printf(out, "%s %" PRIu64 " by ", verbs[limit->which], limit->rows);
    row_keys_describe(&limit->keys, out);
}

static void describe_join(const struct join_params *join, struct buf *out)
{
    const struct inequalities *inequalities = &join->inequalities;

    buf_printf(out, "%s join %s",
               inequalities->nearest ? "as-of"
               : inequalities->count ? "range"
                                     : "hash",
               join->kind);
    if (join->left_keys.count) {
        buf_add_text(out, ", of ");
        row_keys_describe(&join->left_keys, out);
        buf_add_text(out, " to ");
        row_keys_describe(&join->right_keys, out);
    }
    for (size_t i = 0; i < inequalities->count; i++) {
        buf_add_text(out, i ? " and " : ", where ");
        row_key_describe(join->left_bounds.items[i], out);
        buf_printf(out, " %c%s ", inequalities->items[i].left_is_less ? '<' : '>',
                   inequalities->items[i].strict ? "" : "=");
        row_key_describe(join->right_bounds.items[i], out);
    }
}

static void describe_phase(const struct rel *rel, struct buf *out)
{
    static const char *const names[] = {
        [PHASE_WHOLE] = "", [PHASE_PARTIAL] = "partial ", [PHASE_FINAL] = "final "
    };

    if (rel->kind == REL_AGGREGATE || rel->kind == REL_COUNT_EQUAL)
        buf_add_text(
            out, names[(rel->kind == REL_AGGREGATE ? rel->aggregate.phase : rel->sort.phase).kind]);
}

static void describe(const struct rel *rel, struct buf *out)
{
    describe_phase(rel, out);
    switch (rel->kind) {
    case REL_OPAQUE:
    case REL_EXPECT:
        describe_executor(rel, out);
        break;
    case REL_SCAN:
        describe_scan(rel, out);
        break;
    case REL_FILTER:
        describe_filter(&rel->filter, out);
        break;
    case REL_PROJECT:
        describe_projection(rel, out);
        break;
    case REL_WINDOW:
        describe_windows(&rel->windows, out);
        break;
    case REL_AGGREGATE:
        describe_aggregate(&rel->aggregate, out);
        break;
    case REL_COUNT:
        buf_add_text(out, "count");
        break;
    case REL_COUNT_EQUAL:
        buf_add_text(out, "hash count, in order ");
        sort_describe(&rel->sort, out);
        break;
    case REL_COUNT_RUNS:
        buf_add_text(out, "count each run");
        break;
    case REL_FIRST_OF_RUNS:
        buf_add_text(out, "first of each run");
        break;
    case REL_SORT:
        buf_add_text(out, "sort ");
        sort_describe(&rel->sort, out);
        break;
    case REL_LIMIT:
        describe_limit(&rel->limit, out);
        break;
    case REL_LIMIT_BY:
        describe_limit_by(&rel->limit_by, out);
        break;
    case REL_EARLY_LIMIT:
        buf_printf(out, "early take %" PRIu64 " by ", rel->early_limit.rows);
        row_keys_describe(&rel->early_limit.keys, out);
        break;
    case REL_JOIN:
        describe_join(&rel->join, out);
        break;
    case REL_UNION:
        buf_add_text(out, "then");
        break;
    }
}

/* Only a scan and the operators that store rows gain by knowing which columns are needed. */
static void describe_needed(const struct rel *rel, struct buf *out)
{
    const struct schema *schema = &rel->schema;
    size_t shown = 0;

    if (!schema->needed || rel_is_streaming(rel) || rel->kind == REL_EARLY_LIMIT)
        return;
    buf_add_text(out, "  [");
    for (size_t i = 0; i < schema->width; i++)
        if (schema->needed[i])
            buf_printf(out, "%s%.*s", shown++ ? ", " : "", STR_ARG(schema->names[i]));
    buf_add_text(out, shown ? "]" : "no column]");
}

static void explain(const struct rel *rel, unsigned depth, struct buf *out)
{
    if (rel->input)
        explain(rel->input, depth, out);
    buf_repeat(out, ' ', 4 * depth);
    describe(rel, out);
    describe_needed(rel, out);
    buf_add_byte(out, '\n');
    if (rel->side)
        explain(rel->side, depth + 1, out);
}

void plan_explain(const struct rel *plan, struct buf *out)
{
    if (plan)
        explain(plan, 0, out);
}

/* Add what an explanation leaves out for brevity. */
static void add_unshown(const struct rel *rel, struct buf *out)
{
    for (size_t i = 0; rel->schema.names && i < rel->schema.width; i++)
        buf_printf(out, "\n%zu:%.*s", rel->schema.names[i].len, STR_ARG(rel->schema.names[i]));
    if (rel->kind == REL_PROJECT)
        buf_add(out, rel->projection.columns.items,
                rel->projection.columns.count * sizeof(uint32_t));
    buf_printf(out, "\n%d %" PRIu64, rel->schema.shape, rel->by_origin ? rel->origin : 0);
}

static uint64_t hash_rel(const struct rel *rel, struct buf *text)
{
    if (!rel || rel->stands_for)
        return rel ? rel->stands_for : 0;

    uint64_t inputs[] = { hash_rel(rel->input, text), hash_rel(rel->side, text) };

    text->len = 0;
    buf_add(text, inputs, sizeof inputs);
    describe(rel, text);
    add_unshown(rel, text);
    return XXH3_64bits(text->bytes, text->len);
}

bool plan_hash(const struct rel *plan, uint64_t *hash)
{
    struct buf text = { 0 };

    *hash = hash_rel(plan, &text);

    bool ok = !text.failed;

    buf_release(&text);
    return ok;
}
