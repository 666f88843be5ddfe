/*
 * What a regular expression tells about the bytes of its matches, so that a search can pass over
 * most text without running it. Syntax that is not understood here only makes for fewer clues.
 */
#pragma once

#include "base/str.h"

enum { CLUES_MAX = 32, CLUE_PLACES = 48 };

/* The bytes that may stand in one place, by their halves: 16h + l, for each bit h and bit l. */
struct clue_place {
    uint16_t high, low; /* with neither it is a gap, of any length */
};

/* Each run of its places between gaps is somewhere in the match. */
struct clue {
    size_t len;
    struct clue_place places[CLUE_PLACES];
};

/* Every match fits at least one of the clues. */
struct clues {
    size_t count;
    struct clue list[CLUES_MAX];
    bool whole; /* the pattern asks no more than they say */
};

/* Of a pattern that compiles. In UTF-8, only the places that are one byte can be relied on. */
void clues_of(struct clues *clues, struct str pattern, bool utf8);

/* Write the longest text that every match holds, which has no newline; give its length. */
size_t clues_required(const struct clues *clues, char text[static CLUE_PLACES]);

static inline bool place_is_gap(struct clue_place place)
{
    return !place.low;
}

/* Its only byte, or -1. */
static inline int place_byte(struct clue_place place)
{
    if (__builtin_popcount(place.high) != 1 || __builtin_popcount(place.low) != 1)
        return -1;
    return 16 * __builtin_ctz(place.high) + __builtin_ctz(place.low);
}
