/*
 * Sliding-window aggregation. Each key has a ring buffer with an entry for each row of its frame.
 * What an entry holds depends on the best of three methods that the aggregate allows:
 *
 *   subtract on evict   the row's numbers, which are taken out of an exact sum as the row leaves
 *   two stacks          the state of that row alone, and of all from it to the end of the older
 *                       stack; one more state covers the newer stack
 *   refold              the row's values, all of which are folded again for each result
 *
 * The first two cost the same for any width, amortized. Each gives just what the aggregate would
 * give of the frame's rows alone.
 */
#include "exec/window/moving.h"

#include "algo/held_value.h"

#include <math.h>

enum { AHEAD = 8 }; /* rows, for each step of a prefetch */

enum method { SUBTRACT, TWO_STACKS, REFOLD };

/* A sum remembers what kinds of number it has had, even once they are taken out. */
enum trace { TRACE_INTEGER, TRACE_DECIMAL, TRACE_OTHER, TRACES, NO_TRACE = TRACES };

struct frame {
    struct blob ring;
    size_t capacity, head, count;
    union {
        uint32_t traces[TRACES]; /* by SUBTRACT: how many entries would leave each */
        size_t older;            /* by TWO_STACKS: how many entries the older stack has */
    };
    char state[]; /* of all the entries; by TWO_STACKS, of the newer stack */
};

/* One batch's work. An entry is its time, if the frame is a span, and then its payload. */
struct slider {
    const struct window *window;
    const struct aggregate *aggregate;
    size_t arity, state_size, time_size, entry_size;
    struct aggregate_rows rows;
    char *scratch;       /* two states */
    struct pool refolds; /* of the state that REFOLD makes, and of its arguments */
    struct error *err;
};

static size_t aligned_size(const struct aggregate *aggregate)
{
    return (aggregate->state_size + 7) / 8 * 8;
}

size_t moving_state_size(const struct aggregate *aggregate)
{
    return sizeof(struct frame) + aligned_size(aggregate);
}

/* Empty a state, but let it keep the memory of its blobs. */
static void clear_state(const struct aggregate *aggregate, char *state)
{
    size_t cleared = 0;

    for (size_t i = 0; i < aggregate->blobs; i++) {
        size_t offset = i * aggregate->blob_stride;
        struct blob *blob = (struct blob *)(state + offset);

        if (blob_is_absent(*blob))
            continue;
        memset(state + cleared, 0, offset - cleared);
        blob->len = 0;
        cleared = offset + sizeof(struct blob);
    }
    memset(state + cleared, 0, aggregate->state_size - cleared);
}

/* The ring */

static inline char *entry_at(const struct slider *slider, const struct frame *frame, size_t nth)
{
    size_t slot = frame->head + nth;

    return frame->ring.bytes +
           (slot < frame->capacity ? slot : slot - frame->capacity) * slider->entry_size;
}

static inline void *payload_at(const struct slider *slider, const struct frame *frame, size_t nth)
{
    return entry_at(slider, frame, nth) + slider->time_size;
}

/* Open a gap of zeroed entries between the newest and the oldest of a full ring. */
static bool grow_ring(const struct slider *slider, struct frame *frame)
{
    size_t more = max_size(frame->capacity, 2), size = slider->entry_size;

    if (!slider->time_size)
        more = min_size(more, slider->window->distance - frame->capacity);
    if (!blob_extend(&frame->ring, more * size, slider->rows.pool))
        return error_memory(slider->err);

    size_t gap = frame->head ? frame->head : frame->capacity;
    char *start = frame->ring.bytes + gap * size;

    memmove(start + more * size, start, (frame->capacity - gap) * size);
    memset(start, 0, more * size);
    frame->head += frame->head ? more : 0;
    frame->capacity += more;
    return true;
}

static inline void drop_oldest(struct frame *frame)
{
    frame->head = frame->head + 1 < frame->capacity ? frame->head + 1 : 0;
    frame->count--;
}

/* Subtract on evict */

static inline enum trace trace_of(struct number n)
{
    if (n.kind <= NUMBER_INT)
        return n.kind == NUMBER_INT ? TRACE_INTEGER : NO_TRACE;
    return n.kind == NUMBER_DECIMAL ? TRACE_DECIMAL : TRACE_OTHER;
}

/* These have no negative, or their squares may be infinite. */
static inline bool is_extreme(struct number n)
{
    return n.kind != NUMBER_NONE &&
           (number_is_exact(n) ? n.integer == INT64_MIN : !(fabs(n.real) < 0x1p500));
}

static bool sum_again(struct slider *slider, struct frame *frame)
{
    clear_state(slider->aggregate, frame->state);
    for (size_t i = 0; i < frame->count; i++)
        if (!slider->aggregate->slide(frame->state, payload_at(slider, frame, i), false,
                                      slider->rows.pool))
            return error_memory(slider->err);
    return true;
}

