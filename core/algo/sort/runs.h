/* Writes one worker's sorted runs of records to a scratch file of its own. */
#pragma once

#include "algo/sort/radix.h"
#include "algo/spill/spill.h"
#include "base/buf.h"

/* A zeroed writer has no runs. */
struct run_writer {
    struct spill spill;
    struct buf runs; /* of struct extent: those that have ended */
    uint64_t start;  /* of the open one */
    struct buf out;  /* records that are yet to be written */
};

/* Append the records to a buffer. NULL entries, from a failed sort, give a memory error. */
bool records_gather(struct buf *out, const struct entry *entries, size_t count, struct error *err);

/* Add sorted records, as records_gather takes them, to the open run. */
bool runs_append(struct run_writer *writer, const struct entry *entries, size_t count,
                 struct error *err);

bool runs_end(struct run_writer *writer, struct error *err);
void run_writer_release(struct run_writer *writer);

static inline bool run_writer_is_used(const struct run_writer *writer)
{
    return writer->spill.size || writer->out.len;
}
