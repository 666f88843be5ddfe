/* The latest cells of this kernel, which is the only session that it knows. */
#include "kernel.h"

#include <fnmatch.h>
#include <string.h>

enum { SESSION = 1, RESULT_BYTES_MAX = 4096 };
enum { COUNT, CELL, RESULT };

void history_add(struct kernel *kernel, const char *cell, json_t *result)
{
    const char *redacted = weir_redact(kernel->weir, cell);

    if (!redacted)
        return;
    if (json_array_size(kernel->history) == HISTORY_MAX)
        json_array_remove(kernel->history, 0);
    json_array_append_new(
        kernel->history, json_pack("[IsO?]", kernel->execution_count, redacted,
                                   json_string_length(result) <= RESULT_BYTES_MAX ? result : NULL));
}

static bool is_repeated_later(const json_t *history, size_t index)
{
    const json_t *cell = json_array_get(json_array_get(history, index), CELL);

    while (++index < json_array_size(history))
        if (json_equal(cell, json_array_get(json_array_get(history, index), CELL)))
            return true;
    return false;
}

static bool is_asked_for(const struct exchange *exchange, size_t index)
{
    const json_t *history = exchange->kernel->history, *entry = json_array_get(history, index);
    const char *access = field_text(exchange, "hist_access_type"),
               *pattern = field_text(exchange, "pattern");
    json_int_t count = json_integer_value(json_array_get(entry, COUNT)),
               session = field_number(exchange, "session", 0);

    if (!strcmp(access, "range"))
        return (!session || session == SESSION) && count >= field_number(exchange, "start", 0) &&
               count < field_number(exchange, "stop", INT32_MAX);
    if (!strcmp(access, "search"))
        return !(pattern[0] &&
                 fnmatch(pattern, json_string_value(json_array_get(entry, CELL)), 0)) &&
               !(field_flag(exchange, "unique", false) && is_repeated_later(history, index));
    return true;
}

json_t *on_history(const struct exchange *exchange)
{
    const json_t *history = exchange->kernel->history;
    json_int_t wanted = field_number(exchange, "n", HISTORY_MAX);
    json_t *found = json_array();

    for (size_t index = json_array_size(history);
         index-- && (json_int_t)json_array_size(found) < wanted;) {
        json_t *entry = json_array_get(history, index), *cell = json_array_get(entry, CELL);

        if (is_asked_for(exchange, index))
            json_array_insert_new(
                found, 0,
                json_pack("[iOo]", SESSION, json_array_get(entry, COUNT),
                          field_flag(exchange, "output", false)
                              ? json_pack("[OO]", cell, json_array_get(entry, RESULT))
                              : json_incref(cell)));
    }
    return json_pack("{ss so}", "status", "ok", "history", found);
}
