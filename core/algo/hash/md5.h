/* The MD5 digests of a column of texts, by libmd. */
#pragma once

#include "batch/value.h"

struct digest {
    uint8_t bytes[16];
};

/* The digest of each value's text followed by suffix; NULL where memory runs out. */
const struct digest *md5_each(struct arena *arena, const struct value *texts, size_t count,
                              struct str suffix);

/* Write the digest of each value's text, in hex. False where memory runs out. */
bool md5_each_as_hex(struct arena *arena, const struct value *texts, size_t count,
                     struct value *out);

/* Two digits to a byte; returns the end. */
char *print_hex(char *to, const uint8_t *bytes, size_t count);
