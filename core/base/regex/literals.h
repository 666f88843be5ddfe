/*
 * Literal extraction: what a regular expression implies about the bytes of its matches, so that a
 * search can skip most text without running it.
 *
 * A pattern is reduced to a few alternative literals, each a sequence of byte classes and gaps. The
 * analysis is conservative: every match fits some literal, but text that fits need not match.
 * Syntax that is not understood here gives the empty literal, which all text fits.
 */
#pragma once

#include "base/str.h"

enum { LITERALS_MAX = 32, LITERAL_LEN_MAX = 48 };

/*
 * A set of bytes, by their nibbles: it has byte 16h + l if bit h of `high` and bit l of `low` are
 * set.
 */
struct byte_class {
    uint16_t high, low; /* if both are 0 it is a gap, which stands for any text */
};

/* Each run of classes between gaps occurs somewhere in the match. */
struct regex_literal {
    size_t len;
    struct byte_class classes[LITERAL_LEN_MAX];
};

/* Every match fits at least one of the literals. */
struct regex_literals {
    size_t count;
    struct regex_literal list[LITERALS_MAX];
    bool whole; /* the literals are exact: text that fits one is a match */
};

/*
 * The pattern must be one that compiles. In UTF-8, only classes of a single byte can be relied on.
 */
void literals_of(struct regex_literals *literals, struct str pattern, bool utf8);

/* Write the longest text that every match holds, which has no newline; give its length. */
size_t literals_required(const struct regex_literals *literals, char text[static LITERAL_LEN_MAX]);

static inline bool class_is_gap(struct byte_class set)
{
    return !set.low;
}

/* Give the only byte in a class, or -1. */
static inline int class_byte(struct byte_class set)
{
    if (__builtin_popcount(set.high) != 1 || __builtin_popcount(set.low) != 1)
        return -1;
    return 16 * __builtin_ctz(set.high) + __builtin_ctz(set.low);
}
