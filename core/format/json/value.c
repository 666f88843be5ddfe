#include "format/edn/edn.h"
#include "format/json/json.h"
#include "format/json/scan.h"

#include <utf8proc.h>

static inline int32_t hex_unit(const char *p)
{
    int32_t unit = 0;

#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        unit = unit << 4 | ((p[i] + 9 * (p[i] >> 6 & 1)) & 15); /* that bit marks a letter */
    return unit;
}

/* Decode the \uXXXX at *p, and its second half if it has one. Half alone is no character. */
static int32_t read_character(const char **p, const char *end)
{
    int32_t high = hex_unit(*p + 2);

    *p += 6;
    if (high < 0xd800 || high > 0xdfff)
        return high;

    int32_t low = end - *p >= 6 && !memcmp(*p, "\\u", 2) ? hex_unit(*p + 2) : 0;

    if (high > 0xdbff || low < 0xdc00 || low > 0xdfff)
        return 0xfffd;
    *p += 6;
    return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}

static inline lanes is_backslash(lanes bytes)
{
    return lanes_equal(bytes, '\\');
}

bool json_unescape(struct arena *arena, struct value *string)
{
    static const char codes[256] = {
        ['b'] = '\b', ['f'] = '\f', ['n'] = '\n', ['r'] = '\r', ['t'] = '\t'
    };
    const char *p = string->bytes, *end = p + string->len;
    char *text = arena_alloc(arena, string->len), *to = text;

    if (!text)
        return false;
    while (p < end) {
        size_t plain = copy_until(to, str_between(p, end), is_backslash);

        to += plain;
        if ((p += plain) == end)
            break;
        if (p[1] == 'u' && end - p >= 6) {
            to += utf8proc_encode_char(read_character(&p, end), (utf8proc_uint8_t *)to);
        } else {
            *to++ = codes[(unsigned char)p[1]] ? codes[(unsigned char)p[1]] : p[1];
            p += 2;
        }
    }
    *string = value_of_text(VALUE_STRING, str_between(text, to));
    return true;
}

/* Past the list or the map that opens at p. Only its brackets are looked at one by one. */
static const char *skip_nested(const char *p, const char *end)
{
    struct json_quoting quoting = { 0 };

    for (size_t depth = 0; p < end; p += 64) {
        uint64_t quotes = 0, backslashes = 0, brackets = 0;

#pragma GCC unroll 4
        for (unsigned at = 0; at < 64; at += LANES) {
            lanes bytes = lanes_load(p + at), folded = bytes | 0x20; /* [ and ] onto braces */

            quotes |= (uint64_t)lanes_bits(lanes_equal(bytes, '"')) << at;
            backslashes |= (uint64_t)lanes_bits(lanes_equal(bytes, '\\')) << at;
            brackets |= (uint64_t)lanes_bits(lanes_equal(folded, '{') | lanes_equal(folded, '}'))
                        << at;
        }
        for (brackets &= ~json_strings(&quoting, &quotes, &backslashes); brackets;
             brackets &= brackets - 1) {
            const char *bracket = p + bits_first(brackets);

            if (!(depth += (*bracket | 0x20) == '{' ? 1 : SIZE_MAX))
                return bracket < end ? bracket + 1 : end;
        }
    }
    return end;
}

static inline lanes is_comma(lanes bytes)
{
    return lanes_equal(bytes, ',');
}

/* Past the member that starts at p, among others that stop at `end`. */
static ALWAYS_INLINE const char *skip_value(const char *p, const char *end, bool *escaped)
{
    if (*p == '"')
        return json_skip_string(p, end, escaped);
    return (*p | 0x20) == '{' ? skip_nested(p, end) : p + span_until(str_between(p, end), is_comma);
}

static inline bool decode(struct arena *arena, struct str text, bool escaped, struct value *value)
{
    bool whole = text.len > (text.bytes[0] == '"');

    *value = whole ? json_slice(text) : value_nil();
    return !escaped || value->kind != VALUE_STRING || json_unescape(arena, value);
}

