/* Finding the cells that tab-separated text cannot hold as they are. */
#pragma once

#include "batch/batch.h"

#define NO_ESCAPE SIZE_MAX

struct cell_place {
    size_t row, column;
};

/* The first column whose name has a tab or a newline, or NO_ESCAPE. */
size_t schema_find_escape(const struct schema *table);

/* The first such cell, whose column is NO_ESCAPE if there is none. False where memory runs out. */
bool batch_find_escape(struct batch *batch, size_t width, struct cell_place *place);
