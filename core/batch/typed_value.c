#include "batch/typed_value.h"

#include "base/civil.h"
#include "batch/batch.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { FLOAT_DIGITS = 9, SURE_FLOAT_DIGITS = 6 };

static bool keep(struct arena *arena, enum value_kind kind, struct str text, struct value *value)
{
    *value = value_of_text(kind, arena_str(arena, text));
    return value->bytes;
}

double double_of_float(float real)
{
    double size = fabsf(real);

    if (LIKELY(size >= 1e-10 && size < 1e5)) {
        for (int places = SURE_FLOAT_DIGITS - 2 - magnitude_of(size);; places++) {
            double unit = powers_of_ten[places];
            double rounded = (size * unit + 0x1p52 - 0x1p52) / unit;

            if ((float)rounded == (float)size)
                return copysign(rounded, real);
        }
    }
    for (int digits = isnormal(real) ? SURE_FLOAT_DIGITS : 1;
         isfinite(real) && real != 0 && digits <= FLOAT_DIGITS; digits++) {
        char room[NUMBER_TEXT_MAX];
        struct str text = { room, (size_t)snprintf(room, sizeof room, "%.*e", digits - 1, real) };
        double rounded = number_real(number_read(text));

        if ((float)rounded == real)
            return rounded;
    }
    return real;
}

float float_of_half(uint16_t bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float size = exponent == 31 ? (fraction ? NAN : INFINITY)
                 : exponent     ? ldexpf((float)(1024 + fraction), exponent - 25)
                                : ldexpf((float)fraction, -24);

    return bits >> 15 ? -size : size;
}

/* Divide a big-endian number by ten, and give the remainder. Zeros in front are dropped. */
static unsigned divide_by_ten(uint8_t **first, const uint8_t *end)
{
    unsigned rest = 0;

    for (uint8_t *byte = *first; byte < end; byte++) {
        rest = rest << 8 | *byte;
        *byte = (uint8_t)(rest / 10);
        rest %= 10;
    }
    while (*first < end && !**first)
        ++*first;
    return rest;
}

bool value_of_wide_decimal(struct arena *arena, struct str digits, uint8_t scale,
                           struct value *value)
{
    uint8_t size[WIDE_DECIMAL_BYTES], *first = size, *end = size + digits.len;
    char room[UINT8_MAX + 3], *at = room + sizeof room;
    bool negative = digits.len && digits.bytes[0] & 0x80;
    unsigned carry = negative;

    for (size_t i = digits.len; i--; carry >>= 8) {
        carry += (uint8_t)(negative ? ~digits.bytes[i] : digits.bytes[i]);
        size[i] = (uint8_t)carry;
    }
    for (unsigned place = 0; first < end || place <= scale; place++) {
        if (place && place == scale)
            *--at = '.';
        *--at = (char)('0' + divide_by_ten(&first, end));
    }
    if (negative)
        *--at = '-';
    return keep(arena, VALUE_NUMERAL, str_between(at, room + sizeof room), value);
}

bool value_of_time(struct arena *arena, struct number time, struct value *value)
{
    int64_t unit = integer_powers_of_ten[time.scale];
    int64_t seconds = time.integer / unit - (time.integer % unit < 0);

    *value = value_of_number(time);
    if (LIKELY(seconds >= EARLIEST_SECOND && seconds <= LATEST_SECOND))
        return true;

    /* The calendar repeats, so the same time in a near era has the same text but for its year. */
    int64_t era = (int64_t)ERA_DAYS * DAY * unit, eras = time.integer / era;
    struct number_text room;

    time.integer %= era;

    struct str near = value_text(value_of_number(time), &room);
    int64_t year = number_read((struct str){ near.bytes, 4 }).integer + 400 * eras;

    *value = value_of_text(
        VALUE_STRING, arena_printf(arena, "%+05" PRId64 "%.*s", year, STR_ARG(str_after(near, 4))));
    return value->bytes;
}

bool value_of_time_of_day(struct arena *arena, int64_t units, unsigned scale, struct value *value)
{
    int64_t day = DAY * integer_powers_of_ten[scale];
    struct number time = { NUMBER_LOCAL_TIME, scale, .integer = units % day };
    struct number_text room;
    struct str clock = str_after(value_text(value_of_number(time), &room), strlen("1970-01-01T"));

    return keep(arena, VALUE_STRING, units == day ? STR("24:00:00") : clock, value);
}

bool value_of_uuid(struct arena *arena, struct str bytes, struct value *value)
{
    enum { UUID_TEXT = 36 };
    char *text = arena_alloc(arena, UUID_TEXT), *to = text;

    for (size_t i = 0; text && i < bytes.len; i++) {
        if (i >= 4 && i <= 10 && i % 2 == 0)
            *to++ = '-';
        *to++ = "0123456789abcdef"[(uint8_t)bytes.bytes[i] >> 4];
        *to++ = "0123456789abcdef"[bytes.bytes[i] & 15];
    }
    *value = value_of_text(VALUE_STRING, (struct str){ text, UUID_TEXT });
    return text;
}

struct vector vector_of_declared(const struct declared_type *type)
{
    if (type->kind == DECLARED_INTEGER || (type->kind == DECLARED_DECIMAL && !type->scale))
        return (struct vector){ VECTOR_INTEGER };
    if (type->kind == DECLARED_DECIMAL && type->scale <= DECIMAL_SCALE_MAX)
        return (struct vector){ VECTOR_DECIMAL, type->scale };
    if (type->kind == DECLARED_FLOAT)
        return (struct vector){ VECTOR_DOUBLE };
    if (type->kind == DECLARED_DATE)
        return (struct vector){ VECTOR_DATE };
    if (type->kind == DECLARED_TIMESTAMP)
        return (struct vector){ type->is_instant ? VECTOR_TIME : VECTOR_LOCAL_TIME, type->scale };
    return (struct vector){ 0 };
}

struct typed_column {
    struct column_reader reader;
    const struct column_reader *plain;
};

static bool read_typed_vector(const struct column_reader *reader, uint32_t field,
                              const uint32_t *selection, size_t count, unsigned types,
                              struct vector *out, struct arena *arena)
{
    const struct column_reader *plain = ((const struct typed_column *)reader)->plain;

    return plain->read_vector(plain, field, selection, count, types, out, arena);
}

static bool read_typed_values(const struct column_reader *reader, uint32_t field,
                              const uint32_t *selection, size_t count, struct value *out,
                              struct arena *arena)
{
    struct vector vector;
    bool ok = read_typed_vector(reader, field, selection, count, VECTOR_ANY, &vector, arena) &&
              vector_values(&vector, count, out, arena);

    for (size_t i = 0; ok && vector.type & (VECTOR_DOUBLE | VECTOR_TEMPORAL) && i < count; i++) {
        if (out[i].kind == VALUE_REAL)
            out[i] = value_of_double(out[i].real);
        else if (out[i].kind != VALUE_NIL)
            ok = value_of_time(arena, value_computed(out[i]), &out[i]);
    }
    return ok;
}

const struct column_reader *typed_vector_reader(struct vector vector, struct arena *arena)
{
    struct typed_column *column = ARENA_ARRAY(arena, struct typed_column, 1);

    if (!column)
        return NULL;
    *column = (struct typed_column){ { read_typed_values, read_typed_vector, .typed = true },
                                     vector_reader(vector, arena) };
    return column->plain ? &column->reader : NULL;
}
