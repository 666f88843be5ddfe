/*
 * The type that a typed source declares for a column. Operators go by the values and ignore it; a
 * typed target uses it, so that what came typed leaves with the same type.
 */
#pragma once

#include "base/str.h"

/* Stored names have these numbers on disk. */
enum declared_kind {
    DECLARED_NULL, /* every value is nil */
    DECLARED_BOOLEAN,
    DECLARED_INTEGER,
    DECLARED_FLOAT,
    DECLARED_DECIMAL,
    DECLARED_DATE,
    DECLARED_TIME, /* of day */
    DECLARED_TIMESTAMP,
    DECLARED_STRING,
    DECLARED_BINARY,
    DECLARED_JSON,
    DECLARED_UUID,
    DECLARED_LIST,   /* has one child, the element */
    DECLARED_MAP,    /* has two children, the key and the value */
    DECLARED_STRUCT, /* has a child for each field */
};

struct name_set;

/* What makes a column of strings categorical, as a dictionary does in Arrow. */
struct categories {
    uint8_t bits; /* of a code */
    bool is_unsigned, is_ordered;
    const struct str *names; /* those that the source lists, used or not; rows may have others */
    size_t count;
    const struct name_set *codes; /* NULL until the names are known to be all that there are */
};

struct declared_type {
    uint8_t kind;
    uint8_t bits;      /* of an integer or a float; 96 for a timestamp that was so wide */
    uint8_t precision; /* of a decimal */
    uint8_t scale;     /* the digits after the point: a decimal's, or 0, 3, 6 or 9 for a time */
    bool is_unsigned;
    bool is_instant; /* a timestamp or a time is in UTC, not in some unstated local time */
    uint32_t length; /* of binary values that all have one length; else 0 */
    struct str name; /* of a struct's field */
    const struct declared_type *children;
    size_t child_count;

    /* These say what the values stand for, and only Arrow has a place for them. */
    bool is_duration;                    /* a decimal counts seconds */
    struct str zone;                     /* in which an instant is shown; empty for UTC */
    const struct categories *categories; /* or NULL */
};

/*
 * Whether they hold the same values in the same way. Either may be NULL. Their own names do not
 * count, but their children's do. Zones and categories do not.
 */
bool declared_types_equal(const struct declared_type *a, const struct declared_type *b);
