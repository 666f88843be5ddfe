/*
 * A chart as Vega-Lite 5, which a notebook draws with tooltips and zoom.
 *
 * Vega-Lite reads field names as paths, and pastes titles and labels into the expressions that it
 * generates. So the fields here have fixed names, labels and series are numbers, and the user's
 * text stands only in plain titles and in the values of parameters, where fixed expressions look it
 * up. Colours other than those of the series are left to the notebook's theme.
 */
#include "format/json/json.h"
#include "view/plot/draw.h"
#include "view/plot/layout.h"

#include <math.h>

enum { SVG_POINTS_MAX = 3000 };

/* Append JSON, which is written with ` for each ". */
static void add(struct buf *out, const char *json)
{
    for (; *json; json++)
        buf_add_byte(out, *json == '`' ? '"' : *json);
}

static void add_string(struct buf *out, const char *before, struct str text)
{
    add(out, before);
    json_print_string(out, text);
}

/* It has the fewest digits, from 15, that read back as the same number. */
static void add_number(struct buf *out, const char *before, double value)
{
    char text[NUMBER_TEXT_MAX + PADDING];
    struct str brief = str_between(text, print_real(text, value));

    add(out, before);
    if (number_real(number_read(brief)) == value)
        buf_add_str(out, brief);
    else
        buf_printf(out, "%.17g", value);
}

static void add_x(const struct chart *chart, struct buf *out, const char *before, double x)
{
    add_number(out, before, chart->axis == AXIS_TIMES ? round(x * 1000) : x);
}

/* A bar has its value y, and its edges: l and r along x, and from b to t. */
static void add_data(const struct chart *chart, double foot, struct buf *out)
{
    add(out, ",`data`:{`values`:[");
    for (size_t series = 0; series < chart->series_count; series++)
        for (size_t i = 0; i < chart->series[series].count; i++) {
            struct point point = chart->series[series].points[i];

            add_x(chart, out, series || i ? ",{`x`:" : "{`x`:", point.x);
            add_number(out, ",`y`:", point.y);
            add_number(out, ",`s`:", (double)series);
            if (chart->kind == CHART_HIST) {
                struct bar bar = layout_bar(chart, series, i, layout_fill(chart));

                add_x(chart, out, ",`l`:", bar.x.least);
                add_x(chart, out, ",`r`:", bar.x.most);
            }
            if (chart_has_bars(chart)) {
                struct bar bar = layout_bar(chart, series, i, 1);

                add_number(out, ",`b`:", chart->logarithmic ? foot : bar.from);
                add_number(out, ",`t`:", bar.to);
            }
            add(out, "}");
        }
    add(out, "]}");
}

static void add_parameters(const struct chart *chart, struct buf *out)
{
    add_string(out, ",`params`:[{`name`:`x_name`,`value`:", chart->x_name);
    add_string(out, "},{`name`:`y_name`,`value`:", chart->y_name);
    add_x(chart, out, "},{`name`:`half_bin`,`value`:", chart->pitch / 2);
    add(out, "},{`name`:`labels`,`value`:[");
    for (size_t i = 0; i < chart->label_count; i++)
        add_string(out, i ? "," : "", chart->labels[i]);
    add(out, "]},{`name`:`names`,`value`:[");
    for (size_t i = 0; i < chart->series_count; i++)
        add_string(out, i ? "," : "", chart->series[i].name);
    add(out, "]}]");
}

static void add_x_as_text(const struct chart *chart, const char *x, struct buf *out)
{
    if (chart->axis == AXIS_LABELS)
        buf_printf(out, "labels[%s]", x);
    else if (chart->axis == AXIS_TIMES)
        buf_printf(
            out, "replace(utcFormat(%s, '%%Y-%%m-%%d %%H:%%M:%%S.%%L'), /( 00:00:00)?[.]000$/, '')",
            x);
    else
        buf_printf(out, "format(%s, '.15~g')", x);
}

