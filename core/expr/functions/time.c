/* Functions of times, which are seconds since 1970, or text that time() would read. */
#include "expr/calendar/calendar.h"
#include "expr/row.h"

#include <math.h>

static inline bool instant_of_number(struct row *row, struct number n, struct instant *instant)
{
    double seconds = n.kind == NUMBER_INT ? (double)n.integer : floor(n.real);

    if (seconds >= (double)EARLIEST_SECOND && seconds <= (double)LATEST_SECOND) {
        *instant = (struct instant){ (int64_t)seconds, number_real(n) - seconds };
        return true;
    }
    row_reject(row, 0, "which is too many seconds for a time");
    return error_hint(row->eval->error, "if it is in milliseconds, divide it by 1000");
}

static bool reject_time(struct row *row, enum time_reading reading)
{
    if (reading == TIME_AMBIGUOUS) {
        row_reject(row, 0, "which may start with the day or with the month");
        return error_hint(row->eval->error,
                          "say which: time(x, \"%%d/%%m/%%Y\") or time(x, \"%%m/%%d/%%Y\")");
    }
    row_reject(row, 0, "which is not a time in a known spelling");
    return error_hint(row->eval->error, "give its format, as in time(x, \"%%d/%%m/%%y %%H:%%M\")");
}

/* The first argument as a time. *known is false for NA. */
static ALWAYS_INLINE bool row_instant(struct row *row, struct instant *instant, bool *known)
{
    struct value v = row_arg(row, 0);
    struct number n = { NUMBER_NONE };
    enum time_reading reading = TIME_UNKNOWN;

    if (value_has_text(v) && !(v.len > 4 && v.bytes[4] == '-'))
        n = number_read(value_str(v));
    /* Of numbers, only one spelled as 20240105 may be a date. */
    if (value_has_text(v) && (v.len == 8 || !n.kind))
        reading = time_read(value_str(v), instant);
    *known = reading == TIME_READ || n.kind == NUMBER_INT || value_number(v, &n) != READING_NIL;
    if (reading == TIME_READ || !*known)
        return true;
    return n.kind ? instant_of_number(row, n, instant) : reject_time(row, reading);
}

static bool row_instant_as(struct row *row, struct instant *instant, bool *known)
{
    struct number_text rooms[2];
    struct value v = row_arg(row, 0);
    struct number n;

    *known =
        time_read_as(value_text(v, &rooms[0]), value_text(row_arg(row, 1), &rooms[1]), instant);
    return *known || value_number(v, &n) == READING_NIL ||
           row_reject(row, 0, "which is not a time in that format");
}

static inline bool time_row(struct row *row, struct value *result)
{
    struct instant instant;
    bool known;

    if (row->expr->arg_count > 1 ? !row_instant_as(row, &instant, &known)
                                 : !row_instant(row, &instant, &known))
        return false;
    if (known)
        *result = instant.fraction ? value_real((double)instant.seconds + instant.fraction)
                                   : value_int(instant.seconds);
    return true;
}

static inline bool strftime_row(struct row *row, struct value *result)
{
    struct number_text room;
    struct str format = value_text(row_arg(row, 1), &room);
    struct instant instant;
    bool known;

    if (!row_instant(row, &instant, &known) || !row_reserve(row, time_print_size(format)))
        return false;
    if (known)
        *result = row_written(row, time_print(row->next, instant, format));
    return true;
}

enum part { PART_YEAR, PART_MONTH, PART_DAY, PART_HOUR };

static inline bool part_row(struct row *row, struct value *result)
{
    struct instant instant;
    bool known;

    if (!row_instant(row, &instant, &known))
        return false;
    if (known) {
        struct tm tm = time_split(instant.seconds);
        enum part part = (enum part)row->expr->function->variant;

        *result = value_int(part == PART_YEAR    ? tm.tm_year + 1900
                            : part == PART_MONTH ? tm.tm_mon + 1
                            : part == PART_DAY   ? tm.tm_mday
                                                 : tm.tm_hour);
    }
    return true;
}

ROW_FUNCTION(time, 0)
ROW_FUNCTION(strftime, 0)
ROW_FUNCTION(part, 0)

const struct function time_functions[] = {
    { { "time",
        "time(x, [format])",
        "A time as seconds since 1970. It reads ISO 8601, web servers' logs and dates whose day "
        "and month can be told apart, in UTC unless they give an offset. A format, as for "
        "strptime, reads any "
        "other spelling.",
        { { "i[2024-03-01T01:30:00+02:00] i[29/Feb/2024:23:30:00] | select time(A)",
            "1709249400\n1709249400\n" },
          { "i[03/04/24] | select time(A, \"%d/%m/%y\")", "1712102400\n" } },
        1,
        2 },
      .values = time_values },
    { { "strftime",
        "strftime(t, format)",
        "A time as text, in UTC. The format is that of the C function, with %f for microseconds.",
        { { "i[1709249400] | select strftime(A, \"%a %Y-%m-%d %H:%M\")",
            "Thu 2024-02-29 23:30\n" } },
        2,
        2 },
      .values = strftime_values },
    { { "year",
        "year(t)",
        "The year of a time, in UTC.",
        { { "i[2024-02-29] | select year(A)", "2024\n" } },
        1,
        1 },
      .values = part_values,
      .variant = PART_YEAR },
    { { "month",
        "month(t)",
        "The month of a time, from 1, in UTC.",
        { { "i[2024-02-29] | select month(A)", "2\n" } },
        1,
        1 },
      .values = part_values,
      .variant = PART_MONTH },
    { { "day",
        "day(t)",
        "The day of the month of a time, in UTC.",
        { { "i[2024-02-29] | select day(A)", "29\n" } },
        1,
        1 },
      .values = part_values,
      .variant = PART_DAY },
    { { "hour",
        "hour(t)",
        "The hour of a time, from 0 to 23, in UTC.",
        { { "i[2024-03-01T01:30+02:00] | select hour(A)", "23\n" } },
        1,
        1 },
      .values = part_values,
      .variant = PART_HOUR },
    { .signature.name = NULL },
};
