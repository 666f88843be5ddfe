/* A chart as SVG. It has a white ground of its own, so it reads alike on any page. */
#include "view/plot/draw.h"
#include "view/plot/layout.h"
#include "view/text.h"

#include <math.h>

enum { EDGE = 14, LINE = 16, TICK = 5, BASELINE = 4, SWATCH = 10, Y_TICKS = 8 };

struct figure {
    const struct chart *chart;
    struct buf *out;
    bool sideways, turned; /* turned labels run up the page */
    struct scale x, y;
    struct area area;
    double left, top, bottom; /* the margins around the area */
};

/* A place on the page, in pixels from its top left. */
struct pixel {
    double x, y;
};

static double pixels_of(size_t cells)
{
    return (double)cells * CHARACTER_PIXELS;
}

static double width_of(struct str text)
{
    return pixels_of(text_show(NULL, text, SIZE_MAX));
}

static struct pixel pixel_of(const struct figure *figure, double x, double y)
{
    double along = scale_share(&figure->x, x), up = scale_share(&figure->y, y);

    return (struct pixel){ figure->left + figure->area.width * (figure->sideways ? up : along),
                           figure->top +
                               figure->area.height * (figure->sideways ? along : 1 - up) };
}

#define AT_START ""
#define AT_MIDDLE " text-anchor=\"middle\""
#define AT_END " text-anchor=\"end\""

static void add_text(const struct figure *figure, struct pixel at, bool turned,
                     const char *attributes, struct str text)
{
    if (!text.len)
        return;
    buf_printf(figure->out,
               turned ? "<text transform=\"translate(%.1f %.1f) rotate(-90)\"%s>"
                      : "<text x=\"%.1f\" y=\"%.1f\"%s>",
               at.x, at.y, attributes);
    text_add_markup(figure->out, text);
    buf_add_text(figure->out, "</text>\n");
}

static void add_rule(const struct figure *figure, struct pixel from, struct pixel to,
                     const char *colour)
{
    buf_printf(figure->out, "<path d=\"M%.1f %.1fL%.1f %.1f\" stroke=\"%s\"/>\n", from.x, from.y,
               to.x, to.y, colour);
}

static void add_left_tick(const struct figure *figure, double y, struct str label)
{
    add_rule(figure, (struct pixel){ figure->left - TICK, y }, (struct pixel){ figure->left, y },
             "#888");
    add_text(figure, (struct pixel){ figure->left - TICK - 3, y + BASELINE }, false, AT_END, label);
}

static void add_bottom_tick(const struct figure *figure, double x, struct str label,
                            struct str date)
{
    double y = figure->top + figure->area.height;

    add_rule(figure, (struct pixel){ x, y }, (struct pixel){ x, y + TICK }, "#888");
    if (figure->turned)
        add_text(figure, (struct pixel){ x + BASELINE, y + TICK + 3 }, true, AT_END, label);
    else
        add_text(figure, (struct pixel){ x, y + TICK + LINE - 2 }, false, AT_MIDDLE, label);
    add_text(figure, (struct pixel){ x, y + TICK + 2 * LINE - 2 }, false, AT_MIDDLE, date);
}

static void add_axes(const struct figure *figure)
{
    const struct chart *chart = figure->chart;
    struct extent x = figure->x.range, y = figure->y.range;

    for (const struct tick *tick = figure->y.ticks; tick < figure->y.ticks + figure->y.count;
         tick++) {
        struct pixel start = pixel_of(figure, x.least, tick->at);

        add_rule(figure, start, pixel_of(figure, x.most, tick->at),
                 tick->at == 0 ? "#888" : "#e2e2e2");
        if (figure->sideways)
            add_bottom_tick(figure, start.x, str_of(tick->label), STR(""));
        else
            add_left_tick(figure, start.y, str_of(tick->label));
    }
    for (const struct tick *tick = figure->x.ticks; tick < figure->x.ticks + figure->x.count;
         tick++)
        add_bottom_tick(figure, pixel_of(figure, tick->at, y.least).x, str_of(tick->label),
                        str_of(tick->date));
    for (size_t i = 0; i < chart->label_count; i++) {
        struct pixel at = pixel_of(figure, (double)i, y.least);

        if (figure->sideways)
            add_left_tick(figure, at.y, chart->labels[i]);
        else
            add_bottom_tick(figure, at.x, chart->labels[i], STR(""));
    }
    buf_printf(figure->out, "<path d=\"M%.1f %.1fv%.1fh%.1f\" fill=\"none\" stroke=\"#888\"/>\n",
               figure->left, figure->top, figure->area.height, figure->area.width);
}

static void add_bar(const struct figure *figure, struct bar bar)
{
    struct pixel foot = pixel_of(figure, bar.x.least, bar.from),
                 head = pixel_of(figure, bar.x.most, bar.to);

    buf_printf(figure->out, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\"/>\n",
               fmin(foot.x, head.x), fmin(foot.y, head.y), fabs(head.x - foot.x),
               fabs(head.y - foot.y));
}

