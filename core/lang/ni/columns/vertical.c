/*
 * ni's v. The sub-spell is bound in line, between a node that sets the whole rows aside and one
 * that puts the results back in them. Where each chunk passes straight through the sub-spell, its
 * rows wait where they are. Otherwise they wait in a queue, which may spill.
 */
#include "algo/spill/spool.h"
#include "base/limits.h"
#include "engine/drive.h"
#include "lang/ni/columns/columns.h"
#include "lang/ni/streams/row_puller.h"
#include "lang/ops.h"

/* A worker's rows, of which the first `used` have had their results. */
struct waiting {
    struct batch rows;
    size_t used;
};

/* What the two nodes share. */
struct vertical {
    struct inlet inlet;
    const struct columns *columns;
    struct schema schema;
    bool direct;
    struct waiting waiting[LIMIT_THREADS];

    /* The queue: batches are added to one spool, which is read once the other has run out. */
    pthread_mutex_t lock;
    struct spool *filling, *emptying;
    uint64_t added;
    size_t stored, read;

    _Atomic uint64_t owed; /* rows set aside, less the results so far */
    atomic_bool stopped;   /* the sub-spell did not read to the end */
};

static enum flow queue_next(struct inlet *inlet, struct batch *into, struct error *err)
{
    struct vertical *v = (struct vertical *)inlet;

    if (v->read == v->stored) {
        struct spool *empty = v->emptying;

        spool_clear(empty);
        pthread_mutex_lock(&v->lock);
        v->emptying = v->filling;
        v->filling = empty;
        pthread_mutex_unlock(&v->lock);
        v->stored = spool_seal(v->emptying);
        v->read = 0;
    }
    return v->stored ? flow_of(spool_read(v->emptying, v->read++, into, err)) : FLOW_DONE;
}

static bool aside_open(struct step *step, UNUSED struct error *err)
{
    struct vertical *v = (struct vertical *)step->params;

    step->ordered = !v->direct;
    v->owed = 0;
    return true;
}

/* As in ni, a line loses the empty cells at its end. */
static bool trim_lines(struct batch *batch)
{
    size_t width, row = 0;

    if (!batch_even_width(batch, &width))
        return false;

    const struct value *last = width > 1 ? batch_column(batch, width - 1) : NULL;

    while (last && row < batch->count && (last[row].len || !value_has_text(last[row])))
        row++;
    if (width == 1 || row == batch->count)
        return true;

    const struct value *rows = batch_rows(batch);
    struct value *trimmed = rows ? ARENA_ARRAY(batch->arena, struct value, batch->count) : NULL;

    for (row = 0; trimmed && row < batch->count; row++)
        for (trimmed[row] = rows[row];
             trimmed[row].len && rows[row].bytes[trimmed[row].len - 1] == '\t';)
            trimmed[row].len--;
    batch_replace_rows(batch, trimmed);
    return trimmed && batch_even_width(batch, &width);
}

static bool aside_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct vertical *v = step->params;

    return v->schema.names || (trim_lines(batch) && (v->direct || batch_text(batch).bytes)) ||
           error_memory(&worker->error);
}

static enum flow aside_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct vertical *v = (struct vertical *)step->params;

    v->owed += batch->count;
    if (v->direct) {
        v->waiting[worker->id] = (struct waiting){ *batch };
        return FLOW_MORE;
    }
    pthread_mutex_lock(&v->lock);

    bool ok = spool_add(v->filling, batch, v->added++, &worker->error);

    pthread_mutex_unlock(&v->lock);
    return flow_of(ok);
}

static bool aside_finish(struct step *step, UNUSED struct error *err)
{
    ((struct vertical *)step->params)->stopped = !step_has_consumer(step);
    return true;
}

static const struct node_type aside_node = {
    .name = "set the rows aside",
    .ordered = true,
    .open = aside_open,
    .prepare = aside_prepare,
    .push = aside_push,
    .finish = aside_finish,
};

static bool back_open(struct step *step, UNUSED struct error *err)
{
    struct vertical *v = (struct vertical *)step->params;

    step->ordered = !v->direct;
    *(struct row_puller *)step->state =
        (struct row_puller){ &v->inlet, &v->schema, step->context->simd };
    return true;
}

static bool miscounted(struct error *err)
{
    return error_failed(err, "the spell in v must give one row for each that it is given");
}