/* The last term with a trace must cross the whole frame first, so summing again is amortized. */
static ALWAYS_INLINE bool subtract_evict(struct slider *slider, struct frame *frame)
{
    const struct number *terms = payload_at(slider, frame, 0);
    enum trace trace = trace_of(terms[0]);

    drop_oldest(frame);
    if (UNLIKELY((trace != NO_TRACE && !--frame->traces[trace]) || is_extreme(terms[0]) ||
                 (slider->arity > 1 && is_extreme(terms[1]))))
        return sum_again(slider, frame);
    return slider->aggregate->slide(frame->state, terms, true, slider->rows.pool) ||
           error_memory(slider->err);
}

static ALWAYS_INLINE bool subtract_insert(struct slider *slider, struct frame *frame, size_t row,
                                          struct number *terms)
{
    const struct aggregate_rows *rows = &slider->rows;
    struct number first = vector_number(&rows->vectors[0], rows->vectors[0].type, row);

    terms[0] = first;
    if (slider->arity > 1)
        terms[1] = vector_number(&rows->vectors[1], rows->vectors[1].type, row);
    if (trace_of(first) != NO_TRACE)
        frame->traces[trace_of(first)]++;
    return slider->aggregate->slide(frame->state, terms, false, rows->pool) ||
           error_memory(slider->err);
}

/* Two stacks. Only the state of a single row owns its blobs, and the others share them. */

static void merge_copy(struct slider *slider, void *into, const void *from)
{
    slider->aggregate->merge(into, memcpy(slider->scratch, from, slider->state_size), NULL);
}

static char *suffix_at(const struct slider *slider, const struct frame *frame, size_t nth)
{
    return (char *)payload_at(slider, frame, nth) + slider->state_size;
}

static void stacks_evict(struct slider *slider, struct frame *frame)
{
    if (!frame->older) {
        for (size_t i = frame->count; i--;) {
            memcpy(suffix_at(slider, frame, i), payload_at(slider, frame, i), slider->state_size);
            if (i + 1 < frame->count)
                merge_copy(slider, suffix_at(slider, frame, i), suffix_at(slider, frame, i + 1));
        }
        memset(frame->state, 0, slider->state_size);
        frame->older = frame->count;
    }
    frame->older--;
    drop_oldest(frame);
}

static bool stacks_insert(struct slider *slider, struct frame *frame, size_t row, char *alone)
{
    clear_state(slider->aggregate, alone);
    slider->rows.states = alone;
    slider->rows.first = row;
    slider->rows.end = row + 1;
    if (!slider->aggregate->update(&slider->rows, slider->err))
        return false;
    merge_copy(slider, frame->state, alone);
    return true;
}

static void *stacks_total(struct slider *slider, struct frame *frame)
{
    char *total = slider->scratch + slider->state_size;

    if (!frame->older)
        return frame->state;
    merge_copy(slider, memcpy(total, suffix_at(slider, frame, 0), slider->state_size),
               frame->state);
    return total;
}

/* Refold. Each aggregate that needs it reads one column. */

static bool refold_insert(struct slider *slider, size_t row, struct held *held)
{
    return hold(held, aggregate_value(&slider->rows, 0, row), slider->rows.pool) ||
           error_memory(slider->err);
}

static void *refold_total(struct slider *slider, const struct frame *frame)
{
    pool_reset(&slider->refolds);

    struct batch batch = { &slider->refolds.arena, slider->rows.batch->simd, frame->count };
    struct value *values = ARENA_ARRAY(batch.arena, struct value, frame->count);
    struct number *numbers = ARENA_ARRAY(batch.arena, struct number, frame->count);
    struct aggregate_rows rows = slider->rows;

    if (!values || !numbers) {
        error_memory(slider->err);
        return NULL;
    }
    for (size_t i = 0; i < frame->count; i++) {
        values[i] = held_value(payload_at(slider, frame, i));
        numbers[i] = value_has_text(values[i]) ? (struct number){ 0 } : value_computed(values[i]);
    }
    rows.batch = &batch;
    rows.end = frame->count;
    rows.values[0] = values;
    rows.vectors[0] = vector_of_numbers(numbers);
    rows.states = memset(slider->scratch, 0, slider->state_size);
    rows.pool = &slider->refolds;
    return slider->aggregate->update(&rows, slider->err) ? rows.states : NULL;
}

/* Spans */

/* The sign of later − earlier − span. */
static inline int compare_gap(struct number later, struct number earlier, struct number span)
{
    if (!number_is_exact(later) || !number_is_exact(earlier) || !number_is_exact(span)) {
        double gap = number_real(later) - number_real(earlier);

        return (gap > number_real(span)) - (gap < number_real(span));
    }

    unsigned scale = (unsigned)max_size(max_size(later.scale, earlier.scale), span.scale);
    __int128 excess = digits_at_scale(later, scale) - digits_at_scale(earlier, scale) -
                      digits_at_scale(span, scale);

    return (excess > 0) - (excess < 0);
}

