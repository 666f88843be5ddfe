#include "store/record.h"

#include "base/buf.h"

#include <ctype.h>
#include <stdlib.h>

json_t *record_string(struct str bytes)
{
    struct buf escaped = { 0 };

    for (size_t i = 0; i < bytes.len; i++) {
        uint8_t byte = (uint8_t)bytes.bytes[i];

        if (byte == '%' || !byte || byte > 127)
            buf_printf(&escaped, "%%%02X", byte);
        else
            buf_add_byte(&escaped, (char)byte);
    }

    json_t *string = json_string(buf_text(&escaped));

    buf_release(&escaped);
    return string;
}

struct str record_unescape(struct arena *arena, const char *escaped)
{
    char *bytes = (char *)arena_str(arena, str_of(escaped)).bytes;
    size_t len = 0;

    if (!bytes)
        return (struct str){ 0 };
    for (const char *next = escaped; *next; next++) {
        if (*next == '%' && isxdigit((uint8_t)next[1]) && isxdigit((uint8_t)next[2])) {
            bytes[len++] = (char)strtoul((char[]){ next[1], next[2], 0 }, NULL, 16);
            next += 2;
        } else {
            bytes[len++] = *next;
        }
    }
    bytes[len] = '\0';
    return (struct str){ bytes, len };
}

bool record_put(json_t *object, struct str key, json_t *value)
{
    json_t *escaped = record_string(key);
    bool ok = !json_object_set_new(object, json_string_value(escaped), value);

    json_decref(escaped);
    return ok;
}

json_t *record_get(const json_t *object, struct str key)
{
    json_t *escaped = record_string(key);
    json_t *value = json_object_get(object, json_string_value(escaped));

    json_decref(escaped);
    return value;
}
