/*
 * EDN. A form is read as the nearest JSON: keywords, symbols and characters are strings, sets and
 * lists are arrays, a tag is dropped, and a key is its text, with its map's namespace. Where
 * printing that JSON as EDN would not give the form back, the form rides along as the value's twin,
 * spaced in one standard way.
 */
#pragma once

#include "base/buf.h"
#include "base/simd/lanes.h"
#include "batch/value.h"

/* Reading. A reader is zeroed but for its first two fields, and is released after use. */

struct edn_reader {
    struct arena *arena;
    struct str rest;     /* padded */
    const char *problem; /* NULL where only memory ran out */

    struct buf json, edn;
    bool plain;  /* the JSON says all */
    bool spells; /* edn is written; as the last form needed a twin, this one may */
    unsigned depth;
};

/* Pass space, commas, comments and discarded forms. */
bool edn_skip_space(struct edn_reader *reader);

/* Read the form that is next, as a row of records. After a failure, only rest and problem count. */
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
void edn_print_json(struct buf *out, struct str json); /* padded; may stop after any member */

bool edn_is_odd_keyword_name(struct str name);

/* Most names are a letter, and then a few letters, digits, _ or -. The length of such a start. */
static inline size_t edn_usual_name_length(const char *padded)
{
    lanes bytes = lanes_load(padded);
    lanes usual = lanes_within(bytes | 0x20, 'a', 'z') | lanes_within(bytes, '0', '9') |
                  lanes_equal(bytes, '_') | lanes_equal(bytes, '-');

    return is_letter(*padded) ? lanes_first(~usual) : 0;
}

static inline bool edn_is_keyword_name(struct str name) /* padded */
{
    return (name.len && edn_usual_name_length(name.bytes) >= name.len) ||
           edn_is_odd_keyword_name(name);
}
