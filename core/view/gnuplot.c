#include "view/gnuplot.h"

#include "base/os/process.h"

#include <float.h>
#include <math.h>

enum { TEXT_ROWS = 22, SIDEWAYS_MARGIN_ROWS = 8, AXIS_COLUMNS = 12 };
enum { DAY = 86400, UPRIGHT_LABEL_BYTES = 80 };
enum { TICK_DIGITS = 10, BRIEF_SECONDS = 10 };

struct extent {
    double least, most;
};

/* These colours can be told apart with any common kind of colour blindness. */
static const char *const colours[] = { "#0072b2", "#e69f00", "#009e73", "#cc79a7",
                                       "#56b4e9", "#d55e00", "#555555", "#b8a800" };

struct script {
    struct buf text;
    const struct chart *chart;
    struct picture picture;
    bool in_text;
    bool sideways; /* bars lie one to a row of text, as their labels would not fit side by side */
};

/* Every byte is written as an octal escape, so that gnuplot never parses the user's text. */
static void add_bytes(struct script *script, struct str text, bool is_format)
{
    for (; text.len; text = str_after(text, 1)) {
        for (int n = is_format && text.bytes[0] == '%' ? 2 : 1; n; n--)
            buf_printf(&script->text, "\\%03o", (unsigned char)text.bytes[0]);
        /* gnuplot escapes each & in an SVG, except one that looks like the start of an entity. */
        if (script->picture.format == PICTURE_SVG && str_starts_with(text, STR("&#x")))
            buf_add_text(&script->text, "#x26;");
    }
}

static void add_string(struct script *script, const char *before, struct str text,
                       const char *after)
{
    buf_printf(&script->text, "%s \"", before);
    add_bytes(script, text, false);
    buf_printf(&script->text, "\"%s", after);
}

static size_t label_bytes(const struct chart *chart)
{
    size_t longest = 0;

    for (size_t i = 0; i < chart->label_count; i++)
        longest = max_size(longest, chart->labels[i].len);
    return (longest + 1) * chart->label_count;
}

static void add_terminal(struct script *script)
{
    const struct chart *chart = script->chart;
    struct buf *text = &script->text;
    size_t rows = script->sideways ? chart->label_count * chart->series_count + SIDEWAYS_MARGIN_ROWS
                                   : TEXT_ROWS;

    buf_add_text(text, "set encoding utf8\n");
    if (script->in_text) {
        buf_printf(text, "set terminal dumb nofeed noenhanced size %u,%zu\n",
                   script->picture.columns, rows);
        buf_add_text(text, "set tics scale 0\nset style fill solid\n");
        return;
    }
    buf_printf(text, "set terminal %s noenhanced background '#ffffff'\n",
               script->picture.format == PICTURE_SVG
                   ? "svg size 760,440 font 'sans-serif,12'"
                   : "pngcairo size 1520,880 font 'sans,18' linewidth 2");
    buf_add_text(text, "set grid ytics linetype 1 linecolor '#e2e2e2'\n"
                       "set border 3 linecolor '#555555'\n"
                       "set tics out nomirror\n"
                       "set style fill transparent solid 0.85 noborder\n");
}

static void add_label_axis(struct script *script)
{
    const struct chart *chart = script->chart;
    struct buf *text = &script->text;
    size_t step = script->sideways ? chart->series_count : 1;

    if (script->sideways)
        buf_printf(text, "set yrange [%zu:-1]\nset ytics (", chart->label_count * step);
    else
        buf_printf(text, "set xrange [-0.6:%zu.6]\nset xtics (", chart->label_count - 1);
    for (size_t i = 0; i < chart->label_count; i++) {
        buf_add_text(text, i ? ", \"" : "\"");
        add_bytes(script, chart->labels[i], true);
        buf_printf(text, "\" %zu", i * step);
    }
    buf_add_text(text, ")\n");
    if (!script->in_text && label_bytes(chart) > UPRIGHT_LABEL_BYTES)
        buf_add_text(text, "set xtics rotate by 45 right\n");
}

static double magnitude_of(struct extent range)
{
    return fmax(fabs(range.least), fabs(range.most));
}

/* Whether the range is so narrow for its magnitude that the usual digits would not tell ticks
 * apart. */
