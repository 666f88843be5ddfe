/*
 * Points are thinned on a grid. A line keeps the two extremes of each strip, a scatter plot keeps
 * the first point of each cell, and bars add up the points of each strip.
 *
 * While rows still arrive, the range is not known. The grid is then finer than the final one, and
 * its lines are the multiples of a size that only ever grows by whole factors. Each of its cells
 * thus lies within one cell of every later such grid, and thinning again loses nothing more. The
 * strips of a histogram also lie within its final bins, so its counts are exact.
 */
#include "view/plot/thin.h"

#include "view/plot/scale.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum {
    POINTS_UNTHINNED = 5000,
    LINE_STRIPS = 700, /* about one to a pixel */
    SCATTER_ACROSS = 140,
    SCATTER_UP = 80,         /* cells about a dot wide */
    SCATTER_FINE_SERIES = 4, /* more series than this share a coarser grid */
    BINS_MAX = CHART_BINS_MAX - 2,
    DAY = 86400,
};

/* A grid along one axis. */
struct ruler {
    double start, size;
    size_t count;
};

static size_t slot_of(struct ruler ruler, double value)
{
    double slot =
        (value / 2 - ruler.start / 2) / ruler.size * 2 + 1e-9; /* halves cannot overflow */

    return slot > 0 ? (size_t)fmin(slot, (double)ruler.count - 1) : 0;
}

static struct ruler ruler_over(struct extent range, size_t count)
{
    return (struct ruler){ range.least, range.most / (double)count - range.least / (double)count,
                           count };
}

static struct ruler ruler_of_multiples(struct extent range, double size)
{
    double first = floor(range.least / size + 1e-9);

    return (struct ruler){ first * size, size,
                           (size_t)(floor(range.most / size + 1e-9) - first) + 1 };
}

/* The least size that doubles can resolve within a range. */
static double finest_in(struct extent range)
{
    return fmax(fmax(fabs(range.least), fabs(range.most)) * DBL_EPSILON, DBL_MIN);
}

/* A ruler that is at least twice as fine as one of `count` cells, and whose size is a power of two.
 */
static struct ruler binary_ruler(struct extent range, size_t count)
{
    double size = fmax(ruler_over(range, 2 * count).size, finest_in(range));

    return ruler_of_multiples(range, ldexp(1, ilogb(size)));
}

static double bin_width(const struct thinning *thinning)
{
    double bins = fmin(BINS_MAX, 2 * ceil(sqrt((double)thinning->points)));
    double least = fmax(ruler_over(thinning->x, (size_t)bins).size, finest_in(thinning->x));

    least = fmax(least, thinning->whole_x ? 1 : 1e-9);
    return thinning->axis == AXIS_TIMES ? round_duration(least) : round_step(least);
}

struct bins choose_bins(const struct thinning *thinning)
{
    struct ruler ruler = ruler_of_multiples(thinning->x, bin_width(thinning));
    bool centred = ruler.size == 1 && thinning->whole_x;

    return (struct bins){ ruler.start - (centred ? 0.5 : 0), ruler.size,
                          min_size(ruler.count, CHART_BINS_MAX) };
}

/* A size that divides the width of the bins, and every wider one that they may come to have. */
static double bin_divisor(struct thinning thinning)
{
    thinning.whole_x = false; /* a later x may have a fraction */

    double width = bin_width(&thinning);

    if (thinning.axis == AXIS_TIMES && width >= 1 && width < DAY)
        return width >= 3600 ? 3600 : width >= 60 ? 60 : 1;

    double unit = thinning.axis == AXIS_TIMES && width >= DAY ? DAY : 1;

    return unit * pow(10, floor(log10(width / unit) + 1e-9));
}

/* Room for a point in each slot, where a NaN marks one that is empty. */
static struct point *make_slots(size_t count)
{
    struct point *slots = malloc(count * sizeof *slots);

