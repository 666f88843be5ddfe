/* The scales of a chart's axes, with round ticks whose labels do not collide. */
#pragma once

#include "view/plot/chart.h"

enum { TICKS_MAX = 32 };

struct tick {
    double at;
    char label[40];
    char date[16]; /* to go under a time of day, where the day is new; else empty */
};

struct scale {
    struct extent range; /* never empty */
    bool logarithmic;
    struct tick ticks[TICKS_MAX];
    size_t count;
};

/* Where a value lies along a scale: 0 at its start, and 1 at its end. */
double scale_share(const struct scale *scale, double value);

/* The scale of x, for an axis that is so many characters wide. That of labels has no ticks. */
void scale_of_x(struct scale *scale, const struct chart *chart, size_t cells);

/* The scale of y: upright with up to about so many ticks, or lying so many characters wide. */
void scale_of_y(struct scale *scale, const struct chart *chart, size_t ticks);
void scale_of_sideways_y(struct scale *scale, const struct chart *chart, size_t cells);

size_t scale_label_cells(const struct scale *scale); /* of its widest label */

/* The least round size that is at least this. A step is 1, 2 or 5 times a power of ten. */
double round_step(double least);
double round_duration(double seconds); /* such as 15 minutes, 6 hours or 20 days */
