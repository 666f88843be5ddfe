#include "store/lineage.h"

#include "base/buf.h"
#include "base/paths.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <time.h>
#include <xxhash.h>

enum { STAMP_MAX = 128, SECOND = 1000000000, COARSEST_TICK = 2 * SECOND };

static const char *const parts[] = { "files", "globs", "names", "defs" };

json_t *lineage_empty(void)
{
    return json_pack("{s{}s{}s{}s{}}", parts[0], parts[1], parts[2], parts[3]);
}

bool lineage_start(struct lineage *lineage, const char *folder)
{
    *lineage = (struct lineage){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .folder = folder,
        .sources = lineage_empty(),
        .written = json_object(),
    };
    return lineage->sources && lineage->written;
}

void lineage_release(struct lineage *lineage)
{
    json_decref(lineage->sources);
    json_decref(lineage->written);
    json_decref(lineage->restless);
    *lineage = (struct lineage){ 0 };
}

json_t *lineage_copy(struct lineage *lineage)
{
    pthread_mutex_lock(&lineage->lock);

    json_t *copy = json_deep_copy(lineage->sources);

    pthread_mutex_unlock(&lineage->lock);
    return copy;
}

static void print_stamp(char text[static STAMP_MAX], const struct stat *info)
{
    snprintf(text, STAMP_MAX, "%jd %jd.%09ld %jd.%09ld %ju", (intmax_t)info->st_size,
             (intmax_t)info->st_mtim.tv_sec, info->st_mtim.tv_nsec, (intmax_t)info->st_ctim.tv_sec,
             info->st_ctim.tv_nsec, (uintmax_t)info->st_ino);
}

json_t *stamp_of(const struct stat *info)
{
    char text[STAMP_MAX];

    print_stamp(text, info);
    return json_string(text);
}

bool stamp_matches(const json_t *stamp, const struct stat *info)
{
    char text[STAMP_MAX];

    print_stamp(text, info);
    return json_is_string(stamp) && !strcmp(json_string_value(stamp), text);
}

/*
 * File times move in ticks, so a write in the tick of the last one would leave the stamp as it is.
 * Once that tick has passed, every write shows. Some file systems count in whole seconds.
 */
static void outlast_tick(const struct stat *info)
{
    int64_t changed = (int64_t)info->st_ctim.tv_sec * SECOND + info->st_ctim.tv_nsec;
    int64_t safe = changed + (info->st_ctim.tv_nsec ? 1 : COARSEST_TICK);
    struct timespec now;

    while (!clock_gettime(CLOCK_REALTIME_COARSE, &now)) {
        int64_t left = safe - ((int64_t)now.tv_sec * SECOND + now.tv_nsec);

        if (left <= 0 || left > COARSEST_TICK) /* the latter is another machine's clock */
            return;
        nanosleep(&(struct timespec){ .tv_nsec = SECOND / 1000 }, NULL);
    }
}

/* Files under /proc and /sys change, while their stamps do not. */
static bool is_stampable(const char *path, const struct stat *info)
{
    struct statfs system;

    return S_ISREG(info->st_mode) &&
           (info->st_blocks || statfs(path, &system) ||
            (system.f_type != PROC_SUPER_MAGIC && system.f_type != SYSFS_MAGIC));
}

static void add_absolute(struct buf *out, const char *folder, const char *path)
{
    if (path[0] != '/')
        buf_printf(out, "%s/", strcmp(folder, "/") ? folder : "");
    buf_add_text(out, path);
}

static bool is_among(const json_t *written, const char *path)
{
    char *real = path && json_object_size(written) ? realpath(path, NULL) : NULL;
    bool found = real && record_get(written, str_of(real));

    free(real);
    return found;
}

void lineage_read_file(struct lineage *lineage, const char *path, const struct stat *info)
{
    struct buf absolute = { 0 };

    if (S_ISDIR(info->st_mode)) /* what counts is its listing */
        return;

    bool stampable = is_stampable(path, info), first = false;

    add_absolute(&absolute, lineage->folder, path);
    pthread_mutex_lock(&lineage->lock);

    json_t *files = json_object_get(lineage->sources, "files");
    const json_t *stamp = record_get(files, buf_str(&absolute));

    if (!stampable)
        lineage->outside = true;
    else if ((first = !stamp || is_among(lineage->written, path)))
        lineage->failed |=
            absolute.failed || !record_put(files, buf_str(&absolute), stamp_of(info));
    else if (!lineage->restless && !stamp_matches(stamp, info))
        lineage->restless = record_string(str_of(path));
    pthread_mutex_unlock(&lineage->lock);
    buf_release(&absolute);
    if (first)
        outlast_tick(info);
}

static json_t *hash_paths(const char *folder, const char *const *paths, size_t count)
{
    struct buf absolute = { 0 };
    uint64_t hash = 0;

    for (size_t i = 0; i < count; i++) {
        absolute.len = 0;
        add_absolute(&absolute, folder, paths[i]);
        hash += XXH3_64bits(absolute.bytes, absolute.len);
    }

    json_t *text = absolute.failed ? NULL : json_sprintf("%016" PRIx64, hash);

    buf_release(&absolute);
    return text;
}

