/* The aggregates that pick one value, and keep its spelling: first, last, min, max and *_by. */
#include "algo/held_value.h"
#include "batch/rank.h"
#include "expr/aggregates/aggregate.h"

/* Each state here starts with the value that it would give. */
static bool pick_result(void *state, struct arena *arena, struct value *out, struct error *err)
{
    const struct held *pick = state;

    *out = value_nil();
    return pick->value.kind == VALUE_MISSING || held_copy(pick, arena, out) || error_memory(err);
}

static inline bool pick_row(const struct aggregate_rows *rows, size_t row, struct held *pick)
{
    if (rows->unspelled)
        rows->unspelled->rows[rows->unspelled->count++] = (uint32_t)row;
    return hold(pick, aggregate_value(rows, 0, row), rows->pool);
}

/* Of a group's rows that have the number that it holds, the one listed last is its pick. */
static bool spell_picks(const struct aggregate_rows *rows)
{
    struct unspelled *picks = rows->unspelled;
    struct batch batch = { rows->batch->arena, rows->batch->simd, rows->batch->count,
                           .columns = &picks->column, .width = 1 };
    size_t count = 0;

    for (size_t i = 0; i < picks->count; i++) {
        const struct held *pick = aggregate_state(rows, picks->rows[i]);

        picks->rows[count] = picks->rows[i];
        count += pick->value.integer == aggregate_value(rows, 0, picks->rows[i]).integer;
    }
    if (!count)
        return true;

    const struct value *values =
        batch_pick(&batch, picks->rows, count) ? batch_column(&batch, 0) : NULL;

    for (size_t i = 0; values && i < count; i++)
        if (!hold(aggregate_state(rows, picks->rows[i]), values[i], rows->pool))
            return false;
    return values;
}

#define PICKS                                                                                      \
    .merges_copies = true, .vector_types = VECTOR_NUMERIC | VECTOR_TEMPORAL, .spell = spell_picks

/* The value with the highest score. No score is 0. */
struct placed {
    struct held pick;
    uint64_t score;
};

static inline bool place(const struct aggregate_rows *rows, size_t row, uint64_t score)
{
    struct placed *placed = aggregate_state(rows, row);

    if (score < placed->score || value_is_nil(aggregate_value(rows, 0, row)))
        return true;
    placed->score = score;
    return pick_row(rows, row, &placed->pick);
}

static bool first_update(const struct aggregate_rows *rows, struct error *err)
{
    for (size_t i = rows->first; i < rows->end; i++)
        if (!place(rows, i, ~(rows->position + i)))
            return error_memory(err);
    return true;
}

/* Backwards, so that a group copies one value from a batch. */
static bool last_update(const struct aggregate_rows *rows, struct error *err)
{
    for (size_t i = rows->end; i-- > rows->first;)
        if (!place(rows, i, rows->position + i + 1))
            return error_memory(err);
    return true;
}

static bool placed_merge(void *into, void *from, UNUSED struct pool *pool)
{
    struct placed *ours = into, *theirs = from;

    if (theirs->score > ours->score)
        *ours = *theirs;
    return true;
}

static void first_shift(void *state, uint64_t distance)
{
    struct placed *placed = state;

    placed->score -= placed->score ? distance : 0;
}

static void last_shift(void *state, uint64_t distance)
{
    struct placed *placed = state;

    placed->score += placed->score ? distance : 0;
}

const struct aggregate aggregate_first = {
    .signature = {
        .name = "first",
        .synopsis = "first(x)",
        .help = "The first value that is not nil, in input order.",
        .examples = { { "ib ic ia | reduce first(A)", "first_A\nb\n" } },
        .least = 1,
        .most = 1,
    },
    PICKS,
    .state_size = sizeof(struct placed),
    .blobs = 1,
    .update = first_update,
    .shift = first_shift,
    .merge = placed_merge,
    .result = pick_result,
};

const struct aggregate aggregate_last = {
    .signature = {
        .name = "last",
        .synopsis = "last(x)",
        .help = "The last value that is not nil, in input order.",
        .examples = { { "ib ic ia | reduce last(A)", "last_A\na\n" } },
        .least = 1,
        .most = 1,
    },
    PICKS,
    .state_size = sizeof(struct placed),
    .blobs = 1,
    .update = last_update,
    .shift = last_shift,
    .merge = placed_merge,
    .result = pick_result,
};

