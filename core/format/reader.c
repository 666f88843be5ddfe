#include "format/reader.h"

#include "base/codec/magic.h"
#include "base/paths.h"

#include <strings.h>

static bool read_lines(struct chunk *chunk, struct batch *batch)
{
    batch_set_text(batch, chunk->rest);
    batch->origin.line = chunk->line;
    chunk->more = false;
    return true;
}

const struct format format_lines = { "lines", "", SHAPE_LINES, .read = read_lines };

static const struct format *const formats[] = {
    &format_csv,    &format_tsv, &format_json,    &format_jsonl, &format_edn,
    &format_logfmt, &format_clf, &format_aligned, &format_fixed,
};

const struct format *format_named(struct str name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (str_is(name, formats[i]->name))
            return formats[i];
    return NULL;
}

const struct format *format_of_path(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (path_has_extension(path, formats[i]->extensions))
            return formats[i];
    return NULL;
}

size_t whole_lines(struct str text)
{
    const char *newline = memrchr(text.bytes, '\n', text.len);

    return newline ? (size_t)(newline - text.bytes) + 1 : text.len;
}

size_t first_line(struct str text)
{
    const char *newline = memchr(text.bytes, '\n', text.len);

    return newline ? (size_t)(newline - text.bytes) + 1 : text.len;
}

void chunk_pass(struct chunk *chunk, const struct simd *simd, size_t len)
{
    chunk->more = len < chunk->rest.len;
    chunk->line += simd->count((struct str){ chunk->rest.bytes, len }, '\n');
    chunk->rest = str_after(chunk->rest, len);
}

void chunk_pass_bad(struct chunk *chunk, const struct simd *simd, size_t len, const char *problem)
{
    chunk->problem = problem;
    chunk->bad_text = (struct str){ chunk->rest.bytes, len };
    chunk->bad_line = chunk->line;
    chunk_pass(chunk, simd, len);
}

static const struct format *format_of_content(const struct head *head)
{
    struct str text = str_trim(head->text);
    struct str line = str_trim((struct str){ text.bytes, first_line(text) });

    if (looks_like_json(head))
        return &format_json;
    if (looks_like_edn(head))
        return &format_edn;
    if (looks_like_clf(line))
        return &format_clf;
    if (looks_like_logfmt(line))
        return &format_logfmt;

    const struct format *delimited = delimited_format_of(head);

    return delimited ? delimited : &format_lines;
}

/* The encoding that a file's first bytes show it to need, or NULL. */
static const char *wide_encoding(struct str text)
{
    const char *p = text.bytes;

    if (str_starts_with(text, STR("\xff\xfe\0\0")) || str_starts_with(text, STR("\0\0\xfe\xff")))
        return "UTF-32";
    if (str_starts_with(text, STR("\xff\xfe")) || str_starts_with(text, STR("\xfe\xff")))
        return "UTF-16";
    if (text.len >= 4 && !p[0] != !p[1] && !p[0] == !p[2] && !p[1] == !p[3])
        return p[0] ? "UTF-16LE" : "UTF-16BE";
    return NULL;
}

/* Such a file may still hold newlines, in quotes. */
static bool has_cr_lines(const struct head *head)
{
    struct str text = head->text;
    size_t at = 0;
    bool quoted = false;

    for (; at < text.len && (quoted || (text.bytes[at] != '\r' && text.bytes[at] != '\n')); at++)
        quoted ^= text.bytes[at] == '"';
    if (at == text.len || text.bytes[at] == '\n')
        return false;
    while (at < text.len && text.bytes[at] == '\r')
        at++;
    if (at == text.len)
        return head->whole;
    return text.bytes[at] != '\n' && head->simd->count(text, '\r') > head->simd->count(text, '\n');
}

static bool refuse_binary(const struct layout *layout, struct str text, char separator,
                          struct error *err)
{
    const struct binary_format *format = binary_format_of(text);
    const char *encoding = wide_encoding(text);

    if (encoding && !format) {
        (void)error_failed(err, "%s is in %s, which cannot be read as it is", layout->path,
                           encoding);
        return error_hint(err, "add --encoding %s", encoding);
    }
    while (str_ends_with(text, STR("\0")) && text.bytes[0]) /* padding */
        text.len--;
    if (!format && !looks_binary(text, separator))
        return true;
    (void)error_failed(err, "%s is %s, not text", layout->path,
                       format ? format->name : "binary data");
    return error_hint(err, "%s",
                      format && format->reading
                          ? format->reading
                          : "without open, a file gives its bytes to ni's operators, such as bf");
}

bool layout_sniff(struct layout *layout, struct head head, const struct read_options *options,
                  struct error *err)
{
    if (!refuse_binary(layout, head.text, options->separator, err))
        return false;
    if (str_starts_with(head.text, BYTE_ORDER_MARK))
        head.text = str_after(head.text, layout->prefix_bytes = BYTE_ORDER_MARK.len);
    layout->cr_lines = has_cr_lines(&head);
    if (layout->cr_lines)
        for (char *p = (char *)head.text.bytes; p < head.text.bytes + head.text.len; p++)
            *p = *p == '\r' ? '\n' : *p;
    layout->nils = options->nils;
    layout->prefix_lines = options->skip;
    for (uint64_t i = 0; i < options->skip && head.text.len; i++)
        head.text = str_after(head.text, first_line(head.text));
    if (!layout->format)
        layout->format = options->separator ? &format_csv : format_of_content(&head);
    if (layout->format == &format_lines && (options->decimal || options->dates || options->nils))
        layout->format = &format_csv;
    return !layout->format->sniff || layout->format->sniff(layout, &head, options, err);
}

bool layout_keep(struct layout *layout, struct arena *arena)
{
    struct str *names = ARENA_ARRAY(arena, struct str, layout->width);
    struct column_type *types = ARENA_ARRAY(arena, struct column_type, layout->width);

    if (!names || !types)
        return false;
    for (size_t i = 0; i < layout->width; i++) {
        types[i] = layout->types ? layout->types[i] : (struct column_type){ 0 };
        if (!(names[i] = arena_str(arena, layout->names[i])).bytes)
            return false;
    }
    if (layout->widths) {
        size_t *widths = ARENA_ARRAY(arena, size_t, layout->width);

        if (!widths)
            return false;
        layout->widths = memcpy(widths, layout->widths, layout->width * sizeof *widths);
    }
    layout->names = names;
    layout->types = types;
    layout->body.header = arena_str(arena, layout->body.header.len ? layout->body.header : STR(""));
    return layout->body.header.bytes;
}
