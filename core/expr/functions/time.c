/* Functions of times. Each reads its first argument as time(x) would, a column at a time. */
#include "expr/functions/time.h"

#include "base/calendar/iso_print.h"
#include "base/calendar/zone.h"
#include "batch/derived.h"
#include "expr/row.h"

#include <math.h>

bool eval_not_time(struct eval *eval, const struct expr *expr, size_t row, struct value value)
{
    error_not_time(eval->error, eval->batch, row, expr_text(expr), value);
    eval->error->at = expr->at;
    return false;
}

/* The time in a row that is not nil. It may lie outside the calendar. */
static ALWAYS_INLINE struct instant vector_instant(const struct vector *vector, size_t row)
{
    uint32_t fraction;
    int64_t seconds = split_ticks(vector->integers[row], vector->scale, &fraction);
    uint32_t tick = (uint32_t)integer_powers_of_ten[TIME_SCALE_MAX - vector->scale];

    return (struct instant){ seconds, fraction * tick,
                             TIME_ISO | (vector->type == VECTOR_DATE ? TIME_DATE : 0) |
                                 (vector->type == VECTOR_TIME ? TIME_ZONED : 0) };
}

/* An argument that has been evaluated: a vector of times, or else values. */
struct times {
    const struct expr *expr;
    struct vector vector;
    const struct value *values;
};

static bool times_load(struct eval *eval, const struct expr *expr, struct times *times)
{
    times->expr = expr;
    return expr_read(eval, expr, VECTOR_TEMPORAL, &times->vector, &times->values);
}

/* Each row as value_as_time has it; or NULL, with the error set. */
static const struct instant *times_instants(struct eval *eval, const struct times *times)
{
    struct instant *instants = EVAL_COLUMN(eval, struct instant);
    const struct vector vector = times->vector;
    size_t count = eval->batch->count, row = 0;

    if (!instants)
        return NULL;
    if (times->values)
        row = values_as_times(times->values, count, instants);
    for (; !times->values && row < count; row++) {
        instants[row] = vector_is_valid(&vector, row) ? vector_instant(&vector, row)
                                                      : (struct instant){ .form = TIME_NIL };
        if (!is_in_calendar(instants[row].seconds))
            break;
    }
    if (row == count)
        return instants;
    eval_not_time(eval, times->expr, row,
                  times->values ? times->values[row]
                                : value_of_number(vector_number(&vector, vector.type, row)));
    return NULL;
}

/* Zones */

struct named_zone {
    struct str name;
    const struct zone *zone;
};

/* One call's way through a batch. */
struct walk {
    struct eval *eval;
    const struct expr *expr;
    size_t row;

    const struct zone *zone;   /* of the row; NULL for UTC */
    struct zone_period period; /* the last that was looked up, in which the next time often lies */
    const struct value *names; /* of each row's zone, where that is no literal */
    struct named_zone *loaded;
    size_t loaded_count;

    const struct value *months;   /* to add */
    const struct time_unit *unit; /* of a bucket, if it has one */
    struct instant span;          /* or else its length */
};

static bool walk_reject(const struct walk *walk, size_t nth, struct value value, const char *fault)
{
    return eval_reject(walk->eval, walk->expr->args[nth], walk->row, value, fault);
}

/* A zone that data names is loaded once for each batch. */
static const struct zone *zone_named(struct walk *walk, struct str name)
{
    struct batch *batch = walk->eval->batch;

    for (size_t i = 0; i < walk->loaded_count; i++)
        if (str_equal(walk->loaded[i].name, name))
            return walk->loaded[i].zone;

    const struct zone *zone = zone_load(batch->arena, name, walk->eval->error);

    if (!zone) {
        error_blame_row(walk->eval->error, batch, walk->row);
        return NULL;
    }
    walk->loaded = arena_grow(batch->arena, walk->loaded, walk->loaded_count, sizeof *walk->loaded);
    if (!eval_checked(walk->eval, walk->loaded))
        return NULL;
    walk->loaded[walk->loaded_count++] = (struct named_zone){ name, zone };
    return zone;
}

/* A zone is the last argument that a function may take. */
static const struct expr *zone_argument(const struct expr *expr)
{
    return expr->arg_count == expr->function->signature.most ? expr->args[expr->arg_count - 1]
                                                             : NULL;
}

