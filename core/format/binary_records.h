/* Binary records, laid out by the templates of Perl's pack. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "batch/value.h"

enum pack_kind {
    PACK_SIGNED,
    PACK_UNSIGNED,
    PACK_FLOAT,
    PACK_VARYING, /* U or w: an integer in as many bytes as it needs */
    PACK_TEXT,    /* a, A, Z or u */
    PACK_DIGITS,  /* b, B, h or H */
    PACK_SKIP,    /* x, X or @ */
};

struct pack_field {
    enum pack_kind kind;
    char letter;
    bool big_endian;
    bool open_ended; /* it has a `*`, or follows a `/` */
    bool counts;     /* it stands before a `/`, and holds the length of the next field */
    uint32_t length; /* in bytes; of PACK_DIGITS, in digits */
    uint32_t offset; /* within a record of a fixed size */
};

/* Groups and repeat counts are written out, so that each field takes one cell. */
struct pack_template {
    struct pack_field *fields;
    size_t count;
    size_t loop;       /* the fields from this one on repeat while cells last; count if none do */
    bool is_fixed;     /* every record is of one size */
    size_t size;       /* if so */
    size_t text_bytes; /* and its row needs no more than this, newline and all */
};

/* The bytes that `length` of a field's own units take. */
static inline size_t pack_bytes(const struct pack_field *field, size_t length)
{
    if (field->kind != PACK_DIGITS)
        return length;
    return (field->letter | 0x20) == 'b' ? (length + 7) / 8 : (length + 1) / 2;
}

/* On failure, *bad is the offset in text of the letter to blame. */
bool pack_parse(struct str text, struct arena *arena, struct pack_template *template, size_t *bad,
                struct error *err);

/* Write the row of one record of a fixed size into padded room; return its end. */
char *pack_unpack(const struct pack_template *template, const char *record, char *to);

/* Append the record of one row. Cells that it lacks are empty, and extra ones are left out. */
bool pack_row(const struct pack_template *template, const struct value *cells, size_t count,
              struct buf *out, struct error *err);
