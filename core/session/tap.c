#include "session/tap.h"

#include "session/session.h"

#include <stdlib.h>

bool tap_open(struct tap *tap, uint64_t key, struct sources *lineage, struct recording recording)
{
    struct error ignored;

    recording.fd = lineage ? scratch_open(&ignored) : -1;
    if (recording.fd < 0) {
        sources_free(lineage);
        return false;
    }
    *tap = (struct tap){ { key, lineage, recording.fd }, recording };
    return true;
}

struct sources *tap_sources(struct run *run)
{
    struct sources *sources = run_sources(run);

    if (sources)
        dict_release(&sources->defs, free);
    return sources;
}

/* Files that only the run has named, as `\<` does, may belong to any stage. */
bool tap_take(struct run *run, struct tap *tap, struct cached *entry)
{
    if (!tap->recording.complete || !tap->entry.lineage || run->lineage.failed ||
        !sources_merge(tap->entry.lineage, run->lineage.sources, run->resume.bound))
        return false;
    *entry = tap->entry;
    entry->bytes = tap->recording.bytes;
    tap->entry = (struct cached){ 0 };
    return true;
}

bool bind_kept_rows(struct run *run, struct binder *binder, const struct cached *entry,
                    const char *title)
{
    atomic_bool *damaged = BINDER_NEW(binder, atomic_bool);

    if (!damaged || !title || !sources_merge(run->lineage.sources, entry->lineage, NULL))
        return error_memory(binder->error);
    if (!guard_skipped_sources(binder, entry->lineage))
        return false;

    const struct checkpoint *checkpoint = checkpoint_open(binder, entry->fd, title, damaged);

    run->effects |= entry->effects;
    binder->head = NULL;

    /* Reading the rows repeats no effect of the stage that gave them, so a preview may do it. */
    const struct stage *stage = binder->stage;
    struct stage harmless;

    if (stage && run->passive) {
        harmless = *stage;
        harmless.effects = 0;
        binder->stage = &harmless;
    }

    bool ok = checkpoint && bind_checkpoint(binder, checkpoint);

    binder->stage = stage;
    return ok;
}

const struct rel *rel_with_input(struct binder *binder, const struct rel *rel,
                                 const struct rel *input)
{
    if (!input || input == rel->input)
        return input ? rel : NULL;

    struct rel *copy = BINDER_NEW(binder, struct rel);

    if (copy) {
        *copy = *rel;
        copy->input = input;
    }
    return copy;
}

const struct rel *rel_recorded(struct binder *binder, const struct rel *rel, struct tap *tap)
{
    struct binder branch = { binder->binding, binder->context, binder->arena, binder->error, rel };

    return rel && bind_recording(&branch, &tap->recording) ? branch.head : NULL;
}
