/* Base64 as in RFC 4648: the standard alphabet, padded, on one line. */
#pragma once

#include "base/str.h"

static inline size_t base64_length(size_t bytes)
{
    return (bytes + 2) / 3 * 4;
}

char *base64_encode(char *to, struct str bytes); /* returns the end */

/* Write at most text.len / 4 * 3 bytes, and return their end; NULL if text is not base64. */
char *base64_decode(char *to, struct str text);
