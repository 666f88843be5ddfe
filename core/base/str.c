#include "base/str.h"

#include <utf8proc.h>

static size_t ascii_length(struct str text)
{
    enum { WORD = sizeof(uint64_t), BLOCK = 4 * WORD };
    size_t at = 0;

    for (; at + BLOCK <= text.len; at += BLOCK) {
        uint64_t any = 0;

        for (size_t i = 0; i < BLOCK; i += WORD)
            any |= load_u64(text.bytes + at + i);
        if (any & EACH_BYTE(0x80))
            break;
    }
    while (at < text.len && !(text.bytes[at] & 0x80))
        at++;
    return at;
}

bool str_is_utf8(struct str text)
{
    while (text.len) {
        int32_t character;
        ptrdiff_t len = text.bytes[0] & 0x80 ? utf8proc_iterate((const uint8_t *)text.bytes,
                                                                (ptrdiff_t)text.len, &character)
                                             : (ptrdiff_t)ascii_length(text);

        if (len <= 0)
            return false;
        text = str_after(text, (size_t)len);
    }
    return true;
}

bool str_in_list(struct str word, const char *list)
{
    while (list && *list) {
        const char *end = strchrnul(list, ' ');

        if (str_equal(word, str_between(list, end)))
            return true;
        list = *end ? end + 1 : end;
    }
    return false;
}

bool str_is_word(struct str text, const char *besides)
{
    for (size_t i = 0; i < text.len; i++)
        if (!is_word_byte(text.bytes[i]) && !strchr(besides, text.bytes[i]))
            return false;
    return text.len;
}
