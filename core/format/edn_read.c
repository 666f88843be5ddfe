#include "format/edn.h"

#include "base/limits.h"
#include "format/json.h"
#include "format/json_scan.h"

static bool read_form(struct edn_reader *reader, bool key);

static bool refuse(struct edn_reader *reader, const char *problem)
{
    reader->problem = problem;
    return false;
}

static char peek(const struct edn_reader *reader, size_t ahead)
{
    return ahead < reader->rest.len ? reader->rest.bytes[ahead] : '\0';
}

static struct str take(struct edn_reader *reader, size_t len)
{
    struct str taken = { reader->rest.bytes, len };

    reader->rest = str_after(reader->rest, len);
    return taken;
}

static bool is_closer(char c)
{
    return c == '}' || c == ']' || c == ')';
}

static bool ends_word(char c)
{
    static const bool ends[128] = { [','] = 1, ['{'] = 1, ['}'] = 1, ['['] = 1, [']'] = 1,
                                    ['('] = 1, [')'] = 1, ['"'] = 1, [';'] = 1, ['\\'] = 1 };

    return !(c & 0x80) && (c <= ' ' || ends[(unsigned char)c]);
}

/* The word that is next, whose first `known` bytes are part of it whatever they are. */
static struct str take_word(struct edn_reader *reader, size_t known)
{
    while (!ends_word(peek(reader, known)))
        known++;
    return take(reader, min_size(known, reader->rest.len));
}

static bool discard_form(struct edn_reader *reader)
{
    size_t json = reader->json.len, edn = reader->edn.len;
    bool plain = reader->plain;

    take(reader, 2);
    if (!read_form(reader, false))
        return false;
    reader->json.len = json;
    reader->edn.len = edn;
    reader->plain = plain;
    return true;
}

bool edn_skip_space(struct edn_reader *reader)
{
    for (;;) {
        char c = peek(reader, 0);

        if (is_space(c) || c == ',') {
            take(reader, 1);
        } else if (c == ';') {
            while (reader->rest.len && peek(reader, 0) != '\n')
                take(reader, 1);
        } else if (c != '#' || peek(reader, 1) != '_') {
            return true;
        } else if (!discard_form(reader)) {
            return false;
        }
    }
}

/* Add text whose escapes are JSON's, as a JSON string. */
static bool add_unescaped(struct edn_reader *reader, struct str text)
{
    struct value string = value_of_text(VALUE_STRING, text);

    if (memchr(text.bytes, '\\', text.len) && !json_unescape(reader->arena, &string))
        return false;
    json_print(&reader->json, string);
    return true;
}

static bool read_string(struct edn_reader *reader)
{
    size_t len = 1, start = reader->json.len;

    for (struct str rest = reader->rest; len < rest.len && rest.bytes[len] != '"'; len++)
        if (rest.bytes[len] == '\\' && !json_is_escape(rest.bytes + len++))
            return refuse(reader, "a string holds an unknown escape");
    if (len >= reader->rest.len)
        return refuse(reader, "a string is not closed");
    if (!add_unescaped(reader, (struct str){ take(reader, len + 1).bytes + 1, len - 1 }))
        return false;
    buf_add_str(&reader->edn, str_after(buf_str(&reader->json), start));
    return true;
}

static bool read_character(struct edn_reader *reader)
{
    static const char *const named[][2] = { { "newline", "\n" },  { "return", "\r" },
                                            { "space", " " },     { "tab", "\t" },
                                            { "formfeed", "\f" }, { "backspace", "\b" } };

    if (!peek(reader, 1) || is_space(peek(reader, 1)))
        return refuse(reader, "expected a character after \\");

    struct str word = take_word(reader, 2), name = str_after(word, 1);
    size_t characters = 0;

    buf_add_str(&reader->edn, word);
    reader->plain = false;
    if (name.len == 5 && name.bytes[0] == 'u' && json_is_escape(word.bytes))
        return add_unescaped(reader, word);
    for (size_t i = 0; i < COUNT_OF(named); i++)
        if (str_is(name, named[i][0]))
            name = str_of(named[i][1]);
    for (size_t i = 0; i < name.len; i++)
        characters += (name.bytes[i] & 0xc0) != 0x80;
    json_print_string(&reader->json, name);
    return characters == 1 || refuse(reader, "a character has an unknown name");
}

/* Clojure's ratios and hexadecimals, which JSON cannot spell, become text. */
static bool read_number(struct edn_reader *reader, struct str word)
{
    struct str number = str_after(word, word.bytes[0] == '+');
    size_t len = json_number_length(number);
    struct str tail = str_after(number, len);

    reader->plain &= len == word.len;
    if (len && (!tail.len || str_in_list(tail, "N M . .M"))) {
        buf_add(&reader->json, number.bytes, len);
        return true;
    }
    json_print_string(&reader->json, word);
    return (len && tail.len > 1 && (tail.bytes[0] == '/' || tail.bytes[0] == 'x')) ||
           refuse(reader, "a number is misspelled");
}

