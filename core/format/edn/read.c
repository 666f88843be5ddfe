#include "format/edn/edn.h"

#include "base/limits.h"
#include "format/json/json.h"
#include "format/json/scan.h"

static bool read_form(struct edn_reader *reader);
static inline bool read_next(struct edn_reader *reader, bool key);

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

static inline lanes ends_word(lanes bytes)
{
    lanes folded = bytes | 0x20; /* [ and ] onto braces */

    return lanes_within(bytes, 0, ' ') | lanes_within(bytes, '(', ')') | lanes_equal(folded, '{') |
           lanes_equal(folded, '}') | lanes_equal(bytes, ',') | lanes_equal(bytes, ';') |
           is_quote_or_backslash(bytes);
}

/* The word that is next, whose first `known` bytes are part of it whatever they are. */
static inline struct str take_word(struct edn_reader *reader, size_t known)
{
    known = min_size(known, reader->rest.len);
    return take(reader, known + span_until(str_after(reader->rest, known), ends_word));
}

/* Add padded text to the twin. */
static inline void spell(struct edn_reader *reader, struct str text)
{
    if (reader->spells)
        buf_add_padded(&reader->edn, text);
}

static inline void spell_byte(struct edn_reader *reader, char byte)
{
    if (reader->spells)
        buf_add_byte(&reader->edn, byte);
}

/* Go one level deeper. The caller comes back up. */
static bool descend(struct edn_reader *reader)
{
    if (reader->depth == LIMIT_NESTING)
        return refuse(reader, "brackets nest past the limit of 512");
    reader->depth++;
    return true;
}

