/* The types of a checkpoint's columns, as its footer holds them. */
#pragma once

#include "batch/schema.h"
#include "store/packed.h"

/* `found` has the struct column_type that the rows gave each column, or is empty. */
void pack_types(struct buf *out, const struct schema *schema, struct str found);

/* Before version 3 the footer ends without them. */
void unpack_types(struct unpacker *in, struct schema *schema);
