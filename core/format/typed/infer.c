#include "format/typed/infer.h"

#include "base/calendar/calendar.h"
#include "batch/locale_number.h"
#include "format/json/json.h"
#include "format/typed/array.h"
#include "format/typed/scalar.h"

#include <math.h>

enum trait {
    INTEGER = 1 << 0,
    REAL = 1 << 1,
    BEYOND_DOUBLE = 1 << 2, /* of an integer that no double holds */
    BOOLEAN = 1 << 3,
    DATE = 1 << 4,
    LOCAL_TIME = 1 << 5,
    INSTANT = 1 << 6,
    NANOSECONDS = 1 << 7,        /* of a time that needs them */
    BEYOND_NANOSECONDS = 1 << 8, /* of a time whose year they do not reach */
    TEXT = 1 << 9,
    LIST = 1 << 10,
    MAP = 1 << 11,
    SHAPELESS = 1 << 12, /* too deep, or with too many keys, for a nested type */
    DECIMAL = 1 << 13,

    NUMBERS = INTEGER | REAL | BEYOND_DOUBLE,
    TIMES = DATE | LOCAL_TIME | INSTANT | NANOSECONDS | BEYOND_NANOSECONDS,
};

enum { MOST_DEPTH = 24, MOST_FIELDS = 512, DOUBLE_DIGITS = 17 };

/* Scalars */

/* Whether the digits, where no exponent follows, are more than a printed double has. */
static bool is_too_precise(struct str text)
{
    size_t digits = 0, zeros = 0;

    for (size_t i = 0; i < text.len; i++) {
        if ((text.bytes[i] | 0x20) == 'e' && i && is_digit(text.bytes[i - 1]))
            return false;
        if (text.bytes[i] == '0') {
            zeros += digits > 0;
        } else if (is_digit(text.bytes[i])) {
            digits += zeros + 1;
            zeros = 0;
        }
    }
    return digits > DOUBLE_DIGITS;
}

/* Whether a spelling holds more than its number, as 007 and 12e400 do. */
static bool holds_more(struct value v, struct number n)
{
    return spells_identifier(v, n) || (n.kind != NUMBER_INT && is_too_precise(value_str(v))) ||
           (n.kind == NUMBER_REAL && isinf(n.real) && is_digit(v.bytes[v.len - 1]));
}

/* With a digit that is no leading zero, after any minus. */
static inline bool starts_plainly(const char *bytes)
{
    bytes += *bytes == '-';
    return is_digit(bytes[0]) & ((bytes[0] != '0') | (bytes[1] == '.'));
}

static inline unsigned traits_of_number(struct value v, struct number n)
{
    const uint64_t exact = UINT64_C(1) << 53;
    bool is_plain = v.len < 2 || (v.len <= DOUBLE_DIGITS && number_is_exact(n) &&
                                  v.flags & VALUE_MARKERS && starts_plainly(v.bytes));

    if (v.kind == VALUE_STRING || (!is_plain && holds_more(v, n)))
        return TEXT;
    if (n.kind == NUMBER_INT)
        return (uint64_t)n.integer + exact > 2 * exact ? INTEGER | BEYOND_DOUBLE : INTEGER;
    return REAL;
}

static inline unsigned traits_of_moment(struct moment moment)
{
    bool is_near = moment.seconds > INT64_MIN / NANOS && moment.seconds < INT64_MAX / NANOS;

    return (moment.kind == NUMBER_DATE   ? DATE
            : moment.kind == NUMBER_TIME ? INSTANT
                                         : LOCAL_TIME) |
           (moment.nanos % 1000 ? NANOSECONDS : 0) | (is_near ? 0 : BEYOND_NANOSECONDS);
}

static unsigned traits_of_scalar(struct value v)
{
    struct moment moment;
    struct number n;
    bool truth;

    if (v.kind == VALUE_STRING || v.kind == VALUE_SKETCH)
        return TEXT;
    if (value_is_nil(v))
        return 0;
    if (!value_has_text(v) && scalar_moment(v, &moment))
        return traits_of_moment(moment);
    if (scalar_boolean(v, &truth))
        return BOOLEAN;
    if (scalar_is_null(v) || (v.kind == VALUE_REAL && isnan(v.real)))
        return 0;
    if (value_number(v, &n) == READING_NUMBER && !number_is_time(n))
        return traits_of_number(v, n);
    return scalar_moment(v, &moment) ? traits_of_moment(moment) : TEXT;
}

