/* Parquet's statistics as zone maps. */
#pragma once

#include "expr/predicate.h"
#include "format/parquet/read/pages.h"

/* The range of a column that is one leaf, in a whole chunk. */
struct column_range range_of_chunk(const struct parquet_leaf *leaf,
                                   const struct parquet_chunk *chunk);

/* The same in the pages of a window that hold count rows from `first`, none of which is
 * decompressed. */
bool range_of_rows(struct page_window *window, uint64_t first, size_t count,
                   struct column_range *range);
