#include "session/names/materialize.h"

#include "session/incremental/incremental.h"
#include "session/names/scalars.h"
#include "session/names/secrets.h"
#include "session/statement.h"
#include "store/checkpoint.h"
#include "view/text.h"

#include <time.h>
#include <unistd.h>

enum { COLUMNS_PER_CHUNK = 3, GROUP_CHUNKS_MAX = 4, GROUP_COPIES = 64 };

bool materialize_plan(struct run *run, struct binder *binder, materialize_sink *then, void *arg,
                      struct stored_rows *rows)
{
    struct recording *recording = BINDER_NEW(binder, struct recording);
    struct store *store = &run->weir->store;
    struct deposit deposit = { 0 };
    bool ok = false;

    if (!recording || !binder_may_await(binder, binder->head) ||
        !deposit_open(&deposit, store, &run->context, binder->error))
        goto done;
    *recording = (struct recording){ .fd = deposit.fd, .durable = !store->scratch, .drains = true };
    if (!bind_recording(binder, recording))
        goto done;
    if ((then ? then(binder, arg) : run_unseen(run, binder)) &&
        context_check(&run->context, binder->error))
        ok = deposit_commit(&deposit, recording->rows, rows, binder->error);
done:
    deposit_release(&deposit);
    return ok;
}

static bool replaced_own_source(struct run *run)
{
    struct staleness staleness = { 0 };

    return sources_overwritten(run->lineage.sources, &run->lineage.written) &&
           sources_check(run->lineage.sources, run->lineage.folder, &run->arena, &staleness,
                         run->error) &&
           staleness.changed;
}

/*
 * A batch becomes a row group, for each column of which every later scan pays a system call. So a
 * wide table has larger batches than usual, where the budget has room for many on each thread.
 */
static size_t group_bytes(const struct context *context, const struct schema *schema)
{
    size_t chunks =
        min_size(max_size((schema->width + 1) / COLUMNS_PER_CHUNK, 1), GROUP_CHUNKS_MAX);
    size_t bytes = chunks * context->chunk_bytes;

    return context->memory / context->threads / GROUP_COPIES < bytes ? context->chunk_bytes : bytes;
}

static bool store_rows(struct run *run, struct binder *binder, const struct earlier_parts *earlier,
                       struct derivation *step)
{
    bool may_split = !step->effects && !run->scalar && !run->weir->store.scratch &&
                     !run->context.master && !(run->base && run->base->count);
    size_t chunk_bytes = run->context.chunk_bytes;

    run->context.chunk_bytes = group_bytes(&run->context, binder_schema(binder));

    bool ok = !may_split || incremental_store(run, binder, earlier, &step->rows);

    if (ok && !step->rows.id)
        ok = materialize_plan(run, binder, run->scalar ? let_run : NULL, run, &step->rows);
    run->context.chunk_bytes = chunk_bytes;
    return ok;
}

/*
 * Bind and run a parsed spell, and fill in the step that records it. Its rows are then held.
 * `old` is as for incremental_recall.
 */
static bool make_step(struct run *run, const struct spell *spell, const struct stored_rows *old,
                      struct derivation *step)
{
    struct earlier_parts earlier;
    struct binder binder;

    if (!incremental_recall(run, old, &earlier) || !run_bind(run, &binder, spell, SIZE_MAX) ||
        (binder_schema(&binder)->several_files && !bind_as_rows(&binder)))
        return false;
    if (!binder.head)
        binder.head = bind_side(&binder, &(struct spell){ 0 });
    if (!binder.head)
        return false;
    if (run->base && run->base->scalar != run->scalar)
        return error_spell(run->error, NO_SPAN, "a cycle: %s is made from itself", run->defining) ||
               error_hint(run->error, "choose a new name");
    if (run->scalar && !let_bind_column(&binder))
        return false;
    step->effects = spell->effects | run_effects(run, binder.head);
    if (!store_rows(run, &binder, &earlier, step))
        return false;
    if (run->lineage.changed_during_read)
        context_note(&run->context, "%s changed while it was read, so %s is already stale",
                     run->lineage.changed_during_read, run->defining);
    step->spell = spell_record(run);
    step->folder = strdup(run->lineage.folder);
    step->sources = run->lineage.failed ? NULL : run_sources(run);
    step->made = (uint64_t)time(NULL);
    step->effects |= run->lineage.outside ? EFFECT_OUTSIDE : 0;
    step->took_stdin = run->took_stdin;
    step->pinned |= replaced_own_source(run);
    return true;
}

/* Takes over the step. Earlier rows that can be made again are not kept. */
static bool extend(struct catalog_entry *entry, struct derivation step, struct error *err)
{
    for (size_t i = 0; i < entry->count; i++)
        if (derivation_is_repeatable(&entry->steps[i]))
            entry->steps[i].rows = (struct stored_rows){ 0 };
    return entry_append(entry, step) || error_memory(err);
}