static bool prepare_zone(struct expr_scope *scope, struct expr *expr, struct error *err)
{
    const struct expr *zone = zone_argument(expr);
    struct str name;

    if (!zone || !expr_is_string(zone, &name))
        return true;
    expr->prepared = zone_load(scope->arena, name, err);
    if (expr->prepared)
        return true;
    err->kind = ERROR_SPELL;
    err->at = zone->at;
    return false;
}

static bool walk_start(struct walk *walk, struct eval *eval, const struct expr *expr)
{
    *walk = (struct walk){ eval, expr, .zone = expr->prepared, .period.offset = OFFSET_UTC };
    if (walk->zone || !expr->function->prepare || !zone_argument(expr))
        return true;
    walk->names = expr_texts(eval, zone_argument(expr));
    return walk->names;
}

/* Take the zone of the row. Where that is nil, so is the time. */
static bool walk_enter_zone(struct walk *walk, struct instant *t)
{
    struct value name = walk->names[walk->row];

    if (value_is_nil(name)) {
        t->form = TIME_NIL;
        return true;
    }
    walk->period.end = walk->period.start;
    walk->zone = zone_named(walk, value_str(name));
    return walk->zone;
}

/*
 * What the zone's clocks show at a time, as if in UTC. This leaves the period at that time. A date
 * is the same day in every zone, so it first becomes the start of that day there.
 */
static inline int64_t walk_local(struct walk *walk, struct instant *t)
{
    if (!walk->zone)
        return t->seconds;
    if (t->form & TIME_DATE)
        t->seconds = zone_instant_of(walk->zone, t->seconds);
    if (t->seconds < walk->period.start || t->seconds >= walk->period.end)
        walk->period = zone_period_at(walk->zone, t->seconds);
    return t->seconds + walk->period.offset.seconds;
}

static bool reject_range(const struct walk *walk)
{
    struct eval *eval = walk->eval;

    error_set(eval->error, ERROR_FAILED, walk->expr->at, 0, "%.*s is outside the years 1 to 9999",
              STR_ARG(walk->expr->text));
    return error_blame_row(eval->error, eval->batch, walk->row);
}

static ALWAYS_INLINE bool give(const struct walk *walk, struct instant t, struct number *result)
{
    *result = number_of_instant(t);
    return LIKELY(is_in_calendar(t.seconds)) || reject_range(walk);
}

static ALWAYS_INLINE bool give_date(const struct walk *walk, int64_t days, struct number *result)
{
    return give(walk, (struct instant){ days * DAY, .form = TIME_DATE }, result);
}

static inline int64_t day_of(int64_t seconds)
{
    return floor_multiple(seconds, DAY) / DAY;
}

/* It is not called for nil. Gives false, with the error set, on failure. */
typedef bool time_step(struct walk *walk, struct instant t, struct number *result);

static ALWAYS_INLINE struct vector each_instant(struct walk *walk, const struct instant *times,
                                                time_step *step)
{
    struct number *results = times ? EVAL_COLUMN(walk->eval, struct number) : NULL;

    for (size_t i = 0, count = walk->eval->batch->count; results && i < count; i++) {
        struct instant t = times[i];

        walk->row = i;
        if (UNLIKELY(walk->names != NULL) && !walk_enter_zone(walk, &t))
            return vector_of_numbers(NULL);
        if (t.form & TIME_NIL)
            results[i] = (struct number){ NUMBER_NONE };
        else if (!step(walk, t, &results[i]))
            return vector_of_numbers(NULL);
    }
    return vector_of_numbers(results);
}

/*
 * Make a typed vector of one. False, which is no failure, unless all rows give results of one type.
 */
static ALWAYS_INLINE bool each_typed(struct walk *walk, const struct vector times, time_step *step,
                                     struct vector *out)
{
    size_t count = walk->eval->batch->count;
    int64_t *restrict words = ARENA_ARRAY(walk->eval->batch->arena, int64_t, count);
    struct number model = { NUMBER_NONE };

