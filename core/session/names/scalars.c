#include "session/names/scalars.h"

#include "exec/tabulate.h"
#include "expr/macro.h"
#include "session/names/secrets.h"
#include "session/names/use.h"
#include "session/statement.h"

#include <stdio.h>

struct name *scalar_find(struct run *run, struct str word)
{
    const char *text = run_name_of(run, word);
    struct name *name = text ? names_find(run, text) : NULL;

    return name && name->entry->scalar ? name : NULL;
}

bool scalars_mention(struct run *run, struct str text)
{
    for (size_t at = 0; at < text.len; at++) {
        struct str word = identifier_at(text, at);
        const struct name *name = scalar_find(run, word);

        at += word.len;
        if (!name || dict_get(&run->mentioned, name->text))
            continue;
        if (!dict_put(&run->mentioned, name->text, run))
            return error_memory(run->error);
        if (name_is_def(name) && !scalars_mention(run, str_of(name->entry->stages)))
            return false;
    }
    return true;
}

/* Making a let */

static bool refuse_shape(struct error *err, const char *what)
{
    (void)error_spell(err, NO_SPAN, "a let keeps one value, but this gives %s", what);
    return error_hint(err, "end it with reduce, count or take 1; to keep rows, write NAME = SPELL");
}

bool let_bind_column(struct binder *binder)
{
    return bind_as_table(binder) &&
           (binder_schema(binder)->width <= 1 || refuse_shape(binder->error, "several columns"));
}

static enum flow count_rows(void *arg, struct worker *worker, struct batch *batch)
{
    size_t *rows = arg;

    *rows += batch->count;
    return flow_of(*rows <= 1 || refuse_shape(&worker->error, "several rows"));
}

bool let_run(struct binder *binder, void *run)
{
    size_t rows = 0;

    return run_visit(run, binder, true, count_rows, &rows) &&
           ((rows && binder_schema(binder)->width) || refuse_shape(binder->error, "none"));
}

/* Using one */

struct let_reading {
    struct arena *arena;
    const struct value *value;
};

static enum flow keep_value(void *arg, struct worker *worker, struct batch *batch)
{
    struct let_reading *reading = arg;

    if (!batch->count)
        return FLOW_MORE;

    const struct value *values = batch_column(batch, 0);

    reading->value = values ? values_copy(reading->arena, values, 1) : NULL;
    return flow_if_memory(worker, reading->value);
}

static bool read_let(struct run *run, const char *name, struct referent *referent)
{
    struct let_reading reading = { &run->arena };
    struct binder binder = binder_start(&run->binding, run->error);

    if (!run->host.bind_name(&binder, &(struct word){ str_of(name) }) ||
        !binder_visit(&binder, true, keep_value, &reading))
        return false;
    if (!reading.value)
        return error_failed(run->error, "the value of %s could not be read in time", name);
    *referent = (struct referent){ true, *reading.value };
    return true;
}

static bool read_function(struct run *run, const char *text, struct referent *referent)
{
    struct name *name;

    if (!names_use(run, text, &name))
        return false;
    if (!name_is_def(name))
        return true;
    lineage_read_def(&run->lineage, text, name->entry->stages);
    referent->function = spell_recall(run, text, name->entry->stages);
    return referent->function.bytes;
}

static bool is_parameter(const struct run *run, struct str word)
{
    size_t nth;

    return run->parameters && macro_list_find(run->parameters, word, &nth);
}

static bool was_source(const struct run *run, const char *text)
{
    return run->former &&
           (dict_get(&run->former->names, text) || dict_get(&run->former->defs, text));
}

/* A statement reads each once. */
static bool read_referent(struct run *run, const char *word, bool called, struct referent *referent,
                          struct error *err)
{
    struct referent *known = dict_get(&run->referents, word);

    if (!known) {
        struct error *outer = run->error;
        const char *text = arena_str(&run->arena, str_of(word)).bytes;

        known = ARENA_NEW(&run->arena, struct referent);
        if (!text || !known)
            return error_memory(err);
        run->error = err;

        bool ok = (called ? read_function : read_let)(run, text, known);

        run->error = outer;
        if (!ok || !(dict_put(&run->referents, text, known) || error_memory(err)))
            return false;
    }
    *referent = *known;
    return true;
}

static bool look_up(struct run *run, const char *word, bool called, struct referent *referent,
                    struct error *err)
{
    bool own = run->defining && !strcmp(word, run->defining);
    const struct name *name = names_find(run, word);
    const struct catalog_entry *entry = own && run->base ? run->base : name ? name->entry : NULL;
    bool found = entry && entry->scalar && called == (entry->stages != NULL);

    if (run->root->parse_fault.kind) {
        *err = run->root->parse_fault;
        return false;
    }
    if (own && called)
        return error_spell(err, NO_SPAN, "a cycle: %s is made from itself", word);
    if (!entry && was_source(run, word))
        return error_spell(err, NO_SPAN, "%s has been dropped", word);
    if (!found && called && entry && entry->stages)
        return error_spell(err, NO_SPAN, "%s is a sequence of stages, not a function", word) ||
               error_hint(err, "use it after a |");
    if (!found && !called && run->scalar && run->is_expression)
        return error_spell(err, NO_SPAN, "%s is not a let", word) ||
               error_hint(err, "if it is text, write \"%s\"", word);
    /* When a definition runs again, a word that was a column still is, unless a def may differ. */
    if (run->former && !own && !was_source(run, word) && !run->former->defs.count)
        return true;
    return !found || read_referent(run, word, called, referent, err);
}

bool scalar_look_up(void *self, struct str word, bool called, struct referent *referent,
                    struct error *err)
{
    struct run *run = self;
    char text[NAME_BYTES_MAX + 1];

    if (!is_identifier(word) || word.len > NAME_BYTES_MAX || is_parameter(run, word))
        return true;
    if (run->given) {
        *referent = (struct referent){ true, *run->given };
        return true;
    }
    snprintf(text, sizeof text, "%.*s", STR_ARG(word));
    pthread_mutex_lock(&run->looking_up);

    bool ok = look_up(run, text, called, referent, err);

    pthread_mutex_unlock(&run->looking_up);
    return ok;
}

bool scalar_text(void *self, struct str word, struct str *text, struct error *err)
{
    struct run *run = self;
    struct referent referent = { is_parameter(run, word), value_int(1) }; /* for any argument */
    struct number_text room;

    if (!scalar_look_up(run, word, false, &referent, err))
        return false;
    if (!referent.is_value)
        return true;
    *text = arena_str(&run->arena, value_text(referent.value, &room));
    return text->bytes || error_memory(err);
}
