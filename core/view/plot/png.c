/* A chart as PNG. gnuplot draws it, with the scales, bars and colours of the other pictures. */
#include "base/os/process.h"
#include "view/plot/draw.h"
#include "view/plot/layout.h"

enum { ZOOM = 2, MARGIN_ACROSS = 120, MARGIN_UP = 100, Y_TICKS = 8 };

/* gnuplot is given shares of each scale, so it needs to know nothing of times or logarithms. */
struct script {
    struct buf text;
    const struct chart *chart;
    bool sideways;
    struct scale x, y;
};

/* Every byte is written as an octal escape, so that gnuplot never parses the user's text. */
static void add_bytes(struct script *script, struct str text, bool is_format)
{
    for (size_t i = 0; i < text.len; i++)
        for (int n = is_format && text.bytes[i] == '%' ? 2 : 1; n; n--)
            buf_printf(&script->text, "\\%03o", (unsigned char)text.bytes[i]);
}

/* Append a string of one line or two. */
static void add_string(struct script *script, const char *before, struct str first,
                       struct str second, bool is_format)
{
    buf_printf(&script->text, "%s \"", before);
    add_bytes(script, first, is_format);
    buf_add_text(&script->text, second.len ? "\\n" : "");
    add_bytes(script, second, is_format);
    buf_add_byte(&script->text, '"');
}

static void add_ticks(struct script *script, char axis, const struct scale *scale, size_t labels)
{
    buf_printf(&script->text, "\nset %ctics (", axis);
    for (size_t i = 0; i < scale->count; i++) {
        add_string(script, i ? "," : "", str_of(scale->ticks[i].label),
                   str_of(scale->ticks[i].date), true);
        buf_printf(&script->text, " %g", scale_share(scale, scale->ticks[i].at));
    }
    for (size_t i = 0; i < labels; i++) {
        add_string(script, i ? "," : "", script->chart->labels[i], STR(""), true);
        buf_printf(&script->text, " %g", scale_share(scale, (double)i));
    }
    buf_add_byte(&script->text, ')');
}

static void add_frame(struct script *script, struct area area)
{
    const struct chart *chart = script->chart;
    bool sideways = script->sideways, turned = !sideways && !layout_labels_fit(chart);
    double labels = (double)layout_label_cells(chart) * CHARACTER_PIXELS;

    buf_printf(&script->text,
               "set encoding utf8\n"
               "set terminal pngcairo noenhanced background '#ffffff' size %.0f,%.0f font "
               "'sans,16' linewidth 2\n"
               "set grid %ctics linetype 1 linecolor '#e2e2e2'\n"
               "set border 3 linecolor '#888888'\n"
               "set tics out nomirror textcolor '#222222'\n"
               "set style fill transparent solid 0.85 noborder\n"
               "set xrange [0:1]\nset yrange [%s]\n%s",
               ZOOM * (area.width + MARGIN_ACROSS + (sideways ? labels : 0)),
               ZOOM * (area.height + MARGIN_UP + (turned ? labels : 0)), sideways ? 'x' : 'y',
               sideways ? "1:0" : "0:1",
               chart->series->name.len ? "set key outside right top Left reverse"
                                       : "unset key\nset rmargin 6");
    add_ticks(script, sideways ? 'y' : 'x', &script->x, chart->label_count);
    add_ticks(script, sideways ? 'x' : 'y', &script->y, 0);
    buf_add_text(&script->text, turned ? "\nset xtics rotate by 90 right" : "");
    add_string(script, "\nset title", chart->title, STR(""), false);
    add_string(script, "\nset xlabel", sideways ? chart->y_name : chart->x_name, chart->remark,
               false);
    add_string(script, "\nset ylabel", sideways ? chart->x_name : chart->y_name, STR(""), false);
}

static void add_points(struct script *script, size_t index)
{
    const struct chart *chart = script->chart;
    const struct series *series = &chart->series[index];

    for (size_t i = 0; i < series->count; i++) {
        struct point point = series->points[i];
        struct bar bar = chart_has_bars(chart)
                             ? layout_bar(chart, index, i, layout_fill(chart))
                             : (struct bar){ { point.x, point.x }, point.y, point.y };

        buf_printf(&script->text, "%g %g %g %g\n", scale_share(&script->x, bar.x.least),
                   scale_share(&script->x, bar.x.most), scale_share(&script->y, bar.from),
                   scale_share(&script->y, bar.to));
    }
    buf_add_text(&script->text, "e\n");
}

static const char *style_of(const struct script *script, const struct series *series)
{
    if (chart_has_bars(script->chart))
        return script->sideways ? "3:1:3:4:1:2 with boxxyerror" : "1:3:1:2:3:4 with boxxyerror";
    if (script->chart->kind == CHART_LINE && series->count > 1)
        return "1:3 with lines linewidth 1.5";
    return "1:3 with points pointtype 7";
}

static void add_plot(struct script *script)
{
    const struct chart *chart = script->chart;

    for (size_t i = 0; i < chart->series_count; i++) {
        buf_printf(&script->text, "%s '-' using %s linecolor '#%06x'", i ? "," : "\nplot",
                   style_of(script, &chart->series[i]), series_rgb(i));
        add_string(script, " title", chart->series[i].name, STR(""), false);
    }
    buf_add_byte(&script->text, '\n');
    for (size_t i = 0; i < chart->series_count; i++)
        add_points(script, i);
}

/* gnuplot warns of fonts that it has replaced, which harms nobody. */
static bool is_warning(UNUSED void *arg, struct str line)
{
    return !str_trim(line).len || memmem(line.bytes, line.len, "arning", strlen("arning"));
}

bool draw_png(struct context *context, const struct chart *chart, struct buf *out,
              struct error *err)
{
    static const char *const argv[] = { "gnuplot", "--default-settings", "/dev/stdin", NULL };
    const struct command command = { argv, .package = "gnuplot-nox", .heard = is_warning };
    struct script script = { .chart = chart, .sideways = layout_is_sideways(chart) };
    struct area area = layout_area(chart);
    size_t cells = (size_t)area.width / (CHARACTER_PIXELS + 1);

    scale_of_x(&script.x, chart, cells);
    if (script.sideways)
        scale_of_sideways_y(&script.y, chart, cells);
    else
        scale_of_y(&script.y, chart, Y_TICKS);
    add_frame(&script, area);
    add_plot(&script);

    bool ok = script.text.failed ? error_memory(err)
                                 : process_run(context, &command, buf_str(&script.text), out, err);

    buf_release(&script.text);
    return ok;
}
