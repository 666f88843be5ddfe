/* All that a session records, and its form as JSON. A zeroed catalog is empty. */
#pragma once

#include "base/buf.h"
#include "store/entry.h"

/* A plain file that ni's `:FILE` has written. */
struct kept_file {
    struct stamp stamp;
    uint64_t key; /* a hash of its spell; 0 if nothing is to match */
    struct sources *sources;
    struct stored_rows rows; /* only where it holds a table or records */
};

void kept_file_free(struct kept_file *file);

struct catalog {
    uint64_t journal;         /* the id of the file of later changes; 0 before version 3 */
    char *folder;             /* the working folder that it was made for, or NULL */
    struct stamp file_system; /* identifies the one that holds that folder */
    char *session;            /* where a chosen session lay when this was written, or NULL */
    struct dict names;        /* of definitions */
    struct dict files;        /* of kept files, by real path */
};

void catalog_release(struct catalog *catalog);

/* A random number above 0 that JSON and a file offset can hold; 0 with the error set. */
uint64_t catalog_new_id(struct error *err);

/* Where some text of a catalog comes from. */
struct catalog_origin {
    const char *path; /* for messages */
    /* The real path of a chosen session, or NULL. If it has moved, its project's paths follow. */
    const char *session;
};

/* Fill an empty catalog, from the text of any version. */
bool catalog_parse(struct catalog *catalog, struct str text, struct catalog_origin origin,
                   struct error *err);
void catalog_print(const struct catalog *catalog, struct buf *out);

/* A change is one line, which gives a name's new definition or says that it has none. */
bool catalog_parse_change(struct catalog *catalog, struct str line, struct catalog_origin origin,
                          struct error *err);
void catalog_print_change(const struct catalog *catalog, const char *name, struct buf *out);
