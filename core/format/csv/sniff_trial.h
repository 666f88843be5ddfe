/* Trying separators on the first rows of a file. All of it lies in the head's arena. */
#pragma once

#include "format/csv/csv.h"

/* Of separators that fit equally well, the earlier is the less likely to be there by chance. */
#define SEPARATORS "\t;|,"

enum {
    TRIAL_BYTES = 64 << 10, /* on which each separator is tried */
    TRIAL_ROWS = 100,
    TITLE_ROWS = 20,
};

struct trial_row {
    size_t number;                /* in the index */
    size_t width, extent, filled; /* fields: all, up to the last with text, and with text */
    size_t numbers, years;
    bool after_gap; /* an empty row comes before it */
    bool misquoted;
    struct value *cells;
};

/* The first rows that are not empty, by one separator. */
struct trial {
    struct layout layout;
    const struct csv_index *index;
    struct trial_row rows[TRIAL_ROWS];
    size_t count;
    size_t width; /* the commonest, of those above 1 */
    long score;
};

/* The trial of the separator that fits best, or of the last if none does. NULL without memory. */
struct trial *trial_best(const struct head *head, const char *separators, bool quoted);
bool trial_run(struct trial *trial, const struct head *head, struct str text); /* by its layout */

/* Whether a space follows every separator of a row. */
bool trial_is_padded(const struct trial *trial, const struct trial_row *row);

/* About `most` bytes of a head: whole lines, with a newline at the end. */
struct str head_lines(const struct head *head, size_t most);
bool looks_numeric(struct str cell); /* a number, an amount or a date */
