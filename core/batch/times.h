/*
 * Which values are times. A cell that spells a time is one, by the order of day and month in its
 * flags. A computed time is a kind of number: see base/number.h.
 */
#pragma once

#include "base/calendar/iso.h"
#include "batch/coerce.h"

static inline enum date_order value_date_order(struct value v)
{
    return v.flags & VALUE_DAY_FIRST     ? ORDER_DAY_FIRST
           : v.flags & VALUE_MONTH_FIRST ? ORDER_MONTH_FIRST
                                         : ORDER_UNSETTLED;
}

static inline bool value_may_spell_time(struct value v)
{
    return (v.kind == VALUE_CELL || v.kind == VALUE_STRING) && may_spell_time(value_str(v));
}

/* A value that is a time wherever it stands: no number, and no loose spelling such as 2024-01. */
enum time_reading value_time(struct value v, struct instant *instant);

static inline bool value_is_unclear_date(struct value v)
{
    return value_time(v, &(struct instant){ 0 }) == TIME_UNCLEAR;
}

/*
 * A value where a time is needed, as time(x) reads it. A number is seconds, unless it is eight
 * digits of text that spell a date. Nil, and a marker such as NA, are read with the form TIME_NIL.
 */
enum time_reading value_as_time(struct value v, struct instant *instant);

/* The same for a column. Gives the row of the first value that cannot be read, or count. */
size_t values_as_times(const struct value *values, size_t count, struct instant *out);

/* False where the number is outside years 1 to 9999. */
bool instant_of_number(struct number n, struct instant *instant);

struct number number_of_fraction(struct instant instant, enum number_kind kind);

static inline struct number number_of_instant(struct instant instant)
{
    enum number_kind kind = instant.form & TIME_DATE ? NUMBER_DATE : NUMBER_TIME;

    return instant.nanos ? number_of_fraction(instant, kind)
                         : (struct number){ kind, .integer = instant.seconds };
}

/* VALUE_DAY_FIRST or VALUE_MONTH_FIRST, by the first cell that shows which; or 0. */
unsigned date_order_evidence(const struct value *cells, size_t count);

/* Fail because value_as_time cannot read v, in that row and column. */
bool error_not_time(struct error *err, const struct batch *batch, size_t row, struct str what,
                    struct value v);
