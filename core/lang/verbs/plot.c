#include "lang/verbs/plot.h"

#include "batch/coerce.h"
#include "batch/times.h"
#include "engine/drive.h"
#include "lang/ni/files/write.h"
#include "lang/ops.h"
#include "lang/verbs/exprs.h"
#include "view/plot/builder.h"

enum plot_output { GIVES_TEXT, GIVES_SVG, GIVES_PNG };

struct plot {
    struct chart_plan chart;
    struct expr_list columns, by;
    enum plot_output output;
    struct drawing *drawing; /* or NULL */
};

struct plotting {
    struct chart_builder *builder;
    enum chart_axis axis; /* as the first x that is not nil settles it */
};

static struct value on_axis(struct value x)
{
    struct number number;
    struct instant instant;
    enum reading reading = value_number(x, &number);

    if (reading == READING_NUMBER && !number_is_time(number))
        return value_real(number_real(number));
    if (reading == READING_NIL)
        return value_nil();
    if (value_as_time(x, &instant) == TIME_READ)
        return value_int(instant.seconds * 1000 + instant.nanos / 1000000);
    return x;
}

static enum chart_axis axis_of(struct value placed)
{
    return placed.kind == VALUE_REAL  ? AXIS_NUMBERS
           : placed.kind == VALUE_INT ? AXIS_TIMES
                                      : AXIS_LABELS;
}

static const struct value *x_values(const struct plot *plot, struct eval *eval)
{
    const struct value *given = expr_values(eval, plot->columns.items[0].expr);
    struct batch *batch = eval->batch;

    if (!given)
        return NULL;

    struct value *placed = ARENA_ARRAY(batch->arena, struct value, batch->count);
    const struct value *values =
        plot->chart.kind == CHART_BAR ? values_as_text(batch->arena, given, batch->count) : placed;

    for (size_t row = 0; placed && values == placed && row < batch->count; row++) {
        placed[row] = on_axis(given[row]);
        if (axis_of(placed[row]) == AXIS_LABELS && value_is_unclear_date(given[row])) {
            error_not_time(eval->error, batch, row, plot->chart.x_name, given[row]);
            return NULL;
        }
    }
    if (!values)
        error_memory(eval->error);
    return values;
}

static const struct value *y_values(const struct expr *expr, struct eval *eval)
{
    const struct number *numbers = expr_numbers(eval, expr);
    struct value *values =
        numbers ? ARENA_ARRAY(eval->batch->arena, struct value, eval->batch->count) : NULL;

    for (size_t row = 0; values && row < eval->batch->count; row++)
        values[row] =
            numbers[row].kind == NUMBER_NONE ? value_nil() : value_real(number_real(numbers[row]));
    if (numbers && !values)
        error_memory(eval->error);
    return values;
}

static bool plot_open(struct step *step, struct error *err)
{
    const struct plot *plot = step->params;
    struct plotting *plotting = step->state;

    plotting->axis = plot->chart.kind == CHART_BAR ? AXIS_LABELS : AXIS_UNKNOWN;
    plotting->builder = chart_builder_open(&plot->chart);
    return plotting->builder || error_memory(err);
}

static bool plot_prepare(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct plot *plot = step->params;
    size_t width = CHART_X + plot->columns.count;
    struct eval eval = eval_start(&plot->columns, worker, batch);
    struct column *columns = ARENA_ZEROS(batch->arena, struct column, width);

    if (!columns ||
        !(columns[CHART_BY].values = values_repeat(batch->arena, value_nil(), batch->count)))
        return error_memory(&worker->error);
    if ((plot->by.count &&
         !(columns[CHART_BY].values = expr_values(&eval, plot->by.items[0].expr))) ||
        !(columns[CHART_X].values = x_values(plot, &eval)))
        return false;
    for (size_t i = 1; i < plot->columns.count; i++)
        if (!(columns[CHART_X + i].values = y_values(plot->columns.items[i].expr, &eval)))
            return false;
    batch_replace_columns(batch, columns, width);
    return true;
}

