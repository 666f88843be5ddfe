/* A chart reduces any number of rows to as many points as a picture can show. */
#pragma once

#include "algo/spill/spool.h"
#include "view/gnuplot.h"

/*
 * Each row has an x and some ys. x is a real for a number, an integer of milliseconds for a time,
 * and else a label. Each y is a real or nil, and a histogram has none.
 */
enum { CHART_BY, CHART_X, CHART_FIRST_Y };

struct chart_input {
    struct spool *rows;
    const struct str *y_names;
    size_t y_count;
    bool by; /* each value of that column has series of its own */
};

/* Complete a chart whose kind, axis, scale, title and x_name are set. Its parts are put in arena.
 */
bool chart_build(struct chart *chart, const struct chart_input *input, struct context *context,
                 struct arena *arena, struct error *err);
