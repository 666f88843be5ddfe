/*
 * A draft is written beside its target and renamed over it, so a reader sees the old file or the
 * new one. A rename cannot keep a file's other hard links, its access list or an owner that we may
 * not give, and it cannot replace a mount point. There the finished draft is copied into the old
 * file instead, once room for it is reserved. The draft has a name meanwhile, so whatever cuts the
 * copy short, the new content is not lost.
 */
#include "base/codec/magic.h"
#include "base/os/file.h"
#include "base/os/platform.h"
#include "base/remote/s3.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { LINKS_MAX = 40, COPY_BYTES = 64 << 10 };

/* Opening */

/* Where the symbolic links at the end of a path lead, even if nothing is there yet. */
static char *follow_links(const char *path)
{
    char *at = strdup(path), target[PATH_MAX];

    for (int hops = 0; at && hops < LINKS_MAX; hops++) {
        ssize_t len = readlink(at, target, sizeof target - 1);

        if (len < 0)
            break;
        target[len] = '\0';

        char *next = *target == '/' ? strdup(target) : path_beside(at, target);

        free(at);
        at = next;
    }
    return at;
}

static bool open_beside(struct draft *draft, const char *neighbour, mode_t mode)
{
    free(draft->aside);
    draft->aside = path_aside(neighbour);

    char *folder = draft->aside ? path_beside(neighbour, ".") : NULL;

    if (!folder)
        return false;
    draft->fd = open_nameless(folder, mode);
    free(folder);
    if (draft->fd < 0 && errno == EOPNOTSUPP) {
        draft->fd = open(draft->aside, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
        draft->named = draft->fd >= 0;
    }
    return draft->fd >= 0;
}

static bool open_replacement(struct draft *draft, const struct stat *old, bool private)
{
    char scratch[PATH_MAX];

    draft->replaces = true;
    if (access(draft->path, W_OK)) /* a rename would replace even a file that is read-only */
        return false;
    if (open_beside(draft, draft->path, 0600)) {
        bool shared =
            old->st_nlink > 1 || getxattr(draft->path, "system.posix_acl_access", NULL, 0) > 0;
        bool disowned = fchown(draft->fd, old->st_uid, old->st_gid);

        draft->copies = !private && (shared || disowned);
        return draft->copies || !fchmod(draft->fd, old->st_mode & 0777);
    }
    if (private || (errno != EACCES && errno != EROFS))
        return false;
    draft->copies = true; /* the file may be written, though its folder may not */
    snprintf(scratch, sizeof scratch, "%s/", scratch_folder());
    return open_beside(draft, scratch, 0600);
}

bool draft_open(struct draft *draft, const char *path, mode_t mode, struct error *err)
{
    struct stat old;
    bool exists = !stat(path, &old), private = !(mode & 0077), ok;

    *draft = (struct draft){ .fd = -1 };
    if (path_is_s3(path)) /* it would become a folder named s3: */
        return error_failed(err, "cannot write %s: only save, \\> and W\\> write to S3", path);
    if (!exists && errno != ENOENT)
        return error_errno(err, "cannot write %s", path);

    /* /dev/stdout may lead to a file that the shell has open, and that must stay where it is. */
    bool descriptor = str_in_list(str_of(path), "/dev/stdout /dev/stderr") ||
                      str_starts_with(str_of(path), STR("/dev/fd/"));

    draft->direct = exists && (descriptor || !S_ISREG(old.st_mode));
    draft->path = draft->direct ? strdup(path) : follow_links(path);
    if (draft->path && draft->direct)
        draft->fd = open(path, O_WRONLY | O_CLOEXEC | (descriptor ? O_APPEND : 0));
    if (!draft->path)
        ok = false;
    else if (draft->direct)
        ok = draft->fd >= 0;
    else if (exists)
        ok = open_replacement(draft, &old, private);
    else
        ok = make_parents(draft->path, private ? 0700 : 0777) &&
             open_beside(draft, draft->path, mode);
    return ok || error_errno(err, "cannot write %s", path);
}

bool draft_write(struct draft *draft, struct str bytes, struct error *err)
{
    return fd_write(draft->fd, bytes) || error_errno(err, "cannot write %s", draft->path);
}

/* Committing */

/*
 * NFS and quotas may report a failed write only to close or to a sync. Closing a duplicate gets
 * that report, and leaves the file open. EINVAL means that the file system has no sync.
 */
static bool flush(int fd, bool sync)
{
    if (sync && !fd_sync_data(fd) && errno != EINVAL)
        return false;

    int duplicate = fcntl(fd, F_DUPFD_CLOEXEC, 0);

    return duplicate >= 0 && !close(duplicate);
}

static bool sync_folder(const char *path)
{
    char *folder = path_beside(path, ".");
    int fd = folder ? open(folder, O_RDONLY | O_CLOEXEC) : -1;
    bool ok = fd >= 0 && (!fsync(fd) || errno == EINVAL);

    fd_close(&fd);
    free(folder);
    return ok;
}

bool file_may_replace(const char *path, int replacement, struct error *err)
{
    const struct binary_format *old, *new;
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    if (fd < 0 && (errno == ENOENT || errno == EACCES)) /* it has gone, or is only for writing */
        return true;

    bool read = fd >= 0 && binary_format_read(fd, &old) && binary_format_read(replacement, &new);

    fd_close(&fd);
    if (!read)
        return error_errno(err, "cannot write %s", path);
    if (!old || old == new || (old->kind != BINARY_DATABASE && old->kind != BINARY_WORKBOOK))
        return true;
    (void)error_failed(err, "%s is %s, which this would destroy", path, old->name);
    return error_hint(err, "choose another name, or remove it first");
}

static bool link_as(const struct draft *draft, const char *path)
{
    return !linkat(AT_FDCWD, fd_path(draft->fd).text, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
}

static bool give_name(struct draft *draft)
{
    draft->named = draft->named || link_as(draft, draft->aside);
    return draft->named;
}

static bool rename_into_place(struct draft *draft)
{
    if (!draft->named && link_as(draft, draft->path))
        return true;
    if ((!draft->named && errno != EEXIST) || !give_name(draft) ||
        rename(draft->aside, draft->path))
        return false;
    draft->named = false;
    return true;
}

/* This heeds no cancellation, which would leave the file half old and half new. */
static bool copy_content(int from, int to)
{
    char block[COPY_BYTES];

    for (uint64_t done = 0;;) {
        ssize_t len = fd_read_at(from, block, sizeof block, done);

        if (len <= 0)
            return !len && !ftruncate(to, (off_t)done) && flush(to, true);
        if (!fd_write_at(to, (struct str){ block, (size_t)len }, done))
            return false;
        done += (uint64_t)len;
    }
}

static bool reserve_room(const struct draft *draft, int target)
{
    struct stat info;

    return !fstat(draft->fd, &info) &&
           (!info.st_size || fd_reserve(target, (uint64_t)info.st_size) || errno == EOPNOTSUPP);
}

static bool copy_into_place(struct draft *draft, struct error *err)
{
    int target = give_name(draft) ? open(draft->path, O_WRONLY | O_CLOEXEC) : -1;

    if (target < 0 || !reserve_room(draft, target)) {
        fd_close(&target);
        return error_errno(err, "cannot write %s", draft->path);
    }

    bool ok = copy_content(draft->fd, target);

    fd_close(&draft->fd);
    draft->fd = target;
    if (ok)
        return true;
    draft->named = false; /* so that it is not removed */
    (void)error_errno(err, "cannot write %s, which is now damaged", draft->path);
    return error_hint(err, "its new content is complete in %s", draft->aside);
}

bool draft_commit(struct draft *draft, bool sync, struct error *err)
{
    if (draft->replaces && !file_may_replace(draft->path, draft->fd, err))
        return false;
    if (!flush(draft->fd, !draft->direct && (sync || draft->replaces)))
        return error_errno(err, "cannot write %s", draft->path);
    if (draft->direct)
        return true;
    if (draft->copies)
        return copy_into_place(draft, err);
    if (rename_into_place(draft))
        return !sync || sync_folder(draft->path) ||
               error_errno(err, "cannot write %s", draft->path);
    if (errno == EBUSY) /* it is a mount point */
        return copy_into_place(draft, err);
    return error_errno(err, "cannot write %s", draft->path);
}

void draft_release(struct draft *draft)
{
    if (draft->path)
        fd_close(&draft->fd);
    if (draft->named)
        unlink(draft->aside);
    free(draft->aside);
    free(draft->path);
    *draft = (struct draft){ 0 };
}

bool file_replace(const char *path, struct str bytes, struct error *err)
{
    struct draft draft = { 0 };
    bool ok = draft_open(&draft, path, 0666, err) && draft_write(&draft, bytes, err) &&
              draft_commit(&draft, true, err);

    draft_release(&draft);
    return ok;
}
