#include "session/derive.h"

#include "session/names.h"
#include "store/checkpoint.h"
#include "view/text.h"

#include <time.h>
#include <unistd.h>

json_t *derive_store(struct run *run, struct binder *binder, derive_sink *then, void *arg)
{
    struct recording *recording = BINDER_NEW(binder, struct recording);
    struct store *store = &run->weir->store;
    struct deposit deposit = { 0 };
    json_t *rows = NULL;

    if (!recording || !binder_may_await(binder, binder->head) ||
        !deposit_open(&deposit, store, &run->context, binder->error))
        goto done;
    *recording = (struct recording){ .fd = deposit.fd, .durable = !store->scratch, .drains = true };
    if (!(binder->head = recording_node(binder->arena, binder->head, recording))) {
        error_memory(binder->error);
        goto done;
    }
    if ((then ? then(binder, arg) : run_unseen(run, binder->head)) &&
        context_check(&run->context, binder->error))
        rows = deposit_commit(&deposit, recording->rows, binder->error);
done:
    deposit_release(&deposit);
    return rows;
}

static bool replaced_own_source(struct run *run)
{
    struct drift drift = { 0 };

    return lineage_overwritten(run->lineage.sources, run->lineage.written) &&
           lineage_check(run->lineage.sources, run->lineage.folder, &drift, run->error) &&
           drift.changed[0];
}

/* Bind and run a parsed spell, and give the step that records it. */
static json_t *make_step(struct run *run, const struct spell *spell)
{
    struct binder binder;

    if (!run_bind(run, &binder, spell, SIZE_MAX) ||
        (binder_schema(&binder)->several_files && !bind_as_rows(&binder)) ||
        (!binder.head && !(binder.head = bind_side(&binder, &(struct spell){ 0 }))))
        return NULL;

    unsigned effects = spell->effects | run_effects(run, binder.head);
    json_t *rows = derive_store(run, &binder, NULL, NULL);

    if (!rows)
        return NULL;
    if (run->lineage.restless)
        context_note(&run->context, "%s changed while it was read, so %s is already stale",
                     record_unescape(&run->arena, json_string_value(run->lineage.restless)).bytes,
                     run->defining);

    json_t *step = json_pack(
        "{sososIsisbsbsoso}", "spell", spell_record(run->weir, run->spell_text), "folder",
        record_string(str_of(run->lineage.folder)), "made", (json_int_t)time(NULL), "effects",
        effects | (run->lineage.outside ? EFFECT_OUTSIDE : 0), "stdin", run->took_stdin, "pinned",
        replaced_own_source(run), "lineage", lineage_copy(&run->lineage), "rows", rows);

    if (step && !run->lineage.failed)
        return step;
    json_decref(step);
    error_memory(run->error);
    return NULL;
}

static bool can_replay(const json_t *step)
{
    return !record_flag(step, "pinned") &&
           !(record_count(step, "effects") & ~(uint64_t)(EFFECT_CODE | EFFECT_RANDOM));
}

/* The first `count` steps and then one more. Rows that can be made again are not kept. */
static json_t *steps_extend(const json_t *steps, size_t count, json_t *step)
{
    json_t *longer = json_array();
    bool ok = true;

    for (size_t i = 0; i < count; i++) {
        json_t *copy = json_copy(json_array_get(steps, i));

        if (can_replay(copy))
            json_object_del(copy, "rows");
        ok &= !json_array_append_new(longer, copy);
    }
    if (!json_array_append(longer, step) && ok)
        return longer;
    json_decref(longer);
    return NULL;
}

/* Let go of rows that were made, unless the name now has them. */
static void settle_holds(struct run *run, const char *name, const json_t *made)
{
    const json_t *held = json_object_get(run->weir->held, name);
    struct transaction transaction;
    struct error ignored; /* the next sweep does as well */

    if (transaction_begin(&transaction, &run->weir->store, STORE_WRITE, &run->context, &ignored)) {
        store_hold(&run->weir->store, made, false);
        store_hold(&run->weir->store, held, true);
        transaction_sweep(&transaction);
    }
    transaction_end(&transaction);
}

static void announce(struct run *run, const json_t *rows)
{
    struct buf text = { 0 };

    buf_printf(&text, "%s: ", run->defining);
    text_counted(&text, record_count(rows, "count"), "row");
    buf_add_text(&text, ", ");
    text_size(&text, record_count(rows, "bytes"));
    if (run->reused)
        buf_printf(&text, ", %s", run->reused);
    if (run->output && run->output->medium == WEIR_NOTEBOOK) { /* where a note is a red warning */
        buf_add_byte(&text, '\n');
        result_write(run, buf_str(&text));
    } else {
        context_note(&run->context, "%.*s", STR_ARG(buf_str(&text)));
    }
    buf_release(&text);
}

