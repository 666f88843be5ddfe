/* Drawing a chart with the gnuplot program. */
#pragma once

#include "base/buf.h"
#include "base/context.h"

enum chart_kind { CHART_BAR, CHART_LINE, CHART_SCATTER, CHART_HIST };
enum chart_axis { AXIS_UNKNOWN, AXIS_NUMBERS, AXIS_TIMES, AXIS_LABELS };

struct point {
    double x, y; /* x is in seconds for times, and is the number of the label for labels */
};

struct series {
    struct str name;
    struct point *points;
    size_t count;
};

struct chart {
    enum chart_kind kind;
    enum chart_axis axis;
    bool logarithmic;
    struct str title, x_name, y_name;
    struct str remark; /* on what was thinned or left out */
    double x_least, x_most;
    double bar_width;
    struct str *labels;
    size_t label_count;
    struct series *series;
    size_t series_count;
};

enum picture_format { PICTURE_TEXT, PICTURE_SVG, PICTURE_PNG };

struct picture {
    enum picture_format format;
    unsigned columns; /* of text */
};

/* Append the picture to out. No text of the chart is read as a command or as markup. */
bool gnuplot_draw(struct context *context, const struct chart *chart, struct picture picture,
                  struct buf *out, struct error *err);
