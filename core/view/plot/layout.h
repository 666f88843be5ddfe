/* What all the renderers of a chart share: where its bars stand, and the colours of its series. */
#pragma once

#include "view/plot/scale.h"

struct bar {
    struct extent x; /* its lane, with no gap beside it */
    double from,
        to; /* from is 0 on a logarithmic scale too, where scale_share takes it as the foot */
};

/* The bar of a series' point. The bars at one label or bin fill this share of its pitch. */
struct bar layout_bar(const struct chart *chart, size_t series, size_t point, double fill);

/* That share in a picture. */
double layout_fill(const struct chart *chart);

size_t layout_label_cells(const struct chart *chart); /* of the widest label */

/* Whether all labels can stand side by side under a picture. If not, bars lie sideways. */
bool layout_labels_fit(const struct chart *chart);
bool layout_is_sideways(const struct chart *chart);

/* The plotting area of a picture, in pixels. It grows until every label has room. */
struct area {
    double width, height;
};

enum { CHARACTER_PIXELS = 7 }; /* about the width of a character in a picture */

struct area layout_area(const struct chart *chart);

/* The colour of a series, as one of a terminal's 256 and as 0xRRGGBB. */
unsigned series_ansi(size_t series);
unsigned series_rgb(size_t series);
