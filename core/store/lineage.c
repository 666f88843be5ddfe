#include "store/lineage.h"

#include "base/buf.h"
#include "base/os/platform.h"
#include "base/paths.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <xxhash.h>

enum { SECOND = 1000000000, COARSEST_TICK = 2 * SECOND };

struct sources *sources_new(void)
{
    return calloc(1, sizeof(struct sources));
}

struct sources *sources_copy(const struct sources *sources)
{
    struct sources *copy = sources_new();

    if (copy && sources_merge(copy, sources, NULL))
        return copy;
    sources_free(copy);
    return NULL;
}

void sources_free(struct sources *sources)
{
    for (size_t i = 0; sources && i < SOURCE_PARTS; i++)
        dict_release(&sources->parts[i], free);
    free(sources);
}

bool sources_merge(struct sources *into, const struct sources *from, const struct sources *except)
{
    for (size_t i = 0; i < SOURCE_PARTS; i++) {
        DICT_EACH (item, &from->parts[i]) {
            if (dict_get(&into->parts[i], item->key) ||
                (except && dict_get(&except->parts[i], item->key)))
                continue;
            if (!dict_put_text(&into->parts[i], item->key, item->value))
                return false;
        }
    }
    return true;
}

bool lineage_start(struct lineage *lineage, const char *folder)
{
    *lineage = (struct lineage){ PTHREAD_MUTEX_INITIALIZER, folder, sources_new() };
    return lineage->sources;
}

void lineage_release(struct lineage *lineage)
{
    sources_free(lineage->sources);
    dict_release(&lineage->written, free);
    free(lineage->changed_during_read);
    *lineage = (struct lineage){ 0 };
}

struct sources *lineage_copy(struct lineage *lineage)
{
    pthread_mutex_lock(&lineage->lock);

    struct sources *copy = sources_copy(lineage->sources);

    pthread_mutex_unlock(&lineage->lock);
    return copy;
}

struct stamp stamp_of(const struct stat *info)
{
    struct timespec modified = stat_modified(info), changed = stat_changed(info);
    struct stamp stamp;

    snprintf(stamp.text, sizeof stamp.text, "%jd %jd.%09ld %jd.%09ld %ju", (intmax_t)info->st_size,
             (intmax_t)modified.tv_sec, modified.tv_nsec, (intmax_t)changed.tv_sec, changed.tv_nsec,
             (uintmax_t)info->st_ino);
    return stamp;
}

bool stamp_matches(const char *stamp, const struct stat *info)
{
    return !strcmp(stamp, stamp_of(info).text);
}

static bool is_write_ahead_log(const char *path)
{
    return str_ends_with(str_of(path), STR("-wal"));
}

/* SQLite's readers make an empty log, remove it, and set its owner, none of which is a change. */
static struct stamp stamp_of_source(const char *path, struct stat info)
{
    if (is_write_ahead_log(path) && !info.st_size)
        return (struct stamp){ "empty" };
    if (is_write_ahead_log(path))
        info = (struct stat){ .st_size = info.st_size, .st_mtim = info.st_mtim };
    return stamp_of(&info);
}

/*
 * File times move in ticks, so a write in the tick of the last one would leave the stamp as it is.
 * Once that tick has passed, every write shows. Some file systems count in whole seconds.
 */
static void outlast_tick(const struct stat *info)
{
    struct timespec changed = stat_changed(info), now;
    int64_t safe =
        (int64_t)changed.tv_sec * SECOND + changed.tv_nsec + (changed.tv_nsec ? 1 : COARSEST_TICK);

    while (file_clock_read(&now)) {
        int64_t left = safe - ((int64_t)now.tv_sec * SECOND + now.tv_nsec);

        if (left <= 0 || left > COARSEST_TICK) /* the latter is another machine's clock */
            return;
        nanosleep(&(struct timespec){ .tv_nsec = SECOND / 1000 }, NULL);
    }
}

/* Files under /proc and /sys change, while their stamps do not. */
static bool is_stampable(const char *path, const struct stat *info)
{
    struct file_system system;

    return S_ISREG(info->st_mode) &&
           (info->st_blocks || !file_system_at(path, &system) || !system.is_virtual);
}

static void add_absolute(struct buf *out, const char *folder, const char *path)
{
    if (path[0] != '/')
        buf_printf(out, "%s/", strcmp(folder, "/") ? folder : "");
    buf_add_text(out, path);
}

static bool is_among(const struct dict *written, const char *path)
{
    char *real = written->count ? realpath(path, NULL) : NULL;
    bool found = real && dict_get(written, real);

    free(real);
    return found;
}