static bool is_narrow(struct extent range)
{
    return range.most > range.least &&
           range.most - range.least < magnitude_of(range) * pow(10, 3 - TICK_DIGITS);
}

/* Set a range with a few ticks, a power of ten apart that a double can resolve. Gives that power.
 */
static int add_fine_ticks(struct script *script, char axis, struct extent range)
{
    double finest = 2 * DBL_EPSILON * magnitude_of(range);
    int power = (int)ceil(log10(fmax((range.most - range.least) / 3, finest)));
    double step = pow(10, power), first = floor(range.least / step) * step;

    buf_printf(&script->text, "set %crange [%.17g:%.17g]\nset %ctics %.17g\n", axis, first,
               fmax(ceil(range.most / step) * step, first + step), axis, step);
    return power;
}

static void add_number_axis(struct script *script, char axis, struct extent range)
{
    int digits = TICK_DIGITS;

    if (is_narrow(range))
        digits = (int)floor(log10(magnitude_of(range))) + 1 - add_fine_ticks(script, axis, range);
    buf_printf(&script->text, "set format %c '%%.%dg'\n", axis, digits);
}

static void add_time_axis(struct script *script, struct extent range)
{
    double span = range.most - range.least;
    const char *format = span > 6 * DAY ? "%Y-%m-%d"
                         : span > 600   ? "%Y-%m-%d\\n%H:%M"
                                        : "%Y-%m-%d\\n%H:%M:%S";
    int power = span < BRIEF_SECONDS ? add_fine_ticks(script, 'x', range) : 0;

    if (power < 0)
        buf_printf(&script->text, "set xtics time format \"%%Y-%%m-%%d\\n%%H:%%M:%%.%dS\"\n",
                   -power);
    else
        buf_printf(&script->text, "set xtics time format \"%s\"\n", format);
    buf_add_text(&script->text, "unset mxtics\n");
    if (!script->in_text)
        buf_add_text(&script->text, "set xtics font ',' . (GPVAL_TERM eq 'svg' ? '10' : '15')\n");
    else if (span >= BRIEF_SECONDS) /* its own choice of dates would run them together */
        buf_printf(&script->text, "set xtics %.0f\n",
                   span > 6 * DAY ? DAY * (double)(long)(span / DAY / 4 + 1) : span / 4 + 1);
}

/* A lone x gets room on both sides, as gnuplot refuses an empty range. */
static void add_x_axis(struct script *script)
{
    const struct chart *chart = script->chart;
    double spare = chart->x_most > chart->x_least ? 0
                   : chart->axis == AXIS_TIMES    ? 1
                                                  : fmax(1, fabs(chart->x_least) / 100);
    struct extent range = { chart->x_least - spare, chart->x_most + spare };

    buf_printf(&script->text, "set xrange [%.17g:%.17g]\n", range.least, range.most);
    if (chart->axis == AXIS_TIMES)
        add_time_axis(script, range);
    else
        add_number_axis(script, 'x', range);
}

static struct extent y_range(const struct chart *chart)
{
    struct extent range = { INFINITY, -INFINITY };

    for (const struct series *series = chart->series; series < chart->series + chart->series_count;
         series++)
        for (size_t i = 0; i < series->count; i++) {
            range.least = fmin(range.least, series->points[i].y);
            range.most = fmax(range.most, series->points[i].y);
        }
    return range;
}

static void add_axes(struct script *script)
{
    const struct chart *chart = script->chart;
    bool from_zero = chart->kind == CHART_BAR || chart->kind == CHART_HIST;
    char values = script->sideways ? 'x' : 'y';

    if (chart->axis == AXIS_LABELS)
        add_label_axis(script);
    else
        add_x_axis(script);
    add_number_axis(script, values,
                    chart->logarithmic || from_zero ? (struct extent){ 0 } : y_range(chart));
    if (chart->logarithmic)
        buf_add_text(&script->text, "set logscale y\n");
    else if (from_zero)
        buf_printf(&script->text, "set %crange [*<0:0<*]\n", values);
}

