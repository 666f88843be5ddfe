/*
 * A chart as text. Lines and dots are braille, a histogram is upright blocks, and bars lie one to a
 * row, where any label has room. Without colour, each series has a glyph of its own.
 */
#include "view/figures.h"
#include "view/plot/canvas.h"
#include "view/plot/draw.h"
#include "view/plot/layout.h"
#include "view/text.h"

#include <math.h>

enum {
    USUAL_COLUMNS = 79,
    COLUMNS_LEAST = 20,
    COLUMNS_MAX = 120,
    ROWS_LEAST = 2,
    ROWS_MAX = 16,
    GAP = 2
};

struct sheet {
    const struct chart *chart;
    struct text_room room;
    struct buf *out;
    size_t margin; /* cells to the left of the upright axis */
};

static size_t less(size_t from, size_t taken)
{
    return from - min_size(from, taken);
}

static size_t count_lines(const struct buf *text)
{
    size_t count = 0;

    for (size_t i = 0; i < text->len; i++)
        count += text->bytes[i] == '\n';
    return count;
}

static struct pen pen_of(const struct sheet *sheet, size_t series)
{
    static const char *const shades[] = { "█", "░", "▓", "▒" };
    static const char *const marks[CHART_SERIES_MAX] = { "●", "×", "○", "+", "▲", "□", "*", "◆",
                                                         "△", "■", "◇", "#", "a", "b", "c", "d",
                                                         "e", "f", "g", "h", "i", "j", "k", "l" };

    if (sheet->room.colour || sheet->chart->series_count == 1)
        return (struct pen){ series };
    return (struct pen){ series, chart_has_bars(sheet->chart) && series < COUNT_OF(shades)
                                     ? shades[series]
                                     : marks[series] };
}

/* The words around the plot */

static void put_line(const struct sheet *sheet, size_t indent, struct str text,
                     enum text_style style, struct buf *out)
{
    if (!text.len)
        return;
    buf_repeat(out, ' ', indent);
    text_set_style(out, sheet->room.colour, style);
    text_show(out, text, less(sheet->room.columns, indent));
    text_set_style(out, sheet->room.colour, TEXT_PLAIN);
    buf_add_byte(out, '\n');
}

static void put_legend(const struct sheet *sheet, struct buf *out)
{
    const struct chart *chart = sheet->chart;
    size_t used = 0, name_room = sheet->room.columns - 2;

    for (size_t i = 0; i < chart->series_count; i++) {
        size_t cells = 2 + text_show(NULL, chart->series[i].name, name_room);
        const char *glyph = pen_of(sheet, i).glyph;

        if (used && used + GAP + cells > sheet->room.columns) {
            buf_add_byte(out, '\n');
            used = 0;
        }
        buf_repeat(out, ' ', used ? GAP : 0);
        used += (used ? GAP : 0) + cells;
        if (sheet->room.colour)
            canvas_print_colour(i, out);
        buf_add_text(out, glyph ? glyph : "■");
        text_set_style(out, sheet->room.colour, TEXT_PLAIN);
        buf_add_byte(out, ' ');
        text_show(out, chart->series[i].name, name_room);
    }
    buf_add_byte(out, '\n');
}

/* The remark wraps between its clauses. */
static void put_remark(const struct sheet *sheet, struct buf *out)
{
    for (struct str rest = sheet->chart->remark; rest.len;) {
        const char *end =
            rest.len > sheet->room.columns ? strchrnul(rest.bytes, ';') : rest.bytes + rest.len;
        struct str line = str_between(rest.bytes, end);

        put_line(sheet, 0, line, TEXT_DIM, out);
        rest = str_after(rest, min_size(rest.len, line.len + 2));
    }
}

/* The axes */

static void put_faint(const struct sheet *sheet, const char *text)
{
    text_set_style(sheet->out, sheet->room.colour, TEXT_DIM);
    buf_add_text(sheet->out, text);
    text_set_style(sheet->out, sheet->room.colour, TEXT_PLAIN);
}