/* The tooltip is one string. In an object, a column named `image` would load its value as a URL. */
static void add_tooltip(const struct chart *chart, struct buf *out)
{
    add(out, ",`transform`:[{`as`:`tip`,`calculate`:`");
    add(out, chart->series->name.len ? "names[datum.s] + ' · ' + " : "");
    add(out, "x_name + ': ' + ");
    if (chart->kind == CHART_HIST) {
        add_x_as_text(chart, "datum.x - half_bin", out);
        add(out, " + ' to ' + ");
    }
    add_x_as_text(chart, chart->kind == CHART_HIST ? "datum.x + half_bin" : "datum.x", out);
    add(out,
        " + ' · ' + y_name + ': ' + format(datum.y, abs(datum.y) < 1e4 ? '.6~g' : ',.2~f')`}]");
}

static void add_counting(struct buf *out, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buf_printf(out, "%s%zu", i ? "," : "", i);
}

static void add_label_channel(const struct chart *chart, struct buf *out)
{
    bool sideways = layout_is_sideways(chart);

    add(out, sideways ? "`y`" : "`x`");
    add_string(out, ":{`field`:`x`,`type`:`ordinal`,`title`:", chart->x_name);
    add(out, ",`axis`:{`labelExpr`:`labels[datum.value]`,`labelLimit`:0,`labelOverlap`:false,`"
             "maxExtent`:400");
    add_number(out, ",`labelAngle`:", sideways || layout_labels_fit(chart) ? 0 : -90);
    add(out, chart->kind == CHART_BAR ? "},`scale`:{`paddingInner`:0.2,`domain`:["
                                      : "},`scale`:{`domain`:[");
    add_counting(out, chart->label_count);
    add(out, "]}}");
    if (chart->lanes > 1)
        add(out, sideways ? ",`yOffset`:{`field`:`s`}" : ",`xOffset`:{`field`:`s`}");
}

static void add_x_channel(const struct chart *chart, struct buf *out)
{
    struct scale scale;

    scale_of_x(&scale, chart, SIZE_MAX);
    add(out,
        chart->kind == CHART_HIST ? "`x2`:{`field`:`r`},`x`:{`field`:`l`" : "`x`:{`field`:`x`");
    add_string(out, ",`title`:", chart->x_name);
    if (chart->axis == AXIS_TIMES) {
        add(out, ",`type`:`temporal`,`axis`:{`tickCount`:7,`grid`:false,`labelSeparation`:8,`"
                 "format`:{`year`:`%Y`"
                 ",`quarter`:`%Y-%m`,`month`:`%Y-%m`,"
                 "`week`:`%Y-%m-%d`,`date`:`%Y-%m-%d`,`hours`:`%H:%M`,`minutes`:`%H:%M`,`seconds`:`"
                 "%H:%M:%S`,`milliseconds`:`%H:%M:%S.%L`}},`scale`:{`type`:`utc`,");
    } else {
        add(out, ",`type`:`quantitative`,`axis`:{`grid`:false,`labelSeparation`:8");
        add(out, chart->whole_x ? ",`tickMinStep`:1" : "");
        add(out, chart->whole_x && chart->x.least > -1e4 && chart->x.most < 1e4
                     ? ",`format`:`~f`"
                     : ""); /* a year has no comma */
        add(out, "},`scale`:{");
    }
    add_x(chart, out, "`nice`:false,`domain`:[", scale.range.least);
    add_x(chart, out, ",", scale.range.most);
    add(out, "]}}");
}

static void add_y_channel(const struct chart *chart, const struct scale *scale, struct buf *out)
{
    const char *channel = layout_is_sideways(chart) ? "x" : "y";

    if (chart_has_bars(chart))
        buf_printf(out, ",\"%s2\":{\"field\":\"b\"}", channel);
    buf_printf(out, ",\"%s\":{\"field\":\"%s\"", channel, chart_has_bars(chart) ? "t" : "y");
    add_string(out, ",`type`:`quantitative`,`title`:", chart->y_name);
    add_number(out, ",`axis`:{`tickCount`:", (double)scale->count - 1);
    add(out, layout_is_sideways(chart) ? ",`orient`:`top`}" : "}"); /* it may be very tall */
    add(out, chart->logarithmic ? ",`scale`:{`type`:`log`," : ",`scale`:{");
    add_number(out, "`nice`:false,`domain`:[", scale->range.least);
    add_number(out, ",", scale->range.most);
    add(out, "]}}");
}

