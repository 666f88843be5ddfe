/* One pass over the rows finds the series, labels and ranges; a second keeps the points. */
#include "view/chart.h"

#include "view/text.h"

#include <math.h>
#include <stdlib.h>

enum {
    SERIES_MAX = 24,
    LABELS_MAX = 100,
    LABEL_CELLS = 24,
    TITLE_CELLS = 100,
    POINTS_UNTHINNED = 5000,
    LINE_STRIPS = 700, /* about one to a pixel; each keeps its two extremes */
    SCATTER_ACROSS = 140,
    SCATTER_UP = 80, /* cells about a dot wide; each keeps one point */
    BINS_MAX = 50,
};

struct names {
    struct str *items;
    size_t count;
};

struct builder {
    struct chart *chart;
    const struct chart_input *input;
    struct arena *arena;
    struct error *error;
    struct names groups, labels;
    double y_least, y_most;
    bool whole_numbers;
    uint64_t points, unshown, unlabelled;
    size_t slots; /* of each series: bars, strips or cells. 0 if every point is kept */
};

typedef void point_visitor(struct builder *builder, struct series *series, struct point point);

/* Give the index of a name, which is added if there is room; else give `most`. */
static bool number_name(struct builder *builder, struct names *names, size_t most,
                        struct value value, size_t *number)
{
    struct number_text room;
    struct str name = value_text(value, &room);

    for (*number = 0; *number < names->count; ++*number)
        if (str_equal(names->items[*number], name))
            return true;
    if (names->count == most)
        return true;
    names->items[names->count] = arena_str(builder->arena, name);
    return names->items[names->count++].bytes || error_memory(builder->error);
}

static bool place_on_axis(struct builder *builder, struct value x, double *place)
{
    size_t label;

    if (builder->chart->axis != AXIS_LABELS) {
        *place = builder->chart->axis == AXIS_TIMES ? (double)x.integer / 1000 : x.real;
        return true;
    }
    if (!number_name(builder, &builder->labels, LABELS_MAX, x, &label))
        return false;
    *place = (double)label;
    return true;
}

static size_t series_per_group(const struct builder *builder)
{
    return max_size(builder->input->y_count, 1);
}

static bool visit_row(struct builder *builder, const struct batch *batch, size_t row,
                      point_visitor *visit)
{
    struct chart *chart = builder->chart;
    size_t each = series_per_group(builder), group;
    struct value x = batch->columns[CHART_X].values[row];
    struct point point;

    if (value_is_nil(x) && chart->kind != CHART_BAR)
        return true;
    if (!place_on_axis(builder, x, &point.x) ||
        !number_name(builder, &builder->groups, SERIES_MAX / each,
                     batch->columns[CHART_BY].values[row], &group))
        return false;
    if (group == SERIES_MAX / each)
        return error_failed(builder->error, "past the limit of %d series in a plot", SERIES_MAX);
    if (chart->axis == AXIS_LABELS && point.x == LABELS_MAX) {
        builder->unlabelled++;
        return true;
    }
    for (size_t i = 0; i < each; i++) {
        struct value y =
            builder->input->y_count ? batch->columns[CHART_FIRST_Y + i].values[row] : value_real(1);

        if (value_is_nil(y))
            continue;
        point.y = y.real;
        if (isfinite(point.x) && isfinite(point.y) && (point.y > 0 || !chart->logarithmic))
            visit(builder, &chart->series[group * each + i], point);
        else
            builder->unshown++;
    }
    return true;
}

static bool visit_all(struct builder *builder, struct context *context, point_visitor *visit)
{
    size_t batches = spool_seal(builder->input->rows);
    struct arena scratch = { 0 };
    bool ok = true;

    builder->unshown = builder->unlabelled = 0;
    for (size_t nth = 0; ok && nth < batches; nth++) {
        struct batch batch = { &scratch, context->simd };

        arena_reset(&scratch);
        ok = context_check(context, builder->error) &&
             spool_read(builder->input->rows, nth, &batch, builder->error);
        for (size_t column = 0; ok && column < CHART_FIRST_Y + builder->input->y_count; column++)
            ok = batch_column(&batch, column) || error_memory(builder->error);
        for (size_t row = 0; ok && row < batch.count; row++)
            ok = visit_row(builder, &batch, row, visit);
    }
    arena_release(&scratch);
    return ok;
}

static void measure(struct builder *builder, struct series *series, struct point point)
{
    struct chart *chart = builder->chart;

    chart->x_least = fmin(chart->x_least, point.x);
    chart->x_most = fmax(chart->x_most, point.x);
    builder->y_least = fmin(builder->y_least, point.y);
    builder->y_most = fmax(builder->y_most, point.y);
    builder->whole_numbers &= point.x == floor(point.x);
    builder->points++;
    series->count++;
}

