/* The arguments and options of a verb, as its entry declares them. */
#include "expr/foreign.h"
#include "io/remote/remote.h"
#include "lang/syntax/filling.h"
#include "lang/syntax/internal.h"

/* The source from the next word on; empty where nothing more can belong to this verb. */
static struct str upcoming(struct parser *parser)
{
    if (parser_rest(parser).len || !parser_find_word(parser))
        return STR("");

    struct str rest = str_after(parser->source, parser->next);
    bool bar = parser_bar_at(parser, parser->next);

    return bar || (parser->depth && rest.bytes[0] == ']') ? STR("") : rest;
}

static bool at_option(struct parser *parser)
{
    struct str rest = upcoming(parser);

    rest = str_after(rest, rest.len && rest.bytes[0] == '\'');
    return rest.len > 2 && str_starts_with(rest, STR("--")) && is_letter(rest.bytes[2]);
}

/* Whether 'text' starts a comparison, as in 'Oslo' == city. */
static bool is_compared(struct str text)
{
    const char *close = memchr(text.bytes + 1, '\'', text.len - 1);
    struct str rest = close ? str_between(close + 1, text.bytes + text.len) : STR("");

    return str_starts_with(rest, STR(" == ")) || str_starts_with(rest, STR(" != ")) ||
           str_starts_with(rest, STR(" in ")) || str_starts_with(rest, STR(" not in ")) ||
           str_starts_with(rest, STR(" < ")) || str_starts_with(rest, STR(" <= "));
}

/* Whether the text is one string in quotes, which then quote an expression as a shell would. */
static bool is_quoted_word(struct str text)
{
    size_t end = 1;

    if (text.bytes[0] != '"')
        return text.bytes[0] == '\'' && !is_compared(text);
    while (end < text.len && text.bytes[end] != '"')
        end += text.bytes[end] == '\\' ? 2 : 1;
    return end + 1 == text.len;
}

static bool advance_to_argument(struct parser *parser, enum argument_kind kind)
{
    size_t start = parser->next;

    if (kind != ARGUMENT_EXPRS || !parser->cell)
        return parser_advance(parser);

    size_t end = bare_expression_end(parser->source, start);
    struct str text = { parser->source.bytes + start, end - start };

    return !text.len || is_quoted_word(text) ? parser_advance(parser)
                                             : parser_adopt(parser, start, end);
}

static bool check_choice(struct parser *parser, const struct parameter *parameter,
                         const struct word *word)
{
    if (!parameter->choices || str_in_list(word->text, parameter->choices))
        return true;
    (void)error_spell(parser->error, word->at, "%s cannot be %s", parameter->name,
                      word->text.bytes);
    return error_hint(parser->error, "it is one of: %s", parameter->choices);
}

static bool read_count(struct parser *parser, const struct parameter *parameter, struct str value,
                       struct argument *argument)
{
    struct number number = number_read(value);

    if (number.kind != NUMBER_INT || number.integer < 0)
        return error_spell(parser->error, argument->word.at,
                           "%s must be a whole number, but %s is %.*s", parameter->name,
                           argument->word.text.bytes, (int)min_size(value.len, 40), value.bytes);
    argument->count = (uint64_t)number.integer;
    return true;
}

static bool parse_whole_count(struct parser *parser, const struct parameter *parameter,
                              struct argument *argument)
{
    struct parser digits = *parser;

    if (!parse_code(parser, &argument->word))
        return false;

    struct str let = { 0 };

    if (parser->scope.value &&
        !parser->scope.value(parser->scope.self, argument->word.text, &let, parser->error))
        return false;
    if (let.bytes)
        return read_count(parser, parameter, let, argument);
    if (parser_at_count(&digits) && !parse_count(&digits, &argument->count))
        return false;
    if (!digits.used || digits.used != parser->used)
        return error_spell(parser->error, argument->word.at, "%s must be a whole number",
                           parameter->name);
    return true;
}

/* A path after the first must exist or be remote, or it could be the next stage. */
static bool at_further_path(struct parser *parser, bool takes_urls)
{
    struct error ignored;
    struct parser ahead = *parser;
    const char *stages;

    ahead.error = &ignored;
    if (!upcoming(&ahead).len || !parser_advance(&ahead))
        return false;
    if (takes_urls && is_remote(parser_rest(&ahead)))
        return true;

    struct str path = { parser_rest(&ahead).bytes, parser_path_length(&ahead) };

    return path.len && !op_find_verb(parser->ops, path) &&
           !(parser->scope.lookup && parser->scope.lookup(parser->scope.self, path, &stages));
}

static bool parse_paths(struct parser *parser, struct argument *argument, bool takes_urls)
{
    struct word *paths = NULL;

    for (bool more = true; more;) {
        paths = arena_grow(parser->arena, paths, argument->path_count, sizeof *paths);
        if (!paths)
            return error_memory(parser->error);
        if (!parse_code(parser, &paths[argument->path_count++]))
            return false;
        more = at_further_path(parser, takes_urls);
        if (more && !parser_advance(parser))
            return false;
    }
    argument->paths = paths;
    argument->word = paths[0];
    return true;
}

