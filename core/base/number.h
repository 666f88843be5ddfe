/* Numbers to text and back, in no locale. */
#pragma once

#include "base/str.h"

enum { NUMBER_TEXT_MAX = 40 }; /* room that a printer needs */

enum number_kind {
    NUMBER_NONE,
    NUMBER_INT,
    NUMBER_REAL,
    NUMBER_HUGE, /* only from batch/meaning.h: an integer past 64 bits; real is the nearest */
};

struct number {
    enum number_kind kind;
    union {
        int64_t integer;
        double real;
    };
};

/*
 * Read the longest [+-]digits[.digits][e[+-]digits] at the start of text, correctly rounded, and
 * set *used to its length. Digits alone give an integer where they fit 64 bits.
 */
struct number number_read_prefix(struct str text, size_t *used);

/* The same, where all of text is the number; else NUMBER_NONE. */
struct number number_read(struct str text);

/* As Perl takes text for a number: blanks, then a prefix, inf or nan; else 0. */
struct number number_read_loosely(struct str text);

static inline double number_real(struct number n)
{
    return n.kind == NUMBER_INT ? (double)n.integer : n.real;
}

/* A size such as 64K, 4MB or 2G, in powers of 1024. */
bool number_read_size(struct str text, uint64_t *size);

/* Printers write no NUL, may clobber NUMBER_TEXT_MAX bytes, and return the end of the text. */

char *print_unsigned(char *to, uint64_t n);
char *print_int(char *to, int64_t n);
char *print_real(char *to, double n); /* as %.15g; Inf, -Inf and NaN */
