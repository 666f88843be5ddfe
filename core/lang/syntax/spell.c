/* A row of stages. */
#include "base/limits.h"
#include "expr/macro.h"
#include "io/remote/remote.h"
#include "lang/syntax/internal.h"

#include <limits.h>

enum ending { AT_STATEMENT_END, AT_BRACKET, AT_WORD_END };

struct row {
    struct spell *spell;
    struct stage *last;
    const char *source; /* of the last stage, which may be a def's */
    bool barred;        /* a | has come since the last stage */
};

static bool parse_stages(struct parser *parser, struct row *row, enum ending ending);

static struct stage *stage_begin(struct parser *parser, const struct row *row, const struct op *op)
{
    size_t start = parser_offset(parser);

    if (++parser->stages > LIMIT_STAGES) {
        (void)error_spell(parser->error, parser_here(parser), "past the limit of %d stages",
                          LIMIT_STAGES);
        return NULL;
    }

    struct stage *stage = PARSER_NEW(parser, struct stage);

    if (!stage)
        return NULL;
    *stage = (struct stage){ op,
                             parser_span(parser, start, start),
                             { parser->source.bytes + start, 0 },
                             .quotes = { parser_open_quote(parser) },
                             .effects = op->effects,
                             .definitions = parser->definitions };
    return parser_mark(parser, (struct mark){ MARK_STAGE, { stage->at.start }, row->spell, stage })
               ? stage
               : NULL;
}

static void stage_end(const struct parser *parser, struct row *row, struct stage *stage)
{
    size_t start = (size_t)(stage->text.bytes - parser->source.bytes);

    stage->quotes[1] = parser_open_quote(parser);
    stage->text.len = parser->reached - start;
    stage->at = parser_span(parser, start, parser->reached);
    row->spell->effects |= stage->effects;
    if (row->last != stage)
        *(row->last ? &row->last->next : &row->spell->first) = stage;
    row->last = stage;
    row->barred = false;
    row->source = parser->source.bytes;
}

static bool parse_op(struct parser *parser, struct row *row, const struct op *op, size_t name_len)
{
    struct stage *stage = stage_begin(parser, row, op);

    if (!stage || (op->verb && !parser_note_worded(parser)))
        return false;
    parser_skip(parser, name_len);
    if ((op->verb && !parse_verb_arguments(parser, stage)) ||
        (op->parse && !op->parse(parser, stage))) {
        if (parser->error->kind == ERROR_SPELL && !parser->error->hint[0] && !parser->unfinished)
            error_set_hint(parser->error, "write %s", op->synopsis);
        return false;
    }
    parser->free_texts += op->free_text;
    stage_end(parser, row, stage);
    return true;
}

/* Paths in a row are one source. */
static bool parse_path(struct parser *parser, struct row *row, size_t len)
{
    bool another =
        row->last && row->last->op == parser->ops->paths && row->source == parser->source.bytes;
    struct stage *stage = another ? row->last : stage_begin(parser, row, parser->ops->paths);

    if (!stage)
        return false;

    struct argument *list = &stage->arguments[0];
    struct word *paths =
        arena_grow(parser->arena, (struct word *)list->paths, list->path_count, sizeof *paths);

    if (!paths)
        return error_memory(parser->error);

    struct word *path = &paths[list->path_count++];

    if (!parse_bytes(parser, len, path))
        return false;
    if (!is_remote(path->text) && !parser_knows_path(parser, path->text.bytes) &&
        !parser_awaits_value(parser, path->text))
        return path_missing(path->text.bytes, path->at, parser->error);
    list->given = true;
    list->paths = paths;
    list->word = paths[0];
    stage_end(parser, row, stage);
    return parser_note_path(parser, path->text.bytes);
}

static bool parse_name(struct parser *parser, struct row *row, size_t len)
{
    struct stage *stage = stage_begin(parser, row, parser->ops->name);

    if (!stage || !parse_bytes(parser, len, &stage->arguments[0].word))
        return false;
    stage->arguments[0].given = true;
    stage_end(parser, row, stage);
    return true;
}

