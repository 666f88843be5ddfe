/* Logs, a record to a line: logfmt, and the common and combined formats of web servers. */
#include "format/json/json.h"
#include "format/json/scan.h"
#include "format/reader.h"

#include <ctype.h>
#include <stdlib.h>
#include <utf8proc.h>

/* Each take_… moves *line past what it gives, and past the spaces after that. */

static inline struct str take(struct str *line, size_t skipped, size_t len, size_t closed)
{
    struct str taken = { line->bytes + skipped, len };

    *line = str_after(*line, skipped + len + closed);
    while (line->len && is_space(line->bytes[0]))
        *line = str_after(*line, 1);
    return taken;
}

static inline lanes is_blank(lanes bytes)
{
    return lanes_equal(bytes, ' ') | lanes_within(bytes, '\t', '\r');
}

static inline struct str take_word(struct str *line)
{
    return take(line, 0, span_until(*line, is_blank), 0);
}

/* What stands between two marks, with its escapes as they are; NULL bytes if it is not next. */
static inline struct str take_between(struct str *line, char open, char close)
{
    if (!line->len || line->bytes[0] != open)
        return (struct str){ 0 };
    for (const char *p = line->bytes + 1, *end = line->bytes + line->len;
         (p = memchr(p, close, (size_t)(end - p))); p++) {
        size_t escapes = 0;

        while (p[-1 - (ptrdiff_t)escapes] == '\\')
            escapes++;
        if (escapes % 2 == 0)
            return take(line, 1, (size_t)(p - line->bytes) - 1, 1);
    }
    return (struct str){ 0 };
}

static struct str next_line(struct chunk *chunk, size_t *len)
{
    *len = first_line(chunk->rest);
    return str_trim((struct str){ chunk->rest.bytes, *len });
}

static void pass_line(struct chunk *chunk, size_t len)
{
    chunk->rest = str_after(chunk->rest, len);
    chunk->line++;
}

/* Room for every line of the chunk, made once however often a bad line stops the reading. */
struct lines {
    struct value *values; /* a column after a column */
    uint32_t *offsets;
    size_t room, used;
};

static struct lines *lines_of(struct chunk *chunk, struct batch *batch, size_t width)
{
    struct lines *lines = chunk->state;

    chunk->more = false;
    if (lines)
        return lines;
    if (!(chunk->state = lines = ARENA_NEW(batch->arena, struct lines)))
        return NULL;
    lines->room = batch->simd->count(chunk->rest, '\n') + 1;
    lines->values = ARENA_ARRAY(batch->arena, struct value, lines->room * width);
    lines->offsets = ARENA_ARRAY(batch->arena, uint32_t, lines->room);
    return lines->values && lines->offsets ? lines : NULL;
}

/* logfmt */

static inline lanes ends_key(lanes bytes)
{
    return is_blank(bytes) | lanes_equal(bytes, '=') | lanes_equal(bytes, '"');
}

/* A key in quotes, as Go writes one that needs them, and its =. */
static ALWAYS_INLINE bool take_quoted_key(struct str *line, struct value *key)
{
    *key = value_of_text(VALUE_STRING, take_between(line, '"', '"'));
    if (!key->bytes || !line->len || key->bytes[key->len + 1] != '=')
        return false;
    *line = str_after(*line, 1);
    return true;
}

/*
 * Gives what is wrong, or NULL. What was in quotes is a string, with its escapes as they are, and
 * the rest is a cell. A key that stands alone is true; *value is then missing.
 */
static ALWAYS_INLINE const char *take_pair(struct str *line, struct value *key, struct value *value)
{
    size_t len = span_until(*line, ends_key);

    *key = value_cell((struct str){ line->bytes, len });
    if (!len) {
        if (!take_quoted_key(line, key))
            return "broken logfmt: expected a key";
    } else if (len < line->len && line->bytes[len] == '=') {
        *line = str_after(*line, len + 1);
    } else {
        *value = value_missing();
        take(line, 0, len, 0);
        return line->len && line->bytes == key->bytes + len ? "broken logfmt: a quote is in a key"
                                                            : NULL;
    }
    if (!str_starts_with(*line, STR("\"")))
        *value = value_cell(take_word(line));
    else
        *value = value_of_text(VALUE_STRING, take_between(line, '"', '"'));
    return value->bytes ? NULL : "broken logfmt: a quote is not closed";
}

