#include "session/statement.h"

#include "expr/expr.h"
#include "expr/macro.h"
#include "session/commands.h"
#include "session/help/entries.h"
#include "session/names/scalars.h"

#include <unistd.h>

enum { SHORT_SPELL = 2 };

static size_t skip_spaces(struct str cell, size_t at)
{
    while (at < cell.len && is_space(cell.bytes[at]) && cell.bytes[at] != '\n')
        at++;
    return at;
}

static size_t skip_blanks_and_comments(struct str cell, size_t at)
{
    for (bool comment = false; at < cell.len; at++) {
        struct str rest = str_after(cell, at);

        if (rest.bytes[0] == '#' && !str_starts_with(rest, STR("#_")))
            comment = true;
        else if (rest.bytes[0] == '\n')
            comment = false;
        else if (!comment && !is_space(rest.bytes[0]))
            break;
    }
    return at;
}

static bool is_path(struct run *run, struct str word)
{
    const char *path = arena_str(&run->arena, word).bytes;

    return path && path_matches(path);
}

/* Whether ni's users type this word: one operator, or a few. `logs` and `foo` only happen to parse.
 */
static bool is_common_spell(struct run *run, struct str name)
{
    struct error ignored;
    struct parser parser = { &run->arena, &ignored, run->host.ops, .source = name };
    const struct op *op = op_find_terse(run->host.ops, name);

    if (op && str_is(name, op->name))
        return true;

    const struct spell *spell = parse_spell(&parser);
    bool plain = true;

    if (!spell || !spell->first || parser.free_texts)
        return false;
    for (const struct stage *stage = spell->first; stage; stage = stage->next)
        if (stage->spell || stage->op == run->host.ops->paths || str_is(stage->text, "1"))
            return false;
    for (size_t i = 0; i < name.len; i++)
        plain &= name.bytes[i] >= 'a';
    return !spell->first->next || name.len <= SHORT_SPELL || !plain ||
           str_in_list(name, "gco gcu guc");
}

bool statement_check_name(struct run *run, const struct statement *statement)
{
    struct str name = statement->name;
    struct span at = statement->at;
    bool sound = str_is_utf8(name) && is_identifier(name) && name.len <= NAME_BYTES_MAX;

    if (!sound)
        return error_spell(run->error, at,
                           "a name is up to %d letters, digits and _, and starts with no digit",
                           NAME_BYTES_MAX);
    if (run->scalar && !expr_is_reserved(name, statement->kind == STATEMENT_DEF))
        return true;
    if (run->scalar)
        (void)error_spell(run->error, at, "%.*s already has a meaning in expressions",
                          STR_ARG(name));
    else if (op_find_verb(run->host.ops, name) || str_is(name, "def"))
        (void)error_spell(run->error, at, "%.*s is a verb, so it cannot be a name", STR_ARG(name));
    else if (is_common_spell(run, name))
        (void)error_spell(run->error, at, "%.*s is a ni spell, so it cannot be a name",
                          STR_ARG(name));
    else
        return true;
    return error_hint(run->error, "choose another, such as my_%.*s", STR_ARG(name));
}

/* In `my-data = …` the word is meant as a name, and is refused as one. ni would run it as Ruby. */
static struct str name_at(struct run *run, struct str cell, size_t at)
{
    struct str word = word_at(cell, at), identifier = identifier_at(cell, at);
    bool meant = identifier.len && str_is_word(word, "-.") &&
                 str_starts_with(str_after(cell, at + word.len), STR(" = "));

    return meant && !is_path(run, word) ? word : identifier;
}

/* ni's operator `=` touches the spell after it; and in `n3=[…]` what comes before is no name. */
static bool split_assignment(struct run *run, struct str cell, size_t at, bool surely,
                             struct statement *statement)
{
    struct str name = name_at(run, cell, at);
    struct str after = str_after(cell, at + name.len);

    if (statement->kind == STATEMENT_DEF && str_starts_with(after, STR("(")))
        statement->parameters = (struct str){ after.bytes, macro_list_at(after).len };

    size_t sign = skip_spaces(cell, at + name.len + statement->parameters.len);
    struct str rest = str_after(cell, sign);

