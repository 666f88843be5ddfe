#include "session/names/mocks.h"

#include "session/names/scalars.h"

#include <ctype.h>
#include <stdlib.h>

struct mock {
    bool used, is_let;
};

bool mocks_add(struct weir *weir, const char *name, bool is_let)
{
    struct mock *mock = calloc(1, sizeof *mock);

    if (mock)
        mock->is_let = is_let;
    if (mock && dict_put(&weir->mocks, name, mock))
        return true;
    free(mock);
    return false;
}

void mocks_remove(struct weir *weir, const char *name)
{
    free(dict_get(&weir->mocks, name));
    dict_put(&weir->mocks, name, NULL);
}

bool mocks_note_use(struct weir *weir, const char *name)
{
    struct mock *mock = dict_get(&weir->mocks, name);

    if (mock)
        mock->used = true;
    return mock;
}

static bool is_in_word(char byte)
{
    return isalnum((uint8_t)byte) || byte == '_';
}

static bool has_word(struct str text, struct str word)
{
    const char *end = text.bytes + text.len;

    for (const char *at = text.bytes; (at = memmem(at, (size_t)(end - at), word.bytes, word.len));
         at++)
        if ((at == text.bytes || !is_in_word(at[-1])) &&
            (at + word.len == end || !is_in_word(at[word.len])))
            return true;
    return false;
}

static bool has_source(const struct sources *sources, const char *name)
{
    return dict_get(&sources->names, name) || dict_get(&sources->defs, name);
}

static bool is_a_source(const struct dict *entries, const char *name)
{
    DICT_EACH (item, entries) {
        const struct catalog_entry *entry = item->value;

        if (entry->stages && has_word(str_of(entry->stages), str_of(name)))
            return true;
        for (size_t i = 0; i < entry->count; i++)
            if (has_source(entry->steps[i].sources, name))
                return true;
    }
    return false;
}

static bool refuse(const struct dict_item *item, struct error *err)
{
    const struct mock *mock = item->value;

    (void)error_spell(err, NO_SPAN, "%s replaces nothing: %s is neither defined nor read",
                      mock->is_let ? "--let" : "--with", item->key);
    return error_hint(err, "spell the name as the script does");
}

bool mocks_check_reachable(struct weir *weir, struct str script, struct error *err)
{
    DICT_EACH (item, &weir->mocks) {
        const struct mock *mock = item->value;

        if (mock->used || has_word(script, str_of(item->key)) ||
            is_a_source(&weir->held, item->key))
            continue;
        if (!store_read(&weir->store, err))
            return false;
        if (!is_a_source(&weir->store.file.catalog.names, item->key))
            return refuse(item, err);
    }
    return true;
}

/* Whether another process, which sees only the store, would find the same definition and rows. */
static bool is_as_stored(struct run *run, const char *text)
{
    struct weir *weir = run->weir;
    struct name *name = names_find(run, text);
    const struct catalog_entry *stored = dict_get(&weir->store.file.catalog.names, text);

    if (!name || !stored || stored->id != name->entry->id)
        return false;
    DICT_EACH (mock, &weir->mocks)
        if (is_made_from(run, name, mock->key))
            return false;
    return true;
}

static bool check_as_stored(struct run *run, const struct dict *names, struct error *err)
{
    DICT_EACH (name, names) {
        if (is_as_stored(run, name->key))
            continue;
        (void)error_failed(err, "under --with, the tasks of a job cannot read %s", name->key);
        return error_hint(err, "use it before the job, or save it to a file that the tasks open");
    }
    return true;
}

bool mocks_check_task(struct binder *binder, struct str spell)
{
    struct run *run = binder->binding->host->self, task;
    struct error ignored = { 0 }; /* the task will report a fault of its own spell */

    if (!run->weir->mocks.count)
        return true;

    bool ok = run_start_within(&task, run, run->lineage.folder);

    if (ok) {
        task.error = task.parser.error = &ignored;
        run_parse(&task, spell, 0);
        ok = scalars_mention(&task, spell);
        DICT_EACH (def, &task.lineage.sources->defs)
            ok = ok && scalars_mention(&task, str_of(def->value));
        ok = (ok || error_memory(binder->error)) &&
             check_as_stored(run, &task.mentioned, binder->error) &&
             check_as_stored(run, &task.lineage.sources->defs, binder->error);
    }
    run_end(&task);
    return ok;
}

bool mocks_check_used(const struct weir *weir, struct error *err)
{
    DICT_EACH (item, &weir->mocks)
        if (!((const struct mock *)item->value)->used)
            return refuse(item, err);
    return true;
}
