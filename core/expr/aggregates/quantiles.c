/* Exact quantiles, by selection among all of a group's numbers. */
#include "algo/sort/select_nth.h"
#include "batch/times.h"
#include "expr/aggregates/aggregate.h"

#include <endian.h>
#include <math.h>

enum { TIME_SCALE = 6, MICROS = 1000000, PREFETCH_AHEAD = 16, CHUNK_MIN = 512 };

/*
 * Many groups that each doubled an array would leave as much memory behind as they use. So a
 * group's items are a list of chunks, which are only put together for its result.
 */
struct chunk {
    struct blob items; /* of int64_t */
    struct chunk *earlier;
};

/*
 * Integers are held as they are, and times as microseconds, until a value of another kind comes.
 * From then on all are order_of() doubles.
 */
struct sample {
    struct chunk last;
    uint64_t count; /* with any that were spilled */
    double fraction;
    bool reals;
    uint8_t time_kind; /* NUMBER_TIME or NUMBER_LOCAL_TIME while all are times, and else 0 */
    /* If any were spilled, the items are only the one or two that the quantile lies between. */
    uint64_t reviewed;
    struct band band; /* for a running quantile */
};

/* Turns the bits of a double into an integer that sorts as it does, and back. */
static int64_t flip(int64_t bits)
{
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

static int64_t order_of(double real)
{
    real += 0.0; /* which turns -0 into 0 */
    return flip((int64_t)load_u64(&real));
}

static double real_of(const struct sample *sample, int64_t item)
{
    double real = sample->time_kind ? (double)item / MICROS : (double)item;

    item = flip(item);
    if (sample->reals)
        memcpy(&real, &item, sizeof real);
    return real;
}

static int64_t *items_of(const struct chunk *chunk)
{
    return (int64_t *)chunk->items.bytes;
}

static size_t item_count(const struct chunk *chunk)
{
    return chunk->items.len / sizeof(int64_t);
}

static void turn_real(struct sample *sample)
{
    for (struct chunk *chunk = &sample->last; chunk && !sample->reals; chunk = chunk->earlier)
        for (size_t i = 0; i < item_count(chunk); i++)
            items_of(chunk)[i] = order_of(real_of(sample, items_of(chunk)[i]));
    sample->reals = true;
    sample->time_kind = 0;
}

/* Make ready for items that are times of that kind or, for 0, integers. */
static void admit(struct sample *sample, enum number_kind time_kind)
{
    if (sample->reals || (sample->count && !sample->time_kind != !time_kind))
        turn_real(sample);
    else if (sample->time_kind != NUMBER_TIME)
        sample->time_kind = time_kind;
}

static int64_t item_of_time(struct sample *sample, struct number time)
{
    struct instant instant;

    admit(sample, time.kind == NUMBER_LOCAL_TIME ? time.kind : NUMBER_TIME);
    if (sample->reals)
        return order_of(number_real(time));
    instant_of_number(time, &instant);
    return instant.seconds * MICROS + instant.nanos / (NANOS / MICROS);
}

static inline int64_t item_of(struct sample *sample, struct number n)
{
    if (UNLIKELY(number_is_time(n)))
        return item_of_time(sample, n);
    if (UNLIKELY(!sample->reals && (n.kind != NUMBER_INT || sample->time_kind)))
        turn_real(sample);
    return sample->reals ? order_of(number_real(n)) : n.integer;
}

/* Put a list of chunks behind the last one of a sample. */
static bool link_chunks(struct sample *sample, struct chunk first, struct pool *pool)
{
    struct chunk *kept = ARENA_ARRAY(&pool->arena, struct chunk, 1), *end = kept;

    if (!kept)
        return false;
    for (*kept = first; end->earlier;)
        end = end->earlier;
    end->earlier = sample->last.earlier;
    sample->last.earlier = kept;
    return true;
}

/* A lone group's array grows in place, and a running quantile needs its items together. */
static bool make_room(struct sample *sample, bool is_alone, struct pool *pool)
{
    struct blob full = sample->last.items;

    if (is_alone || full.len < CHUNK_MIN || sample->band.count)
        return blob_grow(&sample->last.items, full.len + sizeof(int64_t), pool);
    sample->last.items = (struct blob){ 0 };
    return link_chunks(sample, (struct chunk){ full }, pool) &&
           blob_grow(&sample->last.items, max_size(CHUNK_MIN, sample->count), pool);
}

static ALWAYS_INLINE bool sample_rows(struct aggregate_rows rows, enum vector_type type)
{
    for (size_t i = rows.first; i < rows.end; i++) {
        struct sample *sample = aggregate_state(&rows, i);
        struct number n = vector_number(&rows.vectors[0], type, i);
        const struct sample *later =
            aggregate_state(&rows, min_size(i + PREFETCH_AHEAD, rows.end - 1));

        __builtin_prefetch(blob_str(later->last.items).bytes + later->last.items.len, 1);
        if (n.kind == NUMBER_NONE)
            continue;

        int64_t held = item_of(sample, n);
        struct blob *items = &sample->last.items;

        if (UNLIKELY(!blob_has_room(*items, sizeof held)) &&
            !make_room(sample, !rows.groups, rows.pool))
            return false;
        items_of(&sample->last)[item_count(&sample->last)] = held;
        items->len += sizeof held;
        sample->count++;
        sample->fraction = rows.fraction;
    }
    return true;
}

static bool sample_update(const struct aggregate_rows *rows, struct error *err)
{
    return FOR_NUMERIC_TYPE(sample_rows, rows) || error_memory(err);
}

static bool sample_merge(void *into, void *from, struct pool *pool)
{
    struct sample *ours = into, *theirs = from;

    if (!theirs->count)
        return true;
    admit(ours, theirs->time_kind);
    if (ours->reals || theirs->reals) {
        turn_real(ours);
        turn_real(theirs);
    }
    ours->count += theirs->count;
    ours->fraction = theirs->fraction;
    if (theirs->last.earlier)
        return link_chunks(ours, theirs->last, pool);

    bool ok = blob_append(&ours->last.items, blob_str(theirs->last.items), pool);

    blob_release(&theirs->last.items);
    return ok;
}

/* Where the quantile lies in sort order, from 0. */
static double place_of(const struct sample *sample)
{
    return sample->fraction * (double)(sample->count - 1);
}

static struct value interpolate(const struct sample *sample, int64_t low, int64_t high, double part)
{
    double from = real_of(sample, low), to = real_of(sample, high);

    if (sample->time_kind)
        return value_of_number((struct number){
            sample->time_kind, TIME_SCALE, .integer = low + llround(part * (double)(high - low)) });
    if (part == 0 || low == high)
        return sample->reals ? value_real(from) : value_int(low);
    if (!sample->reals) {
        double step = part * (double)((uint64_t)high - (uint64_t)low);

        return step == floor(step) ? value_int((int64_t)((uint64_t)low + (uint64_t)step))
                                   : value_real(from + step);
    }

    double between =
        isfinite(to - from) ? from + part * (to - from) : from * (1 - part) + to * part;

    return isnan(between) ? value_nil() : value_real(between);
}

static struct value quantile_of(const struct sample *sample, int64_t *items, size_t count,
                                struct band *band)
{
    double place = place_of(sample);
    size_t nth = sample->reviewed ? 0 : (size_t)place;

    select_pair(items, count, nth, band);
    return interpolate(sample, items[nth], items[min_size(nth + 1, count - 1)],
                       place - floor(place));
}

static bool sample_result(void *state, struct arena *arena, struct value *out, struct error *err)
{
    struct sample *sample = state;
    const struct chunk *chunk = &sample->last;

    if (!chunk->earlier) {
        *out = item_count(chunk)
                   ? quantile_of(sample, items_of(chunk), item_count(chunk), &sample->band)
                   : value_nil();
        return true;
    }

    struct arena_mark mark = arena_mark(arena);
    int64_t *items = ARENA_ARRAY(arena, int64_t, sample->count), *end = items;

    if (!items)
        return error_memory(err);
    for (; chunk; chunk = chunk->earlier)
        end = mempcpy(end, blob_str(chunk->items).bytes, chunk->items.len);
    *out = quantile_of(sample, items, (size_t)(end - items), &(struct band){ 0 });
    arena_rewind(arena, mark);
    return true;
}

/* A spilled item sorts as a double, and then as the integer that it may have been. */
static uint64_t sortable(int64_t n)
{
    return htobe64((uint64_t)n ^ 1ULL << 63);
}

static bool sample_spill_items(void *state, item_sink *sink, void *arg)
{
    struct sample *sample = state;
    struct chunk all = sample->last;

    sample->last = (struct chunk){ 0 };
    for (struct chunk *chunk = &all; chunk; chunk = chunk->earlier) {
        for (size_t i = 0; i < item_count(chunk); i++) {
            int64_t item = items_of(chunk)[i];
            uint64_t both[] = { sortable(order_of(real_of(sample, item))), sortable(item) };

            if (!sink(arg, (struct str){ (const char *)both, sizeof both }))
                return false;
        }
        blob_release(&chunk->items);
    }
    return true;
}

static bool sample_merge_items(void *state, struct str item, struct pool *pool)
{
    struct sample *sample = state;

    if (sample->reviewed++ - (uint64_t)place_of(sample) > 1)
        return true;

    uint64_t kept = be64toh(load_u64(item.bytes + (sample->reals ? 0 : sizeof kept))) ^ 1ULL << 63;

    return blob_append(&sample->last.items, (struct str){ (const char *)&kept, sizeof kept }, pool);
}

const struct aggregate aggregate_median = {
    .signature = {
        .name = "median",
        .synopsis = "median(x)",
        .help = "The middle number or time, or the mean of the middle two. It is exact.",
        .examples = { { "i1 i2 i4 i100 | reduce median(A)", "median_A\n3\n" } },
        .least = 1,
        .most = 1,
    },
    .input = AGGREGATE_NUMBERS,
    .ignores_order = true,
    .state_size = sizeof(struct sample),
    .blobs = 1,
    .update = sample_update,
    .merge = sample_merge,
    .result = sample_result,
    .spill_items = sample_spill_items,
    .merge_items = sample_merge_items,
};

const struct aggregate aggregate_quantile = {
    .signature = {
        .name = "quantile",
        .synopsis = "quantile(x, q)",
        .help = "The quantile q of the values, for q from 0 to 1. It is exact, and interpolates between the two nearest values.",
        .examples = { { "n100 | reduce p95 = quantile(A, 0.95)", "p95\n95.05\n" } },
        .least = 2,
        .most = 2,
    },
    .input = AGGREGATE_NUMBERS,
    .ignores_order = true,
    .state_size = sizeof(struct sample),
    .blobs = 1,
    .update = sample_update,
    .merge = sample_merge,
    .result = sample_result,
    .spill_items = sample_spill_items,
    .merge_items = sample_merge_items,
};
