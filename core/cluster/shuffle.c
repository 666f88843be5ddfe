/*
 * The shuffle is one sort, by partition and then by line, into a spool from which the tasks of all
 * partitions read at once. A combiner is a reducer whose partitions are the map tasks.
 */
#include "cluster/job.h"
#include "engine/replay.h"

enum {
    PARTITION_BYTES = 3,
    PARTITION_SHIFT = 40, /* in the position of a spooled batch */
};

struct shuffling {
    struct job job; /* as it places lines */
    const struct job *whole;
    const struct job_program *program;
    bool by_task;
};

struct shuffle {
    struct sorter *sorter;
    struct spool *spool;
};

static bool shuffle_open(struct step *step, struct error *err)
{
    static const struct schema lines = { SHAPE_LINES };
    struct shuffle *shuffle = step->state;

    shuffle->sorter =
        sorter_open(step->context, (struct sorter_options){ .ties_by_row = true }, err);
    if (!shuffle->sorter)
        return false;
    shuffle->spool = spool_open(step->context, &lines, err);
    return shuffle->spool;
}

/* The sort key is the partition, any order, and the line with its newline, as madoop sorts it. */
static const struct value *shuffle_keys(struct batch *batch, const struct placing *placing)
{
    const struct value *lines = batch_rows(batch);
    struct value *keys = ARENA_ARRAY(batch->arena, struct value, batch->count);
    size_t room = batch->text.len + batch->count * PARTITION_BYTES;

    for (size_t row = 0; placing->orders && row < batch->count; row++)
        room += placing->orders[row].len;

    char *to = arena_alloc(batch->arena, room);

    for (size_t row = 0; lines && keys && to && row < batch->count; row++) {
        char *start = to;

        for (int shift = 8 * (PARTITION_BYTES - 1); shift >= 0; shift -= 8)
            *to++ = (char)(placing->partitions[row] >> shift);
        if (placing->orders)
            to = copy_padded(to, placing->orders[row].bytes, placing->orders[row].len);
        to = copy_padded(to, lines[row].bytes, lines[row].len + 1);
        keys[row] = value_cell(str_between(start, to));
    }
    return lines && to ? keys : NULL;
}

static enum flow shuffle_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct shuffling *shuffling = step->params;
    struct keyed_rows rows = { .count = batch->count };
    struct placing placing;

    if (!job_place(&shuffling->job, step->context, batch, &placing, &worker->error))
        return FLOW_FAILED;
    for (size_t row = 0; shuffling->by_task && row < batch->count; row++)
        placing.partitions[row] = (uint32_t)batch->origin.file;
    if (!(rows.keys = shuffle_keys(batch, &placing)))
        return flow_if_memory(worker, false);
    rows.rows = placing.orders ? batch_rows(batch) : NULL;
    return flow_of(
        sorter_add(((struct shuffle *)step->state)->sorter, worker->id, &rows, &worker->error));
}

static uint64_t partition_in(struct value key)
{
    return __builtin_bswap64(load_u64(key.bytes)) >> 8 * (8 - PARTITION_BYTES);
}

static bool spool_sorted(struct step *step, struct worker *worker, const struct keyed_rows *rows,
                         struct batch *batch)
{
    bool ordered = ((const struct shuffling *)step->params)->job.sort_ranges.count;
    struct value *lines = ARENA_ARRAY(batch->arena, struct value, rows->count);

    if (!lines)
        return error_memory(&worker->error);
    for (size_t first = 0, end = 0; first < rows->count; first = end) {
        uint64_t partition = partition_in(rows->keys[first]);

        for (; end < rows->count && partition_in(rows->keys[end]) == partition; end++) {
            struct value key = rows->keys[end];

            lines[end] = ordered ? rows->rows[end]
                                 : value_cell((struct str){ key.bytes + PARTITION_BYTES,
                                                            key.len - PARTITION_BYTES - 1 });
        }
        batch_set_rows(batch, lines + first, end - first);
        if (!spool_add(((struct shuffle *)step->state)->spool, batch,
                       partition << PARTITION_SHIFT | worker->chunk, &worker->error))
            return false;
    }
    batch_clear(batch);
    return true;
}

/* The batches of one partition. */
struct feed {
    const struct spool *spool;
    const struct simd *simd;
    size_t next, end;
    struct arena arena;
};

