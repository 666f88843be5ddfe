/*
 * What a regular expression tells about the bytes of its matches, so that a search can pass over
 * most text without running it. Syntax that is not understood here only makes for fewer clues.
 */
#pragma once

#include "base/str.h"

enum { LITERALS_MAX = 32, LITERAL_LEN_MAX = 48 };

/* The bytes that may stand in one place, by their halves: 16h + l, for each bit h and bit l. */
struct byte_class {
    uint16_t high, low; /* with neither it is a gap, of any length */
};

/* Each run of its places between gaps is somewhere in the match. */
struct regex_literal {
    size_t len;
    struct byte_class classes[LITERAL_LEN_MAX];
};

/* Every match fits at least one of the clues. */
struct regex_literals {
    size_t count;
    struct regex_literal list[LITERALS_MAX];
    bool whole; /* the pattern asks no more than they say */
};

/* Of a pattern that compiles. In UTF-8, only the places that are one byte can be relied on. */
void literals_of(struct regex_literals *literals, struct str pattern, bool utf8);

/* Write the longest text that every match holds, which has no newline; give its length. */
size_t literals_required(const struct regex_literals *literals, char text[static LITERAL_LEN_MAX]);

static inline bool class_is_gap(struct byte_class set)
{
    return !set.low;
}

/* Its only byte, or -1. */
static inline int class_byte(struct byte_class set)
{
    if (__builtin_popcount(set.high) != 1 || __builtin_popcount(set.low) != 1)
        return -1;
    return 16 * __builtin_ctz(set.high) + __builtin_ctz(set.low);
}
