/* Tables in Markdown. Each cell stays text: none can end its row, or become markup. */
#pragma once

#include "base/buf.h"
#include "batch/batch.h"

/* Append the first `width` columns of a batch. Sets out->failed where memory runs out. */
void markdown_print(struct buf *out, struct batch *batch, size_t width);
void markdown_print_rule(struct buf *out, size_t width); /* what follows the header */
