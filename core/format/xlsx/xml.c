#include "format/xlsx/xml.h"

#include "base/limits.h"

#include <stdio.h>

enum { HEAD_STEP = 4096, TAIL_STEP = 64 << 10 };

/* Events */

struct parsing {
    struct xml_reader *reader;
    XML_Parser parser;
    struct str text;
};

static const char *local_name(const char *name)
{
    const char *colon = strchr(name, ':');

    return colon ? colon + 1 : name;
}

const char *xml_attribute(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2)
        if (!strcmp(local_name(*attributes), name) && strncmp(*attributes, "xmlns:", 6))
            return attributes[1];
    return "";
}

static void on_start(void *self, const char *name, const char **attributes)
{
    struct parsing *parsing = self;
    struct xml_reader *reader = parsing->reader;

    if (reader->stop)
        return;
    reader->start(reader, local_name(name), attributes);
    if (!reader->stop)
        return;

    size_t start = (size_t)reader->expat->XML_GetCurrentByteIndex(parsing->parser);
    size_t len = (size_t)reader->expat->XML_GetCurrentByteCount(parsing->parser);

    reader->last_tag = str_after(parsing->text, min_size(start, parsing->text.len));
    reader->last_tag.len = min_size(reader->last_tag.len, len);
    reader->expat->XML_StopParser(parsing->parser, false);
}

static void on_end(void *self, const char *name)
{
    struct xml_reader *reader = ((struct parsing *)self)->reader;

    if (reader->end && !reader->stop)
        reader->end(reader, local_name(name));
}

static void on_text(void *self, const char *text, int len)
{
    struct xml_reader *reader = ((struct parsing *)self)->reader;

    if (reader->text)
        buf_add(reader->text, text, (size_t)len);
}

bool xml_read(struct xml_reader *reader, struct str text, enum xml_extent extent, const char *path,
              struct error *err)
{
    const struct expat *expat = reader->expat;
    struct parsing parsing = { reader, expat->XML_ParserCreate(NULL), text };
    struct str pieces[] = { STR("<run>"), text, STR("</run>") };
    size_t first = extent != XML_ELEMENTS, last = 2 - first;
    bool ok = true;

    if (!parsing.parser)
        return error_memory(err);
    expat->XML_SetUserData(parsing.parser, &parsing);
    expat->XML_SetElementHandler(parsing.parser, on_start, on_end);
    expat->XML_SetCharacterDataHandler(parsing.parser, on_text);
    for (size_t i = first; ok && i <= last; i++)
        ok = expat->XML_Parse(parsing.parser, pieces[i].bytes, (int)pieces[i].len,
                              i == last && extent != XML_HEAD);
    ok = ok || reader->stop ||
         error_failed(err, "%s is damaged: %s", path,
                      expat->XML_ErrorString(expat->XML_GetErrorCode(parsing.parser)));
    expat->XML_ParserFree(parsing.parser);
    return ok;
}

/* Runs */

static bool opens_at(const char *at, const char *end, struct str opening)
{
    return (size_t)(end - at) > opening.len && !memcmp(at, opening.bytes, opening.len) &&
           (is_space(at[opening.len]) || at[opening.len] == '>' || at[opening.len] == '/');
}

/* Past the first element; but a comment or CDATA may hold what only looks like the next. */
static const char *first_element_end(struct str run, struct str opening)
{
    const char *at = run.bytes, *end = at + run.len;

    for (; (at = memchr(at, '<', (size_t)(end - at))); at++) {
        if (at[1] == '!' || at[1] == '?')
            break;
        if (at > run.bytes && opens_at(at, end, opening))
            return at;
    }
    return end;
}

bool xml_read_run(struct xml_reader *reader, struct str run, xml_shortcut *shortcut,
                  const char *opening, const char *path, struct error *err)
{
    const char *at = run.bytes, *end = at + run.len;
    unsigned misses = 0;

    while (at < end && !reader->stop) {
        const char *next = is_space(*at) ? at + 1 : shortcut(reader, at, end);

        if (next) {
            misses = is_space(*at) ? misses : 0;
        } else {
            /* Each parser has a cost, so a run that keeps missing is given to one. */
            next = ++misses > 8 ? end : first_element_end(str_between(at, end), str_of(opening));
            if (!xml_read(reader, str_between(at, next), XML_ELEMENTS, path, err))
                return false;
        }
        at = next;
    }
    return true;
}

