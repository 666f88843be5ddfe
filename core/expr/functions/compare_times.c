/* Comparisons in which a time takes part. Times go by instant, however they are spelled. */
#include "expr/functions/compare.h"
#include "expr/functions/time.h"

enum { YEAR_SECONDS = 365 * 24 * 60 * 60, SHOWN_MAX = 80 };

static inline bool counts_as_time(enum time_reading reading)
{
    return reading == TIME_READ || reading == TIME_UNCLEAR;
}

static bool reads_as_nil(struct value v)
{
    struct number n;

    return value_number(v, &n) == READING_NIL;
}

static uint8_t text_verdict(struct value a, struct value b, unsigned wanted)
{
    struct number_text rooms[2];

    return verdict(wanted, str_compare(value_text(a, &rooms[0]), value_text(b, &rooms[1])));
}

/* Whether either order of its day and month would make a value that instant. */
static bool could_be(struct value unclear, struct instant instant)
{
    struct instant read;

    for (enum date_order order = ORDER_DAY_FIRST; order <= ORDER_MONTH_FIRST; order++)
        if (time_read(value_str(unclear), order, &read) == TIME_READ &&
            !instants_compare(read, instant))
            return true;
    return false;
}

uint8_t times_verdict(struct value a, struct value b, unsigned wanted)
{
    struct instant s, t;
    enum time_reading first = value_time(a, &s), second = value_time(b, &t);

    if (!counts_as_time(first) && !counts_as_time(second))
        return VERDICT_NO_TIMES;
    if (first != TIME_READ && reads_as_nil(a))
        return nil_verdict(wanted);
    if (second != TIME_READ && reads_as_nil(b))
        return nil_verdict(wanted);
    if (first != TIME_READ)
        first = value_as_time(a, &s);
    if (second != TIME_READ)
        second = value_as_time(b, &t);
    if (first == TIME_READ && second == TIME_READ)
        return verdict(wanted, instants_compare(s, t));

    /* At most one has been read. */
    bool one_read = first == TIME_READ || second == TIME_READ;
    bool unclear = first == TIME_UNCLEAR || second == TIME_UNCLEAR;
    struct instant time = first == TIME_READ ? s : t;
    struct value other = first == TIME_READ ? b : a;
    struct number n;

    if (is_equality(wanted))
        return one_read && unclear && could_be(other, time) ? VERDICT_FAULT
                                                            : text_verdict(a, b, wanted);
    /* ISO 8601 is in order as text too, so it can be held to a prefix such as "2024". */
    if (one_read && !unclear && time.form & TIME_ISO && value_number(other, &n) != READING_NUMBER)
        return text_verdict(a, b, wanted);
    return VERDICT_FAULT;
}

bool times_reject(struct eval *eval, const struct expr *left, struct value a,
                  const struct expr *right, struct value b, size_t row)
{
    struct instant instant;
    enum time_reading first = value_as_time(a, &instant), second = value_as_time(b, &instant);

    if (first == TIME_READ || (first != TIME_UNCLEAR && second == TIME_UNCLEAR))
        return eval_not_time(eval, right, row, b);
    return eval_not_time(eval, left, row, a);
}

/* Beside a literal */

struct literal {
    struct value value;
    struct instant instant;
    enum time_reading reading;
    unsigned wanted;       /* with the literal on the right */
    struct value doubtful; /* the first such value that it has met, or nil */
};

/*
 * Whether a value that spells no time was probably meant as one: text that is ordered by its bytes,
 * or a number, such as a spreadsheet's count of days, that lands in 1970 beside a later literal.
 */
static bool is_doubtful(const struct literal *literal, struct value v)
{
    struct instant instant;

    if (value_as_time(v, &instant) != TIME_READ)
        return !is_equality(literal->wanted);
    return instant.seconds > 0 && instant.seconds < YEAR_SECONDS &&
           literal->instant.seconds >= YEAR_SECONDS;
}

static void note_doubt(const struct eval *eval, const struct expr *expr, struct value v)
{
    struct scope_notes *notes = eval->scope ? eval->scope->notes : NULL;
    struct str name = expr_text(expr);
    struct number_text room;
    struct str text = value_text(v, &room);
    struct number n;

    if (!notes || atomic_exchange(&notes->told_of_times, true))
        return;
    if (value_number(v, &n) == READING_NUMBER)
        context_note(notes->context,
                     "%.*s has %.*s, which is compared as seconds since 1970; for a spreadsheet's "
                     "days write date(\"1899-12-30\") + x * 1d, and for 20240125, date(str(x))",
                     STR_ARG(name), STR_ARG(text));
    else
        context_note(notes->context,
                     "%.*s has \"%.*s\", which is not a time in a known format, and is compared as "
                     "text; give its format, as in time(x, \"%%d.%%m.%%y\")",
                     STR_ARG(name), (int)min_size(text.len, SHOWN_MAX), text.bytes);
}

