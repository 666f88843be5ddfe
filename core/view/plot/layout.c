#include "view/plot/layout.h"

#include "view/text.h"

#include <math.h>

enum {
    AREA_WIDTH = 640,
    AREA_HEIGHT = 340,
    LABEL_PIXELS = 15,
    LANE_PIXELS = 8,
    SIDEWAYS_WIDTH = 540
};

struct bar layout_bar(const struct chart *chart, size_t series, size_t point, double fill)
{
    const struct series *own = &chart->series[series];
    double width = chart->pitch * fill / (double)chart->lanes;
    double left = own->points[point].x - chart->pitch * fill / 2 +
                  (chart->lanes > 1 ? width * (double)series : 0);
    double base = own->bases ? own->bases[point] : 0;

    return (struct bar){ { left, left + width }, base, base + own->points[point].y };
}

double layout_fill(const struct chart *chart)
{
    return chart->kind == CHART_HIST ? 0.92 : 0.8;
}

size_t layout_label_cells(const struct chart *chart)
{
    size_t widest = 0;

    for (size_t i = 0; i < chart->label_count; i++)
        widest = max_size(widest, text_show(NULL, chart->labels[i], SIZE_MAX));
    return widest;
}

bool layout_labels_fit(const struct chart *chart)
{
    return (layout_label_cells(chart) + 1) * chart->label_count <= AREA_WIDTH / CHARACTER_PIXELS;
}

bool layout_is_sideways(const struct chart *chart)
{
    return chart->kind == CHART_BAR && !layout_labels_fit(chart);
}

struct area layout_area(const struct chart *chart)
{
    double labels = (double)chart->label_count;

    if (layout_is_sideways(chart))
        return (struct area){ SIDEWAYS_WIDTH,
                              fmax(labels * fmax(LABEL_PIXELS, LANE_PIXELS * (double)chart->lanes),
                                   fmin(AREA_HEIGHT, 2 * LABEL_PIXELS * labels)) };
    return (struct area){ fmax(AREA_WIDTH, labels * (LABEL_PIXELS - 3)), AREA_HEIGHT };
}

/* These are from the 6×6×6 cube, and of middle lightness, so they show on white and on black. */
unsigned series_ansi(size_t series)
{
    static const uint8_t colours[CHART_SERIES_MAX] = { 32,  208, 35,  160, 134, 130, 212, 102,
                                                       178, 44,  112, 163, 63,  30,  210, 100,
                                                       111, 125, 28,  180, 93,  115, 60,  183 };

    return colours[series];
}

unsigned series_rgb(size_t series)
{
    static const unsigned levels[] = { 0x00, 0x5f, 0x87, 0xaf, 0xd7, 0xff };
    unsigned cube = series_ansi(series) - 16;

    return levels[cube / 36] << 16 | levels[cube / 6 % 6] << 8 | levels[cube % 6];
}
