/*
 * Running the parts that a refresh lacks. A large part has all the threads to itself. Small ones,
 * and compressed files, run side by side, each with its share of the threads and the memory. Tails
 * run in a second round, as only the run of the range before tells where one starts.
 */
#include "session/incremental/internal.h"

#include "base/os/parallel.h"
#include "exec/lower.h"

/*
 * Large partial results would slow a definition, and save a refresh little. A part's may take some
 * bytes that are free, and a share of its source's. A refresh allows more, as the sources are then
 * known to change.
 */
enum {
    FREE_PARTIAL_BYTES = 512 << 10,
    DEFINING_SHARE = 64,
    SMALL_PART_SHARE = 8,
    REFRESHING_SHARE = 4
};

enum { PARTS_PER_THREAD = 4 }; /* that there must be room for, so that all finish together */

/*
 * The merge hashes every distinct row again, however well the rows compress. So each counts for
 * about what it takes in a hash table, as a group does, and a part with too many fails early.
 */
enum { DISTINCT_ROW_BYTES = 32 };

static enum flow count_rows(void *arg, struct worker *worker, struct batch *batch)
{
    struct task *task = arg;

    if (!task->most_rows)
        return FLOW_MORE;
    task->rows += batch->count;
    return flow_of(task->rows <= task->most_rows ||
                   error_failed(&worker->error, "there are too many rows to keep"));
}

static bool lower_recorded(struct refresh *refresh, const struct rel *plan, struct task *task)
{
    struct binder branch = binder_branch(refresh->binder);

    branch.head = plan;
    task->recording.pack = &refresh->pack;
    task->recording.drains = true;
    return plan && bind_recording(&branch, &task->recording) &&
           plan_lower(&branch, branch.head, &task->plan);
}

static void describe_part(const struct refresh *refresh, const struct task *task, struct part *part)
{
    struct part_source *source = &part->source;

    part->pack = refresh->deposit.id;
    part->footer = task->recording.footer;
    part->bytes = task->recording.bytes;
    part->rows = task->recording.rows;
    part->keys = task->run.keys;
    source->end = task->range.end;
    source->end_lines = task->range.end_lines;
    source->hash = task->range.hash;
    part->identity = hash_words(
        (uint64_t[]){ refresh->index.key, source->digest, source->from, source->is_open }, 4);
}

static bool run_alone(struct refresh *refresh, struct task *task)
{
    progress_follow(refresh->run, task->plan);

    bool ok = plan_visit(refresh->binder->context, task->plan, false, count_rows, task,
                         refresh->binder->error);

    progress_follow(refresh->run, NULL);
    return ok;
}

bool refresh_record(struct refresh *refresh, const struct rel *plan, struct part *part)
{
    struct task *task = BINDER_NEW(refresh->binder, struct task);

    if (!task)
        return false;
    task->recording.durable = true;
    if (!lower_recorded(refresh, plan, task) || !run_alone(refresh, task))
        return false;
    describe_part(refresh, task, part);
    part->identity = part->pack;
    return true;
}

/* In a definition, many small parts share the free bytes. */
static uint64_t most_stored(const struct refresh *refresh, uint64_t bytes, uint64_t most_held)
{
    if (!refresh_merges(refresh))
        return 0;
    if (refresh->earlier->is_refresh)
        return most_held;
    return min_size(most_held,
                    1 + FREE_PARTIAL_BYTES / refresh->index.count + bytes / SMALL_PART_SHARE);
}

static bool bind_task(struct refresh *refresh, const struct part_source *source, struct task *task)
{
    const struct split_plan *split = &refresh->split;
    struct split_range range = { task->first_unit, source->count,
                                 source->file ? &task->range : NULL };
    uint64_t most =
        FREE_PARTIAL_BYTES +
        source->bytes / (refresh->earlier->is_refresh ? REFRESHING_SHARE : DEFINING_SHARE);

    task->range = (struct byte_range){ source->from, source->to, task->lines, source->is_open };
    task->run.most_bytes = most;
    task->run.reports_joins = true;
    task->recording = (struct recording){ .durable = !refresh_merges(refresh),
                                          .limit = most_stored(refresh, source->bytes, most) };
    if (split->kind == SPLIT_DISTINCT)
        task->most_rows = most / DISTINCT_ROW_BYTES;

    const struct rel *narrowed = source_narrow(refresh->binder, split->source, range);

    return narrowed &&
           lower_recorded(refresh, split_bind_part(refresh->binder, split, narrowed, &task->run),
                          task);
}

