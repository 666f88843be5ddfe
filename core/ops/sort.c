/* Sorting a whole stream. */
#include "ops/sort.h"

#include "engine/replay.h"
#include "ops/executors.h"
#include "ops/ops.h"
#include "ops/row_keys.h"
#include "syntax/parser.h"

/* A line is kept as it prints, so the sorter can break ties by it. Other rows need it as a key. */
static bool rows_are_ties(const struct step *step, const struct sort_params *params)
{
    return params->ties_by_row && step->node->schema.shape == SHAPE_LINES;
}

struct sorter *sort_open(struct step *step, const struct sort_params *params, struct error *err)
{
    struct sorter_options options = { rows_are_ties(step, params), params->reversed,
                                      .limit = params->limit };

    return sorter_open(step->context, options, err);
}

/* Computed numbers rank as their spellings would, without being printed and read again. */
static const struct value *computed_values(const struct vector *vector, struct eval *eval)
{
    size_t count = eval->batch->count;
    struct value *values = ARENA_ARRAY(eval->batch->arena, struct value, count);

    if (!values)
        error_memory(eval->error);
    for (size_t i = 0; values && i < count; i++)
        values[i] = value_of_number(vector_number(vector, vector->type, i));
    return values;
}

static const struct value *key_values(const struct sort_key *key, struct eval *eval)
{
    struct row_key source = sort_key_source(key);
    struct vector vector;

    if (key->expr && key->collation == COLLATE_VALUE &&
        expr_vector(eval, key->expr, VECTOR_NUMERIC, &vector))
        return computed_values(&vector, eval);
    /* A row that is one computed number need not be read back from its text. */
    if (key->column == WHOLE_ROW && key->collation == COLLATE_GENERAL && eval->batch->width == 1)
        source.column = 0;
    return row_key_values(source, eval);
}

/* Fail at the first row that has a number whose value is not known, as it has no place. */
static bool check_clear(const struct sort_params *params, const struct key_column *columns,
                        const struct batch *batch, struct error *err)
{
    size_t first = SIZE_MAX, blamed = 0;

    for (size_t k = 0; k < params->key_count; k++)
        if (params->keys[k].expr && columns[k].unclear && columns[k].unclear - 1 < first) {
            first = columns[k].unclear - 1;
            blamed = k;
        }
    return first == SIZE_MAX ||
           error_not_number(err, batch, first, expr_text(params->keys[blamed].expr),
                            columns[blamed].values[first]);
}

/* Leaves *keys NULL where rows go by their ties alone. */
static bool make_keys(const struct sort_params *params, bool with_ties, struct batch *batch,
                      const struct value *before, const struct value **keys, struct error *err)
{
    static const struct sort_key printed = { .column = WHOLE_ROW, .collation = COLLATE_BYTES };
    struct eval eval = { .scope = params->scope, .batch = batch, .error = err };
    struct key_column *columns =
        ARENA_ARRAY(batch->arena, struct key_column, params->key_count + 2);
    size_t count = params->key_count + with_ties;
    size_t width = 0;

    if (!columns)
        return error_memory(err);
    if (before)
        columns[width++] = (struct key_column){ before, COLLATE_VALUE };
    for (size_t k = 0; k < count; k++) {
        const struct sort_key *key = k < params->key_count ? &params->keys[k] : &printed;

        columns[width] =
            (struct key_column){ key_values(key, &eval), key->collation, key->descending };
        if (!columns[width++].values)
            return false;
    }
    if (width && !(*keys = sort_keys(batch->arena, columns, width, batch->count)))
        return error_memory(err);
    return check_clear(params, columns + (before != NULL), batch, err);
}

bool sort_keys_with_ties(const struct sort_params *params, struct batch *batch,
                         const struct value **keys, struct error *err)
{
    return make_keys(params, params->ties_by_row, batch, NULL, keys, err);
}

bool sort_add(struct step *step, const struct sort_params *params, struct sorter *sorter,
              struct worker *worker, struct batch *batch, const struct value *before)
{
    struct keyed_rows rows = { .first_position = worker_positions(worker, batch->count),
                               .count = batch->count };
    bool with_row = params->ties_by_row && !rows_are_ties(step, params);
    struct error *err = &worker->error;

    if (params->limit)
        return make_keys(params, with_row, batch, before, &rows.keys, err) &&
               sorter_add_batch(sorter, worker->id, rows, batch, &step->node->schema, err);
    if (!(rows.rows = rows_encode(batch, &step->node->schema)))
        return error_memory(err);
    return make_keys(params, with_row, batch, before, &rows.keys, err) &&
           sorter_add(sorter, worker->id, &rows, err);
}

static struct sorter **sorter_of(const struct step *step)
{
    return step->state;
}

static bool open_sort(struct step *step, struct error *err)
{
    return (*sorter_of(step) = sort_open(step, step->params, err));
}

static enum flow push_sort(struct step *step, struct worker *worker, struct batch *batch)
{
    return flow_of(sort_add(step, step->params, *sorter_of(step), worker, batch, NULL));
}

static bool finish_sort(struct step *step, struct error *err)
{
    bool ok = step_drive_sorter(step, *sorter_of(step), NULL, err);

    /* What comes next may want the memory. */
    sorter_close(*sorter_of(step));
    *sorter_of(step) = NULL;
    return ok;
}

static void close_sort(struct step *step)
{
    sorter_close(*sorter_of(step));
}

const struct node_type sort_node = {
    .name = "sort",
    .state_size = sizeof(struct sorter *),
    .absorbs = true,
    .open = open_sort,
    .push = push_sort,
    .finish = finish_sort,
    .close = close_sort,
};

