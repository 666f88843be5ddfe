/* A chart: what a plot shows, reduced to as many points as a picture can hold. */
#pragma once

#include "base/str.h"

enum { CHART_SERIES_MAX = 24, CHART_LABELS_MAX = 100, CHART_BINS_MAX = 52 };

enum chart_kind { CHART_BAR, CHART_LINE, CHART_SCATTER, CHART_HIST };
enum chart_axis { AXIS_UNKNOWN, AXIS_NUMBERS, AXIS_TIMES, AXIS_LABELS };

struct point {
    double x, y; /* x is in seconds for times, and is the number of the label for labels */
};

struct extent {
    double least, most;
};

struct series {
    struct str name;
    struct point *points; /* in order of x */
    double *bases;        /* where each bar starts, if bars are stacked; else NULL */
    size_t count;
};

/* All its text is as text_show gives it: UTF-8 with no control codes, and ended by NUL. */
struct chart {
    enum chart_kind kind;
    enum chart_axis axis;
    bool logarithmic;
    struct str title, x_name, y_name;
    struct str remark;  /* on what was thinned or left out */
    struct extent x, y; /* of all that is drawn, except the foot of a bar */
    bool whole_x, whole_y;
    double pitch; /* from one label or bin to the next */
    size_t lanes; /* how many bars stand side by side there */
    struct str *labels;
    size_t label_count;
    struct series *series;
    size_t series_count;
};

static inline bool chart_has_bars(const struct chart *chart)
{
    return chart->kind == CHART_BAR || chart->kind == CHART_HIST;
}

static inline void extent_include(struct extent *extent, double value)
{
    extent->least = value < extent->least ? value : extent->least;
    extent->most = value > extent->most ? value : extent->most;
}