    for (size_t i = 0; words && i < count; i++) {
        struct instant t = vector_instant(&times, i);
        struct number result;

        words[i] = 0;
        if (!vector_is_valid(&times, i))
            continue;
        if (!is_in_calendar(t.seconds) || !step(walk, t, &result) || !result.kind)
            return false;
        words[i] = result.integer;
        if (LIKELY(share_type(result, model)))
            continue;
        if (model.kind)
            return false;
        model = result;
    }
    *out = (struct vector){ vector_of_number(&(struct number){ model.kind, model.scale }).type,
                            model.scale, .integers = words, .validity = times.validity };
    return out->type != VECTOR_NUMBER;
}

static ALWAYS_INLINE struct vector each_time(struct walk *walk, const struct times *times,
                                             time_step *step)
{
    struct vector typed;

    if (!times->values && !walk->names && each_typed(walk, times->vector, step, &typed))
        return typed;
    return each_instant(walk, times_instants(walk->eval, times), step);
}

#define TIME_FUNCTION(name)                                                                        \
    static struct vector name##_numbers(struct eval *eval, const struct expr *expr)                \
    {                                                                                              \
        struct walk walk;                                                                          \
        struct times times;                                                                        \
                                                                                                   \
        if (!walk_start(&walk, eval, expr) || !times_load(eval, expr->args[0], &times))            \
            return vector_of_numbers(NULL);                                                        \
        return each_time(&walk, &times, name##_step);                                              \
    }

/* time, date and epoch */

static bool read_by_format(struct walk *walk, struct value v, struct value format,
                           struct instant *t)
{
    struct number_text rooms[2];
    struct str name = { 0 };
    struct number n;

    if (value_is_nil(format))
        return value_as_time(v, t) == TIME_READ ||
               eval_not_time(walk->eval, walk->expr->args[0], walk->row, v);

    enum time_reading reading =
        time_read_as(value_text(v, &rooms[0]), value_text(format, &rooms[1]), t, &name);

    if (reading != TIME_READ) {
        *t = (struct instant){ .form = TIME_NIL };
        return value_number(v, &n) == READING_NIL ||
               walk_reject(walk, 0, v,
                           reading == TIME_IMPOSSIBLE
                               ? "which is not a time in that format: there is no such day or hour"
                               : "which is not a time in that format");
    }
    if (!name.len || t->form & TIME_ZONED)
        return true;

    const struct zone *zone = zone_named(walk, name);

    if (zone)
        *t = (struct instant){ zone_instant_of(zone, t->seconds), t->nanos, TIME_ZONED };
    return zone;
}

static const struct instant *instants_by_format(struct walk *walk)
{
    const struct value *values = expr_values(walk->eval, walk->expr->args[0]);
    const struct value *formats = values ? expr_values(walk->eval, walk->expr->args[1]) : NULL;
    struct instant *times = formats ? EVAL_COLUMN(walk->eval, struct instant) : NULL;

    for (; times && walk->row < walk->eval->batch->count; walk->row++)
        if (!read_by_format(walk, values[walk->row], formats[walk->row], &times[walk->row]))
            return NULL;
    return times;
}

static ALWAYS_INLINE bool instant_step(struct walk *walk, struct instant t, struct number *result)
{
    if (walk->zone && !(t.form & TIME_ZONED))
        t.seconds = zone_instant_of(walk->zone, t.seconds);
    t.form = TIME_ZONED;
    return give(walk, t, result);
}

TIME_FUNCTION(instant)

static struct vector time_numbers(struct eval *eval, const struct expr *expr)
{
    struct walk walk;

    if (expr->arg_count == 1)
        return instant_numbers(eval, expr);
    if (!walk_start(&walk, eval, expr))
        return vector_of_numbers(NULL);
    return each_instant(&walk, instants_by_format(&walk), instant_step);
}

static ALWAYS_INLINE bool date_step(struct walk *walk, struct instant t, struct number *result)
{
    return give_date(walk, day_of(walk_local(walk, &t)), result);
}

static ALWAYS_INLINE bool epoch_step(UNUSED struct walk *walk, struct instant t,
                                     struct number *result)
{
    *result = t.nanos ? number_of_fraction(t, NUMBER_DECIMAL)
                      : (struct number){ NUMBER_INT, .integer = t.seconds };
    return true;
}

TIME_FUNCTION(date)
TIME_FUNCTION(epoch)

/* A call of now becomes a literal. */
static bool prepare_now(struct expr_scope *scope, struct expr *expr, UNUSED struct error *err)
{
    scope->reads_clock = true;
    expr->function = &constant_function;
    expr->constant = value_of_number((struct number){ NUMBER_TIME, 6, .integer = scope->now });
    return true;
}

/* Parts */

/* Define a function whose result is a part of `local`, the seconds on the zone's clocks. */
#define PART_FUNCTION(name, part)                                                                  \
    static ALWAYS_INLINE bool name##_step(struct walk *walk, struct instant t,                     \
                                          struct number *result)                                   \
    {                                                                                              \
        int64_t local = walk_local(walk, &t);                                                      \
                                                                                                   \
        *result = (struct number){ NUMBER_INT, .integer = (part) };                                \
        return true;                                                                               \
    }                                                                                              \
    TIME_FUNCTION(name)

