#include "session/names/use.h"

#include "session/names/materialize.h"
#include "session/names/names.h"
#include "store/parts.h"

enum { LONGEST_STRETCH = 16 };

/* A name that a statement reads. */
struct opened {
    struct name *name;
    atomic_bool damaged;
    struct opened *next;
};

/*
 * Recomputing a name recomputes its stale sources within it, each on a deep frame of the stack. So
 * a long chain is recomputed in stretches, from its far end.
 */
static bool recompute(struct run *run, struct name *name)
{
    struct name *far = name;

    for (size_t i = 0; far && i < LONGEST_STRETCH; i++)
        far = far->verdict.cause;
    if (far && far->verdict.staleness.changed && !recompute(run, far))
        return false;
    return materialize_again(run, name);
}

static bool freshen(struct run *run, struct name *name)
{
    const struct staleness *staleness = &name->verdict.staleness;

    if (!check_name(run, name))
        return false;
    if (staleness->changed && !run->passive)
        return recompute(run, name);
    if (staleness->changed) {
        run->stale =
            arena_printf(&run->arena, "%s is stale, as %s", name->text, staleness->changed).bytes;
        context_note(&run->context, "%s is stale, as %s", name->text, staleness->changed);
    } else if (staleness->gone) {
        context_note(&run->context, "%s: %s, so these are the rows that were stored", name->text,
                     staleness->gone);
    }
    return true;
}

const struct checkpoint *use_rows(struct run *run, struct binder *binder,
                                  const struct stored_rows *rows, const char *title,
                                  atomic_bool *damaged)
{
    const struct packs *packs = packs_open(binder, &run->weir->store, rows, title, damaged);
    const struct checkpoint *checkpoint = packs ? packs_open_rows(binder, packs, rows) : NULL;

    if (!checkpoint || run->passive || !packs->is_touched)
        return checkpoint;
    return checkpoint_verify(checkpoint, &run->context, binder->error) ? checkpoint : NULL;
}

static bool report_cycle(struct run *run, const struct name *name, const char *source)
{
    (void)error_spell(run->error, NO_SPAN, "a cycle: %s is made from %s", name->text, source);
    return error_hint(run->error, "choose a new name, or cut the cycle with .pin %s", name->text);
}

static bool check_no_cycle(struct run *run, struct name *name)
{
    const char *goal = run->defining;
    bool known = run->former && dict_get(&run->former->names, name->text); /* and checked then */

    if (goal && !known && strcmp(goal, name->text) && is_made_from(run, name, goal))
        return report_cycle(run, name, goal);
    for (const struct run *outer = run->parent; outer; outer = outer->parent)
        if (outer->defining && !strcmp(outer->defining, name->text))
            return report_cycle(run, name, goal);
    return true;
}

static bool bind_fresh(struct run *run, struct binder *binder, const struct word *word)
{
    struct opened *opened = BINDER_NEW(binder, struct opened);
    struct name *name = opened ? names_require(run, word) : NULL;

    if (name_is_def(name))
        return error_spell(run->error, word->at, "%s is a def, which has no rows of its own",
                           name->text);
    if (!name || !check_no_cycle(run, name) || !freshen(run, name))
        return false;
    *opened = (struct opened){ .name = name, .next = run->opened };

    const struct checkpoint *checkpoint =
        use_rows(run, binder, name_rows(name), name->text, &opened->damaged);

    if (!checkpoint && opened->damaged && !run->passive && materialize_repair(run, name)) {
        opened->damaged = false;
        checkpoint = use_rows(run, binder, name_rows(name), name->text, &opened->damaged);
    }
    if (!checkpoint || !guard_skipped_sources(binder, entry_last(name->entry)->sources))
        return false;
    run->opened = opened;
    if (run->defining && !strcmp(run->defining, name->text))
        run->base = name->entry;
    else
        lineage_read_name(&run->lineage, name->text, name_rows(name)->id);
    return bind_checkpoint(binder, checkpoint);
}

static bool bind_base(struct run *run, struct binder *binder)
{
    const struct stored_rows *rows = run->base->count ? &entry_last(run->base)->rows : NULL;
    atomic_bool *damaged = BINDER_NEW(binder, atomic_bool);

    if (!rows || !rows->id) {
        (void)error_spell(run->error, NO_SPAN, "a cycle: %s is made from itself", run->defining);
        return error_hint(run->error, "define %s again", run->defining);
    }

    const struct checkpoint *checkpoint =
        damaged ? use_rows(run, binder, rows, run->defining, damaged) : NULL;

    return checkpoint && guard_skipped_sources(binder, entry_last(run->base)->sources) &&
           bind_checkpoint(binder, checkpoint);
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
            const struct name *name = opened->name;
            struct catalog_entry *copy = entry_copy(name->entry, name->entry->count);

            if (copy)
                entry_last(copy)->rows.stamp = (struct stamp){ "" };
            if (names_put(run, name->text, copy, KEEP_UNDO))
                error_set_hint(err, "run this again: %s will be recomputed if it can be",
                               name->text);
        }
    }
    run->error = err;
}

bool use_pin_overwritten(struct run *run)
{
    if (!run->lineage.written.count)
        return true;
    DICT_EACH (source, &run->lineage.sources->names) {
        struct name *name = names_find(run, source->key);

        if (!check_overwritten(run, name, &run->lineage.written))
            continue;
        if (!names_pin(run, name, true))
            return false;
        context_note(&run->context, "%s is now pinned, as it was saved over its own source",
                     name->text);
    }
    return run_check_lookups(run);
}