bool bind_sort(struct binder *binder, struct sort_params sort)
{
    return bind_rel(binder,
                    (struct rel){ REL_SORT, .schema = *binder_schema(binder), .sort = sort });
}

/* ni's sorts */

static void parse_suffixes(struct parser *parser, struct sort_key *key)
{
    for (;;) {
        if (parser_take(parser, "n"))
            key->collation = COLLATE_DECIMAL;
        else if (parser_take(parser, "g"))
            key->collation = COLLATE_GENERAL;
        else if (parser_take(parser, "-"))
            key->descending = true;
        else
            return;
    }
}

bool parse_sort_keys(struct parser *parser, enum collation plain, struct sort_params *params)
{
    struct sort_key *keys = NULL;

    for (; parser_at_column(parser); params->key_count++) {
        keys = arena_grow(parser->arena, keys, params->key_count, sizeof *keys);
        if (!keys)
            return error_memory(parser->error);
        struct sort_key *key = &keys[params->key_count];

        *key = (struct sort_key){ .collation = plain };
        if (!parse_column(parser, &key->column))
            return false;
        parse_suffixes(parser, key);
    }
    params->keys = keys;
    return true;
}

enum { AS_TEXT, RISING, FALLING };

static bool parse_terse(struct parser *parser, struct stage *stage)
{
    static const struct sort_key row_as_number = { .column = WHOLE_ROW,
                                                   .collation = COLLATE_GENERAL };
    struct sort_params *params = PARSER_NEW(parser, struct sort_params);
    bool numeric = stage->op->variant != AS_TEXT;

    stage->params = params;
    if (!params || !parse_sort_keys(parser, numeric ? COLLATE_GENERAL : COLLATE_BYTES, params))
        return false;
    if (numeric && !params->key_count)
        *params = (struct sort_params){ &row_as_number, 1 };
    params->ties_by_row = true;
    params->reversed = stage->op->variant == FALLING;
    return true;
}

static bool bind_terse(struct binder *binder, const struct stage *stage)
{
    return bind_sort(binder, *(const struct sort_params *)stage->params);
}

/* On sorted files a sort gives what a merge would, and on others it is still right. */
static bool bind_merge(struct binder *binder, const struct stage *stage)
{
    return bind_implied(binder, "<") && bind_as_rows(binder) && bind_terse(binder, stage);
}

/* The verb */

static bool bind_verb(struct binder *binder, const struct stage *stage)
{
    struct expr_list list = { 0 };

    if (!bind_exprs(binder, &stage->arguments[0].word, EXPR_ORDER | EXPR_KEYS, &list))
        return false;

    struct sort_key *keys = BINDER_ARRAY(binder, struct sort_key, list.count);

    if (!keys)
        return false;
    for (size_t k = 0; k < list.count; k++)
        keys[k] =
            (struct sort_key){ .expr = list.items[k].expr, .descending = list.items[k].descending };
    return bind_sort(binder, (struct sort_params){ keys, list.count, list.scope });
}

const struct op ops_sort[] = {
    {
        .name = "sort",
        .synopsis = "sort KEYS",
        .help = "Sort the rows by some columns. Each key may be any expression, and may end in "
                ":desc. Numbers come first, by value, then text, by bytes. nil is last either way, "
                "and equal rows keep their order.",
        .examples = { { "rows '[{\"n\":10},{\"n\":null},{\"n\":9}]' | sort n",
                        "{\"n\":9}\n{\"n\":10}\n{\"n\":null}\n" },
                      { "i[a 1] i[b 2] i[c 1] | sort B:desc,A", "b\t2\na\t1\nc\t1\n" } },
        .verb = true,
        .arguments = { { "KEYS", ARGUMENT_EXPRS } },
        .bind = bind_verb,
    },
    {
        .name = "g",
        .synopsis = "g[KEYS]",
        .help = "Sort the rows by their bytes. KEYS are columns to go by first. After a column, n "
                "takes it as a decimal, g as any number, and - turns it round. Ties go by the "
                "whole row.",
        .examples = { { "ib i10 ia i9 g", "10\n9\na\nb\n" },
                      { "i[a 9] i[b 10] i[c 9] gBn-", "b\t10\na\t9\nc\t9\n" } },
        .parse = parse_terse,
        .bind = bind_terse,
    },
    {
        .name = "o",
        .synopsis = "o[KEYS]",
        .help = "Sort the rows by number. That is the one that the row starts with, or each of "
                "KEYS. Text that is no number comes first. The keys are written as for g.",
        .examples = { { "i10 i1e0 i9 o", "1e0\n9\n10\n" } },
        .variant = RISING,
        .parse = parse_terse,
        .bind = bind_terse,
    },
    {
        .name = "O",
        .synopsis = "O[KEYS]",
        .help = "Sort the rows by number, largest first. It is the reverse of o, ties and all.",
        .examples = { { "i[a 9] i[b 10] i[c 9] OB", "b\t10\nc\t9\na\t9\n" } },
        .variant = FALLING,
        .parse = parse_terse,
        .bind = bind_terse,
    },
    {
        .name = "gM",
        .synopsis = "gM[KEYS]",
        .help = "Merge the sorted files that the rows name. The keys are written as for g.",
        .examples = { { "n3 \\>low +[i2 i5 \\>high] gM", "1\n2\n2\n3\n5\n" } },
        .parse = parse_terse,
        .bind = bind_merge,
    },
    { 0 },
};
