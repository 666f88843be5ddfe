/* The cells of a worksheet, from the XML of an Office Open XML workbook. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/*
 * Append a tab-separated line for each row of a sheet, given the workbook's shared strings. Cells
 * are as they are stored, so a date is a number. A tab or a newline in one is spelled \t or \n.
 */
bool xlsx_print(struct buf *out, struct str sheet, struct str strings, struct error *err);
