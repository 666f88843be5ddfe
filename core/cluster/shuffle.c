/*
 * The shuffle is one sort, by partition and then by line, into a spool from which the tasks of all
 * partitions read at once. A combiner is a reducer whose partitions are the map tasks.
 *
 * Mappers often repeat their lines. So each worker counts equal lines in a hash table first, and a
 * line is placed, sorted and spooled once, with its count. It is repeated only as a task reads it.
 */
#include "base/os/parallel.h"
#include "cluster/job.h"
#include "engine/replay.h"
#include "exec/early_trial.h"

enum {
    PARTITION_BYTES = 3,
    PARTITION_SHIFT = 40, /* in the position of a spooled batch */
    TABLES_BYTES_MAX = 32 << 20,
    COUNTED_LINES = 256,
    FLUSH_LINES = 4096,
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

/* Some text stands so many times. This is a sorted row, and in the spool it precedes the text. */
struct repeat {
    uint64_t len, times;
};

/* The batches of one partition. */
struct feed {
    const struct spool *spool;
    const struct context *context;
    size_t next, end;
    struct arena arena;
    struct str rest;      /* of the latest batch, from the text of `repeat` on */
    struct repeat repeat; /* with the times that are left */
    struct buf text;
};

struct lane {
    struct key_table counts; /* of lines */
    size_t file;             /* the task that gave them, where that matters */
    struct key_table partitions;
    size_t reserved;
    struct early_trial trial;
    struct feed feed;
};

static bool shuffle_open(struct step *step, struct error *err)
{
    static const struct schema bytes = { SHAPE_BYTES };
    struct shuffle *shuffle = step->state;

    for (unsigned id = 0; id < step->context->threads; id++)
        ((struct lane *)step_local(step, id))->counts.payload = sizeof(uint64_t);
    shuffle->sorter =
        sorter_open(step->context, (struct sorter_options){ .ties_by_row = true }, err);
    if (!shuffle->sorter)
        return false;
    shuffle->spool = spool_open(step->context, &bytes, err);
    return shuffle->spool;
}

static void release_tables(struct lane *lane, struct context *context)
{
    key_table_release(&lane->counts);
    key_table_release(&lane->partitions);
    budget_return(context, lane->reserved);
    lane->reserved = 0;
}

/* Sorting */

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

/* Lines need these rows unless each stands once, and is all of its key after the partition. */
static const struct value *shuffle_rows(struct batch *batch, const uint64_t *times)
{
    const struct value *lines = batch_rows(batch);
    struct value *rows = ARENA_ARRAY(batch->arena, struct value, batch->count);
    struct repeat *repeats = ARENA_ARRAY(batch->arena, struct repeat, batch->count);

    if (!lines || !rows || !repeats)
        return NULL;
    for (size_t row = 0; row < batch->count; row++) {
        repeats[row] = (struct repeat){ lines[row].len + 1, times ? times[row] : 1 };
        rows[row] = value_cell((struct str){ (const char *)&repeats[row], sizeof *repeats });
    }
    return rows;
}

/* Each line stands times[row] times, or once if that is NULL. */
static bool sort_lines(struct step *step, unsigned id, struct batch *batch, const uint64_t *times,
                       struct error *err)
{
    const struct shuffling *shuffling = step->params;
    struct lane *lane = step_local(step, id);
    struct keyed_rows rows = { .count = batch->count };
    struct placing placing;

