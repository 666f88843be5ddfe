#include "store/store.h"

#include "base/os/platform.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#define ROWS_FILE "%016" PRIx64 ".rows"

enum { CATALOG_BYTE = 0, LOCK_RETRY_NANOSECONDS = 1000000 };

char *store_home(void)
{
    const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
    char *path;
    int len = -1;

    if (data && data[0] == '/')
        len = asprintf(&path, "%s/weir/sessions", data);
    else if (home && home[0] == '/')
        len = asprintf(&path, "%s/.local/share/weir/sessions", home);
    return len < 0 ? NULL : path;
}

static char *default_folder(const char *owner)
{
    char *home = store_home(), *path = NULL;

    if (home && asprintf(&path, "%s/%.64s-%016" PRIx64, home, strrchr(owner, '/') + 1,
                         (uint64_t)XXH3_64bits(owner, strlen(owner))) < 0)
        path = NULL;
    free(home);
    return path;
}

bool store_open(struct store *store, const char *chosen, struct error *err)
{
    *store = (struct store){ .owner = getcwd(NULL, 0), .holds = -1 };
    if (!store->owner) /* the working folder has been removed */
        store->owner = strdup("");
    if (!store->owner)
        return error_memory(err);
    if (!chosen || !*chosen) {
        store->folder = *store->owner ? default_folder(store->owner) : NULL;
        return true;
    }

    bool absolute = chosen[0] == '/';

    store->chosen = true;
    if (asprintf(&store->folder, "%s%s%s", absolute ? "" : store->owner, absolute ? "" : "/",
                 chosen) >= 0)
        return true;
    store->folder = NULL;
    return error_memory(err);
}

static void close_scratch_file(void *fd)
{
    fd_close(fd);
    free(fd);
}

void store_close(struct store *store)
{
    dict_release(&store->scratch_files, close_scratch_file);
    catalog_file_release(&store->file);
    if (store->owner)
        fd_close(&store->holds);
    free(store->folder);
    free(store->owner);
    *store = (struct store){ 0 };
}

struct store_path {
    char text[PATH_MAX + 1]; /* so that a path that was cut short is too long to open */
};

static struct store_path path_of(const struct store *store, const char *file)
{
    struct store_path path = { "" };

    if (store->folder)
        snprintf(path.text, sizeof path.text, "%s/store/%s", store->folder, file);
    return path;
}

struct rows_name {
    char text[32];
};

static struct rows_name name_of(uint64_t id)
{
    struct rows_name name;

    snprintf(name.text, sizeof name.text, ROWS_FILE, id);
    return name;
}

bool store_read(struct store *store, struct error *err)
{
    return !store->folder || catalog_file_read(&store->file, store->folder, store->chosen, err);
}

static bool wait_for_lock(int fd, short type, const struct context *context, struct error *err)
{
    while (!fd_lock_byte(fd, CATALOG_BYTE, type)) {
        if (errno != EAGAIN && errno != EACCES)
            return error_errno(err, "cannot lock the session");
        if (!context_check(context, err))
            return false;
        nanosleep(&(struct timespec){ .tv_nsec = LOCK_RETRY_NANOSECONDS }, NULL);
    }
    return true;
}

/* A store of another version must be left as it is, without even a lock file. */
static bool create_lock(struct store *store, const char *path, int *fd, struct error *err)
{
    if (!store_read(store, err))
        return false;
    if (!store->folder) {
        (void)error_failed(err, "a session needs a home folder and a working folder");
        return error_hint(err, "choose a folder with --session DIR");
    }
    *fd = make_parents(path, 0700) ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (*fd < 0)
        return error_errno(err, "cannot write to the session in %s", store->folder);
    return true;
}

bool transaction_begin(struct transaction *transaction, struct store *store, enum access access,
                       const struct context *context, struct error *err)
{
    struct store_path path = path_of(store, "lock");
    bool writes = access == STORE_WRITE && !store->scratch;
    int lock = open(path.text, (writes ? O_RDWR : O_RDONLY) | O_CLOEXEC);
    bool ok = lock >= 0 || !writes || create_lock(store, path.text, &lock, err);

    *transaction = (struct transaction){ store, lock, &store->file.catalog };
    if (!ok || (lock >= 0 && !wait_for_lock(lock, writes ? F_WRLCK : F_RDLCK, context, err)))
        return false;
    if (store->holds < 0)
        store->holds = open(path.text, O_RDONLY | O_CLOEXEC);
    return store_read(store, err);
}

/* Empty if it is not known. */
static struct stamp file_system_of(const char *path)
{
    struct stamp id = { "" };
    struct file_system system;

