/* Counter-based random numbers. Each depends only on a seed and an index, not on the thread. */
#pragma once

#include <stdint.h>

/* The nth output of SplitMix64. For one seed, no two are equal. */
static inline uint64_t random_at(uint64_t seed, uint64_t nth)
{
    uint64_t x = seed + (nth + 1) * 0x9e3779b97f4a7c15;

    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}
