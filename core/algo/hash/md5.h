/* MD5 of many short texts at once, one to each lane of a vector. */
#pragma once

#include "base/simd/simd.h"
#include "batch/value.h"

struct digest {
    uint8_t bytes[16];
};

/* The digest of each value's text followed by suffix; NULL where memory runs out. */
const struct digest *md5_each(struct arena *arena, const struct simd *simd,
                              const struct value *texts, size_t count, struct str suffix);

/* Write the digest of each value's text, in hex. False where memory runs out. */
bool md5_each_as_hex(struct arena *arena, const struct simd *simd, const struct value *texts,
                     size_t count, struct value *out);

/* Two digits to a byte; returns the end. */
char *print_hex(char *to, const uint8_t *bytes, size_t count);