bool looks_like_logfmt(struct str line)
{
    size_t pairs = 0;
    struct value value;

    for (struct value key; line.len; pairs++)
        if (take_pair(&line, &key, &value) || value.kind == VALUE_MISSING ||
            memchr(key.bytes, ',', key.len))
            return false;
    return pairs > 1;
}

/* The length of the escape at the start of text, if it is one that Go has and JSON lacks; or 0. */
static size_t go_escape(struct str text, int32_t *code)
{
    char letter = text.bytes[1], digits[9] = { 0 };
    size_t count = letter == 'x' ? 2 : letter == 'U' ? 8 : 0;

    if (letter == 'a' || letter == 'v') {
        *code = letter == 'a' ? '\a' : '\v';
        return 2;
    }
    if (!count || text.len < 2 + count)
        return 0;
    memcpy(digits, text.bytes + 2, count);
    if (strspn(digits, "0123456789abcdefABCDEF") < count)
        return 0;
    *code = (int32_t)strtol(digits, NULL, 16);
    return utf8proc_codepoint_valid(*code) ? 2 + count : 0;
}

enum escapes { ESCAPES_NONE, ESCAPES_JSON, ESCAPES_GO };

/* Text with a backslash before anything else, or with a drive as in C:\apps, was never escaped. */
static enum escapes escapes_in(struct str text)
{
    enum escapes found = ESCAPES_NONE;
    int32_t code;

    for (size_t i = span_until(text, is_quote_or_backslash); i < text.len; i++) {
        if (text.bytes[i] != '\\')
            continue;
        if (i == 2 && isupper((unsigned char)text.bytes[0]) && text.bytes[1] == ':' &&
            strchr("av", text.bytes[3]))
            return ESCAPES_NONE;
        if (json_is_escape(text.bytes + i))
            found = found ? found : ESCAPES_JSON;
        else if (go_escape(str_after(text, i), &code))
            found = ESCAPES_GO;
        else
            return ESCAPES_NONE;
        i++;
    }
    return found;
}

/* Decode Go's own escapes, and leave JSON's. A backslash that this yields is escaped again. */
static bool decode_go_escapes(struct arena *arena, struct value *string)
{
    char *start = arena_alloc(arena, string->len), *to = start;

    if (!start)
        return false;
    for (struct str rest = value_str(*string); rest.len;) {
        bool escape = rest.bytes[0] == '\\';
        int32_t code;
        size_t len = escape ? go_escape(rest, &code) : 0;

        if (!len) {
            len = 1 + escape;
            to = mempcpy(to, rest.bytes, len);
        } else if (code == '\\') {
            to = mempcpy(to, "\\\\", 2);
        } else if (rest.bytes[1] == 'U') {
            to += utf8proc_encode_char(code, (utf8proc_uint8_t *)to);
        } else {
            *to++ = (char)code;
        }
        rest = str_after(rest, len);
    }
    *string = value_of_text(VALUE_STRING, str_between(start, to));
    return true;
}

static ALWAYS_INLINE bool unescape(struct arena *arena, struct value *string)
{
    if (span_until(value_str(*string), is_quote_or_backslash) == string->len)
        return true;

    enum escapes escapes = escapes_in(value_str(*string));

    if (escapes == ESCAPES_GO && !decode_go_escapes(arena, string))
        return false;
    return escapes == ESCAPES_NONE || json_unescape(arena, string);
}

static bool add_pairs(struct json_builder *builder, struct arena *arena, struct str line,
                      const char **problem)
{
    bool paired = false;

    while (line.len) {
        struct value key, value;

        if ((*problem = take_pair(&line, &key, &value)))
            return true;
        paired |= value.kind != VALUE_MISSING;
        if (value.kind == VALUE_MISSING)
            value = value_bool(true);
        else if (value.kind == VALUE_CELL &&
                 (str_is(value_str(value), "true") || str_is(value_str(value), "false")))
            value.kind = VALUE_BOOL;
        else if (value.kind == VALUE_STRING && !unescape(arena, &value))
            return false;
        if (UNLIKELY(key.kind == VALUE_STRING) && !unescape(arena, &key))
            return false;
        json_add_member(builder, value_of_text(VALUE_STRING, value_str(key)), value);
    }
    *problem = paired ? NULL : "broken logfmt: the line has no key=value";
    return true;
}

