/* Each series gathers its points in a buffer, which is thinned whenever it fills: see thin.c. */
#include "view/plot/builder.h"

#include "view/plot/thin.h"
#include "view/text.h"

#include <math.h>
#include <stdlib.h>

enum {
    LABEL_CELLS = 40,
    TITLE_CELLS = 100,
    FIRST_CAPACITY = 8192,
    SIDE_BY_SIDE_MAX = 60, /* more bars than this would be too thin, so series are stacked */
};

struct names {
    struct str items[CHART_LABELS_MAX];
    size_t count;
};

struct gathered {
    struct point *points;
    size_t count, capacity;
};

struct chart_builder {
    const struct chart_plan *plan;
    struct arena arena; /* of the names */
    struct names groups, labels;
    struct thinning seen;
    struct gathered series[CHART_SERIES_MAX];
    uint64_t unshown, unlabelled;
};

struct chart_builder *chart_builder_open(const struct chart_plan *plan)
{
    struct chart_builder *builder = calloc(1, sizeof *builder);
    struct extent none = { INFINITY, -INFINITY };

    if (builder) {
        builder->plan = plan;
        builder->seen =
            (struct thinning){ plan->kind, AXIS_UNKNOWN, plan->logarithmic, true, none, none };
    }
    return builder;
}

void chart_builder_close(struct chart_builder *builder)
{
    if (!builder)
        return;
    for (size_t i = 0; i < CHART_SERIES_MAX; i++)
        free(builder->series[i].points);
    arena_release(&builder->arena);
    free(builder);
}

/* Adding rows */

/* Give the index of a name, which is added if there is room; else give `most`. */
static bool number_name(struct arena *arena, struct names *names, size_t most, struct value value,
                        size_t *number)
{
    struct number_text room;
    struct str name = value_text(value, &room);

    for (*number = 0; *number < names->count; ++*number)
        if (str_equal(names->items[*number], name))
            return true;
    if (names->count == most)
        return true;
    name = arena_str(arena, name);
    if (name.bytes)
        names->items[names->count++] = name;
    return name.bytes;
}

static bool place_on_axis(struct chart_builder *builder, struct value x, double *place)
{
    size_t label;

    if (builder->seen.axis != AXIS_LABELS) {
        *place = builder->seen.axis == AXIS_TIMES ? (double)x.integer / 1000 : x.real;
        return true;
    }
    if (!number_name(&builder->arena, &builder->labels, CHART_LABELS_MAX, x, &label))
        return false;
    *place = (double)label;
    return true;
}

static size_t series_per_group(const struct chart_plan *plan)
{
    return max_size(plan->y_count, 1);
}

/* Thin a full buffer, and leave at least half of it free. */
static bool make_room(const struct thinning *seen, struct gathered *series)
{
    if (series->count && !thin_for_now(seen, series->points, &series->count))
        return false;

    size_t capacity = max_size(FIRST_CAPACITY, 2 * series->count);

    if (capacity <= series->capacity)
        return true;

    struct point *points = realloc(series->points, capacity * sizeof *points);

    if (points)
        *series = (struct gathered){ points, series->count, capacity };
    return points;
}

static bool add_point(struct chart_builder *builder, struct gathered *series, struct point point)
{
    struct thinning *seen = &builder->seen;

    if (!isfinite(point.x) || !isfinite(point.y) || (seen->logarithmic && point.y <= 0)) {
        builder->unshown++;
        return true;
    }
    if (series->count == series->capacity && !make_room(seen, series))
        return false;
    extent_include(&seen->x, point.x);
    extent_include(&seen->y, point.y);
    seen->whole_x = seen->whole_x && point.x == floor(point.x);
    seen->points++;
    series->points[series->count++] = point;
    return true;
}

static bool add_row(struct chart_builder *builder, const struct batch *batch, size_t row,
                    struct error *err)
{
    const struct chart_plan *plan = builder->plan;
    size_t each = series_per_group(plan), groups_max = CHART_SERIES_MAX / each, group;
    struct value x = batch->columns[CHART_X].values[row];
    double place;

    if (value_is_nil(x) && plan->kind != CHART_BAR)
        return true;
    if (!place_on_axis(builder, x, &place) ||
        !number_name(&builder->arena, &builder->groups, groups_max,
                     batch->columns[CHART_BY].values[row], &group))
        return error_memory(err);
    if (group == groups_max)
        return error_failed(err, "past the limit of %d series in a plot", CHART_SERIES_MAX);
    builder->seen.series_count = builder->groups.count * each;
    if (builder->seen.axis == AXIS_LABELS && place == CHART_LABELS_MAX) {
        builder->unlabelled++;
        return true;
    }
    for (size_t i = 0; i < each; i++) {
        struct value y =
            plan->y_count ? batch->columns[CHART_FIRST_Y + i].values[row] : value_real(1);

        if (!value_is_nil(y) && !add_point(builder, &builder->series[group * each + i],
                                           (struct point){ place, y.real }))
            return error_memory(err);
    }
    return true;
}

