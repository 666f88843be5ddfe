#include "algo/sort/merge.h"

#include "algo/sort/sort_buffer.h"

#include <stdlib.h>

enum { WINDOW_MIN = 4 << 10, WINDOW_GOOD = 32 << 10, WIDTH_MIN = 16, WIDTH_MAX = 256 };

struct run_reader {
    struct extent unread;
    struct buf bytes;  /* may end in part of a record */
    struct buf starts; /* the uint32_t offset of each whole record, and of the end of the last */
    size_t next, count;
};

/*
 * How many times a window's bytes count against the budget: every worker's round may copy and sort
 * them.
 */
static size_t window_copies(const struct context *context)
{
    return 1 + 3 * (size_t)context->threads;
}

size_t merge_width(const struct context *context)
{
    size_t fitting = context->memory / (window_copies(context) * WINDOW_MIN);

    return min_size(max_size(fitting, WIDTH_MIN), WIDTH_MAX);
}

static size_t merge_memory(const struct merge *merge)
{
    return merge->count * merge->window * window_copies(merge->context);
}

bool merge_open(struct merge *merge, struct context *context, const struct extent *runs,
                size_t count, struct order order, struct error *err)
{
    struct run_reader *readers = calloc(count, sizeof *readers);
    size_t wanted = max_size(part_weight(context) / count, WINDOW_GOOD);
    size_t fitting = context->memory / (2 * window_copies(context) * count);

    if (!readers)
        return error_memory(err);
    for (size_t i = 0; i < count; i++)
        readers[i].unread = runs[i];
    *merge = (struct merge){ context, order, readers, count,
                             max_size(min_size(wanted, fitting), WINDOW_MIN) };
    budget_force(context, merge_memory(merge));
    return true;
}

void merge_close(struct merge *merge)
{
    if (!merge->readers)
        return;
    for (size_t i = 0; i < merge->count; i++) {
        buf_release(&merge->readers[i].bytes);
        buf_release(&merge->readers[i].starts);
    }
    budget_return(merge->context, merge_memory(merge));
    free(merge->readers);
    *merge = (struct merge){ 0 };
}

static size_t start_of(const struct run_reader *reader, size_t nth)
{
    return reader->count ? ((const uint32_t *)reader->starts.bytes)[nth] : 0;
}

static const struct record *record_of(const struct run_reader *reader, size_t nth)
{
    return record_at(reader->bytes.bytes + start_of(reader, nth));
}

static bool index_records(struct run_reader *reader)
{
    const char *bytes = reader->bytes.bytes;
    size_t len = reader->bytes.len, at = 0, count = 0;
    uint32_t *starts = (uint32_t *)buf_reserve(&reader->starts,
                                               (len / sizeof(struct record) + 1) * sizeof *starts);

    if (!starts)
        return false;
    while (len - at >= sizeof(struct record) && len - at >= record_size(record_at(bytes + at))) {
        starts[count++] = at;
        at += record_size(record_at(bytes + at));
    }
    starts[count] = at;
    reader->next = 0;
    reader->count = count;
    return true;
}

/* Fill the window again, and widen it for a record that is larger. */
static bool refill(struct run_reader *reader, size_t window, struct error *err)
{
    buf_drop(&reader->bytes, start_of(reader, reader->next));
    do {
        size_t held = reader->bytes.len;
        struct extent piece = reader->unread;

        piece.len = min_size(piece.len, held < window ? window - held : held);
        char *room = buf_reserve(&reader->bytes, piece.len);

        if (!room)
            return error_memory(err);
        if (!extent_read(piece, room, err))
            return false;
        reader->bytes.len += piece.len;
        reader->unread.start += piece.len;
        reader->unread.len -= piece.len;
        if (!index_records(reader))
            return error_memory(err);
    } while (!reader->count && reader->unread.len);
    return true;
}

static bool runs_low(const struct run_reader *reader, size_t window)
{
    return reader->next == reader->count ||
           reader->bytes.len - start_of(reader, reader->next) < window / 2;
}

/* Find the reader's first record that sorts after the bound. */
static size_t first_after(const struct run_reader *reader, const struct record *bound,
                          struct order order)
{
    size_t low = reader->next, high = reader->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (record_after(record_of(reader, middle), bound, order))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

bool merge_next(struct merge *merge, struct round *round, struct error *err)
{
    /* No unread record comes before the last that was read of its run. */
    const struct record *bound = NULL;

    for (size_t i = 0; i < merge->count; i++) {
        struct run_reader *reader = &merge->readers[i];

        if (reader->unread.len && runs_low(reader, merge->window) &&
            !refill(reader, merge->window, err))
            return false;
        if (!reader->unread.len)
            continue;
        const struct record *last = record_of(reader, reader->count - 1);

        if (!bound || record_after(bound, last, merge->order))
            bound = last;
    }
    round->bytes.len = round->count = 0;
    for (size_t i = 0; i < merge->count; i++) {
        struct run_reader *reader = &merge->readers[i];
        size_t end = bound ? first_after(reader, bound, merge->order) : reader->count;

        if (end == reader->next)
            continue;
        buf_add(&round->bytes, record_of(reader, reader->next),
                start_of(reader, end) - start_of(reader, reader->next));
        round->count += end - reader->next;
        reader->next = end;
    }
    return !round->bytes.failed || error_memory(err);
}

struct entry *round_sort(const struct round *round, struct order order, struct arena *arena)
{
    struct entry *entries = ARENA_ARRAY(arena, struct entry, round->count);
    const char *at = round->bytes.bytes;

    if (!entries)
        return NULL;
    for (size_t i = 0; i < round->count; i++, at += record_size(record_at(at)))
        entries[i].record = record_at(at);
    return entries_sort(entries, round->count, order, arena) ? entries : NULL;
}