static size_t slot_of(double value, double least, double most, size_t slots)
{
    double share = (value / 2 - least / 2) / (most / 2 - least / 2); /* halves cannot overflow */

    return share > 0 ? min_size((size_t)(share * (double)slots + 1e-9), slots - 1) : 0;
}

static void keep_every(UNUSED struct builder *builder, struct series *series, struct point point)
{
    series->points[series->count++] = point;
}

static void keep_sums(struct builder *builder, struct series *series, struct point point)
{
    const struct chart *chart = builder->chart;
    size_t slot = chart->axis == AXIS_LABELS
                      ? (size_t)point.x
                      : slot_of(point.x, chart->x_least, chart->x_most, builder->slots);
    struct point *bar = &series->points[slot];

    bar->x = chart->axis == AXIS_LABELS
                 ? point.x
                 : chart->x_least + ((double)slot + 0.5) * (chart->x_most - chart->x_least) /
                                        (double)builder->slots;
    bar->y += point.y;
}

static void keep_extremes(struct builder *builder, struct series *series, struct point point)
{
    struct point *pair = series->points + 2 * slot_of(point.x, builder->chart->x_least,
                                                      builder->chart->x_most, LINE_STRIPS);

    if (isnan(pair[0].x) || point.y < pair[0].y)
        pair[0] = point;
    if (isnan(pair[1].x) || point.y > pair[1].y)
        pair[1] = point;
}

static void keep_firsts(struct builder *builder, struct series *series, struct point point)
{
    const struct chart *chart = builder->chart;
    size_t up = chart->logarithmic
                    ? slot_of(log(point.y), log(builder->y_least), log(builder->y_most), SCATTER_UP)
                    : slot_of(point.y, builder->y_least, builder->y_most, SCATTER_UP);
    struct point *cell =
        &series->points[up * SCATTER_ACROSS +
                        slot_of(point.x, chart->x_least, chart->x_most, SCATTER_ACROSS)];

    if (isnan(cell->x))
        *cell = point;
}

/* Bins are 1, 2 or 5 times a power of ten wide, and start at a multiple of that. */
static void choose_bins(struct builder *builder)
{
    struct chart *chart = builder->chart;
    double unit =
        chart->axis == AXIS_TIMES && chart->x_most - chart->x_least > 10 * 86400 ? 86400 : 1;
    double bins = fmin(BINS_MAX, 2 * ceil(sqrt((double)builder->points)));
    double least = fmax((chart->x_most / bins - chart->x_least / bins) / unit,
                        builder->whole_numbers ? 1 : 1e-9);
    double power = pow(10, floor(log10(least))), lead = least / power;
    double width = unit * power * (lead <= 1 ? 1 : lead <= 2 ? 2 : lead <= 5 ? 5 : 10);
    double first = floor(chart->x_least / width);

    builder->slots = (size_t)fmin(floor(chart->x_most / width) - first + 1, BINS_MAX + 2);
    chart->x_least = first * width - (width == 1 && builder->whole_numbers ? 0.5 : 0);
    chart->x_most = chart->x_least + width * (double)builder->slots;
    chart->bar_width = 0.92 * width;
}

static point_visitor *choose_keeper(struct builder *builder)
{
    struct chart *chart = builder->chart;

    if (chart->kind == CHART_HIST) {
        choose_bins(builder);
        return keep_sums;
    }
    if (chart->kind == CHART_BAR) {
        builder->slots = builder->labels.count;
        chart->bar_width = 0.8;
        return keep_sums;
    }
    if (builder->points <= POINTS_UNTHINNED)
        return keep_every;
    builder->slots = chart->kind == CHART_LINE ? 2 * LINE_STRIPS : SCATTER_ACROSS * SCATTER_UP;
    return chart->kind == CHART_LINE ? keep_extremes : keep_firsts;
}

static bool make_room(struct builder *builder)
{
    builder->chart->series_count = builder->groups.count * series_per_group(builder);
    for (size_t i = 0; i < builder->chart->series_count; i++) {
        struct series *series = &builder->chart->series[i];

        series->points = ARENA_ARRAY(builder->arena, struct point,
                                     builder->slots ? builder->slots : series->count);
        if (!series->points)
            return error_memory(builder->error);
        for (series->count = 0; series->count < builder->slots; series->count++)
            series->points[series->count] = (struct point){ NAN, 0 };
    }
    return true;
}

static int compare_points(const void *a, const void *b)
{
    const struct point *p = a, *q = b;

    return p->x != q->x ? (p->x > q->x) - (p->x < q->x) : (p->y > q->y) - (p->y < q->y);
}

