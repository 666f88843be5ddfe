#include "base/str.h"

#include <utf8proc.h>

bool str_is_utf8(struct str text)
{
    int32_t character;
    ptrdiff_t len;

    while (text.len && (len = utf8proc_iterate((const uint8_t *)text.bytes, (ptrdiff_t)text.len,
                                               &character)) > 0)
        text = str_after(text, (size_t)len);
    return !text.len;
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
