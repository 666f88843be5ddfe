#include "io/database/postgres/types.h"

#include "base/civil.h"
#include "batch/typed_value.h"
#include "format/json/json.h"
#include "format/typed/array.h"
#include "format/typed/infer.h"

#include <endian.h>
#include <math.h>

enum { DAYS_TO_2000 = 10957, OID_NUMERIC = 1700 };

/* A big-endian integer of up to eight bytes. */
static inline int64_t load_signed(const char *bytes, size_t len)
{
    return (int64_t)be64toh(load_u64(bytes)) >> ((64 - 8 * len) & 63);
}

static bool decode_integer(struct str field, UNUSED struct batch *batch, struct value *value)
{
    *value = value_int(load_signed(field.bytes, field.len));
    return true;
}

static bool decode_boolean(struct str field, UNUSED struct batch *batch, struct value *value)
{
    *value = value_bool(*field.bytes);
    return true;
}

static bool decode_float(struct str field, UNUSED struct batch *batch, struct value *value)
{
    int64_t bits = load_signed(field.bytes, field.len);

    *value = value_real(plain_real((const char *)&bits, field.len));
    return true;
}

static bool decode_bytes(struct str field, UNUSED struct batch *batch, struct value *value)
{
    *value = value_of_text(VALUE_STRING, field);
    return true;
}

static bool decode_uuid(struct str field, struct batch *batch, struct value *value)
{
    return field.len == UUID_BYTES && value_of_uuid(batch->arena, field, value);
}

static bool decode_json(struct str field, struct batch *batch, struct value *value)
{
    struct error ignored; /* JSON that nests past weir's limit stays text */

    return json_parse(batch->arena, batch->simd, field, value, &ignored) ||
           decode_bytes(field, batch, value);
}

/* Times */

static bool decode_infinity(bool is_negative, struct value *value)
{
    static const char text[PADDING + 16] = "-infinity";

    *value = value_of_text(VALUE_STRING, str_of(text + !is_negative));
    return true;
}

static bool decode_date(struct str field, UNUSED struct batch *batch, struct value *value)
{
    int64_t days = load_signed(field.bytes, sizeof(int32_t));

    if (days == INT32_MIN || days == INT32_MAX)
        return decode_infinity(days < 0, value);
    *value =
        value_of_number((struct number){ NUMBER_DATE, .integer = (days + DAYS_TO_2000) * DAY });
    return true;
}

static bool decode_moment(struct str field, enum number_kind kind, struct value *value)
{
    const int64_t shift = INT64_C(1000000) * DAYS_TO_2000 * DAY;
    int64_t micros = load_signed(field.bytes, sizeof micros);
    struct number time = { kind, MICROSECOND_SCALE };

    if (micros == INT64_MIN || micros == INT64_MAX)
        return decode_infinity(micros < 0, value);
    /* Counted from 1970, the last thirty of its 294,276 years have no room for microseconds. */
    if (__builtin_add_overflow(micros, shift, &time.integer))
        time = (struct number){ kind, MICROSECOND_SCALE - 1, .integer = micros / 10 + shift / 10 };
    *value = value_of_number(time);
    return true;
}

static bool decode_local_time(struct str field, UNUSED struct batch *batch, struct value *value)
{
    return decode_moment(field, NUMBER_LOCAL_TIME, value);
}

static bool decode_instant(struct str field, UNUSED struct batch *batch, struct value *value)
{
    return decode_moment(field, NUMBER_TIME, value);
}

static bool decode_time_of_day(struct str field, struct batch *batch, struct value *value)
{
    return value_of_time_of_day(batch->arena, load_signed(field.bytes, sizeof(int64_t)),
                                MICROSECOND_SCALE, value);
}

/* Numerics */

/* Groups of four digits, of which the first stands for 10000^weight. */
struct numeric {
    const char *groups;
    int count, weight, scale;
    bool is_negative;
};

static int group_at(const struct numeric *numeric, int power)
{
    int place = numeric->weight - power;

    return place >= 0 && place < numeric->count ? (int)load_signed(numeric->groups + 2L * place, 2)
                                                : 0;
}

static bool spell_numeric(const struct numeric *numeric, struct arena *arena, struct value *value)
{
    int first = numeric->weight < 0 ? 3 : 4 * numeric->weight + 3;
    char *text = arena_alloc(arena, (size_t)(first + numeric->scale) + 3), *to = text;
    bool started = false;

    if (!text)
        return false;
    if (numeric->is_negative)
        *to++ = '-';
    for (int power = first; power >= -numeric->scale; power--) {
        int64_t digit = group_at(numeric, power >> 2) / integer_powers_of_ten[power & 3] % 10;

        started |= digit || power <= 0;
        if (power == -1)
            *to++ = '.';
        if (started)
            *to++ = (char)('0' + digit);
    }
    *value = value_of_text(VALUE_NUMERAL, str_between(text, to));
    return true;
}

