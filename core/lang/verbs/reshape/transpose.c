/*
 * transpose. The rows are spooled while binding, since only they tell what the columns are. Each
 * pass over the spool then makes rows of as many of its columns as the budget has room for.
 */
#include "base/limits.h"
#include "engine/replay.h"
#include "exec/lower.h"
#include "exec/tabulate.h"
#include "lang/ops.h"

struct transposing {
    struct schema input;
    struct spool *spool;
    struct arena arena;
    struct str *names; /* of the output */
    size_t width;
    uint64_t *bytes; /* that each column of the input takes */
};

static void transposing_release(void *thing)
{
    struct transposing *transposing = thing;

    spool_close(transposing->spool);
    arena_release(&transposing->arena);
}

static bool add_name(struct transposing *transposing, struct str name)
{
    struct arena *arena = &transposing->arena;

    name = name.len ? arena_str(arena, name) : column_letters(arena, transposing->width);
    transposing->names = arena_grow(arena, transposing->names, transposing->width, sizeof name);
    if (transposing->names)
        transposing->names[transposing->width++] = name;
    return name.bytes && transposing->names;
}

static enum flow keep_rows(void *arg, struct worker *worker, struct batch *batch)
{
    struct transposing *transposing = arg;
    struct number_text room;

    if (transposing->width + batch->count > LIMIT_COLUMNS) {
        (void)error_failed(&worker->error, "this would make more than %d columns", LIMIT_COLUMNS);
        return flow_of(error_hint(&worker->error, "take fewer rows first"));
    }
    for (size_t c = 0; c < transposing->input.width; c++) {
        const struct value *values = batch_column(batch, c);

        if (!values)
            return flow_if_memory(worker, false);
        for (size_t row = 0; row < batch->count; row++) {
            transposing->bytes[c] += sizeof *values + values[row].len;
            if (!c && !add_name(transposing, value_text(values[row], &room)))
                return flow_if_memory(worker, false);
        }
    }
    return flow_of(spool_add(transposing->spool, batch, worker_positions(worker, batch->count),
                             &worker->error));
}

/* Copy `count` of a batch's columns from `first` into the cells, which are a column after a column.
 */
static bool turn_batch(struct batch *batch, size_t first, size_t count, struct value *cells,
                       struct arena *arena)
{
    for (size_t c = 0; c < count; c++) {
        const struct value *values = batch_column(batch, first + c);

        values = values ? values_copy(arena, values, batch->count) : NULL;
        if (!values)
            return false;
        for (size_t row = 0; row < batch->count; row++)
            cells[row * count + c] = values[row];
    }
    return true;
}

static bool drive_pass(struct step *step, size_t first, size_t count, size_t batches,
                       struct arena arenas[static 2], struct error *err)
{
    const struct transposing *transposing = step->params;
    struct value *cells = ARENA_ARRAY(arenas, struct value, count * transposing->width);
    struct column *columns = ARENA_ZEROS(arenas, struct column, transposing->width);
    struct batch turned = { arenas, step->context->simd };

    if (!cells || !columns)
        return error_memory(err);
    for (size_t i = 0; i < count; i++)
        cells[i] = value_of_text(VALUE_STRING, transposing->input.names[first + i]);
    for (size_t nth = 0, done = 1; nth < batches; nth++) {
        struct batch batch = { &arenas[1], step->context->simd };

        if (!context_check(step->context, err) || !spool_read(transposing->spool, nth, &batch, err))
            return false;
        if (!turn_batch(&batch, first, count, cells + done * count, arenas))
            return error_memory(err);
        done += batch.count;
        arena_reset(&arenas[1]);
    }
    for (size_t c = 0; c < transposing->width; c++)
        columns[c].values = cells + c * count;
    batch_set_columns(&turned, columns, transposing->width, count);
    return step_drive_batch(step, &turned, err);
}

static bool transpose_finish(struct step *step, struct error *err)
{
    const struct transposing *transposing = step->params;
    size_t batches = spool_seal(transposing->spool), width = transposing->input.width;
    struct arena arenas[2] = { 0 }; /* for a pass, and for a batch of the spool */
    bool ok = true;

    for (size_t first = 1, end; ok && first < width && step_has_consumer(step); first = end) {
        uint64_t bytes = transposing->bytes[first];

        for (end = first + 1;
             end < width && bytes + transposing->bytes[end] < step->context->memory / 4; end++)
            bytes += transposing->bytes[end];
        budget_force(step->context, bytes);
        ok = drive_pass(step, first, end - first, batches, arenas, err);
        budget_return(step->context, bytes);
        arena_reset(arenas);
    }
    arena_release(&arenas[0]);
    arena_release(&arenas[1]);
    return ok;
}

static const struct node_type transpose_node = { "transpose", .pulls = true, .is_blocking = true,
                                                 .finish = transpose_finish };

static bool transpose_bind(struct binder *binder, UNUSED const struct stage *stage)
{
    struct transposing *transposing = BINDER_NEW(binder, struct transposing);

    if (!transposing || !bind_as_table(binder))
        return false;
    transposing->input = *binder_schema(binder);
    if (!transposing->input.width)
        return true;
    transposing->bytes = BINDER_ARRAY(binder, uint64_t, transposing->input.width);
    if (!transposing->bytes || !binder_may_run(binder, binder->head) ||
        !binder_defer(binder, transposing_release, transposing))
        return false;
    if (!add_name(transposing, transposing->input.names[0]))
        return error_memory(binder->error);
    transposing->spool = spool_open(binder->context, &transposing->input, binder->error);
    if (!transposing->spool || !binder_visit(binder, true, keep_rows, transposing))
        return false;
    if (!names_make_unique(binder->arena, transposing->names, transposing->width))
        return error_memory(binder->error);
    return bind_node(
        binder, (struct node){ &transpose_node, transposing,
                               .schema = { SHAPE_TABLE, transposing->names, transposing->width } });
}

const struct op ops_transpose[] = {
    {
        .name = "transpose",
        .synopsis = "transpose",
        .help = "Swap rows and columns. The first column becomes the header, and the header the "
                "first column.",
        .examples = { { "i[item q1 q2] i[tea 3 5] header | transpose",
                        "item\ttea\nq1\t3\nq2\t5\n" } },
        .verb = true,
        .bind = transpose_bind,
    },
    { 0 },
};
