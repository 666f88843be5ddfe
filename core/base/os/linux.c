/* The platform's functions on Linux, with glibc. */
#include "base/os/platform.h"

#include "base/number.h"
#include "base/os/file.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <malloc.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

struct fd_path fd_path(int fd)
{
    struct fd_path path;

    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}

struct fd_path fd_path_for_children(int fd)
{
    struct fd_path path;

    snprintf(path.text, sizeof path.text, "/proc/%d/fd/%d", (int)getpid(), fd);
    return path;
}

int open_nameless(const char *folder, mode_t mode)
{
    return open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
}

bool rename_exclusively(const char *from, const char *to)
{
    return !renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);
}

bool fd_reserve(int fd, uint64_t bytes)
{
    return !fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)bytes);
}

bool fd_sync_data(int fd)
{
    return !fdatasync(fd);
}

void fd_start_writeback(int fd, uint64_t offset, uint64_t len)
{
    sync_file_range(fd, (off_t)offset, (off_t)len, SYNC_FILE_RANGE_WRITE);
}

bool fd_lock_byte(int fd, uint64_t offset, short type)
{
    struct flock range = { .l_type = type, .l_start = (off_t)offset, .l_len = 1 };

    return !fcntl(fd, F_OFD_SETLK, &range);
}

bool fd_byte_may_be_locked(int fd, uint64_t offset)
{
    struct flock range = { .l_type = F_WRLCK, .l_start = (off_t)offset, .l_len = 1 };

    return fcntl(fd, F_OFD_GETLK, &range) || range.l_type != F_UNLCK;
}

struct timespec stat_modified(const struct stat *info)
{
    return info->st_mtim;
}

struct timespec stat_changed(const struct stat *info)
{
    return info->st_ctim;
}

bool file_clock_read(struct timespec *now)
{
    return !clock_gettime(CLOCK_REALTIME_COARSE, now);
}

bool file_system_at(const char *path, struct file_system *system)
{
    struct statfs info;

    if (statfs(path, &info))
        return false;
    *system = (struct file_system){
        .type = (uintmax_t)info.f_type,
        .id = XXH3_64bits(&info.f_fsid, sizeof info.f_fsid),
        .is_virtual = info.f_type == PROC_SUPER_MAGIC || info.f_type == SYSFS_MAGIC,
    };
    return true;
}

bool pipe_open(int ends[2])
{
    return !pipe2(ends, O_CLOEXEC);
}

bool socket_pair_open(int ends[2])
{
    return !socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
}

void pipe_widen(int fd, int bytes)
{
    fcntl(fd, F_SETPIPE_SZ, bytes);
}

int process_exit_handle(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

bool program_path(char *path, size_t room)
{
    ssize_t len = readlink("/proc/self/exe", path, room - 1);

    if (len < 0)
        return false;
    path[len] = '\0';
    return true;
}

const char *signal_description(int number)
{
    return sigdescr_np(number);
}

const char *errno_description(int number, char *room, size_t len)
{
    return strerror_r(number, room, len);
}

bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t deadline)
{
    struct timespec end = { (time_t)(deadline / 1000000000), (long)(deadline % 1000000000) };

    return !pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &end);
}

size_t processors_allowed(void)
{
    cpu_set_t allowed;

    return sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : (size_t)CPU_COUNT(&allowed);
}

static size_t group_limit(struct str group)
{
    char path[PATH_MAX];
    struct buf text = { 0 };
    struct number limit = { NUMBER_NONE };

    snprintf(path, sizeof path, "/sys/fs/cgroup%.*s/memory.max", STR_ARG(group));
    if (file_read(path, &text))
        limit = number_read(str_trim(buf_str(&text)));
    buf_release(&text);
    return limit.kind == NUMBER_INT ? (size_t)limit.integer : SIZE_MAX;
}

size_t memory_allowed(void)
{
    size_t limit = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    struct buf groups = { 0 };
    const char *text = file_read("/proc/self/cgroup", &groups) ? buf_text(&groups) : NULL;
    const char *path = text ? strstr(text, "0::/") : NULL;

    if (path) {
        path += strlen("0::");

        /* A limit on any group above this one binds it too. */
        struct str group = str_between(path, strchrnul(path, '\n'));

        for (size_t len = 0; len <= group.len; len++)
            if (len == group.len || path[len] == '/')
                limit = min_size(limit, group_limit((struct str){ path, len }));
    }
    buf_release(&groups);
    return limit;
}

void *pages_grow(void *pages, size_t had, size_t bytes)
{
    return mremap(pages, had, bytes, MREMAP_MAYMOVE);
}

void pages_prefer_huge(void *pages, size_t bytes)
{
    (void)madvise(pages, bytes, MADV_HUGEPAGE);
}

void pages_populate(void *pages, size_t bytes)
{
    (void)madvise(pages, bytes, MADV_POPULATE_WRITE);
}

void heap_trim(void)
{
    malloc_trim(0);
}