PART_FUNCTION(year, time_split(local).tm_year + 1900)
PART_FUNCTION(month, time_split(local).tm_mon + 1)
PART_FUNCTION(day, time_split(local).tm_mday)
PART_FUNCTION(hour, time_split(local).tm_hour)
PART_FUNCTION(minute, time_split(local).tm_min)
PART_FUNCTION(second, time_split(local).tm_sec)
PART_FUNCTION(weekday, weekday_of(day_of(local)))
PART_FUNCTION(week, iso_week_of(day_of(local)))

/* strftime */

struct printing {
    struct walk walk;
    const struct instant *times;
    const struct value *formats;
};

static bool strftime_row(struct row *row, struct printing *printing, struct value *result)
{
    struct walk *walk = &printing->walk;
    struct instant t = printing->times[walk->row];
    struct value format = printing->formats[walk->row];

    *result = value_nil();
    if (walk->names && !walk_enter_zone(walk, &t))
        return false;
    if (t.form & TIME_NIL || value_is_nil(format))
        return true;
    if (!row_reserve(row, time_print_size(value_str(format))))
        return false;
    walk_local(walk, &t);
    *result = row_written(row, time_print(row->next, t, &walk->period.offset, value_str(format)));
    return true;
}

static const struct value *strftime_values(struct eval *eval, const struct expr *expr)
{
    struct times times;

    if (!times_load(eval, expr->args[0], &times))
        return NULL;

    struct printing printing = { .times = times_instants(eval, &times) };
    struct row row = { .eval = eval, .expr = expr };

    if (!printing.times || !walk_start(&printing.walk, eval, expr))
        return NULL;
    printing.formats = expr_texts(eval, expr->args[1]);

    struct value *results = printing.formats ? EVAL_COLUMN(eval, struct value) : NULL;

    for (; results && row.index < eval->batch->count; row.index++) {
        printing.walk.row = row.index;
        if (!strftime_row(&row, &printing, &results[row.index]))
            return NULL;
    }
    return results;
}

/* add_months */

static ALWAYS_INLINE bool add_months_step(struct walk *walk, struct instant t,
                                          struct number *result)
{
    enum { MONTHS = 12 * 10000 };
    struct value given = walk->months[walk->row];
    struct number n;

    if (value_number(given, &n) > READING_NIL)
        return eval_not_number(walk->eval, walk->expr->args[1], walk->row, given);
    *result = n;
    if (!n.kind)
        return true;

    struct tm tm = time_split(t.seconds);
    double months = (tm.tm_year + 1900) * 12 + tm.tm_mon + number_real(n);

    if (months != floor(months))
        return walk_reject(walk, 1, given, "which is not a whole number");
    if (months < 12 || months >= MONTHS)
        return reject_range(walk);

    int year = (int)months / 12, month = (int)months % 12 + 1, last = days_in_month(year, month);
    int64_t days = days_since_epoch(year, month, tm.tm_mday < last ? tm.tm_mday : last);

    t.seconds += (days - day_of(t.seconds)) * DAY;
    return give(walk, t, result);
}

static struct vector add_months_numbers(struct eval *eval, const struct expr *expr)
{
    struct walk walk = { eval, expr, .months = expr_values(eval, expr->args[1]) };
    struct times times;

    if (!walk.months || !times_load(eval, expr->args[0], &times))
        return vector_of_numbers(NULL);
    return each_instant(&walk, times_instants(eval, &times), add_months_step);
}

/* bucket */