static bool nest(struct parser *parser, struct span at)
{
    if (++parser->nesting <= LIMIT_NESTING)
        return true;
    return error_spell(parser->error, at, "past the limit of %d levels of brackets or defs",
                       LIMIT_NESTING);
}

/* Add stages that are not in the source, and stand for the span `at` of it. */
static bool parse_inserted(struct parser *parser, struct row *row, struct str text, struct span at)
{
    struct parser inner = {
        parser->arena,
        parser->error,
        parser->ops,
        parser->scope,
        arena_str(parser->arena, text),
        .cell = true,
        .nesting = parser->nesting,
        .stages = parser->stages,
        .within = at,
        .promised = parser->promised,
        .definitions = parser->definitions,
    };

    if (!inner.source.bytes)
        return error_memory(parser->error);
    if (!nest(&inner, at) || !parse_stages(&inner, row, AT_STATEMENT_END))
        return false;
    parser->stages = inner.stages;
    parser->promised = inner.promised;
    parser->definitions = inner.definitions;
    return true;
}

static bool expand_def(struct parser *parser, struct row *row, size_t len, const char *stages)
{
    struct word name;

    return parse_bytes(parser, len, &name) && parse_inserted(parser, row, str_of(stages), name.at);
}

/* In a cell the arguments are not words: their blanks and quotes are those of expressions. */
static bool adopt_call(struct parser *parser, struct str name)
{
    size_t start = parser_offset(parser);
    struct str source = str_after(parser->source, start);

    if (!parser->cell || !str_starts_with(source, name) || source.bytes[name.len] != '(')
        return true;

    size_t len = macro_list_at(str_after(source, name.len)).len;

    parser->unfinished = !len;
    return !len || parser_adopt(parser, start, start + name.len + len);
}

static bool expand_call(struct parser *parser, struct row *row, struct str name, const char *text)
{
    if (!adopt_call(parser, name))
        return false;

    struct str after = str_after(parser_rest(parser), name.len);
    struct macro macro = macro_read(name, str_of(text));
    struct macro_list arguments = macro_list_at(after.bytes[0] == '(' ? after : STR(""));
    struct buf stages = { 0 };
    struct word call;

    if (!parse_bytes(parser, name.len + arguments.len, &call) ||
        !macro_check_call(&macro, &arguments, call.at, parser->error))
        return false;
    macro_substitute(&macro, &arguments, &stages);

    bool ok = stages.failed ? error_memory(parser->error)
                            : parse_inserted(parser, row, buf_str(&stages), call.at);

    buf_release(&stages);
    return ok;
}

static bool at_word_end(const struct parser *parser)
{
    struct str rest = parser_rest(parser);

    return !rest.len || rest.bytes[0] == ']' || parser_at_bar(parser);
}

static bool parse_terse(struct parser *parser, struct row *row)
{
    while (!at_word_end(parser)) {
        struct str rest = parser_rest(parser);
        size_t path = parser_path_length(parser);
        const struct op *op = path ? NULL : op_find_terse(parser->ops, rest);

        if (!path && !op)
            return error_spell(parser->error, parser_here(parser), "no operator starts like %.*s",
                               (int)min_size(rest.len, 40), rest.bytes);
        if (!(path ? parse_path(parser, row, path) : parse_op(parser, row, op, strlen(op->name))))
            return false;
    }
    return true;
}

/* As much of the word as could be a verb or a name. */
static struct str next_token(const struct parser *parser)
{
    const char *rest = parser_rest(parser).bytes;
    size_t len = strcspn(rest, "]|");
    struct parser ahead = *parser;

    parser_skip(&ahead, len);
    return (struct str){ rest, len && parser_at_bar(&ahead) ? len : strcspn(rest, "]") };
}

