#include "algo/sort/runs.h"

enum { WRITE_BYTES = 256 << 10 };

bool records_gather(struct buf *out, const struct entry *entries, size_t count, struct error *err)
{
    for (size_t i = 0; entries && i < count; i++) {
        size_t size = record_size(entries[i].record);
        char *room = buf_reserve(out, size);

        if (!room)
            break;
        copy_padded(room, (const char *)entries[i].record, size);
        out->len += size;
    }
    return (entries && !out->failed) || error_memory(err);
}

static bool flush(struct run_writer *writer, struct error *err)
{
    struct str bytes = buf_str(&writer->out);

    writer->out.len = 0;
    return !bytes.len || spill_append(&writer->spill, bytes, err);
}

bool runs_append(struct run_writer *writer, const struct entry *entries, size_t count,
                 struct error *err)
{
    return records_gather(&writer->out, entries, count, err) &&
           (writer->out.len < WRITE_BYTES || flush(writer, err));
}

bool runs_end(struct run_writer *writer, struct error *err)
{
    if (!flush(writer, err))
        return false;

    struct extent run = spill_since(&writer->spill, writer->start);

    writer->start += run.len;
    if (run.len)
        buf_add(&writer->runs, &run, sizeof run);
    return !writer->runs.failed || error_memory(err);
}

void run_writer_release(struct run_writer *writer)
{
    spill_close(&writer->spill);
    buf_release(&writer->runs);
    buf_release(&writer->out);
}
