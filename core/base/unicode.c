#include "base/unicode.h"

#include <stdlib.h>
#include <utf8proc.h>

enum { FIRST_COMBINING = 0x300, FIRST_HANGUL_VOWEL = 0x1160, LAST_HANGUL_FINAL = 0x11ff };

bool character_combines(int32_t character)
{
    if (character < FIRST_COMBINING)
        return false;

    utf8proc_category_t category = utf8proc_category(character);

    return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_MC ||
           (character >= FIRST_HANGUL_VOWEL && character <= LAST_HANGUL_FINAL);
}

/* The character at the start of some text, or -1 for a byte that starts none. */
static int32_t take_character(struct str *text)
{
    int32_t character;
    ptrdiff_t len =
        utf8proc_iterate((const uint8_t *)text->bytes, (ptrdiff_t)text->len, &character);

    *text = str_after(*text, len > 0 ? (size_t)len : 1);
    return character;
}

static bool is_padding(int32_t character)
{
    if (character < 0x80)
        return character >= 0 && (!character || is_space((char)character));
    return utf8proc_category(character) == UTF8PROC_CATEGORY_ZS;
}

static bool may_change(int32_t character)
{
    if (character < FIRST_COMBINING)
        return !character;

    const utf8proc_property_t *property = utf8proc_get_property(character);

    return character_combines(character) ||
           (property->decomp_seqindex != UINT16_MAX && !property->decomp_type);
}

bool text_is_surely_normal(struct str text)
{
    int32_t character = -1;

    for (const char *start = text.bytes; text.len;) {
        bool first = text.bytes == start;

        character = take_character(&text);
        if (may_change(character) || (first && is_padding(character)))
            return false;
    }
    return !is_padding(character);
}

static struct str trim_padding(struct str text)
{
    const char *start = NULL, *end = text.bytes;

    while (text.len) {
        const char *at = text.bytes;

        if (is_padding(take_character(&text)))
            continue;
        start = start ? start : at;
        end = text.bytes;
    }
    return str_between(start ? start : end, end);
}

struct str text_normalize(struct arena *arena, struct str text)
{
    if (text_is_surely_normal(text))
        return text;
    text = trim_padding(text);

    char *plain = arena_alloc(arena, text.len);
    uint8_t *composed;
    size_t len = 0;

    if (!plain)
        return (struct str){ 0 };
    for (size_t i = 0; i < text.len; i++)
        if (text.bytes[i])
            plain[len++] = text.bytes[i];

    ptrdiff_t size = utf8proc_map((const uint8_t *)plain, (ptrdiff_t)len, &composed,
                                  UTF8PROC_STABLE | UTF8PROC_COMPOSE);

    if (size < 0)
        return (struct str){ size == UTF8PROC_ERROR_INVALIDUTF8 ? plain : NULL, len };
    text = arena_str(arena, (struct str){ (const char *)composed, (size_t)size });
    free(composed);
    return text;
}

bool require_utf8(struct str text, struct str what, const char *purpose, struct error *err)
{
    if (str_is_utf8(text))
        return true;
    (void)error_failed(err, "%.*s is not UTF-8, which it must be to be %s", STR_ARG(what), purpose);
    return error_hint(err, "open its file with --encoding, such as --encoding windows-1252");
}
