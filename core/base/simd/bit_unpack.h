/*
 * Bit unpacking: integers of one width lie end to end, lowest bit first. Eight of them fill whole
 * bytes, so they are taken eight at a time, and both the input and the output must be padded.
 */
#pragma once

#include "base/str.h"

enum { UNPACKED_WIDTH_MAX = 32 };

void bits_unpack(const char *from, unsigned width, size_t count, uint32_t *out);

/* The same, with `base` added to each. The sum wraps. */
void bits_unpack_wide(const char *from, unsigned width, size_t count, uint64_t base, int64_t *out);
