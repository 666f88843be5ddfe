/* Lists of names, as f[…], l[…] and ^{…} have them. */
#pragma once

#include "lang/syntax/parser.h"

/* The next name of a list, up to `end`, after which it has NULL bytes. No variable is seen in it.
 */
bool parse_listed_name(struct parser *parser, const char *end, struct str *name);
