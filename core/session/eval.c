/* Running cells, a statement at a time. */
#include "session/commands.h"
#include "session/names/materialize.h"
#include "session/names/mocks.h"
#include "session/names/names.h"
#include "session/names/secrets.h"
#include "session/names/use.h"
#include "session/output/notebook.h"
#include "session/statement.h"

static bool eval_spell(struct run *run, const struct spell *spell)
{
    struct binder binder;

    if (!spell || (!spell->first && run->parser.cell))
        return spell;
    if (run->weir->options.explain)
        return run_explain(run, spell);
    if (!run_bind(run, &binder, spell, SIZE_MAX))
        return false;

    bool ok = result_show(run, &binder, NULL);
    struct error *err = run->error, later;

    /* A file that was saved stays saved, even if the run then failed. */
    run->error = ok ? err : &later;
    ok = use_pin_overwritten(run) && ok;
    run->error = err;
    return ok && resume_remember(run, spell);
}

static bool eval_def(struct run *run)
{
    struct catalog_entry *def = entry_new();

    if (!def)
        return error_memory(run->error);
    def->stages = spell_record(run);
    def->mentions = run->lineage.failed ? NULL : lineage_copy(&run->lineage);

    bool ok = def->stages && def->mentions;

    DICT_EACH (name, &run->mentioned)
        ok = ok && dict_put_text(&def->mentions->names, name->key, "");
    if (ok)
        return names_put(run, run->defining, def, NEW_UNDO);
    entry_release(def);
    return error_memory(run->error);
}

/* What is replaced need not even parse: its files may be missing. */
static bool skip_definition(struct run *run, struct str cell, size_t start)
{
    run->prefix = run->resumed = 0;
    return statement_skip(&run->arena, cell, start, &run->parser.next, run->error);
}

static bool eval_definition(struct run *run, struct str cell, const struct statement *statement)
{
    bool is_def = statement->kind == STATEMENT_DEF;

    if (!statement->is_assigned) {
        (void)error_spell(run->error, statement->at, "expected a name and =");
        return error_hint(run->error, "write def NAME = STAGES");
    }
    if (!statement_check_name(run, statement->name, statement->at))
        return false;
    if (!(run->defining = arena_str(&run->arena, statement->name).bytes))
        return error_memory(run->error);

    const char *name = run->defining;
    const struct spell *spell = is_def ? run_parse(run, cell, statement->start)
                                       : statement_parse(run, cell, statement->start);

    if (mocks_note_use(run->weir, name) && !run->mentions_self)
        return spell || skip_definition(run, cell, statement->start);
    if (run->mentions_self && (is_def || name_is_def(names_find(run, name)))) {
        run->prefix = run->resumed = 0;
        (void)error_spell(run->error, statement->at, "a cycle: %s is made from itself", name);
        return error_hint(run->error, "choose a new name");
    }
    if (!spell)
        return false;
    if (!spell->first)
        return error_spell(run->error, statement->at, "expected a spell after %s =", name);
    if (is_def)
        return eval_def(run);
    if (run->weir->options.explain)
        return run_explain(run, spell);
    return materialize_definition(run, spell) && use_pin_overwritten(run) &&
           notebook_tell_continued(run) && resume_remember(run, spell);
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
        return eval_definition(run, cell, statement);
    }
}

/* Move the error's span into the cell. One within a spell that was typed earlier is lost. */
static void settle_failure(struct run *run)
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
           (!run->defining || mocks_add(run->weir, name) || error_memory(run->error));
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

        settle_failure(run);
        if (run->error->kind == ERROR_SPELL && at->end <= source.len)
            space_hint_at_lost_name(run,
                                    str_between(source.bytes + at->start, source.bytes + at->end));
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
