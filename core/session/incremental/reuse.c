/*
 * Dividing a source into parts, and finding the earlier ones that still count.
 *
 * A part is one unit, or several small ones in a row. A file that may grow is a chain of ranges
 * instead. Each is open: it stops short of a record that may be unfinished, and has a hash of its
 * bytes. Whatever the last has left unread is a closed range, the tail. Once the file's stamp has
 * changed, the ranges whose hashes still hold are kept, and the rest is read as one more.
 *
 * Small parts are compacted by reading their sources again as one.
 */
#include "session/incremental/internal.h"

#include "base/codec/input.h"
#include "base/os/parallel.h"

#include <stdlib.h>

enum {
    FEW_UNITS = 32,     /* up to this many are never gathered for being small */
    WANTED_PARTS = 128, /* beyond those, where parts then fall between the next two sizes */
    LEAST_PART_BYTES = 256 << 10,
    LEAST_TOP_BYTES = 4 << 20, /* a top-k is slow until it has found its cutoff */
    AMPLE_PART_BYTES = 16 << 20,
    FREE_SIDE_BYTES = 32 << 10, /* a side that is smaller costs nothing to build for each part */
    SIDE_FACTOR = 16,           /* a part is this much larger than any other side */
    MOST_RANGES = 12,
    VERIFY_BYTES = 1 << 20,
    VERIFY_BLOCK_BYTES = 128 << 10, /* stays in the cache between the read and the hash */
};

struct planner {
    struct refresh *refresh;
    const struct part *old;
    size_t old_count;
    size_t next_old;     /* where a search starts, as parts mostly keep their order */
    uint64_t part_bytes; /* units are gathered until they have this many */
    uint64_t too_small;  /* an earlier part of less is made again, with its neighbours */
};

static void choose_sizes(struct planner *planner)
{
    const struct refresh *refresh = planner->refresh;
    uint64_t total = 0,
             least = refresh->split.kind == SPLIT_TOP ? LEAST_TOP_BYTES : LEAST_PART_BYTES;
    size_t small = 0;

    for (size_t i = 0; i < refresh->units.count; i++)
        total += refresh->units.items[i].bytes;
    if (refresh->units.count > FEW_UNITS)
        planner->part_bytes = min_size(max_size(total / WANTED_PARTS, least), AMPLE_PART_BYTES);
    for (size_t i = 0; i < planner->old_count; i++)
        small +=
            !planner->old[i].source.from && planner->old[i].source.bytes < planner->part_bytes / 4;
    if (small > 2 * FEW_UNITS)
        planner->too_small = planner->part_bytes / 4;
    if (refresh->side_bytes > FREE_SIDE_BYTES)
        planner->part_bytes = max_size(planner->part_bytes, SIDE_FACTOR * refresh->side_bytes);
}

static bool add_part(struct refresh *refresh, struct part part, struct task task)
{
    struct part_index *index = &refresh->index;
    struct arena *arena = refresh->binder->arena;

    index->parts = arena_grow(arena, index->parts, index->count, sizeof part);
    refresh->tasks = arena_grow(arena, refresh->tasks, index->count, sizeof task);
    if (!index->parts || !refresh->tasks)
        return error_memory(refresh->binder->error);
    index->parts[index->count] = part;
    refresh->tasks[index->count++] = task;
    return true;
}

static struct part_source source_of(const struct refresh *refresh, size_t first, size_t count)
{
    struct part_source source = { refresh->unit_ids[first], count,
                                  hash_words(refresh->unit_ids + first, count) };

    for (size_t i = first; i < first + count; i++)
        source.bytes += refresh->units.items[i].bytes;
    return source;
}

/* Earlier parts */

static bool starts_at(const struct planner *planner, const struct part_source *old, size_t unit)
{
    const struct refresh *refresh = planner->refresh;

    if (old->file)
        return !old->from && old->file == refresh->units.items[unit].reading &&
               refresh->units.items[unit].bytes >= planner->too_small;
    return old->first == refresh->unit_ids[unit] && old->count <= refresh->units.count - unit &&
           old->digest == hash_words(refresh->unit_ids + unit, old->count) &&
           old->bytes >= planner->too_small;
}

/* The earlier part of the units from this one on, or the first range of its file; or NULL. */
static const struct part *find_old(struct planner *planner, size_t unit)
{
    for (size_t i = 0; i < planner->old_count; i++) {
        size_t at = (planner->next_old + i) % planner->old_count;

        if (starts_at(planner, &planner->old[at].source, unit)) {
            planner->next_old = at;
            return &planner->old[at];
        }
    }
    return NULL;
}

static size_t chain_length(const struct planner *planner, const struct part *first)
{
    size_t len = 1;

    while (first + len < planner->old + planner->old_count && first[len].source.from)
        len++;
    return len;
}

/* Verifying */

struct verifier {
    int fd;
    uint64_t from, to;
    _Atomic uint64_t hash;
};