static void add_titles(struct script *script)
{
    const struct chart *chart = script->chart;
    struct buf *text = &script->text;

    add_string(script, "set title", chart->title, "\n");
    buf_add_text(text, "set xlabel \"");
    add_bytes(script, script->sideways ? chart->y_name : chart->x_name, false);
    buf_add_text(text, chart->remark.len ? "\\n" : "");
    add_bytes(script, chart->remark, false);
    buf_add_text(text, "\"\n");
    if (script->sideways)
        add_string(script, "set tmargin 2\nset bmargin 4\nset label", chart->x_name,
                   " at screen 0, graph 1\n");
    else if (script->in_text) /* where a label cannot stand upright */
        add_string(script, "set tmargin 2\nset label", chart->y_name,
                   " at screen 0, character 20\n");
    else
        add_string(script, "set ylabel", chart->y_name, "\n");
    buf_add_text(text, chart->series_count > 1 ? "set key outside right top Left reverse\n"
                                               : "unset key\nset rmargin 6\n");
}

/* Bars of several series stand side by side. */
static void add_points(struct script *script, size_t index)
{
    const struct chart *chart = script->chart;
    const struct series *series = &chart->series[index];
    bool bars = chart->kind == CHART_BAR || chart->kind == CHART_HIST;
    double count = (double)chart->series_count, width = chart->bar_width / count;
    double shift = bars ? width * ((double)index - (count - 1) / 2) : 0;

    for (size_t i = 0; i < series->count; i++) {
        struct point point = series->points[i];

        buf_printf(&script->text, "%.17g %.17g %.17g\n",
                   script->sideways ? point.x * count + (double)index : point.x + shift, point.y,
                   width);
    }
    buf_add_text(&script->text, "e\n");
}

static const char *style_of(const struct script *script, const struct series *series)
{
    if (script->sideways)
        return "(0):1:(0):2:1:1 with boxxyerror";
    if (script->chart->kind == CHART_LINE)
        return series->count > 1 ? "1:2 with lines linewidth 1.5" : "1:2 with points pointtype 7";
    if (script->chart->kind == CHART_SCATTER)
        return script->in_text ? "1:2 with points" : "1:2 with points pointtype 7 pointsize 0.5";
    return "1:2:3 with boxes";
}

static void add_plot(struct script *script)
{
    const struct chart *chart = script->chart;

    for (size_t i = 0; i < chart->series_count; i++) {
        buf_printf(&script->text, "%s '-' using %s", i ? "," : "plot",
                   style_of(script, &chart->series[i]));
        if (!script->in_text)
            buf_printf(&script->text, " linecolor '%s'", colours[i % COUNT_OF(colours)]);
        add_string(script, " title", chart->series[i].name, "");
    }
    buf_add_byte(&script->text, '\n');
    for (size_t i = 0; i < chart->series_count; i++)
        add_points(script, i);
}

/*
 * gnuplot warns of ranges that it has widened and fonts that it has replaced, which harms nobody.
 */
static bool is_warning(UNUSED void *arg, struct str line)
{
    return !str_trim(line).len || memmem(line.bytes, line.len, "arning", strlen("arning"));
}

/* gnuplot's text starts with a form feed, and is padded to a rectangle with no last newline. */
static void trim_lines(struct buf *out, size_t start)
{
    size_t len = start;

    buf_add_byte(out, '\n');
    for (size_t at = start; at < out->len; at++) {
        char c = out->bytes[at];

        while (c == '\n' && len > start && out->bytes[len - 1] == ' ')
            len--;
        if (c != '\f' && (c != '\n' || (len > start && out->bytes[len - 1] != '\n')))
            out->bytes[len++] = c;
    }
    out->len = len;
}

bool gnuplot_draw(struct context *context, const struct chart *chart, struct picture picture,
                  struct buf *out, struct error *err)
{
    static const char *const argv[] = { "gnuplot", "--default-settings", "/dev/stdin", NULL };
    const struct command command = { argv, .package = "gnuplot-nox", .heard = is_warning };
    struct script script = { .chart = chart,
                             .picture = picture,
                             .in_text = picture.format == PICTURE_TEXT };
    size_t start = out->len;

    script.sideways = script.in_text && chart->kind == CHART_BAR && !chart->logarithmic &&
                      label_bytes(chart) + AXIS_COLUMNS > picture.columns;
    add_terminal(&script);
    add_axes(&script);
    add_titles(&script);
    add_plot(&script);

    bool ok = script.text.failed ? error_memory(err)
                                 : process_run(context, &command, buf_str(&script.text), out, err);

    if (script.in_text)
        trim_lines(out, start);
    buf_release(&script.text);
    return ok;
}
