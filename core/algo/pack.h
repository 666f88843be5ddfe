/* A whole batch as one run of bytes, which mean something only to the process that made them. */
#pragma once

#include "algo/encode.h"

/* In the batch's arena, or the batch's own text. NULL bytes where memory runs out. */
struct str batch_pack(struct batch *batch, const struct schema *schema);

/* The bytes are padded and aligned, and must last as long as the batch. False if out of memory. */
bool batch_unpack(struct batch *batch, const struct schema *schema, struct str bytes, size_t count);