static size_t sniff_decimal_marks(struct series *series)
{
    size_t kept = 0;

    for (size_t i = 0; i < series->count; i++)
        if (!isnan(series->points[i].x))
            series->points[kept++] = series->points[i];
    qsort(series->points, kept, sizeof *series->points, compare_points);
    return series->count = kept;
}

/* Take what a buffer holds, as text that is fit to draw. */
static bool take_text(struct builder *builder, struct buf *text, struct str *into)
{
    *into = arena_str(builder->arena, buf_str(text));

    bool ok = into->bytes && !text->failed;

    buf_release(text);
    return ok || error_memory(builder->error);
}

static bool make_drawable(struct builder *builder, struct str *name, size_t cells)
{
    struct buf text = { 0 };

    text_show(&text, *name, cells);
    return take_text(builder, &text, name);
}

static bool name_series(struct builder *builder, size_t index)
{
    const struct chart_input *input = builder->input;
    struct str group = builder->groups.items[index / series_per_group(builder)];
    struct buf text = { 0 };

    if (input->by)
        text_show(&text, group.len ? group : STR("nil"), LABEL_CELLS);
    if (input->y_count > 1) {
        buf_add_text(&text, input->by ? ": " : "");
        text_show(&text, input->y_names[index % input->y_count], LABEL_CELLS);
    }
    return take_text(builder, &text, &builder->chart->series[index].name);
}

static void begin_remark(struct buf *text, uint64_t count, const char *noun)
{
    buf_add_text(text, text->len ? "; " : "");
    text_counted(text, count, noun);
}

static bool write_remark(struct builder *builder, size_t kept)
{
    struct chart *chart = builder->chart;
    struct buf text = { 0 };

    if (chart->kind == CHART_HIST) {
        begin_remark(&text, builder->points, "value");
        buf_printf(&text, " in %zu bins", builder->slots);
    } else if (kept < builder->points) {
        begin_remark(&text, builder->points, chart->kind == CHART_BAR ? "value" : "point");
        buf_add_text(&text, chart->kind == CHART_BAR ? " added up into " : " thinned to ");
        text_count(&text, kept);
    }
    if (builder->unlabelled) {
        begin_remark(&text, builder->unlabelled, "row");
        buf_printf(&text, " past the first %d labels left out", LABELS_MAX);
    }
    if (builder->unshown) {
        begin_remark(&text, builder->unshown, "value");
        buf_add_text(&text, " off the scale left out");
    }
    return take_text(builder, &text, &chart->remark);
}

static bool complete(struct builder *builder)
{
    struct chart *chart = builder->chart;
    const struct chart_input *input = builder->input;
    struct buf y_name = { 0 };
    size_t kept = 0, filled = 0;
    bool ok = true;

    for (size_t i = 0; ok && i < chart->series_count; i++) {
        ok = name_series(builder, i);
        kept += sniff_decimal_marks(&chart->series[i]);
        if (chart->series[i].count)
            chart->series[filled++] = chart->series[i];
    }
    chart->series_count = filled;
    chart->labels = builder->labels.items;
    chart->label_count = builder->labels.count;
    for (size_t i = 0; ok && i < chart->label_count; i++)
        ok = make_drawable(builder, &chart->labels[i], LABEL_CELLS);
    for (size_t i = 0; i < input->y_count; i++)
        buf_printf(&y_name, "%s%.*s", i ? ", " : "", STR_ARG(input->y_names[i]));
    buf_add_text(&y_name, input->y_count ? "" : "count");
    return take_text(builder, &y_name, &chart->y_name) && ok &&
           make_drawable(builder, &chart->y_name, 2 * LABEL_CELLS) &&
           make_drawable(builder, &chart->x_name, TITLE_CELLS) &&
           make_drawable(builder, &chart->title, TITLE_CELLS) && write_remark(builder, kept);
}

bool chart_build(struct chart *chart, const struct chart_input *input, struct context *context,
                 struct arena *arena, struct error *err)
{
    struct builder builder = {
        chart,
        input,
        arena,
        err,
        .groups = { ARENA_ARRAY(arena, struct str, SERIES_MAX) },
        .labels = { ARENA_ARRAY(arena, struct str, LABELS_MAX) },
        .y_least = INFINITY,
        .y_most = -INFINITY,
        .whole_numbers = true,
    };

    chart->x_least = INFINITY;
    chart->x_most = -INFINITY;
    chart->series = ARENA_ZEROS(arena, struct series, SERIES_MAX);
    if (!chart->series || !builder.groups.items || !builder.labels.items)
        return error_memory(err);
    if (!visit_all(&builder, context, measure))
        return false;
    if (!builder.points)
        return error_failed(err, "there is nothing to plot");

    point_visitor *keep = choose_keeper(&builder);

    return make_room(&builder) && visit_all(&builder, context, keep) && complete(&builder);
}
