/* Functions of times, which are seconds since 1970, or text that time() would read. */
#include "batch/times.h"
#include "expr/row.h"

/* The first argument as a time. *known is false for NA. */
static bool row_instant(struct row *row, struct instant *instant, bool *known)
{
    struct eval *eval = row->eval;
    const struct expr *argument = row->expr->args[0];

    if (value_as_time(row_arg(row, 0), instant) == TIME_READ) {
        *known = !(instant->form & TIME_NIL);
        return true;
    }
    error_not_time(eval->error, eval->batch, row->index, expr_text(argument), row_arg(row, 0));
    eval->error->at = argument->at;
    return false;
}

static bool row_instant_as(struct row *row, struct instant *instant, bool *known)
{
    struct number_text rooms[2];
    struct value v = row_arg(row, 0);
    struct str zone = { 0 };
    struct number n;

    *known = time_read_as(value_text(v, &rooms[0]), value_text(row_arg(row, 1), &rooms[1]), instant,
                          &zone) == TIME_READ &&
             !zone.len;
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
        *result = instant.nanos ? value_real((double)instant.seconds + instant.nanos / 1e9)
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
        *result = row_written(row, time_print(row->next, instant, &OFFSET_UTC, format));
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