bool chart_add(struct chart_builder *builder, enum chart_axis axis, struct batch *batch,
               struct error *err)
{
    builder->seen.axis = axis;
    for (size_t column = 0; column < CHART_FIRST_Y + builder->plan->y_count; column++)
        if (!batch_column(batch, column))
            return error_memory(err);
    for (size_t row = 0; row < batch->count; row++)
        if (!add_row(builder, batch, row, err))
            return false;
    return true;
}

/* Building the chart. These give false where memory runs out. */

/* Take what a buffer holds. */
static bool take_text(struct arena *arena, struct buf *text, struct str *into)
{
    *into = arena_str(arena, buf_str(text));

    bool ok = into->bytes && !text->failed;

    buf_release(text);
    return ok;
}

static bool make_drawable(struct arena *arena, struct str name, size_t cells, struct str *into)
{
    struct buf text = { 0 };

    text_show(&text, name, cells);
    return take_text(arena, &text, into);
}

static struct str or_nil(struct str name)
{
    return name.len ? name : STR("nil");
}

static bool name_series(const struct chart_builder *builder, size_t index, struct arena *arena,
                        struct str *name)
{
    const struct chart_plan *plan = builder->plan;
    struct buf text = { 0 };

    if (plan->by)
        text_show(&text, or_nil(builder->groups.items[index / series_per_group(plan)]),
                  LABEL_CELLS);
    if (plan->y_count > 1) {
        buf_add_text(&text, plan->by ? ": " : "");
        text_show(&text, plan->y_names[index % plan->y_count], LABEL_CELLS);
    }
    return take_text(arena, &text, name);
}

static int compare_points(const void *a, const void *b)
{
    const struct point *p = a, *q = b;

    return p->x != q->x ? (p->x > q->x) - (p->x < q->x) : (p->y > q->y) - (p->y < q->y);
}

static bool build_series(const struct chart_builder *builder, size_t index, struct arena *arena,
                         struct series *series)
{
    const struct gathered *gathered = &builder->series[index];

    *series = (struct series){ .points = ARENA_ARRAY(arena, struct point, gathered->count),
                               .count = gathered->count };
    if (!series->points)
        return false;
    memcpy(series->points, gathered->points, series->count * sizeof *series->points);
    if (!thin_finally(&builder->seen, series->points, &series->count))
        return false;
    qsort(series->points, series->count, sizeof *series->points, compare_points);
    return name_series(builder, index, arena, &series->name);
}

/* The number of the label or the bin at which a bar stands. */
static size_t place_of(const struct chart *chart, struct point point)
{
    return min_size((size_t)(point.x / chart->pitch - chart->x.least / chart->pitch),
                    CHART_LABELS_MAX - 1);
}

static bool bars_share_a_place(const struct chart *chart)
{
    bool taken[CHART_LABELS_MAX] = { 0 };

    for (const struct series *series = chart->series; series < chart->series + chart->series_count;
         series++)
        for (size_t i = 0; i < series->count; i++) {
            size_t place = place_of(chart, series->points[i]);

            if (taken[place])
                return true;
            taken[place] = true;
        }
    return false;
}

/* Values above zero are piled upwards, and those below it downwards. */
static bool stack_bars(struct chart *chart, struct arena *arena)
{
    double piles[CHART_LABELS_MAX][2] = { 0 };

    for (struct series *series = chart->series; series < chart->series + chart->series_count;
         series++) {
        series->bases = ARENA_ARRAY(arena, double, series->count);
        if (!series->bases)
            return false;
        for (size_t i = 0; i < series->count; i++) {
            double *pile = &piles[place_of(chart, series->points[i])][series->points[i].y < 0];

            series->bases[i] = *pile;
            *pile += series->points[i].y;
        }
    }
    return true;
}

/* Set the range of x, and how bars share it. */
static bool arrange(const struct chart_builder *builder, struct arena *arena, struct chart *chart)
{
    size_t places = chart->label_count;

    if (chart->axis == AXIS_LABELS)
        chart->x = (struct extent){ -0.5, (double)places - 0.5 };
    if (chart->kind == CHART_HIST) {
        struct bins bins = choose_bins(&builder->seen);

        places = bins.count;
        chart->pitch = bins.width;
        chart->x = (struct extent){ bins.start, bins.start + bins.width * (double)bins.count };
    }
    if (!chart_has_bars(chart) || !bars_share_a_place(chart))
        return true;
    if (places * chart->series_count > SIDE_BY_SIDE_MAX && !chart->logarithmic)
        return stack_bars(chart, arena);
    chart->lanes = chart->series_count;
    return true;
}

