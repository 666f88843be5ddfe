#include "ops/filled_code.h"

#include "base/number.h"

enum { SHOWN_BYTES = 80 };

/* A walk through code as it was typed. */
struct code_walk {
    const struct parser *parser;
    struct str rest;
    bool is_shell;
    char quote; /* that would end what is open: a newline, for a comment; or 0 */
    bool escaped, mid_word;

    struct str piece;                  /* one byte, or what fills in a variable */
    const struct definition *variable; /* NULL for a byte */
};

/* Start a walk through the code that the parser stands at, which is empty if no cell is within. */
static bool start_walk(const struct parser *parser, bool is_shell, struct code_walk *walk)
{
    struct parser bare = *parser;
    struct word typed;

    *walk = (struct code_walk){ parser, .is_shell = is_shell };
    if (!parser->definitions || !parser->definitions->holds_data)
        return true;
    bare.definitions = NULL;
    if (!parse_code(&bare, &typed))
        return false;

    const struct definition *first = parser_variable_at(parser, typed.text);

    if (!first || first->name.len < typed.text.len)
        walk->rest = typed.text;
    return true;
}

static void follow_quotes(struct code_walk *walk, char byte)
{
    if (walk->escaped)
        walk->escaped = false;
    else if (byte == '\\')
        walk->escaped = !walk->is_shell || walk->quote != '\'';
    else if (byte == walk->quote)
        walk->quote = 0;
    else if (!walk->quote && (byte == '"' || byte == '\''))
        walk->quote = byte;
    else if (!walk->quote && walk->is_shell && byte == '#' && !walk->mid_word)
        walk->quote = '\n';
    walk->mid_word = !is_space(byte);
}

static bool walk_on(struct code_walk *walk)
{
    if (!walk->rest.len)
        return false;

    const struct definition *variable = parser_variable_at(walk->parser, walk->rest);

    walk->variable = variable && variable->value.bytes ? variable : NULL;
    walk->piece = walk->variable ? variable->value : (struct str){ walk->rest.bytes, 1 };
    walk->rest = str_after(walk->rest, walk->variable ? variable->name.len : 1);
    follow_quotes(walk, (char)(walk->variable ? 'x' : walk->piece.bytes[0]));
    return true;
}

static bool is_word_with(struct str text, const char *others)
{
    for (size_t i = 0; i < text.len; i++)
        if (!is_word_byte(text.bytes[i]) && !strchr(others, text.bytes[i]))
            return false;
    return true;
}

static bool stays_text(const struct code_walk *walk, const char *sigils)
{
    const char *cell = walk->piece.bytes;

    if (!walk->quote)
        return is_word_with(walk->piece, "") || number_read(walk->piece).kind != NUMBER_NONE;
    return !strchr(cell, walk->quote) && !strpbrk(cell, "\\\n\r") && !strpbrk(cell, sigils);
}

bool parse_program(struct parser *parser, const char *sigils, struct word *code)
{
    struct code_walk walk;

    if (!start_walk(parser, false, &walk) || !parse_code(parser, code))
        return false;
    while (walk_on(&walk))
        if (walk.variable && walk.variable->holds_data && !stays_text(&walk, sigils))
            return error_spell(parser->error, code->at,
                               "%s is \"%.*s\", which would become code here",
                               walk.variable->name.bytes,
                               (int)min_size(walk.piece.len, SHOWN_BYTES), walk.piece.bytes) ||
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
    bool ok = start_walk(parser, true, &walk) && parse_code(parser, script);

    while (ok && walk_on(&walk))
        if (walk.variable && walk.variable->holds_data && !is_word_with(walk.piece, "./:,+-"))
            ok = add_reference(&text, &walk, environment);
        else
            buf_add_str(&text, walk.piece);
    if (ok && environment->count)
        ok = end_environment(parser, environment) &&
             ((!text.failed && (script->text = arena_str(parser->arena, buf_str(&text))).bytes) ||
              error_memory(parser->error));
    buf_release(&text);
    return ok;
}