/* The value that is furthest in some direction, as < has it; of equal ones, the first. */
struct extreme {
    struct held best;
    uint64_t score; /* higher is further, and only equal ones need a closer look; 0 if none */
    uint64_t position : AGGREGATE_POSITION_BITS;
    uint64_t seen : 4;
};

/* A marker that no column has settled is text among text, but nil beside numbers. */
enum {
    SEEN_NUMBER = 1,
    SEEN_TEXT = 2,
    SEEN_MARKER = 4,
    SEEN_LENIENT = 8,
    SEEN_BOTH = SEEN_NUMBER | SEEN_TEXT
};

struct extreme_by {
    struct held pick;
    struct extreme by;
};

enum direction { LEAST = -1, GREATEST = 1 };

/* The last bit of a greater score is clear if no other value has that score. */
static inline uint64_t greater_score(const struct value *values, size_t row, struct rank rank)
{
    uint64_t key = rank.key;

    if (rank.class == RANK_TEXT) {
        key = __builtin_bswap64(load_u64(values[row].bytes));
        key &= values[row].len < 8 ? ~(UINT64_MAX >> 8 * values[row].len) : UINT64_MAX;
        key /= 2; /* so that no score is 0 in either direction */
    }

    bool is_shared = key % 8 | rank.rest | rank.inexact | (rank.class == RANK_TEXT);

    return (uint64_t)(rank.class + 1) << 62 | key >> 3 << 1 | is_shared;
}

/* How far a value lies beyond one of the same score. */
static int lead_over(const struct extreme *extreme, struct value value, enum direction direction)
{
    struct value best = held_value(&extreme->best);

    if (extreme->seen & SEEN_NUMBER)
        return direction * value_order(value, best);
    return direction * str_compare(value_str(value), value_str(best));
}

static bool error_mixed(struct error *err)
{
    return error_hint(err, "num(x) ignores the text, and str(x) compares all of it as text");
}

/* Note a kind of value that is new to the state. False if it cannot be compared with the others. */
static bool admit(struct extreme *extreme, unsigned kind, const struct aggregate_rows *rows,
                  size_t row, bool by, struct error *err)
{
    if (extreme->seen == SEEN_MARKER && kind == SEEN_NUMBER)
        extreme->score = 0;
    extreme->seen |= kind | (rows->lenient && kind != SEEN_MARKER ? SEEN_LENIENT : 0);
    if ((extreme->seen & SEEN_BOTH) != SEEN_BOTH || rows->lenient)
        return true;
    error_value(err, rows->batch, row, rows->names[by], aggregate_value(rows, by, row),
                kind == SEEN_TEXT ? "which is text among numbers or times"
                                  : "which is a number or a time among text");
    return error_mixed(err);
}

static inline unsigned kind_seen(const struct value *values, size_t row, struct rank rank)
{
    if (rank.class != RANK_TEXT)
        return SEEN_NUMBER;
    return values[row].len <= 4 && text_is_marker(value_str(values[row])) ? SEEN_MARKER : SEEN_TEXT;
}

static const struct rank *rank_values(const struct aggregate_rows *rows, bool by)
{
    const struct value *values = rows->values[by] + rows->first;
    size_t count = rows->end - rows->first;
    struct rank *ranks = ARENA_ARRAY(rows->batch->arena, struct rank, count);

    if (ranks && !rows->as_text)
        values_rank(values, count, ranks);
    for (size_t i = 0; ranks && rows->as_text && i < count; i++)
        ranks[i] = (struct rank){ .class = value_is_nil(values[i]) ? RANK_NIL : RANK_TEXT };
    return ranks;
}

static ALWAYS_INLINE struct rank rank_in_vector(const struct vector *vector, enum vector_type type,
                                                size_t row)
{
    struct number n = vector_number(vector, type, row);

    return n.kind == NUMBER_NONE ? (struct rank){ .class = RANK_NIL } : rank_of_number(n);
}

static size_t furthest_integer(const struct aggregate_rows *rows, enum direction direction)
{
    const int64_t *integers = rows->vectors->integers;
    size_t row = rows->first;
    struct range range =
        rows->batch->simd->range((const uint64_t *)integers + row, rows->end - row);
    int64_t furthest = direction == GREATEST ? range.most : range.least;

    while (integers[row] != furthest)
        row++;
    return row;
}

/* A NaN, which is nil, is never further. */
static ALWAYS_INLINE size_t furthest_real(const struct aggregate_rows *rows,
                                          enum direction direction)
{
    const double *reals = rows->vectors->reals;
    size_t row = rows->first, end = rows->end;

