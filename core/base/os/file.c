#include "base/os/file.h"

#include "base/os/platform.h"
#include "base/os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

bool fd_write(int fd, struct str bytes)
{
    while (bytes.len) {
        ssize_t written = write(fd, bytes.bytes, bytes.len);

        if (written >= 0)
            bytes = str_after(bytes, (size_t)written);
        else if (errno == EAGAIN)
            poll(&(struct pollfd){ fd, POLLOUT }, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool fd_write_at(int fd, struct str bytes, uint64_t offset)
{
    for (size_t done = 0; done < bytes.len;) {
        ssize_t written = pwrite(fd, bytes.bytes + done, bytes.len - done, (off_t)(offset + done));

        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

ssize_t fd_read_at(int fd, void *into, size_t len, uint64_t offset)
{
    size_t done = 0;

    while (done < len) {
        ssize_t got = pread(fd, (char *)into + done, len - done, (off_t)(offset + done));

        if (!got)
            break;
        if (got > 0)
            done += (size_t)got;
        else if (errno != EINTR)
            return -1;
    }
    return (ssize_t)done;
}

bool file_read(const char *path, struct buf *into)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = -1;

    while (fd >= 0) {
        char *room = buf_reserve(into, 4096);

        errno = ENOMEM;
        got = room ? read(fd, room, into->capacity - into->len - 1) : -1;
        if (got > 0)
            into->len += (size_t)got;
        else if (!got || errno != EINTR)
            fd_close(&fd);
    }
    return !got;
}

bool make_parents(const char *path, mode_t mode)
{
    char folder[PATH_MAX];

    if (snprintf(folder, sizeof folder, "%s", path) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    for (char *slash = folder; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(folder, mode) && errno != EEXIST)
            return false;
        *slash = '/';
    }
    return true;
}

void fd_close(int *fd)
{
    int cause = errno;

    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = cause;
}

const char *scratch_folder(void)
{
    const char *folder = getenv("TMPDIR");

    return folder && *folder ? folder : "/tmp";
}

int scratch_open(struct error *err)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/weir-XXXXXX", scratch_folder());

    int fd = open_nameless(scratch_folder(), 0600);

    if (fd < 0 && errno == EOPNOTSUPP) {
        fd = mkostemp(path, O_CLOEXEC);
        if (fd >= 0)
            unlink(path);
    }
    if (fd < 0) {
        (void)error_errno(err, "cannot make a scratch file in %s", scratch_folder());
        error_set_hint(err, "set TMPDIR to a folder with free space");
    }
    return fd;
}

bool scratch_write(int fd, struct str bytes, struct error *err)
{
    return fd_write(fd, bytes) || error_errno(err, "cannot write in %s", scratch_folder());
}

char *scratch_make_folder(struct arena *arena, const char *purpose, struct error *err)
{
    char *path = (char *)arena_printf(arena, "%s/weir-%s-XXXXXX", scratch_folder(), purpose).bytes;

    if (!path)
        error_memory(err);
    else if (!(path = mkdtemp(path)))
        (void)error_errno(err, "cannot make a folder in %s", scratch_folder());
    return path;
}

char *path_beside(const char *path, const char *name)
{
    const char *slash = strrchr(path, '/');
    char *sibling;

    if (asprintf(&sibling, "%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, name) < 0)
        return NULL;
    return sibling;
}

char *path_aside(const char *path)
{
    unsigned long long random;
    struct error ignored;
    char name[32];

    if (!random_fill(&random, sizeof random, &ignored))
        return NULL;
    snprintf(name, sizeof name, ".weir-%016llx", random);
    return path_beside(path, name);
}

static int remove_entry(const char *path, UNUSED const struct stat *info, UNUSED int type,
                        UNUSED struct FTW *place)
{
    return remove(path);
}

bool remove_folder(const char *path)
{
    return !nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

void context_wrote(struct context *context, const char *path)
{
    if (context->listener.wrote_file)
        context->listener.wrote_file(context->listener.self, path);
}
