#include "format/extractor.h"

#include "base/os/library.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#include <stdlib.h>

/* clang-format off */
#define FUNCTIONS(X) \
    X(archive_read_new) X(archive_read_free) X(archive_read_open2) X(archive_read_next_header) \
    X(archive_read_data) X(archive_read_set_seek_callback) X(archive_read_header_position) \
    X(archive_read_support_format_zip_seekable) X(archive_read_support_format_tar) \
    X(archive_read_support_format_7zip) X(archive_read_support_format_rar) \
    X(archive_read_support_format_rar5) X(archive_read_support_format_ar) \
    X(archive_read_support_filter_compress) X(archive_read_support_filter_lzma) \
    X(archive_read_support_filter_lzip) X(archive_error_string) X(archive_format) \
    X(archive_filter_count) X(archive_filter_bytes) X(archive_entry_pathname) \
    X(archive_entry_hardlink) X(archive_entry_symlink) X(archive_entry_filetype) \
    X(archive_entry_size) X(archive_entry_is_encrypted)
/* clang-format on */

enum { LEAST_BLOCK = 16 << 10, MOST_BLOCK = 1 << 20, TAR_BLOCK = 512, EMPTY_ZIP = 22 };

struct extractor {
    struct {
        FUNCTIONS(LIBRARY_POINTER)
    } lib;
    struct archive *archive;
    struct archive_entry *entry;
    locale_t utf8; /* libarchive spells names in the thread's locale */

    struct context *context;
    const char *name;
    struct byte_source *source;
    struct input *stream;
    uint64_t offset;
    struct buf block;
    size_t block_size;  /* grows while reads are consecutive, and shrinks on a seek */
    bool is_empty;      /* a zip with no entries, which libarchive does not know for one */
    struct error cause; /* of a failure in reading the archive's bytes */
};

/* The archive's bytes */

static bool fill_block(struct extractor *ex)
{
    ex->block.len = 0;
    if (ex->stream)
        return input_read_up_to(ex->stream, &ex->block, ex->block_size, &ex->cause);

    size_t len = min_size(ex->block_size, ex->source->size - ex->offset);

    if (!buf_reserve(&ex->block, len))
        return error_memory(&ex->cause);
    ex->block.len = len;
    ex->offset += len;
    return context_check(ex->context, &ex->cause) &&
           (!len ||
            ex->source->read(ex->source, ex->offset - len, len, ex->block.bytes, &ex->cause));
}

static la_ssize_t on_read(UNUSED struct archive *archive, void *self, const void **bytes)
{
    struct extractor *ex = self;

    if (!fill_block(ex))
        return ARCHIVE_FATAL;
    ex->block_size = min_size(2 * ex->block_size, MOST_BLOCK);
    *bytes = ex->block.bytes;
    return (la_ssize_t)ex->block.len;
}

static la_int64_t on_seek(UNUSED struct archive *archive, void *self, la_int64_t offset, int whence)
{
    struct extractor *ex = self;
    uint64_t base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? ex->offset : ex->source->size;

    if (base + (uint64_t)offset > ex->source->size)
        return ARCHIVE_FATAL;
    ex->offset = base + (uint64_t)offset;
    ex->block_size = LEAST_BLOCK;
    return (la_int64_t)ex->offset;
}

static la_int64_t on_skip(struct archive *archive, void *self, la_int64_t wanted)
{
    struct extractor *ex = self;
    la_int64_t len = (la_int64_t)min_size((size_t)wanted, ex->source->size - ex->offset);

    on_seek(archive, self, len, SEEK_CUR);
    return len;
}

/* Entries */

static bool fail(const struct extractor *ex, struct error *err)
{
    const char *reason = ex->lib.archive_error_string(ex->archive);

    if (ex->cause.kind) {
        *err = ex->cause;
        return false;
    }
    if (!ex->lib.archive_format(ex->archive))
        return error_failed(err, "%s is cut off, or is not an archive", ex->name);
    return error_failed(err, "%s is damaged or cut off: %.*s", ex->name,
                        STR_ARG(str_trim(str_of(reason ? reason : "it ends too soon"))));
}

