/*
 * Parallel sample sort in memory, and external merge sort beyond it.
 *
 * Each worker appends records to a sort buffer of its own. If they all fit in memory, they are
 * range-partitioned by sampled splitters into parts of about a cache's size (sample_partition.h).
 * Each part is radix sorted (radix.h) by the worker that then pushes it downstream.
 *
 * A worker whose buffer exceeds the budget sorts it in the same way, and writes it as a run to its
 * own scratch file. At the end all buffers are then written, and the runs are merged (merge.h), in
 * several passes if there are too many for one.
 *
 * With a limit this is a top-k. Once a buffer has twice the limit, it is sorted and trimmed, and
 * its last record becomes a cutoff: later records that sort after it are dropped on arrival.
 *
 * Ties are broken by position or by the row's bytes, so the output is the same for any number of
 * threads and any budget.
 */
#include "algo/sort/sorter.h"

#include "algo/sort/merge.h"
#include "algo/sort/runs.h"
#include "algo/sort/sample_partition.h"
#include "base/limits.h"
#include "base/os/parallel.h"

#include <stdalign.h>
#include <stdlib.h>

enum {
    SLICE_BYTES = 64 << 10, /* the most that is buffered at once, so that blocks fill well */
    /*
     * A buffer is not trimmed until it has this many rows past the limit. The number is small, so
     * that the cutoff stays tight and most batches are dropped on their keys, with no other column
     * read.
     */
    TRIM_SLACK = 16,
};

/* The state of one worker. */
struct lane {
    alignas(64) struct sort_buffer buffer;
    struct buf cutoff; /* the last of the first `limit` records so far; or empty */
    struct run_writer writer;
    struct arena arena;

    struct part part; /* claimed, where nothing was spilled */
    struct round round;
    size_t wanted; /* how many records of the part or the round are within the limit */
};

struct sorter {
    struct context *context;
    struct sorter_options options;
    struct order order;
    struct lane *lanes;

    struct sample_partition parts;
    struct merge merge;
    uint64_t unclaimed; /* how many more rows the limit allows */
};

struct sorter *sorter_open(struct context *context, struct sorter_options options,
                           struct error *err)
{
    struct sorter *sorter = malloc(sizeof *sorter);
    struct lane *lanes = aligned_alloc(alignof(struct lane), context->threads * sizeof *lanes);

    if (!sorter || !lanes) {
        free(sorter);
        free(lanes);
        error_memory(err);
        return NULL;
    }
    for (unsigned i = 0; i < context->threads; i++)
        lanes[i] = (struct lane){ .buffer.context = context };
    *sorter = (struct sorter){
        .context = context,
        .options = options,
        .order = { options.ties_by_row ? UINT32_MAX : 0, options.reversed ? UINT64_MAX : 0 },
        .lanes = lanes,
        .unclaimed = options.limit ? options.limit : UINT64_MAX,
    };
    return sorter;
}

void sorter_close(struct sorter *sorter)
{
    if (!sorter)
        return;
    for (unsigned i = 0; i < sorter->context->threads; i++) {
        struct lane *lane = &sorter->lanes[i];

        sort_buffer_release(&lane->buffer);
        run_writer_release(&lane->writer);
        buf_release(&lane->cutoff);
        buf_release(&lane->round.bytes);
        arena_release(&lane->arena);
    }
    partition_release(&sorter->parts);
    merge_close(&sorter->merge);
    free(sorter->lanes);
    free(sorter);
}

/* Sort the buffer, and move its records, up to the limit, to `out`; or to a run if that is NULL. */
static bool empty_sort_buffer(const struct sorter *sorter, struct lane *lane, struct buf *out,
                              struct error *err)
{
    struct sample_partition parts = { 0 };
    uint64_t left = sorter->unclaimed;
    bool ok = sample_partition_buffers(&parts, &lane->buffer, 1, sorter->order, err);

    for (struct part part; ok && left && partition_next(&parts, &part); arena_reset(&lane->arena)) {
        const struct entry *entries = part_sort(&parts, &part, &lane->arena);
        size_t count = min_size(part.count, left);

        left -= count;
        ok = context_check(sorter->context, err) &&
             (out ? records_gather(out, entries, count, err)
                  : runs_append(&lane->writer, entries, count, err));
    }
    partition_release(&parts);
    sort_buffer_clear(&lane->buffer);
    return ok;
}

static bool spill_sort_buffer(const struct sorter *sorter, struct lane *lane, struct error *err)
{
    return empty_sort_buffer(sorter, lane, NULL, err) && runs_end(&lane->writer, err);
}

/* Adding */

static bool make_room(const struct sorter *sorter, struct lane *lane, size_t bytes,
                      struct error *err)
{
    enum sort_buffer_room room = sort_buffer_reserve(&lane->buffer, bytes);

