/* Errors as front ends see them. */
#include "base/redact.h"
#include "session/session.h"
#include "view/text.h"

#include <stdio.h>
#include <utf8proc.h>

/* Of a long line, this much is shown before the place, and in all. */
enum { BYTES_BEFORE = 60, BYTES_SHOWN = 160 };

static size_t character_start(struct str text, size_t at)
{
    while (at && at < text.len && (text.bytes[at] & 0xc0) == 0x80)
        at--;
    return at;
}

static void draw_caret(struct str line, size_t start, size_t end, struct weir_error *out)
{
    size_t from =
        line.len > BYTES_SHOWN ? character_start(line, start - min_size(start, BYTES_BEFORE)) : 0;
    size_t to = character_start(line, min_size(line.len, from + BYTES_SHOWN));
    char *text = out->line, *caret = out->caret;

    for (size_t at = from; at < to;) {
        int32_t character;
        ptrdiff_t len =
            utf8proc_iterate((const uint8_t *)line.bytes + at, (ptrdiff_t)(to - at), &character);
        bool printable = len > 0 && utf8proc_category(character) != UTF8PROC_CATEGORY_CC;

        text = printable ? mempcpy(text, line.bytes + at, (size_t)len)
                         : stpcpy(text, character == '\t' ? " " : "?");
        for (int width = printable ? utf8proc_charwidth(character) : 1; width && at < end; width--)
            *caret++ = at < start ? ' ' : '^';
        at += len > 0 ? (size_t)len : 1;
    }
    if (start >= line.len)
        *caret = '^';
}

static void point_at(struct str source, struct span at, struct weir_error *out)
{
    size_t start = min_size(at.start, source.len);
    const char *before = memrchr(source.bytes, '\n', start);
    const char *after = memchr(source.bytes + start, '\n', source.len - start);
    struct str line =
        str_between(before ? before + 1 : source.bytes, after ? after : source.bytes + source.len);
    size_t offset = (size_t)(line.bytes - source.bytes);

    draw_caret(line, start - offset, max_size(at.end, start + 1) - offset, out);
    out->line_number = before || str_trim(source).len > line.len;
    for (size_t i = 0; i < offset; i++)
        out->line_number += source.bytes[i] == '\n';
}

/* A message may quote data, which is not to drive the terminal that shows it. */
static void copy_safely(char *to, size_t size, const char *text)
{
    struct buf shown = { 0 };
    struct str safe;

    text_show_lines(&shown, str_of(text));
    safe = shown.failed ? STR("out of memory") : buf_str(&shown);
    snprintf(to, size, "%.*s", (int)character_start(safe, min_size(safe.len, size - 1)),
             safe.bytes);
    buf_release(&shown);
}

/*
 * Point out a typographic mark that a word processor or a web page has put in place of a plain one.
 */
static const char *hint_on_typography(const struct error *err, struct str source)
{
    static const char *const marks[][2] = {
        { "“", "those quotes are curly: write \" for each" },
        { "‘", "those quotes are curly: write ' for each" },
        { "\xc2\xa0", "there is a no-break space here: write a plain one" },
        { "–", "that is a long dash: write - or --" },
    };

    for (size_t i = 0; err->kind == ERROR_SPELL && i < COUNT_OF(marks); i++)
        if (err->at.start < err->at.end && err->at.end <= source.len &&
            memmem(source.bytes + err->at.start, err->at.end - err->at.start, marks[i][0],
                   strlen(marks[i][0])))
            return marks[i][1];
    return NULL;
}

bool error_publish(const struct error *err, struct str source, struct weir_error *out)
{
    const char *hint = hint_on_typography(err, source);
    struct buf safe = { 0 };

    *out = (struct weir_error){ (enum weir_status)err->kind };
    copy_safely(out->message, sizeof out->message, err->message);
    copy_safely(out->hint, sizeof out->hint, hint ? hint : err->hint);
    /* Redact before the text is cut to size, which could leave a password without its URL. */
    buf_add_str(&safe, source);
    if (err->at.end && safe.len) {
        redact_with_stars(safe.bytes, safe.len);
        point_at(buf_str(&safe), err->at, out);
    }
    buf_release(&safe);
    redact_with_stars(out->message, strlen(out->message));
    redact_with_stars(out->hint, strlen(out->hint));
    return false;
}
