/* A sample as an aligned table of text. Data in it cannot drive a terminal. */
#pragma once

#include "base/buf.h"
#include "view/sample.h"

/* Set the fields before the gap and zero the rest. */
struct table {
    unsigned columns; /* of the screen: cells are cut and columns left out to fit. 0 if no limit */
    bool colour;
    bool headless;
    bool exact; /* numbers keep all their digits and are set flush right, as a file needs */
    /* NULL, or a rank for each column. Those of the lowest rank are the first to be left out. */
    const unsigned char *ranks;

    struct table_column *layout;
    size_t width;  /* of the layout */
    size_t hidden; /* columns that did not fit */
};

/*
 * Append rows first … first + count. A later call goes on with the same table, and prints the
 * header again only where its rows need other widths. Sets out->failed where memory runs out.
 */
void table_print(struct table *table, const struct sample *sample, size_t first, size_t count,
                 struct buf *out);
void table_release(struct table *table);

size_t table_header_rows(const struct sample *sample); /* none over lines of one field */

/* Append "2 more columns: a, b". */
void table_name_hidden(const struct table *table, const struct sample *sample, struct buf *out);