    if (room == SORT_BUFFER_FULL) {
        if (!spill_sort_buffer(sorter, lane, err))
            return false;
        room = sort_buffer_reserve(&lane->buffer, bytes);
    }
    return room == SORT_BUFFER_READY || error_memory(err);
}

/* Keep only the buffer's first `limit` records, and make the last of them the cutoff. */
static bool trim(const struct sorter *sorter, struct lane *lane, struct error *err)
{
    struct buf kept = { 0 };
    const struct record *record = NULL;
    bool ok = empty_sort_buffer(sorter, lane, &kept, err);

    for (size_t at = 0; ok && at < kept.len; at += record_size(record)) {
        record = record_at(kept.bytes + at);
        ok = make_room(sorter, lane, record_size(record), err);
        if (ok) {
            char *room = memcpy(sort_buffer_end(&lane->buffer), record, record_size(record));

            sort_buffer_keep(&lane->buffer, record_at(room), record_size(record));
        }
    }
    lane->cutoff.len = 0;
    if (record)
        buf_add(&lane->cutoff, record, record_size(record));
    buf_release(&kept);
    return ok && (!lane->cutoff.failed || error_memory(err));
}

static bool is_due_for_trim(const struct sorter *sorter, const struct lane *lane)
{
    uint64_t limit = sorter->options.limit;

    return limit && lane->buffer.count / 2 >= limit && lane->buffer.count - limit >= TRIM_SLACK;
}

static void buffer_rows(const struct sorter *sorter, struct lane *lane, struct keyed_rows rows,
                        size_t first, size_t end)
{
    const struct record *cutoff = lane->cutoff.len ? record_at(lane->cutoff.bytes) : NULL;
    bool positioned = !sorter->options.ties_by_row;
    char *room = sort_buffer_end(&lane->buffer);

    for (size_t i = first; i < end; i++) {
        size_t size = record_size_for(&rows, i, positioned);

        record_write(room, &rows, i, positioned);
        if (cutoff && !record_after(cutoff, record_at(room), sorter->order))
            continue;
        sort_buffer_keep(&lane->buffer, record_at(room), size);
        room += size;
    }
}

bool sorter_add(struct sorter *sorter, unsigned worker, const struct keyed_rows *rows,
                struct error *err)
{
    struct lane *lane = &sorter->lanes[worker];
    size_t slice = min_size(SLICE_BYTES, part_weight(sorter->context) / 2);

    for (size_t first = 0, end = 0; first < rows->count; first = end) {
        size_t bytes = 0;

        do
            bytes += record_size_for(rows, end++, !sorter->options.ties_by_row);
        while (end < rows->count && bytes < slice);
        if (!make_room(sorter, lane, bytes, err))
            return false;
        buffer_rows(sorter, lane, *rows, first, end);
        if (is_due_for_trim(sorter, lane) && !trim(sorter, lane, err))
            return false;
    }
    return true;
}

/* Leave out the rows whose keys alone put them after the cutoff. */
static bool drop_past_cutoff(const struct sorter *sorter, const struct record *cutoff,
                             struct keyed_rows *rows, struct batch *batch)
{
    uint32_t *selection = ARENA_ARRAY(batch->arena, uint32_t, rows->count);
    struct value last = record_key(cutoff, !sorter->options.ties_by_row);
    int beyond = sorter->options.reversed ? -1 : 1;
    size_t kept = 0;

    if (!selection)
        return false;
    for (size_t i = 0; i < rows->count; i++) {
        int sign = memcmp(rows->keys[i].bytes, last.bytes, min_size(rows->keys[i].len, last.len));

        selection[kept] = i;
        kept += (sign > 0) - (sign < 0) != beyond;
    }
    return keyed_rows_pick(rows, batch->arena, selection, kept) &&
           batch_pick(batch, selection, kept);
}

bool sorter_add_batch(struct sorter *sorter, unsigned worker, struct keyed_rows rows,
                      struct batch *batch, const struct schema *schema, struct error *err)
{
    const struct buf *cutoff = &sorter->lanes[worker].cutoff;

    if (cutoff->len && rows.keys &&
        !drop_past_cutoff(sorter, record_at(cutoff->bytes), &rows, batch))
        return error_memory(err);
    if (!rows.count)
        return true;
    rows.rows = rows_encode(batch, schema);
    return rows.rows ? sorter_add(sorter, worker, &rows, err) : error_memory(err);
}

/* Sealing */

struct pass {
    struct sorter *sorter;
    struct buf runs; /* of struct extent */
    size_t count, width;
};

static bool spill_lane(void *arg, size_t task, unsigned worker UNUSED, struct error *err)
{
    struct sorter *sorter = arg;
    struct lane *lane = &sorter->lanes[task];
    bool ok = spill_sort_buffer(sorter, lane, err);

    sort_buffer_release(&lane->buffer);
    return ok;
}