bool derive_define(struct run *run, const struct spell *spell)
{
    json_t *step = make_step(run, spell);

    if (!step)
        return false;

    json_t *steps = steps_extend(run->base, json_array_size(run->base), step);
    bool ok = names_put(run, run->defining, json_pack("{so}", "steps", steps), NEW_UNDO);

    if (!ok)
        settle_holds(run, run->defining, step);
    else if (run->weir->options.interactive)
        announce(run, json_object_get(step, "rows"));
    json_decref(step);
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

static json_t *replay_step(struct run *run, const char *name, const json_t *old, json_t *base)
{
    const char *folder = record_text(&run->arena, old, "folder").bytes;
    struct str text = spell_recall(run, old, "spell");
    const struct spell *spell;
    json_t *step = NULL;
    struct run inner;

    if (!((folder && text.bytes) || error_memory(run->error)) || !enter_folder(run, name, folder))
        return NULL;
    if (run_start_within(&inner, run, folder)) {
        inner.defining = name;
        inner.base = base;
        inner.former = json_object_get(old, "lineage");
        inner.wants_stdin = record_flag(old, "stdin");
        if ((spell = run_parse(&inner, text, 0)) && check_effects(&inner, spell))
            step = make_step(&inner, spell);
    }
    run_end(&inner);
    if (strcmp(folder, run->lineage.folder) && chdir(run->lineage.folder)) {
        (void)error_errno(run->error, "cannot go back to %s", run->lineage.folder);
        json_decref(step);
        return NULL;
    }
    if (step && record_flag(old, "pinned"))
        json_object_set_new(step, "pinned", json_true()); /* the member is there already */
    return step;
}

static size_t nearest_rows_before(const json_t *steps, size_t first)
{
    while (first && !json_object_get(json_array_get(steps, first - 1), "rows"))
        first--;
    return first;
}

/* Run a name's steps again, from the one given. The old entry stays unless they all succeed. */
static bool replay(struct run *run, const char *name, size_t first, enum history history)
{
    json_t *entry = json_copy(names_find(run, name)), *old = json_incref(entry_steps(entry));
    json_t *steps = json_array(), *made = json_array();
    bool ok = (entry && steps && made) || error_memory(run->error);

    for (size_t i = 0; ok && i < json_array_size(old); i++) {
        json_t *step = json_array_get(old, i), *shorter = steps;

        if (i < first) {
            ok = !json_array_append(steps, step) || error_memory(run->error);
            continue;
        }
        step = replay_step(run, name, step, steps);
        steps = step ? steps_extend(shorter, i, step) : NULL;
        ok = step && ((!json_array_append_new(made, step) && steps) || error_memory(run->error));
        json_decref(shorter);
    }
    ok = ok && (!json_object_set(entry, "steps", steps) || error_memory(run->error)) &&
         names_put(run, name, json_incref(entry), history) && judge_settle(run, name, "");
    if (json_array_size(made) > ok)
        settle_holds(run, name, made);
    json_decref(entry);
    json_decref(old);
    json_decref(steps);
    json_decref(made);
    return ok;
}

/* The fault lies in another spell than the one at hand, so its place there means nothing. */
static bool blame_replay(struct error *err, const char *name)
{
    struct error cause = *err;

    if (cause.kind == ERROR_INTERRUPTED)
        return false;
    (void)error_failed(err, "cannot recompute %s: %s", name, cause.message);
    return error_hint(err, "%s", cause.hint);
}

bool derive_refresh(struct run *run, const char *name)
{
    const json_t *steps = entry_steps(names_find(run, name));
    size_t first = json_array_size(steps);

    for (; first; first--) {
        const json_t *step = json_array_get(steps, first - 1);

        if ((record_flag(step, "stdin") && !run->weir->options.read_stdin) ||
            (record_flag(step, "pinned") && first < json_array_size(steps)))
            break;
    }
    if (first == json_array_size(steps)) {
        (void)error_failed(run->error, "%s was read from a pipe", name);
        return error_hint(run->error, "pipe the new rows to weir -c '.refresh %s'", name);
    }
    run->refreshes = name;
    return replay(run, name, first, NEW_UNDO) || blame_replay(run->error, name);
}

/* Why the steps from `first` on must not run unasked, or NULL. */
static const char *objection(const json_t *steps, size_t first)
{
    for (size_t i = first; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);

        if (record_count(step, "effects") & EFFECT_WRITES)
            return "writes files";
        if (record_count(step, "effects") & EFFECT_COMMAND)
            return "runs a command";
        if (record_flag(step, "stdin"))
            return "read a pipe";
    }
    return NULL;
}

bool derive_recompute(struct run *run, const char *name, size_t first, const struct drift *drift)
{
    const json_t *steps = entry_steps(names_find(run, name));
    const char *why_not = objection(steps, first = nearest_rows_before(steps, first));

    if (why_not) {
        (void)error_failed(run->error, "%s is stale, as %s; but its spell %s", name, drift->changed,
                           why_not);
        return error_hint(run->error, ".refresh %s runs it again, and .pin %s keeps its rows", name,
                          name);
    }
    context_note(&run->context, "recomputing %s, as %s", name, drift->changed);
    if (replay(run, name, first, NEW_UNDO))
        return true;
    if (!drift->gone[0] || run->error->kind != ERROR_SPELL)
        return blame_replay(run->error, name);
    *run->error = (struct error){ 0 };
    context_note(&run->context, "%s: %s, so these are the rows that were stored", name,
                 drift->gone);
    return judge_settle(run, name, drift->gone);
}

bool derive_repair(struct run *run, const char *name)
{
    const json_t *steps = entry_steps(names_find(run, name));
    const json_t *last = steps_last(steps);

    if (!can_replay(last))
        return error_hint(run->error, "they are %s, so only .refresh %s replaces them",
                          record_flag(last, "pinned") ? "pinned" : "not from files alone", name);
    *run->error = (struct error){ 0 };
    context_note(&run->context, "recomputing %s, as its stored rows are damaged", name);
    return replay(run, name, nearest_rows_before(steps, json_array_size(steps) - 1), KEEP_UNDO) ||
           blame_replay(run->error, name);
}
