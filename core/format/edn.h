/*
 * EDN. A form is read as the nearest JSON: keywords, symbols and characters are strings, sets and
 * lists are arrays, a tag is dropped, and a key is its text. Where printing that JSON as EDN would
 * not give the form back, the form rides along as the value's twin, spaced in one standard way.
 */
#pragma once

#include "base/buf.h"
#include "batch/value.h"

/* Reading. A reader is zeroed but for its first two fields, and is released after use. */

struct edn_reader {
    struct arena *arena;
    struct str rest;
    const char *problem; /* NULL where only memory ran out */

    struct buf json, edn;
    bool plain; /* the JSON says all */
    unsigned depth;
};

/* Pass space, commas, comments and discarded forms. */
bool edn_skip_space(struct edn_reader *reader);

/* Read the form that is next, as a row of records. On failure, rest is at the problem. */
bool edn_read(struct edn_reader *reader, struct value *row);
void edn_reader_release(struct edn_reader *reader);

/* Twins */

/* Copy a value's text, with a twin after it. */
bool edn_attach(struct arena *arena, struct value *value, struct str twin);
/* The same, unless the value, as a key or not, plainly prints so anyway. */
bool edn_attach_if_needed(struct arena *arena, struct value *value, struct str twin, bool key);

struct str edn_inside(struct str twin);      /* the forms between its brackets */
struct str edn_take_form(struct str *forms); /* the first of those */

/* Writing */

void edn_print(struct buf *out, struct value value);
void edn_print_key(struct buf *out, struct value key); /* a keyword where it can be */
void edn_print_json(struct buf *out, struct str json); /* which may stop after any member */
bool edn_is_keyword_name(struct str name);
