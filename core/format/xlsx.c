#include "format/xlsx.h"

#include "base/limits.h"
#include "base/number.h"

#include <stdlib.h>
#include <utf8proc.h>

struct tag {
    struct str name; /* without its namespace */
    struct str attributes;
    struct str text; /* up to the next tag */
    bool opens, closes;
};

static bool next_tag(struct str *xml, struct tag *tag)
{
    const char *end = xml->bytes + xml->len, *start = memchr(xml->bytes, '<', xml->len);
    const char *last = start ? memchr(start, '>', (size_t)(end - start)) : NULL;

    if (!last)
        return false;

    const char *name = start + 1 + (start[1] == '/'), *after = name;
    const char *next = memchr(last, '<', (size_t)(end - last));

    for (; after < last && *after != '/' && !is_space(*after); after++)
        name = *after == ':' ? after + 1 : name;
    *tag = (struct tag){ str_between(name, after), str_between(after, last),
                         str_between(last + 1, next ? next : end), start[1] != '/',
                         start[1] == '/' || last[-1] == '/' };
    *xml = str_between(next ? next : end, end);
    return true;
}

/* The value of an attribute of one letter, and whatever follows it in the tag. */
static struct str attribute(const struct tag *tag, char letter)
{
    for (struct str rest = tag->attributes; rest.len > 4; rest = str_after(rest, 1))
        if (is_space(rest.bytes[0]) && rest.bytes[1] == letter && rest.bytes[2] == '=')
            return str_after(rest, 4);
    return STR("");
}

/* The character that text starts with a reference to, and that reference's length; or -1. */
static int32_t read_reference(struct str text, size_t *len)
{
    static const char *const named[] = { "&&amp;", "<&lt;", ">&gt;", "\"&quot;", "'&apos;" };
    const char *end = memchr(text.bytes, ';', min_size(text.len, 12));

    if (!end)
        return -1;
    *len = (size_t)(end + 1 - text.bytes);
    for (size_t i = 0; i < COUNT_OF(named); i++)
        if (str_starts_with(text, str_of(named[i] + 1)))
            return named[i][0];
    if (text.bytes[1] != '#')
        return -1;

    bool hex = text.bytes[2] == 'x';
    long code = strtol(text.bytes + 2 + hex, NULL, hex ? 16 : 10);

    return code > 0 && code <= 0x10ffff ? (int32_t)code : -1;
}

static void add_text(struct buf *out, struct str text)
{
    for (size_t len; text.len; text = str_after(text, len)) {
        int32_t code = text.bytes[0] == '&' ? read_reference(text, &len) : -1;
        uint8_t bytes[4] = { (uint8_t)text.bytes[0] };
        size_t size = code < 0 ? 1 : (size_t)utf8proc_encode_char(code, bytes);

        len = code < 0 ? 1 : len;
        if (bytes[0] == '\t' || bytes[0] == '\n')
            buf_add_text(out, bytes[0] == '\t' ? "\\t" : "\\n");
        else if (code >= 0 || bytes[0] != '\r')
            buf_add(out, bytes, size);
    }
}

/* Append the text of an element that has just opened, but not its formula or its phonetic guide. */
static void add_content(struct buf *out, struct str *xml, const struct tag *opening)
{
    bool in_guide = false;

    for (struct tag tag;
         !opening->closes && next_tag(xml, &tag) && !str_equal(tag.name, opening->name);) {
        if (str_is(tag.name, "rPh"))
            in_guide = !tag.closes;
        else if (!in_guide && !tag.closes && (str_is(tag.name, "t") || str_is(tag.name, "v")))
            add_text(out, tag.text);
    }
}

struct strings {
    struct buf text;
    struct buf ends; /* of size_t, from a first of 0 */
};

static bool add_shared(struct buf *out, size_t start, const struct strings *strings)
{
    struct number nth = number_read(str_after(buf_str(out), start));
    const size_t *ends = (const size_t *)strings->ends.bytes;

    if (nth.kind != NUMBER_INT || (uint64_t)nth.integer >= strings->ends.len / sizeof *ends - 1)
        return out->len == start;
    out->len = start;
    buf_add(out, buf_str(&strings->text).bytes + ends[nth.integer],
            ends[nth.integer + 1] - ends[nth.integer]);
    return true;
}

/* From 1, as the letters of a place such as AB12 say; 0 if there are none. */
static size_t column_of(struct str place)
{
    size_t column = 0;

    for (size_t i = 0; i < place.len && is_letter(place.bytes[i]) && column <= LIMIT_COLUMNS; i++)
        column = column * 26 + (size_t)(place.bytes[i] & 31);
    return column;
}

static bool print_rows(struct buf *out, struct str sheet, const struct strings *strings,
                       struct error *err)
{
    size_t columns = 0;

    for (struct tag tag; next_tag(&sheet, &tag);) {
        if (str_is(tag.name, "row") && tag.closes) {
            buf_add_byte(out, '\n');
            columns = 0;
        }
        if (!str_is(tag.name, "c") || !tag.opens)
            continue;

        size_t column = max_size(column_of(attribute(&tag, 'r')), columns + 1);
        struct str type = attribute(&tag, 't');

        if (column > LIMIT_COLUMNS)
            return error_failed(err, "the sheet passes the limit of %d columns", LIMIT_COLUMNS);
        buf_repeat(out, '\t', column - max_size(columns, 1));
        columns = column;

        size_t start = out->len;

        add_content(out, &sheet, &tag);
        if (type.len > 1 && type.bytes[0] == 's' && !is_letter(type.bytes[1]) &&
            !add_shared(out, start, strings))
            return error_failed(err,
                                "the sheet is damaged: a cell names a string that is not there");
    }
    return !out->failed || error_memory(err);
}

bool xlsx_print(struct buf *out, struct str sheet, struct str strings, struct error *err)
{
    struct strings shared = { 0 };

    buf_add(&shared.ends, &shared.text.len, sizeof(size_t));
    for (struct tag tag; next_tag(&strings, &tag);) {
        if (!str_is(tag.name, "si") || !tag.opens)
            continue;
        add_content(&shared.text, &strings, &tag);
        buf_add(&shared.ends, &shared.text.len, sizeof(size_t));
    }

    bool ok = shared.text.failed || shared.ends.failed ? error_memory(err)
                                                       : print_rows(out, sheet, &shared, err);

    buf_release(&shared.text);
    buf_release(&shared.ends);
    return ok;
}
