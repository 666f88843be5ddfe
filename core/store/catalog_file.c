#include "store/catalog_file.h"

#include "base/os/file.h"
#include "base/os/platform.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { FEWEST_NAMES_FOR_JOURNAL = 16 }; /* a smaller catalog is as quick to write whole */

struct file_path {
    char text[PATH_MAX + 1]; /* so that a path that was cut short is too long to open */
};

static struct file_path snapshot_path(const char *session)
{
    struct file_path path;

    snprintf(path.text, sizeof path.text, "%s/store/catalog.json", session);
    return path;
}

static struct file_path journal_path(const struct catalog_file *file, const char *session)
{
    struct file_path path;

    snprintf(path.text, sizeof path.text, "%s/store/%016" PRIx64 JOURNAL_SUFFIX, session,
             file->catalog.journal);
    return path;
}

void catalog_file_invalidate(struct catalog_file *file)
{
    if (file->valid)
        fd_close(&file->snapshot);
    buf_release(&file->last);
    *file = (struct catalog_file){ file->catalog, file->reads };
}

void catalog_file_release(struct catalog_file *file)
{
    catalog_file_invalidate(file);
    catalog_release(&file->catalog);
}

/* Unlike stat, open makes NFS ask its server. Gives -1 with the cause in errno. */
static int open_to_read(const char *path, struct stat *info)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd >= 0 && fstat(fd, info))
        fd_close(&fd);
    return fd;
}

static bool read_from(int fd, const struct stat *info, uint64_t offset, struct buf *into)
{
    size_t len = (size_t)info->st_size - min_size((size_t)info->st_size, offset);
    char *room = buf_reserve(into, len);

    errno = ENOMEM;

    ssize_t got = room ? fd_read_at(fd, room, len, offset) : -1;

    into->len += got > 0 ? (size_t)got : 0;
    return got >= 0;
}

static bool open_snapshot(struct catalog_file *file, const char *path, struct stat *info)
{
    file->snapshot = open_to_read(path, info);
    file->valid = file->snapshot >= 0;
    if (file->valid)
        file->stamp = stamp_of(info);
    return file->valid;
}

static bool is_current(const struct catalog_file *file, const char *path)
{
    struct stat info;
    int fd = file->valid ? open_to_read(path, &info) : -1;
    bool same = fd >= 0 && stamp_matches(file->stamp.text, &info);

    fd_close(&fd);
    return same;
}

/* Where there is none, the file stays invalid, and its catalog empty. */
static bool read_snapshot(struct catalog_file *file, struct catalog_origin origin,
                          struct error *err)
{
    struct buf text = { 0 };
    struct stat info;

    catalog_file_release(file);
    file->reads++;
    if (!open_snapshot(file, origin.path, &info))
        return errno == ENOENT || errno == ENOTDIR ||
               error_errno(err, "cannot read %s", origin.path);

    bool ok = read_from(file->snapshot, &info, 0, &text)
                  ? catalog_parse(&file->catalog, buf_str(&text), origin, err)
                  : error_errno(err, "cannot read %s", origin.path);
    const char *was = file->catalog.session;

    file->moved = origin.session && (!was || strcmp(was, origin.session));
    buf_release(&text);
    return ok;
}

static bool pass_line(struct catalog_file *file, struct str line)
{
    file->end += line.len;
    file->lines++;
    file->last.len = 0;
    buf_add_str(&file->last, line);
    return !file->last.failed;
}

/* A crash may tear the last line: it then lacks its end, or has zeros for blocks never written. */
static bool apply_lines(struct catalog_file *file, struct str text, struct catalog_origin origin,
                        struct error *err)
{
    for (const char *end; (end = memchr(text.bytes, '\n', text.len));) {
        struct str line = str_between(text.bytes, end + 1);

        text = str_after(text, line.len);
        if (!text.len && memchr(line.bytes, 0, line.len))
            break;
        file->reads++;
        if (!catalog_parse_change(&file->catalog, line, origin, err))
            return false;
        if (!pass_line(file, line))
            return error_memory(err);
    }
    return true;
}