    statement->name = name;
    statement->at = (struct span){ (uint32_t)at, (uint32_t)(at + max_size(name.len, 1)) };
    if (!name.len || !str_starts_with(rest, STR("=")) || str_starts_with(rest, STR("==")))
        return false;
    if (!surely && rest.len > 1 && !is_space(rest.bytes[1]) &&
        (strchr("[\\", rest.bytes[1]) || is_digit(name.bytes[0]) || is_common_spell(run, name) ||
         is_path(run, word_at(cell, at)) ||
         (sign > at + name.len && (is_path(run, name) || run->host.has_name(run, name)))))
        return false;
    statement->start = sign + 1;
    return statement->is_assigned = true;
}

/* The command that a statement's first word is meant as; empty if none. */
static struct str command_name(struct run *run, struct str word)
{
    if (word.len < 2 || word.bytes[0] != '.' || !is_letter(word.bytes[1]))
        return STR("");
    if (command_find(word))
        return word;
    return identifier_at(word, 1).len + 1 == word.len && !is_path(run, word) ? word : STR("");
}

/* `let` alone may be a name or a file. */
static bool starts_let(struct run *run, struct str cell, size_t at)
{
    struct str word = word_at(cell, at);

    if (!str_is(word, "let"))
        return false;

    size_t name = skip_spaces(cell, at + word.len);
    size_t sign = skip_spaces(cell, name + identifier_at(cell, name).len);

    return str_starts_with(str_after(cell, sign), STR("=")) ||
           !(is_path(run, word) || names_find(run, "let"));
}

struct statement statement_split(struct run *run, struct str cell, size_t offset)
{
    size_t at = skip_blanks_and_comments(cell, offset);
    struct str word = word_at(cell, at);
    struct statement statement = { STATEMENT_SPELL, .start = at };
    struct statement command = { STATEMENT_COMMAND,
                                 command_name(run, word),
                                 { (uint32_t)at, (uint32_t)(at + word.len) },
                                 .start = at + word.len };

    if (command.name.len)
        return command;
    if (!word.len) {
        statement.kind = STATEMENT_NONE;
    } else if (split_assignment(run, cell, at, false, &statement)) {
        statement.kind = STATEMENT_NAME;
    } else if (str_is(word, "def") || starts_let(run, cell, at)) {
        statement.kind = str_is(word, "def") ? STATEMENT_DEF : STATEMENT_LET;
        split_assignment(run, cell, skip_spaces(cell, at + word.len), true, &statement);
    } else if (str_is(word, "help") && !is_path(run, word) && !names_find(run, "help")) {
        command.name = STR(".help");
        return command;
    } else if (help_subject(word).len && !is_path(run, word)) {
        command.name = STR(".help");
        command.start = at;
        return command;
    }
    return statement;
}

bool statement_skip(struct arena *arena, struct str cell, size_t start, size_t *end,
                    struct error *err)
{
    struct parser parser = { arena, err, .source = cell, true, start };

    *err = (struct error){ 0 };
    while (parser_advance(&parser) && parser.word.text.bytes)
        for (const char *at = parser.word.text.bytes; *at; at++)
            parser.depth += (*at == '[') - (*at == ']' && parser.depth);
    *end = parser.next;
    return !err->kind;
}

static const struct spell *parse_after(struct run *run, const char *prefix, struct str cell,
                                       size_t start)
{
    struct str source =
        arena_printf(&run->arena, "%s %.*s", prefix, STR_ARG(str_after(cell, start)));

    if (!source.bytes) {
        error_memory(run->error);
        return NULL;
    }
    run->prefix = strlen(prefix) + 1;
    run->resumed = start;
    return run_parse(run, source, 0);
}

static bool calls_function(struct str text)
{
    struct str name = identifier_at(text, 0);
    const struct signature *function;

    if (!str_starts_with(str_after(text, name.len), STR("(")))
        return false;
    for (size_t nth = 0; (function = function_signature(nth)); nth++)
        if (str_is(name, function->name))
            return true;
    return false;
}

/* A verb or a file that is spelled like a let keeps its meaning, as a ni spell does before others.
 */