static bool discard_form(struct edn_reader *reader)
{
    size_t json = reader->json.len, edn = reader->edn.len;
    bool plain = reader->plain;

    take(reader, 2);
    if (!descend(reader) || !read_form(reader))
        return false;
    reader->depth--;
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

/* The same, with no call for the spaces and commas that are usual. */
static inline bool skip_space(struct edn_reader *reader)
{
    char c;

    while ((c = peek(reader, 0)) == ' ' || c == ',')
        take(reader, 1);
    return ((unsigned char)c > ' ' && c != ';' && c != '#') || edn_skip_space(reader);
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

static bool read_escaped_string(struct edn_reader *reader)
{
    size_t len = 1, start = reader->json.len;

    for (struct str rest = reader->rest; len < rest.len && rest.bytes[len] != '"'; len++)
        if (rest.bytes[len] == '\\' && !json_is_escape(rest.bytes + len++))
            return refuse(reader, "a string holds an unknown escape");
    if (len >= reader->rest.len)
        return refuse(reader, "a string is not closed");
    if (!add_unescaped(reader, (struct str){ take(reader, len + 1).bytes + 1, len - 1 }))
        return false;
    if (!reader->json.failed)
        spell(reader, str_after(buf_str(&reader->json), start));
    return true;
}

static inline bool read_string(struct edn_reader *reader)
{
    size_t closer = 1 + span_until(str_after(reader->rest, 1), json_needs_escape);

    if (peek(reader, closer) != '"')
        return read_escaped_string(reader);

    struct str string = take(reader, closer + 1);

    buf_add_padded(&reader->json, string);
    spell(reader, string);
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

    spell(reader, word);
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
    if (LIKELY(json_is_number(word))) {
        buf_add_padded(&reader->json, word);
        return true;
    }

    struct str number = str_after(word, word.bytes[0] == '+');
    size_t len = json_number_length(number);
    struct str tail = str_after(number, len);

    reader->plain = false;
    if (len && (!tail.len || str_in_list(tail, "N M . .M"))) {
        buf_add_padded(&reader->json, (struct str){ number.bytes, len });
        return true;
    }
    json_print_string(&reader->json, word);
    return (len && tail.len > 1 && (tail.bytes[0] == '/' || tail.bytes[0] == 'x')) ||
           refuse(reader, "a number is misspelled");
}

static inline bool is_numeral(struct str word)
{
    char first = word.bytes[0];

    return is_digit(first) ||
           ((first == '-' || first == '+') && word.len > 1 && is_digit(word.bytes[1]));
}

static inline bool is_literal(struct str word)
{
    return str_is(word, "nil") || str_is(word, "true") || str_is(word, "false");
}

static inline bool read_word(struct edn_reader *reader, struct str word, bool key)
{
    char first = word.bytes[0];

    spell(reader, word);
    if (is_numeral(word))
        return read_number(reader, word);
    if (first != ':' && is_literal(word)) {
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

/* Most keys are a short keyword and a space, which take one look. False for any other. */
static inline bool read_usual_key(struct edn_reader *reader)
{
    const char *name = reader->rest.bytes + 1;
    size_t len = edn_usual_name_length(name);
    char *room = buf_reserve(&reader->json, LANES + 2);

    if (name[-1] != ':' || !len || peek(reader, 1 + len) != ' ' || !room)
        return false;
    lanes_copy(room + 1, name);
    room[0] = room[1 + len] = '"';
    reader->json.len += len + 2;
    spell(reader, take(reader, 1 + len));
    return true;
}

/* A key that is not text becomes the string of its JSON. */
static bool read_key(struct edn_reader *reader)
{
    size_t json = reader->json.len;
    bool quoted = peek(reader, 0) == '"';

    if (!read_next(reader, true) || reader->json.failed)
        return false;

    struct str key = str_after(buf_str(&reader->json), json);

    if (key.bytes[0] == '"') {
        if (quoted)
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

/* In #:user{…}, the keyword :id is :user/id, :_/id is :id, and symbols go the same way. */
static bool read_namespaced_key(struct edn_reader *reader, struct str space)
{
    struct str from = reader->rest, word = take_word(reader, 1);
    int colons = word.bytes[0] == ':';
    struct str name = str_after(word, (size_t)colons);

    if (!name.len || name.bytes[0] == ':' || strchr("\"\\#{[(^@`~'", word.bytes[0]) ||
        is_numeral(word) || is_literal(word)) {
        reader->rest = from;
        return read_key(reader);
    }
    if (str_starts_with(name, STR("_/")))
        word = arena_printf(reader->arena, "%.*s%.*s", colons, ":", STR_ARG(str_after(name, 2)));
    else if (!memchr(name.bytes, '/', name.len))
        word = arena_printf(reader->arena, "%.*s%.*s/%.*s", colons, ":", STR_ARG(space),
                            STR_ARG(name));
    if (!word.bytes)
        return false;
    if (is_numeral(word) || is_literal(word) || !word.len)
        return refuse(reader, "expected a name after _/");
    return read_word(reader, word, true);
}

static inline bool read_any_key(struct edn_reader *reader, struct str space)
{
    if (space.len)
        return read_namespaced_key(reader, space);
    return read_usual_key(reader) || read_key(reader);
}

/* `space` is the namespace of a map's keys, or is empty. */
static bool read_collection(struct edn_reader *reader, char opener, char closer, struct str space)
{
    bool map = opener == '{';
    size_t count = 0;

    spell(reader, take(reader, 1 + (opener == '#')));
    buf_add_byte(&reader->json, map ? '{' : '[');
    reader->plain &= map || opener == '[';
    for (;; count++) {
        bool key = map && count % 2 == 0;

        if (!skip_space(reader))
            return false;
        if (!reader->rest.len || is_closer(peek(reader, 0)))
            break;
        if (count) {
            buf_add_byte(&reader->json, map && !key ? ':' : ',');
            if (key)
                spell_byte(reader, ',');
            spell_byte(reader, ' ');
        }
        if (!(key ? read_any_key(reader, space) : read_next(reader, false)))
            return false;
    }
    if (peek(reader, 0) != closer)
        return refuse(reader, "a bracket is not closed");
    if (map && count % 2)
        return refuse(reader, "a key has no value");
    spell(reader, take(reader, 1));
    buf_add_byte(&reader->json, map ? '}' : ']');
    return true;
}

static bool read_namespaced_map(struct edn_reader *reader)
{
    struct str space = str_after(take_word(reader, 2), 2);

    if (!edn_is_keyword_name(space) || memchr(space.bytes, '/', space.len))
        return refuse(reader, "expected a namespace after #:");
    if (!skip_space(reader))
        return false;
    if (peek(reader, 0) != '{')
        return refuse(reader, "expected a map after its namespace");
    return read_collection(reader, '{', '}', space);
}

static bool read_dispatch(struct edn_reader *reader)
{
    if (peek(reader, 1) == '{')
        return read_collection(reader, '#', '}', STR(""));
    if (peek(reader, 1) == ':')
        return read_namespaced_map(reader);

    struct str tag = take_word(reader, 1);

    reader->plain = false;
    spell(reader, tag);
    if (str_in_list(tag, "##Inf ##-Inf ##NaN")) {
        json_print_string(&reader->json, str_after(tag, 2));
        return true;
    }
    if (tag.len < 2 || !is_letter(tag.bytes[1]))
        return refuse(reader, "expected a tag after #");
    spell_byte(reader, ' ');
    return read_form(reader);
}

static bool read_compound(struct edn_reader *reader)
{
    char c = peek(reader, 0), closer = c == '(' ? ')' : c == '[' ? ']' : '}';

    if (!descend(reader) ||
        !(c == '#' ? read_dispatch(reader) : read_collection(reader, c, closer, STR(""))))
        return false;
    reader->depth--;
    return true;
}

static ALWAYS_INLINE bool read_next(struct edn_reader *reader, bool key)
{
    char c = peek(reader, 0);

    if (c == '"')
        return read_string(reader);
    if ((c | 0x20) == '{' || c == '(' || c == '#')
        return read_compound(reader);
    if (c == '\\')
        return read_character(reader);
    if (!reader->rest.len || is_closer(c))
        return refuse(reader, "expected a form");
    return read_word(reader, take_word(reader, 1), key);
}

static bool read_form(struct edn_reader *reader)
{
    return skip_space(reader) && read_next(reader, false);
}

static bool read_afresh(struct edn_reader *reader, struct str from)
{
    reader->rest = from;
    reader->json.len = reader->edn.len = 0;
    reader->plain = true;
    reader->problem = NULL;
    return read_form(reader) && !reader->json.failed && !reader->edn.failed;
}

bool edn_read(struct edn_reader *reader, struct value *row)
{
    struct str from = reader->rest;
    bool spelled = reader->spells;

    if (!read_afresh(reader, from))
        return false;
    reader->spells = !reader->plain;
    if (reader->spells && !spelled && !read_afresh(reader, from))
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