bool json_decode(struct arena *arena, struct value row, struct value *value)
{
    if (!value_has_text(row) || row.kind == VALUE_MISSING) {
        *value = row;
        return true;
    }

    bool escaped = row.bytes[0] == '"' && memchr(row.bytes, '\\', row.len);

    if (!decode(arena, value_str(row), escaped, value))
        return false;
    if (LIKELY(!(row.flags & VALUE_EDN_TWIN)))
        return true;
    if (value->len != row.len)
        return edn_attach(arena, value, value_edn_twin(row));
    value->flags = VALUE_EDN_TWIN;
    return true;
}

bool json_parse(struct arena *arena, const struct simd *simd, struct str text, struct value *value,
                struct error *err)
{
    struct json_scan scan = { arena, simd };

    if (!json_scan(&scan, text))
        return error_memory(err);
    if (scan.problem || scan.index->count != 1)
        return error_failed(err, "broken JSON: %s",
                            scan.problem ? scan.problem : "expected one value");
    return json_decode(arena, scan.index->rows[0], value) || error_memory(err);
}

bool json_parse_lines(struct arena *arena, const struct simd *simd, struct value *values,
                      const uint32_t *selection, size_t count)
{
    struct json_scan scan = { arena, simd, .lines = true };
    struct value *parsed = ARENA_ARRAY(arena, struct value, count);
    size_t room = count;

    for (size_t i = 0; i < count; i++)
        room += values[selection[i]].len;

    char *text = parsed && room < UINT32_MAX ? arena_alloc(arena, room) : NULL, *to = text;

    for (size_t i = 0; text && i < count; i++) {
        to = copy_padded(to, values[selection[i]].bytes, values[selection[i]].len);
        *to++ = '\n';
    }
    if (!text || simd->count(str_between(text, to), '\n') != count ||
        !json_scan(&scan, str_between(text, to)) || scan.problem || scan.index->count != count)
        return false;
    for (size_t i = 0; i < count; i++)
        if (!json_decode(arena, scan.index->rows[i], &parsed[i]))
            return false;
    for (size_t i = 0; i < count; i++)
        values[selection[i]] = parsed[i];
    return true;
}

struct json_walk json_walk(struct arena *arena, struct value container)
{
    struct json_walk walk = { .key = value_missing(), .arena = arena };
    bool may_hold =
        container.kind == VALUE_MAP || container.kind == VALUE_LIST || container.kind == VALUE_CELL;

    if (!may_hold || container.len < 2 || (container.bytes[0] | 0x20) != '{')
        return walk;
    walk.map = container.bytes[0] == '{';
    walk.rest = (struct str){ container.bytes + 1, container.len - 2 };
    if (container.flags & VALUE_EDN_TWIN)
        walk.twin = edn_inside(value_edn_twin(container));
    return walk;
}

/* Take the next key or value, and the colon or comma after it. */
static ALWAYS_INLINE bool take(struct json_walk *walk, struct value *value, bool key)
{
    bool escaped = false;
    const char *start = walk->rest.bytes, *end = start + walk->rest.len;
    const char *stop = skip_value(start, end, &escaped);

    walk->rest = str_between(stop + (stop < end), end);
    if (!decode(walk->arena, str_between(start, stop), escaped, value))
        return false;
    return LIKELY(!walk->twin.bytes) ||
           edn_attach_if_needed(walk->arena, value, edn_take_form(&walk->twin), key);
}

bool json_next(struct json_walk *walk)
{
    if (!walk->rest.len)
        return false;
    walk->failed = (walk->map && !take(walk, &walk->key, true)) || !take(walk, &walk->value, false);
    return !walk->failed;
}

size_t json_length(struct value container)
{
    struct json_walk walk = json_walk(NULL, container);
    size_t count = 0;
    bool escaped;

    for (size_t at = 0; at < walk.rest.len; count++) {
        const char *end = walk.rest.bytes + walk.rest.len;

        at = (size_t)(skip_value(walk.rest.bytes + at, end, &escaped) - walk.rest.bytes) + 1;
    }
    return walk.map ? count / 2 : count;
}
