#include "base/percent.h"

#include <ctype.h>
#include <stdlib.h>

void percent_encode(struct buf *out, struct str text, const char *kept)
{
    for (size_t i = 0; i < text.len; i++) {
        char c = text.bytes[i];

        if (is_letter(c) || is_digit(c) || (c && (strchr("-._~", c) || strchr(kept, c))))
            buf_add_byte(out, c);
        else
            buf_printf(out, "%%%02X", (unsigned char)c);
    }
}

struct str percent_decode(struct arena *arena, struct str text, const char *quoted)
{
    char *decoded = (char *)arena_str(arena, text).bytes, *to = decoded;

    if (!decoded)
        return (struct str){ 0 };
    for (const char *from = decoded, *end = from + text.len; from < end;) {
        bool escape = *from == '%' && isxdigit((uint8_t)from[1]) && isxdigit((uint8_t)from[2]);
        char byte = escape ? (char)strtol((char[]){ from[1], from[2], '\0' }, NULL, 16) : *from;

        if (escape && byte && strchr(quoted, byte))
            *to++ = '\\';
        *to++ = byte;
        from += escape ? 3 : 1;
    }
    *to = '\0';
    return str_between(decoded, to);
}