void lineage_read_file(struct lineage *lineage, const char *path, const struct stat *info)
{
    struct dict *files = &lineage->sources->files;
    struct buf absolute = { 0 };

    if (S_ISDIR(info->st_mode)) /* what counts is its listing */
        return;

    bool stampable = is_stampable(path, info);

    add_absolute(&absolute, lineage->folder, path);
    pthread_mutex_lock(&lineage->lock);

    const char *key = buf_text(&absolute), *stamp = key ? dict_get(files, key) : NULL;
    bool first = stampable && (!stamp || is_among(&lineage->written, path));

    if (!stampable)
        lineage->outside = true;
    else if (first)
        lineage->failed |= !key || !dict_put_text(files, key, stamp_of_source(path, *info).text);
    else if (!lineage->changed_during_read && strcmp(stamp, stamp_of_source(path, *info).text))
        lineage->changed_during_read = strdup(path);
    pthread_mutex_unlock(&lineage->lock);
    buf_release(&absolute);
    if (first)
        outlast_tick(info);
}

struct stamp lineage_stamp(struct lineage *lineage, const char *path)
{
    struct stamp stamp = { "" };
    struct buf absolute = { 0 };

    add_absolute(&absolute, lineage->folder, path);
    pthread_mutex_lock(&lineage->lock);

    const char *text =
        buf_text(&absolute) ? dict_get(&lineage->sources->files, absolute.bytes) : NULL;

    if (text)
        snprintf(stamp.text, sizeof stamp.text, "%s", text);
    pthread_mutex_unlock(&lineage->lock);
    buf_release(&absolute);
    return stamp;
}

struct digest {
    char text[17]; /* empty where memory ran out */
};

static struct digest hash_paths(const char *folder, const char *const *paths, size_t count)
{
    struct digest digest = { "" };
    struct buf absolute = { 0 };
    uint64_t hash = 0;

    for (size_t i = 0; i < count; i++) {
        absolute.len = 0;
        add_absolute(&absolute, folder, paths[i]);
        hash += XXH3_64bits(absolute.bytes, absolute.len);
    }
    if (!absolute.failed)
        snprintf(digest.text, sizeof digest.text, "%016" PRIx64, hash);
    buf_release(&absolute);
    return digest;
}

/* A folder as the start of a pattern, which matches only itself. */
static void add_escaped_folder(struct buf *out, const char *folder)
{
    for (const char *next = strcmp(folder, "/") ? folder : ""; *next; next++)
        buf_printf(out, "%s%c", strchr("*?[\\", *next) ? "\\" : "", *next);
    buf_add_byte(out, '/');
}

static void add_absolute_pattern(struct buf *out, const char *folder, const char *pattern)
{
    if (path_is_folder(pattern)) {
        add_absolute(out, folder, pattern);
        return;
    }
    if (pattern[0] != '/' && pattern[0] != '~')
        add_escaped_folder(out, folder);
    buf_add_text(out, pattern);
}

/* A NULL key says that memory ran out. */
static void add_first(struct lineage *lineage, struct dict *part, const char *key, const char *text)
{
    pthread_mutex_lock(&lineage->lock);
    lineage->failed |= !key || (!dict_get(part, key) && !dict_put_text(part, key, text));
    pthread_mutex_unlock(&lineage->lock);
}

void lineage_expanded(struct lineage *lineage, const char *pattern, const char *const *paths,
                      size_t count)
{
    struct buf absolute = { 0 };
    struct stat info;

    /* Stamped now, each file is known to belong to the stage that is being bound. */
    for (size_t i = 0; i < count && !path_is_folder(pattern); i++)
        if (!stat(paths[i], &info))
            lineage_read_file(lineage, paths[i], &info);
    if (count == 1 && !strcmp(pattern, paths[0]))
        return;

    struct digest digest = hash_paths(lineage->folder, paths, count);

    add_absolute_pattern(&absolute, lineage->folder, pattern);
    add_first(lineage, &lineage->sources->globs, *digest.text ? buf_text(&absolute) : NULL,
              digest.text);
    buf_release(&absolute);
}

void lineage_wrote_file(struct lineage *lineage, const char *path)
{
    char *real = realpath(path, NULL);

    if (real)
        add_first(lineage, &lineage->written, real, "");
    free(real);
}

void lineage_read_name(struct lineage *lineage, const char *name, uint64_t rows_id)
{
    char id[24];

    snprintf(id, sizeof id, "%" PRIu64, rows_id);
    add_first(lineage, &lineage->sources->names, name, id);
}