    for (size_t i = 0; slots && i < count; i++)
        slots[i] = (struct point){ NAN, 0 };
    return slots;
}

/* Move the filled slots to the points, and free them. */
static size_t take_slots(struct point *slots, size_t count, struct point *points)
{
    size_t kept = 0;

    for (size_t i = 0; i < count; i++)
        if (!isnan(slots[i].x))
            points[kept++] = slots[i];
    free(slots);
    return kept;
}

static bool keep_sums(struct ruler ruler, bool centred, struct point *points, size_t *count)
{
    struct point *slots = make_slots(ruler.count);

    if (!slots)
        return false;
    for (size_t i = 0; i < *count; i++) {
        size_t slot = slot_of(ruler, points[i].x);

        slots[slot].x = centred ? ruler.start + ((double)slot + 0.5) * ruler.size : points[i].x;
        slots[slot].y += points[i].y;
    }
    *count = take_slots(slots, ruler.count, points);
    return true;
}

static bool keep_extremes(struct ruler ruler, struct point *points, size_t *count)
{
    struct point *slots = make_slots(2 * ruler.count);

    if (!slots)
        return false;
    for (size_t i = 0; i < *count; i++) {
        struct point *pair = slots + 2 * slot_of(ruler, points[i].x), point = points[i];

        if (isnan(pair[0].x)) {
            pair[0] = point;
        } else if (point.y < pair[0].y) {
            pair[1] = isnan(pair[1].x) ? pair[0] : pair[1];
            pair[0] = point;
        } else if (isnan(pair[1].x) || point.y > pair[1].y) {
            pair[1] = point;
        }
    }
    *count = take_slots(slots, 2 * ruler.count, points);
    return true;
}

typedef struct ruler ruler_maker(struct extent range, size_t count);

static bool keep_firsts(const struct thinning *thinning, ruler_maker *make, struct point *points,
                        size_t *count)
{
    size_t coarse = thinning->series_count > SCATTER_FINE_SERIES ? 2 : 1, kept = 0;
    struct extent y = thinning->y;

    if (thinning->logarithmic)
        y = (struct extent){ log(y.least), log(y.most) };

    struct ruler across = make(thinning->x, SCATTER_ACROSS / coarse),
                 up = make(y, SCATTER_UP / coarse);
    bool *filled = calloc(across.count, up.count);

    if (!filled)
        return false;
    for (size_t i = 0; i < *count; i++) {
        double height = thinning->logarithmic ? log(points[i].y) : points[i].y;
        size_t cell = slot_of(up, height) * across.count + slot_of(across, points[i].x);

        points[kept] = points[i];
        kept += !filled[cell];
        filled[cell] = true;
    }
    free(filled);
    *count = kept;
    return true;
}

static bool thin(const struct thinning *thinning, ruler_maker *make, struct point *points,
                 size_t *count)
{
    if (thinning->kind == CHART_BAR)
        return keep_sums((struct ruler){ 0, 1, CHART_LABELS_MAX }, false, points, count);
    if (thinning->points <= POINTS_UNTHINNED)
        return true;
    if (thinning->kind == CHART_LINE)
        return keep_extremes(make(thinning->x, LINE_STRIPS), points, count);
    return keep_firsts(thinning, make, points, count);
}

bool thin_for_now(const struct thinning *thinning, struct point *points, size_t *count)
{
    if (thinning->kind == CHART_HIST)
        return keep_sums(ruler_of_multiples(thinning->x, bin_divisor(*thinning)), false, points,
                         count);
    return thin(thinning, binary_ruler, points, count);
}

bool thin_finally(const struct thinning *thinning, struct point *points, size_t *count)
{
    if (thinning->kind != CHART_HIST)
        return thin(thinning, ruler_over, points, count);

    struct bins bins = choose_bins(thinning);

    return keep_sums((struct ruler){ bins.start, bins.width, bins.count }, true, points, count);
}
