#include "format/edn/edn.h"
#include "format/json/json.h"
#include "format/json/scan.h"

bool edn_attach(struct arena *arena, struct value *value, struct str twin)
{
    uint32_t len = (uint32_t)twin.len;
    char *copy = arena_alloc(arena, value->len + sizeof len + len);

    if (!copy)
        return false;
    memcpy(copy, value->bytes, value->len);
    memcpy(copy + value->len, &len, sizeof len);
    memcpy(copy + value->len + sizeof len, twin.bytes, len);
    value->bytes = copy;
    value->flags |= VALUE_EDN_TWIN;
    return true;
}

bool edn_attach_if_needed(struct arena *arena, struct value *value, struct str twin, bool key)
{
    struct str text = value_str(*value);
    bool plain;

    if (!twin.len)
        return true;
    if (key)
        plain = twin.bytes[0] == ':' && edn_is_keyword_name(text);
    else if (value->kind == VALUE_STRING)
        plain = twin.bytes[0] == '"';
    else
        plain = str_equal(twin, value->kind == VALUE_NIL ? STR("nil") : text);
    return plain || edn_attach(arena, value, twin);
}

struct str edn_inside(struct str twin)
{
    while (twin.len > 2 && !strchr("{[(", twin.bytes[0]))
        twin = str_after(twin, 1);
    return (struct str){ twin.bytes + 1, twin.len - 2 };
}

/* A twin has one space, after a comma in a map, between forms; and one after a tag. */
struct str edn_take_form(struct str *forms)
{
    const char *start = forms->bytes, *end = start + forms->len, *word = start, *p = start;
    bool in_string = false;

    for (size_t depth = 0; p < end; p++) {
        if (*p == '\\')
            p++;
        else if (*p == '"')
            in_string = !in_string;
        else if (in_string)
            continue;
        else if (*p == '{' || *p == '[' || *p == '(')
            depth++;
        else if (*p == '}' || *p == ']' || *p == ')')
            depth--;
        else if (!depth && *p == ' ' && word[0] == '#' && word[1] != '{' && word[1] != '#')
            word = p + 1;
        else if (!depth && (*p == ' ' || *p == ','))
            break;
    }
    p = p < end ? p : end;
    *forms = str_between(p == end ? p : p + 1 + (*p == ','), end);
    return str_between(start, p);
}

static bool is_symbol_part(struct str part)
{
    const char *p = part.bytes;

    if (!part.len || is_digit(p[0]) || p[0] == ':' || p[0] == '#' || p[part.len - 1] == ':')
        return false;
    if (part.len > 1 && (p[0] == '-' || p[0] == '+' || p[0] == '.') && is_digit(p[1]))
        return false;
    for (size_t i = 0; i < part.len; i++)
        if (!is_word_byte(p[i]) &&
            !(p[i] && strchr(".*+!-?$%&=<>:#", p[i]) && (p[i] != ':' || p[i + 1] != ':')))
            return false;
    return true;
}

bool edn_is_odd_keyword_name(struct str name)
{
    const char *slash = name.len ? memchr(name.bytes, '/', name.len) : NULL;

    if (!slash)
        return is_symbol_part(name);
    return is_symbol_part(str_between(name.bytes, slash)) &&
           is_symbol_part(str_between(slash + 1, name.bytes + name.len));
}

/* A JSON string with its quotes, but for \/, the one escape that EDN readers lack. */
static char *put_escaped(char *to, struct str string)
{
    for (size_t i = 0; i < string.len; i++) {
        if (string.bytes[i] == '\\' && i + 1 < string.len && string.bytes[++i] != '/')
            *to++ = '\\';
        *to++ = string.bytes[i];
    }
    return to;
}

/* Print the JSON string that *rest starts with. A key becomes a keyword where it can. */
static inline char *put_string(char *to, struct str *rest, bool after_comma)
{
    bool escaped = false;
    const char *end = rest->bytes + rest->len;
    struct str string = str_between(rest->bytes, json_skip_string(rest->bytes, end, &escaped));

    *rest = str_after(*rest, string.len);
    if (rest->len && rest->bytes[0] == ':') {
        struct str name = { string.bytes + 1, string.len - 2 };

        if (after_comma)
            to = mempcpy(to - 1, ", ", 2);
        if (edn_is_keyword_name(name)) {
            *to++ = ':';
            return copy_padded(to, name.bytes, name.len);
        }
    }
    return escaped ? put_escaped(to, string) : copy_padded(to, string.bytes, string.len);
}

/* Outside strings, an n can only start null. */
static inline lanes differs_in_edn(lanes bytes)
{
    return lanes_equal(bytes, '"') | lanes_equal(bytes, ',') | lanes_equal(bytes, ':') |
           lanes_equal(bytes, 'n');
}

void edn_print_json(struct buf *out, struct str json)
{
    char *room = buf_reserve(out, 2 * json.len), *to = room;

    if (!room)
        return;
    while (json.len) {
        char c = json.bytes[0];

        if (c == '"') {
            to = put_string(to, &json, to > room && json.bytes[-1] == ',');
        } else if (c == ',' || c == ':') {
            *to++ = ' ';
            json = str_after(json, 1);
        } else if (c == 'n') {
            to = mempcpy(to, "nil", 3);
            json = str_after(json, min_size(4, json.len));
        } else {
            size_t alike = copy_until(to, json, differs_in_edn);

            to += alike;
            json = str_after(json, alike);
        }
    }
    out->len += (size_t)(to - room);
}

void edn_print(struct buf *out, struct value value)
{
    if (value.flags & VALUE_EDN_TWIN) {
        buf_add_str(out, value_edn_twin(value));
    } else if (value.kind == VALUE_MAP || value.kind == VALUE_LIST) {
        edn_print_json(out, value_str(value));
    } else {
        size_t start = out->len;

        json_print(out, value);
        if (!out->failed && out->bytes[start] == 'n') {
            out->len = start;
            buf_add_text(out, "nil");
        }
    }
}

void edn_print_key(struct buf *out, struct value key)
{
    struct number_text room;
    struct str name = value_text(key, &room);

    if (key.flags & VALUE_EDN_TWIN) {
        buf_add_str(out, value_edn_twin(key));
    } else if (edn_is_keyword_name(name)) {
        buf_add_byte(out, ':');
        buf_add_str(out, name);
    } else {
        json_print_string(out, name);
    }
}
