/* Workbooks. A sheet is read as the bytes of a CSV file, so all that open does for one applies. */
#pragma once

#include "format/xlsx/xlsx.h"
#include "io/archive/container.h"

struct workbook {
    const struct container *container;
    const struct expat *expat;
    struct tabs tabs;                      /* those that have cells, and so no charts */
    size_t tab_count;                      /* with the charts */
    const struct member **sheets;          /* of each tab */
    const struct member *strings, *styles; /* either may be NULL */
};

/* book.c */

bool path_names_workbook(const char *path); /* by its extension */

/* Whether an archive that has been listed holds a spreadsheet of any kind. */
bool container_is_workbook(const struct container *container);

/* List a container, and learn its tabs. NULL with the error set. */
const struct workbook *binder_workbook(struct binder *binder, struct container *container);

/* The tab that a word names or numbers; for NULL text, the first that is not hidden. */
bool workbook_choose(struct binder *binder, const struct workbook *book, struct word name,
                     size_t *tab);

bool workbook_read_styles(struct binder *binder, const struct workbook *book,
                          struct styles *styles);

/* sheet.c */

/* Append the bytes of a tab's sheet. The plan can be run more than once. */
bool bind_sheet(struct binder *binder, const struct workbook *book, size_t tab,
                struct spelling spelling, struct cell_range range,
                const struct read_options *options);

/* The sheet that an input reads, and unless `findings` is NULL, those in its rows so far. */
const struct sheet *sheet_of(const struct read_input *input, unsigned *findings);

/* layout.c */

/* Fail, or give a note, if the head of a sheet that has been sniffed is not plainly one table. */
bool check_sheet_layout(struct binder *binder, const struct read_input *input, struct head head,
                        const struct read_options *options);

/* save.c */

struct sheet_options {
    struct word name; /* or NULL text */
    bool no_header;
};

/* Turn the plan so far into the bytes of a workbook of one sheet. */
bool bind_as_workbook(struct binder *binder, struct sheet_options options);

/* Fail if a workbook of one sheet at this path would replace more than that. */
bool check_workbook_replaces(struct binder *binder, const char *path);
