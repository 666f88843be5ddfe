#include "view/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <utf8proc.h>

enum { JOINER = 0x200d, AS_EMOJI = 0xfe0f, FIRST_SKIN_TONE = 0x1f3fb, LAST_SKIN_TONE = 0x1f3ff };

/* One character as it is shown. */
struct glyph {
    size_t used; /* bytes of the text */
    size_t cells;
    int32_t code;
    char escape[12]; /* in place of those bytes, unless empty */
};

/*
 * These are the controls, the characters that reorder or break a line, and those that XML forbids.
 */
static bool drives_display(int32_t code)
{
    return code < ' ' || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

/* The parts of one emoji share its two cells. */
static size_t cells_after(const struct glyph *last, int32_t code)
{
    bool skin_tone = code >= FIRST_SKIN_TONE && code <= LAST_SKIN_TONE;

    if (code == AS_EMOJI)
        return last->cells == 1;
    if ((skin_tone && last->cells == 2) || (last->code == JOINER && code > 0x2600))
        return 0;
    return (size_t)utf8proc_charwidth(code);
}

static struct glyph next_glyph(struct str text, const struct glyph *last)
{
    struct glyph glyph = { 0 };
    utf8proc_ssize_t used =
        utf8proc_iterate((const uint8_t *)text.bytes, (utf8proc_ssize_t)text.len, &glyph.code);

    glyph.used = used > 0 ? (size_t)used : 1;
    if (used > 0 && !drives_display(glyph.code))
        glyph.cells = cells_after(last, glyph.code);
    else if (glyph.code == '\t' || glyph.code == '\n' || glyph.code == '\r')
        glyph.cells = (size_t)sprintf(glyph.escape, "\\%c", "tn..r"[glyph.code - '\t']);
    else if (glyph.used == 1)
        glyph.cells = (size_t)sprintf(glyph.escape, "\\x%02x", (unsigned char)*text.bytes);
    else
        glyph.cells = (size_t)sprintf(glyph.escape, "\\u%04x", (unsigned)glyph.code);
    return glyph;
}

/* Show as much of *text as fits, and leave the rest in it. */
static size_t show_start(struct buf *out, struct str *text, size_t room)
{
    size_t cells = 0;

    /* Most text is printable ASCII, in which each byte takes one cell. */
    while (cells < min_size(text->len, room) && (unsigned char)(text->bytes[cells] - ' ') < 95)
        cells++;
    if (out)
        buf_add(out, text->bytes, cells);
    *text = str_after(*text, cells);

    struct glyph glyph = { .cells = cells > 0 };

    while (text->len) {
        glyph = next_glyph(*text, &glyph);
        if (glyph.cells > room - cells)
            break;
        if (out)
            buf_add_str(out, *glyph.escape ? str_of(glyph.escape)
                                           : (struct str){ text->bytes, glyph.used });
        cells += glyph.cells;
        *text = str_after(*text, glyph.used);
    }
    return cells;
}

size_t text_show(struct buf *out, struct str text, size_t room)
{
    size_t start = out ? out->len : 0, cells;
    struct str rest = text;

    cells = show_start(out, &rest, room);
    if (!rest.len || !room)
        return cells;
    if (out)
        out->len = start;
    cells = show_start(out, &text, room - 1);
    if (out)
        buf_add_text(out, "…");
    return cells + 1;
}

static bool is_layout(struct str text, size_t at)
{
    return text.bytes[at] == '\t' || text.bytes[at] == '\n';
}

bool text_is_printable(struct str text)
{
    struct buf shown = { 0 };

    text_show(&shown, text, SIZE_MAX);

    bool same = str_equal(buf_str(&shown), text);

    buf_release(&shown);
    return same;
}

void text_show_lines(struct buf *out, struct str text)
{
    while (text.len) {
        size_t len = 0;

        while (len < text.len && !is_layout(text, len))
            len++;
        text_show(out, (struct str){ text.bytes, len }, SIZE_MAX);
        if (len < text.len)
            buf_add_byte(out, text.bytes[len++]);
        text = str_after(text, len);
    }
}

void text_add_markup(struct buf *out, struct str shown)
{
    for (size_t i = 0; i < shown.len; i++) {
        if (strchr("<>&\"'", shown.bytes[i]))
            buf_printf(out, "&#%d;", shown.bytes[i]);
        else
            buf_add_byte(out, shown.bytes[i]);
    }
}

void text_count(struct buf *out, uint64_t count)
{
    char digits[24];
    int len = sprintf(digits, "%" PRIu64, count);

    for (int i = 0; i < len; i++) {
        if (i && (len - i) % 3 == 0)
            buf_add_byte(out, ',');
        buf_add_byte(out, digits[i]);
    }
}

void text_counted(struct buf *out, uint64_t count, const char *noun)
{
    text_count(out, count);
    buf_printf(out, " %s%s", noun, count == 1 ? "" : "s");
}

void text_size(struct buf *out, uint64_t bytes)
{
    static const char *const units[] = { "B", "kB", "MB", "GB", "TB" };
    double size = (double)bytes;
    size_t unit = 0;

    for (; size >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        size /= 1000;
    buf_printf(out, "%.*f %s", unit && size < 99.95, size, units[unit]);
}

void text_duration(struct buf *out, uint64_t nanoseconds)
{
    double seconds = (double)nanoseconds / 1e9;

    if (seconds < 0.9995)
        buf_printf(out, "%.*f ms", seconds < 0.00095, seconds * 1000);
    else if (seconds < 99.5)
        buf_printf(out, "%.*f s", seconds < 9.95, seconds);
    else if (seconds < 99.5 * 60)
        buf_printf(out, "%.0f min", seconds / 60);
    else if (seconds < 48 * 3600)
        buf_printf(out, "%.0f h", seconds / 3600);
    else
        buf_printf(out, "%.0f days", seconds / 86400);
}
