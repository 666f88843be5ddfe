#include "format/markdown.h"

static bool is_markup(struct str text, size_t at)
{
    char c = text.bytes[at];

    if (c == '_') /* within a word it is no emphasis */
        return !at || at + 1 == text.len || !is_word_byte(text.bytes[at - 1]) ||
               !is_word_byte(text.bytes[at + 1]) || text.bytes[at - 1] == '_' ||
               text.bytes[at + 1] == '_';
    return c && strchr("\\|`*[]<&~", c);
}

static void print_cell(struct buf *out, struct str text)
{
    for (size_t i = 0; i < text.len; i++) {
        char c = text.bytes[i];

        if (c == '\r' && i + 1 < text.len && text.bytes[i + 1] == '\n')
            continue;
        if (c == '\n' || c == '\r') {
            buf_add_text(out, "<br>");
            continue;
        }
        if (is_markup(text, i))
            buf_add_byte(out, '\\');
        buf_add_byte(out, c);
    }
}

void markdown_print(struct buf *out, struct batch *batch, size_t width)
{
    for (size_t row = 0; row < batch->count; row++) {
        for (size_t i = 0; i < width; i++) {
            const struct value *column = batch_column(batch, i);
            struct number_text room;

            if (!column) {
                out->failed = true;
                return;
            }
            buf_add_text(out, "| ");
            print_cell(out, value_text(column[row], &room));
            buf_add_byte(out, ' ');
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