void lineage_read_def(struct lineage *lineage, const char *name, const char *text)
{
    add_first(lineage, &lineage->sources->defs, name, text);
}

static void add_plain_folder(struct buf *out, const char *folder)
{
    add_absolute(out, folder, "");
}

static bool move_keys(struct dict *part, const char *from, const char *to,
                      void (*add_folder)(struct buf *out, const char *folder))
{
    struct buf prefix = { 0 }, key = { 0 };
    struct dict moved = { 0 };

    add_folder(&prefix, from);

    bool ok = !prefix.failed;

    DICT_EACH (item, part) {
        bool within = str_starts_with(str_of(item->key), buf_str(&prefix));

        key.len = 0;
        if (within)
            add_folder(&key, to);
        buf_add_text(&key, item->key + (within ? prefix.len : 0));
        ok = ok && buf_text(&key) && dict_put_text(&moved, key.bytes, item->value);
    }
    dict_release(part, free);
    *part = moved;
    buf_release(&prefix);
    buf_release(&key);
    return ok;
}

bool sources_move(struct sources *sources, const char *from, const char *to)
{
    return move_keys(&sources->files, from, to, add_plain_folder) &&
           move_keys(&sources->skipped, from, to, add_plain_folder) &&
           move_keys(&sources->globs, from, to, add_escaped_folder);
}

bool sources_have_path(const struct sources *sources, const char *folder, const char *path)
{
    struct buf file = { 0 }, pattern = { 0 };

    add_absolute(&file, folder, path);
    add_absolute_pattern(&pattern, folder, path);

    bool found = (buf_text(&file) && dict_get(&sources->files, file.bytes)) ||
                 (buf_text(&pattern) && dict_get(&sources->globs, pattern.bytes));

    buf_release(&file);
    buf_release(&pattern);
    return found;
}

bool sources_overwritten(const struct sources *sources, const struct dict *written)
{
    DICT_EACH (file, &sources->files)
        if (is_among(written, file->key))
            return true;
    return false;
}

struct check {
    const struct dict *files;
    const char *folder;
    struct arena *arena; /* for the clauses */
    struct staleness *staleness;
};

static const char *shown(const struct check *check, const char *path)
{
    size_t len = strlen(check->folder);

    return !strncmp(path, check->folder, len) && path[len] == '/' ? path + len + 1 : path;
}

static bool check_file(const struct check *check, const char *path, const char *stamp)
{
    struct stat info = { 0 };

    if (stat(path, &info) && !is_write_ahead_log(path))
        return STALENESS_SAY(check->arena, check->staleness->gone, "%s %s", shown(check, path),
                             errno == ENOENT || errno == ENOTDIR ? "is gone" : "cannot be reached");
    return !strcmp(stamp, stamp_of_source(path, info).text) ||
           STALENESS_SAY(check->arena, check->staleness->changed, "%s has changed",
                         shown(check, path));
}

static bool check_glob(const struct check *check, const char *pattern, const char *hash,
                       struct arena *scratch)
{
    struct paths paths = { 0 };
    struct error failure;
    bool listing = path_is_folder(pattern);

    if (!(listing ? paths_list : paths_expand)(&paths, scratch, NULL, pattern, &failure))
        return STALENESS_SAY(check->arena, check->staleness->gone, "no file matches %s any more",
                             shown(check, pattern));

    struct digest now = hash_paths(check->folder, paths.items, paths.count);

    if (!*now.text)
        return false;
    if (!strcmp(now.text, hash))
        return true;
    for (size_t i = 0; !listing && i < paths.count; i++)
        if (!dict_get(check->files, paths.items[i]))
            return STALENESS_SAY(check->arena, check->staleness->changed, "%s now matches %s",
                                 shown(check, paths.items[i]), shown(check, pattern));
    return STALENESS_SAY(check->arena, check->staleness->changed, "the files %s %s have changed",
                         listing ? "in" : "that match", shown(check, pattern));
}

bool sources_check(const struct sources *sources, const char *folder, struct arena *arena,
                   struct staleness *staleness, struct error *err)
{
    struct check check = { &sources->files, folder, arena, staleness };
    bool ok = true;

    DICT_EACH (glob, &sources->globs) {
        struct arena scratch = { 0 };

        ok = ok && check_glob(&check, glob->key, glob->value, &scratch);
        arena_release(&scratch);
    }
    DICT_EACH (file, &sources->files)
        ok = ok && check_file(&check, file->key, file->value);
    return ok || error_memory(err);
}
