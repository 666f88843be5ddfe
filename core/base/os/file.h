/* Whole reads and writes, scratch files, and files that appear whole or not at all. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/context.h"

#include <sys/types.h>

/* These retry after signals and short counts, and leave the cause of a failure in errno. */

bool fd_write(int fd, struct str bytes);
bool fd_write_at(int fd, struct str bytes, uint64_t offset);
ssize_t fd_read_at(int fd, void *into, size_t len, uint64_t offset); /* short only at the end */
bool file_read(const char *path, struct buf *into);
bool make_parents(const char *path, mode_t mode);

bool remove_folder(const char *path); /* with all that is in it; links are not followed */

/* Another name in the folder of path, to be freed; or NULL. */
char *path_beside(const char *path, const char *name);
char *path_aside(const char *path); /* a new, hidden one */

void fd_close(int *fd); /* if it is not -1, which it then is */

const char *scratch_folder(void); /* TMPDIR or /tmp */

/* A private file with no name, which no crash can leave behind; or -1. */
int scratch_open(struct error *err);
bool scratch_write(int fd, struct str bytes, struct error *err);

/* Make a private folder there, whose name tells its purpose; or give NULL. */
char *scratch_make_folder(struct arena *arena, const char *purpose, struct error *err);

/*
 * A file written aside, which takes its place only on commit. It has no name until then where the
 * file system allows. A device or a pipe is written directly, and a link is followed. A zeroed
 * draft is safe to release.
 */
struct draft {
    int fd;
    char *path;
    char *aside;   /* its temporary name */
    bool named;    /* it has that name now */
    bool direct;   /* fd is the device or the pipe itself */
    bool replaces; /* a file was there */
    bool copies;   /* into that file, as a rename would lose something of it */
};

/*
 * Makes parent folders. A file that is replaced keeps its mode, its owner and its other names.
 * But with a private mode, as the store's files have, it is always replaced by a rename.
 */
bool draft_open(struct draft *draft, const char *path, mode_t mode, struct error *err);
bool draft_write(struct draft *draft, struct str bytes, struct error *err);

/*
 * Refuses to destroy a database or a workbook. The data is synced before it replaces a file; with
 * `sync`, a new file and the folder are too. Afterwards fd is the file that has the name.
 */
bool draft_commit(struct draft *draft, bool sync, struct error *err);
void draft_release(struct draft *draft);

/* A database or a workbook may be replaced only by another of its format, as when one is copied. */
bool file_may_replace(const char *path, int replacement, struct error *err);

/* Replace a file with some bytes, through a draft. */
bool file_replace(const char *path, struct str bytes, struct error *err);

/* Tell the listener of a file that the statement has written for the user. */
void context_wrote(struct context *context, const char *path);
