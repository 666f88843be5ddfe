/*
 * Parquet has no zones and no categories. Arrow's writers keep them in an Arrow schema, which they
 * put among a footer's keys and values.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "batch/declared.h"
#include "format/parquet/thrift.h"
#include "format/parquet/write/thrift_out.h"

/* Add that field to a footer, if the table has anything for it. */
void parquet_put_arrow_schema(struct thrift_out *footer, const struct declared_type *table);

/* Read that field, and give the table what it says. A schema that does not fit is passed over. */
bool parquet_read_arrow_schema(struct declared_type *table, struct bytes_in *in,
                               struct thrift_field list, struct arena *arena, struct error *err);
