/* How a screen shows numbers: computed ones to about six digits, and all lined up at the point. */
#pragma once

#include "batch/value.h"

/* A flag beside the value_flags: this numeral is the text of a computed number. */
enum { FIGURE_COMPUTED = 128 };

/*
 * The text of any cell on a screen, which may be put in room. Only the fraction of a computed
 * number is rounded: integers, cents and what a file spelled stay as they are.
 */
struct str figure_text(struct value cell, struct number_text *room);

/*
 * The terminal cells that this text of a number takes after its units digit. Numbers line up when
 * each is padded on the right to the longest tail of its column.
 */
size_t figure_tail(struct value cell, struct str text);
