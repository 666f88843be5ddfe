/*
 * These checks tell mistyped verbs, names and files from operators, so that a typo never runs as
 * code.
 */
#include "base/codec/codec.h"
#include "base/os/system.h"
#include "expr/foreign.h"
#include "lang/syntax/internal.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum { SHORTEST_TYPO = 5 };

static bool looks_like_data(const char *word)
{
    static const char extensions[] =
        "csv tsv tab psv txt log json jsonl ndjson edn parquet dat out "
        "xml xls xlsx tar tgz zip bin db sqlite md html weir CSV TSV TXT";

    return str_is_word(str_of(word), "-./~*?") &&
           (codec_for_path(word) || str_in_list(path_extension(word), extensions));
}

static bool is_foreign_command(struct str word)
{
    return foreign_hint_at(FOREIGN_COMMAND, word);
}

bool parser_promise(struct parser *parser, struct str path)
{
    return paths_add(&parser->promised, parser->arena, path, parser->error);
}

static const char *without_dot(const char *path)
{
    return strncmp(path, "./", 2) ? path : path + 2;
}

static bool is_promised(const struct parser *parser, const char *path)
{
    for (size_t i = 0; i < parser->promised.count; i++)
        if (!strcmp(without_dot(path), without_dot(parser->promised.items[i])))
            return true;
    return false;
}

bool parser_knows_path(const struct parser *parser, const char *path)
{
    return parser->switched_off || is_promised(parser, path) || path_matches(path);
}

static bool is_file(const struct parser *parser, struct str name)
{
    char path[PATH_MAX];

    if (name.len >= sizeof path || (name.len < 2 && !str_is(name, ".")))
        return false;
    snprintf(path, sizeof path, "%.*s", STR_ARG(name));
    if (is_promised(parser, path) || !access(path, F_OK))
        return true;
    return strpbrk(path, "*?[") && (strchr(path, '/') || looks_like_data(path)) &&
           path_matches(path);
}

static bool must_be_path(const struct parser *parser, struct str text)
{
    if (parser_at_variable(parser))
        return true;
    if (text.bytes[0] == '/')
        return !op_find_terse(parser->ops, text);
    return str_starts_with(text, STR("./")) || str_starts_with(text, STR("../")) ||
           str_starts_with(text, STR("~/"));
}

size_t parser_path_length(const struct parser *parser)
{
    struct str rest = parser_rest(parser), unbracketed = { rest.bytes, strcspn(rest.bytes, "[]") };

    for (unsigned depth = parser->depth; depth && str_ends_with(rest, STR("]")); depth--)
        rest.len--;
    if (rest.len > unbracketed.len && is_file(parser, rest))
        return rest.len;
    return must_be_path(parser, unbracketed) || is_file(parser, unbracketed) ? unbracketed.len : 0;
}

static struct suggestion nearest_word(const struct parser *parser, struct str word)
{
    struct suggestion nearest = suggestion_for(word);
    struct op_iterator iterator = { 0 };

    for (const struct op *op; (op = op_next(parser->ops, &iterator));) {
        if (!op->verb)
            continue;
        suggestion_consider(&nearest, str_of(op->name));
        for (const char *alias = op->aliases; alias && *alias; alias += *alias == ' ') {
            struct str one = str_between(alias, strchrnul(alias, ' '));

            suggestion_consider(&nearest, one);
            alias += one.len;
        }
    }
    if (parser->scope.suggest)
        parser->scope.suggest(parser->scope.self, &nearest);
    suggestion_consider_files(&nearest);
    return nearest;
}

/* As in gitblob://…, unless it is a literal, or operators and then a scheme that is known. */
static bool has_unknown_scheme(const struct parser *parser, struct str word)
{
    size_t len = strspn(word.bytes, "abcdefghijklmnopqrstuvwxyz0123456789");

    if (len < 2 || strchr("ik", word.bytes[0]) ||
        !str_starts_with(str_after(word, len), STR("://")))
        return false;
    for (size_t start = 0; start < len; start++) {
        const struct op *op = op_find_terse(parser->ops, str_after(word, start));

        if (op && strlen(op->name) > len - start)
            return false;
    }
    return true;
}

static const struct parameter *last_parameter(const struct op *verb)
{
    size_t count = 0;

    while (count < VERB_ARGUMENTS_MAX && verb->arguments[count].name)
        count++;
    return count ? &verb->arguments[count - 1] : NULL;
}

static bool ends_in_expression(const struct op *verb)
{
    const struct parameter *last = last_parameter(verb);

    return last && last->kind == ARGUMENT_EXPRS;
}

/* As temp_* and first..last do. */
static bool looks_like_set(struct str text)
{
    return str_is_word(text, ",.*") &&
           (str_ends_with(text, STR("_*")) ||
            (memmem(text.bytes, text.len, "..", 2) && is_word_byte(text.bytes[text.len - 1])));
}

/*
 * In `select id price` and `distinct city`, the last word is a column, although ni would run it. No
 * spell of ni's has a verb, so this takes nothing from them.
 */