static bool read_more(struct xml_cutter *cutter, size_t size, struct error *err)
{
    size_t before = cutter->carry.len;

    if (before > LIMIT_RECORD_BYTES)
        return error_failed(err, "%s has an element that passes the limit of %d MB",
                            cutter->input->name, LIMIT_RECORD_BYTES >> 20);
    return input_read_up_to(cutter->input, &cutter->carry, before + max_size(size, before), err) &&
           (cutter->carry.len > before || error_failed(err, "%s is damaged: it has no whole %s",
                                                       cutter->input->name, cutter->parent));
}

/* The checksum comes after the last byte. What passes the limit of a record is not kept. */
static bool read_to_end(struct xml_cutter *cutter, struct error *err)
{
    size_t kept;

    cutter->ended = true;
    do {
        kept = cutter->carry.len = min_size(cutter->carry.len, LIMIT_RECORD_BYTES);
        if (!input_read_up_to(cutter->input, &cutter->carry, kept + TAIL_STEP, err))
            return false;
    } while (cutter->carry.len > kept);
    return true;
}

static void find_parent(struct xml_reader *reader, const char *name, const char **attributes)
{
    struct xml_cutter *cutter = (struct xml_cutter *)reader;

    if (!strcmp(name, "dimension"))
        (void)snprintf(cutter->dimension, sizeof cutter->dimension, "%s",
                       xml_attribute(attributes, "ref"));
    reader->stop = !strcmp(name, cutter->parent);
}

bool xml_cutter_start(struct xml_cutter *cutter, struct error *err)
{
    const char *path = cutter->input->name;

    cutter->reader.start = find_parent;
    while (!cutter->reader.stop)
        if (!read_more(cutter, HEAD_STEP, err) ||
            !xml_read(&cutter->reader, buf_str(&cutter->carry), XML_HEAD, path, err))
            return false;

    struct str tag = cutter->reader.last_tag;
    const char *name = memmem(tag.bytes, tag.len, cutter->parent, strlen(cutter->parent));

    if (!name || name == tag.bytes || name - tag.bytes > 32)
        return error_failed(err, "%s is not XML in UTF-8", path);

    struct str prefix = str_between(tag.bytes + 1, name);

    (void)snprintf(cutter->opening, sizeof cutter->opening, "<%.*s%s", STR_ARG(prefix),
                   cutter->child);
    (void)snprintf(cutter->closing, sizeof cutter->closing, "</%.*s%s", STR_ARG(prefix),
                   cutter->parent);

    bool is_empty = str_ends_with(tag, STR("/>"));

    buf_drop(&cutter->carry, (size_t)(tag.bytes + tag.len - cutter->carry.bytes));
    return !is_empty || read_to_end(cutter, err);
}

/* Where the last child starts, or 0. */
static size_t last_opening(struct str text, struct str opening)
{
    const char *at = text.bytes + text.len;

    while ((at = memrchr(text.bytes, '<', (size_t)(at - text.bytes))))
        if (opens_at(at, text.bytes + text.len, opening))
            return (size_t)(at - text.bytes);
    return 0;
}

bool xml_cutter_next(struct xml_cutter *cutter, struct arena *arena, size_t size, struct str *run,
                     struct error *err)
{
    const struct simd *simd = cutter->input->context->simd;

    if (!input_read_up_to(cutter->input, &cutter->carry, size, err))
        return false;
    for (;;) {
        struct str text = buf_str(&cutter->carry);
        const char *closing = simd->find(text, str_of(cutter->closing));

        text.len =
            closing ? (size_t)(closing - text.bytes) : last_opening(text, str_of(cutter->opening));
        if (closing || text.len) {
            *run = arena_str(arena, text);
            buf_drop(&cutter->carry, text.len);
            return (run->bytes || error_memory(err)) && (!closing || read_to_end(cutter, err));
        }
        if (!read_more(cutter, size, err))
            return false;
    }
}
