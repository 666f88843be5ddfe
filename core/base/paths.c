#include "base/paths.h"

#include "base/codec/codec.h"
#include "base/suggest.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

bool paths_add(struct paths *paths, struct arena *arena, struct str path, struct error *err)
{
    const char **items = arena_grow(arena, paths->items, paths->count, sizeof *items);
    const char *copy = path.bytes ? arena_str(arena, path).bytes : NULL;

    if (!items || !copy)
        return error_memory(err);
    paths->items = items;
    items[paths->count++] = copy;
    return true;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Sort the paths that a pattern has just added, and tell the listener of them. */
static void sort_and_report(struct paths *paths, size_t first, struct context *context,
                            const char *pattern)
{
    size_t count = paths->count - first;
    const char **added = count ? paths->items + first : NULL;

    if (count)
        qsort(added, count, sizeof *added, compare_paths);
    if (context && context->listener.expanded)
        context->listener.expanded(context->listener.self, pattern, added, count);
}

static bool add_matches(struct paths *paths, struct arena *arena, const char *pattern,
                        struct error *err)
{
    glob_t found;
    int failure = glob(pattern, GLOB_NOSORT | GLOB_TILDE, NULL, &found);
    bool ok = !failure ||
              (failure == GLOB_NOSPACE ? error_memory(err) : path_missing(pattern, NO_SPAN, err));

    for (size_t i = 0; ok && i < found.gl_pathc; i++)
        ok = paths_add(paths, arena, str_of(found.gl_pathv[i]), err);
    globfree(&found);
    return ok;
}

bool paths_expand(struct paths *paths, struct arena *arena, struct context *context,
                  const char *pattern, struct error *err)
{
    size_t first = paths->count;
    bool ok = access(pattern, F_OK) ? add_matches(paths, arena, pattern, err)
                                    : paths_add(paths, arena, str_of(pattern), err);

    if (ok)
        sort_and_report(paths, first, context, pattern);
    return ok;
}

bool paths_list(struct paths *paths, struct arena *arena, struct context *context,
                const char *folder, struct error *err)
{
    DIR *entries = opendir(folder);
    const char *slash = str_ends_with(str_of(folder), STR("/")) ? "" : "/";
    size_t first = paths->count;
    bool ok = true;

    if (!entries)
        return error_errno(err, "cannot list %s", folder);
    while (ok) {
        errno = 0;

        const struct dirent *entry = readdir(entries);

        if (!entry) {
            ok = !errno || error_errno(err, "cannot list %s", folder);
            break;
        }
        if (!str_in_list(str_of(entry->d_name), ". .."))
            ok = paths_add(paths, arena,
                           arena_printf(arena, "%s%s%s", folder, slash, entry->d_name), err);
    }
    closedir(entries);
    if (ok)
        sort_and_report(paths, first, context, folder);
    return ok;
}

const char *path_expand_home(struct arena *arena, const char *path)
{
    const char *home = getenv("HOME");

    if (!home || strncmp(path, "~/", 2))
        return path;
    return arena_printf(arena, "%s%s", home, path + 1).bytes;
}

void path_print_row(struct buf *out, const char *path)
{
    for (size_t len; path[len = strcspn(path, "\t\n")]; path += len + 1)
        buf_printf(out, "%.*s\\%c", (int)len, path, path[len] == '\t' ? 't' : 'n');
    buf_add_text(out, path);
    buf_add_byte(out, '\n');
}

void path_read_row(char *path)
{
    char plain[PATH_MAX], *to = plain;

    if (!strchr(path, '\\') || strlen(path) >= sizeof plain || !access(path, F_OK))
        return;
    for (const char *from = path; *from; from++)
        if (*from == '\\' && (from[1] == 't' || from[1] == 'n'))
            *to++ = *++from == 't' ? '\t' : '\n';
        else
            *to++ = *from;
    *to++ = '\0';
    if (!access(plain, F_OK))
        memcpy(path, plain, (size_t)(to - plain));
}

int path_compare(const char *left, const char *right)
{
    const unsigned char *a = (const unsigned char *)left, *b = (const unsigned char *)right;

    for (; *a && *a == *b; b++)
        a++;
    return (*a == '/' ? 1 : 2 * *a) - (*b == '/' ? 1 : 2 * *b);
}

bool path_is_folder(const char *path)
{
    struct stat info;

    return !stat(path, &info) && S_ISDIR(info.st_mode);
}

bool path_is_glob(const char *pattern)
{
    return strpbrk(pattern, "*?[") && access(pattern, F_OK);
}

bool path_matches(const char *pattern)
{
    glob_t found;

    if (!access(pattern, F_OK))
        return true;

    bool any = !glob(pattern, GLOB_NOSORT | GLOB_TILDE, NULL, &found);

    globfree(&found);
    return any;
}

struct str path_extension(const char *path)
{
    const char *slash = strrchr(path, '/');
    struct str name = str_of(slash ? slash + 1 : path);

    if (codec_for_path(name.bytes))
        name = str_between(name.bytes, strrchr(name.bytes, '.'));

    const char *dot = memrchr(name.bytes, '.', name.len);

    return dot ? str_between(dot + 1, name.bytes + name.len) : STR("");
}

bool path_has_extension(const char *path, const char *list)
{
    struct str extension = path_extension(path);
    char lower[16];

    if (!extension.len || extension.len > sizeof lower)
        return false;
    for (size_t i = 0; i < extension.len; i++)
        lower[i] = (char)(extension.bytes[i] | (is_letter(extension.bytes[i]) ? 0x20 : 0));
    return str_in_list((struct str){ lower, extension.len }, list);
}

bool path_missing(const char *path, struct span at, struct error *err)
{
    struct suggestion nearest = suggestion_for(str_of(path));

    if (strpbrk(path, "*?["))
        return error_spell(err, at, "no file matches %s", path);
    if (access(path, F_OK) && errno != ENOENT) {
        error_set(err, ERROR_SPELL, at, errno, "cannot read %s", path);
        return false;
    }
    suggestion_consider_paths(&nearest);
    (void)error_spell(err, at, "no such file: %s", path);
    return suggestion_offer(&nearest, err);
}
