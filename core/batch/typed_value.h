/*
 * The values of a typed source that no kind of number holds as they are. Those that must be spelled
 * are put in the arena, and the functions give false only where memory runs out.
 */
#pragma once

#include "batch/value.h"

/* It prints with the fewest digits that read back as the same double. NaN is nil. */
bool value_of_double(struct arena *arena, double real, struct value *value);

/* The double that the fewest digits of a float spell, so that the float 0.1 is 0.1. */
double double_of_float(float real);
float float_of_half(uint16_t bits);

enum { WIDE_DECIMAL_BYTES = 64 };

/* Up to WIDE_DECIMAL_BYTES of big-endian two's complement, spelled with all of its scale. */
bool value_of_wide_decimal(struct arena *arena, struct str digits, uint8_t scale,
                           struct value *value);

/* A date or a time of that kind. Outside the years 1 to 9999 it is text, in ISO 8601. */
bool value_of_time(struct arena *arena, struct number time, struct value *value);

/* units / 10^scale seconds since midnight, as text such as 15:04:00.25. */
bool value_of_time_of_day(struct arena *arena, int64_t units, unsigned scale, struct value *value);