static const struct time_unit units[] = {
    { "second", 1 },
    { "minute", 60 },
    { "hour", 3600 },
    { "day", .days = 1 },
    { "week", .days = 7 },
    { "month", .months = 1 },
    { "quarter", .months = 3 },
    { "year", .months = 12 },
};

const struct time_unit *time_unit_named(struct str name)
{
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (str_is(name, units[i].name))
            return &units[i];
    return NULL;
}

static bool prepare_bucket(struct expr_scope *scope, struct expr *expr, struct error *err)
{
    struct str name;

    if (!expr_is_string(expr->args[1], &name) || time_unit_named(name))
        return prepare_zone(scope, expr, err);
    error_set(err, ERROR_SPELL, expr->args[1]->at, 0, "there is no unit %.*s", STR_ARG(name));
    return error_hint(err, "write \"day\", \"week\", \"month\", \"quarter\" or \"year\", or a "
                           "duration with no quotes, such as 5m");
}

static ALWAYS_INLINE bool days_step(struct walk *walk, struct instant t, struct number *result)
{
    int64_t days = day_of(walk_local(walk, &t));

    return give_date(walk, walk->unit->days == 1 ? days : days - weekday_of(days) + 1, result);
}

static ALWAYS_INLINE bool months_step(struct walk *walk, struct instant t, struct number *result)
{
    struct tm tm = time_split(walk_local(walk, &t));
    int month = tm.tm_mon - tm.tm_mon % walk->unit->months + 1;

    return give_date(walk, days_since_epoch(tm.tm_year + 1900, month, 1), result);
}

/* The instant of a local time that is not after the last one which walk_local gave. */
static int64_t span_start(const struct walk *walk, int64_t local)
{
    int64_t start = local - walk->period.offset.seconds;

    if (start >= walk->period.start)
        return start;
    start = zone_instant_of(walk->zone, local);
    return start < walk->period.start ? start : walk->period.start;
}

static ALWAYS_INLINE bool span_step(struct walk *walk, struct instant t, struct number *result)
{
    int64_t local = walk_local(walk, &t), span = walk->span.seconds;
    struct instant start = { 0 };

    if (LIKELY(!walk->span.nanos)) {
        int64_t origin = span % WEEK ? 0 : FIRST_MONDAY;

        start.seconds = floor_multiple(local - origin, span) + origin;
    } else {
        __int128 nanos = (__int128)local * NANOS + t.nanos;
        __int128 step = (__int128)span * NANOS + walk->span.nanos;

        nanos -= (nanos % step + step) % step;
        start.nanos = (uint32_t)((nanos % NANOS + NANOS) % NANOS);
        start.seconds = (int64_t)((nanos - start.nanos) / NANOS);
    }
    if (walk->zone)
        start.seconds = span_start(walk, start.seconds);
    return give(walk, start, result);
}

/* The greatest multiple of a positive step that is not above x. */
static inline struct number number_bucket(struct number x, struct number step)
{
    if (number_is_exact(x) && number_is_exact(step)) {
        unsigned scale = (unsigned)max_size(x.scale, step.scale);
        __int128 digits = (__int128)x.integer * integer_powers_of_ten[scale - x.scale];
        __int128 size = (__int128)step.integer * integer_powers_of_ten[scale - step.scale];
        bool is_short = digits == (int64_t)digits && size == (int64_t)size; /* and so faster */
        __int128 steps = is_short ? (int64_t)digits / (int64_t)size : digits / size;
        __int128 start = (steps - (steps * size > digits)) * step.integer;

        if (start == (int64_t)start)
            return (struct number){ step.kind, step.scale, .integer = (int64_t)start };
    }
    return (struct number){ NUMBER_REAL,
                            .real = floor(number_real(x) / number_real(step)) * number_real(step) };
}

static bool read_step(struct walk *walk, struct value given, struct number *step)
{
    if (value_number(given, step) > READING_NIL)
        return eval_not_number(walk->eval, walk->expr->args[1], walk->row, given);
    return !step->kind || (number_real(*step) > 0 && !number_is_time(*step)) ||
           walk_reject(walk, 1, given, "but a step must be a number above 0");
}

static bool take_span(struct walk *walk, struct number step)
{
    return (instant_of_number(step, &walk->span) && (walk->span.seconds || walk->span.nanos)) ||
           walk_reject(walk, 1, value_of_number(step), "which is not a duration");
}

