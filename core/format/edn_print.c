#include "format/edn.h"
#include "format/json.h"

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

bool edn_is_keyword_name(struct str name)
{
    const char *slash = name.len ? memchr(name.bytes, '/', name.len) : NULL;

    if (!slash)
        return is_symbol_part(name);
    return is_symbol_part(str_between(name.bytes, slash)) &&
           is_symbol_part(str_between(slash + 1, name.bytes + name.len));
}

/* Print the JSON string at p, or a keyword for a key that can be one; give its end. */
static const char *print_json_string(struct buf *out, const char *p, const char *end)
{
    const char *stop = p + 1;

    while (stop < end && *stop != '"')
        stop += 1 + (*stop == '\\');
    stop = stop < end ? stop : end - 1;
    if (stop + 1 < end && stop[1] == ':' && edn_is_keyword_name(str_between(p + 1, stop))) {
        buf_add_byte(out, ':');
        buf_add_str(out, str_between(p + 1, stop));
        return stop + 1;
    }
    if (!memchr(p, '\\', (size_t)(stop - p))) {
        buf_add_str(out, str_between(p, stop + 1));
        return stop + 1;
    }
    for (; p <= stop; p++) {
        if (*p == '\\' && *++p != '/') /* the one escape that EDN readers lack */
            buf_add_byte(out, '\\');
        buf_add_byte(out, *p);
    }
    return p;
}

/* Whether a key starts at p: a string, and then a colon. */
static bool at_key(const char *p, const char *end)
{
    if (p >= end || *p != '"')
        return false;
    for (p++; p < end && *p != '"';)
        p += 1 + (*p == '\\');
    return p + 1 < end && p[1] == ':';
}

void edn_print_json(struct buf *out, struct str json)
{
    for (const char *p = json.bytes, *end = p + json.len; p < end;) {
        if (*p == '"') {
            p = print_json_string(out, p, end);
        } else if (*p == 'n') {
            buf_add_text(out, "nil");
            p += 4;
        } else if (*p == ',' || *p == ':') {
            buf_add_text(out, *p == ',' && at_key(p + 1, end) ? ", " : " ");
            p++;
        } else {
            buf_add_byte(out, *p++);
        }
    }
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
