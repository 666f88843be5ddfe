/* What one value is to a typed target. Inference and conversion both ask here, and so agree. */
#pragma once

#include "batch/value.h"

/* Whether a value is null in a column that is not of text. */
static inline bool scalar_is_null(struct value v)
{
    return value_is_nil(v) || (v.kind == VALUE_CELL && text_is_marker(value_str(v)));
}

/* true or false, in lower case, in capitals or with one capital. */
bool scalar_boolean(struct value v, bool *truth);

struct moment {
    enum number_kind kind; /* NUMBER_DATE, NUMBER_TIME or NUMBER_LOCAL_TIME */
    uint32_t nanos;
    int64_t seconds;
};

/* A computed time, or text that spells one, in any year. */
bool scalar_moment(struct value v, struct moment *moment);

/* Text such as 15:04:00.25, as a moment on the first day of 1970. */
bool scalar_time_of_day(struct value v, struct moment *moment);

/* Units of 10^-scale seconds. False if that would overflow, or drop part of the fraction. */
bool moment_units(struct moment moment, unsigned scale, int64_t *units);

/*
 * A number's digits at some scale, as `size` bytes of big-endian two's complement. False unless it
 * is spelled plainly, and fits both that scale and that size.
 */
bool scalar_digits(struct value v, unsigned scale, char *bytes, size_t size);

bool scalar_uuid(struct value v, char bytes[static 16]);
