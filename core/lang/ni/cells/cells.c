/* What the cell operators share: their grammar, and the nodes that hand them a column. */
#include "lang/ni/cells/cells.h"

#include "base/limits.h"

#include <stdio.h>

static bool cells_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct cell_params *params = step->params;
    struct cell_job *job = step_local(step, worker->id);
    const struct value *cells = batch_column(batch, params->column);
    bool numeric = params->kind->numeric;

    if (!cells)
        return error_memory(&worker->error);
    *job = (struct cell_job){
        params,
        step->state,
        batch,
        batch->arena,
        &worker->error,
        batch->count,
        numeric ? cells : values_as_text(batch->arena, cells, batch->count),
        numeric ? scalars_read(batch->arena, cells, batch->count) : NULL,
        ARENA_ARRAY(batch->arena, struct value, batch->count),
    };
    return (job->in && job->out && (job->numbers || !numeric)) || error_memory(job->error);
}

static enum flow cells_push(struct step *step, struct worker *worker, UNUSED struct batch *batch)
{
    struct cell_job *job = step_local(step, worker->id);

    return flow_of(job->params->kind->apply(job));
}

/* Round doubles to their printed form, so that the next stage sees the same as it would in text. */
static bool print_reals(struct arena *arena, struct value *values, size_t count)
{
    size_t first = 0;

    while (first < count && values[first].kind != VALUE_REAL)
        first++;

    char *to = arena_alloc(arena, (count - first) * NUMBER_TEXT_MAX);

    if (!to)
        return false;
    for (size_t i = first; i < count; i++) {
        const char *start = to;

        if (values[i].kind == VALUE_REAL) {
            to = value_print(to, values[i]);
            values[i] = value_cell(str_between(start, to));
        }
    }
    arena_trim(arena, to);
    return true;
}

static bool cells_conclude(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct cell_job *job = step_local(step, worker->id);

    return ((job->params->kind->whole || print_reals(job->arena, job->out, job->count)) &&
            batch_replace_column(batch, job->params->column, job->out)) ||
           error_memory(job->error);
}

static enum flow map_push(struct step *step, struct worker *worker, struct batch *batch)
{
    return flow_of(cells_prepare(step, worker, batch) &&
                   cells_push(step, worker, batch) == FLOW_MORE &&
                   cells_conclude(step, worker, batch));
}

static void cells_close(struct step *step)
{
    buf_release(&((struct cell_memory *)step->state)->kept);
}

static void cells_describe(const struct node *node, struct buf *out)
{
    buf_printf(out, "$%u", ((const struct cell_params *)node->params)->column + 1);
}

static const struct node_type map_node = {
    .name = "change each cell of",
    .local_size = sizeof(struct cell_job),
    .is_stateless = true,
    .push = map_push,
    .describe = cells_describe,
};

static const struct node_type running_node = {
    .name = "run down",
    .state_size = sizeof(struct cell_memory),
    .local_size = sizeof(struct cell_job),
    .ordered = true,
    .prepare = cells_prepare,
    .push = cells_push,
    .conclude = cells_conclude,
    .close = cells_close,
    .describe = cells_describe,
};

bool bind_in_place(struct binder *binder, const struct node_type *type, const void *params,
                   uint32_t highest)
{
    if (binder_schema(binder)->shape != SHAPE_TABLE && !bind_as_lines(binder))
        return false;

    struct schema schema = *binder_schema(binder);

    if (highest >= schema.width && schema.names)
        return error_spell(binder->error, NO_SPAN, "the table has no column %u: it has %zu",
                           highest + 1, schema.width);
    if (highest >= schema.width)
        schema.width = 0;
    return bind_node(binder, (struct node){ type, params, .schema = schema });
}