static bool read_logfmt(struct chunk *chunk, struct batch *batch)
{
    struct lines *lines = lines_of(chunk, batch, 1);
    struct json_builder builder = { 0 };
    uint64_t first = chunk->line;
    size_t start = lines ? lines->used : 0, len;
    bool ok = lines;

    while (ok && chunk->rest.len) {
        struct str line = next_line(chunk, &len);
        const char *problem = NULL;

        json_begin(&builder, VALUE_MAP);
        ok = !line.len || add_pairs(&builder, batch->arena, line, &problem);
        if (problem) {
            chunk_pass_bad(chunk, batch->simd, len, problem);
            break;
        }
        if (ok && line.len) {
            ok = json_end(&builder, batch->arena, &lines->values[lines->used]);
            lines->values[lines->used].kind = VALUE_CELL;
            lines->offsets[lines->used++] = (uint32_t)(chunk->line - first);
        }
        pass_line(chunk, len);
    }
    json_builder_release(&builder);
    if (!ok)
        return false;
    batch_set_rows(batch, lines->values + start, lines->used - start);
    batch->origin = (struct origin){ .line = first, .line_offsets = lines->offsets + start };
    return true;
}

const struct format format_logfmt = { "logfmt", "logfmt", SHAPE_RECORDS, .read = read_logfmt };

/* Web server logs */

enum {
    HOST,
    IDENT,
    USER,
    TIME,
    METHOD,
    PATH,
    PROTOCOL,
    STATUS,
    BYTES,
    REFERER,
    AGENT,
    EXTRA,
    VHOST,   /* a column only where the first line has one */
    PROXIES, /* never a column */
    FIELDS
};

/* What is no METHOD PATH PROTOCOL, as scanners send, is all kept as the path. */
static void split_request(struct str request, struct str *fields)
{
    const char *first = memchr(request.bytes, ' ', request.len);
    const char *last = memrchr(request.bytes, ' ', request.len), *end = request.bytes + request.len;

    fields[PATH] = request;
    if (!first)
        return;
    fields[METHOD] = str_between(request.bytes, first);
    fields[PATH] = str_between(first + 1, last > first ? last : end);
    if (last > first)
        fields[PROTOCOL] = str_between(last + 1, end);
}

static inline lanes ends_address(lanes bytes)
{
    return is_blank(bytes) | lanes_equal(bytes, ',');
}

/* The client, which may head a forwarded list, then the ident and the user. False if more is there.
 */
static inline bool split_client(struct str text, struct str *fields)
{
    size_t len = span_until(text, ends_address);
    bool listed = len < text.len && text.bytes[len] == ',';

    fields[HOST] = take(&text, 0, len, listed);
    fields[PROXIES] = (struct str){ text.bytes, 0 };
    while (listed && text.len) {
        struct str proxy = take_word(&text);

        fields[PROXIES] = str_between(fields[PROXIES].bytes, proxy.bytes + proxy.len);
        listed = str_ends_with(proxy, STR(","));
    }
    fields[IDENT] = take_word(&text);
    fields[USER] = text;
    return text.len && (str_is(fields[IDENT], "-") || span_until(text, is_blank) == text.len);
}

/* A bare address before another could be the client's, a proxy's or the server's. */
static bool could_be_vhost(struct str word)
{
    const char *colon = memchr(word.bytes, ':', word.len);

    if (colon)
        return word.bytes[0] == '[' || colon == memrchr(word.bytes, ':', word.len);
    for (size_t i = 0; i < word.len; i++)
        if (is_letter(word.bytes[i]) || word.bytes[i] == '_')
            return word.bytes[word.len - 1] != ',';
    return false;
}

/* Split what comes before the time. */
static inline bool split_origin(struct str text, struct str *fields)
{
    if (split_client(text, fields))
        return true;
    fields[VHOST] = take_word(&text);
    return could_be_vhost(fields[VHOST]) && split_client(text, fields);
}

/*
 * A client can put brackets in a user's name, but a server escapes any quote there. So the time is
 * in the first brackets that a quote follows. Gives the opening one, or NULL.
 */
static inline const char *find_time(struct str line)
{
    const char *end = line.bytes + line.len;

    for (const char *at = line.bytes; (at = memchr(at, ']', (size_t)(end - at)));) {
        const char *close = at++;

        while (at < end && is_space(*at))
            at++;
        if (at < end && *at == '"')
            return memrchr(line.bytes, '[', (size_t)(close - line.bytes));
    }
    return NULL;
}