static void add_colour_channel(const struct chart *chart, struct buf *out)
{
    add(out, ",`color`:{`field`:`s`,`type`:`nominal`,`legend`:");
    add(out,
        chart->series->name.len
            ? "{`title`:null,`labelExpr`:`names[datum.value]`,`labelLimit`:300,`symbolOpacity`:1}"
            : "null");
    add(out, ",`scale`:{`domain`:[");
    add_counting(out, chart->series_count);
    add(out, "],`range`:[");
    for (size_t i = 0; i < chart->series_count; i++)
        buf_printf(out, "%s\"#%06x\"", i ? "," : "", series_rgb(i));
    add(out, "]}}");
}

/* The wheel zooms and a drag pans. A click in the legend fades the other series. */
static void add_selections(const struct chart *chart, struct buf *out)
{
    add(out,
        ",`params`:[{`name`:`chosen`,`select`:{`type`:`point`,`fields`:[`s`]},`bind`:`legend`},"
        "{`name`:`zoom`,`bind`:`scales`,`select`:{`type`:`interval`,`encodings`:[");
    add(out, chart->axis != AXIS_LABELS ? "`x`,`y`" : layout_is_sideways(chart) ? "`x`" : "`y`");
    add(out,
        "]}}],`encoding`:{`opacity`:{`condition`:{`param`:`chosen`,`value`:0.9},`value`:0.12}}");
}

static void add_layers(const struct chart *chart, struct buf *out)
{
    static const char *const marks[] = { [CHART_BAR] = "`bar`",
                                         [CHART_HIST] = "`rect`",
                                         [CHART_LINE] =
                                             "`line`,`strokeWidth`:1.6,`strokeJoin`:`round`",
                                         [CHART_SCATTER] = "`circle`,`size`:30" };

    add(out, ",`layer`:[{`mark`:{`aria`:false,`clip`:true,`type`:");
    add(out, marks[chart->kind]);
    add(out, "}");
    add_selections(chart, out);
    /* A line has one tooltip for all its length, so unseen dots give those of its points. */
    if (chart->kind == CHART_LINE) {
        add(out, "},{`mark`:{`aria`:false,`clip`:true,`type`:`circle`,`size`:60},`encoding`:{`"
                 "opacity`:{`value`:0,`condition`:{`value`:1,`test`:`indexof([");
        for (size_t i = 0; i < chart->series_count; i++)
            if (chart->series[i].count == 1) /* which no line would show */
                buf_printf(out, "%zu,", i);
        add(out, "-1], datum.s) >= 0`}}}");
    }
    add(out, "}]");
}

static size_t count_points(const struct chart *chart)
{
    size_t count = 0;

    for (size_t i = 0; i < chart->series_count; i++)
        count += chart->series[i].count;
    return count;
}

void draw_vega_lite(const struct chart *chart, struct buf *out)
{
    struct area area = layout_area(chart);
    struct scale y;

    scale_of_y(&y, chart, TICKS_MAX);
    add(out, "{`$schema`:`https://vega.github.io/schema/vega-lite/v5.json`");
    add_number(out, ",`width`:", area.width);
    add_number(out, ",`height`:", area.height);
    if (chart->title.len || chart->remark.len) {
        add_string(out, ",`title`:{`text`:", chart->title);
        add_string(out, ",`subtitle`:", chart->remark);
        add(out, "}");
    }
    add(out, ",`config`:{`axis`:{`labelFontSize`:11,`titleFontSize`:12,`gridOpacity`:0.5},`legend`:"
             "{`labelFontSize`:11}}");
    /* SVG is sharp and its text can be selected, but a canvas is quicker for many dots. */
    add(out, count_points(chart) > SVG_POINTS_MAX
                 ? ",`usermeta`:{`embedOptions`:{`renderer`:`canvas`}}"
                 : ",`usermeta`:{`embedOptions`:{`renderer`:`svg`}}");
    add_parameters(chart, out);
    add_tooltip(chart, out);
    add(out, ",`encoding`:{`tooltip`:{`field`:`tip`},");
    (chart->axis == AXIS_LABELS ? add_label_channel : add_x_channel)(chart, out);
    add_y_channel(chart, &y, out);
    add_colour_channel(chart, out);
    add(out, "}");
    add_layers(chart, out);
    add_data(chart, y.range.least, out);
    add(out, "}");
}