/* The last known line is read again, as its writer truncates it away if it cannot be synced. */
static bool read_journal(struct catalog_file *file, struct catalog_origin origin, struct error *err)
{
    struct buf text = { 0 };
    struct stat info;
    int fd = open_to_read(origin.path, &info);
    bool ok = fd < 0 ? errno == ENOENT : read_from(fd, &info, file->end - file->last.len, &text);

    if (!ok)
        (void)error_errno(err, "cannot read %s", origin.path);
    else if (str_starts_with(buf_str(&text), buf_str(&file->last)))
        ok = apply_lines(file, str_after(buf_str(&text), file->last.len), origin, err);
    else
        catalog_file_invalidate(file);
    fd_close(&fd);
    buf_release(&text);
    return ok;
}

bool catalog_file_read(struct catalog_file *file, const char *session, bool chosen,
                       struct error *err)
{
    struct file_path path = snapshot_path(session);
    char buffer[PATH_MAX];
    const char *real = chosen ? realpath(session, buffer) : NULL;

    /* A journal counts only if its snapshot is still in place once it has been read. */
    for (bool current = file->valid;; current = false) {
        if (!current && !read_snapshot(file, (struct catalog_origin){ path.text, real }, err))
            break;
        if (!file->valid)
            return true;

        struct file_path journal = journal_path(file, session);

        if (!read_journal(file, (struct catalog_origin){ journal.text, real }, err))
            break;
        if (is_current(file, path.text))
            return true;
    }
    catalog_file_release(file);
    return false;
}

bool catalog_file_may_append(const struct catalog_file *file)
{
    size_t names = file->catalog.names.count;

    return file->valid && file->catalog.journal && !file->moved &&
           names >= FEWEST_NAMES_FOR_JOURNAL && file->lines < names / 2;
}

static bool write_whole(const char *path, struct str text, struct error *err)
{
    struct draft draft = { 0 };
    bool ok = draft_open(&draft, path, 0600, err) && draft_write(&draft, text, err) &&
              draft_commit(&draft, true, err);

    draft_release(&draft);
    return ok;
}

/* Whatever lies past `end` is a torn line. */
static bool write_line(const char *path, uint64_t end, struct str line, struct error *err)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    bool ok =
        fd >= 0 && !ftruncate(fd, (off_t)end) && fd_write_at(fd, line, end) && fd_sync_data(fd);

    if (!ok) {
        (void)error_errno(err, "cannot write %s", path);
        if (fd >= 0 && ftruncate(fd, (off_t)end))
            error_set_hint(err, "the change may have been stored anyway");
    }
    fd_close(&fd);
    return ok;
}

bool catalog_file_append(struct catalog_file *file, const char *session, const char *name,
                         struct error *err)
{
    struct file_path path = journal_path(file, session);
    struct buf line = { 0 };
    bool ok;

    catalog_print_change(&file->catalog, name, &line);
    if (line.failed)
        ok = error_memory(err);
    else if (file->end)
        ok = write_line(path.text, file->end, buf_str(&line), err);
    else
        ok = write_whole(path.text, buf_str(&line), err);
    if (!ok || !pass_line(file, buf_str(&line)))
        catalog_file_invalidate(file);
    buf_release(&line);
    return ok;
}

bool catalog_file_write(struct catalog_file *file, const char *session, bool chosen,
                        struct error *err)
{
    struct catalog *catalog = &file->catalog;
    struct file_path path = snapshot_path(session);
    uint64_t old_journal = catalog->journal;
    struct buf text = { 0 };
    struct stat info;

    catalog_file_invalidate(file);
    free(catalog->session);
    catalog->session = chosen ? realpath(session, NULL) : NULL;
    catalog->journal = catalog_new_id(err);
    catalog_print(catalog, &text);

    bool ok = catalog->journal &&
              (text.failed ? error_memory(err) : write_whole(path.text, buf_str(&text), err));

    if (ok)
        open_snapshot(file, path.text, &info); /* or else the next read starts afresh */
    else
        catalog->journal = old_journal; /* which no sweep may take */
    buf_release(&text);
    return ok;
}
