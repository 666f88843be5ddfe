/*
 * Keeping the secrets in URLs out of whatever is stored or shown. The URLs may have any scheme, and
 * stand in any text, in any quotes.
 */
#pragma once

#include "base/buf.h"

/*
 * Append text that is to be stored: https://ann:secret@host becomes https://ann:*@host, and
 * ?password=secret likewise. Redis's password just goes, as WEIR_REDIS_PASSWORD can supply it.
 */
void redact(struct buf *out, struct str text);

/* The same in place, for text that ends in NUL. */
void redact_in_place(char *text);

bool redact_finds_password(struct str text);

/* Whether stored text has a star in place of a password, and so no longer means what it did. */
bool redact_left_star(struct str text);

/* Append text that is to be shown, which also loses the query of each URL: ?token=… becomes ?*. */
void redact_shown(struct buf *out, struct str text);

/* The same in place, with a star for each byte, so that offsets into the text still hold. */
void redact_with_stars(char *text, size_t len);