/* Parts that run side by side. */
struct crowd {
    struct refresh *refresh;
    size_t *parts;
    size_t count;
};

static bool run_in_crowd(void *arg, size_t nth, UNUSED unsigned worker, struct error *err)
{
    const struct crowd *crowd = arg;
    struct context *shared = crowd->refresh->binder->context,
                   own = crowd->refresh->run->weir->settings;
    unsigned at_once = (unsigned)min_size(shared->threads, crowd->count);

    own.listener = shared->listener;
    own.threads = shared->threads / at_once;
    own.memory = shared->memory / at_once;
    own.memory_held_back = shared->memory_held_back + shared->memory - own.memory;

    struct task *task = &crowd->refresh->tasks[crowd->parts[nth]];
    bool ok = plan_visit(&own, task->plan, false, count_rows, task, err);

    shared->bytes_read += crowd->refresh->index.parts[crowd->parts[nth]].source.bytes;
    return ok;
}

static bool is_tail(const struct part *part)
{
    return part->source.file && !part->source.is_open;
}

static bool is_due(const struct part *part, bool tails)
{
    return !part->pack && is_tail(part) == tails;
}

/* Several files are read in parallel however they are compressed, and so are ranges and names. */
static bool is_serial(const struct refresh *refresh, size_t nth)
{
    const struct part_source *source = &refresh->index.parts[nth].source;

    return !source->file && source->count == 1 && refresh->split.source->input;
}

static bool run_round(struct refresh *refresh, bool tails)
{
    struct context *context = refresh->binder->context;
    struct part *parts = refresh->index.parts;
    size_t count = refresh->index.count;
    struct crowd crowd = { refresh, BINDER_ARRAY(refresh->binder, size_t, count + 1) };
    uint64_t total = 0;

    if (!crowd.parts)
        return false;
    for (size_t i = 0; i < count; i++)
        total += is_due(&parts[i], tails) ? parts[i].source.bytes : 0;
    context->bytes_to_read += total;
    for (size_t i = 0; i < count; i++) {
        if (!is_due(&parts[i], tails))
            continue;
        if (!bind_task(refresh, &parts[i].source, &refresh->tasks[i]))
            return false;
        if (parts[i].source.bytes <= total / PARTS_PER_THREAD / context->threads ||
            (parts[i].source.bytes < total && is_serial(refresh, i))) {
            crowd.parts[crowd.count++] = i;
            continue;
        }
        context->bytes_to_read -= parts[i].source.bytes; /* its source adds them again */
        if (!run_alone(refresh, &refresh->tasks[i]))
            return false;
    }
    if (!parallel_for(context, crowd.count, run_in_crowd, &crowd, refresh->binder->error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (is_due(&parts[i], tails))
            describe_part(refresh, &refresh->tasks[i], &parts[i]);
    return true;
}

/* Start each new tail where its open range has ended, and drop the ranges that hold nothing. */
static void place_tails(struct refresh *refresh)
{
    struct part *parts = refresh->index.parts;
    size_t kept = 0;

    for (size_t i = 1; i < refresh->index.count; i++) {
        if (!is_due(&parts[i], true))
            continue;
        parts[i].source.from = parts[i - 1].source.end;
        parts[i].source.bytes = parts[i].source.to - parts[i].source.from;
        refresh->tasks[i].lines = parts[i - 1].source.end_lines;
    }
    for (size_t i = 0; i < refresh->index.count; i++) {
        const struct part_source *source = &parts[i].source;

        if (source->file && source->from == (source->is_open ? source->end : source->to))
            continue;
        refresh->tasks[kept] = refresh->tasks[i];
        parts[kept++] = parts[i];
    }
    refresh->index.count = kept;
}

bool refresh_run_parts(struct refresh *refresh)
{
    if (!run_round(refresh, false))
        return false;
    place_tails(refresh);
    return run_round(refresh, true);
}