static bool off_axis(const struct plot *plot, enum chart_axis axis, struct value x,
                     struct error *err)
{
    if (axis_of(x) != AXIS_LABELS)
        (void)error_failed(err, "%.*s mixes numbers and dates", STR_ARG(plot->chart.x_name));
    else
        (void)error_failed(err, "%.*s is \"%.*s\", which is not a %s", STR_ARG(plot->chart.x_name),
                           (int)min_size(x.len, 200), x.bytes,
                           axis == AXIS_TIMES ? "date" : "number");
    err->at = plot->columns.items[0].at;
    return error_hint(err, "leave such rows out with where; plot bar takes any x as a label");
}

/* Every x must suit the axis. This is checked here, where a row still knows its file and line. */
static enum flow plot_push(struct step *step, struct worker *worker, struct batch *batch)
{
    const struct plot *plot = step->params;
    struct plotting *plotting = step->state;
    const struct value *x = batch_column(batch, CHART_X);

    for (size_t row = 0; x && row < batch->count && plotting->axis != AXIS_LABELS; row++) {
        enum chart_axis axis = axis_of(x[row]);

        if (value_is_nil(x[row]))
            continue;
        if (!plotting->axis)
            plotting->axis =
                axis == AXIS_LABELS && plot->chart.kind == CHART_HIST ? AXIS_NUMBERS : axis;
        if (axis != plotting->axis)
            return flow_of(off_axis(plot, plotting->axis, x[row], &worker->error) ||
                           error_blame_row(&worker->error, batch, row));
    }
    if (!x)
        return flow_if_memory(worker, false);
    return flow_of(chart_add(plotting->builder, plotting->axis, batch, &worker->error));
}

static bool fill_drawing(struct drawing *drawing, const struct chart *chart)
{
    drawing->text.len = drawing->svg.len = drawing->vega_lite.len = 0;
    draw_text(chart, drawing->room, &drawing->text);
    if (drawing->pictures) {
        draw_svg(chart, &drawing->svg);
        draw_vega_lite(chart, &drawing->vega_lite);
    }
    return buf_text(&drawing->text) && buf_text(&drawing->svg) && buf_text(&drawing->vega_lite);
}

static bool drive_chart(struct step *step, const struct chart *chart, struct error *err)
{
    const struct plot *plot = step->params;
    struct buf drawn = { 0 };
    bool ok = !plot->drawing || fill_drawing(plot->drawing, chart) || error_memory(err);

    if (plot->output == GIVES_TEXT)
        draw_text(chart, (struct text_room){ 0 }, &drawn);
    else if (plot->output == GIVES_SVG)
        draw_svg(chart, &drawn);
    else
        ok = ok && draw_png(step->context, chart, &drawn, err);
    ok = ok && (drawn.failed ? error_memory(err) : step_drive_text(step, buf_str(&drawn), err));
    buf_release(&drawn);
    return ok;
}

static bool plot_finish(struct step *step, struct error *err)
{
    const struct plotting *plotting = step->state;
    struct arena arena = { 0 };
    struct chart chart;
    bool ok = chart_build(plotting->builder, &arena, &chart, err) && drive_chart(step, &chart, err);

    arena_release(&arena);
    return ok;
}

static void plot_close(struct step *step)
{
    chart_builder_close(((struct plotting *)step->state)->builder);
}

static void plot_describe(const struct node *node, struct buf *out)
{
    exprs_describe(&((const struct plot *)node->params)->columns, out);
}

const struct node_type plot_node = {
    .name = "plot",
    .state_size = sizeof(struct plotting),
    .ordered = true,
    .is_sink = true,
    .is_blocking = true,
    .open = plot_open,
    .prepare = plot_prepare,
    .push = plot_push,
    .finish = plot_finish,
    .close = plot_close,
    .describe = plot_describe,
};

bool is_plot(const struct rel *plan)
{
    return plan && plan->type == &plot_node;
}

/* Bind the plot that ends the plan again, and give its new parameters to be changed; or NULL. */
static struct plot *rebind_plot(struct binder *binder)
{
    struct rel rel = *binder->head;
    struct plot *plot = BINDER_NEW(binder, struct plot);

    if (!plot)
        return NULL;
    *plot = *(const struct plot *)rel.params;
    rel.params = plot;
    binder->head = rel.input;
    return bind_rel(binder, rel) ? plot : NULL;
}

