#include "session/names.h"

#include "base/redact.h"

#include <stdlib.h>

/* Read once a statement, and only if some word might be a name. */
static json_t *stored_names(struct run *run)
{
    struct run *root = run->root;

    if (!root->catalog && !root->parse_fault.kind)
        root->catalog = store_read(&run->weir->store, &root->parse_fault);
    return json_object_get(root->catalog, "names");
}

/* A null among the held entries hides a stored one that this process may not remove. */
json_t *names_find(struct run *run, const char *name)
{
    json_t *entry = json_object_get(run->weir->held, name);

    if (!entry)
        entry = json_object_get(stored_names(run), name);
    return json_is_object(entry) ? entry : NULL;
}

json_t *names_all(struct run *run)
{
    json_t *all = json_copy(stored_names(run)), *entry;
    const char *name;
    void *next;

    if (!run_check_lookups(run))
        return NULL;
    if (json_object_update(all, run->weir->held)) {
        json_decref(all);
        error_memory(run->error);
        return NULL;
    }
    json_object_foreach_safe (all, next, name, entry) {
        if (!json_is_object(entry))
            json_object_del(all, name);
    }
    return all;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool names_sorted(struct run *run, json_t *entries, struct paths *names)
{
    const char *name;
    json_t *entry;

    json_object_foreach (entries, name, entry) {
        if (!paths_add(names, &run->arena, str_of(name), run->error))
            return false;
    }
    if (names->count)
        qsort(names->items, names->count, sizeof *names->items, compare_names);
    return true;
}

static bool same_definition(const json_t *a, const json_t *b)
{
    return a && b && record_count(a, "id") == record_count(b, "id");
}

/* Call under the catalog's lock, so that no sweep sees the gap. entry may be NULL. */
static bool hold(struct run *run, const char *name, json_t *entry)
{
    struct weir *weir = run->weir;
    json_t *old = json_object_get(weir->held, name);

    /* Callers may still be looking at the old one. */
    if (old && json_array_append(run->root->replaced, old))
        return error_memory(run->error);
    if (entry && json_object_set(weir->held, name, entry))
        return error_memory(run->error);
    if (!entry)
        json_object_del(weir->held, name);
    store_hold(&weir->store, old, false);
    store_hold(&weir->store, entry, true);
    return true;
}

bool names_use(struct run *run, const char *name, json_t **entry)
{
    struct weir *weir = run->weir;
    json_t *held = json_object_get(weir->held, name);
    struct transaction transaction;

    if (run->passive || json_object_get(run->root->used, name) || (held && weir->store.scratch)) {
        *entry = names_find(run, name);
        return run_check_lookups(run);
    }

    bool ok = transaction_begin(&transaction, &weir->store, STORE_READ, &run->context, run->error);
    json_t *stored = json_object_get(json_object_get(transaction.catalog, "names"), name);

    /* Another process may have brought the same definition up to date. */
    if (ok && stored && (!held || same_definition(held, stored)))
        ok = hold(run, name, stored);
    transaction_end(&transaction);
    *entry = json_object_get(weir->held, name);
    return ok && (!*entry || !json_object_set_new(run->root->used, name, json_true()) ||
                  error_memory(run->error));
}

void names_suggest(struct run *run, struct suggestion *suggestion)
{
    const char *name;
    json_t *entry;

    json_object_foreach (stored_names(run), name, entry)
        suggestion_consider(suggestion, str_of(name));
    json_object_foreach (run->weir->held, name, entry)
        suggestion_consider(suggestion, str_of(name));
}

json_t *names_require(struct run *run, const struct word *name)
{
    struct suggestion nearest = suggestion_for(name->text);
    json_t *entry;

    if (!names_use(run, name->text.bytes, &entry))
        return NULL;
    if (json_is_object(entry))
        return entry;
    (void)error_spell(run->error, name->at, "no such name: %s", name->text.bytes);
    error_set_hint(run->error, ".streams lists the names in the session");
    names_suggest(run, &nearest);
    suggestion_offer(&nearest, run->error);
    return NULL;
}

static bool give_id(json_t *entry, struct error *err)
{
    uint64_t id = store_new_id(err);

    return id &&
           (!json_object_set_new(entry, "id", json_integer((json_int_t)id)) || error_memory(err));
}

static bool set_undo(json_t *entry, json_t *old)
{
    json_t *undo = json_copy(old);

    json_object_del(undo, "undo");
    return !old || !json_object_set_new(entry, "undo", undo);
}

/* Change a name in the catalog, unless that holds another's definition, and among those held. */
static bool replace(struct run *run, const char *name, json_t *entry, enum history history)
{
    struct store *store = &run->weir->store;
    struct transaction transaction;
    bool ok = transaction_begin(&transaction, store, STORE_WRITE, &run->context, run->error);
    json_t *names = json_object_get(transaction.catalog, "names");
    json_t *stored = json_object_get(names, name), *held = json_object_get(run->weir->held, name);
    json_t *old = json_is_object(held) ? held : stored;
    bool defines = entry && !json_object_get(entry, "id");

    ok = ok && (!defines || give_id(entry, run->error)) &&
         (history == KEEP_UNDO || set_undo(entry, old) || error_memory(run->error));
    if (ok && (defines || same_definition(old, stored))) {
        ok = !(entry ? json_object_set(names, name, entry) : json_object_del(names, name)) ||
             error_memory(run->error);
        if (ok && !entry)
            store_hold(store, held, false);
        ok = ok &&
             (entry ? transaction_commit : transaction_commit_freeing)(&transaction, run->error);
    } else if (ok && stored && !entry) {
        context_note(&run->context, "another process has since defined %s; that one stays", name);
    }
    ok = ok && hold(run, name, entry || !store->scratch ? entry : json_null());
    if (ok)
        transaction_sweep(&transaction);
    transaction_end(&transaction);
    return ok;
}

bool names_put(struct run *run, const char *name, json_t *entry, enum history history)
{
    bool ok = entry ? replace(run, name, entry, history) : error_memory(run->error);

    json_decref(entry);
    return ok;
}

bool names_drop(struct run *run, const char *name)
{
    return replace(run, name, NULL, KEEP_UNDO);
}

bool names_pin(struct run *run, const char *name, bool pinned)
{
    json_t *entry = json_deep_copy(names_find(run, name)), *steps = entry_steps(entry);

    for (size_t i = 0; !pinned && i < json_array_size(steps); i++)
        json_object_del(json_array_get(steps, i), "pinned");
    if (pinned && json_object_set_new(steps_last(steps), "pinned", json_true())) {
        json_decref(entry);
        entry = NULL;
    }
    return names_put(run, name, entry, KEEP_UNDO);
}

size_t steps_first_followed(const json_t *steps)
{
    size_t first = json_array_size(steps);

    while (first && !record_flag(json_array_get(steps, first - 1), "pinned"))
        first--;
    return first;
}

json_t *spell_record(struct weir *weir, struct str spell)
{
    struct buf safe = { 0 };

    redact(&safe, spell);

    json_t *record = safe.failed ? NULL : record_string(buf_str(&safe));

    /* Failing here only means that the password must come from the environment. */
    if (record && safe.len != spell.len)
        json_object_set_new(weir->secrets, json_string_value(record), record_string(spell));
    buf_release(&safe);
    return record;
}

struct str spell_recall(struct run *run, const json_t *object, const char *key)
{
    const char *stored = record_escaped(object, key);
    const char *typed = record_escaped(run->weir->secrets, stored);

    return record_unescape(&run->arena, *typed ? typed : stored);
}