/* Any row at all: its step may be its own, and it may be a number. With a zone, that is a time. */
static bool bucket_row(struct walk *walk, struct value v, struct value given, struct number *result)
{
    struct number step, x;
    struct instant t;

    *result = (struct number){ NUMBER_NONE };
    if (!read_step(walk, given, &step))
        return false;

    enum reading reading = value_number(v, &x);

    if (!step.kind || reading == READING_NIL)
        return true;
    if (reading == READING_NUMBER && !number_is_time(x) && !zone_argument(walk->expr)) {
        *result = number_bucket(x, step);
        return true;
    }
    if (value_as_time(v, &t) != TIME_READ)
        return (reading == READING_UNCLEAR ? eval_not_number : eval_not_time)(
            walk->eval, walk->expr->args[0], walk->row, v);
    if (!take_span(walk, step) || (walk->names && !walk_enter_zone(walk, &t)))
        return false;
    return t.form & TIME_NIL || span_step(walk, t, result);
}

/* Numbers, by a literal step above 0. */
static struct vector bucket_vector(struct walk *walk, const struct vector vector)
{
    const struct expr *step = walk->expr->args[1];
    struct number *results = EVAL_COLUMN(walk->eval, struct number);

    for (size_t i = 0, count = walk->eval->batch->count; results && i < count; i++) {
        struct number x = vector_number(&vector, vector.type, i);

        walk->row = i;
        if (LIKELY(x.kind && !number_is_time(x)))
            results[i] = number_bucket(x, step->number);
        else if (!bucket_row(walk, value_of_number(x), step->constant, &results[i]))
            return vector_of_numbers(NULL);
    }
    return vector_of_numbers(results);
}

static struct vector bucket_by_step(struct walk *walk)
{
    struct eval *eval = walk->eval;
    const struct expr *step = walk->expr->args[1];
    struct times times = { walk->expr->args[0] };

    /* With a literal span and zone, a time in ISO 8601 needs none of the checks. */
    bool fixed = step->number.kind == NUMBER_INT && step->number.integer > 0 && !walk->names &&
                 instant_of_number(step->number, &walk->span);

    bool plain =
        number_is_plain(step->number) && step->number.integer > 0 && !zone_argument(walk->expr);
    unsigned types = (fixed ? VECTOR_TEMPORAL : 0) | (plain ? VECTOR_NUMERIC : 0);

    if (!expr_read(eval, times.expr, types, &times.vector, &times.values))
        return vector_of_numbers(NULL);
    if (times.vector.type & VECTOR_NUMERIC)
        return bucket_vector(walk, times.vector);
    if (!times.values)
        return each_time(walk, &times, span_step);

    const struct value *values = times.values, *steps = expr_values(eval, step);
    struct number *results = steps ? EVAL_COLUMN(eval, struct number) : NULL;

    for (size_t i = 0, count = eval->batch->count; results && i < count; i++) {
        struct instant t;

        walk->row = i;
        if (fixed && iso_read(value_str(values[i]), &t)
                ? !span_step(walk, t, &results[i])
                : !bucket_row(walk, values[i], steps[i], &results[i]))
            return vector_of_numbers(NULL);
    }
    return vector_of_numbers(results);
}

static struct vector bucket_numbers(struct eval *eval, const struct expr *expr)
{
    struct walk walk;
    struct times times;
    struct str name;

    if (!walk_start(&walk, eval, expr))
        return vector_of_numbers(NULL);
    if (!expr_is_string(expr->args[1], &name))
        return bucket_by_step(&walk);
    if (!times_load(eval, expr->args[0], &times))
        return vector_of_numbers(NULL);
    walk.unit = time_unit_named(name);
    walk.span.seconds = walk.unit->seconds;
    if (walk.unit->days)
        return each_time(&walk, &times, days_step);
    return walk.unit->months ? each_time(&walk, &times, months_step)
                             : each_time(&walk, &times, span_step);
}

