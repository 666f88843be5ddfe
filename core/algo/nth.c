#include "algo/nth.h"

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

/* The middle of three items from scattered places, so that no order of the input is slow. */
static int64_t choose_pivot(const int64_t *items, size_t count, uint64_t *seed)
{
    int64_t picks[3];

    for (size_t i = 0; i < 3; i++) {
        *seed = *seed * 6364136223846793005 + 1442695040888963407;
        picks[i] = items[(size_t)((unsigned __int128)*seed * count >> 64)];
    }

    int64_t low = picks[0] < picks[1] ? picks[0] : picks[1];
    int64_t high = picks[0] < picks[1] ? picks[1] : picks[0];

    return picks[2] < low ? low : picks[2] > high ? high : picks[2];
}

void select_nth(int64_t *items, size_t count, size_t nth)
{
    for (uint64_t seed = count; count > 1;) {
        int64_t pivot = choose_pivot(items, count, &seed);
        size_t front = partition(items, count, pivot, false);

        if (nth < front) {
            count = front;
            continue;
        }
        /* The pivot is the least of all, so set all its copies aside. */
        if (!front)
            front = partition(items, count, pivot, true);
        if (nth < front)
            return;
        items += front;
        count -= front;
        nth -= front;
    }
}
