/* The HTML sets no colours, so it reads as well in a dark theme as in a light one. */
#include "view/html.h"

#include "view/figures.h"
#include "view/text.h"

enum { COLUMNS_MAX = 40, CELL_CELLS = 200, SUMMARY_CELLS = 40, FOLDED_CELLS = 2000 };

/* Without these, a notebook would set whatever stands between two dollar signs as mathematics. */
#define AS_TEXT "class=\"tex2jax_ignore mathjax_ignore\""
#define FAINT "opacity:0.6"

static void add_text(struct buf *out, struct str text, size_t cells)
{
    struct buf shown = { 0 };

    text_show(&shown, text, cells);
    for (size_t i = 0; i < shown.len; i++) {
        if (strchr("<>&\"'", shown.bytes[i]))
            buf_printf(out, "&#%d;", shown.bytes[i]);
        else
            buf_add_byte(out, shown.bytes[i]);
    }
    out->failed |= shown.failed;
    buf_release(&shown);
}

void html_aside(struct buf *out, struct str text)
{
    buf_add_text(out,
                 "<div " AS_TEXT " style=\"" FAINT ";font-size:smaller;white-space:pre-wrap\">");
    add_text(out, text, FOLDED_CELLS);
    buf_add_text(out, "</div>\n");
}

static void add_value(struct buf *out, const struct sample *sample, struct value value)
{
    bool nested = value.kind == VALUE_LIST || value.kind == VALUE_MAP;

    if (sample->names && value_is_nil(value)) {
        buf_add_text(out, "<span style=\"" FAINT "\">∅</span>");
    } else if (value.len > (nested ? SUMMARY_CELLS : CELL_CELLS)) {
        buf_add_text(out, "<details><summary>");
        add_text(out, value_str(value), nested ? SUMMARY_CELLS : 2 * SUMMARY_CELLS);
        buf_add_text(out, "</summary>");
        add_text(out, value_str(value), FOLDED_CELLS);
        buf_add_text(out, "</details>");
    } else {
        add_text(out, figure_text(value, &(struct number_text){ 0 }), CELL_CELLS);
    }
}

/* Padding lines the number up at the point, and adds no text to what is copied. */
static void add_number(struct buf *out, const struct sample *sample, struct value value,
                       size_t tail)
{
    tail -= figure_tail(value, figure_text(value, &(struct number_text){ 0 }));
    buf_printf(
        out,
        "<td style=\"text-align:right;white-space:pre;font-family:monospace;padding-right:%zuch\">",
        tail + 1);
    add_value(out, sample, value);
}

static void open_cell(struct buf *out, const char *tag, bool numeric)
{
    buf_printf(out, "<%s style=\"text-align:%s;white-space:pre-wrap\">", tag,
               numeric ? "right" : "left");
}

static void add_header(struct buf *out, const struct sample *sample, size_t width,
                       const bool *numeric)
{
    struct arena scratch = { 0 };

    buf_add_text(out, "<thead><tr>");
    for (size_t column = 0; column < width; column++) {
        struct str name = sample->names ? sample->names[column] : column_letters(&scratch, column);

        out->failed |= !name.bytes;
        open_cell(out, "th", numeric[column]);
        add_text(out, name, SUMMARY_CELLS);
        buf_add_text(out, "</th>");
    }
    if (width < sample->width)
        buf_printf(out, "<th style=\"" FAINT "\">%zu more</th>", sample->width - width);
    buf_add_text(out, "</tr></thead>\n");
    arena_release(&scratch);
}

void html_table(struct buf *out, const struct sample *sample)
{
    size_t width = min_size(sample->width, COLUMNS_MAX);
    bool numeric[COLUMNS_MAX];
    size_t tails[COLUMNS_MAX];

    for (size_t column = 0; column < width; column++) {
        numeric[column] = sample_is_numeric(sample, column, 0, sample->count);
        tails[column] = sample_tail(sample, column, 0, sample->count);
    }
    buf_add_text(out, "<table " AS_TEXT " style=\"margin:0.3em 0\">\n");
    if (sample->names || width > 1)
        add_header(out, sample, width, numeric);
    buf_add_text(out, "<tbody>\n");
    for (size_t row = 0; row < sample->count; row++) {
        buf_add_text(out, "<tr>");
        for (size_t column = 0; column < width; column++) {
            if (numeric[column]) {
                add_number(out, sample, sample_cell(sample, row, column), tails[column]);
            } else {
                open_cell(out, "td", false);
                add_value(out, sample, sample_cell(sample, row, column));
            }
            buf_add_text(out, "</td>");
        }
        buf_add_text(out, "</tr>\n");
    }
    buf_add_text(out, "</tbody></table>\n");
}
