/* Building a chart in one pass over any number of rows, in bounded memory. */
#pragma once

#include "base/error.h"
#include "batch/batch.h"
#include "view/plot/chart.h"

/*
 * Each row has an x and some ys. x is a real for a number, an integer of milliseconds for a time,
 * and else a label. Each y is a real or nil, and a histogram has none.
 */
enum { CHART_BY, CHART_X, CHART_FIRST_Y };

struct chart_plan {
    enum chart_kind kind;
    bool logarithmic;
    bool by; /* each value of that column has series of its own */
    struct str title, x_name;
    const struct str *y_names;
    size_t y_count;
};

/* The plan must outlast the builder. NULL where memory runs out. */
struct chart_builder *chart_builder_open(const struct chart_plan *plan);
void chart_builder_close(struct chart_builder *builder); /* NULL is fine */

/* Add rows in order. The axis may be unknown only while every x has been nil. */
bool chart_add(struct chart_builder *builder, enum chart_axis axis, struct batch *batch,
               struct error *err);

/* The chart of the rows so far, with its parts in arena. More rows may follow. */
bool chart_build(const struct chart_builder *builder, struct arena *arena, struct chart *chart,
                 struct error *err);
