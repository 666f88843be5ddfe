/* A sample as HTML, in which data is only ever text. */
#pragma once

#include "base/buf.h"
#include "view/sample.h"

/* Append the rows that the sample kept, in a box that scrolls. Long cells fold. */
void html_table(struct buf *out, const struct sample *sample);

/* Append a caption, such as a title, or a count and a time. */
void html_aside(struct buf *out, struct str text);
