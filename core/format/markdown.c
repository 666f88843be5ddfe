#include "format/markdown.h"

#include "base/simd/lanes.h"

#define LINE_BREAK "<br>"

/* Line ends, and \ | ` * [ ] < & ~ _, among a few bytes that turn out to be plain. */
static inline lanes may_be_markup(lanes bytes)
{
    return lanes_within(bytes, '\n', '\r') | lanes_within(bytes, '[', '`') |
           lanes_within(bytes, '|', '~') | lanes_equal(bytes, '*') | lanes_equal(bytes, '<') |
           lanes_equal(bytes, '&');
}

static bool is_markup(struct str text, size_t at)
{
    char c = text.bytes[at];

    if (c == '_') /* within a word it is no emphasis */
        return !at || at + 1 == text.len || !is_word_byte(text.bytes[at - 1]) ||
               !is_word_byte(text.bytes[at + 1]) || text.bytes[at - 1] == '_' ||
               text.bytes[at + 1] == '_';
    return strchr("\\|`*[]<&~", c);
}

static char *put_cell(char *to, struct str text)
{
    for (size_t at = 0;; at++) {
        size_t plain = copy_until(to, str_after(text, at), may_be_markup);

        to += plain;
        if ((at += plain) == text.len)
            return to;

        char c = text.bytes[at];

        if (c == '\r' && at + 1 < text.len && text.bytes[at + 1] == '\n')
            continue;
        if (c == '\n' || c == '\r') {
            to = stpcpy(to, LINE_BREAK);
            continue;
        }
        if (is_markup(text, at))
            *to++ = '\\';
        *to++ = c;
    }
}

void markdown_print(struct buf *out, struct batch *batch, size_t width)
{
    const struct value **columns = ARENA_ARRAY(batch->arena, const struct value *, width);

    for (size_t i = 0; i < width; i++)
        if (!columns || !(columns[i] = batch_column(batch, i))) {
            out->failed = true;
            return;
        }
    for (size_t row = 0; row < batch->count; row++) {
        for (size_t i = 0; i < width; i++) {
            struct number_text spelled;
            struct str text = value_text(columns[i][row], &spelled);
            char *room = buf_reserve(out, sizeof "|  " + text.len * strlen(LINE_BREAK));

            if (!room)
                return;

            char *end = put_cell(mempcpy(room, "| ", 2), text);

            *end++ = ' ';
            out->len += (size_t)(end - room);
        }
        buf_add_text(out, "|\n");
    }
}

void markdown_print_rule(struct buf *out, size_t width)
{
    for (size_t i = 0; i < width; i++)
        buf_add_text(out, "| --- ");
    buf_add_text(out, "|\n");
}
