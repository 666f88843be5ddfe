#include "store/store.h"

#include "base/system.h"
#include "store/checkpoint.h"
#include "store/lineage.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#define VERSION_KEY "weir-store"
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
    if (!store->owner && !(store->owner = strdup(""))) /* the working folder has been removed */
        return error_memory(err);
    if (!chosen || !*chosen) {
        store->folder = *store->owner ? default_folder(store->owner) : NULL;
        return true;
    }

    bool absolute = chosen[0] == '/';

    if (asprintf(&store->folder, "%s%s%s", absolute ? "" : store->owner, absolute ? "" : "/",
                 chosen) >= 0)
        return true;
    store->folder = NULL;
    return error_memory(err);
}

void store_close(struct store *store)
{
    const char *id;
    json_t *fd;

    json_object_foreach (store->scratch, id, fd)
        close((int)json_integer_value(fd));
    json_decref(store->scratch);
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

static json_t *parse_catalog(const char *path, struct str text, struct error *err)
{
    json_error_t fault;
    json_t *catalog = json_loadb(text.bytes, text.len, 0, &fault);
    uint64_t version = record_count(catalog, VERSION_KEY);

    if (version && version <= STORE_VERSION && json_is_object(json_object_get(catalog, "names")) &&
        json_is_object(json_object_get(catalog, "files")))
        return catalog;
    if (!catalog && json_error_code(&fault) == json_error_out_of_memory) {
        error_memory(err);
    } else if (version > STORE_VERSION) {
        (void)error_failed(err,
                           "%s is from a newer weir: its store has version %" PRIu64
                           ", and this one reads %d",
                           path, version, STORE_VERSION);
        error_set_hint(err, "upgrade weir, or use another session with --session DIR");
    } else {
        (void)error_failed(err, "the session's catalog is damaged: %s", path);
        error_set_hint(err, "mend it, or remove it to start again with no names");
    }
    json_decref(catalog);
    return NULL;
}

json_t *store_read(const struct store *store, struct error *err)
{
    struct store_path path = path_of(store, "catalog.json");
    struct buf text = { 0 };
    json_t *catalog = NULL;

    if (file_read(path.text, &text))
        catalog = parse_catalog(path.text, buf_str(&text), err);
    else if (errno != ENOENT && errno != ENOTDIR)
        (void)error_errno(err, "cannot read %s", path.text);
    else if (!(catalog = json_pack("{sisos{}s{}}", VERSION_KEY, STORE_VERSION, "folder",
                                   record_string(str_of(store->owner)), "names", "files")))
        error_memory(err);
    buf_release(&text);
    return catalog;
}

/* These locks belong to the open file, and so end with the process, however it ends. */
static bool lock_byte(int fd, uint64_t offset, short type)
{
    struct flock range = { .l_type = type, .l_start = (off_t)offset, .l_len = 1 };

    return !fcntl(fd, F_OFD_SETLK, &range);
}

static bool wait_for_lock(int fd, short type, const struct context *context, struct error *err)
{
    while (!lock_byte(fd, CATALOG_BYTE, type)) {
        if (errno != EAGAIN && errno != EACCES)
            return error_errno(err, "cannot lock the session");
        if (!context_check(context, err))
            return false;
        nanosleep(&(struct timespec){ .tv_nsec = LOCK_RETRY_NANOSECONDS }, NULL);
    }
    return true;
}

/* A store of another version must be left as it is, without even a lock file. */
static bool create_lock(const struct store *store, const char *path, int *fd, struct error *err)
{
    json_t *catalog = store_read(store, err);

    if (!catalog)
        return false;
    json_decref(catalog);
    if (!store->folder) {
        (void)error_failed(err, "a session needs a home folder and a working folder");
        return error_hint(err, "choose a folder with --session DIR");
    }
    if (!make_parents(path, 0700) || (*fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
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

    *transaction = (struct transaction){ .store = store, .lock = lock };
    if (!ok || (lock >= 0 && !wait_for_lock(lock, writes ? F_WRLCK : F_RDLCK, context, err)))
        return false;
    if (store->holds < 0)
        store->holds = open(path.text, O_RDONLY | O_CLOEXEC);
    transaction->catalog = store_read(store, err);
    return transaction->catalog;
}

bool transaction_commit(struct transaction *transaction, struct error *err)
{
    if (transaction->store->scratch)
        return true;

    struct draft draft = { 0 };

    json_integer_set(json_object_get(transaction->catalog, VERSION_KEY), STORE_VERSION);

    char *text = json_dumps(transaction->catalog, JSON_INDENT(1));
    bool ok = (text || error_memory(err)) &&
              draft_open(&draft, path_of(transaction->store, "catalog.json").text, 0600, err) &&
              draft_write(&draft, str_of(text), err) && draft_commit(&draft, true, err);

    draft_release(&draft);
    free(text);
    return ok;
}

bool transaction_commit_freeing(struct transaction *transaction, struct error *err)
{
    struct error first;

    if (transaction_commit(transaction, &first))
        return true;
    transaction_sweep(transaction);
    return transaction_commit(transaction, err);
}

void transaction_end(struct transaction *transaction)
{
    json_decref(transaction->catalog);
    fd_close(&transaction->lock);
}

static void hold_within(int fd, const json_t *json, short type)
{
    uint64_t id = record_count(json_object_get(json, "rows"), "id");
    const char *key;
    json_t *member;

    if (id)
        lock_byte(fd, id, type);
    for (size_t i = 0; i < json_array_size(json); i++)
        hold_within(fd, json_array_get(json, i), type);
    json_object_foreach ((json_t *)json, key, member)
        hold_within(fd, member, type);
}

void store_hold(struct store *store, const json_t *json, bool hold)
{
    hold_within(store->holds, json, hold ? F_RDLCK : F_UNLCK);
}

static bool is_litter(int folder, const char *name, int lock)
{
    uint64_t id = strtoull(name, NULL, 16);

    if (id && !strcmp(name, name_of(id).text)) {
        struct flock range = { .l_type = F_WRLCK, .l_start = (off_t)id, .l_len = 1 };

        return !fcntl(lock, F_OFD_GETLK, &range) && range.l_type == F_UNLCK;
    }

    /* A draft has a name where the file system needs one. Its writer locks it. */
    int fd = strncmp(name, ".weir-", 6) ? -1 : openat(folder, name, O_RDWR | O_CLOEXEC);
    bool abandoned = fd >= 0 && !flock(fd, LOCK_EX | LOCK_NB);

    fd_close(&fd);
    return abandoned;
}

static bool gather_ids(const json_t *json, json_t *ids)
{
    uint64_t id = record_count(json_object_get(json, "rows"), "id");
    bool ok = !id || !json_object_set_new(ids, name_of(id).text, json_true());
    const char *key;
    json_t *member;

    for (size_t i = 0; i < json_array_size(json); i++)
        ok = ok && gather_ids(json_array_get(json, i), ids);
    json_object_foreach ((json_t *)json, key, member)
        ok = ok && gather_ids(member, ids);
    return ok;
}

/* What a failure leaves here, the next sweep takes. */
void transaction_sweep(struct transaction *transaction)
{
    json_t *kept = transaction->store->scratch ? NULL : json_object();
    DIR *folder = kept && gather_ids(transaction->catalog, kept)
                      ? opendir(path_of(transaction->store, "").text)
                      : NULL;

    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (!json_object_get(kept, entry->d_name) &&
            is_litter(dirfd(folder), entry->d_name, transaction->lock))
            unlinkat(dirfd(folder), entry->d_name, 0);
    if (folder)
        closedir(folder);
    json_decref(kept);
}

int store_open_rows(const struct store *store, const json_t *rows)
{
    struct rows_name name = name_of(record_count(rows, "id"));
    const json_t *scratch = json_object_get(store->scratch, name.text);

    if (scratch)
        return fcntl((int)json_integer_value(scratch), F_DUPFD_CLOEXEC, 0);
    return open(path_of(store, name.text).text, O_RDONLY | O_CLOEXEC);
}

uint64_t store_new_id(struct error *err)
{
    uint64_t random;

    /* 53 bits, which any reader of JSON keeps. */
    return random_fill(&random, sizeof random, err) ? (random >> 11) | 1 : 0;
}

bool deposit_open(struct deposit *deposit, struct store *store, const struct context *context,
                  struct error *err)
{
    struct transaction transaction;

    *deposit = (struct deposit){ .store = store, .id = store_new_id(err), .fd = -1 };
    if (!deposit->id)
        return false;
    if (store->scratch)
        return (deposit->fd = scratch_open(err)) >= 0;

    bool ok =
        transaction_begin(&transaction, store, STORE_WRITE, context, err) &&
        draft_open(&deposit->draft, path_of(store, name_of(deposit->id).text).text, 0600, err);

    if (ok && (flock(deposit->draft.fd, LOCK_EX) || !lock_byte(store->holds, deposit->id, F_RDLCK)))
        ok = error_errno(err, "cannot lock the session");
    if (ok) {
        deposit->fd = deposit->draft.fd;
        transaction_sweep(&transaction); /* the room may be needed */
    }
    transaction_end(&transaction);
    return ok;
}

json_t *deposit_commit(struct deposit *deposit, uint64_t rows, struct error *err)
{
    json_t *scratch = deposit->store->scratch;
    struct stat info;

    /* Dated a moment back, so that even a write in this tick of the clock changes its stamp. */
    futimens(deposit->fd, (struct timespec[]){ { .tv_nsec = UTIME_OMIT }, { time(NULL) - 2 } });
    if (!scratch && !draft_commit(&deposit->draft, true, err))
        return NULL;
    if (fstat(deposit->fd, &info)) {
        (void)error_errno(err, "cannot store the rows");
        return NULL;
    }

    json_t *json = json_pack("{sIsIsIso}", "id", (json_int_t)deposit->id, "count", (json_int_t)rows,
                             "bytes", (json_int_t)info.st_size, "stamp", stamp_of(&info));

    if (!json || (scratch && json_object_set_new(scratch, name_of(deposit->id).text,
                                                 json_integer(deposit->fd)))) {
        json_decref(json);
        error_memory(err);
        return NULL;
    }
    deposit->id = 0;
    return json;
}

void deposit_release(struct deposit *deposit)
{
    if (deposit->id && deposit->store->scratch)
        fd_close(&deposit->fd);
    else if (deposit->id)
        lock_byte(deposit->store->holds, deposit->id, F_UNLCK);
    draft_release(&deposit->draft);
    *deposit = (struct deposit){ 0 };
}