/* Merge some of the pass's runs into a longer one. */
static bool merge_group(void *arg, size_t task, unsigned worker, struct error *err)
{
    const struct pass *pass = arg;
    const struct sorter *sorter = pass->sorter;
    struct lane *lane = &sorter->lanes[worker];
    size_t first = task * pass->width;
    struct merge merge = { 0 };
    bool ok = merge_open(&merge, sorter->context, (struct extent *)pass->runs.bytes + first,
                         min_size(pass->width, pass->count - first), sorter->order, err);

    while (ok) {
        ok = merge_next(&merge, &lane->round, err);
        if (!ok || !lane->round.count)
            break;
        ok = context_check(sorter->context, err) &&
             runs_append(&lane->writer, round_sort(&lane->round, sorter->order, &lane->arena),
                         lane->round.count, err);
        arena_reset(&lane->arena);
    }
    merge_close(&merge);
    return ok && runs_end(&lane->writer, err);
}

static bool collect_runs(struct pass *pass, struct error *err)
{
    pass->runs.len = 0;
    for (unsigned i = 0; i < pass->sorter->context->threads; i++) {
        buf_add_str(&pass->runs, buf_str(&pass->sorter->lanes[i].writer.runs));
        pass->sorter->lanes[i].writer.runs.len = 0;
    }
    pass->count = pass->runs.len / sizeof(struct extent);
    return !pass->runs.failed || error_memory(err);
}

static bool start_merge(struct sorter *sorter, struct error *err)
{
    struct context *context = sorter->context;
    struct pass pass = { .sorter = sorter, .width = merge_width(context) };
    bool ok = parallel_for(context, context->threads, spill_lane, sorter, err) &&
              collect_runs(&pass, err);

    while (ok && pass.count > pass.width)
        ok = parallel_for(context, (pass.count - 1) / pass.width + 1, merge_group, &pass, err) &&
             collect_runs(&pass, err);
    ok = ok && merge_open(&sorter->merge, context, (struct extent *)pass.runs.bytes, pass.count,
                          sorter->order, err);
    buf_release(&pass.runs);
    return ok;
}

bool sorter_seal(struct sorter *sorter, struct error *err)
{
    struct sort_buffer buffers[LIMIT_THREADS];

    for (unsigned i = 0; i < sorter->context->threads; i++) {
        if (run_writer_is_used(&sorter->lanes[i].writer))
            return start_merge(sorter, err);
        buffers[i] = sorter->lanes[i].buffer;
    }
    return sample_partition_buffers(&sorter->parts, buffers, sorter->context->threads,
                                    sorter->order, err);
}

/* Reading */

bool sorter_claim(struct sorter *sorter, unsigned worker, bool *ended, struct error *err)
{
    struct lane *lane = &sorter->lanes[worker];
    size_t count = 0;

    if (sorter->unclaimed && sorter->merge.count) {
        if (!merge_next(&sorter->merge, &lane->round, err))
            return false;
        count = lane->round.count;
    } else if (partition_next(&sorter->parts, &lane->part)) {
        count = lane->part.count;
    }
    lane->wanted = min_size(count, sorter->unclaimed);
    sorter->unclaimed -= lane->wanted;
    *ended = !lane->wanted;
    return true;
}

bool sorter_read(struct sorter *sorter, unsigned worker, struct arena *arena,
                 struct keyed_rows *rows, struct error *err)
{
    const struct lane *lane = &sorter->lanes[worker];
    const struct entry *entries = sorter->merge.count
                                      ? round_sort(&lane->round, sorter->order, arena)
                                      : part_sort(&sorter->parts, &lane->part, arena);
    struct value *keys = ARENA_ARRAY(arena, struct value, lane->wanted);
    struct value *values = ARENA_ARRAY(arena, struct value, lane->wanted);

    if (!entries || !keys || !values)
        return error_memory(err);
    for (size_t i = 0; i < lane->wanted; i++) {
        keys[i] = record_key(entries[i].record, !sorter->options.ties_by_row);
        values[i] = record_row(entries[i].record);
    }
    *rows = (struct keyed_rows){ .keys = keys, .rows = values, .count = lane->wanted };
    return true;
}

bool sorter_visit(struct sorter *sorter, sorted_visitor *visit, void *arg, struct error *err)
{
    struct arena *arena = &sorter->lanes->arena;
    struct keyed_rows rows;
    bool ok = sorter_seal(sorter, err), ended;

    while (ok) {
        ok = sorter_claim(sorter, 0, &ended, err);
        if (!ok || ended)
            break;
        ok = context_check(sorter->context, err) && sorter_read(sorter, 0, arena, &rows, err) &&
             visit(arg, &rows, arena, err);
        arena_reset(arena);
    }
    return ok;
}
