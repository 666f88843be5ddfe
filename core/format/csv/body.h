/*
 * What lies below the header and is not data. Empty rows, comments, repeated headers and padding
 * can be told anywhere, each by itself. Totals and remarks count only in the footer, which is the
 * run of rows at the end of a file that are not plainly data.
 */
#pragma once

#include "format/csv/csv.h"

/* Whether a cell looks like a number, an amount or a date. */
bool looks_numeric(struct str cell);

/* A field without its quotes or surrounding space; empty past the end of the row. */
struct str csv_bare_field(const struct csv_index *index, size_t row, size_t field);
size_t csv_filled_fields(const struct csv_index *index, size_t row);

/* Whether a cell reads as a sentence or a caption, more than as a name. */
bool is_prose(struct str cell);

/* Fill in layout->body from the first rows below the header. */
void csv_learn_body(struct layout *layout, const struct csv_index *rows);

/* Never ROW_TOTAL or ROW_REMARK. */
enum row_kind csv_row_kind(const struct csv_index *index, size_t row);

/* A quick test that csv_row_kind gives ROW_DATA for all rows, which have one width. */
bool csv_is_all_data(const struct csv_index *index);

/* Whether a row that follows an empty one is the header of another table. */
bool csv_row_starts_table(const struct csv_index *index, size_t row);

/* units.c */

/* Whether a field holds text that is no number, and stands for none, as NA, - and <5 do. */
bool csv_field_is_word(const struct csv_index *index, size_t row, size_t field);

/* Whether a column has numbers and no words below a row, as far as the next empty row. */
bool csv_numbers_follow(const struct csv_index *index, size_t row, size_t field);

/* Whether the row below a header holds units, and so no data. */
bool csv_row_is_units(const struct csv_index *index, size_t row);

/* footer.c */

/* Whether a row is data wherever it lies. */
bool csv_row_is_plain_data(const struct csv_index *index, size_t row);

/* The first row of those that would be the footer if the file ended here. */
size_t csv_footer_start(const struct csv_index *index);

/* Add the data from a row on to `sums`, which has one for each field and then counts the rows. */
bool csv_add_sums(const struct csv_index *index, size_t first, long double *sums,
                  struct arena *arena);

struct footer {
    size_t start;      /* the first row to leave out */
    const char *doubt; /* or NULL; else what the row at `start` could be besides data */
};

/*
 * Judge the rows from csv_footer_start on. A total is checked against the sums of all the data in
 * the file, footer included, or else is taken on trust. False where memory runs out.
 */
bool csv_judge_footer(const struct csv_index *index, const long double *sums, struct arena *arena,
                      struct footer *footer);

/* Whether judging these rows needs sums. */
bool csv_footer_has_label(const struct csv_index *index);

/* Of a row that is in the footer. Never ROW_DATA. */
enum row_kind csv_footer_row_kind(const struct csv_index *index, size_t row);

/* The text of those rows that are data, for settling types. NULL bytes where memory runs out. */
struct str csv_data_text(const struct csv_index *index, bool ends_file, struct arena *arena);