bool timestamps_fit_nanoseconds(const struct value *values, size_t count)
{
    struct moment moment;

    for (size_t i = 0; i < count; i++)
        if (scalar_moment(values[i], &moment) && traits_of_moment(moment) & BEYOND_NANOSECONDS)
            return false;
    return true;
}

/* Lists and maps */

/* Leaves *field NULL where there are too many. The search starts at *next. */
static bool find_field(struct profile *map, struct str name, size_t *next, struct arena *arena,
                       struct profile **field)
{
    for (size_t tried = 0; tried < map->field_count; tried++) {
        *next = *next < map->field_count ? *next : 0;
        *field = &map->fields[(*next)++];
        if (str_equal((*field)->name, name))
            return true;
    }
    *field = NULL;
    if (map->field_count == MOST_FIELDS || !str_is_utf8(name)) {
        map->traits |= SHAPELESS;
        return true;
    }
    map->fields = arena_grow(arena, map->fields, map->field_count, sizeof *map->fields);
    if (!map->fields)
        return false;
    *field = &map->fields[map->field_count++];
    **field = (struct profile){ .name = arena_str(arena, name) };
    *next = map->field_count;
    return (*field)->name.bytes;
}

static struct profile *element_of(struct profile *list, struct arena *arena)
{
    if (!list->element)
        list->element = ARENA_NEW(arena, struct profile);
    return list->element;
}

static bool add_value(struct profile *profile, struct value v, struct arena *arena, unsigned depth)
{
    if (v.kind != VALUE_LIST && v.kind != VALUE_MAP) {
        profile->traits |= traits_of_scalar(v);
        return true;
    }
    profile->traits |= (v.kind == VALUE_LIST ? LIST : MAP) | (depth == MOST_DEPTH ? SHAPELESS : 0);

    struct json_walk walk = json_walk(arena, v);

    for (size_t next = 0; !(profile->traits & SHAPELESS) && json_next(&walk);) {
        struct profile *child = walk.map ? NULL : element_of(profile, arena);

        if (walk.map ? !find_field(profile, value_str(walk.key), &next, arena, &child) : !child)
            return false;
        if (child && !add_value(child, walk.value, arena, depth + 1))
            return false;
    }
    return !walk.failed;
}

/* Profiles */

bool profile_is_text(const struct profile *profile)
{
    return profile->traits & TEXT;
}

bool profile_add(struct profile *profile, const struct value *values, size_t count,
                 const struct simd *simd, struct arena *arena)
{
    size_t row = 0;

    for (; row < count && !(profile->traits & (NUMBERS | TEXT)); row++) {
        struct moment moment;

        if (profile->traits & TIMES && values[row].kind == VALUE_CELL &&
            scalar_moment(values[row], &moment))
            profile->traits |= traits_of_moment(moment);
        else if (!add_value(profile, values[row], arena, 0))
            return false;
    }
    if (row == count || profile->traits & TEXT)
        return true;

    /* The rest are likely to be numbers too, which are quicker to read together. */
    struct number *numbers = ARENA_ARRAY(arena, struct number, count - row);
    unsigned traits = 0;

    if (!numbers)
        return false;
    values += row;
    count -= row;
    values_read_numbers(simd, values, count, numbers);
    for (size_t i = 0; i < count; i++) {
        if (LIKELY(numbers[i].kind != NUMBER_NONE && !number_is_time(numbers[i])))
            traits |= traits_of_number(values[i], numbers[i]);
        else if (!add_value(profile, values[i], arena, 0))
            return false;
    }
    profile->traits |= traits;
    return true;
}

