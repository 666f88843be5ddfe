#include "base/codec/base64.h"

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

char *base64_encode(char *to, struct str bytes)
{
    const uint8_t *from = (const uint8_t *)bytes.bytes;

    for (size_t at = 0; at < bytes.len; at += 3) {
        bool second = at + 1 < bytes.len, third = at + 2 < bytes.len;
        uint32_t group =
            from[at] << 16 | (second ? from[at + 1] << 8 : 0) | (third ? from[at + 2] : 0);

        *to++ = digits[group >> 18];
        *to++ = digits[group >> 12 & 63];
        *to++ = second ? digits[group >> 6 & 63] : '=';
        *to++ = third ? digits[group & 63] : '=';
    }
    return to;
}

char *base64_decode(char *to, struct str text)
{
    int8_t worth[256];
    uint32_t bits = 0;
    int seen = 0; /* turns negative at a byte that is no digit */

    if (text.len % 4)
        return NULL;
    memset(worth, -1, sizeof worth);
    for (int8_t digit = 0; digit < 64; digit++)
        worth[(uint8_t)digits[digit]] = digit;
    for (int pad = 0; pad < 2 && str_ends_with(text, STR("=")); pad++)
        text.len--;
    for (size_t at = 0; at < text.len; at++) {
        seen |= worth[(uint8_t)text.bytes[at]];
        bits = bits << 6 | (worth[(uint8_t)text.bytes[at]] & 63);
        if (at % 4)
            *to++ = (char)(bits >> (6 - 2 * (at % 4)));
    }
    return seen < 0 ? NULL : to;
}
