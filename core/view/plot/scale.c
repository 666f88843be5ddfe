#include "view/plot/scale.h"

#include "base/civil.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

enum { MINUTE = 60, HOUR = 3600, WEEK = 7 * DAY, MONTH = 2629746 };
enum { FIRST_MONDAY = 4 * DAY, BRIEF_SECONDS = 10, TICKS_ACROSS = 10, LABEL_GAP = 2 };

/* Allows for the error in a quotient that should be whole. */
#define SLACK 1e-9

double round_step(double least)
{
    double power = pow(10, floor(log10(least))), lead = least / power - SLACK;

    return power * (lead <= 1 ? 1 : lead <= 2 ? 2 : lead <= 5 ? 5 : 10);
}

double round_duration(double seconds)
{
    static const int steps[] = { 1,           2,           5,          10,         15,
                                 30,          MINUTE,      2 * MINUTE, 5 * MINUTE, 10 * MINUTE,
                                 15 * MINUTE, 30 * MINUTE, HOUR,       2 * HOUR,   3 * HOUR,
                                 6 * HOUR,    12 * HOUR,   DAY };

    if (seconds < 1)
        return round_step(seconds);
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (seconds <= steps[i])
            return steps[i];
    return DAY * round_step(seconds / DAY);
}

double scale_share(const struct scale *scale, double value)
{
    struct extent range = scale->range;

    if (scale->logarithmic)
        return (log(fmax(value, range.least)) - log(range.least)) /
               (log(range.most) - log(range.least));
    return (value - range.least) / (range.most - range.least);
}

size_t scale_label_cells(const struct scale *scale)
{
    size_t widest = 0;

    for (size_t i = 0; i < scale->count; i++)
        widest = max_size(widest, strlen(scale->ticks[i].label));
    return widest;
}

static double magnitude_of(struct extent range)
{
    return fmax(fabs(range.least), fabs(range.most));
}

static int exponent_of(double value)
{
    return (int)floor(log10(value) + SLACK);
}

/* Numbers */

/* Print a multiple of a step with just the digits that tell it from the next. */
static void label_number(struct tick *tick, double step, double magnitude)
{
    int power = exponent_of(step), top = exponent_of(magnitude), unit = top / 3 * 3;
    size_t room = sizeof tick->label;

    if (tick->at == 0)
        snprintf(tick->label, room, "0");
    else if (top >= 6 && top < 15 && top - power <= 2)
        snprintf(tick->label, room, "%g%c", tick->at / pow(10, unit), "MBT"[unit / 3 - 2]);
    else if (top < -5 || top > 15 || (top == 15 && power > 9))
        snprintf(tick->label, room, "%.*g", (int)fmin(top - power + 1, 17), tick->at);
    else
        snprintf(tick->label, room, "%.*f", power < 0 ? -power : 0, tick->at);
}

/* Add a tick at each multiple of a step past an origin. With `widen`, the range ends on ticks. */
static void add_multiples(struct scale *scale, double origin, double step, bool widen)
{
    double from = (scale->range.least - origin) / step, to = (scale->range.most - origin) / step;
    double first = widen ? floor(from + SLACK) : ceil(from - SLACK);
    double last = widen ? fmax(ceil(to - SLACK), first + 1) : floor(to + SLACK);

    for (; scale->count < TICKS_MAX && first + (double)scale->count <= last; scale->count++)
        scale->ticks[scale->count] =
            (struct tick){ origin + (first + (double)scale->count) * step };
    if (widen)
        scale->range = (struct extent){ origin + first * step, origin + last * step };
}

/* A lone value gets room on both sides. */
static struct extent never_empty(struct extent range)
{
    double spare = fmax(1, magnitude_of(range) * 8 * DBL_EPSILON);

    if (range.most - range.least > 1e-300)
        return range;
    if (range.least != 0 && fabs(range.least) < 1)
        spare = fmax(fabs(range.least), 1e-300);
    return (struct extent){ range.least - spare, range.most + spare };
}

static void tick_numbers(struct scale *scale, size_t intervals, bool whole, bool widen)
{
    double finest = fmax(whole, 2 * DBL_EPSILON * magnitude_of(scale->range));
    double step =
        round_step(fmax((scale->range.most - scale->range.least) / (double)intervals, finest));

    add_multiples(scale, 0, step, widen);
    for (size_t i = 0; i < scale->count; i++)
        label_number(&scale->ticks[i], step, magnitude_of(scale->range));
}

static void add_logarithmic_tick(struct scale *scale, double at)
{
    struct tick *tick = &scale->ticks[scale->count++];

    *tick = (struct tick){ at };
    label_number(tick, at, at);
}

/* Ticks are at powers of ten, and over a short range also at twice and five times those. */
static void tick_logarithms(struct scale *scale, size_t intervals)
{
    int first = exponent_of(fmax(scale->range.least, 1e-300));
    int last = (int)fmax(ceil(log10(scale->range.most) - SLACK), first + 1);
    int stride = (last - first - 1) / (int)intervals + 1;
    bool between = 3 * (size_t)(last - first) <= intervals;

    for (int power = first; power < last + stride; power += stride) {
        add_logarithmic_tick(scale, pow(10, fmin(power, DBL_MAX_10_EXP)));
        if (between && power < last) {
            add_logarithmic_tick(scale, 2 * pow(10, power));
            add_logarithmic_tick(scale, 5 * pow(10, power));
        }
    }
    scale->range = (struct extent){ scale->ticks[0].at, scale->ticks[scale->count - 1].at };
}

