/* The parts of an Office Open XML workbook (ECMA-376), and its sheets as delimited text. */
#pragma once

#include "format/xlsx/xml.h"

enum {
    SHEET_ROWS = 1 << 20,
    SHEET_COLUMNS = 1 << 14,
    /* The serial numbers of 1 January 1970. The 1900 system counts a 29 February 1900. */
    SERIAL_1970 = 25569,
    SERIAL_1970_FROM_1904 = 24107,
    SERIAL_LEAP_DAY = 60,
};

/* parts.c: the small parts, each parsed whole. Results are in the arena. */

struct part {
    const struct expat *expat;
    struct arena *arena;
    const char *path; /* for messages */
    struct str xml;
};

struct relationship {
    const char *id, *target;
    const char *type; /* its last word, such as worksheet */
};

struct relationships {
    struct relationship *items;
    size_t count;
};

bool xlsx_read_relationships(struct part part, struct relationships *found, struct error *err);

struct tab {
    const char *name;
    const char *id; /* of its relationship */
    bool is_hidden;
};

struct tabs {
    struct tab *items;
    size_t count;
    bool from_1904;    /* dates count from that year, and not from 1900 */
    bool uncalculated; /* the writer has left it to a spreadsheet to work out the formulas */
};

bool xlsx_read_tabs(struct part part, struct tabs *found, struct error *err);

/* What a number format shows. */
enum shown { SHOWS_DATE = 1, SHOWS_CLOCK = 2, SHOWS_DURATION = 4, SHOWS_ZEROS = 8 /* leading */ };

struct styles {
    uint8_t *shown; /* by the number of the style */
    size_t count;
};

bool xlsx_read_styles(struct part part, struct styles *found, struct error *err);

/* cells.c */

/* A zeroed one gives ni's lines: cells as they are stored, parted by tabs, with \t and \n. */
struct spelling {
    bool is_csv; /* with dates, booleans and numbers as weir prints them */
    bool decimal_comma;
};

/* Append text, with its escapes such as _x000D_ undone. */
void xlsx_add_text(struct buf *out, struct str text, struct spelling spelling);

/* Append a padded number for CSV. */
void xlsx_add_number(struct buf *out, struct str number, enum shown shown, bool from_1904,
                     struct spelling spelling);

/* The length of an escape such as _x000D_ at the start of text, or 0. */
size_t xlsx_escape_length(struct str text);

/* strings.c */

/* The shared strings, spelled for output. */
struct strings {
    struct buf text;
    struct buf ends; /* of uint32_t, after a first 0 */
    bool is_partial; /* a row that needs a later one is printed as empty */
};

/* With `may_stop`, this reads only the first of them once a preview is late. */
bool xlsx_read_strings(struct strings *strings, struct input *input, const struct expat *expat,
                       struct spelling spelling, bool may_stop, struct error *err);
void strings_release(struct strings *strings);

/* merges.c */

struct cell_range {
    uint32_t top, bottom, left, right; /* from 1, and inclusive */
};

/* Pass a reference such as B2:$C$7. */
bool xlsx_take_range(const char **at, struct cell_range *range);

/* Read one that a user gives, in which a row that is left out is 0: B2:C7, B2:C or B:C. */
bool xlsx_read_range(const char *text, struct cell_range *range);

static inline bool range_has_rows(struct cell_range range)
{
    return range.top || range.bottom;
}

struct merges {
    struct cell_range *items; /* in the order of their first cells */
    size_t count;
    uint32_t tall_columns; /* the last in which a range of several rows starts, or 0 */
};

/* Read them from what follows a sheet's rows. */
bool xlsx_read_merges(struct part tail, struct merges *found, struct error *err);

/* The range that starts at a cell, or NULL. */
const struct cell_range *merge_at(const struct merges *merges, uint32_t row, uint32_t column);

/* rows.c */

struct sheet {
    const struct expat *expat;
    const char *path; /* for messages */
    const struct tabs *tabs;
    struct styles styles;
    struct strings strings;
    struct spelling spelling;
    struct cell_range range; /* to read; an edge that is 0 is the sheet's own */
    uint32_t margin;         /* columns at the left that are empty, and are left out */
    uint32_t width;          /* in fields, to which a row with any value is padded */
    bool skips_bad;          /* a formula that has no stored value is nil, and no error */
    bool omits_totals;       /* a row whose formulas sum the cells above it is printed as empty */
    struct merges merges;
};

/* The value that a column repeats down a merged range. */
struct fill {
    uint32_t bottom;
    struct buf text;
};

/* What the reader of a sheet should be told. */
enum finding {
    FOUND_NO_VALUE = 1,
    FOUND_TOTAL = 2,
    FOUND_ZEROS = 4,
    FOUND_MERGES = 8,
    FOUND_SUBTOTAL = 16,
    FOUND_HIDDEN = 32,
    FOUND_UNREAD_STRING = 64,
};

/* What a run of rows held. */
struct printed_rows {
    uint32_t first, last; /* row numbers; 0 where no row states its own */
    uint32_t count;       /* of rows, with the gaps between them */
    uint32_t left, right; /* the first column with a value, and the one past the last */
    uint32_t indented;    /* rows whose first value is to the right of an earlier row's */
    unsigned findings;
};

/*
 * Append a record for each row of a cutter's run, and an empty line for each that is absent.
 * `fills` is NULL, or has one for each of merges.tall_columns; the runs must then come in order.
 */
bool xlsx_print_rows(const struct sheet *sheet, struct str run, const char *opening,
                     struct fill *fills, struct buf *out, struct printed_rows *printed,
                     struct error *err);

static inline uint32_t xlsx_take_digits(const char **at)
{
    uint32_t number = 0;

    for (; is_digit(**at) && number < UINT32_MAX / 10 - 1; ++*at)
        number = number * 10 + (uint32_t)(**at - '0');
    return number;
}

/* Pass the letters of a reference such as B7. Gives its column from 1, or 0. */
static inline uint32_t xlsx_take_column(const char **at)
{
    uint32_t column = 0;

    for (; (unsigned)(**at - 'A') < 26 && column <= SHEET_COLUMNS; ++*at)
        column = column * 26 + (uint32_t)(**at - 'A' + 1);
    return column;
}
