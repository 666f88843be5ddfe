/*
 * The variables of f[…] and l[…]. A value goes into text that the parser has already cut out, so
 * no data can change which operators a spell has.
 */
#include "lang/syntax/internal.h"

bool parser_define(struct parser *parser, enum definition_kind kind, struct str name,
                   struct str value)
{
    struct definition *definition = PARSER_NEW(parser, struct definition);

    if (!definition)
        return false;
    *definition = (struct definition){ kind, name, value, parser->definitions };
    definition->holds_data = definition->earlier && definition->earlier->holds_data;
    parser->definitions = definition;
    return true;
}

const struct definition *parser_variable_at(const struct parser *parser, struct str text)
{
    const struct definition *best = NULL;

    for (const struct definition *one = parser->definitions; one; one = one->earlier)
        if (one->kind == DEFINED_VARIABLE && str_starts_with(text, one->name) &&
            (!best || one->name.len > best->name.len))
            best = one;
    return best;
}

bool parser_awaits_value(const struct parser *parser, struct str text)
{
    for (; text.len; text = str_after(text, 1)) {
        const struct definition *variable = parser_variable_at(parser, text);

        if (variable && !variable->value.bytes)
            return true;
    }
    return false;
}

bool parser_has_values(const struct parser *parser)
{
    for (const struct definition *one = parser->definitions; one; one = one->earlier)
        if (one->kind == DEFINED_VARIABLE && one->value.bytes)
            return true;
    return false;
}

bool parser_at_variable(const struct parser *parser)
{
    struct str rest = parser_rest(parser);

    return !is_word_byte(rest.bytes[0]) && parser_variable_at(parser, rest);
}

bool parser_replace_text(struct parser *parser, struct word *word, const struct buf *text)
{
    uint32_t *offsets = parser_alloc(parser, text->len + 1, sizeof *offsets);

    for (size_t i = 0; offsets && i <= text->len; i++)
        offsets[i] = i ? word->at.end : word->at.start;
    word->offsets = offsets;
    word->text = arena_str(parser->arena, buf_str(text));
    return (offsets && word->text.bytes && !text->failed) || error_memory(parser->error);
}

bool parser_substitute(struct parser *parser, struct word *word)
{
    if (!parser_has_values(parser))
        return true;

    struct buf text = { 0 };

    for (struct str rest = word->text; rest.len;) {
        const struct definition *variable = parser_variable_at(parser, rest);
        struct str taken = { rest.bytes, variable ? variable->name.len : 1 };

        buf_add_str(&text, variable && variable->value.bytes ? variable->value : taken);
        rest = str_after(rest, taken.len);
    }

    bool ok = str_equal(buf_str(&text), word->text) || parser_replace_text(parser, word, &text);

    buf_release(&text);
    return ok;
}
