/* Logs, a record to a line: logfmt, and the common and combined formats of web servers. */
#include "format/json.h"
#include "format/json_scan.h"
#include "format/reader.h"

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

/* Gives what is wrong, or NULL. A key that stands alone is true; *value is then missing. */
static ALWAYS_INLINE const char *take_pair(struct str *line, struct str *key, struct value *value)
{
    size_t len = span_until(*line, ends_key);

    if (!len)
        return "broken logfmt: expected a key";
    if (len == line->len || line->bytes[len] != '=') {
        *key = take(line, 0, len, 0);
        *value = value_missing();
        return NULL;
    }
    *key = (struct str){ line->bytes, len };
    *line = str_after(*line, len + 1);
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

    for (struct str key; line.len; pairs++)
        if (take_pair(&line, &key, &value) || value.kind == VALUE_MISSING ||
            memchr(key.bytes, ',', key.len))
            return false;
    return pairs > 1;
}

/* Escapes are JSON's. A backslash before anything else, as in C:\dir, is text. */
static bool has_escapes(struct str text)
{
    bool any = false;

    for (size_t i = span_until(text, is_quote_or_backslash); i < text.len; i++) {
        if (text.bytes[i] != '\\')
            continue;
        if (!json_is_escape(text.bytes + i++))
            return false;
        any = true;
    }
    return any;
}

static bool add_pairs(struct json_builder *builder, struct arena *arena, struct str line,
                      const char **problem)
{
    bool paired = false;

    while (line.len) {
        struct str key;
        struct value value;

        if ((*problem = take_pair(&line, &key, &value)))
            return true;
        paired |= value.kind != VALUE_MISSING;
        if (value.kind == VALUE_MISSING)
            value = value_bool(true);
        else if (value.kind == VALUE_CELL &&
                 (str_is(value_str(value), "true") || str_is(value_str(value), "false")))
            value.kind = VALUE_BOOL;
        else if (value.kind == VALUE_STRING && has_escapes(value_str(value)) &&
                 !json_unescape(arena, &value))
            return false;
        json_add_member(builder, value_of_text(VALUE_STRING, key), value);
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

static bool split_entry(struct str line, struct str fields[static FIELDS])
{
    memset(fields, 0, FIELDS * sizeof *fields);
    fields[HOST] = take_word(&line);
    fields[IDENT] = take_word(&line);

    const char *time = memchr(line.bytes, '[', line.len);

    if (!time || time == line.bytes)
        return false;
    fields[USER] = str_trim(take(&line, 0, (size_t)(time - line.bytes), 0));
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
    return fields[BYTES].len && (is_digit(*fields[STATUS].bytes) || *fields[STATUS].bytes == '-');
}

bool looks_like_clf(struct str line)
{
    struct str fields[FIELDS];

    return split_entry(line, fields);
}

static bool read_clf(struct chunk *chunk, struct batch *batch)
{
    struct lines *lines = lines_of(chunk, batch, FIELDS);
    struct column *columns = ARENA_ZEROS(batch->arena, struct column, FIELDS);
    uint64_t first = chunk->line;

    if (!lines || !columns)
        return false;

    size_t start = lines->used;

    for (size_t len; chunk->rest.len; pass_line(chunk, len)) {
        struct str line = next_line(chunk, &len), fields[FIELDS];

        if (!line.len)
            continue;
        if (!split_entry(line, fields)) {
            chunk_pass_bad(chunk, batch->simd, len, "this is no line of a web server's log");
            break;
        }
        for (size_t i = 0; i < FIELDS; i++) {
            bool nil = !fields[i].len || (fields[i].len == 1 && fields[i].bytes[0] == '-');

            lines->values[i * lines->room + lines->used] =
                nil ? value_nil() : value_cell(fields[i]);
        }
        lines->offsets[lines->used++] = (uint32_t)(chunk->line - first);
    }
    for (size_t i = 0; i < FIELDS; i++)
        columns[i].values = lines->values + i * lines->room + start;
    batch_set_columns(batch, columns, FIELDS, lines->used - start);
    batch->origin = (struct origin){ .line = first, .line_offsets = lines->offsets + start };
    return true;
}

static bool settle_clf(struct layout *layout, const struct head *head,
                       UNUSED const struct read_options *options, struct error *err)
{
    static const char *const names[FIELDS] = { "host",   "ident",   "user",     "time",
                                               "method", "path",    "protocol", "status",
                                               "bytes",  "referer", "agent",    "extra" };

    layout->width = FIELDS;
    if (!(layout->names = ARENA_ARRAY(head->arena, struct str, FIELDS)))
        return error_memory(err);
    for (size_t i = 0; i < FIELDS; i++)
        layout->names[i] = str_of(names[i]);
    return true;
}

const struct format format_clf = { "clf", "", SHAPE_TABLE, 0, settle_clf, .read = read_clf };