static bool is_stray_column(const struct attempt *attempt)
{
    struct str text = attempt->word.text;
    const struct op *verb = attempt->verb->op;
    struct str code = str_after(text, text.bytes[0] == 'r');
    bool perl_field = (code.len == 2 && code.bytes[0] == 'p') || str_in_list(text, "puc plc");

    return attempt->whole && is_letter(text.bytes[0]) &&
           (str_is_word(text, ",") || looks_like_set(text)) && !perl_field &&
           (ends_in_expression(verb) || !last_parameter(verb));
}

static bool stray_column(struct parser *parser, const struct attempt *attempt)
{
    const struct op *verb = attempt->verb->op;

    (void)error_spell(parser->error, attempt->word.at, "%s is one word too many for %s",
                      attempt->word.text.bytes, verb->name);
    if (str_is(attempt->verb->arguments[0].word.text, "by") || !strcmp(verb->name, "rename"))
        return error_hint(parser->error, "write %s", verb->synopsis);
    if (str_in_list(attempt->verb->arguments[0].word.text, "distinct DISTINCT"))
        return error_hint(parser->error, "write select %s | distinct", attempt->word.text.bytes);
    if (!strcmp(verb->name, "count") || !strcmp(verb->name, "distinct"))
        return error_hint(parser->error, "write %s %s, or put | before ni's operators",
                          verb->name[0] == 'c' ? "freq" : "distinct --by",
                          attempt->word.text.bytes);
    if (ends_in_expression(verb))
        return error_hint(parser->error,
                          "put %s between columns, a name with spaces in `backticks`, "
                          "or | before ni's operators",
                          parser->cell ? "a comma" : "a comma, with no space,");
    return error_hint(parser->error, "see .help %s, or put | before ni's operators", verb->name);
}

/* Words such as && and desc end an expression, where their writer meant it to go on. */
static bool check_for_foreign_word(struct parser *parser, const struct attempt *attempt)
{
    const char *hint = foreign_hint_at(FOREIGN_SIGN, attempt->word.text);

    if (!hint || !attempt->verb || !ends_in_expression(attempt->verb->op))
        return true;
    (void)error_spell(parser->error, attempt->word.at, "expected an operator, not %s",
                      attempt->word.text.bytes);
    return error_hint(parser->error, "%s", hint);
}

/* ni's > touches its file. With a space between, it would write elsewhere and then read that file.
 */
static bool check_for_redirection(struct parser *parser, const struct attempt *attempt)
{
    if (!parser->cell || !str_in_list(attempt->word.text, "> >>") ||
        parser->source.bytes[parser->word_start] != '>' ||
        !looks_like_data(parser_next_word(parser).bytes))
        return true;
    (void)error_spell(parser->error, attempt->word.at, "%s does not redirect, as in a shell",
                      attempt->word.text.bytes);
    return error_hint(parser->error, "write | save %s", parser_next_word(parser).bytes);
}

/* In `weir where city == Oslo`, the shell has cut the expression into words that ni would run. */
static bool check_for_cut_expression(struct parser *parser, const struct attempt *attempt)
{
    if (!attempt->verb || !ends_in_expression(attempt->verb->op) ||
        !(str_in_list(attempt->word.text, "== != < <= >= =~ and or") ||
          (str_is(attempt->word.text, ">") && is_digit(parser_next_word(parser).bytes[0]))))
        return true;
    (void)error_spell(parser->error, attempt->word.at, "the expression of %s ends before %s",
                      attempt->verb->op->name, attempt->word.text.bytes);
    return error_hint(parser->error, "put the whole expression in one pair of quotes");
}

/* In `weir 'events.csv | count'`, the quotes have made one word of a spell. */
static bool check_for_quoted_spell(struct parser *parser, const struct attempt *attempt)
{
    struct str text = attempt->word.text, first = { text.bytes, strcspn(text.bytes, " ") };
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%.*s", STR_ARG(first));
    if (!attempt->whole || first.len == text.len ||
        !(op_find_verb(parser->ops, first) || (looks_like_data(path) && is_file(parser, first))))
        return true;
    (void)error_spell(parser->error, attempt->word.at, "the quotes join several words into one");
    return error_hint(parser->error, "leave them out, or run the text as a cell with weir -c");
}

/* `open("a.csv")` would sort, and then run Perl; and `items.head()` would be a literal. */
static bool check_for_call(struct parser *parser, const struct attempt *attempt)
{
    struct str text = attempt->word.text, start = identifier_at(text, 0);
    const struct op *verb = text.bytes[start.len] == '(' ? op_find_verb(parser->ops, start) : NULL;
    const char *stages;

    if (verb && str_is(start, "count"))
        return error_spell(parser->error, attempt->word.at,
                           "count() can be used only in the AGGS of a verb") ||
               error_hint(
                   parser->error,
                   "separate keys with commas, as in group a,b count(); for all rows, write count");
    if (verb)
        return error_spell(parser->error, attempt->word.at, "%s is a verb, not a function",
                           verb->name) ||
               error_hint(parser->error, "write %s", verb->synopsis);
    if (text.bytes[start.len] == '.' && str_ends_with(text, STR("()")) && parser->scope.lookup &&
        parser->scope.lookup(parser->scope.self, start, &stages))
        return error_spell(parser->error, attempt->word.at, "a name has no methods") ||
               error_hint(parser->error, "stages follow a |, as in %.*s | take 5", STR_ARG(start));
    return true;
}

