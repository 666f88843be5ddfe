/*
 * Debian's snappy calls memmove for each literal and each match, always for 64 bytes. The way
 * through the PLT and glibc's tests of the length is about an eighth of its time. So the linker
 * sends the program's calls here (see --wrap in CMakeLists.txt), and that length takes a shorter
 * way.
 */
#include "base/str.h"

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker's names */
void *__real_memmove(void *to, const void *from, size_t len);
void *__wrap_memmove(void *to, const void *from, size_t len);

__attribute__((aligned(64))) void *__wrap_memmove(void *to, const void *from, size_t len)
{
#ifdef __x86_64__
    /* A call to a function that is compiled for AVX would lose half of the gain. */
    if (LIKELY(len == 64) && LIKELY(__builtin_cpu_supports("avx"))) {
        __asm__ volatile("vmovdqu (%1), %%ymm0; vmovdqu 32(%1), %%ymm1;"
                         "vmovdqu %%ymm0, (%0); vmovdqu %%ymm1, 32(%0); vzeroupper"
                         :
                         : "r"(to), "r"(from)
                         : "xmm0", "xmm1", "memory");
        return to;
    }
#endif
    return __real_memmove(to, from, len);
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