static bool starts_with_scalar(struct run *run, struct str cell, size_t start)
{
    struct str word = identifier_at(cell, start);
    const struct name *name = scalar_find(run, word);

    if (!name || is_path(run, word_at(cell, start)))
        return false;
    if (name_is_def(name))
        return str_starts_with(str_after(cell, start + word.len), STR("("));
    return !op_find_verb(run->host.ops, word) &&
           !(is_common_spell(run, word) && statement_is_spell(run, cell, start));
}

/* Whether the text is an expression over no columns. A lone string is a quoted word instead. */
static bool is_expression(struct run *run, struct str cell, size_t start)
{
    struct str text = str_after(cell, start);
    struct error ignored;
    struct expr_scope scope = { &run->arena, { SHAPE_TABLE, &text, 0 } };
    struct expr_list list = { &scope,
                              .host = &(struct expr_host){ run, .look_up = scalar_look_up } };
    struct value constant;

    if (!text.len || !(is_digit(text.bytes[0]) || strchr("(-\"[{", text.bytes[0]) ||
                       str_starts_with(text, STR("not "))))
        return calls_function(text) || starts_with_scalar(run, cell, start);
    if (is_digit(text.bytes[0]) && is_path(run, word_at(cell, start)))
        return false;
    text = arena_str(&run->arena,
                     str_between(text.bytes, cell.bytes + bare_expression_end(cell, start)));

    uint32_t *offsets = ARENA_ZEROS(&run->arena, uint32_t, text.len + 1);
    bool parsed = text.bytes && offsets &&
                  expr_parse(&list, (struct expr_source){ text, offsets }, EXPR_SINGLE, &ignored);

    if (parsed && expr_is_constant(list.items[0].expr, &constant))
        parsed = text.bytes[0] != '"' && !str_is(str_trim(text), "1");
    expr_scope_release(&scope);
    return parsed;
}

bool statement_continues(struct str cell, size_t start)
{
    return str_starts_with(str_after(cell, skip_blanks_and_comments(cell, start)), STR("|"));
}

static const struct spell *parse_continuation(struct run *run, struct str cell, size_t bar)
{
    const struct last_result *last = &run->weir->last;
    struct span at = { (uint32_t)bar, (uint32_t)bar + 1 };

    run->continues = true;
    if (last->spell)
        return parse_after(run, last->spell, cell, bar);
    if (last->inherited)
        (void)error_spell(run->error, at, "this continues cell [%u], which gave no result",
                          last->cell_number);
    else
        (void)error_spell(run->error, at, "there is no last result to continue");
    return NULL;
}

bool statement_is_spell(struct run *run, struct str cell, size_t start)
{
    start = skip_spaces(cell, start);

    size_t end = bare_expression_end(cell, start), next = skip_spaces(cell, end), nth;
    struct str text = { cell.bytes + start, end - start }, first = identifier_at(cell, start);

    if (!text.len || (next < cell.len && !strchr("#\n", cell.bytes[next])) ||
        statement_continues(cell, end))
        return true;
    if (scalar_find(run, first) || number_read(text).kind ||
        (run->parameters && macro_list_find(run->parameters, first, &nth)))
        return false;

    const char *word = run_name_of(run, first);
    const struct name *name = word ? names_find(run, word) : NULL;

    if (name && (first.len == text.len || (name_is_def(name) && text.bytes[first.len] == '(')))
        return true;
    return op_find_verb(run->host.ops, word_at(cell, start)) || is_path(run, text);
}

const struct spell *statement_parse(struct run *run, struct str cell, size_t start)
{
    start = skip_spaces(cell, start);
    if (statement_continues(cell, start))
        return parse_continuation(run, cell, skip_blanks_and_comments(cell, start));
    if ((run->is_expression = is_expression(run, cell, start)))
        return parse_after(run, "1 | select", cell, start);
    return run_parse(run, cell, start);
}

const struct spell *statement_parse_let(struct run *run, struct str cell, size_t start)
{
    start = skip_spaces(cell, start);
    if (statement_continues(cell, start))
        return statement_parse(run, cell, start);
    if (!run->given && statement_is_spell(run, cell, start))
        return run_parse(run, cell, start);
    run->is_expression = true;

    /* In a record, unlike a line, the value keeps its kind. */
    const struct spell *spell = parse_after(run, "rows {} | select value =", cell, start);

    if (spell)
        run->spell_text = str_after(run->spell_text, run->prefix);
    return spell;
}
