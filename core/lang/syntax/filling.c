#include "lang/syntax/filling.h"

#include "lang/syntax/internal.h"

enum { SHOWN_BYTES = 80 };

bool walk_start(const struct parser *parser, enum quoting quoting, struct code_walk *walk)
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

bool walk_on(struct code_walk *walk)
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

bool walk_at_cell(const struct code_walk *walk)
{
    return walk->variable && walk->variable->holds_data;
}

bool walk_at_whole(const struct code_walk *walk)
{
    return walk->spelling.len == walk->typed.len;
}

bool walk_at_word(const struct code_walk *walk, const char *others)
{
    return !walk->piece.len || str_is_word(walk->piece, others);
}

bool walk_refuse(const struct code_walk *walk, struct span at)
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