static bool hash_stretch(void *arg, size_t nth, UNUSED unsigned worker, struct error *err)
{
    struct verifier *verifier = arg;
    uint64_t from = verifier->from + nth * VERIFY_BYTES,
             to = min_size(verifier->to, from + VERIFY_BYTES);
    char *block = malloc(VERIFY_BLOCK_BYTES);

    if (!block)
        return error_memory(err);
    for (; from < to; from += VERIFY_BLOCK_BYTES) {
        ssize_t len =
            fd_read_at(verifier->fd, block, min_size(VERIFY_BLOCK_BYTES, to - from), from);

        if (len > 0)
            verifier->hash += hash_pages((struct str){ block, (size_t)len }, from);
    }
    free(block);
    return true;
}

/* Cut *count down to the open ranges, from the first on, whose bytes the file still has. */
static bool count_intact(struct refresh *refresh, const struct input *file,
                         const struct part *chain, size_t *count)
{
    for (size_t i = 0; i < *count; i++) {
        const struct part_source *range = &chain[i].source;
        struct verifier verifier = { file->fd, range->from, range->to };
        bool may_hold = range->is_open && range->to <= file->size;

        if (may_hold && !parallel_for(refresh->binder->context,
                                      (range->to - range->from + VERIFY_BYTES - 1) / VERIFY_BYTES,
                                      hash_stretch, &verifier, refresh->binder->error))
            return false;
        if (!may_hold || verifier.hash != range->hash)
            *count = i;
    }
    return true;
}

/* Where there are too many ranges, the last are read again, as far back as they are of like size.
 */
static size_t count_worth_keeping(const struct part *chain, size_t count, uint64_t size)
{
    if (count < MOST_RANGES)
        return count;
    do
        count--;
    while (count > 1 && chain[count - 1].source.bytes <= size - chain[count].source.from);
    return count;
}

/* Planning */

static bool keep_parts(struct refresh *refresh, const struct part *parts, size_t count, size_t unit)
{
    for (size_t i = 0; i < count; i++) {
        struct part part = parts[i];

        part.source.first = refresh->unit_ids[unit];
        if (!add_part(refresh, part, (struct task){ unit }))
            return false;
    }
    return true;
}

/* Keep some of a file's ranges, and read on from there. Whether it has a tail shows in the run. */
static bool plan_ranges(struct refresh *refresh, size_t unit, const struct part *chain, size_t kept)
{
    struct part_source open = source_of(refresh, unit, 1);

    open.file = refresh->units.items[unit].reading;
    open.from = kept ? chain[kept - 1].source.end : 0;
    open.to = open.bytes;
    open.bytes -= open.from;

    struct part_source tail = open;
    struct task task = { unit, kept ? chain[kept - 1].source.end_lines : 0 };

    open.is_open = true;
    return keep_parts(refresh, chain, kept, unit) &&
           (!open.bytes || (add_part(refresh, (struct part){ .source = open }, task) &&
                            add_part(refresh, (struct part){ .source = tail }, task)));
}

/* Plan a unit that is new or has changed, by itself. The chain has its earlier ranges, if any. */
static bool plan_alone(struct refresh *refresh, size_t unit, const struct part *chain, size_t count)
{
    const struct source_unit *item = &refresh->units.items[unit];
    struct input file = { 0 };
    bool ok = !item->is_divisible ||
              input_open(&file, refresh->binder->context, item->path, refresh->binder->error);

    file.size = item->bytes;
    if (ok && input_is_plain_file(&file) && file.size)
        ok = count_intact(refresh, &file, chain, &count) &&
             plan_ranges(refresh, unit, chain, count_worth_keeping(chain, count, file.size));
    else if (ok)
        ok = add_part(refresh, (struct part){ .source = source_of(refresh, unit, 1) },
                      (struct task){ unit });
    input_close(&file);
    return ok;
}

static size_t count_gathered(struct planner *planner, size_t first)
{
    const struct source_units *units = &planner->refresh->units;
    uint64_t bytes = units->items[first].bytes;
    size_t end = first + 1;

    while (end < units->count && bytes < planner->part_bytes &&
           units->items[end].bytes < planner->part_bytes && !find_old(planner, end))
        bytes += units->items[end++].bytes;
    return end - first;
}

/* Plan the units from *unit on that belong together, and advance it past them. */
static bool plan_next(struct planner *planner, size_t *unit)
{
    struct refresh *refresh = planner->refresh;
    size_t first = *unit;
    const struct part *old = find_old(planner, first);

    *unit += old ? old->source.count : count_gathered(planner, first);
    if (old && old->source.first == refresh->unit_ids[first])
        return keep_parts(refresh, old, chain_length(planner, old), first);
    if (*unit - first == 1)
        return plan_alone(refresh, first, old, old ? chain_length(planner, old) : 0);
    return add_part(refresh, (struct part){ .source = source_of(refresh, first, *unit - first) },
                    (struct task){ first });
}

bool refresh_plan_parts(struct refresh *refresh)
{
    const struct part_index *old = &refresh->earlier->index;
    struct planner planner = { refresh, old->parts,
                               old->key == refresh->index.key ? old->count : 0 };

    choose_sizes(&planner);
    for (size_t unit = 0; unit < refresh->units.count;)
        if (!context_check(refresh->binder->context, refresh->binder->error) ||
            !plan_next(&planner, &unit))
            return false;
    return true;
}
