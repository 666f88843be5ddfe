/* Keeping the passwords of redis:// URLs out of whatever is shown or stored. */
#pragma once

#include "base/buf.h"

/*
 * Append text without any password: redis://:secret@host becomes redis://host, and
 * redis://user:secret@host becomes redis://user:@host. Both work where WEIR_REDIS_PASSWORD is set.
 */
void redact(struct buf *out, struct str text);

/* The same in place, for text that ends in NUL. */
void redact_in_place(char *text);

/* The same with a star for each byte, so that offsets into the text still hold. */
void redact_with_stars(char *text, size_t len);
