/* The types that `describe` and type() tell of. */
#pragma once

#include "batch/coerce.h"

enum value_type {
    TYPE_OF_INTEGER,
    TYPE_OF_NUMBER,
    TYPE_OF_DATE,
    TYPE_OF_TIME,
    TYPE_OF_TEXT,
    TYPE_OF_BOOL,
    TYPE_OF_LIST,
    TYPE_OF_MAP,
    TYPE_OF_SKETCH,
};

/* The type of a value that is not nil, and that value_number has read as `number`. */
static inline enum value_type value_type(struct value value, struct number number)
{
    if (number_is_time(number))
        return number.kind == NUMBER_DATE ? TYPE_OF_DATE : TYPE_OF_TIME;
    if (number.kind != NUMBER_NONE)
        return number.kind == NUMBER_INT || number.kind == NUMBER_HUGE ? TYPE_OF_INTEGER
                                                                       : TYPE_OF_NUMBER;
    if (value_truth(value, &(bool){ false }) || str_is(value_str(value), "true") ||
        str_is(value_str(value), "false"))
        return TYPE_OF_BOOL;
    return value.kind == VALUE_LIST     ? TYPE_OF_LIST
           : value.kind == VALUE_MAP    ? TYPE_OF_MAP
           : value.kind == VALUE_SKETCH ? TYPE_OF_SKETCH
                                        : TYPE_OF_TEXT;
}

static inline const char *value_type_name(enum value_type type)
{
    static const char *const names[] = { "integer", "number", "date", "time",  "text",
                                         "bool",    "list",   "map",  "sketch" };

    return names[type];
}
