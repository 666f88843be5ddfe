/*
 * The executor that writes a columnar file.
 *
 * Workers convert their batches to arrays side by side, and append those, in order, to a group of
 * rows. Where a group ends depends only on its rows, so the file is the same on any number of
 * threads. Once each thread has a full group, or the budget is spent, the columns of all full
 * groups are encoded in parallel and passed on.
 */
#include "io/typed/typed.h"

#include "base/os/parallel.h"
#include "engine/drive.h"
#include "format/typed/convert.h"

#include <stdlib.h>

enum {
    GROUP_ROWS = 1 << 17,
    LEAST_GROUP_BYTES = 1 << 20,
    MOST_GROUP_BYTES = 64 << 20,
    GROUPS_IN_BUDGET = 8,
    HELD_PER_BYTE = 3, /* a buffer may be half empty, and its encoded form lies beside it */
};

struct group {
    struct array rows; /* a struct of the columns */
    size_t weight;     /* of the rows */
    struct encoded_column *columns;
};

struct encode_params {
    const struct encoder *encoder;
    struct declared_type table;
};

struct encoding {
    const struct encoder *encoder;
    struct step *step;
    struct declared_type table;
    struct encoded_file file;
    struct arena arena;
    struct group *groups; /* one for each thread; the first that is not full is being filled */
    size_t full, group_bytes, reserved;
};

struct encoding_local {
    struct array rows; /* of the batch in hand */
    struct encoder_scratch scratch;
};

/* Where bytes go: ahead of a worker's batch; or, with no worker, into a drive of their own. */
struct outlet {
    struct worker *worker;
    struct error *err;
};

static enum flow pass_on(struct encoding *encoding, struct outlet outlet, struct buf *bytes)
{
    struct str text = buf_str(bytes);

    bytes->len = 0;
    encoding->file.offset += text.len;
    if (bytes->failed || encoding->file.index.failed)
        return flow_of(error_memory(outlet.err));
    if (!text.len)
        return FLOW_MORE;
    if (!outlet.worker)
        return flow_of(step_drive_text(encoding->step, text, outlet.err));

    struct batch batch = { &outlet.worker->arena, encoding->step->context->simd };

    batch_set_bytes(&batch, text);
    return step_emit(encoding->step, outlet.worker, &batch);
}

/* Tasks go by column, so that each thread takes a share of the slowest one. */
static bool encode_column(void *arg, size_t task, unsigned worker, struct error *err)
{
    struct encoding *encoding = arg;
    struct encoding_local *local = step_local(encoding->step, worker);
    struct group *group = &encoding->groups[task % encoding->full];
    size_t column = task / encoding->full;
    struct encoded_column *out = &group->columns[column];

    if (!context_check(encoding->step->context, err))
        return false;
    out->notes.len = 0;
    local->scratch.simd = encoding->step->context->simd;
    if (!encoding->encoder->column(&group->rows.children[column], &local->scratch, out) ||
        out->bytes.failed || out->notes.failed)
        return error_memory(err);
    return true;
}

static enum flow pass_on_group(struct encoding *encoding, struct outlet outlet, struct group *group)
{
    struct encoded_file *file = &encoding->file;

    encoding->encoder->group_head(file, group->columns, group->rows.count);
    file->rows += group->rows.count;
    file->groups++;
    array_clear(&group->rows);
    group->weight = 0;

    enum flow flow = pass_on(encoding, outlet, &file->out);

    for (size_t i = 0; flow == FLOW_MORE && i < encoding->table.child_count; i++)
        flow = pass_on(encoding, outlet, &group->columns[i].bytes);
    return flow;
}

static enum flow flush(struct encoding *encoding, struct outlet outlet)
{
    struct context *context = encoding->step->context;
    size_t tasks = encoding->full * encoding->table.child_count;
    enum flow flow = flow_of(parallel_for(context, tasks, encode_column, encoding, outlet.err));

    if (flow == FLOW_MORE)
        flow = pass_on(encoding, outlet, &encoding->file.out); /* the head, the first time */
    for (size_t i = 0; flow == FLOW_MORE && i < encoding->full; i++)
        flow = pass_on_group(encoding, outlet, &encoding->groups[i]);
    encoding->full = 0;
    return flow;
}

static bool rows_open(const struct encoding *encoding, struct array *rows)
{
    bool ok = array_open(rows, &encoding->table);

    for (size_t i = 0; ok && encoding->encoder->takes_codes && i < encoding->table.child_count; i++)
        ok = array_use_codes(&rows->children[i]);
    return ok;
}

static bool group_open(struct encoding *encoding, struct group *group)
{
    group->columns =
        ARENA_ZEROS(&encoding->arena, struct encoded_column, encoding->table.child_count + 1);
    return group->columns && rows_open(encoding, &group->rows);
}

/* This waits for the first rows, by which the types may be guessed. */
static bool start_file(struct encoding *encoding, struct error *err)
{
    if (encoding->groups->columns)
        return true;
    if (!group_open(encoding, encoding->groups))
        return error_memory(err);
    return encoding->encoder->head(&encoding->file, err);
}

/* Move on from a full group: to the next if there is room for one, and else back to the first. */
static enum flow end_group(struct encoding *encoding, struct worker *worker)
{
    struct context *context = encoding->step->context;
    size_t bytes = HELD_PER_BYTE * encoding->groups[encoding->full++].weight;
    struct group *next = &encoding->groups[encoding->full];

    if (encoding->full < context->threads && next->columns)
        return FLOW_MORE;
    if (encoding->full == context->threads || !budget_reserve(context, bytes))
        return flush(encoding, (struct outlet){ worker, &worker->error });
    encoding->reserved += bytes;
    return flow_if_memory(worker, group_open(encoding, next));
}

