/* Requests about a cell that is being typed. Jupyter counts characters, and weir counts bytes. */
#include "kernel.h"

static bool starts_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

/* Clamped, as some front ends count UTF-16 units. */
static size_t cursor_of(const struct exchange *exchange, const char *code)
{
    json_int_t characters = field_number(exchange, "cursor_pos", INT32_MAX);
    size_t at = 0;

    for (; code[at] && (characters > 0 || !starts_character(code[at])); at++)
        characters -= starts_character(code[at]);
    return at;
}

static json_int_t characters_before(const char *code, size_t end)
{
    json_int_t characters = 0;

    for (size_t at = 0; at < end && code[at]; at++)
        characters += starts_character(code[at]);
    return characters;
}

json_t *on_complete(const struct exchange *exchange)
{
    const char *code = field_text(exchange, "code");
    struct weir_matches matches =
        weir_complete(exchange->kernel->weir, code, cursor_of(exchange, code));
    json_int_t start = characters_before(code, matches.start),
               end = characters_before(code, matches.end);
    json_t *texts = json_array(), *kinds = json_array();

    for (size_t i = 0; i < matches.count; i++) {
        json_t *text = json_words(matches.items[i].text);

        json_array_append_new(kinds, json_pack("{sO ss sI sI}", "text", text, "type",
                                               matches.items[i].kind, "start", start, "end", end));
        json_array_append_new(texts, text);
    }
    return json_pack("{ss so sI sI s{so}}", "status", "ok", "matches", texts, "cursor_start", start,
                     "cursor_end", end, "metadata", "_jupyter_types_experimental", kinds);
}

json_t *on_inspect(const struct exchange *exchange)
{
    const char *code = field_text(exchange, "code");
    const char *text = weir_inspect(exchange->kernel->weir, code, cursor_of(exchange, code));

    return json_pack("{ss sb s{so*} s{}}", "status", "ok", "found", text != NULL, "data",
                     "text/plain", text ? json_words(text) : NULL, "metadata");
}

json_t *on_is_complete(const struct exchange *exchange)
{
    enum weir_readiness readiness =
        weir_is_complete(exchange->kernel->weir, field_text(exchange, "code"));

    if (readiness == WEIR_INCOMPLETE)
        return json_pack("{ss ss}", "status", "incomplete", "indent", "");
    return json_pack("{ss}", "status", readiness == WEIR_COMPLETE ? "complete" : "invalid");
}