static inline struct number time_at(const struct slider *slider, const struct frame *frame,
                                    size_t nth)
{
    return *(const struct number *)entry_at(slider, frame, nth);
}

static bool check_rising(const struct slider *slider, const struct frame *frame, size_t row,
                         struct number time)
{
    const struct number none = { NUMBER_INT };
    struct str name = expr_text(slider->window->call->time);

    if (!frame->count || compare_gap(time, time_at(slider, frame, frame->count - 1), none) >= 0)
        return true;
    error_value(slider->err, slider->rows.batch, row, name, value_of_number(time),
                "which is less than the one before it");
    return error_hint(slider->err, "moving needs ascending values: sort %.*s first", STR_ARG(name));
}

/* Sliding */

static inline bool oldest_is_out(const struct slider *slider, const struct frame *frame,
                                 const struct number *time)
{
    if (!time)
        return frame->count == slider->window->distance;
    return frame->count && compare_gap(*time, time_at(slider, frame, 0), slider->window->span) >= 0;
}

/* Give the state of the frame that ends in the row; or NULL, with the error set. */
static ALWAYS_INLINE void *slide(struct slider *slider, enum method method, struct frame *frame,
                                 size_t row, const struct number *time)
{
    if (time && !check_rising(slider, frame, row, *time))
        return NULL;
    while (oldest_is_out(slider, frame, time)) {
        if (method == TWO_STACKS)
            stacks_evict(slider, frame);
        else if (method == REFOLD)
            drop_oldest(frame);
        else if (!subtract_evict(slider, frame))
            return NULL;
    }
    if (UNLIKELY(frame->count == frame->capacity) && !grow_ring(slider, frame))
        return NULL;
    if (time)
        *(struct number *)entry_at(slider, frame, frame->count) = *time;

    void *payload = payload_at(slider, frame, frame->count++);

    if (method == SUBTRACT)
        return subtract_insert(slider, frame, row, payload) ? frame->state : NULL;
    if (method == TWO_STACKS)
        return stacks_insert(slider, frame, row, payload) ? stacks_total(slider, frame) : NULL;
    return refold_insert(slider, row, payload) ? refold_total(slider, frame) : NULL;
}

/* Fetch the frame of a later row, and the ends of the ring of a nearer one. */
static ALWAYS_INLINE void prefetch_frames(const struct slider *slider,
                                          const struct aggregate_rows *rows, size_t row)
{
    const char *later = aggregate_state(rows, row + 2 * AHEAD);
    const struct frame *soon = aggregate_state(rows, row + AHEAD);

    __builtin_prefetch(later);
    __builtin_prefetch(later + sizeof *soon + slider->state_size - 1);
    if (!soon->count)
        return;
    __builtin_prefetch(entry_at(slider, soon, 0));
    __builtin_prefetch(entry_at(slider, soon, soon->count));
}

static ALWAYS_INLINE bool slide_rows(struct slider *slider, enum method method,
                                     const struct aggregate_rows *rows, const struct number *times,
                                     struct context *context, struct value *results)
{
    struct batch *batch = rows->batch;

    for (size_t row = 0; row < batch->count; row++) {
        if (rows->groups && row + 2 * AHEAD < batch->count)
            prefetch_frames(slider, rows, row);
        if (times && times[row].kind == NUMBER_NONE) {
            results[row] = value_nil();
            continue;
        }
        if (method == REFOLD && !context_check(context, slider->err))
            return false;

        void *state =
            slide(slider, method, aggregate_state(rows, row), row, times ? &times[row] : NULL);

        if (!state)
            return false;
        if (!aggregate_snapshot(slider->aggregate, state, batch->arena, &results[row], slider->err))
            return error_blame_row(slider->err, batch, row);
    }
    return true;
}

bool moving_advance(const struct window *window, const struct aggregate_rows *rows,
                    const struct number *times, struct context *context, struct value *results,
                    struct error *err)
{
    const struct aggregate *aggregate = window->aggregate;
    struct slider slider = {
        .window = window,
        .aggregate = aggregate,
        .arity = aggregate->input == AGGREGATE_PAIRS ? 2 : 1,
        .state_size = aligned_size(aggregate),
        .time_size = times ? sizeof *times : 0,
        .rows = *rows,
        .scratch = ARENA_ARRAY(rows->batch->arena, char, 2 * aligned_size(aggregate)),
        .err = err,
    };

    if (!slider.scratch)
        return error_memory(err);
    slider.rows.groups = NULL;
    if (aggregate->slide) {
        slider.entry_size = slider.time_size + slider.arity * sizeof(struct number);
        return slide_rows(&slider, SUBTRACT, rows, times, context, results);
    }
    if (aggregate->merges_copies) {
        slider.entry_size = slider.time_size + 2 * slider.state_size;
        return slide_rows(&slider, TWO_STACKS, rows, times, context, results);
    }
    slider.entry_size = slider.time_size + sizeof(struct held);

    bool ok = slide_rows(&slider, REFOLD, rows, times, context, results);

    pool_release(&slider.refolds);
    return ok;
}