static void put_flush_right(const struct sheet *sheet, struct str text, size_t cells)
{
    buf_repeat(sheet->out, ' ', cells - text_show(NULL, text, cells));
    text_show(sheet->out, text, cells);
}

/* A tick of the level axis. Column 0 is that of the upright axis. */
struct notch {
    size_t column;
    struct str label, date;
};

/* Centre each label under its notch, and leave out one that would touch the last. */
static void put_notch_labels(const struct sheet *sheet, const struct notch *notches, size_t count,
                             bool dates)
{
    size_t used = 0, columns = sheet->room.columns;

    for (size_t i = 0; i < count; i++) {
        struct str text = dates ? notches[i].date : notches[i].label;
        size_t cells = text_show(NULL, text, columns);
        size_t start =
            min_size(less(sheet->margin + notches[i].column, less(cells, 1) / 2), columns - cells);

        if (!cells || (used && start <= used))
            continue;
        buf_repeat(sheet->out, ' ', start - used);
        used = start + text_show(sheet->out, text, columns);
    }
    buf_add_text(sheet->out, used ? "\n" : "");
}

static void put_level_axis(const struct sheet *sheet, size_t width, const struct notch *notches,
                           size_t count)
{
    text_set_style(sheet->out, sheet->room.colour, TEXT_DIM);
    for (size_t column = 0, next = 0; column <= width; column++) {
        bool notched = false;

        for (; next < count && notches[next].column <= column; next++)
            notched = true;
        buf_add_text(sheet->out, !column ? (notched ? "├" : "└") : notched ? "┬" : "─");
    }
    text_set_style(sheet->out, sheet->room.colour, TEXT_PLAIN);
    buf_add_byte(sheet->out, '\n');
    put_notch_labels(sheet, notches, count, false);
    put_notch_labels(sheet, notches, count, true);
}

/* Which of so many cells or dots holds a share of their length. */
static int nth_of(double share, int count)
{
    return (int)fmax(0, fmin(floor(share * count + 1e-6), count - 1));
}

/* Where labels do not all fit, every second or third one is named, and so on. */
static size_t notch_labels(const struct chart *chart, const struct scale *scale, size_t width,
                           struct notch *notches)
{
    size_t stride = ((layout_label_cells(chart) + GAP) * chart->label_count - 1) / width + 1,
           count = 0;

    for (size_t i = 0; i < chart->label_count; i += stride)
        notches[count++] =
            (struct notch){ 1 + (size_t)nth_of(scale_share(scale, (double)i), (int)width),
                            chart->labels[i] };
    return count;
}

static void put_x_axis(const struct sheet *sheet, const struct scale *scale, size_t width)
{
    struct notch notches[CHART_LABELS_MAX];
    size_t count = scale->count;

    for (size_t i = 0; i < count; i++) {
        const struct tick *tick = &scale->ticks[i];

        notches[i] = (struct notch){ 1 + (size_t)nth_of(scale_share(scale, tick->at), (int)width),
                                     str_of(tick->label), str_of(tick->date) };
    }
    if (sheet->chart->axis == AXIS_LABELS)
        count = notch_labels(sheet->chart, scale, width, notches);
    put_level_axis(sheet, width, notches, count);
}

/* Bars, in eighths of a cell */

/*
 * Draw a bar along a row or up a column, between two lengths in cells. Fonts have eighths only for
 * the left and the bottom of a cell, so a bar that ends within a cell on its other side is rounded.
 */
