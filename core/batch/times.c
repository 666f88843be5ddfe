#include "batch/times.h"

#include "base/calendar/calendar.h"

#include <math.h>

static inline uint32_t form_of(enum number_kind kind)
{
    return kind == NUMBER_DATE         ? TIME_ISO | TIME_DATE
           : kind == NUMBER_LOCAL_TIME ? TIME_ISO
                                       : TIME_ISO | TIME_ZONED;
}

/* A double near the present tells only microseconds apart, so it is rounded to those. */
static bool instant_of_real(double seconds, struct instant *instant)
{
    if (!(seconds >= (double)EARLIEST_SECOND && seconds <= (double)LATEST_SECOND))
        return false;

    int64_t micros = llround((seconds - floor(seconds)) * 1e6);

    instant->seconds = (int64_t)floor(seconds) + micros / 1000000;
    instant->nanos = (uint32_t)(micros % 1000000 * 1000);
    return true;
}

bool instant_of_number(struct number n, struct instant *instant)
{
    *instant = (struct instant){ n.integer, 0, form_of(n.kind) };
    if (!number_is_exact(n))
        return instant_of_real(n.real, instant);
    if (n.scale) {
        int64_t unit = integer_powers_of_ten[n.scale], rest = n.integer % unit;

        instant->seconds = n.integer / unit - (rest < 0);
        rest += rest < 0 ? unit : 0;
        instant->nanos = (uint32_t)(n.scale <= TIME_SCALE_MAX
                                        ? rest * integer_powers_of_ten[TIME_SCALE_MAX - n.scale]
                                        : rest / integer_powers_of_ten[n.scale - TIME_SCALE_MAX]);
    }
    return is_in_calendar(instant->seconds);
}

/* Outside the years 1678 to 2261, 64 bits hold fewer than nine places, and the last are dropped. */
struct number number_of_fraction(struct instant instant, enum number_kind kind)
{
    unsigned scale = instant.nanos % 1000 ? 9 : instant.nanos % 1000000 ? 6 : 3;

    for (;; scale--) {
        __int128 digits = (__int128)instant.seconds * integer_powers_of_ten[scale] +
                          instant.nanos / (uint32_t)integer_powers_of_ten[TIME_SCALE_MAX - scale];

        if (digits == (int64_t)digits)
            return (struct number){ kind, scale, .integer = (int64_t)digits };
    }
}

enum time_reading value_time(struct value v, struct instant *instant)
{
    if (!value_has_text(v))
        return number_is_time(value_computed(v)) && instant_of_number(value_computed(v), instant)
                   ? TIME_READ
                   : TIME_UNKNOWN;
    if (!value_may_spell_time(v))
        return TIME_UNKNOWN;

    enum time_reading reading = time_read(value_str(v), value_date_order(v), instant);

    return reading == TIME_READ && instant->form & TIME_LOOSE ? TIME_UNKNOWN : reading;
}

enum time_reading value_as_time(struct value v, struct instant *instant)
{
    enum time_reading reading = TIME_UNKNOWN;
    struct number n;

    if (value_may_spell_time(v))
        reading = time_read(value_str(v), value_date_order(v), instant);

    /* Of numbers, only one spelled as 20240105 may be a date. 2024.11 is not. */
    if (reading == TIME_READ && (!(instant->form & TIME_LOOSE) || v.bytes[4] != '.'))
        return TIME_READ;
    switch (value_number(v, &n)) {
    case READING_NUMBER:
        return instant_of_number(n, instant) ? TIME_READ : TIME_IMPOSSIBLE;
    case READING_NIL:
        *instant = (struct instant){ .form = TIME_NIL };
        return TIME_READ;
    default:
        return reading;
    }
}

/* Computed values have no length, so they are never taken for text here. */
size_t values_as_times(const struct value *values, size_t count, struct instant *restrict out)
{
    for (size_t i = 0; i < count; i++)
        if (UNLIKELY(!iso_read(value_str(values[i]), &out[i])) &&
            value_as_time(values[i], &out[i]) != TIME_READ)
            return i;
    return count;
}

unsigned date_order_evidence(const struct value *cells, size_t count)
{
    for (size_t row = 0; row < count; row++) {
        const char *start = cells[row].bytes;

        /* Only a date that starts with one or two digits can show an order. */
        if (cells[row].len < 8 || !is_digit(start[0]) || (is_digit(start[1]) && is_digit(start[2])))
            continue;

        enum date_order order = date_order_shown(value_str(cells[row]));

        if (order)
            return order == ORDER_DAY_FIRST ? VALUE_DAY_FIRST : VALUE_MONTH_FIRST;
    }
    return 0;
}

/* Name the month that is too short for a date in ISO 8601. */
static void hint_at_impossible(struct error *err, struct str text)
{
    struct instant unused;

    error_set_hint(err, "try(time(x)) returns nil for such cells");
    if (text.len < 10 || text.bytes[4] != '-' || text.bytes[7] != '-')
        return;

    int month = 10 * (text.bytes[5] - '0') + text.bytes[6] - '0';

    if (month >= 1 && month <= 12 &&
        time_read((struct str){ text.bytes, 10 }, ORDER_UNSETTLED, &unused) == TIME_IMPOSSIBLE)
        error_set_hint(err, "%s %.4s has no day %.2s; try(time(x)) returns nil for such cells",
                       month_names[month - 1], text.bytes, text.bytes + 8);
}

bool error_not_time(struct error *err, const struct batch *batch, size_t row, struct str what,
                    struct value v)
{
    struct instant instant;
    struct number n;
    enum time_reading reading = value_as_time(v, &instant);

    if (value_number(v, &n) == READING_NUMBER) {
        error_value(err, batch, row, what, v, "which is too many seconds for a time");
        return error_hint(err, "if it is in milliseconds, divide it by 1000");
    }
    if (reading == TIME_IMPOSSIBLE) {
        error_value(err, batch, row, what, v, "which is not a time: there is no such day or hour");
        hint_at_impossible(err, value_str(v));
        return false;
    }
    if (reading != TIME_UNCLEAR) {
        error_value(err, batch, row, what, v, "which is not a time in a known format");
        return error_hint(err, "give its format, as in time(x, \"%%d/%%m/%%y %%H:%%M\")");
    }
    error_value(err, batch, row, what, v,
                v.flags & VALUE_DAY_FIRST     ? "but its column puts the day first"
                : v.flags & VALUE_MONTH_FIRST ? "but its column puts the month first"
                                              : "which may start with the day or with the month");
    return error_hint(err, "say which with --dates dmy or --dates mdy, or give a format, as in "
                           "time(x, \"%%d/%%m/%%Y\")");
}