    while (row + 1 < end && isnan(reals[row]))
        row++;
    for (size_t next = row + 1; next < end; next++)
        if (UNLIKELY(direction == GREATEST ? reals[next] > reals[row] : reals[next] < reals[row]))
            row = next;
    return row;
}

/* Of typed numbers that all go to one state, only the first of the furthest need be looked at. */
static ALWAYS_INLINE void narrow_to_furthest(struct aggregate_rows *rows, enum direction direction)
{
    enum vector_type type = rows->values[0] ? 0 : rows->vectors->type;

    if (!type || type == VECTOR_NUMBER || rows->groups || rows->vectors->validity ||
        rows->end - rows->first < 2)
        return;
    rows->first =
        type == VECTOR_DOUBLE ? furthest_real(rows, direction) : furthest_integer(rows, direction);
    rows->end = rows->first + 1;
}

/* The type is that of the vector that is compared, or 0 where values are. */
static ALWAYS_INLINE bool extreme_rows(const struct aggregate_rows *given, enum vector_type type,
                                       enum direction direction, bool by, struct error *err)
{
    const struct aggregate_rows rows = *given;
    const struct value *values = rows.values[by];
    const struct rank *ranks = values ? rank_values(given, by) : NULL;

    if (!type && !ranks)
        return error_memory(err);
    for (size_t i = rows.first; i < rows.end; i++) {
        struct rank rank =
            type ? rank_in_vector(&rows.vectors[by], type, i) : ranks[i - rows.first];
        void *state = aggregate_state(&rows, i);
        struct extreme *extreme = by ? &((struct extreme_by *)state)->by : state;

        if (UNLIKELY(rank.unclear) && !rows.lenient)
            return error_not_number(err, rows.batch, i, rows.names[by], values[i]);
        if (rank.class == RANK_NIL || (by && value_is_nil(aggregate_value(&rows, 0, i))))
            continue;

        uint64_t greater = greater_score(values, i, rank);
        uint64_t score = direction == GREATEST ? greater : ~greater;
        unsigned kind = kind_seen(values, i, rank);

        if (UNLIKELY(!(extreme->seen & kind)) && !admit(extreme, kind, given, i, by, err))
            return false;
        if (LIKELY(score - !(greater & 1) < extreme->score) ||
            (kind == SEEN_MARKER && extreme->seen & SEEN_NUMBER) ||
            (score == extreme->score &&
             lead_over(extreme, aggregate_value(given, by, i), direction) <= 0))
            continue;
        extreme->score = score;
        extreme->position = rows.position + i;
        if (!pick_row(given, i, state) ||
            (by && !hold(&extreme->best, aggregate_value(given, by, i), rows.pool)))
            return error_memory(err);
    }
    return true;
}

static ALWAYS_INLINE bool extreme_update(const struct aggregate_rows *given,
                                         enum direction direction, bool by, struct error *err)
{
    struct aggregate_rows rows = *given;
    enum vector_type type = rows.values[by] ? 0 : rows.vectors[by].type;

    if (!by)
        narrow_to_furthest(&rows, direction);
    if (type == VECTOR_INTEGER)
        return extreme_rows(&rows, VECTOR_INTEGER, direction, by, err);
    if (type == VECTOR_DOUBLE)
        return extreme_rows(&rows, VECTOR_DOUBLE, direction, by, err);
    return extreme_rows(&rows, type, direction, by, err);
}

/* Whether theirs is to replace ours. Each is left having seen what both have. */
static bool beats(struct extreme *theirs, struct extreme *ours, enum direction direction)
{
    unsigned seen = theirs->seen | ours->seen;

    if (seen & SEEN_NUMBER && theirs->seen == SEEN_MARKER)
        theirs->score = 0;
    if (seen & SEEN_NUMBER && ours->seen == SEEN_MARKER)
        ours->score = 0;
    theirs->seen = ours->seen = seen;
    if (theirs->score != ours->score || !theirs->score)
        return theirs->score > ours->score;

    int lead = lead_over(ours, held_value(&theirs->best), direction);

    return lead ? lead > 0 : theirs->position < ours->position;
}

/* Numbers and text may first meet when states are merged. */
static bool check_unmixed(const struct extreme *extreme, struct error *err)
{
    if ((extreme->seen & SEEN_BOTH) != SEEN_BOTH || extreme->seen & SEEN_LENIENT)
        return true;
    return error_failed(err, "cannot take the min or max of text mixed with numbers or times") ||
           error_mixed(err);
}