static void draw_bar(struct canvas *canvas, bool upright, int across, struct extent length,
                     struct pen pen)
{
    static const char *const eighths[2][8] = { { "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" },
                                               { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" } };
    int first = (int)lround(length.least), end = (int)lround(8 * length.most);

    if (length.most > length.least && end <= 8 * first) /* a small value still shows */
        end = 8 * first + 1;
    for (int at = first; 8 * at < end; at++) {
        int filled = end - 8 * at < 8 ? end - 8 * at : 8;
        struct pen part = { pen.series,
                            pen.glyph && filled >= 4 ? pen.glyph : eighths[upright][filled - 1] };

        canvas_put(canvas, upright ? across : at, upright ? at : across, part);
    }
}

static struct extent length_of(struct bar bar, const struct scale *scale, int cells)
{
    double from = scale_share(scale, bar.from) * cells, to = scale_share(scale, bar.to) * cells;

    return to < from ? (struct extent){ fmin(to, round(from) - 1), from }
                     : (struct extent){ from, to };
}

/* Upright plots */

static void draw_bins(const struct sheet *sheet, const struct scale *x, const struct scale *y,
                      struct canvas *canvas)
{
    for (size_t series = 0; series < sheet->chart->series_count; series++)
        for (size_t i = 0; i < sheet->chart->series[series].count; i++) {
            struct bar bar = layout_bar(sheet->chart, series, i, 1);
            int first = (int)lround(scale_share(x, bar.x.least) * canvas->columns);
            int end = (int)lround(scale_share(x, bar.x.most) * canvas->columns);

            end -= end - first > 2; /* leaves a gap between wide bars */
            for (int column = first; column < end || column == first; column++)
                draw_bar(canvas, true, column, length_of(bar, y, canvas->rows),
                         pen_of(sheet, series));
        }
}

/* The ends of the y scale are the middles of the lowest and the highest row. */
static int dot_height(const struct canvas *canvas, double share)
{
    return (int)floor(share * (canvas->rows - 1) * DOTS_UP + DOTS_UP / 2.0);
}

static void draw_points(const struct sheet *sheet, const struct scale *x, const struct scale *y,
                        struct canvas *canvas)
{
    for (size_t series = 0; series < sheet->chart->series_count; series++) {
        struct dot last = { 0 };

        for (size_t i = 0; i < sheet->chart->series[series].count; i++) {
            struct point point = sheet->chart->series[series].points[i];
            struct dot dot = { nth_of(scale_share(x, point.x), canvas->columns * DOTS_ACROSS),
                               dot_height(canvas, scale_share(y, point.y)) };

            canvas_line(canvas, i && sheet->chart->kind == CHART_LINE ? last : dot, dot,
                        pen_of(sheet, series));
            last = dot;
        }
    }
}

/* The label of the tick that is so many rows above the foot of a scale that is `height` high. */
static struct str label_at(const struct scale *scale, size_t row, size_t height)
{
    for (size_t i = 0; i < scale->count; i++)
        if (lround(scale_share(scale, scale->ticks[i].at) * (double)height) == (long)row)
            return str_of(scale->ticks[i].label);
    return STR("");
}

/* The most cells, up to `cells`, that are a whole number for each part. */
static size_t evenly(size_t cells, size_t parts)
{
    return cells < parts ? cells : cells / parts * parts;
}

static void put_upright(struct sheet *sheet, size_t rows)
{
    enum {
        OTHER_ROWS = 6
    }; /* the names of both axes, the level axis and its labels, and the foot */
    const struct chart *chart = sheet->chart;
    bool bins =
        chart->kind == CHART_HIST; /* which stand on the axis, so that is the scale's foot */
    size_t height =
        min_size(max_size(less(rows, OTHER_ROWS - bins - (chart->axis != AXIS_TIMES)), ROWS_LEAST),
                 ROWS_MAX);
    struct scale x, y;
    struct canvas canvas;

    scale_of_y(&y, chart, height / 3 + 2);
    height = evenly(height, y.count - 1);
    sheet->margin = min_size(scale_label_cells(&y) + 1, sheet->room.columns / 2);

    size_t width = sheet->room.columns - sheet->margin - 1;

    if (bins)
        width = evenly(width,
                       chart->lanes * max_size(1, (size_t)lround((chart->x.most - chart->x.least) /
                                                                 chart->pitch)));
    scale_of_x(&x, chart, width);
    if (!canvas_open(&canvas, width, height + !bins)) {
        sheet->out->failed = true;
        return;
    }
    (bins ? draw_bins : draw_points)(sheet, &x, &y, &canvas);
    put_line(sheet, 0, chart->y_name, TEXT_DIM, sheet->out);
    for (int row = canvas.rows - 1; row >= 0; row--) {
        struct str label = label_at(&y, (size_t)row + bins, height);

        put_flush_right(sheet, label, sheet->margin - 1);
        put_faint(sheet, label.len ? " ┤" : " │");
        canvas_print_row(&canvas, row, sheet->room.colour, sheet->out);
    }
    put_flush_right(sheet, bins ? label_at(&y, 0, height) : STR(""), sheet->margin - 1);
    buf_add_byte(sheet->out, ' ');
    put_x_axis(sheet, &x, width);
    put_line(sheet, sheet->margin + 1 + less(width, text_show(NULL, chart->x_name, width)) / 2,
             chart->x_name, TEXT_DIM, sheet->out);
    canvas_close(&canvas);
}

/* Sideways bars */

/* The sum of the bars in a row, where each label has a row for each lane. Nil if it has none. */
static struct value value_in_row(const struct chart *chart, size_t row)
{
    size_t label = row / chart->lanes;
    struct value sum = value_nil();

    for (size_t series = 0; series < chart->series_count; series++)
        for (size_t i = 0;
             (chart->lanes == 1 || series == row % chart->lanes) && i < chart->series[series].count;
             i++)
            if (chart->series[series].points[i].x == (double)label)
                sum = value_real((value_is_nil(sum) ? 0 : sum.real) +
                                 chart->series[series].points[i].y);
    return sum;
}

/* The cells that the values of the rows take before the point, and from it on. */
struct figure_cells {
    size_t whole, tail;
};

static struct figure_cells cells_of(struct value value, struct str text)
{
    size_t tail = figure_tail(value, text);

    return (struct figure_cells){ text.len - tail, tail };
}

static struct figure_cells measure_values(const struct chart *chart, size_t rows)
{
    struct figure_cells most = { 0 };

    for (size_t row = 0; row < rows; row++) {
        struct value value = value_in_row(chart, row);
        struct figure_cells cells = cells_of(value, figure_text(value, &(struct number_text){ 0 }));

        most = (struct figure_cells){ max_size(most.whole, cells.whole),
                                      max_size(most.tail, cells.tail) };
    }
    return most;
}

static void put_row_start(const struct sheet *sheet, size_t row, size_t label_cells,
                          struct figure_cells most)
{
    const struct chart *chart = sheet->chart;
    struct str label = row % chart->lanes ? STR("") : chart->labels[row / chart->lanes];
    struct value value = most.whole ? value_in_row(chart, row) : value_nil();
    struct number_text room;
    struct str text = figure_text(value, &room);
    struct figure_cells cells = cells_of(value, text);

    buf_repeat(sheet->out, ' ', label_cells - text_show(sheet->out, label, label_cells));
    buf_repeat(sheet->out, ' ', GAP + most.whole - cells.whole);
    buf_add_str(sheet->out, text);
    buf_repeat(sheet->out, ' ', most.tail - cells.tail);
    put_faint(sheet, " │");
}

static void draw_sideways(const struct sheet *sheet, const struct scale *scale,
                          struct canvas *canvas)
{
    const struct chart *chart = sheet->chart;

    for (size_t series = 0; series < chart->series_count; series++)
        for (size_t i = 0; i < chart->series[series].count; i++) {
            size_t row =
                (size_t)chart->series[series].points[i].x * chart->lanes + series % chart->lanes;

            draw_bar(canvas, false, (int)row,
                     length_of(layout_bar(chart, series, i, 1), scale, canvas->columns),
                     pen_of(sheet, series));
        }
}

static void put_sideways_heading(const struct sheet *sheet)
{
    struct buf *out = sheet->out;

    text_set_style(out, sheet->room.colour, TEXT_DIM);
    buf_repeat(out, ' ', sheet->margin + 1 - text_show(out, sheet->chart->x_name, sheet->margin));
    text_show(out, sheet->chart->y_name, sheet->room.columns - sheet->margin - 1);
    text_set_style(out, sheet->room.colour, TEXT_PLAIN);
    buf_add_byte(out, '\n');
}

static void put_sideways_axis(const struct sheet *sheet, const struct scale *scale, size_t width)
{
    struct notch notches[TICKS_MAX];

    for (size_t i = 0; i < scale->count; i++)
        notches[i] =
            (struct notch){ (size_t)lround(scale_share(scale, scale->ticks[i].at) * (double)width),
                            str_of(scale->ticks[i].label) };
    buf_repeat(sheet->out, ' ', sheet->margin);
    put_level_axis(sheet, width, notches, scale->count);
}

static void put_labels_left(const struct sheet *sheet, size_t count)
{
    text_set_style(sheet->out, sheet->room.colour, TEXT_DIM);
    buf_add_text(sheet->out, "⋮ ");
    text_counted(sheet->out, count, "more label");
    text_set_style(sheet->out, sheet->room.colour, TEXT_PLAIN);
    buf_add_byte(sheet->out, '\n');
}

static void put_sideways(struct sheet *sheet, size_t rows)
{
    enum { OTHER_ROWS = 3 }; /* the heading, and the level axis with its labels */
    const struct chart *chart = sheet->chart;
    size_t columns = sheet->room.columns, labels = chart->label_count;
    size_t label_cells = min_size(layout_label_cells(chart), columns * 2 / 5);
    struct scale scale;
    struct canvas canvas;

    if (labels * chart->lanes > less(rows, OTHER_ROWS))
        labels = max_size(less(rows, OTHER_ROWS + 1) / chart->lanes, 1);

    struct figure_cells values = measure_values(chart, labels * chart->lanes);

    if (values.whole + values.tail > columns / 4)
        values = (struct figure_cells){ 0 };
    sheet->margin = label_cells + GAP + values.whole + values.tail + 1;
    scale_of_sideways_y(&scale, chart, columns - sheet->margin - 1);
    if (!canvas_open(&canvas, evenly(columns - sheet->margin - 1, scale.count - 1),
                     labels * chart->lanes)) {
        sheet->out->failed = true;
        return;
    }
    draw_sideways(sheet, &scale, &canvas);
    put_sideways_heading(sheet);
    for (int row = 0; row < canvas.rows; row++) {
        put_row_start(sheet, (size_t)row, label_cells, values);
        canvas_print_row(&canvas, row, sheet->room.colour, sheet->out);
    }
    if (labels < chart->label_count)
        put_labels_left(sheet, chart->label_count - labels);
    put_sideways_axis(sheet, &scale, (size_t)canvas.columns);
    canvas_close(&canvas);
}

void draw_text(const struct chart *chart, struct text_room room, struct buf *out)
{
    struct sheet sheet = { chart, room, out };
    struct buf foot = { 0 };

    sheet.room.columns =
        room.columns ? max_size(min_size(room.columns, COLUMNS_MAX), COLUMNS_LEAST) : USUAL_COLUMNS;
    if (chart->series->name.len)
        put_legend(&sheet, &foot);
    put_remark(&sheet, &foot);
    put_line(&sheet, 0, chart->title, TEXT_BOLD, out);

    size_t rows =
        room.rows ? less(room.rows, count_lines(&foot) + (chart->title.len > 0)) : SIZE_MAX;

    (chart->kind == CHART_BAR ? put_sideways : put_upright)(&sheet, rows);
    buf_add_str(out, buf_str(&foot));
    out->failed |= foot.failed;
    buf_release(&foot);
}
