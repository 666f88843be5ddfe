#include "session/names/names.h"

#include "session/names/mocks.h"

#include <stdlib.h>

/* The catalog is brought up to date once a statement, and only if some word might be a name. */
static const struct dict *stored_names(struct run *run)
{
    struct run *root = run->root;
    struct weir *weir = run->weir;

    if (!root->names.read)
        store_read(&weir->store, &root->parse_fault);
    root->names.read = true;
    if (weir->flattened_at != weir->store.file.reads)
        freshness_forget(weir, NULL);
    weir->flattened_at = weir->store.file.reads;
    return &weir->store.file.catalog.names;
}

static bool is_redefined(const struct catalog_entry *ours, const struct catalog_entry *stored)
{
    return ours && stored && ours->id != stored->id;
}

/* Have the statement see a definition, or NULL, from now on. NULL where memory runs out. */
static struct name *see(struct run *run, const char *text, struct catalog_entry *entry)
{
    struct seen_names *seen = &run->root->names;
    struct name *name = dict_get(&seen->by_text, text);
    struct catalog_entry **retained = arena_grow(&seen->arena, seen->retained, seen->retained_count,
                                                 sizeof(struct catalog_entry *));

    if (!retained)
        return NULL;
    seen->retained = retained;
    seen->retained[seen->retained_count++] = entry_retain(entry);
    if (!name) {
        name = ARENA_NEW(&seen->arena, struct name);
        if (!name)
            return NULL;
        name->text = arena_str(&seen->arena, str_of(text)).bytes;
        if (!name->text || !dict_put(&seen->by_text, text, name))
            return NULL;
    }
    name->entry = entry;
    name->verdict = (struct verdict){ 0 };
    name->redefined =
        !run->weir->store.scratch && is_redefined(entry, dict_get(stored_names(run), text));
    return name;
}

void names_release(struct run *run)
{
    struct seen_names *seen = &run->names;

    for (size_t i = 0; i < seen->retained_count; i++)
        entry_release(seen->retained[i]);
    dict_release(&seen->by_text, NULL);
    arena_release(&seen->arena);
}

struct name *names_find(struct run *run, const char *text)
{
    struct weir *weir = run->weir;
    struct name *name = dict_get(&run->root->names.by_text, text);

    if (name)
        return name->entry ? name : NULL;

    struct catalog_entry *entry = dict_get(&weir->held, text);

    if (!entry && !dict_get(&weir->hidden, text))
        entry = dict_get(stored_names(run), text);
    if (!entry)
        return NULL;
    name = see(run, text, entry);
    if (!name)
        error_memory(&run->root->parse_fault);
    return name;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool names_sorted(struct run *run, const struct dict *dict, struct paths *names)
{
    DICT_EACH (item, dict)
        if (!paths_add(names, &run->arena, str_of(item->key), run->error))
            return false;
    if (names->count)
        qsort(names->items, names->count, sizeof *names->items, compare_names);
    return true;
}

bool names_all(struct run *run, struct paths *names)
{
    struct weir *weir = run->weir;
    const struct dict *stored = stored_names(run);

    DICT_EACH (item, stored) {
        if (dict_get(&weir->held, item->key) || dict_get(&weir->hidden, item->key))
            continue;
        if (!paths_add(names, &run->arena, str_of(item->key), run->error))
            return false;
    }
    return run_check_lookups(run) && names_sorted(run, &weir->held, names);
}

/* Call under the catalog's lock, so that no sweep sees the gap. The definition may be NULL. */
static bool hold(struct run *run, const char *text, struct catalog_entry *entry)
{
    struct weir *weir = run->weir;
    struct catalog_entry *old = entry_retain(dict_get(&weir->held, text));
    bool ok = entries_put(&weir->held, text, entry);

    if (old != entry)
        freshness_forget(weir, text);
    if (ok) {
        store_hold(&weir->store, old, false);
        store_hold(&weir->store, entry, true);
    }
    entry_release(old);
    return (ok && see(run, text, entry)) || error_memory(run->error);
}

/* Take the stored definition, unless another is held: it may be the same one, brought up to date.
 */
static bool hold_stored(struct run *run, const char *text)
{
    struct weir *weir = run->weir;
    struct catalog_entry *held = dict_get(&weir->held, text);
    struct transaction transaction;

    if (held && (weir->store.scratch || held == dict_get(stored_names(run), text)))
        return true;

    bool ok = transaction_begin(&transaction, &weir->store, STORE_READ, &run->context, run->error);
    struct catalog_entry *stored = dict_get(&transaction.catalog->names, text);

    if (ok)
        ok = hold(run, text, stored && !is_redefined(held, stored) ? stored : held);
    transaction_end(&transaction);
    return ok;
}

bool names_use(struct run *run, const char *text, struct name **found)
{
    struct name *name = names_find(run, text);

    *found = name;
    if (name && !name->used)
        mocks_note_use(run->weir, text);
    if (!name || name->used || run->passive)
        return run_check_lookups(run);
    if (!hold_stored(run, text))
        return false;
    name->used = true;
    if (!name->entry)
        *found = NULL;
    if (name->redefined)
        context_note(&run->context,
                     "another process has redefined %s; this one keeps its own, until .drop %s",
                     text, text);
    return run_check_lookups(run);
}

void names_suggest(struct run *run, struct suggestion *suggestion)
{
    const struct dict *stored = stored_names(run);

    DICT_EACH (item, stored)
        suggestion_consider(suggestion, str_of(item->key));
    DICT_EACH (item, &run->weir->held)
        suggestion_consider(suggestion, str_of(item->key));
}

struct name *names_require(struct run *run, const struct word *word)
{
    struct suggestion nearest = suggestion_for(word->text);
    struct name *name;

