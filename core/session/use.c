#include "session/use.h"

#include "session/derive.h"
#include "session/names.h"
#include "store/checkpoint.h"

#include <errno.h>

/* A name that a statement reads. */
struct opened {
    const char *name;
    atomic_bool damaged;
    struct opened *next;
};

static bool freshen(struct run *run, const char *name)
{
    struct drift drift = { 0 };
    size_t first = 0;

    if (!judge_name(run, name, &drift, &first))
        return false;
    if (drift.changed[0] && !run->passive)
        return derive_recompute(run, name, first, &drift);
    if (drift.changed[0]) {
        run->stale = arena_printf(&run->arena, "%s is stale, as %s", name, drift.changed).bytes;
        context_note(&run->context, "%s is stale, as %s", name, drift.changed);
    } else if (drift.gone[0]) {
        context_note(&run->context, "%s: %s, so these are the rows that were stored", name,
                     drift.gone);
    }
    return true;
}

const struct checkpoint *use_rows(struct run *run, struct binder *binder, const json_t *rows,
                                  const char *title, atomic_bool *damaged)
{
    int fd = store_open_rows(&run->weir->store, rows);
    struct stat info;

    if (fd < 0 || fstat(fd, &info)) {
        *damaged = errno == ENOENT;
        (void)error_errno(binder->error, "the stored rows of %s cannot be read", title);
        fd_close(&fd);
        return NULL;
    }

    const struct checkpoint *checkpoint = checkpoint_open(binder, fd, title, damaged);

    fd_close(&fd);
    if (!checkpoint || run->passive || stamp_matches(json_object_get(rows, "stamp"), &info))
        return checkpoint;
    return checkpoint_verify(checkpoint, &run->context, binder->error) ? checkpoint : NULL;
}

static bool check_no_cycle(struct run *run, const char *name)
{
    for (const struct run *outer = run; outer; outer = outer->parent) {
        const char *goal = outer->defining;
        bool same = goal && !strcmp(goal, name);

        if (same ? outer != run : goal && outer == run && judge_made_from(run, name, goal)) {
            (void)error_spell(run->error, NO_SPAN, "a cycle: %s is made from %s", name,
                              same ? run->defining : goal);
            return error_hint(run->error, "choose a new name, or cut the cycle with .pin %s", name);
        }
    }
    return true;
}

static bool bind_fresh(struct run *run, struct binder *binder, const struct word *word)
{
    struct opened *opened = BINDER_NEW(binder, struct opened);
    const char *name = word->text.bytes;
    const json_t *entry = opened ? names_require(run, word) : NULL;

    if (entry_is_def(entry))
        return error_spell(run->error, word->at, "%s is a def, which has no rows of its own", name);
    if (!entry || !check_no_cycle(run, name) || !freshen(run, name))
        return false;
    *opened = (struct opened){ .name = name, .next = run->opened };

    const json_t *rows = entry_rows(names_find(run, name));
    const struct checkpoint *checkpoint = use_rows(run, binder, rows, name, &opened->damaged);

    if (!checkpoint && opened->damaged && !run->passive && derive_repair(run, name)) {
        opened->damaged = false;
        rows = entry_rows(names_find(run, name));
        checkpoint = use_rows(run, binder, rows, name, &opened->damaged);
    }
    if (!checkpoint)
        return false;
    run->opened = opened;
    if (run->defining && !strcmp(run->defining, name))
        run->base = entry_steps(names_find(run, name));
    else
        lineage_add(&run->lineage, "names", word->text, json_copy(json_object_get(rows, "id")));
    return bind_checkpoint(binder, checkpoint);
}

static bool bind_base(struct run *run, struct binder *binder)
{
    const json_t *rows = json_object_get(steps_last(run->base), "rows");
    atomic_bool *damaged = BINDER_NEW(binder, atomic_bool);

    if (!rows) {
        (void)error_spell(run->error, NO_SPAN, "a cycle: %s is made from itself", run->defining);
        return error_hint(run->error, "define %s anew", run->defining);
    }

    const struct checkpoint *checkpoint =
        damaged ? use_rows(run, binder, rows, run->defining, damaged) : NULL;

    return checkpoint && bind_checkpoint(binder, checkpoint);
}

bool use_name(struct binder *binder, const struct word *name)
{
    struct run *run = binder->binding->host->self;
    struct error *outer = run->error;

    run->error = binder->error;
    bind_without_stdin(binder);

    bool ok = run->base && str_is(name->text, run->defining) ? bind_base(run, binder)
                                                             : bind_fresh(run, binder, name);

    if (!ok && run->error->kind != ERROR_INTERRUPTED)
        run->error->at = name->at;
    run->error = outer;
    return ok;
}

void use_mark_damage(struct run *run)
{
    struct error *err = run->error, ignored;

    run->error = &ignored;
    for (const struct opened *opened = run->opened; opened; opened = opened->next) {
        if (opened->damaged && !run->passive) {
            json_t *entry = json_deep_copy(names_find(run, opened->name));

            json_object_del(entry_rows(entry), "stamp");
            if (names_put(run, opened->name, entry, KEEP_UNDO))
                error_set_hint(err, "run this again: %s will be recomputed if it can be",
                               opened->name);
        }
    }
    run->error = err;
}

bool use_pin_overwritten(struct run *run)
{
    const char *key;
    json_t *id;

    if (!json_object_size(run->lineage.written))
        return true;
    json_object_foreach (json_object_get(run->lineage.sources, "names"), key, id) {
        const char *name = record_unescape(&run->arena, key).bytes;

        if (!name)
            return error_memory(run->error);
        if (!judge_overwritten(run, name, run->lineage.written))
            continue;
        if (!names_pin(run, name, true))
            return false;
        context_note(&run->context, "%s is now pinned, as it was saved over its own source", name);
    }
    return true;
}
