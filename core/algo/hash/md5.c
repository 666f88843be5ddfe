#include "algo/hash/md5.h"

#include <md5.h>

const struct digest *md5_each(struct arena *arena, const struct value *texts, size_t count,
                              struct str suffix)
{
    struct digest *digests = ARENA_ARRAY(arena, struct digest, count);

    for (size_t i = 0; digests && i < count; i++) {
        MD5_CTX context;

        MD5Init(&context);
        MD5Update(&context, (const uint8_t *)texts[i].bytes, texts[i].len);
        MD5Update(&context, (const uint8_t *)suffix.bytes, suffix.len);
        MD5Final(digests[i].bytes, &context);
    }
    return digests;
}

char *print_hex(char *to, const uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        *to++ = "0123456789abcdef"[bytes[i] >> 4];
        *to++ = "0123456789abcdef"[bytes[i] & 15];
    }
    return to;
}

bool md5_each_as_hex(struct arena *arena, const struct value *texts, size_t count,
                     struct value *out)
{
    const struct digest *digests = md5_each(arena, texts, count, STR(""));
    size_t len = 2 * sizeof *digests;
    char *text = arena_alloc(arena, count * len);

    if (!digests || !text)
        return false;
    print_hex(text, (const uint8_t *)digests, count * sizeof *digests);
    for (size_t i = 0; i < count; i++)
        out[i] = value_cell((struct str){ text + i * len, len });
    return true;
}
