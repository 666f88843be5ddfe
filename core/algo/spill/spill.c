#include "algo/spill/spill.h"

#include "base/os/file.h"

bool spill_append(struct spill *spill, struct str bytes, struct error *err)
{
    if (!spill->opened) {
        spill->fd = scratch_open(err);
        if (spill->fd < 0)
            return false;
        spill->opened = true;
    }
    if (!fd_write_at(spill->fd, bytes, spill->size)) {
        (void)error_errno(err, "cannot spill rows to %s", scratch_folder());
        return error_hint(err, "set TMPDIR to a folder with more room, or raise --memory");
    }
    spill->size += bytes.len;
    return true;
}

void spill_close(struct spill *spill)
{
    if (spill->opened)
        fd_close(&spill->fd);
    *spill = (struct spill){ 0 };
}

bool extent_read(struct extent extent, char *into, struct error *err)
{
    ssize_t got = fd_read_at(extent.spill->fd, into, extent.len, extent.start);

    if (got < 0)
        return error_errno(err, "cannot read the rows spilled to %s", scratch_folder());
    if ((uint64_t)got < extent.len)
        return error_failed(err, "the rows spilled to %s were cut short", scratch_folder());
    return true;
}
