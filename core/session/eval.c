/* Running cells, a statement at a time. */
#include "format/reader.h"
#include "session/commands.h"
#include "session/define.h"
#include "session/hints.h"
#include "session/names/frames.h"
#include "session/names/mocks.h"
#include "session/names/names.h"
#include "session/names/use.h"

/* A file's name alone gives its lines, where a newcomer expects its table. */
static void offer_open(struct run *run, const struct spell *spell)
{
    const struct stage *stage = spell->first;

    if (!stage || stage->next || stage->op != run->host.ops->paths)
        return;

    const char *path = arena_str(&run->arena, stage->text).bytes;

    if (path && format_of_path(path) && !path_has_extension(path, "txt log"))
        result_remark(run, "these are the file's lines; for its columns, write open %s", path);
}

static bool eval_spell(struct run *run, const struct spell *spell)
{
    struct binder binder;

    if (!spell || (!spell->first && run->parser.cell))
        return spell;
    if (run->weir->options.explain)
        return run_explain(run, spell);

    bool watched = run->output && run->output->medium != WEIR_PIPE;

    for (const struct stage *stage = spell->first; watched && stage; stage = stage->next)
        run->saving = !strcmp(stage->op->name, "save") ? stage : NULL;
    run->context.metered |= run->saving != NULL; /* before binding, which may start workers */
    if (!run_bind(run, &binder, spell, SIZE_MAX))
        return false;
    run->progress.shown = watched ? spell : NULL;

    bool ok = result_show(run, &binder, NULL);
    struct error *err = run->error, later;

    if (ok && watched)
        offer_open(run, spell);

    /* A file that was saved stays saved, even if the run then failed. */
    run->error = ok ? err : &later;
    ok = use_pin_overwritten(run) && ok;
    run->error = err;
    return ok && resume_remember(run, spell);
}

static bool eval_statement(struct run *run, struct str cell, const struct statement *statement)
{
    run->wants_stdin = true;
    switch (statement->kind) {
    case STATEMENT_NONE:
        run->parser.next = cell.len;
        return true;
    case STATEMENT_SPELL:
        return eval_spell(run, statement_parse(run, cell, statement->start));
    case STATEMENT_COMMAND:
        return command_eval(run, cell, statement);
    default:
        if (!define_eval(run, cell, statement))
            return false;
        frames_remove(run->weir, run->defining);
        return true;
    }
}

/* A span within a spell that was typed earlier is lost. */
void run_settle_error(struct run *run)
{
    struct span *at = &run->error->at;

    use_mark_damage(run);
    if (at->end <= run->prefix)
        *at = NO_SPAN;
    else
        *at = (struct span){ (uint32_t)run_cell_offset(run, at->start),
                             (uint32_t)run_cell_offset(run, at->end) };
}

enum source_kind { SOURCE_CELL, SOURCE_WORDS, SOURCE_MOCKS };

static bool eval_mock(struct run *run, struct str cell, const struct statement *statement)
{
    if (statement->kind == STATEMENT_SPELL || statement->kind == STATEMENT_COMMAND) {
        (void)error_spell(run->error, NO_SPAN, "--with takes a definition");
        return error_hint(run->error, "write --with 'NAME = SPELL'");
    }

    const char *name = arena_str(&run->arena, statement->name).bytes;

    if (!name)
        return error_memory(run->error);
    mocks_remove(run->weir, name);
    return eval_statement(run, cell, statement) &&
           (!run->defining || mocks_add(run->weir, name, run->given) || error_memory(run->error));
}

static bool eval_next(struct run *run, struct str source, enum source_kind kind, size_t *offset)
{
    struct statement statement = statement_split(run, source, *offset);
    bool ok = context_check(&run->context, run->error);

    if (kind == SOURCE_WORDS &&
        !(statement.kind == STATEMENT_COMMAND && command_find(statement.name))) {
        run->parser.cell = false;
        run->wants_stdin = true;
        ok = ok && eval_spell(run, run_parse(run, source, 0));
    } else {
        ok = ok && (kind == SOURCE_MOCKS ? eval_mock : eval_statement)(run, source, &statement);
    }
    if (!ok) {
        const struct span *at = &run->error->at;

        run_settle_error(run);
        if (run->error->kind == ERROR_SPELL && at->end <= source.len)
            hint_at_failure(run, source, &statement);
    }
    *offset = run_cell_offset(run, run->parser.next);
    return ok;
}

static bool eval_source(struct weir *weir, const struct buf *text, enum source_kind kind,
                        const struct weir_output *output, struct weir_error *error)
{
    struct str source = buf_str(text);
    struct error err = { 0 };
    bool ok = !text->failed || error_memory(&err);
    bool is_script = kind != SOURCE_MOCKS && !weir->options.interactive;

    if (ok && is_script)
        ok = mocks_check_reachable(weir, source, &err);
    for (size_t offset = 0, count = 0; ok && (offset < source.len || !count); count++) {
        struct run run;

        ok = run_start(&run, weir, output, &err);
        progress_start(&run);
        ok = ok && eval_next(&run, source, kind, &offset);
        progress_stop(&run);
        run_end(&run);
    }
    if (ok && is_script)
        ok = mocks_check_used(weir, &err);
    return ok || error_publish(&err, source, error);
}

static bool eval_text(struct weir *weir, const char *cell, enum source_kind kind,
                      const struct weir_output *output, struct weir_error *error)
{
    struct buf source = { 0 };

    buf_add_text(&source, cell);
    buf_text(&source);

    bool ok = eval_source(weir, &source, kind, output, error);

    buf_release(&source);
    return ok;
}

bool weir_eval(struct weir *weir, const char *cell, const struct weir_output *output,
               struct weir_error *error)
{
    return eval_text(weir, cell, SOURCE_CELL, output, error);
}

bool weir_eval_words(struct weir *weir, const char *const *words, size_t count,
                     const struct weir_output *output, struct weir_error *error)
{
    struct buf source = { 0 };

    words_join(&source, words, count);
    buf_text(&source);

    bool ok = eval_source(weir, &source, SOURCE_WORDS, output, error);

    buf_release(&source);
    return ok;
}

bool weir_replace(struct weir *weir, const char *definitions, const struct weir_output *output,
                  struct weir_error *error)
{
    bool explain = weir->options.explain;

    weir->store.scratch = true;
    weir->options.explain = false;

    bool ok = eval_text(weir, definitions, SOURCE_MOCKS, output, error);

    weir->options.explain = explain;
    last_result_release(&weir->last);
    return ok;
}

/* The statement is `let NAME = NAME`, in which that word has the given value. */
bool weir_let(struct weir *weir, const char *name, const char *value, struct weir_error *error)
{
    struct error err = { 0 };
    struct run run;
    bool ok = run_start(&run, weir, NULL, &err);
    struct str cell = arena_str(&run.arena, str_of(name));
    struct value given = value_cell(arena_str(&run.arena, str_of(value)));
    struct statement statement = { STATEMENT_LET, cell, .is_assigned = true };

    weir->store.scratch = true;
    run.given = &given;
    ok = ok && ((cell.bytes && given.bytes) || error_memory(&err)) &&
         eval_mock(&run, cell, &statement);
    run_end(&run);
    err.at = NO_SPAN;
    return ok || error_publish(&err, STR(""), error);
}
