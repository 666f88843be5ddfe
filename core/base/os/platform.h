/*
 * All that core asks of the system beyond POSIX, so that a port replaces only linux.c. A function
 * that fails gives false, -1 or NULL, and leaves the cause in errno.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* Files */

/* A path that opens the file behind a descriptor, even one that has no name. */
struct fd_path {
    char text[48];
};

struct fd_path fd_path(int fd);
struct fd_path fd_path_for_children(int fd); /* which need not inherit the descriptor */

/* Make a file with no name in a folder. The cause is EOPNOTSUPP where its file system cannot. */
int open_nameless(const char *folder, mode_t mode);

/* Rename a file or a folder, but fail with EEXIST where the new name is taken. */
bool rename_exclusively(const char *from, const char *to);

/* Allocate a file's first bytes on the disk, without changing its size. */
bool fd_reserve(int fd, uint64_t bytes);

/* Wait until a file's content is on the disk. */
bool fd_sync_data(int fd);

/* Start writing part of a file to the disk. It is only a hint: a later sync reports any failure. */
void fd_start_writeback(int fd, uint64_t offset, uint64_t len);

/*
 * Set F_RDLCK, F_WRLCK or F_UNLCK on one byte, without waiting. The lock belongs to the open file,
 * and so ends with the process, however that ends.
 */
bool fd_lock_byte(int fd, uint64_t offset, short type);
bool fd_byte_may_be_locked(int fd, uint64_t offset); /* through another open file */

struct timespec stat_modified(const struct stat *info);
struct timespec stat_changed(const struct stat *info);

/* Read the clock that file times are taken from, which moves in ticks. */
bool file_clock_read(struct timespec *now);

struct file_system {
    uintmax_t type;
    uint64_t id;     /* unlike a device number, it outlasts a remount on most file systems */
    bool is_virtual; /* as /proc is, whose files change while their times and sizes do not */
};

bool file_system_at(const char *path, struct file_system *system);

/* Pipes and processes. No child inherits the descriptors that these make. */

bool pipe_open(int ends[2]);
bool socket_pair_open(int ends[2]);

/* Ask for a larger buffer in a pipe. The system may refuse, which costs only speed. */
void pipe_widen(int fd, int bytes);

/* A descriptor that is readable once a process has ended. */
int process_exit_handle(pid_t pid);

/* Write the absolute path of the running program. */
bool program_path(char *path, size_t room);

const char *signal_description(int number);
const char *errno_description(int number, char *room, size_t len); /* which may not use the room */

/* Threads and memory */

/* Wait on a condition, until a deadline by clock_now(). Gives false once that has passed. */
bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t deadline);

/* How many processors this process may be scheduled on. */
size_t processors_allowed(void);

/* The bytes of memory that the machine has, or that a control group allows if those are fewer. */
size_t memory_allowed(void);

/* Grow an anonymous mapping, which may move, without copying it. Gives MAP_FAILED as mmap does. */
void *pages_grow(void *pages, size_t had, size_t bytes);
void pages_prefer_huge(void *pages, size_t bytes);
/* Fault in at once some pages that will all be written. It is only a hint. */
void pages_populate(void *pages, size_t bytes);

/* Give the memory that has been freed back to the system. */
void heap_trim(void);
