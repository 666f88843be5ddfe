/* libFuzzer's entry. WEIR_FUZZ names the target. */
#include "targets.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t len);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t len)
{
    static struct weir *weir;
    const char *target = getenv("WEIR_FUZZ");
    struct weir_error error;

    if (!weir)
        weir = weir_open(
            &(struct weir_options){ .threads = 1, .chunk_bytes = 200, .session = "session" },
            &error);
    if (!weir || !target || !fuzz_one(weir, target, (struct str){ (const char *)bytes, len }))
        abort();
    return 0;
}
