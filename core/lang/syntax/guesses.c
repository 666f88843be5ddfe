/*
 * Nearly any word spells some of ni's operators: `info` is the literal "nfo", and `expand` runs the
 * command "xpand". So in a worded spell, which has a verb, a |, a name or a file of a known format,
 * a plain word that would become code or a literal is taken for a guess at a verb, and refused.
 */
#include "format/reader.h"
#include "lang/syntax/internal.h"

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define COMPARISONS "<>=!"

enum { SHORTEST_GUESS = 4, SHORTEST_OPERAND = 5 };

/*
 * How much of a word after a | is plain: `md5sum`, `NULL`, `isNull` or `pd.melt`. On a command line
 * the shell has taken the quotes from p'a.b', so there a short word has only lower-case letters.
 */
static size_t plain_length_after_bar(const char *word, bool in_cell)
{
    size_t name = strspn(word, LOWER_CASE CAPITALS "._-0123456789");
    size_t lower_case = strspn(word, LOWER_CASE);

    if (lower_case >= 2 && (in_cell || name >= SHORTEST_OPERAND || word[name] == '('))
        return name;
    if (lower_case >= 2)
        return strspn(word, LOWER_CASE "-_0123456789");
    if (strspn(word, CAPITALS) >= 3)
        return strspn(word, CAPITALS "_");
    return strspn(word, LOWER_CASE "-_");
}

/* Whether a plain word of this length after a | starts an expression, as in `length>3`. */
static bool starts_expression(struct str token, size_t len, bool in_cell)
{
    bool compares = strchr(COMPARISONS, token.bytes[len]);

    if (in_cell)
        return compares || (len >= SHORTEST_OPERAND && token.bytes[len] != '[');
    return compares && len >= SHORTEST_OPERAND && !str_starts_with(token, STR("rp"));
}

bool parser_at_guess(const struct parser *parser, struct str token, bool after_bar)
{
    size_t start = parser_offset(parser);
    size_t len = after_bar ? plain_length_after_bar(token.bytes, parser->cell)
                           : strspn(token.bytes, LOWER_CASE "-_");
    bool starts_word = !parser->used || token.bytes[-1] == '[';

    if (!starts_word || parser->within.end || start < parser->accepted)
        return false;
    if (after_bar ? !len : len < SHORTEST_GUESS || parser->in_operator)
        return false;
    if (len < token.len && token.bytes[len] != '(' &&
        !(after_bar && starts_expression(token, len, parser->cell)))
        return false;

    /* The shell has taken the quotes from a command line, so only a cell has any that count. */
    struct str bare = { token.bytes, min_size(len + 1, token.len) };

    return !parser->cell ||
           (!parser_open_quote(parser) && str_starts_with(str_after(parser->source, start), bare));
}

/* OVER and OFFSET would sort by columns far to the right. Those who mean a sort name early ones. */
bool is_keyword_like_sort(struct str word)
{
    return word.len >= 3 && word.bytes[0] == 'O' && strspn(word.bytes, CAPITALS) == word.len &&
           1 + strspn(word.bytes + 1, "ABCDEFGH") < word.len;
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
