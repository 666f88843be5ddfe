/* The `list` and `narrow` of the connectors whose table is a struct read_params: a unit is a file.
 */
#pragma once

#include "plan/splits.h"

bool list_inputs(struct binder *binder, const struct rel *scan, struct source_units *units);
bool narrow_inputs(struct binder *binder, struct rel *scan, const struct split_range *range);