/* Let go of rows that were made, unless the name now has them. */
static void settle_holds(struct run *run, const char *name, const struct stored_rows *made,
                         size_t count)
{
    struct store *store = &run->weir->store;
    struct transaction transaction;
    struct error ignored; /* a later sweep does as well */
    bool locked = transaction_begin(&transaction, store, STORE_WRITE, &run->context, &ignored);

    for (size_t i = 0; i < count; i++) {
        if (entry_has_rows(dict_get(&run->weir->held, name), made[i].id))
            continue;
        store_hold_rows(store, &made[i], false);
        store_hold(store, dict_get(&run->weir->held, name), true); /* they may share packs */
        if (locked)
            transaction_discard_rows(&transaction, name, &made[i]);
    }
    transaction_end(&transaction);
}

static void announce(struct run *run, const struct stored_rows *rows)
{
    struct buf text = { 0 };

    buf_printf(&text, "%s: ", run->defining);
    text_counted(&text, rows->count, "row");
    buf_add_text(&text, ", ");
    text_size(&text, rows->bytes);
    if (run->reused)
        buf_printf(&text, ", %s", run->reused);
    if (run->output && run->output->medium == WEIR_NOTEBOOK) { /* where a note is a red warning */
        buf_add_byte(&text, '\n');
        result_write(run, buf_str(&text));
    } else {
        result_remark(run, "%.*s", STR_ARG(buf_str(&text)));
    }
    buf_release(&text);
}

/* Takes over the step, which goes on top of the old ones where it builds on its own name. */
static bool define(struct run *run, struct derivation step)
{
    struct catalog_entry *entry = run->base ? entry_copy(run->base, run->base->count) : entry_new();

    if (!entry) {
        derivation_release(&step);
        return error_memory(run->error);
    }
    entry->id = 0;
    entry->scalar = run->scalar;
    if (extend(entry, step, run->error))
        return names_put(run, run->defining, entry, NEW_UNDO);
    entry_release(entry);
    return false;
}

bool materialize_definition(struct run *run, const struct spell *spell)
{
    struct derivation step = { 0 };

    if (!make_step(run, spell, NULL, &step))
        return false;

    struct stored_rows rows = step.rows;
    bool ok = define(run, step);

    if (!ok)
        settle_holds(run, run->defining, &rows, 1);
    else if (run->weir->options.interactive && !run->scalar)
        announce(run, &rows);
    return ok;
}

/* Paths in a spell start from the folder where it was typed. */
static bool enter_folder(struct run *run, const char *name, const char *folder)
{
    if (!strcmp(folder, run->lineage.folder))
        return true;
    for (const struct run *outer = run; outer; outer = outer->parent) {
        if (outer->binding.cleanups) { /* a plan may be running, and opening files */
            (void)error_failed(run->error, "it was defined in %s", folder);
            return error_hint(run->error, "run .refresh %s first", name);
        }
    }
    return !chdir(folder) ||
           error_errno(run->error, "cannot go to %s, where it was defined", folder);
}

/* A def that it uses may have gained effects since. */
static bool check_effects(struct run *run, const struct spell *spell)
{
    if (run->root->refreshes == run->defining ||
        !(spell->effects & (EFFECT_WRITES | EFFECT_COMMAND)))
        return true;
    (void)error_failed(run->error, "its spell now %s",
                       spell->effects & EFFECT_WRITES ? "writes files" : "runs a command");
    return error_hint(run->error, ".refresh %s runs it", run->defining);
}

/* Run an old step again, on top of those in `made`, and add it to them. *rows are then held. */
static bool replay_step(struct run *run, const char *name, const struct derivation *old,
                        bool reuses, struct catalog_entry *made, struct stored_rows *rows)
{
    struct str text = spell_recall(run, name, old->spell);
    struct derivation step = { .pinned = old->pinned };
    struct run inner;

    if (!text.bytes || !enter_folder(run, name, old->folder))
        return false;

    bool ok = run_start_within(&inner, run, old->folder);

    if (ok) {
        inner.defining = name;
        inner.scalar = made->scalar;
        inner.base = made;
        inner.former = old->sources;
        inner.wants_stdin = old->took_stdin;

        const struct spell *spell =
            (inner.scalar ? statement_parse_let : run_parse)(&inner, text, 0);

        ok = spell && check_effects(&inner, spell) &&
             make_step(&inner, spell, reuses ? &old->rows : &(struct stored_rows){ 0 }, &step);
    }
    run_end(&inner);
    *rows = step.rows;
    ok = ok && extend(made, step, run->error);
    if (strcmp(old->folder, run->lineage.folder) && chdir(run->lineage.folder))
        return error_errno(run->error, "cannot go back to %s", run->lineage.folder);
    return ok;
}

static size_t nearest_rows_before(const struct catalog_entry *entry, size_t first)
{
    while (first && !entry->steps[first - 1].rows.id)
        first--;
    return first;
}

