/* A text that needs more than one block goes to the library. */
#include "algo/hash/md5.h"

#include <md5.h>

enum { BLOCK_BYTES = 64, ONE_BLOCK_BYTES = 55, LENGTH_WORD = 14 };

static void digest_long(struct str text, struct str suffix, struct digest *digest)
{
    MD5_CTX context;

    MD5Init(&context);
    MD5Update(&context, (const uint8_t *)text.bytes, text.len);
    MD5Update(&context, (const uint8_t *)suffix.bytes, suffix.len);
    MD5Final(digest->bytes, &context);
}

static void digest_some(const struct simd *simd, const struct value *texts, size_t count,
                        struct str suffix, struct digest *digests)
{
    uint32_t blocks[MD5_LANES][MD5_BLOCK_ROOM];

    for (size_t lane = 0; lane < MD5_LANES; lane++) {
        bool fits = lane < count && texts[lane].len + suffix.len <= ONE_BLOCK_BYTES;
        char *block = (char *)blocks[lane];
        char *end = fits ? copy_padded(block, texts[lane].bytes, texts[lane].len) : block;

        for (size_t i = 0; fits && i < suffix.len; i++)
            *end++ = suffix.bytes[i];
        memset(end, 0, BLOCK_BYTES);
        *end = (char)0x80;
        blocks[lane][LENGTH_WORD] = 8 * (uint32_t)(end - block);
    }
    simd->md5(blocks);
    for (size_t lane = 0; lane < count; lane++) {
        memcpy(digests[lane].bytes, blocks[lane], sizeof *digests);
        if (texts[lane].len + suffix.len > ONE_BLOCK_BYTES)
            digest_long(value_str(texts[lane]), suffix, &digests[lane]);
    }
}

const struct digest *md5_each(struct arena *arena, const struct simd *simd,
                              const struct value *texts, size_t count, struct str suffix)
{
    struct digest *digests = ARENA_ARRAY(arena, struct digest, count);

    for (size_t done = 0; digests && done < count; done += MD5_LANES)
        digest_some(simd, texts + done, min_size(MD5_LANES, count - done), suffix, digests + done);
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

bool md5_each_as_hex(struct arena *arena, const struct simd *simd, const struct value *texts,
                     size_t count, struct value *out)
{
    const struct digest *digests = md5_each(arena, simd, texts, count, STR(""));
    size_t len = 2 * sizeof *digests;
    char *text = arena_alloc(arena, count * len);

    if (!digests || !text)
        return false;
    print_hex(text, (const uint8_t *)digests, count * sizeof *digests);
    for (size_t i = 0; i < count; i++)
        out[i] = value_cell((struct str){ text + i * len, len });
    return true;
}