    if (!names_use(run, word->text.bytes, &name))
        return NULL;
    if (name)
        return name;
    (void)error_spell(run->error, word->at, "no such name: %s", word->text.bytes);
    error_set_hint(run->error, ".streams lists the names in the session");
    names_suggest(run, &nearest);
    suggestion_offer(&nearest, run->error);
    return NULL;
}

/* A definition that builds on its own name is a compare-and-swap, or it would lose an update. */
static bool check_base(struct run *run, const char *text, const struct catalog_entry *stored)
{
    if (!is_redefined(run->base, stored))
        return true;
    (void)error_failed(run->error, "another process has redefined %s, so this was not stored",
                       text);
    if (run->weir->options.interactive)
        return error_hint(run->error, ".drop %s adopts the other definition; then run this again",
                          text);
    return error_hint(run->error, "run it again, to build on the new %s", text);
}

static bool set_undo(struct catalog_entry *entry, const struct catalog_entry *old,
                     enum history history)
{
    if (history == KEEP_UNDO) {
        entry->undo = entry_retain(old ? old->undo : NULL);
        return true;
    }
    entry->undo = old ? entry_copy(old, old->count) : NULL;
    return entry->undo || !old;
}

static bool put(struct run *run, struct transaction *transaction, const char *text,
                struct catalog_entry *entry, enum history history)
{
    struct weir *weir = run->weir;
    const struct catalog_entry *stored = dict_get(&transaction->catalog->names, text);
    const struct catalog_entry *held = dict_get(&weir->held, text);
    bool is_new = !entry->id;
    bool shared = !weir->store.scratch && (is_new || (stored && stored->id == entry->id));

    if (is_new && shared && !check_base(run, text, stored))
        return false;
    if (is_new)
        entry->id = catalog_new_id(run->error);
    if (!entry->id)
        return false;
    if (!set_undo(entry, !held || (shared && stored) ? stored : held, history))
        return error_memory(run->error);
    if (shared && !transaction_put(transaction, text, entry, run->error))
        return false;
    return hold(run, text, entry);
}

static bool drop(struct run *run, struct transaction *transaction, const char *text)
{
    struct weir *weir = run->weir;
    const struct catalog_entry *stored = dict_get(&transaction->catalog->names, text);
    const struct catalog_entry *held = dict_get(&weir->held, text);

    if (weir->store.scratch) {
        if (!dict_put(&weir->hidden, text, weir))
            return error_memory(run->error);
    } else if (is_redefined(held, stored)) {
        context_note(&run->context, "another process has since defined %s; that one stays", text);
    } else if (stored) {
        store_hold(&weir->store, held, false); /* on a full disk, its room is needed */
        if (!transaction_put(transaction, text, NULL, run->error))
            return false;
    }
    return hold(run, text, NULL);
}

/* Put a definition, or drop the name for NULL; then remove the rows that it no longer has. */
static bool replace(struct run *run, const char *text, struct catalog_entry *entry,
                    enum history history)
{
    struct store *store = &run->weir->store;
    struct transaction transaction;
    bool ok = transaction_begin(&transaction, store, STORE_WRITE, &run->context, run->error);
    struct catalog_entry *stored = entry_retain(dict_get(&transaction.catalog->names, text));
    struct catalog_entry *held = entry_retain(dict_get(&run->weir->held, text));

    if (ok)
        ok = entry ? put(run, &transaction, text, entry, history) : drop(run, &transaction, text);
    if (ok) {
        transaction_discard(&transaction, text, stored);
        transaction_discard(&transaction, text, held);
    }
    transaction_end(&transaction);
    entry_release(stored);
    entry_release(held);
    return ok;
}

bool names_put(struct run *run, const char *text, struct catalog_entry *entry, enum history history)
{
    bool ok = entry ? replace(run, text, entry, history) : error_memory(run->error);

    entry_release(entry);
    return ok;
}

bool names_drop(struct run *run, const char *text)
{
    return replace(run, text, NULL, KEEP_UNDO);
}

bool names_pin(struct run *run, const struct name *name, bool pinned)
{
    struct catalog_entry *copy = entry_copy(name->entry, name->entry->count);

    for (size_t i = 0; copy && i < copy->count; i++)
        if (!pinned || i + 1 == copy->count)
            copy->steps[i].pinned = pinned;
    return names_put(run, name->text, copy, KEEP_UNDO);
}
