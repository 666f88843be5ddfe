/* From a batch of a table to arrays of its columns' types. */
#pragma once

#include "batch/batch.h"
#include "format/typed/array.h"

/*
 * Replace what an array of a struct of the columns holds with the rows of a batch. A value that its
 * column's type cannot hold, such as text that is not UTF-8, is an error that blames its row. The
 * array may point into the batch.
 */
bool batch_convert(struct batch *batch, struct array *rows, struct error *err);
