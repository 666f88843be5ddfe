/*
 * Styles are inline, as some viewers drop a style sheet. The only colour is the page's own, so a
 * table reads as well in a dark theme as in a light one. JupyterLab's extension reads a table's
 * saved rows from this HTML, in kernel/lab/static/result.js.
 */
#include "view/html.h"

#include "view/figures.h"
#include "view/text.h"

enum { COLUMNS_MAX = 200, CELL_CELLS = 200, SUMMARY_CELLS = 40, FOLDED_CELLS = 2000 };

/* Without these, a notebook would set whatever stands between two dollar signs as mathematics. */
#define AS_TEXT "class=\"tex2jax_ignore mathjax_ignore\""
#define FAINT "opacity:0.6"
#define BOX "max-height:30em;max-width:100%;width:fit-content;overflow:auto;margin:0.3em 0"
#define PINNED                                                                                     \
    "position:sticky;background:var(--jp-layout-color0,var(--vscode-editor-background,Canvas))"

static void add_text(struct buf *out, struct str text, size_t cells)
{
    struct buf shown = { 0 };

    text_show(&shown, text, cells);
    text_add_markup(out, buf_str(&shown));
    out->failed |= shown.failed;
    buf_release(&shown);
}

void html_aside(struct buf *out, struct str text)
{
    buf_add_text(out,
                 "<div " AS_TEXT " style=\"" FAINT ";font-size:smaller;white-space:pre-wrap\">");
    add_text(out, text, SIZE_MAX);
    buf_add_text(out, "</div>\n");
}

static void add_value(struct buf *out, const struct sample *sample, struct value value)
{
    bool nested = value.kind == VALUE_LIST || value.kind == VALUE_MAP;

    if (sample->names && value_is_nil(value)) {
        buf_add_text(out, "<span class=\"weir-nil\" style=\"" FAINT "\">∅</span>");
    } else if (value.len > (nested ? SUMMARY_CELLS : CELL_CELLS)) {
        buf_add_text(out, "<details><summary>");
        add_text(out, value_str(value), nested ? SUMMARY_CELLS : 2 * SUMMARY_CELLS);
        buf_add_text(out, "</summary><div style=\"white-space:pre-wrap\">");
        add_text(out, value_str(value), FOLDED_CELLS);
        buf_add_text(out, "</div></details>");
    } else {
        add_text(out, figure_text(value, &(struct number_text){ 0 }), CELL_CELLS);
    }
}

struct layout {
    bool numeric;
    size_t tail;
    bool pinned; /* it stays in view, as the first column does unless it could hide the others */
};

static struct layout layout_of(const struct sample *sample, size_t column)
{
    struct layout layout = { sample_is_numeric(sample, column, 0, sample->count),
                             sample_tail(sample, column, 0, sample->count), .pinned = !column };

    for (size_t row = 0; layout.pinned && row < sample->count; row++)
        layout.pinned = sample_cell(sample, row, column).len <= SUMMARY_CELLS;
    return layout;
}

/* The style is left open. */
static void open_cell(struct buf *out, const char *tag, struct layout layout)
{
    buf_printf(out, "<%s style=\"text-align:%s;white-space:pre;max-width:none%s", tag,
               layout.numeric ? "right" : "left", layout.pinned ? ";left:0;" PINNED : "");
}

static void add_cell(struct buf *out, const struct sample *sample, size_t row, size_t column,
                     struct layout layout)
{
    struct value value = sample_cell(sample, row, column);
    struct number_text room;
    struct str figure = figure_text(value, &room);

    open_cell(out, "td", layout);

    /* Padding lines a number up at the point, and adds no text to what is copied. */
    if (layout.numeric)
        buf_printf(out, ";font-family:monospace;padding-right:%zuch",
                   layout.tail - figure_tail(value, figure) + 1);
    if (!str_equal(figure, value_str(value))) {
        buf_add_text(out, "\" title=\"");
        add_text(out, value_str(value), CELL_CELLS);
    }
    buf_add_text(out, "\">");
    add_value(out, sample, value);
    buf_add_text(out, "</td>");
}

static struct str name_of(struct arena *scratch, const struct sample *sample, size_t column)
{
    return sample->names ? sample->names[column] : column_letters(scratch, column);
}

static void add_header(struct buf *out, const struct sample *sample, size_t width,
                       const struct layout *layouts)
{
    struct arena scratch = { 0 };

    buf_add_text(out, "<thead style=\"top:0;z-index:1;" PINNED "\"><tr>");
    for (size_t column = 0; column < width; column++) {
        struct str name = name_of(&scratch, sample, column);

        out->failed |= !name.bytes;
        open_cell(out, "th", layouts[column]);
        buf_add_text(out, "\">");
        add_text(out, name, CELL_CELLS);
        buf_add_text(out, "</th>");
    }
    buf_add_text(out, "</tr></thead>\n");
    arena_release(&scratch);
}

static void name_other_columns(struct buf *out, const struct sample *sample, size_t first)
{
    struct buf line = { 0 };

    text_counted(&line, sample->width - first, "more column");
    for (size_t column = first; sample->names && column < sample->width; column++) {
        buf_add_text(&line, column == first ? ": " : ", ");
        text_show(&line, sample->names[column], SUMMARY_CELLS);
    }
    buf_add_text(out, "<div style=\"max-height:5em;overflow:auto\">");
    html_aside(out, buf_str(&line));
    buf_add_text(out, "</div>\n");
    out->failed |= line.failed;
    buf_release(&line);
}

void html_table(struct buf *out, const struct sample *sample)
{
    size_t width = min_size(sample->width, COLUMNS_MAX);
    struct layout layouts[COLUMNS_MAX];

    for (size_t column = 0; column < width; column++)
        layouts[column] = layout_of(sample, column);
    buf_add_text(out, "<div style=\"" BOX "\"><table " AS_TEXT " style=\"margin:0\">\n");
    if (sample->names || width > 1)
        add_header(out, sample, width, layouts);
    buf_add_text(out, "<tbody>\n");
    for (size_t row = 0; row < sample->count; row++) {
        buf_add_text(out, "<tr>");
        for (size_t column = 0; column < width; column++)
            add_cell(out, sample, row, column, layouts[column]);
        buf_add_text(out, "</tr>\n");
    }
    buf_add_text(out, "</tbody></table></div>\n");
    if (width < sample->width)
        name_other_columns(out, sample, width);
}
