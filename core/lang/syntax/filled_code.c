#include "lang/syntax/filled_code.h"

#include "base/number.h"
#include "lang/syntax/filling.h"

/* Whether the walk is at a cell that must stay text. */
static bool at_text(const struct code_walk *walk)
{
    return walk_at_cell(walk) && !walk_at_whole(walk);
}

static bool stays_text(const struct code_walk *walk, const char *sigils)
{
    const char *cell = walk->piece.bytes;

    if (!walk->quote)
        return walk_at_word(walk, "") || number_read(walk->piece).kind != NUMBER_NONE;
    return !strchr(cell, walk->quote) && !strpbrk(cell, "\\\n\r") && !strpbrk(cell, sigils);
}

bool parse_program(struct parser *parser, const char *sigils, struct word *code)
{
    struct code_walk walk;

    if (!walk_start(parser, QUOTING_PROGRAM, &walk) || !parse_code(parser, code))
        return false;
    while (walk_on(&walk))
        if (at_text(&walk) && !stays_text(&walk, sigils))
            return walk_refuse(&walk, code->at) ||
                   error_hint(parser->error, "give it to the code as a row: i%s before this stage",
                              walk.variable->name.bytes);
    return true;
}

/* The shell never runs what a variable expands to, even where the walk has misjudged a quote. */
static bool add_reference(struct buf *script, const struct code_walk *walk,
                          struct paths *environment)
{
    const struct parser *parser = walk->parser;
    const char *before = !walk->quote ? "\"" : walk->quote == '"' ? "" : "'\"";
    const char *after = walk->quote == '\'' ? "\"'" : before;
    size_t number = environment->count + 1;

    buf_printf(script, "%s${WEIR_CELL_%zu}%s", before, number, after);
    return paths_add(environment, parser->arena,
                     arena_printf(parser->arena, "WEIR_CELL_%zu=%s", number, walk->piece.bytes),
                     parser->error);
}

static bool end_environment(struct parser *parser, struct paths *environment)
{
    environment->items = arena_grow(parser->arena, environment->items, environment->count,
                                    sizeof *environment->items);
    if (environment->items)
        environment->items[environment->count] = NULL;
    return environment->items || error_memory(parser->error);
}

bool parse_shell_script(struct parser *parser, struct word *script, struct paths *environment)
{
    struct code_walk walk;
    struct buf text = { 0 };
    bool ok = walk_start(parser, QUOTING_SHELL, &walk) && parse_code(parser, script);

    while (ok && walk_on(&walk))
        if (at_text(&walk) && !walk_at_word(&walk, "./:,+-"))
            ok = add_reference(&text, &walk, environment);
        else
            buf_add_str(&text, walk.piece);
    if (ok && environment->count) {
        script->text = text.failed ? (struct str){ 0 } : arena_str(parser->arena, buf_str(&text));
        ok = end_environment(parser, environment) &&
             (script->text.bytes || error_memory(parser->error));
    }
    buf_release(&text);
    return ok;
}
