#include "session/names/scalars.h"

#include "exec/tabulate.h"
#include "expr/macro.h"
#include "session/names/secrets.h"
#include "session/names/use.h"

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

/* A statement reads each let once. */
static const struct value *read_let(struct run *run, const char *name)
{
    struct let_reading reading = { &run->arena, dict_get(&run->values, name) };
    struct binder binder = binder_start(&run->binding, run->error);

    if (reading.value)
        return reading.value;
    if (!use_name(&binder, &(struct word){ str_of(name) }) ||
        !binder_visit(&binder, true, keep_value, &reading))
        return NULL;
    if (!reading.value)
        (void)error_failed(run->error, "the value of %s could not be read in time", name);
    else if (!dict_put(&run->values, name, (void *)reading.value))
        error_memory(run->error);
    else
        return reading.value;
    return NULL;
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

static bool look_up(struct run *run, const char *text, bool called, struct referent *referent)
{
    bool own = run->defining && !strcmp(text, run->defining);
    const struct name *name = names_find(run, text);
    const struct catalog_entry *entry = own && run->base ? run->base : name ? name->entry : NULL;

    if (!run_check_lookups(run))
        return false;
    if (own && called)
        return error_spell(run->error, NO_SPAN, "a cycle: %s is made from itself", text);
    if (!entry && was_source(run, text))
        return error_spell(run->error, NO_SPAN, "%s has been dropped", text);
    if (!(entry && entry->scalar) && !called && run->scalar && run->is_expression)
        return error_spell(run->error, NO_SPAN, "%s is not a let", text) ||
               error_hint(run->error, "if it is text, write \"%s\"", text);
    if (!entry || !entry->scalar || called != (entry->stages != NULL))
        return true;
    if (called)
        return read_function(run, text, referent);
    /* When a definition runs again, a word that was a column still is, unless a def may differ. */
    if (run->former && !own && !was_source(run, text) && !run->former->defs.count)
        return true;

    const struct value *value = read_let(run, text);

    if (value)
        *referent = (struct referent){ true, *value };
    return value;
}

bool scalar_look_up(void *self, struct str word, bool called, struct referent *referent,
                    struct error *err)
{
    struct run *run = self;
    struct error *outer = run->error;
    const char *text = run_name_of(run, word);

    if (!text || is_parameter(run, word))
        return true;
    if (run->given) {
        *referent = (struct referent){ true, *run->given };
        return true;
    }
    run->error = err;

    bool ok = look_up(run, text, called, referent);

    run->error = outer;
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
