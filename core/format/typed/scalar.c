#include "format/typed/scalar.h"

#include "base/calendar/iso.h"

#include <ctype.h>

bool scalar_boolean(struct value v, bool *truth)
{
    if (v.kind != VALUE_BOOL && v.kind != VALUE_CELL)
        return false;

    struct str text = value_str(v);

    *truth = text.len == 4;
    if (*truth)
        return str_is(text, "true") || str_is(text, "True") || str_is(text, "TRUE");
    return str_is(text, "false") || str_is(text, "False") || str_is(text, "FALSE");
}

/* Read a head and some text as one time in ISO 8601. */
static bool read_joined(struct str head, struct str text, struct instant *instant)
{
    char joined[2 * NUMBER_TEXT_MAX + PADDING] = { 0 };

    if (text.len > NUMBER_TEXT_MAX)
        return false;
    memcpy(mempcpy(joined, head.bytes, head.len), text.bytes, text.len);
    return iso_read((struct str){ joined, head.len + text.len }, instant);
}

/* A typed source spells a far year with a sign. The calendar repeats, so a near one stands in. */
static bool read_far_time(struct str text, struct instant *instant)
{
    enum { ERA_YEARS = 400, NEAR_ERA = 5, FARTHEST = 1000000000 };
    size_t used;
    struct number year = number_read_prefix(text, &used);
    char near[NUMBER_TEXT_MAX + PADDING];

    if (year.kind != NUMBER_INT || year.integer > FARTHEST || year.integer < -FARTHEST)
        return false;

    int64_t eras = year.integer / ERA_YEARS - NEAR_ERA;

    if (!read_joined(str_between(near, print_int(near, year.integer - eras * ERA_YEARS)),
                     str_after(text, used), instant))
        return false;
    instant->seconds += eras * ERA_DAYS * DAY;
    return true;
}

static bool read_time(struct value v, struct instant *instant)
{
    struct str text = value_str(v);
    enum date_order order = v.flags & VALUE_DAY_FIRST     ? ORDER_DAY_FIRST
                            : v.flags & VALUE_MONTH_FIRST ? ORDER_MONTH_FIRST
                                                          : ORDER_UNSETTLED;

    if (LIKELY(iso_read(text, instant)))
        return true;
    if (v.kind == VALUE_STRING && text.len && (*text.bytes == '+' || *text.bytes == '-'))
        return read_far_time(text, instant);
    return may_spell_time(text) && time_read(text, order, instant) == TIME_READ &&
           !(instant->form & TIME_LOOSE);
}

bool scalar_moment(struct value v, struct moment *moment)
{
    struct instant instant;

    if (!value_has_text(v)) {
        struct number n = value_computed(v);

        if (!number_is_time(n))
            return false;

        int64_t unit = integer_powers_of_ten[n.scale], rest = n.integer % unit;

        *moment =
            (struct moment){ n.kind, (uint32_t)((rest + (rest < 0 ? unit : 0)) * (NANOS / unit)),
                             n.integer / unit - (rest < 0) };
        return true;
    }
    if (!read_time(v, &instant))
        return false;
    *moment = (struct moment){ instant.form & TIME_DATE    ? NUMBER_DATE
                               : instant.form & TIME_ZONED ? NUMBER_TIME
                                                           : NUMBER_LOCAL_TIME,
                               instant.nanos, instant.seconds };
    return true;
}

bool scalar_time_of_day(struct value v, struct moment *moment)
{
    struct instant instant = { DAY };

    if (!value_has_text(v) || (!str_is(value_str(v), "24:00:00") &&
                               !read_joined(STR("1970-01-01T"), value_str(v), &instant)))
        return false;
    *moment = (struct moment){ NUMBER_LOCAL_TIME, instant.nanos, instant.seconds };
    return true;
}

bool moment_units(struct moment moment, unsigned scale, int64_t *units)
{
    if (LIKELY(!moment.nanos))
        return !__builtin_mul_overflow(moment.seconds, integer_powers_of_ten[scale], units);

    uint32_t unit = (uint32_t)integer_powers_of_ten[TIME_SCALE_MAX - scale];
    __int128 wide = (__int128)moment.seconds * integer_powers_of_ten[scale] + moment.nanos / unit;

    *units = (int64_t)wide;
    return *units == wide && moment.nanos % unit == 0;
}

/* Multiply a big-endian number by ten and add a digit. False once it reaches the sign bit. */
static bool append_digit(char *bytes, size_t size, unsigned carry)
{
    for (size_t i = size; i--; carry >>= 8) {
        carry += 10 * (uint8_t)bytes[i];
        bytes[i] = (char)carry;
    }
    return !carry && !(bytes[0] & 0x80);
}

static void negate(char *bytes, size_t size)
{
    for (unsigned carry = 1; size--; carry >>= 8) {
        carry += (uint8_t)~bytes[size];
        bytes[size] = (char)carry;
    }
}

bool scalar_digits(struct value v, unsigned scale, char *bytes, size_t size)
{
    struct number_text room;
    struct str text = value_text(v, &room);
    bool negative = text.len && *text.bytes == '-', past_point = false;

    memset(bytes, 0, size);
    for (size_t i = negative; i < text.len; i++) {
        char c = text.bytes[i];

        if (c == '.' && !past_point) {
            past_point = true;
        } else if (past_point && !scale) {
            if (c != '0')
                return false;
        } else {
            scale -= past_point;
            if (!is_digit(c) || !append_digit(bytes, size, (unsigned)(c - '0')))
                return false;
        }
    }
    for (; scale; scale--)
        if (!append_digit(bytes, size, 0))
            return false;
    if (negative)
        negate(bytes, size);
    return text.len > negative;
}

bool scalar_uuid(struct value v, char bytes[static 16])
{
    const char *shape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

    if (v.len != strlen(shape))
        return false;
    memset(bytes, 0, 16);
    for (size_t i = 0, half = 0; shape[i]; i++) {
        unsigned char c = (unsigned char)v.bytes[i];

        if (shape[i] == '-' ? c != '-' : !isxdigit(c))
            return false;
        if (shape[i] != '-') {
            bytes[half / 2] =
                (char)((uint8_t)bytes[half / 2] << 4 | ((c & 15) + (c > '9' ? 9 : 0)));
            half++;
        }
    }
    return true;
}
