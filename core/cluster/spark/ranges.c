#include "cluster/spark/ranges.h"

#include "base/os/byte_source.h"
#include "base/os/system.h"
#include "cluster/spark/message.h"
#include "io/text/read.h"
#include "plan/input/frame.h"

#include <inttypes.h>

enum {
    SPLIT_BYTES = 512 << 20,
    LEAST_SHARE = 32, /* A task reads at least this fraction of the most that it may. */
    LEAST_WAVES = 2,
    TASKS_MAX = 1 << 16,
    WINDOW_BYTES = 64 << 10, /* in which the end of a record is sought */
    LINE_DIGITS = 16,        /* of a line that counts from UNKNOWN_LINES */
};

struct division {
    struct binder *binder;
    const struct rel *source;
    uint64_t bytes;
    struct task_ranges *ranges;
};

static bool add_range(struct division *division, struct task_range range)
{
    struct task_ranges *ranges = division->ranges;

    ranges->items = arena_grow(division->binder->arena, ranges->items, ranges->count, sizeof range);
    if (!ranges->items)
        return error_memory(division->binder->error);
    ranges->items[ranges->count++] = range;
    return true;
}

/* Text */

/* NULL for lines that have no format. */
static const struct layout *layout_of(const struct rel *source, size_t unit)
{
    return source->kind == REL_SCAN ? &read_input_of(source->scan.table, unit)->layout : NULL;
}

/*
 * The length of a window up to the likely end of a record, or 0. A framer is started after the
 * first newline. That may lie within quotes, but most quotes set the framer right again.
 */
static size_t guess_end(const struct layout *layout, const struct simd *simd, struct str window)
{
    _Alignas(max_align_t) char state[FRAMING_BYTES] = { 0 };
    size_t skipped = first_line(window);
    bool within;

    if (!layout || !layout->format->frame)
        return line_framer.scan(NULL, NULL, simd, 0, window, &within);

    size_t whole = layout->format->frame(layout, state, simd, str_after(window, skipped), &within);

    return whole ? skipped + whole : 0;
}

static bool cut_text(struct division *division, size_t unit, struct byte_source *file,
                     uint64_t pieces, char *window)
{
    struct binder *binder = division->binder;
    struct task_range range = { unit, 1, .kind = READS_TEXT, .size = file->size };

    for (uint64_t piece = 1; piece <= pieces; piece++) {
        uint64_t end = scale_by(file->size, piece, pieces);
        size_t len = min_size(end - range.from, WINDOW_BYTES), whole = len;

        if (piece < pieces) {
            if (!context_check(binder->context, binder->error) ||
                !file->read(file, end - len, len, window, binder->error))
                return false;
            whole = guess_end(layout_of(division->source, unit), binder->context->simd,
                              (struct str){ window, len });
        }
        if (!whole)
            continue;
        range.to = end - len + whole;
        range.bytes = range.to - range.from;
        if (!add_range(division, range))
            return false;
        range.from = range.to;
    }
    return true;
}

static bool divide_text(struct division *division, size_t unit, const struct source_unit *about,
                        uint64_t pieces)
{
    struct binder *binder = division->binder;
    char *window = BINDER_ARRAY(binder, char, WINDOW_BYTES);
    struct file_source file;

    if (!window)
        return false;

    bool ok = file_source_open(&file, binder->context, about->path, -1, binder->error);
    struct str head = { window, min_size(file.source.size, CODEC_MAGIC_MAX) };

    ok = ok && file.source.read(&file.source, 0, head.len, window, binder->error);
    if (ok && head.len && !codec_detect(head))
        ok = cut_text(division, unit, &file.source, pieces, window);
    else if (ok)
        ok = add_range(division, (struct task_range){ unit, 1, about->bytes });
    file_source_close(&file);
    return ok;
}

/* Shares. A connector is wrapped in one that gives only some of its splits. */

struct share {
    struct connector connector;
    struct scan whole;
    const struct task_range *range;
    uint64_t first;
};

static bool plan_share(const struct scan *scan, const struct step *step, uint64_t *splits,
                       struct error *err)
{
    struct share *share = (struct share *)scan->table;
    const struct task_range *range = share->range;

    if (!share->whole.connector->plan(&share->whole, step, splits, err))
        return false;
    share->first = scale_by(*splits, range->share, range->shares);
    *splits = scale_by(*splits, range->share + 1, range->shares) - share->first;
    return true;
}

static enum flow read_share(const struct split *split, struct worker *worker, struct batch *batch)
{
    const struct share *share = split->scan->table;
    struct split whole = { &share->whole, share->first + split->number, split->step,
                           split->reader };

    return share->whole.connector->read(&whole, worker, batch);
}

