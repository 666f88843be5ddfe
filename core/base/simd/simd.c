/* Choosing the kernels. */
#include "base/simd/simd.h"

extern const struct simd simd_portable, simd_avx2, simd_avx512, simd_neon;

const struct simd *simd_available(size_t nth)
{
    const struct simd *sets[3];
    size_t count = 0;

#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512bw"))
        sets[count++] = &simd_avx512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
        sets[count++] = &simd_avx2;
#elif defined(__aarch64__)
    sets[count++] = &simd_neon;
#endif
    sets[count++] = &simd_portable;
    return nth < count ? sets[nth] : NULL;
}

const struct simd *simd_choose(const char *name)
{
    const struct simd *simd;

    for (size_t i = 0; (simd = simd_available(i)); i++)
        if (!name || !strcmp(name, simd->name))
            break;
    return simd;
}

struct byte_set byte_set_of(struct str ascii)
{
    struct byte_set set = { 0 };

    for (size_t i = 0; i < ascii.len; i++)
        set.rows[ascii.bytes[i] & 15] |= (uint8_t)(1U << (ascii.bytes[i] >> 4 & 7));
    return set;
}

struct byte_set byte_set_inverse(struct byte_set set)
{
    for (size_t i = 0; i < COUNT_OF(set.rows); i++)
        set.rows[i] = (uint8_t)~set.rows[i];
    set.beyond_ascii = !set.beyond_ascii;
    return set;
}