/* A zip is read by its directory, which lies at its end, so one that is cut off is refused. */
static bool start(struct extractor *ex, struct error *err)
{
    ex->archive = ex->lib.archive_read_new();
    ex->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", 0);
    if (!ex->archive)
        return error_memory(err);

    int (*const supports[])(struct archive *) = {
        ex->lib.archive_read_support_format_zip_seekable, ex->lib.archive_read_support_format_tar,
        ex->lib.archive_read_support_format_7zip,         ex->lib.archive_read_support_format_rar,
        ex->lib.archive_read_support_format_rar5,         ex->lib.archive_read_support_format_ar,
        ex->lib.archive_read_support_filter_compress,     ex->lib.archive_read_support_filter_lzma,
        ex->lib.archive_read_support_filter_lzip,
    };

    for (size_t i = 0; i < COUNT_OF(supports); i++)
        if (supports[i](ex->archive) == ARCHIVE_FATAL)
            return error_memory(err);
    if (ex->source)
        ex->lib.archive_read_set_seek_callback(ex->archive, on_seek);
    if (!ex->lib.archive_read_open2(ex->archive, ex, NULL, on_read, ex->source ? on_skip : NULL,
                                    NULL))
        return true;
    ex->is_empty = ex->source && ex->source->size == EMPTY_ZIP && !ex->cause.kind &&
                   ex->block.bytes && !memcmp(ex->block.bytes, "PK\5\6", 4);
    return ex->is_empty || fail(ex, err);
}

struct extractor *extractor_open(struct context *context, struct byte_source *source,
                                 struct input *stream, struct error *err)
{
    static const char *const names[] = { FUNCTIONS(LIBRARY_NAME) NULL };
    static const struct library libarchive = { "libarchive.so.13", "libarchive13", names };
    struct extractor *ex = malloc(sizeof *ex);

    if (!ex) {
        error_memory(err);
        return NULL;
    }
    *ex = (struct extractor){ .context = context,
                              .name = source ? source->name : stream->name,
                              .source = source,
                              .stream = stream,
                              .block_size = LEAST_BLOCK };
    if (library_load(&libarchive, &ex->lib, err) && start(ex, err))
        return ex;
    extractor_close(ex);
    return NULL;
}

static int format_of(const struct extractor *ex)
{
    return ex->lib.archive_format(ex->archive) & ARCHIVE_FORMAT_BASE_MASK;
}

/* libarchive accepts a tar that stops between two entries, and reads no checksum past its end. */
static bool check_end(struct extractor *ex, struct error *err)
{
    la_int64_t closing = ex->lib.archive_filter_bytes(ex->archive, 0) -
                         ex->lib.archive_read_header_position(ex->archive);

    if (format_of(ex) == ARCHIVE_FORMAT_TAR && closing < TAR_BLOCK)
        return error_failed(err, "%s is cut off: it lacks the block that ends a tar archive",
                            ex->name);
    while (ex->stream && ex->block.len)
        if (!fill_block(ex))
            return fail(ex, err);
    return true;
}

static struct entry_header header_of(const struct extractor *ex)
{
    mode_t type = ex->lib.archive_entry_filetype(ex->entry);
    const char *hard = ex->lib.archive_entry_hardlink(ex->entry);

    return (struct entry_header){
        ex->lib.archive_entry_pathname(ex->entry),
        hard ? hard : ex->lib.archive_entry_symlink(ex->entry),
        hard                        ? ENTRY_HARD_LINK
        : type == AE_IFLNK          ? ENTRY_SYMBOLIC_LINK
        : type == AE_IFDIR          ? ENTRY_FOLDER
        : type == AE_IFREG || !type ? ENTRY_FILE
                                    : ENTRY_SPECIAL,
        (uint64_t)ex->lib.archive_entry_size(ex->entry),
    };
}

bool extractor_next(struct extractor *ex, struct entry_header *header, struct error *err)
{
    *header = (struct entry_header){ 0 };
    if (ex->is_empty)
        return true;

    locale_t before = uselocale(ex->utf8);
    int status = ex->lib.archive_read_next_header(ex->archive, &ex->entry);

    if (status == ARCHIVE_OK || status == ARCHIVE_WARN)
        *header = header_of(ex);
    uselocale(before);
    if (status == ARCHIVE_EOF && !ex->cause.kind)
        return check_end(ex, err);
    return header->name || fail(ex, err);
}

bool extractor_read(struct extractor *ex, char *into, size_t room, size_t *got, struct error *err)
{
    if (ex->lib.archive_entry_is_encrypted(ex->entry))
        return error_failed(err, "%s is encrypted", ex->name) ||
               error_hint(err, "unpack it with its password, and open the files");

    la_ssize_t len = ex->lib.archive_read_data(ex->archive, into, room);

    *got = len < 0 ? 0 : (size_t)len;
    return len >= 0 ? context_check(ex->context, err) : fail(ex, err);
}

bool extractor_skips_cheaply(const struct extractor *ex)
{
    return ex->source && ex->lib.archive_filter_count(ex->archive) == 1 &&
           (format_of(ex) == ARCHIVE_FORMAT_ZIP || format_of(ex) == ARCHIVE_FORMAT_TAR);
}

void extractor_close(struct extractor *ex)
{
    if (!ex)
        return;
    if (ex->archive)
        ex->lib.archive_read_free(ex->archive);
    if (ex->utf8)
        freelocale(ex->utf8);
    buf_release(&ex->block);
    free(ex);
}
