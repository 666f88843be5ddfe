/*
 * The catalog's JSON. Paths and spells are any bytes, while JSON is UTF-8, so `%` and bytes beyond
 * ASCII are kept as %XX. A member that is absent or of another type reads as empty.
 */
#pragma once

#include "base/arena.h"

#include <jansson.h>

json_t *record_string(struct str bytes); /* NULL where memory runs out, as all of jansson takes */

/* Padded, and ended by NUL; NULL bytes where memory runs out. */
struct str record_unescape(struct arena *arena, const char *escaped);

/* Set a member whose key is any bytes, and take over the value. */
bool record_put(json_t *object, struct str key, json_t *value);
json_t *record_get(const json_t *object, struct str key);

static inline const char *record_escaped(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text ? text : "";
}

static inline struct str record_text(struct arena *arena, const json_t *object, const char *key)
{
    return record_unescape(arena, record_escaped(object, key));
}

static inline uint64_t record_count(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static inline bool record_flag(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}