/* Leave the rows that these results belong to in the worker's state. */
static enum flow back_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct vertical *v = (struct vertical *)step->params;
    struct batch *rows = step_local(step, worker->id);
    size_t count = batch->count;

    v->owed -= count;
    if (v->direct) {
        struct waiting *waiting = &v->waiting[worker->id];

        *rows = waiting->rows;
        if ((waiting->used += count) > rows->count)
            return flow_of(miscounted(&worker->error));
        return flow_if_memory(worker, batch_slice(rows, waiting->used - count, count));
    }

    const struct value *taken = puller_take(step->state, &count, batch->arena, &worker->error);

    if (!taken || (count < batch->count && !miscounted(&worker->error)))
        return FLOW_FAILED;
    *rows = (struct batch){ batch->arena, batch->simd };
    return flow_if_memory(worker, rows_decode(rows, &v->schema, taken, count));
}

static bool back_conclude(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct columns *columns = ((const struct vertical *)step->params)->columns;
    struct batch *rows = step_local(step, worker->id);

    for (size_t i = 0; i < columns->count; i++) {
        const struct value *results = batch_column(batch, i);

        if (!results || !batch_replace_column(rows, columns->items[i], results))
            return error_memory(&worker->error);
    }
    *batch = *rows;
    return true;
}

static bool back_finish(struct step *step, struct error *err)
{
    const struct vertical *v = step->params;

    return !(v->owed || v->stopped) || !step_has_consumer(step) || miscounted(err);
}

static void back_close(struct step *step)
{
    puller_release(step->state);
}

static const struct node_type back_node = {
    .name = "put the columns back",
    .state_size = sizeof(struct row_puller),
    .local_size = sizeof(struct batch),
    .ordered = true,
    .open = back_open,
    .push = back_push,
    .conclude = back_conclude,
    .finish = back_finish,
    .close = back_close,
};

static void vertical_release(void *arg)
{
    struct vertical *v = arg;

    spool_close(v->filling);
    spool_close(v->emptying);
}

/* Whether no node above `bottom` can hold a row back from its chunk. */
static bool is_direct(const struct rel *top, const struct rel *bottom)
{
    for (; top && top != bottom; top = top->input)
        if (!rel_is_streaming(top))
            return false;
    return top;
}

static bool vertical_bind(struct binder *binder, const struct stage *stage)
{
    struct vertical *v = BINDER_NEW(binder, struct vertical);

    if (!v || (!binder_schema(binder)->names && !bind_as_lines(binder)))
        return false;
    v->inlet.next = queue_next;
    v->columns = stage->params;
    v->schema = *binder_schema(binder);
    v->schema.width = v->schema.names ? v->schema.width : 0;
    v->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (!binder_defer(binder, vertical_release, v))
        return false;
    v->filling = spool_open(binder->context, &v->schema, binder->error);
    if (!v->filling)
        return false;
    v->emptying = spool_open(binder->context, &v->schema, binder->error);
    if (!v->emptying || !bind_node(binder, (struct node){ &aside_node, v, .schema = v->schema }))
        return false;

    const struct rel *aside = binder->head;

    if (!bind_pick(binder, *v->columns) || !bind_spell(binder, stage->spell) ||
        (binder_schema(binder)->shape != SHAPE_TABLE && !bind_as_lines(binder)))
        return false;
    if (is_direct(binder->head, aside))
        v->direct = true;
    return bind_node(binder, (struct node){ &back_node, v, .schema = v->schema });
}

static bool vertical_parse(struct parser *parser, struct stage *stage)
{
    struct columns *columns = PARSER_NEW(parser, struct columns);
    struct span at = parser_here(parser);

    if (!parser_at_column(parser))
        return parser_expected(parser, "columns");
    stage->params = columns;
    if (!stage->params || !parse_columns(parser, false, columns))
        return false;
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i] == COLUMNS_REST)
            return error_spell(parser->error, at, "v needs its columns named");
    return sub_spell_parse(parser, stage);
}

const struct op ops_vertical[] = {
    {
        .name = "v",
        .synopsis = "vCOLUMNS[SPELL]",
        .help = "Pass some columns through a spell. It must output one row per input row, which "
                "replaces those columns.",
        .examples = { { "i[a 1] i[b 2] vB[,s]", "a\t1\nb\t3\n" },
                      { "i[a 1] i[b 2] vB[O]", "a\t2\nb\t1\n" } },
        .parse = vertical_parse,
        .bind = vertical_bind,
    },
    { 0 },
};