    if (!job_place(&shuffling->job, step->context, batch, times ? NULL : &lane->partitions,
                   &placing, err))
        return false;
    for (size_t row = 0; shuffling->by_task && row < batch->count; row++)
        placing.partitions[row] = (uint32_t)batch->origin.file;
    rows.keys = shuffle_keys(batch, &placing);
    if (!rows.keys)
        return error_memory(err);
    if (times || placing.orders) {
        rows.rows = shuffle_rows(batch, times);
        if (!rows.rows)
            return error_memory(err);
    }
    return sorter_add(((struct shuffle *)step->state)->sorter, id, &rows, err);
}

/* Counting equal lines */

static uint64_t *count_of(const struct key_table *counts, size_t id)
{
    return key_table_payload(counts, id);
}

/* This takes few lines at a time, so that their entries are still in the cache to be counted. */
static bool count_lines(struct lane *lane, struct batch *batch)
{
    const struct value *lines = batch_rows(batch);
    struct arena_mark mark = arena_mark(batch->arena);
    size_t known = lane->counts.count;

    if (!lines)
        return false;
    for (size_t first = 0; first < batch->count; first += COUNTED_LINES) {
        size_t count = min_size(COUNTED_LINES, batch->count - first);
        const struct value *some = lines + first;
        const struct key *keys = keys_of(batch->arena, &some, 1, count, KEYS_BY_BYTES);
        uint32_t ids[COUNTED_LINES];

        if (!keys || !key_table_add(&lane->counts, keys, count, ids))
            return false;
        for (size_t i = 0; i < count; i++)
            ++*count_of(&lane->counts, ids[i]);
        arena_rewind(batch->arena, mark);
    }
    lane->file = batch->origin.file;
    early_trial_count(&lane->trial, batch->count, batch->count - (lane->counts.count - known),
                      true);
    return true;
}

/* Charge a worker's tables to the budget, or tell that they are too large. */
static bool tables_fit(struct lane *lane, struct context *context, size_t more)
{
    size_t bytes = key_table_bytes(&lane->counts) + key_table_bytes(&lane->partitions) + more;

    return budget_grow(context, &lane->reserved, bytes,
                       min_size(TABLES_BYTES_MAX, context->memory / 4 / context->threads));
}

/* A round of merging the workers' counts in pairs, each of which lie `gap` apart. */
struct merging {
    struct step *step;
    unsigned gap;
};

static bool merge_pair(void *arg, size_t pair, UNUSED unsigned worker, struct error *err)
{
    const struct merging *merging = arg;
    struct step *step = merging->step;
    unsigned id = (unsigned)pair * 2 * merging->gap;
    struct lane *to = step_local(step, id), *from = step_local(step, id + merging->gap);

    if (!tables_fit(to, step->context, key_table_bytes(&from->counts)))
        return true;
    for (size_t first = 0; first < from->counts.count; first += COUNTED_LINES) {
        size_t count = min_size(COUNTED_LINES, from->counts.count - first);
        struct key keys[COUNTED_LINES];
        uint32_t ids[COUNTED_LINES];

        for (size_t i = 0; i < count; i++)
            keys[i] = *key_table_key(&from->counts, first + i);
        if (!key_table_add(&to->counts, keys, count, ids))
            return error_memory(err);
        for (size_t i = 0; i < count; i++)
            *count_of(&to->counts, ids[i]) += *count_of(&from->counts, first + i);
    }
    release_tables(from, step->context);
    return true;
}

/* Sort the lines that a worker has counted, and empty its tables. This is a parallel_task. */
static bool flush_lane(void *arg, size_t id, UNUSED unsigned worker, struct error *err)
{
    struct step *step = arg;
    struct lane *lane = step_local(step, (unsigned)id);
    const struct key_table *counts = &lane->counts;
    struct arena arena = { 0 };
    bool ok = true;

    for (size_t first = 0; ok && first < counts->count; first += FLUSH_LINES) {
        size_t count = min_size(FLUSH_LINES, counts->count - first);
        struct batch batch = { &arena, step->context->simd };
        struct value *lines = ARENA_ARRAY(&arena, struct value, count);
        uint64_t *times = ARENA_ARRAY(&arena, uint64_t, count);

        ok = (lines && times) || error_memory(err);
        for (size_t i = 0; ok && i < count; i++) {
            lines[i] = value_cell(key_text(key_table_key(counts, first + i)));
            times[i] = *count_of(counts, first + i);
        }
        batch_set_rows(&batch, lines, count);
        batch.origin.file = lane->file;
        ok = ok && context_check(step->context, err) &&
             sort_lines(step, (unsigned)id, &batch, times, err);
        arena_reset(&arena);
    }
    arena_release(&arena);
    release_tables(lane, step->context);
    return ok;
}

static enum flow shuffle_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct shuffling *shuffling = step->params;
    struct lane *lane = step_local(step, worker->id);
    struct error *err = &worker->error;
    /* A partitioner program must see every line. */
    bool counts = !lane->trial.has_failed && !shuffling->job.partitioner.argv;

    if (lane->counts.count &&
        (!counts || (shuffling->by_task && batch->origin.file != lane->file)) &&
        !flush_lane(step, worker->id, worker->id, err))
        return FLOW_FAILED;
    if (counts && !count_lines(lane, batch))
        return flow_if_memory(worker, false);
    if (!counts && !sort_lines(step, worker->id, batch, NULL, err))
        return FLOW_FAILED;
    return flow_of(tables_fit(lane, step->context, 0) ||
                   flush_lane(step, worker->id, worker->id, err));
}

static bool flush_lanes(struct step *step, struct error *err)
{
    unsigned lanes = step->context->threads;
    bool merges = !((const struct shuffling *)step->params)->by_task;

    for (unsigned gap = 1; merges && gap < lanes; gap *= 2)
        if (!parallel_for(step->context, (lanes + gap - 1) / (2 * gap), merge_pair,
                          &(struct merging){ step, gap }, err))
            return false;
    return parallel_for(step->context, lanes, flush_lane, step, err);
}

/* Spooling */

static uint64_t partition_in(struct value key)
{
    return __builtin_bswap64(load_u64(key.bytes)) >> 8 * (8 - PARTITION_BYTES);
}