    if (file_system_at(path, &system))
        snprintf(id.text, sizeof id.text, "%jx %016" PRIx64, system.type, system.id);
    return id;
}

enum presence store_owner_presence(const struct store *store)
{
    const struct catalog *catalog = &store->file.catalog;
    char ancestor[PATH_MAX];

    if (!catalog->folder || !*catalog->folder || !access(catalog->folder, F_OK) || errno != ENOENT)
        return OWNER_PRESENT;
    snprintf(ancestor, sizeof ancestor, "%s", catalog->folder);
    while (access(ancestor, F_OK)) {
        char *slash = strrchr(ancestor, '/');

        if (!slash)
            break;
        *slash = '\0';
    }

    struct stamp now = file_system_of(*ancestor ? ancestor : "/");

    return *now.text && !strcmp(now.text, catalog->file_system.text) ? OWNER_DELETED
                                                                     : OWNER_OFFLINE;
}

bool transaction_commit(struct transaction *transaction, struct error *err)
{
    struct store *store = transaction->store;
    struct catalog *catalog = transaction->catalog;

    if (!catalog->folder)
        catalog->folder = strdup(store->owner);
    if (!catalog->folder) {
        catalog_file_invalidate(&store->file);
        return error_memory(err);
    }
    if (!strcmp(catalog->folder, store->owner))
        catalog->file_system = file_system_of(store->owner);
    if (!catalog_file_write(&store->file, store->folder, store->chosen, err))
        return false;
    transaction_sweep(transaction);
    return true;
}

bool transaction_commit_freeing(struct transaction *transaction, struct error *err)
{
    struct error first;

    if (transaction_commit(transaction, &first))
        return true;
    transaction_sweep(transaction);
    return transaction_commit(transaction, err);
}

bool transaction_put(struct transaction *transaction, const char *name, struct catalog_entry *entry,
                     struct error *err)
{
    struct store *store = transaction->store;

    if (!entries_put(&transaction->catalog->names, name, entry))
        return error_memory(err);
    if (!catalog_file_may_append(&store->file))
        return (entry ? transaction_commit : transaction_commit_freeing)(transaction, err);
    if (entry)
        return catalog_file_append(&store->file, store->folder, name, err);

    struct error ignored;

    return catalog_file_append(&store->file, store->folder, name, &ignored) ||
           transaction_commit_freeing(transaction, err);
}

void transaction_end(struct transaction *transaction)
{
    fd_close(&transaction->lock);
}

void store_hold_rows(struct store *store, const struct stored_rows *rows, bool hold)
{
    for (size_t nth = 0; rows->id && nth <= rows->shared_count; nth++)
        fd_lock_byte(store->holds, stored_file(rows, nth), hold ? F_RDLCK : F_UNLCK);
}

void store_hold(struct store *store, const struct catalog_entry *entry, bool hold)
{
    for (; entry; entry = entry->undo)
        for (size_t i = 0; i < entry->count; i++)
            store_hold_rows(store, &entry->steps[i].rows, hold);
}

void transaction_discard_rows(struct transaction *transaction, const char *name,
                              const struct stored_rows *rows)
{
    for (size_t nth = 0; rows->id && !transaction->store->scratch && nth <= rows->shared_count;
         nth++) {
        uint64_t id = stored_file(rows, nth);

        if (!entry_has_rows(dict_get(&transaction->catalog->names, name), id) &&
            !fd_byte_may_be_locked(transaction->lock, id))
            unlink(path_of(transaction->store, name_of(id).text).text);
    }
}

void transaction_discard(struct transaction *transaction, const char *name,
                         const struct catalog_entry *old)
{
    for (; old; old = old->undo)
        for (size_t i = 0; i < old->count; i++)
            transaction_discard_rows(transaction, name, &old->steps[i].rows);
}

static bool is_garbage(const struct transaction *transaction, int folder, const char *name)
{
    uint64_t id = strtoull(name, NULL, 16);

    if (id && !strcmp(name, name_of(id).text))
        return !fd_byte_may_be_locked(transaction->lock, id);
    if (str_ends_with(str_of(name), STR(JOURNAL_SUFFIX)))
        return id != transaction->catalog->journal;

    /* A draft has a name where the file system needs one. Its writer locks it. */
    int fd = strncmp(name, ".weir-", 6) ? -1 : openat(folder, name, O_RDWR | O_CLOEXEC);
    bool abandoned = fd >= 0 && !flock(fd, LOCK_EX | LOCK_NB);

    fd_close(&fd);
    return abandoned;
}

static bool add_file(struct dict *files, const struct stored_rows *rows)
{
    for (size_t nth = 0; rows->id && nth <= rows->shared_count; nth++)
        if (!dict_put(files, name_of(stored_file(rows, nth)).text, files))
            return false;
    return true;
}

