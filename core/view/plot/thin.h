/* Thinning the points of a series to those that a picture can tell apart. */
#pragma once

#include "view/plot/chart.h"

/* What all the series of a chart have come to so far. */
struct thinning {
    enum chart_kind kind;
    enum chart_axis axis;
    bool logarithmic, whole_x;
    struct extent x, y;
    uint64_t points;
    size_t series_count;
};

/*
 * Both thin the points in place and update *count, or give false where memory runs out. The first
 * keeps enough for any rows that may follow. The second gives the points that are drawn.
 */
bool thin_for_now(const struct thinning *thinning, struct point *points, size_t *count);
bool thin_finally(const struct thinning *thinning, struct point *points, size_t *count);

struct bins {
    double start, width;
    size_t count;
};

/* The bins of a histogram. They have a round width, and start at a multiple of it. */
struct bins choose_bins(const struct thinning *thinning);