static bool read_word(struct edn_reader *reader, bool key)
{
    struct str word = take_word(reader, 1);
    char first = word.bytes[0];

    buf_add_str(&reader->edn, word);
    if (is_digit(first) ||
        ((first == '-' || first == '+') && word.len > 1 && is_digit(word.bytes[1])))
        return read_number(reader, word);
    if (first != ':' && str_in_list(word, "nil true false")) {
        buf_add_str(&reader->json, first == 'n' ? STR("null") : word);
        return true;
    }

    struct str name = str_after(word, first == ':');

    if (!name.len || (unsigned char)first < ' ' || (first != ':' && strchr("^@`~'", first)) ||
        name.bytes[0] == ':')
        return refuse(reader, "expected a form");
    reader->plain &= key && first == ':' && edn_is_keyword_name(name);
    json_print(&reader->json, value_of_text(VALUE_STRING, name));
    return true;
}

/* A key that is not text becomes the string of its JSON. */
static bool read_key(struct edn_reader *reader)
{
    size_t json = reader->json.len, edn = reader->edn.len;

    if (!read_form(reader, true) || reader->json.failed || reader->edn.failed)
        return false;

    struct str key = str_after(buf_str(&reader->json), json);

    if (key.bytes[0] == '"') {
        if (reader->edn.bytes[edn] == '"')
            reader->plain &= !edn_is_keyword_name((struct str){ key.bytes + 1, key.len - 2 });
        return true;
    }
    reader->plain = false;
    if (!(key = arena_str(reader->arena, key)).bytes)
        return false;
    reader->json.len = json;
    json_print_string(&reader->json, key);
    return true;
}

static bool read_collection(struct edn_reader *reader, const char *opener, char closer)
{
    bool map = opener[0] == '{';
    size_t count = 0;

    buf_add_str(&reader->edn, take(reader, strlen(opener)));
    buf_add_byte(&reader->json, map ? '{' : '[');
    reader->plain &= map || opener[0] == '[';
    for (;; count++) {
        bool key = map && count % 2 == 0;

        if (!edn_skip_space(reader))
            return false;
        if (!reader->rest.len || is_closer(peek(reader, 0)))
            break;
        if (count) {
            buf_add_byte(&reader->json, map && !key ? ':' : ',');
            buf_add_str(&reader->edn, key ? STR(", ") : STR(" "));
        }
        if (!(key ? read_key(reader) : read_form(reader, false)))
            return false;
    }
    if (peek(reader, 0) != closer)
        return refuse(reader, "a bracket is not closed");
    if (map && count % 2)
        return refuse(reader, "a key has no value");
    buf_add_str(&reader->edn, take(reader, 1));
    buf_add_byte(&reader->json, map ? '}' : ']');
    return true;
}

static bool read_dispatch(struct edn_reader *reader)
{
    if (peek(reader, 1) == '{')
        return read_collection(reader, "#{", '}');

    struct str tag = take_word(reader, 1);

    reader->plain = false;
    buf_add_str(&reader->edn, tag);
    if (str_in_list(tag, "##Inf ##-Inf ##NaN")) {
        json_print_string(&reader->json, str_after(tag, 2));
        return true;
    }
    if (tag.len < 2 || !(is_letter(tag.bytes[1]) || tag.bytes[1] == ':'))
        return refuse(reader, "expected a tag after #");
    buf_add_byte(&reader->edn, ' ');
    return read_form(reader, false);
}

static bool read_next(struct edn_reader *reader, bool key)
{
    if (!reader->rest.len || is_closer(peek(reader, 0)))
        return refuse(reader, "expected a form");
    switch (peek(reader, 0)) {
    case '"':
        return read_string(reader);
    case '\\':
        return read_character(reader);
    case '#':
        return read_dispatch(reader);
    case '{':
        return read_collection(reader, "{", '}');
    case '[':
        return read_collection(reader, "[", ']');
    case '(':
        return read_collection(reader, "(", ')');
    default:
        return read_word(reader, key);
    }
}

static bool read_form(struct edn_reader *reader, bool key)
{
    if (reader->depth == LIMIT_NESTING)
        return refuse(reader, "brackets nest past the limit of 512");
    reader->depth++;

    bool ok = edn_skip_space(reader) && read_next(reader, key);

    reader->depth--;
    return ok;
}

bool edn_read(struct edn_reader *reader, struct value *row)
{
    reader->json.len = reader->edn.len = 0;
    reader->plain = true;
    reader->problem = NULL;
    if (!read_form(reader, false) || reader->json.failed || reader->edn.failed)
        return false;
    *row = value_cell(buf_str(&reader->json));
    if (!reader->plain)
        return edn_attach(reader->arena, row, buf_str(&reader->edn));
    row->bytes = arena_str(reader->arena, value_str(*row)).bytes;
    return row->bytes;
}

void edn_reader_release(struct edn_reader *reader)
{
    buf_release(&reader->json);
    buf_release(&reader->edn);
}
