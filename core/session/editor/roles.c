#include "session/editor/roles.h"

enum { UNREAD = 0xff }; /* between the words that the parser has taken */

struct palette {
    const struct typed *typed;
    unsigned char *roles;
};

/* From offsets in the source. */
static void tint(const struct palette *palette, size_t start, size_t end, enum weir_role role)
{
    const struct run *run = &palette->typed->run;

    start = run_cell_offset(run, start);
    end = min_size(run_cell_offset(run, end), palette->typed->cell.len);
    if (start < end)
        memset(palette->roles + start, (int)role, end - start);
}

static void tint_expression(const struct palette *palette, struct str text, size_t at)
{
    /* Single quotes around the whole of it are the shell's. */
    for (size_t start = at, end; at < text.len; at = end) {
        char c = text.bytes[at];
        enum weir_role role = WEIR_PLAIN;
        bool closed;

        end = at + max_size(identifier_at(text, at).len, 1);
        if (c == '"' || c == '`' || (c == '\'' && text.bytes[start] != '\'')) {
            end = quoted_end(text, at, &closed);
            role = c == '`' ? WEIR_PLAIN : WEIR_STRING;
        } else if (is_digit(c) || (c == '.' && at && is_digit(text.bytes[at - 1]))) {
            role = WEIR_NUMBER;
        } else if (is_word_byte(c) &&
                   (text.bytes[end] == '(' ||
                    str_in_list((struct str){ text.bytes + at, end - at }, "and or not in"))) {
            role = WEIR_FUNCTION;
        }
        tint(palette, at, end, role);
    }
}

/* The end in the source of an argument that has parsed; else its start. */
static size_t argument_end(const struct mark *mark)
{
    const struct stage *stage = mark->stage;
    const struct argument *argument =
        mark->parameter->name[0] == '-' ? &stage->options[mark->parameter - stage->op->options]
                                        : &stage->arguments[mark->parameter - stage->op->arguments];
    const struct word *last =
        argument->paths ? &argument->paths[argument->path_count - 1] : &argument->word;

    return max_size(last->at.end, mark->at.start);
}

static void tint_argument(const struct palette *palette, const struct mark *mark)
{
    static const enum weir_role roles[ARGUMENT_PROGRAM + 1] = {
        [ARGUMENT_WORD] = WEIR_STRING,
        [ARGUMENT_COUNT] = WEIR_NUMBER,
        [ARGUMENT_PATH] = WEIR_PATH,
        [ARGUMENT_PATHS] = WEIR_PATH,
    };
    enum argument_kind kind = mark->parameter->kind;
    struct str source = { palette->typed->run.parser.source.bytes, argument_end(mark) };

    if (kind == ARGUMENT_EXPRS)
        tint_expression(palette, source, mark->at.start);
    else if (roles[kind])
        tint(palette, mark->at.start, source.len, roles[kind]);
}

static void tint_stage(const struct palette *palette, const struct stage *stage)
{
    const struct op_table *ops = palette->typed->run.host.ops;
    struct str source = palette->typed->run.parser.source;
    size_t start = stage->at.start;

    if (stage->op == ops->paths || stage->op == ops->name) {
        tint(palette, start, stage->at.end, stage->op == ops->name ? WEIR_NAME : WEIR_PATH);
    } else if (stage->op->verb) {
        tint(palette, start, start + identifier_at(source, start).len, WEIR_VERB);
    } else {
        if (!stage->spell)
            tint(palette, start, stage->at.end, stage->op->free_text ? WEIR_STRING : WEIR_PLAIN);
        start += strchr("\\'\"", source.bytes[start]) != NULL;
        tint(palette, stage->at.start, start + strlen(stage->op->name), WEIR_OPERATOR);
    }
}

static void tint_mark(const struct palette *palette, const struct mark *mark,
                      const struct mark *next)
{
    bool is_def = mark->kind == MARK_START && !(next && next->kind == MARK_STAGE) &&
                  (next || palette->typed->parsed);

    if (is_def)
        tint(palette, mark->at.start, mark->at.end, WEIR_NAME);
    else if (mark->kind == MARK_STAGE)
        tint_stage(palette, mark->stage);
    else if (mark->kind == MARK_OPTION)
        tint(palette, mark->at.start, mark->at.end, WEIR_OPTION);
    else if (mark->kind == MARK_ARGUMENT)
        tint_argument(palette, mark);
}

/* Whether this `|` leads to a stage that is on, and so is not inside one that #_ switched off. */
static bool leads_on(const char *cell, size_t at, size_t end, const unsigned char *roles)
{
    size_t next = at + 1 + strspn(cell + at + 1, " \t\n");

    return cell[at] == '|' && (next >= end || roles[next] != UNREAD);
}

static void tint_the_rest(const char *cell, size_t at, size_t end, unsigned char *roles)
{
    for (bool comment = false, off = false; at < end; at++) {
        char c = cell[at];

        if (roles[at] != UNREAD) {
            comment = false;
        } else if (!comment && c == '#' && (!at || is_space(cell[at - 1]))) {
            comment = true;
            off = cell[at + 1] == '_';
        }
        comment &= c != '\n' && !(off && leads_on(cell, at, end, roles));
        if (roles[at] == UNREAD)
            roles[at] = comment ? WEIR_COMMENT : strchr("|[]=", c) ? WEIR_PUNCTUATION : WEIR_PLAIN;
    }
}

void roles_of_statement(struct typed *typed, size_t from, size_t cursor, unsigned char *roles)
{
    const struct palette palette = { typed, roles };
    const struct statement *statement = &typed->statement;
    const struct mark *marks = typed->token_marks.marks;
    const struct mark *half = typed_half_word(typed, typed_source_offset(typed, cursor));

    memset(roles + from, UNREAD, typed->end - from);
    if (statement->kind > STATEMENT_SPELL && statement->name.len)
        memset(roles + statement->at.start,
               statement->kind == STATEMENT_COMMAND ? WEIR_VERB : WEIR_NAME,
               statement->at.end - statement->at.start);
    for (size_t i = 0; i < typed->token_marks.count; i++)
        tint_mark(&palette, &marks[i], i + 1 < typed->token_marks.count ? &marks[i + 1] : NULL);
    if (half)
        tint(&palette, half->at.start, half->at.end, WEIR_PLAIN);
    tint_the_rest(typed->cell.bytes, from, typed->end, roles);
}