static void add_series(const struct figure *figure, size_t index)
{
    const struct chart *chart = figure->chart;
    const struct series *series = &chart->series[index];
    bool line = chart->kind == CHART_LINE && series->count > 1;

    buf_printf(figure->out,
               line ? "<polyline fill=\"none\" stroke=\"#%06x\" stroke-width=\"1.5\" "
                      "stroke-linejoin=\"round\" points=\""
                    : "<g fill=\"#%06x\" fill-opacity=\"0.85\">\n",
               series_rgb(index));
    for (size_t i = 0; i < series->count; i++) {
        struct pixel at = pixel_of(figure, series->points[i].x, series->points[i].y);

        if (chart_has_bars(chart))
            add_bar(figure, layout_bar(chart, index, i, layout_fill(chart)));
        else
            buf_printf(figure->out,
                       line ? "%.1f,%.1f " : "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"2.8\"/>\n", at.x,
                       at.y);
    }
    buf_add_text(figure->out, line ? "\"/>\n" : "</g>\n");
}

static void add_legend(const struct figure *figure, double x)
{
    for (size_t i = 0; figure->chart->series->name.len && i < figure->chart->series_count; i++) {
        double y = figure->top + LINE * (double)i;

        buf_printf(figure->out,
                   "<rect x=\"%.1f\" y=\"%.1f\" width=\"%d\" height=\"%d\" fill=\"#%06x\"/>\n", x,
                   y, SWATCH, SWATCH, series_rgb(i));
        add_text(figure, (struct pixel){ x + SWATCH + TICK, y + SWATCH - 1 }, false, AT_START,
                 figure->chart->series[i].name);
    }
}

static double legend_width(const struct chart *chart)
{
    double widest = 0;

    for (size_t i = 0; i < chart->series_count; i++)
        widest = fmax(widest, width_of(chart->series[i].name));
    return widest > 0 ? widest + SWATCH + EDGE : 0;
}

static void add_names(const struct figure *figure)
{
    const struct chart *chart = figure->chart;
    double middle = figure->left + figure->area.width / 2,
           below = figure->top + figure->area.height + figure->bottom;

    add_text(figure, (struct pixel){ middle, EDGE + LINE - BASELINE }, false,
             AT_MIDDLE " font-size=\"14\" font-weight=\"bold\"", chart->title);
    add_text(figure, (struct pixel){ EDGE + SWATCH, figure->top + figure->area.height / 2 }, true,
             AT_MIDDLE, figure->sideways ? chart->x_name : chart->y_name);
    add_text(figure, (struct pixel){ middle, below + LINE }, false, AT_MIDDLE,
             figure->sideways ? chart->y_name : chart->x_name);
    add_text(figure, (struct pixel){ middle, below + 2 * LINE }, false,
             AT_MIDDLE " fill=\"#666\" font-size=\"11\"", chart->remark);
}

static void lay_out(struct figure *figure)
{
    const struct chart *chart = figure->chart;
    size_t cells = (size_t)figure->area.width / CHARACTER_PIXELS,
           label_cells = layout_label_cells(chart);

    figure->sideways = layout_is_sideways(chart);
    figure->turned = !figure->sideways && !layout_labels_fit(chart);
    scale_of_x(&figure->x, chart, cells);
    if (figure->sideways)
        scale_of_sideways_y(&figure->y, chart, cells);
    else
        scale_of_y(&figure->y, chart, Y_TICKS);
    figure->left = EDGE + LINE + 3 * TICK +
                   pixels_of(figure->sideways ? label_cells : scale_label_cells(&figure->y));
    figure->left = fmax(figure->left, pixels_of(scale_label_cells(&figure->x)) / 2 + TICK);
    figure->top = EDGE + (chart->title.len ? 2 * LINE : 0);
    figure->bottom = 2 * TICK + (figure->turned           ? pixels_of(label_cells)
                                 : *figure->x.ticks->date ? 2 * LINE
                                                          : LINE);
}

void draw_svg(const struct chart *chart, struct buf *out)
{
    struct figure figure = { chart, out, .area = layout_area(chart) };

    lay_out(&figure);

    double right = figure.left + figure.area.width + EDGE;
    double overhang = pixels_of(scale_label_cells(figure.sideways ? &figure.y : &figure.x)) / 2;
    double width = right + fmax(legend_width(chart), overhang);
    double height = figure.top + EDGE +
                    fmax(figure.area.height + figure.bottom + (chart->remark.len ? 2 : 1) * LINE,
                         LINE * (double)chart->series_count);

    buf_printf(out,
               "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" "
               "viewBox=\"0 0 %.0f %.0f\" "
               "font-family=\"sans-serif\" font-size=\"12\" fill=\"#222\">\n<rect width=\"100%%\" "
               "height=\"100%%\" fill=\"#fff\"/>\n",
               width, height, width, height);
    add_axes(&figure);
    for (size_t i = 0; i < chart->series_count; i++)
        add_series(&figure, i);
    add_legend(&figure, right);
    add_names(&figure);
    buf_add_text(out, "</svg>\n");
}
