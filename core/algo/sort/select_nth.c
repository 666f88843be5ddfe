#include "algo/sort/select_nth.h"

#include <math.h>

/* Move the items below the pivot, or else up to it, to the front, without branching on them. */
static inline size_t partition(int64_t *items, size_t count, int64_t pivot, bool or_equal)
{
    size_t front = 0;

    for (size_t i = 0; i < count; i++) {
        int64_t item = items[i];

        items[i] = items[front];
        items[front] = item;
        front += or_equal ? item <= pivot : item < pivot;
    }
    return front;
}

/* The median of three items at pseudo-random positions, so that no ordinary input order is slow. */
static int64_t choose_pivot(const int64_t *items, size_t count, uint64_t *seed)
{
    int64_t samples[3];

    for (size_t i = 0; i < 3; i++) {
        *seed = *seed * 6364136223846793005 + 1442695040888963407;
        samples[i] = items[(size_t)((unsigned __int128)*seed * count >> 64)];
    }

    int64_t low = samples[0] < samples[1] ? samples[0] : samples[1];
    int64_t high = samples[0] < samples[1] ? samples[1] : samples[0];

    return samples[2] < low ? low : samples[2] > high ? high : samples[2];
}

/* Give items first to end their places as a whole, with none greater before and none less after. */
static void select_range(int64_t *items, size_t count, size_t first, size_t end)
{
    for (uint64_t seed = count; first < end && end - first < count;) {
        int64_t pivot = choose_pivot(items, count, &seed);
        size_t front = partition(items, count, pivot, false);

        if (end <= front) {
            count = front;
            continue;
        }
        /* If the pivot is the least of all, its copies are set aside. */
        if (!front)
            front = partition(items, count, pivot, true);
        else if (first < front)
            select_range(items, front, first, front);
        items += front;
        count -= front;
        first -= min_size(first, front);
        end -= min_size(end, front);
    }
}

/* Move the item at `at` down among the sorted ones from first on; give where it lands. */
static size_t insert(int64_t *items, size_t first, size_t at)
{
    int64_t item = items[at];

    for (; at > first && items[at - 1] > item; at--)
        items[at] = items[at - 1];
    items[at] = item;
    return at;
}

/*
 * Sort only a band of items around the nth, so that later selections near it need not start again.
 */
static struct band make_band(int64_t *items, size_t count, size_t nth, size_t margin)
{
    struct band band = { nth - min_size(nth, margin), min_size(nth + 2 + margin, count), count };

    select_range(items, count, band.first, band.end);
    for (size_t at = band.first; at < band.end; at++)
        insert(items, band.first, at);
    return band;
}

static void add_next_item(int64_t *items, struct band *band)
{
    size_t at = band->count++;
    int64_t item = items[at];

    if (item > items[band->end - 1])
        return;
    items[at] = items[band->end];
    items[band->end] = item;
    if (insert(items, band->first, band->end++) == band->first)
        band->first++; /* it may be less than some before it too */
}

void select_pair(int64_t *items, size_t count, size_t nth, struct band *band)
{
    size_t margin = band->count ? (size_t)sqrt((double)count) : 0;

    if (band->count && band->count + 1 == count)
        add_next_item(items, band);
    if (band->count != count || nth < band->first || min_size(nth + 2, count) > band->end ||
        band->end - band->first > 4 * margin + 2)
        *band = make_band(items, count, nth, margin);
}