static bool mark_argument(struct parser *parser, const struct stage *stage,
                          const struct parameter *parameter, struct span at)
{
    return parser_mark(parser, (struct mark){ MARK_ARGUMENT, at, NULL, stage, parameter });
}

/* In `rows %x`, the cell is all of the data, and no part of an expression. */
static bool is_filled_literal(const struct parser *parser, const struct parameter *parameter)
{
    struct str rest = parser_rest(parser);
    const struct definition *variable = parser_variable_at(parser, rest);

    return !strcmp(parameter->name, "TEXT") && variable &&
           variable->name.len == strcspn(rest.bytes, "]");
}

static bool parse_value(struct parser *parser, struct stage *stage,
                        const struct parameter *parameter, struct argument *argument)
{
    bool bracketed = parser_rest(parser).bytes[0] == '[';

    argument->given = true;
    if (!mark_argument(parser, stage, parameter, parser_here(parser)))
        return false;
    if (parameter->kind == ARGUMENT_COUNT)
        return parse_whole_count(parser, parameter, argument);
    if (parameter->kind == ARGUMENT_PATHS)
        return parse_paths(parser, argument, !strcmp(stage->op->name, "open"));
    if (parameter->kind == ARGUMENT_STREAM || (parameter->kind == ARGUMENT_PROGRAM && bracketed)) {
        argument->word = parser->word;
        argument->spell = parse_stream(parser, stage);
        return argument->spell;
    }
    if (parameter->kind == ARGUMENT_PROGRAM)
        return parse_command(parser, &argument->word);
    if (parameter->kind == ARGUMENT_EXPRS && !is_filled_literal(parser, parameter))
        return parse_expressions(parser, &argument->word);
    return parse_code(parser, &argument->word) &&
           check_choice(parser, parameter, &argument->word) &&
           (parameter->kind != ARGUMENT_PATH || parser_promise(parser, argument->word.text));
}

static bool parse_argument(struct parser *parser, struct stage *stage,
                           const struct parameter *parameter, struct argument *argument)
{
    bool optional = parameter->name[0] == '[';
    const char *first = stage->arguments[0].word.text.bytes;

    if (upcoming(parser).len)
        return mark_argument(parser, stage, parameter, (struct span){ (uint32_t)parser->next }) &&
               advance_to_argument(parser, parameter->kind) &&
               parse_value(parser, stage, parameter, argument);
    if (optional)
        return true;
    (void)error_spell(parser->error, parser_span(parser, stage->at.start, parser->reached),
                      parameter->name[0] == '-' ? "%s needs a value for %s" : "%s needs %s",
                      stage->op->name, parameter->name);
    if (!strcmp(stage->op->name, "group") && first && strchr(first, '('))
        return error_hint(parser->error, "write %s; with no key, write reduce %s",
                          stage->op->synopsis, first);
    return error_hint(parser->error, "write %s", stage->op->synopsis);
}

static bool unknown_option(struct parser *parser, const struct op *op, const struct word *name)
{
    struct suggestion nearest = suggestion_for(name->text);
    const char *hint = foreign_hint(FOREIGN_VERB, name->text);

    for (size_t i = 0; i < VERB_OPTIONS_MAX && op->options[i].name; i++)
        suggestion_consider(&nearest, str_of(op->options[i].name));
    (void)error_spell(parser->error, name->at, "%s has no option %s", op->name, name->text.bytes);
    if (hint)
        return error_hint(parser->error, "%s", hint);
    error_set_hint(parser->error, "see .help %s", op->name);
    return suggestion_offer(&nearest, parser->error);
}

static bool parse_option(struct parser *parser, struct stage *stage)
{
    const struct parameter *options = stage->op->options;
    struct word name;
    size_t i = 0;

    if (!parser_advance(parser) ||
        !parse_bytes(parser, strcspn(parser_rest(parser).bytes, "=]"), &name) ||
        !parser_mark(parser, (struct mark){ MARK_OPTION, name.at, NULL, stage }))
        return false;
    while (i < VERB_OPTIONS_MAX && options[i].name && !str_is(name.text, options[i].name))
        i++;
    if (i == VERB_OPTIONS_MAX || !options[i].name)
        return unknown_option(parser, stage->op, &name);
    if (stage->options[i].given)
        return error_spell(parser->error, name.at, "%s is given twice", name.text.bytes);
    if (options[i].kind == ARGUMENT_NONE) {
        if (parser_rest(parser).bytes[0] == '=')
            return error_spell(parser->error, parser->word.at, "%s takes no value",
                               name.text.bytes);
        stage->options[i] = (struct argument){ .given = true, .word = name };
        return true;
    }
    if (parser_take(parser, "="))
        return parse_value(parser, stage, &options[i], &stage->options[i]);
    return parse_argument(parser, stage, &options[i], &stage->options[i]);
}

bool parse_verb_arguments(struct parser *parser, struct stage *stage)
{
    for (size_t i = 0;; i++) {
        while (at_option(parser))
            if (!parse_option(parser, stage))
                return false;
        if (i == VERB_ARGUMENTS_MAX || !stage->op->arguments[i].name)
            return true;
        if (!parse_argument(parser, stage, &stage->op->arguments[i], &stage->arguments[i]))
            return false;
    }
}