/* A literal such as "03/04/2024" takes the order of day and month from the cell beside it. */
static struct value literal_beside(const struct literal *literal, struct value cell)
{
    struct value v = literal->value;

    if (literal->reading == TIME_UNCLEAR)
        v.flags |= cell.flags & VALUE_DATE_ORDER;
    return v;
}

static uint8_t literal_verdict(struct literal *literal, struct value v)
{
    struct instant instant;

    if (literal->reading == TIME_READ && value_time(v, &instant) == TIME_READ)
        return verdict(literal->wanted, instants_compare(instant, literal->instant));
    if (literal->reading == TIME_READ && value_is_nil(literal->doubtful) && is_doubtful(literal, v))
        literal->doubtful = v;

    uint8_t truth = times_verdict(v, literal_beside(literal, v), literal->wanted);

    if (truth != VERDICT_NO_TIMES)
        return truth;
    return value_is_nil(v) ? nil_verdict(literal->wanted)
                           : text_verdict(v, literal->value, literal->wanted);
}

/* Gives the first value whose verdict is a fault, or count. */
static size_t compare_values(struct literal *literal, const struct value *values, size_t count,
                             uint8_t *restrict truths)
{
    const struct instant bound = literal->instant;
    const unsigned wanted = literal->wanted;
    const bool read = literal->reading == TIME_READ;

    for (size_t i = 0; i < count; i++) {
        struct instant t;

        if (LIKELY(read && iso_read(value_str(values[i]), &t))) {
            /* The nanoseconds decide only between equal seconds. */
            int64_t lead =
                2 * (t.seconds - bound.seconds) + (t.nanos > bound.nanos) - (t.nanos < bound.nanos);

            truths[i] = wanted >> ((lead > 0) + (lead >= 0)) & 1;
            continue;
        }
        truths[i] = literal_verdict(literal, values[i]);
        if (truths[i] == VERDICT_FAULT)
            return i;
    }
    return count;
}

/* Compare each entry of a dictionary once. False leaves the work, and any blame, to the rows. */
static bool compare_entries(struct eval *eval, const struct vector *coded, struct literal *literal,
                            uint8_t *restrict truths)
{
    uint8_t *known = arena_alloc(eval->batch->arena, coded->entry_count);

    if (!known ||
        compare_values(literal, coded->entries, coded->entry_count, known) < coded->entry_count)
        return false;
    for (size_t i = 0, count = eval->batch->count; i < count; i++)
        truths[i] = known[coded->codes[i]];
    return true;
}

bool literal_may_be_time(struct value literal)
{
    struct instant instant;

    return literal.kind == VALUE_STRING && value_may_spell_time(literal) &&
           counts_as_time(time_read(value_str(literal), ORDER_UNSETTLED, &instant));
}

static bool compare_rows(struct eval *eval, struct side *side, const struct expr *constant,
                         struct literal *literal, uint8_t *truths)
{
    size_t count = eval->batch->count;
    const struct value *values = side->varies ? side->values : NULL;
    unsigned types = VECTOR_DICTIONARY | (literal->reading == TIME_READ ? VECTOR_TEMPORAL : 0);
    struct vector vector = { 0 };

    if (!values && !expr_read(eval, side->expr, types, &vector, &values))
        return false;
    if (vector.type & VECTOR_TEMPORAL) {
        compare_scaled(&vector, &(struct side){ .constant = number_of_instant(literal->instant) },
                       literal->wanted, count, truths);
        return true;
    }
    if (vector.type && compare_entries(eval, &vector, literal, truths))
        return true;
    if (!values && !(values = expr_values(eval, side->expr)))
        return false;
    if (side->varies)
        side->values = values;

    size_t row = compare_values(literal, values, count, truths);

    return row == count || times_reject(eval, side->expr, values[row], constant,
                                        literal_beside(literal, values[row]), row);
}

bool compare_with_time(struct eval *eval, struct side *side, const struct expr *constant,
                       unsigned wanted, uint8_t *truths)
{
    struct literal literal = { constant->constant, .wanted = wanted };

    literal.reading = value_has_text(literal.value)
                          ? time_read(value_str(literal.value), ORDER_UNSETTLED, &literal.instant)
                          : value_time(literal.value, &literal.instant);

    bool ok = compare_rows(eval, side, constant, &literal, truths);

    if (ok && !value_is_nil(literal.doubtful))
        note_doubt(eval, side->expr, literal.doubtful);
    return ok;
}

size_t find_time_out_of_order(const struct value *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct instant t;

        if (LIKELY(!value_may_spell_time(values[i])) || iso_read(value_str(values[i]), &t))
            continue;

        enum time_reading reading = value_time(values[i], &t);

        if (reading == TIME_UNCLEAR || (reading == TIME_READ && !(t.form & TIME_ISO)))
            return i;
    }
    return count;
}
