/* `.space` and `.free`: what sessions take on the disk, and giving it back. */
#include "base/os/file.h"
#include "session/commands.h"
#include "session/names/names.h"
#include "view/text.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

struct survey {
    const char *path;  /* of the session */
    const char *owner; /* the folder that it belongs to, or empty if that is not known */
    const char *state;
    uint64_t names, bytes;
};

static uint64_t bytes_in_store(struct run *run, const char *session)
{
    const char *folder = arena_printf(&run->arena, "%s/store", session).bytes;
    struct paths files = { 0 };
    struct error ignored;
    struct stat info;
    uint64_t bytes = 0;

    if (folder && paths_list(&files, &run->arena, NULL, folder, &ignored))
        for (size_t i = 0; i < files.count; i++)
            bytes += stat(files.items[i], &info) ? 0 : (uint64_t)info.st_size;
    return bytes;
}

static struct survey survey_of(struct run *run, const char *path)
{
    static const char *const states[] = {
        [OWNER_PRESENT] = "", [OWNER_DELETED] = "gone", [OWNER_OFFLINE] = "offline"
    };
    bool current = run->weir->store.folder && !strcmp(path, run->weir->store.folder);
    struct store store = { .folder = (char *)path, .chosen = current && run->weir->store.chosen };
    const struct catalog *catalog = &store.file.catalog;
    struct error ignored;
    bool readable = store_read(&store, &ignored);
    const char *owner =
        catalog->folder ? arena_str(&run->arena, str_of(catalog->folder)).bytes : NULL;
    struct survey survey = { path, owner ? owner : "", "current", catalog->names.count,
                             bytes_in_store(run, path) };

    if (!current)
        survey.state = readable ? states[store_owner_presence(&store)] : "unreadable";
    catalog_file_release(&store.file);
    return survey;
}

/* The current session, then the default ones of all other folders. */
static bool list_sessions(struct run *run, struct paths *sessions)
{
    const char *current = run->weir->store.folder;
    char *home = store_home();
    struct paths all = { 0 };
    bool ok =
        (!current || paths_add(sessions, &run->arena, str_of(current), run->error)) &&
        (!home || access(home, F_OK) || paths_list(&all, &run->arena, NULL, home, run->error));

    for (size_t i = 0; ok && i < all.count; i++)
        if (!current || strcmp(all.items[i], current))
            ok = paths_add(sessions, &run->arena, str_of(all.items[i]), run->error);
    free(home);
    return ok;
}

void space_hint_at_lost_name(struct run *run, struct str word)
{
    struct error *err = run->error, ignored;
    const char *name = is_identifier(word) ? arena_str(&run->arena, word).bytes : NULL;
    struct paths sessions = { 0 };

    run->error = &ignored;
    if (name && !run->weir->store.chosen && !run->weir->store.file.valid)
        list_sessions(run, &sessions);
    run->error = err;
    for (size_t i = 0; i < sessions.count; i++) {
        struct store store = { .folder = (char *)sessions.items[i] };

        if (store_read(&store, &ignored) && dict_get(&store.file.catalog.names, name) &&
            store_owner_presence(&store) != OWNER_PRESENT)
            error_set_hint(err, "%s is a name of a folder that has moved or gone: use --session %s",
                           name, store.folder);
        catalog_file_release(&store.file);
    }
}

bool command_space(struct run *run, UNUSED const struct word *unused)
{
    struct listing listing = { run, "folder names size state session" };
    struct paths sessions = { 0 };

    if (!list_sessions(run, &sessions))
        return false;
    for (size_t i = 0; i < sessions.count; i++) {
        struct survey survey = survey_of(run, sessions.items[i]);

        listing_add(&listing, str_of(*survey.owner || i ? survey.owner : run->weir->store.owner));
        listing_add_count(&listing, survey.names);
        listing_add_printed(&listing, text_size, survey.bytes);
        listing_add(&listing, str_of(survey.state));
        listing_add(&listing, str_of(survey.path));
    }
    if (run->weir->cache.count) {
        listing_add(&listing, STR(""));
        listing_add(&listing, STR(""));
        listing_add_printed(&listing, text_size, run->weir->cache.bytes);
        listing_add(&listing, STR("stage cache"));
        listing_add(&listing, str_of(scratch_folder()));
    }
    return listing_show(&listing);
}

static bool free_gone(struct run *run, uint64_t *freed)
{
    struct paths sessions = { 0 };

    if (!list_sessions(run, &sessions))
        return false;
    for (size_t i = 0; i < sessions.count; i++) {
        struct survey survey = survey_of(run, sessions.items[i]);

        if (strcmp(survey.state, "gone"))
            continue;
        if (!remove_folder(survey.path))
            return error_errno(run->error, "cannot remove %s", survey.path);
        result_remark(run, "removed the session of %s", survey.owner);
        *freed += survey.bytes;
    }
    return true;
}

static void forget_undo(struct store *store, const struct dict *entries)
{
    DICT_EACH (item, entries) {
        struct catalog_entry *entry = item->value;

        store_hold(store, entry->undo, false);
        entry_release(entry->undo);
        entry->undo = NULL;
    }
}

static void forget_lost_files(struct dict *files)
{
    DICT_EACH (file, files) {
        if (access(file->key, F_OK) && errno == ENOENT) {
            kept_file_free(file->value);
            dict_put(files, file->key, NULL);
        }
    }
}

static bool free_current(struct run *run, uint64_t *freed)
{
    struct weir *weir = run->weir;
    uint64_t before = weir->store.folder ? bytes_in_store(run, weir->store.folder) : 0;
    struct transaction transaction;

    *freed = weir->cache.bytes;
    cache_clear(&weir->cache);
    if (!before)
        return true;

    bool ok = transaction_begin(&transaction, &weir->store, STORE_WRITE, &run->context, run->error);

    if (ok) {
        forget_undo(&weir->store, &transaction.catalog->names);
        forget_undo(&weir->store, &weir->held);
        forget_lost_files(&transaction.catalog->files);
        DICT_EACH (item, &weir->held) /* an undo may have shared rows with its successor */
            store_hold(&weir->store, item->value, true);
        ok = transaction_commit_freeing(&transaction, run->error);
    }
    transaction_end(&transaction);
    *freed += before - min_size(before, bytes_in_store(run, weir->store.folder));
    return ok;
}

bool command_free(struct run *run, const struct word *what)
{
    struct buf size = { 0 };
    uint64_t freed = 0;

    if (what->text.bytes && !str_is(what->text, "gone")) {
        (void)error_spell(run->error, what->at, "expected gone, or nothing");
        return error_hint(run->error, "to free the rows of a name, .drop it");
    }
    if (run->weir->store.scratch)
        return error_failed(run->error, "nothing is stored or freed under --with");
    if (!(what->text.bytes ? free_gone : free_current)(run, &freed))
        return false;
    text_size(&size, freed);
    result_remark(run, "freed %.*s", STR_ARG(buf_str(&size)));
    buf_release(&size);
    return true;
}