/* The start of a word or of a sub-spell: a verb, a name, a file or operators, in that order. */
static bool parse_fresh(struct parser *parser, struct row *row)
{
    struct str rest = parser_rest(parser), token = next_token(parser);
    const struct op *verb = op_find_verb(parser->ops, token);
    const char *stages = NULL;

    if (!parser_mark(parser, (struct mark){ MARK_START, parser_here(parser), row->spell }))
        return false;
    if (verb)
        return parse_op(parser, row, verb, token.len);

    struct str name = identifier_at(rest, 0);

    if (rest.bytes[name.len] != '(')
        name = token;
    if (parser->scope.lookup && parser->scope.lookup(parser->scope.self, name, &stages)) {
        if (is_macro(stages))
            return parser_note_worded(parser) && expand_call(parser, row, name, stages);
        if (name.len == token.len)
            return parser_note_worded(parser) &&
                   (stages ? expand_def(parser, row, token.len, stages)
                           : parse_name(parser, row, token.len));
    }

    bool guess = parser_at_guess(parser, token, row->barred);

    if (parser_path_length(parser) ||
        (parser_has_values(parser) && !guess)) /* data holds no typos */
        return parse_terse(parser, row);

    struct parser before = *parser;
    struct attempt attempt = { .whole = !parser->used && token.len == rest.len,
                               .after_bar = row->barred,
                               .guess = guess };

    if (row->last && !row->barred && row->last->op->verb)
        attempt.verb = row->last;
    if (!parse_bytes(&before, min_size(token.len, PATH_MAX), &attempt.word))
        return false;
    attempt.parsed = parse_terse(parser, row);
    attempt.took_text = parser->free_texts > before.free_texts;
    if (!check_for_typo(parser, &attempt))
        return false;
    return !guess || !attempt.took_text || parser_note_guess(parser, &attempt.word);
}

static bool skip_verb(struct parser *parser)
{
    struct row unused = { &(struct spell){ 0 } };
    const struct parser before = *parser;

    parser->switched_off = true;
    parser->token_marks = NULL;

    bool ok = parse_fresh(parser, &unused);

    parser->switched_off = before.switched_off;
    parser->token_marks = before.token_marks;
    parser->promised.count = before.promised.count;
    return ok;
}

/* Skip a verb with its arguments, or a word with the brackets that it opens. */
static bool switch_off(struct parser *parser)
{
    if (!parser_rest(parser).len && !parser_advance(parser))
        return false;

    if (op_find_verb(parser->ops, next_token(parser)))
        return skip_verb(parser);
    for (ptrdiff_t open = 0; parser->word.text.bytes;) {
        for (const char *at = parser_rest(parser).bytes; *at; at++, parser_skip(parser, 1))
            if ((open += (*at == '[') - (*at == ']')) < 0)
                break;
        if (open <= 0)
            break;
        if (!parser_advance(parser))
            return false;
    }
    return true;
}

/* What follows a | in the same word starts a new one. */
static bool pass_bar(struct parser *parser, struct row *row)
{
    size_t at = parser_offset(parser);

    row->barred = true;
    return parser_note_worded(parser) &&
           (parser_rest(parser).len == 1 || parser_adopt(parser, at, at + 1)) &&
           parser_take(parser, "|");
}

/*
 * A command line spells ni's \| just as it does a bar, and so may a cell. It is ni's where it ends
 * a spell that is not worded, or stands before an operator that reads the pipe.
 */
static bool at_named_pipe(const struct parser *parser)
{
    if (parser->used || !str_is(parser->word.text, "|") ||
        (parser->cell ? parser_bar_at(parser, parser->word_start) : parser->worded))
        return false;

    struct str next = parser_next_word(parser);

    return next.len ? next.bytes[strspn(next.bytes, "Wn")] == '<' : !parser->worded;
}

