#include "base/os/draft_tree.h"

#include "base/os/file.h"
#include "base/os/platform.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool exists(const char *path)
{
    struct stat info;

    return !lstat(path, &info);
}

bool draft_tree_open(struct draft_tree *tree, struct str prefix, struct error *err)
{
    char *folder = (char *)arena_str(&tree->arena, prefix).bytes, *slash;

    if (!folder)
        return error_memory(err);
    while ((slash = strrchr(folder, '/'))) {
        slash[1] = '\0';
        if (path_is_folder(folder))
            break;
        *slash = '\0';
    }
    tree->base = slash ? strlen(folder) : 0;

    char *aside =
        (char *)arena_printf(&tree->arena, "%.*s.weir-XXXXXX", (int)tree->base, folder).bytes;

    if (!aside)
        return error_memory(err);
    tree->aside = mkdtemp(aside);
    return tree->aside || error_errno(err, "cannot write in %s", tree->base ? folder : ".");
}

/* Where the first `len` bytes of a path are until the commit. */
static const char *drafted(struct draft_tree *tree, const char *path, size_t len)
{
    return arena_printf(&tree->arena, "%s/new/%.*s", tree->aside, (int)(len - tree->base),
                        path + tree->base)
        .bytes;
}

int draft_tree_create(struct draft_tree *tree, const char *path, struct error *err)
{
    if (!paths_add(&tree->paths, &tree->arena, str_of(path), err))
        return -1;

    const char *draft = drafted(tree, path, strlen(path));
    int fd = draft && make_parents(draft, 0777)
                 ? open(draft, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666)
                 : -1;

    if (fd < 0)
        (void)error_errno(err, "cannot write %s", path);
    return fd;
}

/* A symbolic link is replaced and not followed, so that no file lands outside the tree. */
static bool prepare_to_replace(const char *path, int fd, struct error *err)
{
    struct stat old;

    if (lstat(path, &old) || S_ISLNK(old.st_mode))
        return true;
    if (!S_ISREG(old.st_mode))
        return error_failed(err, "cannot replace %s, which is not a plain file", path);
    if (!file_may_replace(path, fd, err))
        return false;
    if (access(path, W_OK) || (fchown(fd, old.st_uid, old.st_gid) && errno != EPERM) ||
        fchmod(fd, old.st_mode & 0777) || (!fd_sync_data(fd) && errno != EINVAL))
        return error_errno(err, "cannot write %s", path);
    return true;
}

bool draft_tree_close(struct draft_tree *tree, int fd, struct error *err)
{
    const char *path = tree->paths.items[tree->paths.count - 1];
    bool ok = prepare_to_replace(path, fd, err);

    if (close(fd) && ok)
        return error_errno(err, "cannot write %s", path);
    return ok;
}

/* Committing. It heeds no cancellation, as undoing it takes as long as finishing it. */

static bool move(struct draft_tree *tree, const char *from, const char *to, struct error *err)
{
    struct paths *renames = &tree->renames;
    size_t done = renames->count;

    if (!from || !to)
        return error_memory(err);

    bool ok = paths_add(renames, &tree->arena, str_of(from), err) &&
              paths_add(renames, &tree->arena, str_of(to), err);

    if (ok && rename(from, to))
        ok = error_errno(err, "cannot write %s",
                         str_starts_with(str_of(to), str_of(tree->aside)) ? from : to);
    if (!ok)
        renames->count = done;
    return ok;
}

static bool set_aside(struct draft_tree *tree, const char *path, struct error *err)
{
    return move(tree, path,
                arena_printf(&tree->arena, "%s/old-%zu", tree->aside, tree->renames.count).bytes,
                err);
}

/* Move a file to its place, or else the outermost of its folders that is not there yet. */
static bool place(struct draft_tree *tree, const char *path, struct error *err)
{
    for (size_t len = tree->base;; len++) {
        len += strcspn(path + len, "/");

        const char *to = arena_str(&tree->arena, (struct str){ path, len }).bytes;
        const char *from = drafted(tree, path, len);

        if (!to || !from)
            return error_memory(err);
        if (!exists(from)) /* it has come with an earlier file */
            return true;
        if (!exists(to))
            return move(tree, from, to, err);
        if (!path[len])
            return set_aside(tree, to, err) && move(tree, from, to, err);
    }
}

static void undo(struct draft_tree *tree, struct error *err)
{
    bool undone = true;

    for (size_t i = tree->renames.count; i; i -= 2)
        undone &= !rename(tree->renames.items[i - 1], tree->renames.items[i - 2]);
    if (undone)
        return;
    error_set_hint(err, "some files could not be put back, and are in %s", tree->aside);
    tree->aside = NULL;
}

static void remove_empty_folders(struct draft_tree *tree, const char *path)
{
    char *folder = (char *)arena_str(&tree->arena, str_of(path)).bytes, *slash;

    while (folder && (slash = strrchr(folder + tree->base, '/'))) {
        *slash = '\0';
        if (rmdir(folder))
            return;
    }
}

bool draft_tree_commit(struct draft_tree *tree, struct paths removed, struct error *err)
{
    bool ok = true;

    for (size_t i = 0; ok && i < removed.count; i++)
        ok = set_aside(tree, removed.items[i], err);
    for (size_t i = 0; ok && i < tree->paths.count; i++)
        ok = place(tree, tree->paths.items[i], err);
    if (!ok)
        undo(tree, err);
    for (size_t i = 0; ok && i < removed.count; i++)
        remove_empty_folders(tree, removed.items[i]);
    return ok;
}

void draft_tree_release(struct draft_tree *tree)
{
    if (tree->aside)
        remove_folder(tree->aside);
    arena_release(&tree->arena);
    *tree = (struct draft_tree){ 0 };
}
