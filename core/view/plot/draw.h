/* The renderers of a chart. In each, the chart's text is only ever text. */
#pragma once

#include "base/buf.h"
#include "base/context.h"
#include "view/plot/chart.h"

/* The room for a plot in a terminal. */
struct text_room {
    unsigned columns; /* 0 for the usual width */
    unsigned rows;    /* 0 for as many as it needs */
    bool colour;
};

/* These append to out, and set out->failed where memory runs out. */
void draw_text(const struct chart *chart, struct text_room room, struct buf *out);
void draw_svg(const struct chart *chart, struct buf *out);
void draw_vega_lite(const struct chart *chart, struct buf *out);

/* This one runs gnuplot, which has the fonts. */
bool draw_png(struct context *context, const struct chart *chart, struct buf *out,
              struct error *err);