static bool feed_partition(void *arg, struct str *more, struct error *err)
{
    struct feed *feed = arg;
    struct batch batch = { &feed->arena, feed->simd };

    if (feed->next == feed->end)
        return true;
    arena_reset(&feed->arena);
    if (!spool_read(feed->spool, feed->next++, &batch, err))
        return false;
    *more = batch_text(&batch);
    return more->bytes || error_memory(err);
}

/* Each partition that is not empty gets a task, and the tasks are numbered without gaps. */
struct reducing {
    struct source source;
    struct step *step;
    size_t claimed, batches;
};

static enum flow reducing_claim(struct source *source, struct worker *worker,
                                UNUSED struct batch *batch)
{
    struct reducing *reducing = (struct reducing *)source;
    const struct spool *spool = ((struct shuffle *)reducing->step->state)->spool;
    size_t first = reducing->claimed, end = first;

    while (end < reducing->batches && spool_position(spool, end) >> PARTITION_SHIFT ==
                                          spool_position(spool, first) >> PARTITION_SHIFT)
        end++;
    *(struct feed *)step_local(reducing->step, worker->id) =
        (struct feed){ spool, reducing->step->context->simd, first, end };
    reducing->claimed = end;
    return first < end ? FLOW_MORE : FLOW_DONE;
}

static enum flow reducing_read(struct source *source, struct worker *worker, struct batch *batch)
{
    struct step *step = ((struct reducing *)source)->step;
    const struct shuffling *shuffling = step->params;
    struct feed *feed = step_local(step, worker->id);
    struct task task = { shuffling->whole, shuffling->program, worker->chunk };
    enum flow flow = task_run(step, worker, &task, feed_partition, feed, batch);

    arena_release(&feed->arena);
    return flow;
}

static bool shuffle_finish(struct step *step, struct error *err)
{
    struct shuffle *shuffle = step->state;
    struct reducing reducing = { { reducing_claim, reducing_read, .heavy = true }, step };

    if (!step_drive_sorter(step, shuffle->sorter, spool_sorted, err))
        return false;
    sorter_close(shuffle->sorter);
    shuffle->sorter = NULL;
    reducing.batches = spool_seal(shuffle->spool);
    return step_drive(step, &reducing.source, err);
}

static void shuffle_close(struct step *step)
{
    struct shuffle *shuffle = step->state;

    sorter_close(shuffle->sorter);
    spool_close(shuffle->spool);
}

static void shuffle_describe(const struct node *node, struct buf *out)
{
    const struct shuffling *shuffling = node->params;

    if (shuffling->program->argv)
        buf_printf(out, "and %s with %s", shuffling->by_task ? "combine" : "reduce",
                   shuffling->program->name);
    else
        buf_add_text(out, "only");
}

static const struct node_type shuffle_node = {
    .name = "shuffle",
    .state_size = sizeof(struct shuffle),
    .local_size = sizeof(struct feed),
    .is_sink = true,
    .is_blocking = true,
    .open = shuffle_open,
    .push = shuffle_push,
    .finish = shuffle_finish,
    .close = shuffle_close,
    .describe = shuffle_describe,
};

bool bind_combine_tasks(struct binder *binder, const struct job *job)
{
    struct shuffling *shuffling = BINDER_NEW(binder, struct shuffling);

    if (!shuffling)
        return false;
    *shuffling = (struct shuffling){ *job, job, &job->combiner, true };
    shuffling->job.reducers = 1;
    shuffling->job.partitioner.argv = NULL;
    return bind_node(binder, (struct node){ &shuffle_node, shuffling, .schema = SCHEMA_LINES });
}

struct job job_after_combiner(const struct job *job)
{
    struct job after = *job;

    if (job->combiner.argv && !str_is(job->separator, "\t")) { /* it has put a tab after the key */
        after.separator = STR("\t");
        after.key_fields = 1;
    }
    return after;
}

bool bind_reduce_tasks(struct binder *binder, const struct job *job)
{
    struct shuffling *shuffling = BINDER_NEW(binder, struct shuffling);

    if (!shuffling)
        return false;
    *shuffling = (struct shuffling){ job_after_combiner(job), job, &job->reducer };
    return bind_node(binder, (struct node){ &shuffle_node, shuffling,
                                            .schema = { SHAPE_BYTES, .several_files = true } });
}
