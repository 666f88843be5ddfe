#include "base/os/byte_source.h"

#include "base/os/file.h"
#include "base/remote/extents.h"

static bool read_object(struct byte_source *source, uint64_t offset, size_t len, char *into,
                        struct error *err)
{
    return object_read(((struct file_source *)source)->input.object, offset, len, into, err);
}

static bool read_file(struct byte_source *source, uint64_t offset, size_t len, char *into,
                      struct error *err)
{
    const struct file_source *file = (struct file_source *)source;
    ssize_t got = fd_read_at(file->input.fd, into, len, file->start + offset);

    if (got < 0)
        return error_errno(err, "cannot read %s", source->name);
    return (size_t)got == len || error_failed(err, "%s shrank while it was read", source->name);
}

bool file_source_open(struct file_source *file, struct context *context, const char *name, int fd,
                      struct error *err)
{
    bool ok = fd < 0 ? input_open(&file->input, context, name, err)
                     : input_adopt(&file->input, context, fd, name, true, err);

    file->start = 0;
    file->source = (struct byte_source){ file->input.object ? read_object : read_file, name,
                                         file->input.size };
    return ok;
}

void file_source_close(struct file_source *file)
{
    input_close(&file->input);
}