/* Write some sorted rows as repeats with their text. Neighbours that stand once share a repeat. */
static struct str encode_repeats(const struct keyed_rows *rows, size_t first, size_t end,
                                 struct arena *arena)
{
    size_t room = 0;

    for (size_t row = first; row < end; row++)
        room += sizeof(struct repeat) + rows->keys[row].len;

    char *start = arena_alloc(arena, room), *to = start, *head = NULL;
    struct repeat open = { 0 };

    for (size_t row = first; start && row < end; row++) {
        struct value key = rows->keys[row];
        struct repeat line = { key.len - PARTITION_BYTES, 1 };

        if (rows->rows[row].len)
            memcpy(&line, rows->rows[row].bytes, sizeof line);
        if (open.times != 1 || line.times != 1) {
            head = to;
            to += sizeof open;
            open = (struct repeat){ 0, line.times };
        }
        open.len += line.len;
        memcpy(head, &open, sizeof open);
        to = copy_padded(to, key.bytes + key.len - line.len, line.len);
    }
    return str_between(start, to);
}

static bool spool_sorted(struct step *step, struct worker *worker, const struct keyed_rows *rows,
                         struct batch *batch)
{
    for (size_t first = 0, end = 0; first < rows->count; first = end) {
        uint64_t partition = partition_in(rows->keys[first]);

        while (end < rows->count && partition_in(rows->keys[end]) == partition)
            end++;

        struct str repeats = encode_repeats(rows, first, end, batch->arena);

        if (!repeats.bytes)
            return error_memory(&worker->error);
        if (!spool_add_encoded(((struct shuffle *)step->state)->spool, batch, repeats,
                               partition << PARTITION_SHIFT | worker->chunk, &worker->error))
            return false;
    }
    return true;
}

/* Reducing */

/* Go on to the next repeat, which is left with no times at the end of the partition. */
static bool next_repeat(struct feed *feed, struct error *err)
{
    feed->rest = str_after(feed->rest, feed->repeat.len);
    feed->repeat = (struct repeat){ 0 };
    if (!feed->rest.len && feed->next < feed->end) {
        struct batch batch = { &feed->arena, feed->context->simd };

        arena_reset(&feed->arena);
        if (!spool_read(feed->spool, feed->next++, &batch, err))
            return false;
        feed->rest = batch.text;
    }
    if (feed->rest.len) {
        memcpy(&feed->repeat, feed->rest.bytes, sizeof feed->repeat);
        feed->rest = str_after(feed->rest, sizeof feed->repeat);
    }
    return true;
}

static bool feed_partition(void *arg, struct str *more, struct error *err)
{
    struct feed *feed = arg;
    size_t most = feed->context->chunk_bytes;

    for (feed->text.len = 0; feed->text.len < most;) {
        if (!feed->repeat.times && !next_repeat(feed, err))
            return false;
        if (!feed->repeat.times)
            break;

        size_t len = feed->repeat.len, times = min_size(feed->repeat.times, most / len + 1);
        char *to = buf_reserve(&feed->text, times * len);

        if (!to)
            return error_memory(err);
        copy_padded(to, feed->rest.bytes, len);
        for (size_t done = len; done < times * len; done *= 2)
            memcpy(to + done, to, min_size(done, times * len - done));
        feed->text.len += times * len;
        feed->repeat.times -= times;
    }
    *more = buf_str(&feed->text);
    return true;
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
    ((struct lane *)step_local(reducing->step, worker->id))->feed =
        (struct feed){ spool, reducing->step->context, first, end, .rest = STR("") };
    reducing->claimed = end;
    return first < end ? FLOW_MORE : FLOW_DONE;
}

static enum flow reducing_read(struct source *source, struct worker *worker, struct batch *batch)
{
    struct step *step = ((struct reducing *)source)->step;
    const struct shuffling *shuffling = step->params;
    struct feed *feed = &((struct lane *)step_local(step, worker->id))->feed;
    struct task task = { shuffling->whole, shuffling->program, worker->chunk };
    enum flow flow = task_run(step, worker, &task, feed_partition, feed, batch);

    arena_release(&feed->arena);
    buf_release(&feed->text);
    return flow;
}

static bool shuffle_finish(struct step *step, struct error *err)
{
    struct shuffle *shuffle = step->state;
    struct reducing reducing = { { reducing_claim, reducing_read, .heavy = true }, step };

    if (!flush_lanes(step, err) || !step_drive_sorter(step, shuffle->sorter, spool_sorted, err))
        return false;
    sorter_close(shuffle->sorter);
    shuffle->sorter = NULL;
    reducing.batches = spool_seal(shuffle->spool);
    return step_drive(step, &reducing.source, err);
}

static void shuffle_close(struct step *step)
{
    struct shuffle *shuffle = step->state;

    for (unsigned id = 0; id < step->context->threads; id++)
        release_tables(step_local(step, id), step->context);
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
    .local_size = sizeof(struct lane),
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