static bool extreme_result(void *state, struct arena *arena, struct value *out, struct error *err)
{
    return check_unmixed(state, err) && pick_result(state, arena, out, err);
}

static bool extreme_by_result(void *state, struct arena *arena, struct value *out,
                              struct error *err)
{
    return check_unmixed(&((struct extreme_by *)state)->by, err) &&
           pick_result(state, arena, out, err);
}

static bool min_update(const struct aggregate_rows *rows, struct error *err)
{
    return extreme_update(rows, LEAST, false, err);
}

static bool max_update(const struct aggregate_rows *rows, struct error *err)
{
    return extreme_update(rows, GREATEST, false, err);
}

static bool min_by_update(const struct aggregate_rows *rows, struct error *err)
{
    return extreme_update(rows, LEAST, true, err);
}

static bool max_by_update(const struct aggregate_rows *rows, struct error *err)
{
    return extreme_update(rows, GREATEST, true, err);
}

static bool min_merge(void *into, void *from, UNUSED struct pool *pool)
{
    if (beats(from, into, LEAST))
        memcpy(into, from, sizeof(struct extreme));
    return true;
}

static bool max_merge(void *into, void *from, UNUSED struct pool *pool)
{
    if (beats(from, into, GREATEST))
        memcpy(into, from, sizeof(struct extreme));
    return true;
}

static bool min_by_merge(void *into, void *from, UNUSED struct pool *pool)
{
    struct extreme_by *ours = into, *theirs = from;

    if (beats(&theirs->by, &ours->by, LEAST))
        *ours = *theirs;
    return true;
}

static bool max_by_merge(void *into, void *from, UNUSED struct pool *pool)
{
    struct extreme_by *ours = into, *theirs = from;

    if (beats(&theirs->by, &ours->by, GREATEST))
        *ours = *theirs;
    return true;
}

static void extreme_shift(void *state, uint64_t distance)
{
    ((struct extreme *)state)->position += distance;
}

static void extreme_by_shift(void *state, uint64_t distance)
{
    extreme_shift(&((struct extreme_by *)state)->by, distance);
}

const struct aggregate aggregate_min = {
    .signature = {
        .name = "min",
        .synopsis = "min(x)",
        .help = "The smallest value by <, with its original text. Mixing text with numbers or times is an error.",
        .examples = { { "i10 i9.50 iNA | reduce min(A)", "min_A\n9.50\n" } },
        .least = 1,
        .most = 1,
    },
    PICKS,
    .state_size = sizeof(struct extreme),
    .blobs = 1,
    .update = min_update,
    .shift = extreme_shift,
    .merge = min_merge,
    .result = extreme_result,
};

const struct aggregate aggregate_max = {
    .signature = {
        .name = "max",
        .synopsis = "max(x)",
        .help = "The largest value by <, with its original text. Mixing text with numbers or times is an error.",
        .examples = { { "i10 i9.50 | reduce max(A)", "max_A\n10\n" } },
        .least = 1,
        .most = 1,
    },
    PICKS,
    .state_size = sizeof(struct extreme),
    .blobs = 1,
    .update = max_update,
    .shift = extreme_shift,
    .merge = max_merge,
    .result = extreme_result,
};

const struct aggregate aggregate_min_by = {
    .signature = {
        .name = "min_by",
        .synopsis = "min_by(x, by)",
        .help = "x from the first row where `by` is smallest. Rows where either is nil are skipped.",
        .examples = { { "i[tea 3] i[salt 1] | reduce cheapest = min_by(A, B)", "cheapest\nsalt\n" } },
        .least = 2,
        .most = 2,
    },
    PICKS,
    .state_size = sizeof(struct extreme_by),
    .blobs = 2,
    .blob_stride = sizeof(struct held),
    .update = min_by_update,
    .shift = extreme_by_shift,
    .merge = min_by_merge,
    .result = extreme_by_result,
};

const struct aggregate aggregate_max_by = {
    .signature = {
        .name = "max_by",
        .synopsis = "max_by(x, by)",
        .help = "x from the first row where `by` is largest. Rows where either is nil are skipped.",
        .examples = { { "i[tea 3] i[salt 1] | reduce dearest = max_by(A, B)", "dearest\ntea\n" } },
        .least = 2,
        .most = 2,
    },
    PICKS,
    .state_size = sizeof(struct extreme_by),
    .blobs = 2,
    .blob_stride = sizeof(struct held),
    .update = max_by_update,
    .shift = extreme_by_shift,
    .merge = max_by_merge,
    .result = extreme_by_result,
};