static inline bool is_count(struct str field)
{
    return field.len && (is_digit(field.bytes[0]) || field.bytes[0] == '-');
}

/* Split from the time on. */
static bool split_event(struct str line, struct str *fields)
{
    fields[TIME] = take_between(&line, '[', ']');

    struct str request = take_between(&line, '"', '"');

    if (!fields[TIME].bytes || !request.bytes)
        return false;
    split_request(request, fields);
    fields[STATUS] = take_word(&line);
    fields[BYTES] = take_word(&line);
    fields[REFERER] = take_between(&line, '"', '"');
    fields[AGENT] = take_between(&line, '"', '"');
    fields[EXTRA] = line;
    return is_count(fields[STATUS]) && is_count(fields[BYTES]);
}

static bool split_entry(struct str line, struct str fields[static FIELDS])
{
    struct str anonymous = STR(" - - ");
    size_t len = span_until(line, ends_address);

    /* Most lines have a client, no ident and no user, and need no search for the time. */
    memset(fields, 0, FIELDS * sizeof *fields);
    fields[HOST] = (struct str){ line.bytes, len };
    if (str_starts_with(str_after(line, len), anonymous) &&
        split_event(str_after(line, len + anonymous.len), fields))
        return true;

    const char *time = find_time(line);

    return time && split_origin(str_trim(str_between(line.bytes, time)), fields) &&
           split_event(str_between(time, line.bytes + line.len), fields);
}

bool looks_like_clf(struct str line)
{
    struct str fields[FIELDS];

    return split_entry(line, fields);
}

/* Put the fields that have no column at the start of `extra`, so that none is lost. */
static bool fold_into_extra(struct arena *arena, struct str *fields, size_t width)
{
    for (size_t i = FIELDS; i-- > width;) {
        if (!fields[i].len)
            continue;
        fields[EXTRA] = !fields[EXTRA].len ? fields[i]
                                           : arena_printf(arena, "%.*s %.*s", STR_ARG(fields[i]),
                                                          STR_ARG(fields[EXTRA]));
        if (!fields[EXTRA].bytes)
            return false;
    }
    return true;
}

static bool read_clf(struct chunk *chunk, struct batch *batch)
{
    size_t width = chunk->layout->width;
    struct lines *lines = lines_of(chunk, batch, width);
    struct column *columns = ARENA_ZEROS(batch->arena, struct column, width);
    uint64_t first = chunk->line;

    if (!lines || !columns)
        return false;

    size_t start = lines->used;

    for (size_t len; chunk->rest.len; pass_line(chunk, len)) {
        struct str line = next_line(chunk, &len), fields[FIELDS];

        if (!line.len)
            continue;
        if (!split_entry(line, fields)) {
            chunk_pass_bad(chunk, batch->simd, len,
                           "this line is not in a web server's log format");
            break;
        }
        if (!fold_into_extra(batch->arena, fields, width))
            return false;
        for (size_t i = 0; i < width; i++) {
            bool nil = !fields[i].len || (fields[i].len == 1 && fields[i].bytes[0] == '-');

            lines->values[i * lines->room + lines->used] =
                nil ? value_nil() : value_cell(fields[i]);
        }
        lines->offsets[lines->used++] = (uint32_t)(chunk->line - first);
    }
    for (size_t i = 0; i < width; i++)
        columns[i].values = lines->values + i * lines->room + start;
    batch_set_columns(batch, columns, width, lines->used - start);
    batch->origin = (struct origin){ .line = first, .line_offsets = lines->offsets + start };
    return true;
}

static bool sniff_clf(struct layout *layout, const struct head *head,
                      UNUSED const struct read_options *options, struct error *err)
{
    static const char *const names[] = { "host",  "ident",    "user",   "time",  "method",
                                         "path",  "protocol", "status", "bytes", "referer",
                                         "agent", "extra",    "vhost" };
    struct str text = str_trim(head->text), fields[FIELDS];
    bool has_vhost =
        split_entry((struct str){ text.bytes, first_line(text) }, fields) && fields[VHOST].len;

    layout->width = VHOST + has_vhost;
    layout->names = ARENA_ARRAY(head->arena, struct str, layout->width);
    if (!layout->names)
        return error_memory(err);
    for (size_t i = 0; i < layout->width; i++)
        layout->names[i] = str_of(names[i]);
    return true;
}

const struct format format_clf = { "clf", "", SHAPE_TABLE, 0, sniff_clf, .read = read_clf };
