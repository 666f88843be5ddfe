#include "format/parquet/read/convert.h"

#include "base/civil.h"
#include "base/decimal.h"
#include "format/json/json.h"

#include <endian.h>

enum { JULIAN_DAY_OF_1970 = 2440588 };

struct vector leaf_vector(const struct parquet_leaf *leaf)
{
    return leaf->type == PARQUET_INT96 ? (struct vector){ 0 } : vector_of_declared(leaf->declared);
}

static int64_t plain_integer(const struct parquet_leaf *leaf, struct str plain)
{
    if (leaf->type == PARQUET_INT64)
        return (int64_t)load_u64(plain.bytes);
    if (leaf->declared->is_unsigned)
        return load_u32(plain.bytes);
    return (int32_t)load_u32(plain.bytes);
}

static bool spelled(enum value_kind kind, struct str text, struct value *value)
{
    *value = value_of_text(kind, text);
    return text.bytes;
}

static bool convert_integer(const struct parquet_leaf *leaf, struct str plain, struct arena *arena,
                            struct value *value)
{
    int64_t n = plain_integer(leaf, plain);

    *value = value_int(n);
    return n >= 0 || !leaf->declared->is_unsigned ||
           spelled(VALUE_NUMERAL, arena_printf(arena, "%llu", (unsigned long long)n), value);
}

static bool convert_decimal(const struct parquet_leaf *leaf, struct str plain, struct arena *arena,
                            struct value *value)
{
    uint8_t scale = leaf->declared->scale;
    int64_t digits;

    if (leaf->type <= PARQUET_INT64)
        digits = plain_integer(leaf, plain);
    else if (!plain_digits(plain, &digits))
        return value_of_wide_decimal(arena, plain, scale, value);
    if (scale > DECIMAL_SCALE_MAX) {
        uint64_t bytes = htobe64((uint64_t)digits);

        return value_of_wide_decimal(arena, (struct str){ (char *)&bytes, sizeof bytes }, scale,
                                     value);
    }

    char *text = arena_alloc(arena, DECIMAL_TEXT_MAX);

    return text &&
           spelled(VALUE_NUMERAL,
                   str_between(text, print_decimal(text, (uint64_t)digits, scale, '.')), value);
}

/*
 * INT96 is the nanoseconds of a day, and then its Julian number. Beyond the years that 64 bits of
 * nanoseconds reach, it is read in microseconds, which wrap as they did in Spark's writer.
 */
static struct number time_of_int96(struct str plain)
{
    int64_t days = (int64_t)(int32_t)load_u32(plain.bytes + 8) - JULIAN_DAY_OF_1970;
    __int128 nanoseconds = (__int128)days * DAY * 1000000000 + (int64_t)load_u64(plain.bytes);
    bool fits = nanoseconds == (int64_t)nanoseconds;

    return (struct number){ NUMBER_LOCAL_TIME, fits ? 9 : 6,
                            .integer = (int64_t)(fits ? nanoseconds : nanoseconds / 1000) };
}

static struct number time_of(const struct parquet_leaf *leaf, struct str plain)
{
    const struct declared_type *type = leaf->declared;

    if (leaf->type == PARQUET_INT96)
        return time_of_int96(plain);
    if (type->kind == DECLARED_DATE)
        return (struct number){ NUMBER_DATE, .integer = plain_integer(leaf, plain) * DAY };
    return (struct number){ type->is_instant ? NUMBER_TIME : NUMBER_LOCAL_TIME, type->scale,
                            .integer = plain_integer(leaf, plain) };
}

/* Months, days and milliseconds, as a duration in ISO 8601. */
static struct str spell_interval(struct str plain, struct arena *arena)
{
    return arena_printf(arena, "P%uM%uDT%.15gS", load_u32(plain.bytes), load_u32(plain.bytes + 4),
                        load_u32(plain.bytes + 8) / 1000.0);
}

/* False where memory runs out. */
static bool convert_scalar(const struct parquet_leaf *leaf, struct str plain, struct arena *arena,
                           struct value *value)
{
    switch (leaf->declared->kind) {
    case DECLARED_NULL:
        *value = value_nil();
        return true;
    case DECLARED_BOOLEAN:
        *value = value_bool(*plain.bytes & 1);
        return true;
    case DECLARED_INTEGER:
        return convert_integer(leaf, plain, arena, value);
    case DECLARED_FLOAT:
        *value = value_of_double(plain_real(plain.bytes, plain.len));
        return true;
    case DECLARED_DECIMAL:
        return convert_decimal(leaf, plain, arena, value);
    case DECLARED_DATE:
    case DECLARED_TIMESTAMP:
        return value_of_time(arena, time_of(leaf, plain), value);
    case DECLARED_TIME:
        return value_of_time_of_day(arena, plain_integer(leaf, plain), leaf->declared->scale,
                                    value);
    case DECLARED_UUID:
        return value_of_uuid(arena, plain, value);
    default:
        return spelled(VALUE_STRING, leaf->is_interval ? spell_interval(plain, arena) : plain,
                       value);
    }
}

static bool convert_json(const struct page_window *window, struct str plain, struct arena *arena,
                         struct value *value)
{
    const struct page_source *source = window->source;
    struct error why;

    return json_parse(arena, source->decompressor.context->simd, plain, value, &why) ||
           error_failed(source->error, "%s: column %.*s is to hold JSON: %s", source->bytes->name,
                        STR_ARG(window->leaf->name), why.message);
}

bool convert_value(const struct page_window *window, struct str plain, struct arena *arena,
                   struct value *value)
{
    const struct parquet_leaf *leaf = window->leaf;

    if (leaf->declared->kind == DECLARED_JSON)
        return convert_json(window, plain, arena, value);
    if (leaf->declared->kind == DECLARED_DECIMAL && plain.len > WIDE_DECIMAL_BYTES)
        return window_damaged(window, "a decimal", "is too long");
    return convert_scalar(leaf, plain, arena, value) || error_memory(window->source->error);
}