bool bind_each_column(struct binder *binder, const struct cell_params *params)
{
    for (size_t i = 0; i < params->columns.count; i++) {
        struct cell_params *one = BINDER_NEW(binder, struct cell_params);

        if (!one)
            return false;
        *one = *params;
        one->column = params->columns.items[i];
        one->seed += i;
        if (!bind_in_place(binder, params->kind->ordered ? &running_node : &map_node, one,
                           one->column))
            return false;
    }
    return true;
}

bool cells_bind(struct binder *binder, const struct stage *stage)
{
    for (const struct cell_params *params = stage->params; params; params = params->next)
        if (!(params->kind->bind ? params->kind->bind : bind_each_column)(binder, params))
            return false;
    return true;
}

bool parse_cell_amount(struct parser *parser, struct cell_params *params)
{
    return !parser_at_real(parser) || parse_real(parser, &params->amount);
}

bool parse_cell_count(struct parser *parser, struct cell_params *params)
{
    return !parser_at_count(parser) || parse_count(parser, &params->count);
}

/* Add one operator, whose name has been read, to the end of a list. */
static bool parse_one(struct parser *parser, const struct op *op, struct cell_params ***end)
{
    struct cell_params *params = PARSER_NEW(parser, struct cell_params);
    const struct cell_kind *kind = op->traits;
    struct span at = parser_here(parser);

    if (!params || !parse_columns(parser, !kind->needs_column, &params->columns))
        return false;
    if (!params->columns.count)
        return parser_expected(parser, "the last column of the key");
    if (++parser->stages > LIMIT_STAGES)
        return error_spell(parser->error, at, "past the limit of %d stages", LIMIT_STAGES);
    for (size_t i = 0; i < params->columns.count; i++)
        if (params->columns.items[i] == COLUMNS_REST)
            return error_spell(parser->error, at, "a cell operator needs its columns named");
    params->kind = kind;
    params->amount = kind->amount;
    params->seed = (uint64_t)parser->stages << 32;
    **end = params;
    *end = &params->next;
    return !kind->parse || kind->parse(parser, params);
}

/* The cell operator that comes next with no comma of its own, if one does. */
static const struct op *take_next(struct parser *parser)
{
    char name[8];

    snprintf(name, sizeof name, ",%.6s", parser_rest(parser).bytes);

    const struct op *op = op_find_terse(parser->ops, str_of(name));

    if (!op || op->bind != cells_bind || !op->traits)
        return NULL;
    parser_skip(parser, strlen(op->name) - 1);
    return op;
}

bool cells_parse(struct parser *parser, struct stage *stage)
{
    struct cell_params *first = NULL, **end = &first;

    for (const struct op *op = stage->op; op; op = take_next(parser))
        if (!parse_one(parser, op, &end))
            return false;
    stage->params = first;
    return true;
}

static bool list_parse(struct parser *parser, struct stage *stage)
{
    struct cell_params *first = NULL, **end = &first;
    const struct op *op;

    if (!parser_take(parser, "["))
        return parser_expected(parser, "a cell operator after the comma, such as ,s or ,h");
    parser->depth++;
    while (!parser_take(parser, "]")) {
        if (!parser_rest(parser).len && !parser_advance(parser))
            return false;
        if (parser_rest(parser).bytes[0] == ']')
            continue;
        parser->unfinished = !parser->word.text.bytes;
        if (!(op = take_next(parser)))
            return parser_expected(parser, "a cell operator or ]");
        if (!parse_one(parser, op, &end))
            return false;
    }
    parser->depth--;
    stage->params = first;
    return true;
}

const struct op ops_cells[] = {
    {
        .name = ",",
        .synopsis = ",OPERATOR… or ,[OPERATOR …]",
        .help = "Several cell operators may share one comma. Each applies to column A, unless "
                "columns follow its name, and converts text to a number as Perl does.",
        .examples = { { "n3 fAA ,sAdB", "1\t1\n3\t1\n6\t1\n" }, { "n3 ,[s s]", "1\n4\n10\n" } },
        .parse = list_parse,
        .bind = cells_bind,
    },
    { 0 },
};