static const struct rel *share_of(struct binder *binder, const struct rel *source,
                                  const struct task_range *range)
{
    struct share *share = BINDER_NEW(binder, struct share);
    struct rel *copy = BINDER_NEW(binder, struct rel);

    if (!share || !copy)
        return NULL;
    *share = (struct share){ *source->scan.connector, source->scan, range };
    share->connector.plan = plan_share;
    share->connector.read = read_share;
    share->connector.coalesce = NULL;
    share->connector.zone_maps = NULL;
    *copy = *source;
    copy->scan.connector = &share->connector;
    copy->scan.table = share;
    return copy;
}

static bool has_shares(const struct rel *source)
{
    return source->kind == REL_SCAN && source->scan.connector->read;
}

/* Whole sources */

static bool divide_unit(struct division *division, size_t unit, const struct source_unit *about)
{
    uint64_t pieces = (about->bytes + division->bytes / 2) / division->bytes;
    struct task_ranges *ranges = division->ranges;
    struct task_range *last = ranges->count ? &ranges->items[ranges->count - 1] : NULL;

    if (pieces > 1 && has_shares(division->source)) {
        for (uint64_t share = 0; share < pieces; share++)
            if (!add_range(division, (struct task_range){ unit, 1, about->bytes / pieces,
                                                          READS_SHARE, .share = share, pieces }))
                return false;
        return true;
    }
    if (pieces > 1 && about->is_divisible)
        return divide_text(division, unit, about, pieces);
    if (!last || last->kind != READS_UNITS || last->bytes + about->bytes / 2 > division->bytes)
        return add_range(division, (struct task_range){ unit, 1, about->bytes });
    last->count++;
    last->bytes += about->bytes;
    return true;
}

bool read_split_bytes(uint64_t *bytes, struct error *err)
{
    const char *text = from_environment("WEIR_SPLIT");

    *bytes = SPLIT_BYTES;
    if (!text || (number_read_size(str_of(text), bytes) && *bytes))
        return true;
    (void)error_spell(err, NO_SPAN, "WEIR_SPLIT is %s, which is not a size", text);
    return error_hint(err, "write it as 64M or 1G");
}

bool source_divide(struct binder *binder, const struct rel *source, struct source_units units,
                   size_t cores, uint64_t most, struct task_ranges *ranges)
{
    uint64_t all = 0;

    for (size_t unit = 0; unit < units.count; unit++)
        all += units.items[unit].bytes;

    /* Tasks come in whole waves, so that no core is idle at the end. */
    uint64_t waves = max_size(all / cores / most + 1, LEAST_WAVES);
    uint64_t bytes = max_size(all / cores / waves, most / LEAST_SHARE);
    struct division division = { binder, source, max_size(bytes, all / TASKS_MAX + 1), ranges };

    for (size_t unit = 0; unit < units.count; unit++)
        if (!divide_unit(&division, unit, &units.items[unit]))
            return false;
    return true;
}

const struct rel *source_of_range(struct binder *binder, const struct rel *source,
                                  const struct task_range *range, struct byte_range *text)
{
    struct split_range units = { range->first, range->count,
                                 range->kind == READS_TEXT ? text : NULL };

    *text = (struct byte_range){ range->from, range->to, range_first_line(range),
                                 range_is_open(range) };
    source = source_narrow(binder, source, units);
    return source && range->kind == READS_SHARE ? share_of(binder, source, range) : source;
}

void put_ranges(struct buf *out, struct task_ranges ranges)
{
    put_text(out, (struct str){ (const char *)ranges.items, ranges.count * sizeof *ranges.items });
}

bool take_ranges(struct str *brief, struct task_ranges *ranges, struct binder *binder)
{
    ranges->items = take_array(brief, sizeof *ranges->items, &ranges->count, binder->arena);
    return ranges->items || error_memory(binder->error);
}

void add_renumbered(struct buf *out, struct str message, uint64_t lines)
{
    const struct str word = STR("line 700");

    for (const char *at; (at = memmem(message.bytes, message.len, word.bytes, word.len));) {
        struct str rest = str_between(at + strlen("line "), message.bytes + message.len);
        struct str digits = { rest.bytes, min_size(rest.len, LINE_DIGITS) };
        struct number line = number_read(digits);

        buf_add_str(out, str_between(message.bytes, rest.bytes));
        message = rest;
        if (line.kind != NUMBER_INT || (uint64_t)line.integer < UNKNOWN_LINES)
            continue;
        buf_printf(out, "%" PRIu64, (uint64_t)line.integer - UNKNOWN_LINES + lines);
        message = str_after(rest, digits.len);
    }
    buf_add_str(out, message);
}
