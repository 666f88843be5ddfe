/* Telling files from operators, so that a slip never runs as code. */
#include "base/codec.h"
#include "syntax/internal.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SHORTEST_SLIP = 5 };

static bool has_only(struct str text, const char *beside_words)
{
    for (size_t i = 0; i < text.len; i++)
        if (!is_word_byte(text.bytes[i]) && !strchr(beside_words, text.bytes[i]))
            return false;
    return text.len;
}

static bool looks_like_data(const char *word)
{
    static const char extensions[] =
        "csv tsv tab psv txt log json jsonl ndjson edn parquet dat out "
        "xml xls xlsx tar tgz zip bin db sqlite md html weir CSV TSV TXT";

    return has_only(str_of(word), "-./~*?") &&
           (codec_for_path(word) || str_in_list(path_extension(word), extensions));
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
    return is_promised(parser, path) || path_matches(path);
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

static bool is_program(const char *name)
{
    char path[PATH_MAX];

    for (const char *folder = getenv("PATH"); folder && *folder; folder += *folder == ':') {
        int len = (int)strcspn(folder, ":");

        snprintf(path, sizeof path, "%.*s/%s", len, folder, name);
        if (!access(path, X_OK))
            return true;
        folder += len;
    }
    return false;
}

bool check_for_slip(struct parser *parser, const struct word *word, bool whole, bool parsed,
                    bool took_text)
{
    struct str text = word->text;

    if (has_unknown_scheme(parser, text))
        return error_spell(
            parser->error, word->at,
            "weir reads no %.*s:// address: ni's are left out where they need another service",
            (int)strcspn(text.bytes, ":"), text.bytes);
    if (parsed ? !took_text : parser->error->kind != ERROR_SPELL)
        return parsed;
    if (text.bytes[0] == 'i' && parser_knows_path(parser, text.bytes + 1))
        return parsed;
    if (looks_like_data(text.bytes))
        return path_missing(text.bytes, word->at, parser->error);
    if (!whole || !has_only(text, "") || text.len < (parsed ? SHORTEST_SLIP : 3))
        return parsed;
    if (parsed && text.bytes[0] == 'e' && is_program(text.bytes + 1)) /* e'sort', less its quotes */
        return true;

    struct suggestion nearest = nearest_word(parser, text);
    bool lower_case = strspn(text.bytes, "abcdefghijklmnopqrstuvwxyz_") == text.len;

    if (!nearest.best[0] && (parsed || !lower_case))
        return parsed;
    (void)error_spell(parser->error, word->at, "%s is not a verb, a name or a file", text.bytes);
    return suggestion_offer(&nearest, parser->error);
}
