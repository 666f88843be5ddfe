/* The one sort, behind g, o, O and the verb. */
#pragma once

#include "lang/verbs/exprs.h"

bool bind_sort(struct binder *binder, struct sort_params sort);

/* Read columns with their suffixes n, g and -. A key with neither letter is collated as `plain`. */
bool parse_sort_keys(struct parser *parser, enum collation plain, struct sort_params *params);