static bool parse_stages(struct parser *parser, struct row *row, enum ending ending)
{
    struct span opening = parser_span(parser, parser->reached - 1, parser->reached);

    for (;;) {
        struct str rest = parser_rest(parser);
        bool ok = true;

        if (ending == AT_WORD_END && at_word_end(parser))
            return true;
        if (!rest.len) {
            if (!parser_advance(parser))
                return false;
            if (!parser->word.text.bytes)
                break;
        } else if (rest.bytes[0] == ']') {
            if (ending == AT_BRACKET)
                return parser_take(parser, "]");

            size_t at = parser_offset(parser);

            ok = error_spell(parser->error, parser_span(parser, at, at + 1),
                             "this ] closes nothing");
        } else if (at_named_pipe(parser)) {
            ok = parse_op(parser, row, op_find_terse(parser->ops, rest), rest.len);
        } else if (parser_at_bar(parser)) {
            ok = pass_bar(parser, row);
        } else {
            ok = !parser->used && parser_take(parser, "#_") ? switch_off(parser)
                                                            : parse_fresh(parser, row);
        }
        if (!ok)
            return false;
    }
    parser->unfinished = ending == AT_BRACKET;
    return ending != AT_BRACKET || error_spell(parser->error, opening, "this [ is never closed");
}

const struct spell *parse_spell(struct parser *parser)
{
    struct row row = { PARSER_NEW(parser, struct spell) };

    parser->word = (struct word){ 0 };
    parser->used = 0;
    parser->worded = false;
    parser->guess = (struct word){ 0 };
    parser->reached = parser->next;
    if (!row.spell || !parse_stages(parser, &row, AT_STATEMENT_END))
        return NULL;
    parser->next += parser->next < parser->source.len; /* past the newline */
    return row.spell;
}

static const struct spell *parse_nested(struct parser *parser, struct stage *stage, bool bracketed)
{
    struct row row = { PARSER_NEW(parser, struct spell) };
    bool in_operator = parser->in_operator;

    if (!row.spell || !nest(parser, parser_here(parser)))
        return NULL;
    parser->in_operator |= bracketed && !stage->op->verb;
    parser->depth += bracketed;
    if (!parse_stages(parser, &row, bracketed ? AT_BRACKET : AT_WORD_END))
        return NULL;
    parser->in_operator = in_operator;
    parser->depth -= bracketed;
    parser->nesting--;
    stage->effects |= row.spell->effects;
    return row.spell;
}

const struct spell *parse_sub_spell(struct parser *parser, struct stage *stage)
{
    if (!parser_rest(parser).len && !parser_advance(parser))
        return NULL;
    if (!parser->word.text.bytes || str_is(parser->word.text, "|")) {
        parser_expected(parser, "a spell");
        return NULL;
    }
    return parse_nested(parser, stage, parser_take(parser, "["));
}

const struct spell *parse_to_bracket(struct parser *parser, struct stage *stage)
{
    return parse_nested(parser, stage, true);
}

const struct spell *parse_implied(struct parser *parser, struct stage *stage, struct str text,
                                  struct span at)
{
    struct row row = { PARSER_NEW(parser, struct spell) };

    if (!row.spell || !parse_inserted(parser, &row, text, at))
        return NULL;
    stage->effects |= row.spell->effects;
    return row.spell;
}

const struct spell *parse_stream(struct parser *parser, struct stage *stage)
{
    struct str rest = parser_rest(parser), token = next_token(parser);
    const char *stages;

    if (rest.bytes[0] == '[' || str_starts_with(rest, STR("//:")) ||
        (parser->scope.lookup && parser->scope.lookup(parser->scope.self, token, &stages)))
        return parse_sub_spell(parser, stage);

    struct row row = { PARSER_NEW(parser, struct spell) };
    size_t len = parser_path_length(parser);

    if (!row.spell)
        return NULL;
    if (parse_path(parser, &row, len ? len : token.len))
        return row.spell;
    if (parser->scope.suggest && parser->error->kind == ERROR_SPELL) {
        struct suggestion nearest = suggestion_for(token);

        parser->scope.suggest(parser->scope.self, &nearest);
        suggestion_offer(&nearest, parser->error);
    }
    return NULL;
}