/* The keys of `files` become the names of all the checkpoints that the catalog refers to. */
static bool gather_files(const struct catalog *catalog, struct dict *files)
{
    bool ok = true;

    DICT_EACH (name, &catalog->names)
        for (const struct catalog_entry *next = name->value; next; next = next->undo)
            for (size_t i = 0; i < next->count; i++)
                ok &= add_file(files, &next->steps[i].rows);
    DICT_EACH (file, &catalog->files)
        ok &= add_file(files, &((const struct kept_file *)file->value)->rows);
    return ok;
}

/* Errors are ignored, since the next sweep removes whatever this one leaves. */
void transaction_sweep(struct transaction *transaction)
{
    struct store *store = transaction->store;
    struct dict wanted = { 0 };
    DIR *folder =
        gather_files(transaction->catalog, &wanted) ? opendir(path_of(store, "").text) : NULL;

    for (const struct dirent *entry = folder ? readdir(folder) : NULL; entry;
         entry = readdir(folder))
        if (!dict_get(&wanted, entry->d_name) &&
            is_garbage(transaction, dirfd(folder), entry->d_name))
            unlinkat(dirfd(folder), entry->d_name, 0);
    if (folder)
        closedir(folder);
    dict_release(&wanted, NULL);
    store->swept = true;
}

int store_open_file(const struct store *store, uint64_t id)
{
    struct rows_name name = name_of(id);
    const int *scratch = dict_get(&store->scratch_files, name.text);

    if (scratch)
        return fcntl(*scratch, F_DUPFD_CLOEXEC, 0);
    return open(path_of(store, name.text).text, O_RDONLY | O_CLOEXEC);
}

/*
 * A process counts its ids up from a random start. The kernel keeps a file's locks in a list, but
 * merges those of adjacent bytes, so holding many checkpoints then costs no more than holding one.
 */
static uint64_t take_id(struct store *store, struct error *err)
{
    if (!store->next_id)
        store->next_id = catalog_new_id(err);
    return store->next_id ? store->next_id++ : 0;
}

bool deposit_open(struct deposit *deposit, struct store *store, const struct context *context,
                  struct error *err)
{
    struct transaction transaction;

    *deposit = (struct deposit){ .store = store, .id = take_id(store, err), .fd = -1 };
    if (!deposit->id)
        return false;
    if (store->scratch) {
        deposit->fd = scratch_open(err);
        return deposit->fd >= 0;
    }

    bool ok =
        transaction_begin(&transaction, store, STORE_WRITE, context, err) &&
        draft_open(&deposit->draft, path_of(store, name_of(deposit->id).text).text, 0600, err);

    if (ok &&
        (flock(deposit->draft.fd, LOCK_EX) || !fd_lock_byte(store->holds, deposit->id, F_RDLCK)))
        ok = error_errno(err, "cannot lock the session");
    if (ok)
        deposit->fd = deposit->draft.fd;
    if (ok && !store->swept)
        transaction_sweep(&transaction); /* the room may be needed */
    transaction_end(&transaction);
    return ok;
}

static bool keep_scratch_file(const struct deposit *deposit)
{
    int *fd = malloc(sizeof *fd);

    if (fd && dict_put(&deposit->store->scratch_files, name_of(deposit->id).text, fd)) {
        *fd = deposit->fd;
        return true;
    }
    free(fd);
    return false;
}

bool deposit_commit(struct deposit *deposit, uint64_t count, struct stored_rows *rows,
                    struct error *err)
{
    bool scratch = deposit->store->scratch;
    struct stat info;

    /* Dated a moment back, so that even a write in this tick of the clock changes its stamp. */
    futimens(deposit->fd, (struct timespec[]){ { .tv_nsec = UTIME_OMIT }, { time(NULL) - 2 } });
    if (!scratch && !draft_commit(&deposit->draft, true, err))
        return false;
    if (fstat(deposit->fd, &info))
        return error_errno(err, "cannot store the rows");
    if (scratch && !keep_scratch_file(deposit))
        return error_memory(err);
    *rows = (struct stored_rows){ deposit->id, count, (uint64_t)info.st_size, stamp_of(&info) };
    deposit->id = 0;
    return true;
}

void deposit_release(struct deposit *deposit)
{
    if (deposit->id && deposit->store->scratch)
        fd_close(&deposit->fd);
    else if (deposit->id)
        fd_lock_byte(deposit->store->holds, deposit->id, F_UNLCK);
    draft_release(&deposit->draft);
    *deposit = (struct deposit){ 0 };
}
