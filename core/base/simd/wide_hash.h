/* XXH3 for long runs of bytes. The library is built for SSE2, which is less than half as fast. */
#pragma once

#include "base/str.h"

#include <stdint.h>
#include <xxhash.h>

uint64_t hash_with_avx2(struct str bytes);

/* The same as XXH3_64bits, on any processor. */
static inline uint64_t wide_hash(struct str bytes)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        return hash_with_avx2(bytes);
#endif
    return XXH3_64bits(bytes.bytes, bytes.len);
}