static bool unknown_word(struct parser *parser, const struct word *word, struct suggestion *nearest)
{
    const char *hint = foreign_hint(
        FOREIGN_VERB, (struct str){ word->text.bytes, strcspn(word->text.bytes, "(") });

    (void)error_spell(parser->error, word->at, "%s is not a verb, a name or a file",
                      word->text.bytes);
    return hint ? error_hint(parser->error, "%s", hint) : suggestion_offer(nearest, parser->error);
}

bool refuse_guess(struct parser *parser, const struct word *word)
{
    struct suggestion nearest =
        nearest_word(parser, (struct str){ word->text.bytes, strcspn(word->text.bytes, "(") });
    const char *rest = word->text.bytes + 1;

    (void)unknown_word(parser, word, &nearest);
    if (parser->error->hint[0])
        return false;
    if (is_keyword_like_sort(word->text))
        return error_hint(parser->error, "verbs are in lower case; for ni's sort, leave out the |");
    if (strpbrk(rest, "<>") || strstr(rest, "==") || strstr(rest, "!="))
        return error_hint(parser->error, "to filter the rows, write where %s", word->text.bytes);
    if (strchr("ike", word->text.bytes[0]))
        return error_hint(parser->error, ".help lists the verbs; for ni's operator, write %c[%s]",
                          word->text.bytes[0], rest);
    return error_hint(parser->error, ".help lists the verbs; for ni's operator, %s",
                      parser->cell ? "put its code in quotes" : "start its code with a space");
}

/* Whether the word is a misspelt or a foreign verb, or a column that has strayed from its list. */
static bool check_plain_word(struct parser *parser, const struct attempt *attempt)
{
    struct str text = attempt->word.text;
    bool parsed = attempt->parsed;
    bool plain = attempt->whole && is_word_byte(text.bytes[0]) && str_is_word(text, ".") &&
                 text.len >= (parsed ? SHORTEST_TYPO : 3);
    bool lower_case = strspn(text.bytes, "abcdefghijklmnopqrstuvwxyz_,") == text.len;
    bool capital = isupper((unsigned char)text.bytes[0]);
    struct suggestion nearest = plain ? nearest_word(parser, text) : suggestion_for(text);

    if (nearest.best[0])
        return unknown_word(parser, &attempt->word, &nearest);
    if (attempt->verb && (parsed || lower_case || capital || looks_like_set(text)) &&
        is_stray_column(attempt))
        return stray_column(parser, attempt);
    if ((attempt->whole && is_foreign_command(text)) || (plain && lower_case && !parsed))
        return unknown_word(parser, &attempt->word, &nearest);
    if (!parsed && attempt->guess && text.len > 2) {
        nearest = nearest_word(parser, (struct str){ text.bytes, strcspn(text.bytes, "(") });
        return unknown_word(parser, &attempt->word, &nearest);
    }
    return parsed;
}

bool check_for_typo(struct parser *parser, const struct attempt *attempt)
{
    struct str text = attempt->word.text;
    bool parsed = attempt->parsed;

    if (has_unknown_scheme(parser, text))
        return error_spell(parser->error, attempt->word.at,
                           "weir cannot read %.*s:// addresses: ni's schemes that need another "
                           "service are not supported",
                           (int)strcspn(text.bytes, ":"), text.bytes);
    if (!check_for_cut_expression(parser, attempt) || !check_for_redirection(parser, attempt))
        return false;
    if (parsed && attempt->after_bar && is_foreign_command(text)) /* `wc` would be w[c] */
        return refuse_guess(parser, &attempt->word);
    if (parsed && attempt->after_bar && attempt->guess && is_keyword_like_sort(text))
        return refuse_guess(parser, &attempt->word);
    if (parsed ? !attempt->took_text : parser->error->kind != ERROR_SPELL)
        return parsed;
    if (text.bytes[0] == 'i' && parser_knows_path(parser, text.bytes + 1))
        return parsed;
    if (looks_like_data(text.bytes))
        return path_missing(text.bytes, attempt->word.at, parser->error);
    if ((!parsed || attempt->guess) && attempt->verb &&
        str_is(attempt->verb->arguments[0].word.text, "by"))
        return stray_column(parser, attempt);
    if (!check_for_foreign_word(parser, attempt) || !check_for_quoted_spell(parser, attempt) ||
        !check_for_call(parser, attempt))
        return false;
    if (parsed && text.bytes[0] == 'e' && is_on_path(text.bytes + 1)) /* e'sort', less its quotes */
        return true;
    return check_plain_word(parser, attempt);
}
