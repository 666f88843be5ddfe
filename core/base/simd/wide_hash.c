/* xxHash chooses its kernel by the target that it is compiled for. Clang ignores this pragma. */
#if defined(__x86_64__) && !defined(__clang__)
#pragma GCC target("avx2")
#endif

#define XXH_INLINE_ALL
#include "base/simd/wide_hash.h"

uint64_t hash_with_avx2(struct str bytes)
{
    return XXH3_64bits(bytes.bytes, bytes.len);
}
