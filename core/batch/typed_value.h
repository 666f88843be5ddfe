/*
 * The values of a typed source that no kind of number holds as they are. Those that must be spelled
 * are put in the arena, and the functions give false only where memory runs out.
 */
#pragma once

#include "batch/declared.h"
#include "batch/vector.h"

/* It prints with the fewest digits that read back as the same double. NaN is nil. */
static inline struct value value_of_double(double real)
{
    return __builtin_isnan(real)
               ? value_nil()
               : (struct value){ .real = real, .kind = VALUE_REAL, .flags = VALUE_ROUND_TRIP };
}

/* The double that the fewest digits of a float spell, so that the float 0.1 is 0.1. */
double double_of_float(float real);
float float_of_half(uint16_t bits);

/* A little-endian float of two, four or eight bytes. */
static inline double plain_real(const char *plain, size_t width)
{
    double wide;
    float narrow;
    uint16_t half;

    if (width == sizeof wide)
        return *(double *)memcpy(&wide, plain, sizeof wide);
    if (width == sizeof narrow)
        return double_of_float(*(float *)memcpy(&narrow, plain, sizeof narrow));
    return double_of_float(float_of_half(*(uint16_t *)memcpy(&half, plain, sizeof half)));
}

enum { WIDE_DECIMAL_BYTES = 64 };

/* Up to WIDE_DECIMAL_BYTES of big-endian two's complement, spelled with all of its scale. */
bool value_of_wide_decimal(struct arena *arena, struct str digits, uint8_t scale,
                           struct value *value);

/* A date or a time of that kind. Outside the years 1 to 9999 it is text, in ISO 8601. */
bool value_of_time(struct arena *arena, struct number time, struct value *value);

/* units / 10^scale seconds since midnight, as text such as 15:04:00.25. */
bool value_of_time_of_day(struct arena *arena, int64_t units, unsigned scale, struct value *value);

bool value_of_uuid(struct arena *arena, struct str bytes, struct value *value);

/* The type and scale of the vector for a type's values, where they fit 64 bits; or a type of 0. */
struct vector vector_of_declared(const struct declared_type *type);

/* As vector_reader, but that its values are spelled as the functions above spell them. */
const struct column_reader *typed_vector_reader(struct vector vector, struct arena *arena);