void profile_add_decimals(struct profile *profile, const struct value *values, size_t count)
{
    profile->traits |= DECIMAL;
    for (size_t row = 0; row < count; row++) {
        if (value_is_nil(values[row]))
            continue;

        struct number_text room;
        struct str text = value_text(values[row], &room);
        size_t digits[2] = { 0 }, part = 0;

        for (size_t i = *text.bytes == '-'; i < text.len; i++) {
            if (is_digit(text.bytes[i]))
                digits[part]++;
            else if (text.bytes[i] == '.')
                part = 1;
            else /* an infinity */
                profile->traits |= TEXT;
        }
        profile->whole_digits = max_size(profile->whole_digits, digits[0]);
        profile->scale = max_size(profile->scale, digits[1]);
    }
}

bool profile_merge(struct profile *into, const struct profile *later, struct arena *arena)
{
    into->traits |= later->traits;
    into->whole_digits = max_size(into->whole_digits, later->whole_digits);
    into->scale = max_size(into->scale, later->scale);
    if (later->element &&
        (!element_of(into, arena) || !profile_merge(into->element, later->element, arena)))
        return false;
    for (size_t i = 0, next = 0; i < later->field_count && !(into->traits & SHAPELESS); i++) {
        struct profile *field;

        if (!find_field(into, later->fields[i].name, &next, arena, &field) ||
            (field && !profile_merge(field, &later->fields[i], arena)))
            return false;
    }
    return true;
}

/* Types */

static bool has_all(unsigned traits, unsigned these)
{
    return (traits & these) == these;
}

static struct declared_type type_of_scalars(unsigned traits, bool nested)
{
    if (traits == BOOLEAN)
        return (struct declared_type){ DECLARED_BOOLEAN };
    if (traits & NUMBERS && !(traits & ~NUMBERS) && !has_all(traits, REAL | BEYOND_DOUBLE))
        return (struct declared_type){ traits & REAL ? DECLARED_FLOAT : DECLARED_INTEGER, 64 };
    if ((traits & ~BEYOND_NANOSECONDS) == DATE)
        return (struct declared_type){ DECLARED_DATE };
    if (traits & TIMES && !(traits & ~TIMES) && !has_all(traits, NANOSECONDS | BEYOND_NANOSECONDS))
        return (struct declared_type){ DECLARED_TIMESTAMP,
                                       .scale = traits & NANOSECONDS ? TIME_SCALE_MAX
                                                                     : MICROSECOND_SCALE,
                                       .is_instant = traits & INSTANT };

    /* Only JSON tells 1 from "1". A column with any text has stopped being looked at, though. */
    bool is_json = nested ? traits & ~TEXT : traits & (LIST | MAP) && !(traits & TEXT);

    return (struct declared_type){ is_json ? DECLARED_JSON : DECLARED_STRING };
}

static bool find_type(const struct profile *profile, struct arena *arena, bool nested,
                      struct declared_type *type)
{
    static const struct profile nothing;
    bool is_list = profile->traits == LIST;
    size_t count = is_list ? 1 : profile->field_count;

    if (!is_list && (profile->traits != MAP || !count)) {
        *type = type_of_scalars(profile->traits, nested);
        return true;
    }

    const struct profile *from = !is_list           ? profile->fields
                                 : profile->element ? profile->element
                                                    : &nothing;
    struct declared_type *children = ARENA_ARRAY(arena, struct declared_type, count);

    *type = (struct declared_type){ is_list ? DECLARED_LIST : DECLARED_STRUCT, .children = children,
                                    .child_count = count };
    for (size_t i = 0; children && i < count; i++) {
        if (!find_type(&from[i], arena, true, &children[i]))
            return false;
        children[i].name = from[i].name;
    }
    return children;
}

bool profile_type(const struct profile *profile, struct arena *arena, struct declared_type *type)
{
    size_t digits = profile->whole_digits + profile->scale;

    if (profile->traits != DECIMAL || digits > WIDE_DECIMAL_DIGITS)
        return find_type(profile, arena, false, type);
    *type = (struct declared_type){
        DECLARED_DECIMAL,
        .precision = digits > WORD_DECIMAL_DIGITS ? WIDE_DECIMAL_DIGITS : WORD_DECIMAL_DIGITS,
        .scale = (uint8_t)profile->scale,
    };
    return true;
}