static bool decode_numeric(struct str field, struct batch *batch, struct value *value)
{
    enum { NEGATIVE = 0x4000, NOT_A_NUMBER = 0xc000, INFINITE = 0xd000, SCALE_BITS = 0x3fff };
    uint16_t sign = (uint16_t)load_signed(field.bytes + 4, 2);
    struct numeric numeric = { field.bytes + 8, (uint16_t)load_signed(field.bytes, 2),
                               (int)load_signed(field.bytes + 2, 2),
                               (int)load_signed(field.bytes + 6, 2) & SCALE_BITS, sign };

    if (field.len != 8 + 2 * (size_t)numeric.count)
        return false;
    if (sign > NEGATIVE) {
        *value = sign == NOT_A_NUMBER ? value_nil()
                                      : value_real(sign == INFINITE ? INFINITY : -INFINITY);
        return true;
    }
    if (numeric.scale > DECIMAL_SCALE_MAX ||
        4 * (numeric.weight + 1) + numeric.scale > DECIMAL_SCALE_MAX)
        return spell_numeric(&numeric, batch->arena, value);

    int whole_groups = numeric.scale / 4, rest = numeric.scale % 4;
    int64_t digits = 0;

    for (int power = numeric.weight; power >= -whole_groups; power--)
        digits = digits * 10000 + group_at(&numeric, power);
    digits = digits * integer_powers_of_ten[rest] +
             group_at(&numeric, -whole_groups - 1) / (int)integer_powers_of_ten[4 - rest];
    *value = value_of_number(number_of_form(sign ? -digits : digits, (size_t)numeric.scale + 1));
    return true;
}

/* The table. The casts keep the format right even if a column is altered after it was described. */

#define INTEGER(size) { DECLARED_INTEGER, size }, COMPARES_INTEGERS, decode_integer
#define FLOAT(size) { DECLARED_FLOAT, size }, COMPARES_NUMBERS, decode_float
#define MICROSECONDS .scale = MICROSECOND_SCALE

/* clang-format off */
static const struct postgres_type types[] = {
    { 16, "bool", { DECLARED_BOOLEAN }, COMPARES_NOTHING, decode_boolean },
    { 17, "bytea", { DECLARED_BINARY }, COMPARES_NOTHING, decode_bytes },
    { 20, "int8", INTEGER(64) },
    { 21, "int2", INTEGER(16) },
    { 23, "int4", INTEGER(32) },
    { 25, "text", { DECLARED_STRING }, COMPARES_TEXT, decode_bytes },
    { 26, "int8", { DECLARED_INTEGER, 64 }, COMPARES_NOTHING, decode_integer }, /* oid */
    { 114, "text", { DECLARED_JSON }, COMPARES_NOTHING, decode_json },
    { 700, "float4", FLOAT(32) },
    { 701, "float8", FLOAT(64) },
    { 790, "numeric", { DECLARED_DECIMAL }, COMPARES_NOTHING, decode_numeric }, /* money */
    { 1043, "text", { DECLARED_STRING }, COMPARES_TEXT, decode_bytes }, /* varchar */
    { 1082, "date", { DECLARED_DATE }, COMPARES_TIMES, decode_date },
    { 1083, "time", { DECLARED_TIME, MICROSECONDS }, COMPARES_NOTHING, decode_time_of_day },
    { 1114, "timestamp", { DECLARED_TIMESTAMP, MICROSECONDS }, COMPARES_TIMES,
      decode_local_time },
    { 1184, "timestamptz", { DECLARED_TIMESTAMP, MICROSECONDS, .is_instant = true },
      COMPARES_TIMES, decode_instant },
    { OID_NUMERIC, "numeric", { DECLARED_DECIMAL }, COMPARES_NUMBERS, decode_numeric },
    { 2950, "uuid", { DECLARED_UUID }, COMPARES_NOTHING, decode_uuid },
    { 3802, "text", { DECLARED_JSON }, COMPARES_NOTHING, decode_json }, /* jsonb */
};

static const struct postgres_type nested =
    { 0, NULL, { DECLARED_NULL }, COMPARES_NOTHING, decode_json };

static const struct postgres_type other =
    { 0, NULL, { DECLARED_STRING }, COMPARES_NOTHING, decode_bytes };
/* clang-format on */

const struct postgres_type *postgres_type_of(uint32_t oid, bool is_nested)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i].oid == oid)
            return &types[i];
    return is_nested ? &nested : &other;
}

/* A cast to text would spell some types, such as inet, otherwise than they are printed. */
const char *postgres_selected(const struct postgres_type *type, const char *name,
                              struct arena *arena)
{
    if (type == &other)
        return arena_printf(arena, "CASE WHEN %s IS NOT NULL THEN concat(%s) END", name, name)
            .bytes;
    if (type == &nested)
        return arena_printf(arena, "to_json(%s)", name).bytes;
    return arena_printf(arena, "%s::%s", name, type->cast).bytes;
}

/* A numeric's modifier is 4 more than its precision and its scale, in sixteen bits each. */
struct declared_type postgres_declared(const struct postgres_type *type, int modifier)
{
    unsigned precision = (unsigned)(modifier - 4) >> 16, scale = (unsigned)(modifier - 4) & 0xffff;

    if (type->oid != OID_NUMERIC || precision > WIDE_DECIMAL_DIGITS || scale > precision)
        return type->declared;
    return (struct declared_type){ DECLARED_DECIMAL, .precision = (uint8_t)precision,
                                   .scale = (uint8_t)scale };
}