#define PART(name, help, spell, output)                                                            \
    {                                                                                              \
        { #name, #name "(t, [zone])", help, { { spell, output } }, 1, 2 },                         \
            .numbers = name##_numbers, .prepare = prepare_zone                                     \
    }

const struct function time_functions[] = {
    { { "time",
        "time(x, [format], [zone])",
        "x as a time, which prints in ISO 8601 and UTC. It parses ISO 8601, the times in web "
        "server logs and other common formats, and reads a number as seconds since 1970. For "
        "anything else, pass a strptime format. The format may be nil. Text with no offset is a "
        "local time in the zone.",
        { { "i[2024-03-01T01:30:00+02:00] i[29/Feb/2024:23:30:00] | select time(A)",
            "2024-02-29T23:30:00Z\n2024-02-29T23:30:00Z\n" },
          { "i[03/04/24] | select time(A, \"%d/%m/%y\")", "2024-04-03T00:00:00Z\n" },
          { "i[2024-07-01T12:00] | select time(A, nil, \"Europe/Oslo\")",
            "2024-07-01T10:00:00Z\n" } },
        1,
        3 },
      .numbers = time_numbers,
      .prepare = prepare_zone },
    { { "date",
        "date(t, [zone])",
        "The day of a time, as a date.",
        { { "i[2024-02-29T23:30Z] | select date(A), date(A, \"Asia/Tokyo\")",
            "2024-02-29\t2024-03-01\n" } },
        1,
        2 },
      .numbers = date_numbers,
      .prepare = prepare_zone },
    { { "epoch",
        "epoch(t)",
        "A time as seconds since 1970.",
        { { "i[2024-02-29T23:30:00.25Z] | select epoch(A)", "1709249400.25\n" } },
        1,
        1 },
      .numbers = epoch_numbers },
    { { "now",
        "now()",
        "The time when the statement started. A name that uses it is a snapshot.",
        { { "i[2001-01-01] i[2999-01-01] | where A > now() - 1w", "2999-01-01\n" } },
        0,
        0 },
      .prepare = prepare_now },
    { { "strftime",
        "strftime(t, format, [zone])",
        "A time formatted as text. The format is that of C's strftime, plus %f for microseconds.",
        { { "i[1709249400] | select strftime(A, \"%a %Y-%m-%d %H:%M\")", "Thu 2024-02-29 23:30\n" },
          { "i[1709249400] | select strftime(A, \"%R %Z\", \"Europe/Oslo\")", "00:30 CET\n" } },
        2,
        3 },
      .values = strftime_values,
      .prepare = prepare_zone },
    { { "bucket",
        "bucket(x, step, [zone])",
        "The start of the interval that contains a time or a number. The step is a number, such as "
        "5m, or one of \"day\", \"week\", \"month\", \"quarter\" and \"year\", which return a "
        "date. Weeks start on Monday.",
        { { "i[2024-02-29T23:34:10Z] | select bucket(A, 5m), bucket(A, \"month\")",
            "2024-02-29T23:30:00Z\t2024-02-01\n" },
          { "i[37] | select bucket(A, 10)", "30\n" } },
        2,
        3 },
      .numbers = bucket_numbers,
      .prepare = prepare_bucket },
    { { "add_months",
        "add_months(t, n)",
        "A time or a date n months later. It keeps the day, or uses the last day of a shorter "
        "month.",
        { { "i[2024-01-31] | select add_months(A, 1)", "2024-02-29\n" } },
        2,
        2 },
      .numbers = add_months_numbers },
    PART(year, "The year of a time.", "i[2024-02-29] | select year(A)", "2024\n"),
    PART(month, "The month of a time, from 1.", "i[2024-02-29] | select month(A)", "2\n"),
    PART(day, "The day of the month of a time.", "i[2024-02-29] | select day(A)", "29\n"),
    PART(hour, "The hour of a time, from 0 to 23.",
         "i[2024-03-01T01:30+02:00] | select hour(A), hour(A, \"Asia/Tokyo\")", "23\t8\n"),
    PART(minute, "The minute of a time.", "i[2024-03-01T01:30:15] | select minute(A)", "30\n"),
    PART(second, "The second of a time, without its fraction.",
         "i[2024-03-01T01:30:15.5] | select second(A)", "15\n"),
    PART(weekday, "The day of the week of a time: Monday is 1, and Sunday 7.",
         "i[2024-02-29] | select weekday(A)", "4\n"),
    PART(week, "The ISO week of a time, from 1 to 53.", "i[2024-12-30] | select week(A)", "1\n"),
    { .signature.name = NULL },
};
