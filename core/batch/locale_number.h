/* Numbers as people spell them, with groups, a decimal comma or a unit. Private to coerce.c. */
#pragma once

#include "batch/coerce.h"

enum {
    NUMERAL_MAX = 400, /* bytes of a number with groups or a comma; a double has 309 digits */
};

static inline char decimal_mark(struct value v)
{
    return v.flags & VALUE_DECIMAL_COMMA && v.kind != VALUE_NUMERAL ? ',' : '.';
}

static inline bool may_be_number(struct value v)
{
    return v.kind >= VALUE_CELL && v.kind <= VALUE_NUMERAL;
}

/* Any text of a value that may be a number. */
enum reading read_spelled(struct value v, struct number *n);

/* Whether v, which reads as n, is spelled with more than that number would keep. */
bool spells_identifier(struct value v, struct number n);

/* The digits of v, which reads as the whole number n, without its sign or leading zeros. */
struct str whole_digits(struct value v, struct number n, char room[static NUMERAL_MAX + PADDING]);