static void add_absolute_pattern(struct buf *out, const char *folder, const char *pattern)
{
    if (path_is_folder(pattern)) {
        add_absolute(out, folder, pattern);
        return;
    }
    if (pattern[0] != '/' && pattern[0] != '~') {
        for (const char *next = strcmp(folder, "/") ? folder : ""; *next; next++)
            buf_printf(out, "%s%c", strchr("*?[\\", *next) ? "\\" : "", *next);
        buf_add_byte(out, '/');
    }
    buf_add_text(out, pattern);
}

void lineage_add(struct lineage *lineage, const char *part, struct str key, json_t *value)
{
    pthread_mutex_lock(&lineage->lock);

    json_t *members = json_object_get(lineage->sources, part);

    if (record_get(members, key))
        json_decref(value);
    else
        lineage->failed |= !record_put(members, key, value);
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
    add_absolute_pattern(&absolute, lineage->folder, pattern);
    lineage_add(lineage, "globs", buf_str(&absolute),
                absolute.failed ? NULL : hash_paths(lineage->folder, paths, count));
    buf_release(&absolute);
}

void lineage_wrote_file(struct lineage *lineage, const char *path)
{
    char *real = realpath(path, NULL);

    pthread_mutex_lock(&lineage->lock);
    lineage->failed |= real && !record_put(lineage->written, str_of(real), json_true());
    pthread_mutex_unlock(&lineage->lock);
    free(real);
}

bool lineage_merge(json_t *into, const json_t *from, const json_t *except)
{
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        json_t *ours = json_object_get(into, parts[i]), *value;
        const char *key;

        json_object_foreach (json_object_get(from, parts[i]), key, value) {
            if (!json_object_get(ours, key) &&
                !json_object_get(json_object_get(except, parts[i]), key) &&
                json_object_set(ours, key, value))
                return false;
        }
    }
    return true;
}

bool lineage_has_path(const json_t *sources, const char *folder, const char *path)
{
    struct buf file = { 0 }, pattern = { 0 };

    add_absolute(&file, folder, path);
    add_absolute_pattern(&pattern, folder, path);

    bool found = record_get(json_object_get(sources, "files"), buf_str(&file)) ||
                 record_get(json_object_get(sources, "globs"), buf_str(&pattern));

    buf_release(&file);
    buf_release(&pattern);
    return found;
}

bool lineage_overwritten(const json_t *sources, const json_t *written)
{
    struct arena arena = { 0 };
    bool found = false;
    const char *key;
    json_t *stamp;

    json_object_foreach (json_object_get(sources, "files"), key, stamp) {
        found |= is_among(written, record_unescape(&arena, key).bytes);
    }
    arena_release(&arena);
    return found;
}

struct check {
    const json_t *files;
    const char *folder;
    struct drift *drift;
    struct arena arena;
};

static const char *shown(const struct check *check, const char *path)
{
    size_t len = strlen(check->folder);

    return !strncmp(path, check->folder, len) && path[len] == '/' ? path + len + 1 : path;
}

static void check_file(struct check *check, const char *path, const json_t *stamp)
{
    struct stat info;

    if (stat(path, &info))
        DRIFT_SAY(check->drift->gone, "%s %s", shown(check, path),
                  errno == ENOENT || errno == ENOTDIR ? "is gone" : "cannot be reached");
    else if (!stamp_matches(stamp, &info))
        DRIFT_SAY(check->drift->changed, "%s has changed", shown(check, path));
}

static bool check_glob(struct check *check, const char *pattern, const json_t *hash)
{
    struct paths paths = { 0 };
    struct error failure;
    bool listing = path_is_folder(pattern);

    if (!(listing ? paths_list : paths_expand)(&paths, &check->arena, NULL, pattern, &failure)) {
        DRIFT_SAY(check->drift->gone, "no file matches %s any more", shown(check, pattern));
        return true;
    }

    json_t *now = hash_paths(check->folder, paths.items, paths.count);
    bool same = json_equal(now, hash);

    if (!now)
        return false;
    json_decref(now);
    for (size_t i = 0; !same && !listing && i < paths.count; i++)
        if (!record_get(check->files, str_of(paths.items[i])))
            DRIFT_SAY(check->drift->changed, "%s now matches %s", shown(check, paths.items[i]),
                      shown(check, pattern));
    if (!same)
        DRIFT_SAY(check->drift->changed, "the files %s %s have changed",
                  listing ? "in" : "that match", shown(check, pattern));
    return true;
}

bool lineage_check(const json_t *sources, const char *folder, struct drift *drift,
                   struct error *err)
{
    struct check check = { json_object_get(sources, "files"), folder, drift };
    const char *key, *path;
    json_t *value;
    bool ok = true;

    json_object_foreach (json_object_get(sources, "globs"), key, value) {
        ok = ok && (path = record_unescape(&check.arena, key).bytes) &&
             check_glob(&check, path, value);
    }
    json_object_foreach (json_object_get(sources, "files"), key, value) {
        ok = ok && (path = record_unescape(&check.arena, key).bytes);
        if (ok)
            check_file(&check, path, value);
    }
    arena_release(&check.arena);
    return ok || error_memory(err);
}