/* Set the range of y, and give how many points there are. */
static size_t measure(struct chart *chart)
{
    size_t count = 0;

    for (const struct series *series = chart->series; series < chart->series + chart->series_count;
         series++)
        for (size_t i = 0; i < series->count; i++, count++) {
            double y = series->points[i].y + (series->bases ? series->bases[i] : 0);

            extent_include(&chart->y, y);
            chart->whole_y &= y == floor(y);
        }
    return count;
}

static void begin_remark(struct buf *text, uint64_t count, const char *noun)
{
    buf_add_text(text, text->len ? "; " : "");
    text_counted(text, count, noun);
}

static bool write_remark(const struct chart_builder *builder, size_t kept, struct arena *arena,
                         struct chart *chart)
{
    uint64_t points = builder->seen.points;
    struct buf text = { 0 };

    if (chart->kind == CHART_HIST) {
        begin_remark(&text, points, "value");
        buf_add_text(&text, " in ");
        text_counted(&text, choose_bins(&builder->seen).count, "bin");
    } else if (kept < points) {
        begin_remark(&text, points, chart->kind == CHART_BAR ? "value" : "point");
        buf_add_text(&text, chart->kind == CHART_BAR ? " added up into " : " thinned to ");
        text_count(&text, kept);
    }
    if (chart->series->bases)
        buf_printf(&text, "%s%zu series stacked", text.len ? "; " : "", chart->series_count);
    if (builder->unlabelled) {
        begin_remark(&text, builder->unlabelled, "row");
        buf_printf(&text, " past the first %d labels left out", CHART_LABELS_MAX);
    }
    if (builder->unshown) {
        begin_remark(&text, builder->unshown, "value");
        buf_add_text(&text, " off the scale left out");
    }
    return take_text(arena, &text, &chart->remark);
}

static bool write_names(const struct chart_builder *builder, struct arena *arena,
                        struct chart *chart)
{
    const struct chart_plan *plan = builder->plan;
    struct buf y_name = { 0 };

    for (size_t i = 0; i < chart->label_count; i++)
        if (!make_drawable(arena, or_nil(builder->labels.items[i]), LABEL_CELLS, &chart->labels[i]))
            return false;
    for (size_t i = 0; i < plan->y_count; i++)
        buf_printf(&y_name, "%s%.*s", i ? ", " : "", STR_ARG(plan->y_names[i]));
    buf_add_text(&y_name, plan->y_count ? "" : "count");
    return take_text(arena, &y_name, &chart->y_name) &&
           make_drawable(arena, chart->y_name, LABEL_CELLS, &chart->y_name) &&
           make_drawable(arena, plan->x_name, TITLE_CELLS, &chart->x_name) &&
           make_drawable(arena, plan->title, TITLE_CELLS, &chart->title);
}

static bool is_drawable(struct extent range)
{
    return range.least > -1e300 && range.most < 1e300;
}

bool chart_build(const struct chart_builder *builder, struct arena *arena, struct chart *chart,
                 struct error *err)
{
    const struct thinning *seen = &builder->seen;

    if (!seen->points)
        return error_failed(err, "there is nothing to plot");
    if (!is_drawable(seen->x))
        return error_failed(err, "a plot cannot show numbers past 1e300");
    *chart = (struct chart){
        seen->kind,
        seen->axis,
        seen->logarithmic,
        .x = seen->x,
        .y = { INFINITY, -INFINITY },
        .whole_x = seen->whole_x,
        .whole_y = true,
        .pitch = 1,
        .lanes = 1,
        .labels = ARENA_ARRAY(arena, struct str, CHART_LABELS_MAX),
        .label_count = builder->labels.count,
        .series = ARENA_ARRAY(arena, struct series, CHART_SERIES_MAX),
    };
    if (!chart->labels || !chart->series)
        return error_memory(err);
    for (size_t i = 0; i < seen->series_count; i++)
        if (builder->series[i].count &&
            !build_series(builder, i, arena, &chart->series[chart->series_count++]))
            return error_memory(err);
    if (!arrange(builder, arena, chart) || !write_names(builder, arena, chart) ||
        !write_remark(builder, measure(chart), arena, chart))
        return error_memory(err);
    return is_drawable(chart->y) || error_failed(err, "a plot cannot show numbers past 1e300");
}