/* Run a name's steps again, from the one given, and perhaps reuse their parts. The old rows stay
 * unless they all succeed. */
static bool replay(struct run *run, struct name *name, size_t first, enum history history,
                   bool reuses)
{
    const struct catalog_entry *old = name->entry;
    struct catalog_entry *made = entry_copy(old, first);
    struct stored_rows *rows = ARENA_ZEROS(&run->arena, struct stored_rows, old->count);
    bool ok = (made && rows) || error_memory(run->error);
    size_t count = 0;

    for (size_t i = first; ok && i < old->count; i++)
        ok = replay_step(run, name->text, &old->steps[i], reuses, made, &rows[count++]);
    ok = ok && names_put(run, name->text, entry_retain(made), history);
    if (ok)
        name->verdict.reached = true; /* or a file that never rests would be read at each use */
    if (count > 1 || (!ok && count && rows->id))
        settle_holds(run, name->text, rows, count);
    entry_release(made);
    return ok;
}

/* The error lies in another spell than the one at hand, so its span is dropped. */
static bool blame_replay(struct error *err, const char *name)
{
    struct error cause = *err;

    if (cause.kind == ERROR_INTERRUPTED)
        return false;
    (void)error_failed(err, "cannot recompute %s: %s", name, cause.message);
    return error_hint(err, "%s", cause.hint);
}

bool materialize_refresh(struct run *run, struct name *name)
{
    const struct catalog_entry *entry = name->entry;
    size_t first = entry->count;

    for (; first; first--) {
        const struct derivation *step = &entry->steps[first - 1];

        if ((step->took_stdin && !run->weir->options.read_stdin) ||
            (step->pinned && first < entry->count))
            break;
    }
    if (first == entry->count) {
        (void)error_failed(run->error, "%s was read from a pipe", name->text);
        return error_hint(run->error, "pipe the new rows to weir -c '.refresh %s'", name->text);
    }
    run->refreshes = name->text;
    return replay(run, name, first, NEW_UNDO, false) || blame_replay(run->error, name->text);
}

/* Why the steps from `first` on must not run unasked, or NULL. */
static const char *objection(const struct catalog_entry *entry, size_t first)
{
    for (size_t i = first; i < entry->count; i++) {
        const struct derivation *step = &entry->steps[i];

        if (step->effects & EFFECT_WRITES)
            return "writes files";
        if (step->effects & EFFECT_COMMAND)
            return "runs a command";
        if (step->took_stdin)
            return "read a pipe";
    }
    return NULL;
}

/*
 * A recomputation that nobody asked for must not evict rows that cannot be made again: a snapshot,
 * a pin, or an earlier definition whose files are gone.
 */
static bool keeps_undo(struct run *run, const struct catalog_entry *entry)
{
    const struct catalog_entry *undo = entry->undo;

    for (size_t i = 0; undo && i < undo->count; i++) {
        struct staleness staleness = { 0 };
        struct error ignored;

        if (!derivation_is_repeatable(&undo->steps[i]))
            return true;
        if (undo->id != entry->id &&
            (!sources_check(undo->steps[i].sources, "", &run->arena, &staleness, &ignored) ||
             staleness.gone))
            return true;
    }
    return false;
}

bool materialize_again(struct run *run, struct name *name)
{
    const struct catalog_entry *entry = name->entry;
    struct staleness staleness = name->verdict.staleness;
    size_t first = nearest_rows_before(entry, name->verdict.step);
    const char *why_not = objection(entry, first), *text = name->text;

    if (why_not) {
        (void)error_failed(run->error, "%s is stale, as %s; but its spell %s", text,
                           staleness.changed, why_not);
        return error_hint(run->error, ".refresh %s runs it again, and .pin %s keeps its rows", text,
                          text);
    }
    result_remark(run, "recomputing %s, as %s", text, staleness.changed);
    if (replay(run, name, first, keeps_undo(run, entry) ? KEEP_UNDO : NEW_UNDO, true))
        return true;
    blame_replay(run->error, text);
    if (staleness.gone && run->error->kind != ERROR_INTERRUPTED)
        error_set_hint(run->error, ".pin %s keeps the rows that were stored", text);
    return false;
}

bool materialize_repair(struct run *run, struct name *name)
{
    const struct catalog_entry *entry = name->entry;
    const struct derivation *last = entry_last(entry);

    if (!derivation_is_repeatable(last))
        return error_hint(run->error, "they are %s, so only .refresh %s replaces them",
                          last->pinned ? "pinned" : "not from files alone", name->text);
    *run->error = (struct error){ 0 };
    context_note(&run->context, "recomputing %s, as its stored rows are damaged", name->text);
    return replay(run, name, nearest_rows_before(entry, entry->count - 1), KEEP_UNDO, false) ||
           blame_replay(run->error, name->text);
}
