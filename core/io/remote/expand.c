/* S3 has keys and no folders. Here a key, a folder or a glob comes to mean what it does on a disk.
 */
#include "io/partitions/folders.h"
#include "io/remote/remote.h"

#include <fnmatch.h>
#include <stdlib.h>

#define WILDCARDS "*?["

struct search {
    struct remote *remote;
    struct paths *found;
    struct arena *arena;
    const char *glob; /* NULL within a folder */
    size_t depth;     /* the slashes in the path of the folder or the glob, with none at its end */
    bool enters_folders, met_folder;
};

struct remote *binder_remote(struct binder *binder)
{
    return binder_may_run(binder, &(struct rel){ .effects = EFFECT_OUTSIDE })
               ? remote_of(binder->context, binder->error)
               : NULL;
}

static size_t count_slashes(const char *path)
{
    size_t count = 0;

    for (; *path; path++)
        count += *path == '/' && path[1];
    return count;
}

/* Where a path ends if it is cut to some depth. */
static const char *end_at_depth(const char *path, size_t depth)
{
    for (path = strchrnul(path, '/'); depth && *path; depth--)
        path = strchrnul(path + 1, '/');
    return path;
}

/* The second is Hadoop's spelling. */
static bool is_folder_marker(struct str path)
{
    return str_ends_with(path, STR("/")) || str_ends_with(path, STR("_$folder$"));
}

static bool is_hidden_below(const char *rest)
{
    for (const char *slash = strchr(rest, '/'); slash; slash = strchr(slash + 1, '/'))
        if (name_is_hidden(slash + 1))
            return true;
    return false;
}

static bool glob_matches(const struct search *search, struct str path, bool *matches,
                         struct error *err)
{
    struct arena_mark mark = arena_mark(search->arena);
    bool wants_slash = path.bytes[path.len] && str_ends_with(str_of(search->glob), STR("/"));
    const char *text =
        arena_str(search->arena, (struct str){ path.bytes, path.len + wants_slash }).bytes;

    if (!text)
        return error_memory(err);
    *matches =
        !strcmp(search->glob, text) || !fnmatch(search->glob, text, FNM_PATHNAME | FNM_PERIOD);
    arena_rewind(search->arena, mark);
    return true;
}

static bool consider(void *arg, const char *path, const struct http_version *version,
                     struct error *err)
{
    struct search *search = arg;
    const char *rest = end_at_depth(path, search->depth);
    bool wanted = true;

    if (search->glob && !glob_matches(search, str_between(path, rest), &wanted, err))
        return false;
    if (!wanted || (*rest && !search->enters_folders))
        return true;
    search->met_folder |= !version;
    if (!version || is_folder_marker(str_of(path)) || is_hidden_below(rest))
        return true;
    return (object_enter(search->remote, path, NULL, *version) || error_memory(err)) &&
           paths_add(search->found, search->arena, str_of(path), err);
}

static bool list_folder(struct search search, const char *folder, struct error *err)
{
    const char *slash = str_ends_with(str_of(folder), STR("/")) ? "" : "/";
    const char *prefix = arena_printf(search.arena, "%s%s", folder, slash).bytes;

    if (!prefix)
        return error_memory(err);
    search.depth = count_slashes(prefix);
    return s3_list(&search.remote->s3, prefix, false, consider, &search, err);
}

/*
 * With wildcards only in its last name, a glob need not be listed below that, unless it matches a
 * folder. One deep listing then takes fewer requests than one for each such folder.
 */
static bool list_matches(struct search search, const char *glob, struct error *err)
{
    const char *key = s3_key_of(glob), *wild = key + strcspn(key, WILDCARDS "\\");
    const char *prefix = arena_str(search.arena, str_between(glob, wild)).bytes;
    struct s3 *s3 = &search.remote->s3;
    size_t before = search.found->count;

    if (!prefix)
        return error_memory(err);
    search.glob = glob;
    search.depth = count_slashes(glob);
    if (!s3_list(s3, prefix, !strchr(wild, '/'), consider, &search, err))
        return false;
    if (!search.met_folder)
        return true;
    search.found->count = before;
    return s3_list(s3, prefix, false, consider, &search, err);
}

bool s3_glob(struct remote *remote, struct paths *paths, struct arena *arena, const char *glob,
             struct error *err)
{
    return list_matches((struct search){ remote, paths, arena }, glob, err);
}

/*
 * A key that is missing may be a folder, and some tools mark one by an empty object. A policy may
 * deny the key, and yet allow the listing.
 */
static bool find_key_or_folder(struct search search, const char *path, struct error *err)
{
    struct paths *found = search.found;
    size_t before = found->count;
    struct error of_key = { 0 }, of_folder = { 0 };
    long status;
    bool is_key = object_probe(search.remote, path, NULL, &status, &of_key);
    bool may_be_folder = is_key ? !object_named(search.remote->cache.context, path)->version.size
                                : status == 403 || status == 404;

    if (may_be_folder && !list_folder(search, path, &of_folder) &&
        (found->count > before || of_folder.kind == ERROR_INTERRUPTED)) {
        *err = of_folder;
        return false;
    }
    if (found->count > before)
        return true;
    if (!is_key)
        *err = of_key;
    return is_key && paths_add(found, search.arena, str_of(path), err);
}

/* What looks like a glob may be the very name of a key or a folder, and then means only that. */
static void prefer_literal(struct paths *paths, size_t first, const char *pattern)
{
    size_t len = strlen(pattern), kept = first;

    for (size_t i = first; i < paths->count; i++) {
        const char *path = paths->items[i];

        if (!strncmp(path, pattern, len) &&
            (!path[len] || path[len] == '/' || path[len - 1] == '/'))
            paths->items[kept++] = path;
    }
    if (kept > first)
        paths->count = kept;
}

static int compare_paths(const void *left, const void *right)
{
    return path_compare(*(const char *const *)left, *(const char *const *)right);
}

bool s3_expand(struct remote *remote, struct paths *paths, struct arena *arena, const char *pattern,
               struct error *err)
{
    struct search search = { remote, paths, arena, .enters_folders = true };
    const char *key = s3_key_of(pattern);
    size_t first = paths->count;
    bool is_glob = strpbrk(key, WILDCARDS), ok;

    if (is_glob)
        ok = list_matches(search, pattern, err);
    else if (!*key || str_ends_with(str_of(key), STR("/")))
        ok = list_folder(search, pattern, err);
    else
        ok = find_key_or_folder(search, pattern, err);
    if (!ok)
        return false;
    if (paths->count == first)
        return error_spell(err, NO_SPAN, "%s %s",
                           is_glob ? "no key matches" : "there are no files to read in", pattern);
    if (is_glob)
        prefer_literal(paths, first, pattern);
    qsort(paths->items + first, paths->count - first, sizeof *paths->items, compare_paths);
    return true;
}
