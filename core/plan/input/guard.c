#include "plan/input/guard.h"

#include "base/remote/s3.h"

#include <search.h>
#include <stdlib.h>

struct guarded {
    struct guarded *next;
    const char *path;
    const char *pattern; /* that matched it; NULL where its bad records are left out */
    dev_t device;
    ino_t inode;
};

/* Most statements replace no file, so the guarded ones are not looked up until one does. */
struct guard {
    pthread_mutex_t lock;
    struct arena arena;
    struct guarded *files;   /* the latest first */
    struct guarded *indexed; /* the first of them that has been looked up */
    void *tree;              /* of those, by device and inode */
};

static void leave_alone(UNUSED void *file)
{
}

static void guard_release(void *thing)
{
    struct guard *guard = thing;

    tdestroy(guard->tree, leave_alone);
    arena_release(&guard->arena);
}

struct guard *binder_guard(struct binder *binder)
{
    if (binder->binding->guard)
        return binder->binding->guard;

    struct guard *guard = BINDER_NEW(binder, struct guard);

    if (!guard || !binder_defer(binder, guard_release, guard))
        return NULL;
    *guard = (struct guard){ PTHREAD_MUTEX_INITIALIZER };
    return binder->binding->guard = guard;
}

static bool add(struct guard *guard, const char *path, const char *pattern)
{
    struct guarded *file = ARENA_NEW(&guard->arena, struct guarded);
    const char *copy = arena_str(&guard->arena, str_of(path)).bytes;

    if (!file || !copy)
        return false;
    *file = (struct guarded){ guard->files, copy, pattern };
    guard->files = file;
    return true;
}

bool guard_matches(struct guard *guard, const char *pattern, const char *const *paths, size_t count,
                   struct error *err)
{
    pthread_mutex_lock(&guard->lock);

    const char *copy = arena_str(&guard->arena, str_of(pattern)).bytes;
    bool ok = copy;

    for (size_t i = 0; ok && i < count; i++)
        ok = add(guard, paths[i], copy);
    pthread_mutex_unlock(&guard->lock);
    return ok || error_memory(err);
}

bool guard_skipping(struct guard *guard, const char *path, struct error *err)
{
    pthread_mutex_lock(&guard->lock);

    bool ok = add(guard, path, NULL);

    pthread_mutex_unlock(&guard->lock);
    return ok || error_memory(err);
}

bool guard_list_skipping(struct guard *guard, struct dict *paths)
{
    bool ok = true;

    pthread_mutex_lock(&guard->lock);
    for (const struct guarded *file = guard->files; ok && file; file = file->next) {
        char *real = file->pattern ? NULL : realpath(file->path, NULL);

        ok = !real || dict_put_text(paths, real, "");
        free(real);
    }
    pthread_mutex_unlock(&guard->lock);
    return ok;
}

static bool identify(struct guarded *file)
{
    struct stat info;

    if (path_is_s3(file->path)) /* an object has only its name, and the inode 0 */
        return true;
    if (stat(file->path, &info) || !S_ISREG(info.st_mode))
        return false;
    file->device = info.st_dev;
    file->inode = info.st_ino;
    return true;
}

static int compare_files(const void *a, const void *b)
{
    const struct guarded *x = a, *y = b;

    if (x->device != y->device)
        return x->device < y->device ? -1 : 1;
    if (!x->inode && !y->inode)
        return strcmp(x->path, y->path);
    return (x->inode > y->inode) - (x->inode < y->inode);
}

static bool check(struct guard *guard, const struct guarded *target, struct error *err)
{
    for (struct guarded *file = guard->files; file != guard->indexed; file = file->next)
        if (identify(file) && !tsearch(file, &guard->tree, compare_files))
            return error_memory(err);
    guard->indexed = guard->files;

    const struct guarded *const *found = tfind(target, &guard->tree, compare_files);

    if (!found)
        return true;
    if (!(*found)->pattern) {
        (void)error_failed(err, "replacing %s would lose the records that --skip-bad leaves out",
                           target->path);
        return error_hint(err, "save under another name");
    }
    (void)error_failed(err, "cannot replace %s, as it is among the files of %s", target->path,
                       (*found)->pattern);
    return error_hint(err, "save it elsewhere; or remove it first, if it is an earlier result");
}

bool guard_permits(struct guard *guard, const char *path, struct error *err)
{
    struct guarded target = { .path = path };

    if (!identify(&target))
        return true;
    pthread_mutex_lock(&guard->lock);

    bool ok = check(guard, &target, err);

    pthread_mutex_unlock(&guard->lock);
    return ok;
}
