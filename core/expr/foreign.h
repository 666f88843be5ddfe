/* What users of SQL, pandas, Miller, jq and shells type, and how weir spells it. */
#pragma once

#include "base/str.h"

enum foreign_place {
    FOREIGN_SIGN,     /* between the operands of an expression */
    FOREIGN_VALUE,    /* where a column could stand */
    FOREIGN_FUNCTION, /* before a ( */
    FOREIGN_VERB,     /* where a stage starts */
    FOREIGN_COMMAND,  /* the same, and refused even where ni would run it: `ls` is the Lisp `s` */
    FOREIGN_TOPIC,    /* only after .help */
};

/* The hint for a word that is foreign in just that place, or NULL. */
const char *foreign_hint_at(enum foreign_place place, struct str word);

/* The same, or else that of another place: one tool's function is another's verb. */
const char *foreign_hint(enum foreign_place place, struct str word);
