#include "lang/syntax/filling.h"

#include "base/number.h"
#include "lang/syntax/internal.h"

enum { SHOWN_BYTES = 80 };

enum quoting { QUOTING_PROGRAM, QUOTING_SHELL, QUOTING_EXPRESSION };

/* A walk through text as it was typed, which keeps track of its quotes. */
struct code_walk {
    const struct parser *parser;
    enum quoting quoting;
    struct str typed, rest;
    char quote;          /* that would end what is open: a newline, for a comment; or 0 */
    const char *opening; /* of that quote */
    bool escaping, mid_word;

    struct str piece;                  /* one byte, or what fills in a variable */
    const struct definition *variable; /* NULL for a byte */
    struct str spelling;               /* of the piece, in what was typed */
    bool escaped;                      /* a backslash stands before the piece */
};

/* Start at what parse_code would take. The walk is empty where no cell can be within. */
static bool walk_start(const struct parser *parser, enum quoting quoting, struct code_walk *walk)
{
    struct parser bare = *parser;
    struct word typed;

    *walk = (struct code_walk){ parser, quoting };
    if (!parser->definitions || !parser->definitions->holds_data)
        return true;
    bare.definitions = NULL;
    if (!parse_code(&bare, &typed))
        return false;
    walk->typed = walk->rest = typed.text;
    return true;
}

static void follow_quotes(struct code_walk *walk, char byte)
{
    char raw = walk->quoting == QUOTING_SHELL ? '\'' : '`'; /* the quote that has no escapes */
    bool opens =
        byte == '"' || byte == '\'' || (byte == '`' && walk->quoting == QUOTING_EXPRESSION);

    walk->escaped = walk->escaping;
    if (walk->escaping) {
        walk->escaping = false;
    } else if (byte == '\\') {
        walk->escaping = walk->quote != raw && walk->quote != '\n';
    } else if (byte == walk->quote) {
        walk->quote = 0;
    } else if (!walk->quote && opens) {
        walk->quote = byte;
        walk->opening = walk->spelling.bytes;
    } else if (!walk->quote && walk->quoting != QUOTING_PROGRAM && byte == '#' && !walk->mid_word) {
        walk->quote = '\n';
    }
    walk->mid_word = !is_space(byte);
}

/* Move to the next piece. Gives false at the end. */
static bool walk_on(struct code_walk *walk)
{
    if (!walk->rest.len)
        return false;

    const struct definition *variable = parser_variable_at(walk->parser, walk->rest);

    walk->variable = variable && variable->value.bytes ? variable : NULL;
    walk->spelling = (struct str){ walk->rest.bytes, walk->variable ? variable->name.len : 1 };
    walk->piece = walk->variable ? variable->value : walk->spelling;
    walk->rest = str_after(walk->rest, walk->spelling.len);
    follow_quotes(walk, (char)(walk->variable ? 'x' : walk->piece.bytes[0]));
    return true;
}

static bool walk_at_cell(const struct code_walk *walk)
{
    return walk->variable && walk->variable->holds_data;
}

/* Whether the piece is all of the text. */
static bool walk_at_whole(const struct code_walk *walk)
{
    return walk->spelling.len == walk->typed.len;
}

/* Whether the piece has only word bytes and those in `others`. It may be empty. */
static bool walk_at_word(const struct code_walk *walk, const char *others)
{
    return !walk->piece.len || str_is_word(walk->piece, others);
}

/* Fail, as the cell here cannot be kept from becoming code. The caller adds a hint. */
static bool walk_refuse(const struct code_walk *walk, struct span at)
{
    return error_spell(walk->parser->error, at, "%s is \"%.*s\", which would become code here",
                       walk->variable->name.bytes, (int)min_size(walk->piece.len, SHOWN_BYTES),
                       walk->piece.bytes);
}

typedef bool cell_speller(struct buf *out, const struct code_walk *walk, struct span at);

static bool parse_filled(struct parser *parser, enum quoting quoting, cell_speller *spell_cell,
                         struct word *word)
{
    struct code_walk walk;
    struct buf text = { 0 };
    bool ok = walk_start(parser, quoting, &walk) && parse_code(parser, word);

    while (ok && walk_on(&walk)) {
        if (!walk_at_cell(&walk)) {
            buf_add_str(&text, walk.piece);
            continue;
        }
        if (walk.escaped) /* The typed backslash must not escape the cell's first byte. */
            buf_add_byte(&text, '\\');
        ok = spell_cell(&text, &walk, word->at);
    }
    if (ok && walk.typed.len)
        ok = parser_replace_text(parser, word, &text);
    buf_release(&text);
    return ok;
}

/* These escapes mean the same in JSON and EDN, which `rows` takes. */
static void add_escaped(struct buf *out, struct str text, char quote)
{
    for (size_t i = 0; i < text.len; i++) {
        char byte = text.bytes[i];

        if (quote == '`')
            buf_add_str(out, byte == '`' ? STR("``") : (struct str){ &byte, 1 });
        else if ((unsigned char)byte < ' ')
            buf_printf(out, "\\u%04x", byte);
        else if (byte == quote || byte == '\\')
            buf_printf(out, "\\%c", byte);
        else
            buf_add_byte(out, byte);
    }
}

static void add_quoted(struct buf *out, struct str text, char quote)
{
    buf_add_byte(out, quote);
    add_escaped(out, text, quote);
    buf_add_byte(out, quote);
}

static bool spell_in_expression(struct buf *out, const struct code_walk *walk,
                                UNUSED struct span at)
{
    char before = (char)(walk->spelling.bytes > walk->typed.bytes ? walk->spelling.bytes[-1] : ' ');
    bool in_name = is_word_byte(before) || is_word_byte(walk->rest.bytes[0]);
    bool number = number_read(walk->piece).kind != NUMBER_NONE;

    if (walk->quote)
        add_escaped(out, walk->piece, walk->quote);
    else if (number && str_starts_with(str_trim(walk->rest), STR("**"))) /* -3 ** 2 is -9 */
        buf_printf(out, "(%.*s)", STR_ARG(walk->piece));
    else if (in_name ? walk_at_word(walk, "") : number)
        buf_add_str(out, walk->piece);
    else
        add_quoted(out, walk->piece, walk_at_whole(walk) || before == '.' ? '`' : '"');
    return true;
}

bool parse_expressions(struct parser *parser, struct word *word)
{
    return parse_filled(parser, QUOTING_EXPRESSION, spell_in_expression, word);
}

/* Quotes that hold more than the cell may hold a script, as in sh -c "…" and awk '…'. */
static bool spell_in_command(struct buf *out, const struct code_walk *walk, struct span at)
{
    bool fills_quotes = walk->quote && walk->opening + 1 == walk->spelling.bytes &&
                        walk->rest.bytes[0] == walk->quote;
    const char quote[] = { walk->quote, 0 };

    if (walk->quote && !fills_quotes) {
        buf_add_str(out, walk->piece);
        if (walk_at_word(walk, "./:,+-"))
            return true;
        (void)walk_refuse(walk, at);
        return error_hint(walk->parser->error, "give it to the program as an argument of its own");
    }
    buf_add_text(out, quote);
    word_quote(out, walk->piece);
    buf_add_text(out, quote);
    return true;
}

bool parse_command(struct parser *parser, struct word *word)
{
    return parse_filled(parser, QUOTING_SHELL, spell_in_command, word);
}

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