/* Times */

static void add_months(struct scale *scale, int stride)
{
    struct tm start = time_split((int64_t)floor(scale->range.least));
    int month = ((start.tm_year + 1900) * 12 + start.tm_mon) / stride * stride;

    for (; scale->count < TICKS_MAX; month += stride) {
        double at = (double)days_since_epoch(month / 12, month % 12 + 1, 1) * DAY;

        if (at > scale->range.most)
            break;
        if (at >= scale->range.least)
            scale->ticks[scale->count++] = (struct tick){ at };
    }
}

static void label_times(struct scale *scale, double step)
{
    int decimals = step < 1 ? -exponent_of(step) : 0;
    int64_t day = INT64_MIN;

    for (struct tick *tick = scale->ticks; tick < scale->ticks + scale->count; tick++) {
        double millis = round(tick->at * 1000), seconds = floor(millis / 1000);
        struct tm time = time_split((int64_t)seconds);
        int64_t today = (int64_t)floor(seconds / DAY);
        size_t room = sizeof tick->label;
        size_t len = strftime(tick->label, room,
                              step >= 12 * MONTH ? "%Y"
                              : step >= DAY      ? "%Y-%m-%d"
                              : step >= MINUTE   ? "%H:%M"
                                                 : "%H:%M:%S",
                              &time);

        if (decimals)
            snprintf(tick->label + len, room - len, ".%0*.0f", decimals,
                     (millis - seconds * 1000) / pow(10, 3 - decimals));
        if (step < DAY && today != day)
            strftime(tick->date, sizeof tick->date, "%Y-%m-%d", &time);
        day = today;
    }
}

static void tick_times(struct scale *scale, size_t intervals, bool widen)
{
    double span = scale->range.most - scale->range.least, step = span / (double)intervals;

    if (step > 2 * WEEK) {
        double months = step / MONTH;
        int stride = months <= 3   ? (int)ceil(months)
                     : months <= 6 ? 6
                                   : 12 * (int)round_step(fmax(months / 12, 1));

        add_months(scale, stride);
        step = (double)stride * MONTH;
    } else if (step > 2 * DAY) {
        step = step > WEEK ? 2 * WEEK : WEEK;
        add_multiples(scale, FIRST_MONDAY, step, false);
    } else {
        step = round_duration(fmax(step, 0.001));
        add_multiples(scale, 0, step, widen && span < BRIEF_SECONDS);
    }
    label_times(scale, step);
}

/* Axes */

static bool labels_collide(const struct scale *scale, size_t cells)
{
    double needed = (double)(scale_label_cells(scale) + LABEL_GAP);

    for (size_t i = 1; i < scale->count; i++)
        if ((scale_share(scale, scale->ticks[i].at) - scale_share(scale, scale->ticks[i - 1].at)) *
                (double)cells <
            needed)
            return true;
    return false;
}

/* Whether every x is a midnight, so that no tick need fall between two. */
static bool has_only_dates(const struct chart *chart)
{
    for (const struct series *series = chart->series; series < chart->series + chart->series_count;
         series++)
        for (size_t i = 0; i < series->count; i++)
            if (fmod(series->points[i].x, DAY) != 0)
                return false;
    return true;
}

void scale_of_x(struct scale *scale, const struct chart *chart, size_t cells)
{
    struct extent range = never_empty(chart->x);
    bool widen = chart->kind != CHART_HIST;
    size_t intervals = TICKS_ACROSS;

    if (chart->axis == AXIS_TIMES && has_only_dates(chart)) {
        if (chart->x.least == chart->x.most)
            range = (struct extent){ chart->x.least - DAY, chart->x.most + DAY };
        intervals = (size_t)fmin(TICKS_ACROSS, ceil((range.most - range.least) / DAY));
    }
    do {
        *scale = (struct scale){ range };
        if (chart->axis == AXIS_TIMES)
            tick_times(scale, intervals, widen);
        else if (chart->axis == AXIS_NUMBERS)
            tick_numbers(scale, intervals, chart->whole_x, widen);
    } while (labels_collide(scale, cells) && --intervals);
}

void scale_of_y(struct scale *scale, const struct chart *chart, size_t ticks)
{
    size_t intervals = min_size(max_size(ticks, 2) - 1, TICKS_ACROSS);

    *scale = (struct scale){ chart->y, chart->logarithmic };
    if (chart->logarithmic) {
        scale->range.least /= chart_has_bars(chart) ? 1.5 : 1; /* so that the least bar shows */
        tick_logarithms(scale, intervals);
        return;
    }
    if (chart_has_bars(chart))
        extent_include(&scale->range, magnitude_of(chart->y) > 0 ? 0 : 1);
    scale->range = never_empty(scale->range);
    tick_numbers(scale, intervals, chart->whole_y, true);
}

void scale_of_sideways_y(struct scale *scale, const struct chart *chart, size_t cells)
{
    size_t ticks = TICKS_ACROSS - 1;

    do
        scale_of_y(scale, chart, ticks);
    while (labels_collide(scale, cells) && --ticks > 1);
}
