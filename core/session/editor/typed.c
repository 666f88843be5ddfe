#include "session/editor/typed.h"

#include "engine/drive.h"
#include "exec/lower.h"
#include "lang/verbs/take.h"
#include "session/commands.h"
#include "session/names/names.h"

static bool has_spell(const struct statement *statement)
{
    const struct dot_command *command = command_find(statement->name);

    if (statement->kind == STATEMENT_COMMAND)
        return command && command->argument == COMMAND_SPELL;
    return statement->kind == STATEMENT_SPELL || statement->is_assigned;
}

static void parse(struct typed *typed)
{
    struct run *run = &typed->run;
    size_t start = typed->statement.start;

    run->parser.token_marks = &typed->token_marks;
    if (typed->statement.parameters.len) {
        typed->parameters = macro_list_at(typed->statement.parameters);
        run->parameters = &typed->parameters;
    }
    /* The body of a function reads as a let's expression does. */
    if (typed->statement.kind == STATEMENT_LET || run->parameters)
        typed->spell = statement_parse_let(run, typed->cell, start);
    else if (typed->statement.kind == STATEMENT_DEF)
        typed->spell = run_parse(run, typed->cell, start);
    else
        typed->spell = statement_parse(run, typed->cell, start);
    typed->parsed = typed->spell;
    if (!typed->parsed && typed->token_marks.count)
        typed->spell = typed->token_marks.marks[0].spell;
}

bool typed_open(struct typed *typed, struct weir *weir, const char *cell, size_t offset)
{
    struct run *run = &typed->run;
    struct error ignored;

    *typed = (struct typed){ 0 };
    if (!run_start(run, weir, NULL, &typed->error))
        return false;
    run->passive = true;
    run->binding.forbidden = EVERY_EFFECT;
    run->parser.source = typed->cell = arena_str(&run->arena, str_of(cell));
    if (!typed->cell.bytes)
        return error_memory(&typed->error);

    typed->statement = statement_split(run, typed->cell, offset);
    if (has_spell(&typed->statement))
        parse(typed);
    if (typed->parsed)
        typed->end = run_cell_offset(run, run->parser.next);
    else if (!statement_skip(&run->arena, typed->cell, typed->statement.start, &typed->end,
                             &ignored))
        typed->end = typed->cell.len;
    typed->end += typed->end < typed->cell.len && !typed->parsed; /* past the newline */
    return true;
}

bool typed_open_at(struct typed *typed, struct weir *weir, const char *cell, size_t cursor)
{
    size_t offset = 0;

    while (typed_open(typed, weir, cell, offset)) {
        if (cursor < typed->end || !cell[typed->end + strspn(cell + typed->end, " \t\n")])
            return true;
        offset = typed->end;
        typed_close(typed);
    }
    return false;
}

void typed_close(struct typed *typed)
{
    run_end(&typed->run);
}

size_t typed_source_offset(const struct typed *typed, size_t offset)
{
    return typed->run.prefix + offset - min_size(offset, typed->run.resumed);
}

static bool starts_known_word(struct run *run, struct str text)
{
    struct op_iterator iterator = { 0 };
    struct paths names = { 0 };
    bool starts = false, whole = op_find_verb(run->host.ops, text);

    for (const struct op *op; (op = op_next(run->host.ops, &iterator));)
        starts |= op->verb && str_starts_with(str_of(op->name), text);
    names_all(run, &names);
    for (size_t i = 0; i < names.count; i++) {
        starts |= str_starts_with(str_of(names.items[i]), text);
        whole |= str_is(text, names.items[i]);
    }
    return starts && !whole;
}

const struct mark *typed_half_word(struct typed *typed, size_t offset)
{
    const char *source = typed->run.parser.source.bytes;

    for (size_t i = 0; i < typed->token_marks.count; i++) {
        const struct mark *mark = &typed->token_marks.marks[i];
        struct str text = { source + mark->at.start, mark->at.end - mark->at.start };

        /* One letter is more likely the operator that it spells. */
        if (mark->kind == MARK_START && mark->at.end == offset && text.len > 1 &&
            is_space(source[mark->at.start - !!mark->at.start]) == !!mark->at.start)
            return starts_known_word(&typed->run, text) ? mark : NULL;
    }
    return NULL;
}

bool typed_bind(struct typed *typed, struct binder *binder, const struct spell *spell, size_t count,
                uint64_t nanoseconds)
{
    struct run *run = &typed->run;

    typed->error = (struct error){ 0 };
    run->context.deadline = clock_now() + nanoseconds;
    if (spell == typed->spell)
        return run_bind(run, binder, spell, count);
    *binder = binder_start(&run->binding, run->error);
    for (const struct stage *stage = spell->first; stage && count--; stage = stage->next)
        if (!bind_stage(binder, stage))
            return false;
    return true;
}

static enum flow keep_rows(void *sample, struct worker *worker, struct batch *batch)
{
    return flow_if_memory(worker, sample_add(sample, batch));
}

bool typed_sample(struct binder *binder, struct sample *sample, size_t rows, bool counting)
{
    if (!bind_as_rows(binder) || !binder_may_run(binder, binder->head))
        return false;
    if (!sample_start(sample, binder_schema(binder), rows) ||
        !sample_note_computed(sample, binder->head))
        return error_memory(binder->error);
    /*
     * The limit is bound as a stage, so that a sort keeps only its top rows. One extra row shows
     * whether there are more.
     */
    if (binder->head && !counting && !bind_limit(binder, 0, rows + 1))
        return false;
    if (!binder_visit(binder, true, keep_rows, sample))
        return false;
    sample->cut_short = !counting && sample->total > rows;
    return true;
}

const char *answer_with(struct weir *weir, struct buf *text)
{
    const char *kept = text->failed ? NULL : arena_str(&weir->answers, buf_str(text)).bytes;

    buf_release(text);
    return kept ? kept : "";
}

/* A bare expression takes in the next line only while a bracket is open. */
static bool ends_in_open_expression(struct typed *typed)
{
    const struct mark *last =
        typed->token_marks.count ? &typed->token_marks.marks[typed->token_marks.count - 1] : NULL;
    struct str source = typed->run.parser.source;
    struct str longer = arena_printf(&typed->run.arena, "%.*s\nx", STR_ARG(source));

    return last && last->kind == MARK_ARGUMENT && last->parameter->kind == ARGUMENT_EXPRS &&
           longer.bytes && bare_expression_end(longer, last->at.start) == longer.len;
}

/* Read without the parser, which may have stopped at a name that the cell has yet to define. */
static bool last_word_is(struct typed *typed, const char *words)
{
    struct error ignored;
    struct parser parser = { &typed->run.arena, &ignored, .source = typed->cell, true,
                             typed->statement.start };
    struct span last = NO_SPAN;

    while (parser_advance(&parser) && parser.word.text.bytes)
        last = parser.word.at;
    return !parser.unfinished &&
           str_in_list((struct str){ typed->cell.bytes + last.start, last.end - last.start },
                       words);
}

static enum weir_readiness readiness_of(struct typed *typed)
{
    if (typed->run.parser.unfinished || ends_in_open_expression(typed) ||
        last_word_is(typed, "| \\ ["))
        return WEIR_INCOMPLETE;
    return typed->error.kind ? WEIR_INVALID : WEIR_COMPLETE;
}

enum weir_readiness weir_is_complete(struct weir *weir, const char *cell)
{
    struct typed typed;
    enum weir_readiness readiness =
        typed_open_at(&typed, weir, cell, strlen(cell)) ? readiness_of(&typed) : WEIR_INVALID;

    typed_close(&typed);
    return readiness;
}
