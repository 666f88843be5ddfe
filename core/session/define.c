#include "session/define.h"

#include "expr/macro.h"
#include "session/names/materialize.h"
#include "session/names/mocks.h"
#include "session/names/scalars.h"
#include "session/names/secrets.h"
#include "session/names/use.h"
#include "session/output/notebook.h"

static bool store_def(struct run *run)
{
    struct catalog_entry *def = entry_new();

    if (!def)
        return error_memory(run->error);
    def->scalar = run->scalar;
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

static bool refuse_cycle(struct run *run, const struct statement *statement)
{
    run->prefix = run->resumed = 0;
    (void)error_spell(run->error, statement->at, "a cycle: %s is made from itself", run->defining);
    return error_hint(run->error, "choose a new name");
}

/* Defs with parameters */

static bool check_parameters(struct run *run, const struct statement *statement)
{
    const struct macro_list *list = run->parameters;

    if (list->count > MACRO_PARAMETERS_MAX)
        return error_spell(run->error, statement->at, "a def may have at most %d parameters",
                           MACRO_PARAMETERS_MAX);
    for (size_t i = 0, first; i < list->count; i++) {
        struct str name = list->items[i];

        macro_list_find(list, name, &first);
        if (!is_identifier(name) || expr_is_reserved(name, false) || first != i)
            return error_spell(run->error, statement->at,
                               "each parameter must be a unique name, but \"%.*s\" is not",
                               STR_ARG(name));
    }
    return true;
}

/* A body is checked without arguments, so a fault at a parameter may be none. */
static bool forgive_parameter(struct run *run, struct str cell)
{
    struct error *err = run->error;
    size_t nth;

    if (err->kind != ERROR_SPELL || !err->at.end || err->at.start >= cell.len ||
        !macro_list_find(run->parameters, identifier_at(cell, err->at.start), &nth))
        return false;
    *err = (struct error){ 0 };
    return true;
}

static bool check_function(struct run *run, struct str cell, struct str body)
{
    uint32_t *offsets = ARENA_ARRAY(&run->arena, uint32_t, body.len + 1);
    struct expr_source source = { arena_str(&run->arena, body), offsets };
    struct expr_scope scope = { &run->arena, SCHEMA_RECORDS };
    struct expr_list list = { &scope,
                              .host = &(struct expr_host){ run, .look_up = scalar_look_up } };

    if (!offsets || !source.text.bytes)
        return error_memory(run->error);
    for (size_t i = 0; i <= body.len; i++)
        offsets[i] = (uint32_t)(body.bytes + i - cell.bytes);

    bool ok = expr_parse(&list, source, EXPR_SINGLE | EXPR_AGGREGATES | EXPR_WINDOWS, run->error);

    expr_scope_release(&scope);
    return ok || forgive_parameter(run, cell);
}

/* Also finds where the body ends. */
static bool check_stages(struct run *run, struct str cell, const struct statement *statement,
                         struct str *body)
{
    const struct spell *spell = run_parse(run, cell, statement->start);

    if (run->mentions_self)
        return refuse_cycle(run, statement);
    if (!spell && !(forgive_parameter(run, cell) && skip_definition(run, cell, statement->start)))
        return false;
    *body = spell ? run->spell_text : str_between(body->bytes, cell.bytes + run->parser.next);
    return !spell || spell->first ||
           error_spell(run->error, statement->at, "expected an expression or stages after =");
}

static bool define_macro(struct run *run, struct str cell, const struct statement *statement)
{
    struct str body = str_trim(str_after(cell, statement->start));

    if (!check_parameters(run, statement))
        return false;
    if (run->scalar) {
        run->parser.next = bare_expression_end(cell, (size_t)(body.bytes - cell.bytes));
        body = str_between(body.bytes, cell.bytes + run->parser.next);
    }
    if (!(run->scalar ? check_function(run, cell, body)
                      : check_stages(run, cell, statement, &body)))
        return false;
    if (mocks_note_use(run->weir, run->defining))
        return true;
    run->spell_text = str_trim(str_between(statement->parameters.bytes, body.bytes + body.len));
    return store_def(run);
}

/* Names, lets and plain defs */

static const struct spell *parse_definition(struct run *run, struct str cell,
                                            const struct statement *statement)
{
    if (statement->kind == STATEMENT_DEF)
        return run_parse(run, cell, statement->start);
    return (run->scalar ? statement_parse_let : statement_parse)(run, cell, statement->start);
}

static bool define_spell(struct run *run, struct str cell, const struct statement *statement)
{
    bool is_def = statement->kind == STATEMENT_DEF;
    const char *name = run->defining;
    const struct spell *spell = parse_definition(run, cell, statement);

    if (mocks_note_use(run->weir, name) && !run->mentions_self)
        return spell || skip_definition(run, cell, statement->start);
    if (run->mentions_self && (is_def || name_is_def(names_find(run, name))))
        return refuse_cycle(run, statement);
    if (!spell)
        return false;
    if (!spell->first)
        return error_spell(run->error, statement->at, "expected a spell after %s =", name);
    if (is_def)
        return store_def(run);
    if (run->weir->options.explain && !(run->scalar && run->is_expression))
        return run_explain(run, spell);
    if (run->weir->options.explain) /* Later plans need the value, but nothing is to be stored. */
        run->weir->store.scratch = true;
    return materialize_definition(run, spell) && use_pin_overwritten(run) &&
           notebook_tell_continued(run) && (run->scalar || resume_remember(run, spell));
}

bool define_eval(struct run *run, struct str cell, const struct statement *statement)
{
    struct macro_list *parameters = ARENA_NEW(&run->arena, struct macro_list);
    bool is_let = statement->kind == STATEMENT_LET;

    if (!statement->is_assigned) {
        (void)error_spell(run->error, statement->at, "expected a name and =");
        return error_hint(run->error,
                          is_let ? "write let NAME = VALUE" : "write def NAME = STAGES");
    }
    run->defining = arena_str(&run->arena, statement->name).bytes;
    if (!run->defining || !parameters)
        return error_memory(run->error);
    if (statement->parameters.len) {
        *parameters = macro_list_at(statement->parameters);
        run->parameters = parameters;
    }
    run->scalar = is_let || (run->parameters && !statement_is_spell(run, cell, statement->start));
    return statement_check_name(run, statement) &&
           (run->parameters ? define_macro : define_spell)(run, cell, statement);
}