/* The end of the rows from `first` on that go into a group, whose weight they are added to. */
static size_t find_end(const struct encoding *encoding, struct group *group,
                       const struct array *rows, size_t first)
{
    size_t end = min_size(rows->count, first + GROUP_ROWS - group->rows.count);
    size_t weight = array_weight(rows, first, end);

    if (group->weight + weight < encoding->group_bytes) {
        group->weight += weight;
        return end;
    }
    for (end = first; group->weight < encoding->group_bytes; end++)
        group->weight += array_weight(rows, end, end + 1);
    return end;
}

static bool encode_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    struct encoding *encoding = step->state;
    struct encoding_local *local = step_local(step, worker->id);

    if (!local->rows.type && !rows_open(encoding, &local->rows))
        return error_memory(&worker->error);
    return batch_convert(batch, &local->rows, &worker->error);
}

static enum flow encode_push(struct step *step, struct worker *worker, struct batch *batch)
{
    struct encoding *encoding = step->state;
    const struct array *rows = &((struct encoding_local *)step_local(step, worker->id))->rows;
    enum flow flow = flow_of(start_file(encoding, &worker->error));

    for (size_t first = 0, end; flow == FLOW_MORE && first < rows->count; first = end) {
        struct group *group = &encoding->groups[encoding->full];

        end = find_end(encoding, group, rows, first);
        if (!array_append(&group->rows, rows, first, end))
            return flow_if_memory(worker, false);
        if (group->rows.count == GROUP_ROWS || group->weight >= encoding->group_bytes)
            flow = end_group(encoding, worker);
    }
    batch_clear(batch);
    return flow;
}

static bool encode_open(struct step *step, struct error *err)
{
    const struct encode_params *params = step->params;
    struct encoding *encoding = step->state;
    struct context *context = step->context;

    encoding->encoder = params->encoder;
    encoding->table = params->table;
    encoding->step = step;
    encoding->file.table = &encoding->table;
    encoding->group_bytes =
        min_size(max_size(context->memory / GROUPS_IN_BUDGET, LEAST_GROUP_BYTES), MOST_GROUP_BYTES);
    encoding->reserved = HELD_PER_BYTE * encoding->group_bytes;
    budget_force(context, encoding->reserved);
    encoding->groups = ARENA_ZEROS(&encoding->arena, struct group, context->threads);
    return encoding->groups || error_memory(err);
}

static bool encode_finish(struct step *step, struct error *err)
{
    struct encoding *encoding = step->state;
    struct outlet outlet = { .err = err };

    if (!step_has_consumer(step))
        return true;
    if (!start_file(encoding, err))
        return false;

    /* Readers give an empty table its categories only if it has a batch. */
    bool needs_one = encoding->file.dictionaries && !encoding->file.groups && !encoding->full;

    encoding->full += needs_one || encoding->groups[encoding->full].rows.count > 0;
    if (flush(encoding, outlet) == FLOW_FAILED)
        return false;
    encoding->encoder->tail(&encoding->file);
    return pass_on(encoding, outlet, &encoding->file.out) != FLOW_FAILED;
}

static void group_release(struct group *group, size_t width)
{
    for (size_t i = 0; group->columns && i < width; i++) {
        buf_release(&group->columns[i].bytes);
        buf_release(&group->columns[i].notes);
    }
    array_release(&group->rows);
}

static void encode_close(struct step *step)
{
    struct encoding *encoding = step->state;

    for (unsigned i = 0; i < step->context->threads; i++) {
        struct encoding_local *local = step_local(step, i);

        array_release(&local->rows);
        arena_release(&local->scratch.arena);
        buf_release(&local->scratch.page);
        buf_release(&local->scratch.packed);
        ZSTD_freeCCtx(local->scratch.zstd);
        if (encoding->groups)
            group_release(&encoding->groups[i], encoding->table.child_count);
    }
    buf_release(&encoding->file.index);
    buf_release(&encoding->file.out);
    arena_release(&encoding->arena);
    budget_return(step->context, encoding->reserved);
}

static void encode_describe(const struct node *node, struct buf *out)
{
    buf_add_text(out, ((const struct encode_params *)node->params)->encoder->name);
}

static const struct node_type encode_node = {
    .name = "encode as",
    .state_size = sizeof(struct encoding),
    .local_size = sizeof(struct encoding_local),
    .ordered = true,
    .open = encode_open,
    .prepare = encode_prepare,
    .push = encode_push,
    .finish = encode_finish,
    .close = encode_close,
    .describe = encode_describe,
};

bool bind_encoding_as(struct binder *binder, const struct encoder *encoder,
                      const struct declared_type *table)
{
    struct encode_params *params = BINDER_NEW(binder, struct encode_params);

    if (!params)
        return false;
    *params = (struct encode_params){ encoder, *table };
    return bind_node(binder, (struct node){ &encode_node, params, .schema = SCHEMA_BYTES });
}

static bool has_ordered_categories(const struct declared_type *table)
{
    for (size_t i = 0; i < table->child_count; i++)
        if (table->children[i].categories && table->children[i].categories->is_ordered)
            return true;
    return false;
}

bool bind_encoding(struct binder *binder, const struct encoder *encoder)
{
    struct declared_type table;

    if (!bind_as_typed(binder, &table))
        return false;
    if ((encoder->lists_categories || has_ordered_categories(&table)) &&
        !bind_categories(binder, &table))
        return false;
    return bind_encoding_as(binder, encoder, &table);
}
