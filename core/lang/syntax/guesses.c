/*
 * Nearly any word spells some of ni's operators: `info` is the literal "nfo", and `expand` runs the
 * command "xpand". So in a worded spell, which has a verb, a |, a name or a file of a known format,
 * a plain word that would become code or a literal is taken for a guess at a verb, and refused.
 */
#include "format/reader.h"
#include "lang/syntax/internal.h"

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { SHORTEST_GUESS = 4 };

/* How much of a word is a plain one. After a |, so are `md5sum`, `NULL` and `df.dropNa` before (.
 */
static size_t plain_length(const char *word, bool after_bar)
{
    size_t method = strspn(word, LOWER_CASE CAPITALS "._");

    if (after_bar && strspn(word, LOWER_CASE) >= 2)
        return word[method] == '(' ? method : strspn(word, LOWER_CASE "-_0123456789");
    if (after_bar && strspn(word, CAPITALS) >= 3)
        return strspn(word, CAPITALS "_");
    return strspn(word, LOWER_CASE "-_");
}

bool parser_at_guess(const struct parser *parser, struct str token, bool after_bar)
{
    size_t start = parser_offset(parser), len = plain_length(token.bytes, after_bar);
    bool starts_word = !parser->used || token.bytes[-1] == '[';

    if (!starts_word || parser->within.end || start < parser->accepted)
        return false;
    if (after_bar ? !len : len < SHORTEST_GUESS || parser->in_operator)
        return false;
    if (len < token.len && token.bytes[len] != '(')
        return false;

    /* The shell has taken the quotes from a command line, so only a cell has any that count. */
    return !parser->cell ||
           (!parser_open_quote(parser) &&
            str_starts_with(str_after(parser->source, start), (struct str){ token.bytes, len }));
}

static bool check_guess(struct parser *parser)
{
    return !parser->worded || !parser->guess.text.bytes || refuse_guess(parser, &parser->guess);
}

bool parser_note_guess(struct parser *parser, const struct word *word)
{
    if (!parser->guess.text.bytes)
        parser->guess = *word;
    return check_guess(parser);
}

bool parser_note_worded(struct parser *parser)
{
    parser->worded = true;
    return check_guess(parser);
}

bool parser_note_path(struct parser *parser, const char *path)
{
    bool known = format_of_path(path) || path_has_extension(path, "parquet");

    return !known || parser_note_worded(parser);
}