static void drawing_release(void *thing)
{
    struct drawing *drawing = thing;

    buf_release(&drawing->text);
    buf_release(&drawing->svg);
    buf_release(&drawing->vega_lite);
}

struct drawing *bind_drawing(struct binder *binder, struct text_room room, bool pictures)
{
    struct drawing *drawing = BINDER_NEW(binder, struct drawing);

    if (!drawing || !binder_defer(binder, drawing_release, drawing))
        return NULL;

    struct plot *plot = rebind_plot(binder);

    if (!plot)
        return NULL;
    *drawing = (struct drawing){ room, pictures };
    plot->drawing = drawing;
    return drawing;
}

bool bind_save_picture(struct binder *binder, const struct stage *stage)
{
    const struct word *path = &stage->arguments[0].word;
    bool png = (path_extension(path->text.bytes).bytes[0] | 0x20) == 'p';

    if (!is_plot(binder->head)) {
        (void)error_spell(binder->error, path->at, "only a plot can be saved as a picture");
        return error_hint(binder->error, "put plot KIND COLS just before save");
    }

    struct plot *plot = rebind_plot(binder);

    if (plot)
        plot->output = png ? GIVES_PNG : GIVES_SVG;
    return plot && bind_write(binder, path->text.bytes);
}

static bool check_columns(struct binder *binder, const struct plot *plot, const struct word *word)
{
    if (plot->chart.kind == CHART_HIST)
        return plot->columns.count == 1 ||
               error_spell(binder->error, word->at, "a histogram takes one column");
    if (plot->columns.count > 1)
        return true;
    (void)error_spell(binder->error, word->at, "this plot takes x, and then one or more y");
    return error_hint(binder->error,
                      "to draw how often each x occurs, write freq x | plot bar x,count");
}

static bool plot_bind(struct binder *binder, const struct stage *stage)
{
    const struct argument *by = stage_option(stage, "--by"),
                          *title = stage_option(stage, "--title");
    struct str kind = stage->arguments[0].word.text;
    struct plot *plot = BINDER_NEW(binder, struct plot);

    if (!plot || !bind_exprs(binder, &stage->arguments[1].word, EXPR_NAMES, &plot->columns))
        return false;
    plot->by.scope = plot->columns.scope;
    if (by->given && !bind_exprs(binder, &by->word, EXPR_SINGLE | EXPR_KEYS, &plot->by))
        return false;

    const struct str *names = bind_item_names(binder, &plot->columns);

    if (!names)
        return false;
    plot->chart = (struct chart_plan){
        .kind = str_is(kind, "bar")    ? CHART_BAR
                : str_is(kind, "line") ? CHART_LINE
                : str_is(kind, "hist") ? CHART_HIST
                                       : CHART_SCATTER,
        .logarithmic = stage_option(stage, "--log")->given,
        .title = title->given ? title->word.text : STR(""),
        .by = by->given,
        .x_name = names[0],
        .y_names = names + 1,
        .y_count = plot->columns.count - 1,
    };
    return check_columns(binder, plot, &stage->arguments[1].word) &&
           bind_node(binder, (struct node){ &plot_node, plot, .schema = SCHEMA_BYTES });
}

const struct op ops_plot[] = {
    {
        .name = "plot",
        .synopsis = "plot KIND COLS",
        .help = "Draw a bar, line or scatter plot of x and one or more y, or a hist of x. The plot "
                "is an image in a notebook and text elsewhere; follow it with save x.png or save "
                "x.svg to write a file. Large inputs are downsampled, with a note on the plot.",
        .examples = { { "n100 | plot line a, square = a * a | save squares.svg", "squares.svg\n" },
                      { "n1000 | plot hist sqrt(a) --title Roots", NULL } },
        .verb = true,
        .arguments = { { "KIND", ARGUMENT_WORD, .choices = "bar line scatter hist" },
                       { "COLS", ARGUMENT_EXPRS } },
        .options = { { "--by", ARGUMENT_EXPRS, "a series for each value of this column" },
                     { "--title", ARGUMENT_WORD, "the text above the plot" },
                     { "--log", ARGUMENT_NONE, "a logarithmic y axis" } },
        .bind = plot_bind,
    },
    { 0 },
};
