/* Finding the ends of words, quotes and lines in a cell, without parsing it. */
#pragma once

#include "base/str.h"

/* The letters, digits and _ from an offset on; and all up to the next space. Either may be empty.
 */
struct str identifier_at(struct str text, size_t at);
struct str word_at(struct str text, size_t at);

bool is_identifier(struct str text); /* all of it is one, and no digit starts it */

size_t line_end(struct str text, size_t at); /* at its newline, if it has one */

/* Past the quoted part of an expression that starts here. One that is not closed ends with its
 * line. */
size_t quoted_end(struct str text, size_t start, bool *closed);
