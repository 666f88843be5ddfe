/*
 * ni's `:file`: the rows so far, kept in a plain file. The catalog remembers what each such file
 * was made from, and that it is ours. Plain text cannot hold all of a table or of records, so
 * those are stored as well, and read from the store.
 */
#include "engine/drive.h"
#include "exec/lower.h"
#include "plan/input/files.h"
#include "session/names/materialize.h"
#include "session/names/names.h"
#include "session/names/use.h"
#include "store/checkpoint.h"

#include <stdlib.h>
#include <xxhash.h>

struct kept {
    struct run *run;
    const struct word *path;
    struct str absolute;
    uint64_t key;            /* a hash of the spell up to here */
    struct kept_file record; /* a copy of the catalog's; with no sources if that has none */
    struct draft draft;
    atomic_bool damaged;
};

static void kept_release(void *thing)
{
    struct kept *kept = thing;

    store_hold_rows(&kept->run->weir->store, &kept->record.rows, false);
    sources_free(kept->record.sources);
    draft_release(&kept->draft);
}

/* The real path of its folder, and then its own name, which need not exist. */
static struct str locate(struct run *run, struct str path)
{
    const char *slash = memrchr(path.bytes, '/', path.len), *name = slash ? slash + 1 : path.bytes;
    const char *folder =
        arena_printf(&run->arena, "%.*s.", (int)(name - path.bytes), path.bytes).bytes;
    char *real = folder ? realpath(folder, NULL) : NULL;
    struct str absolute = arena_printf(&run->arena, "%s/%s", real ? real : "", name);

    free(real);
    return absolute;
}

static bool load_record(struct kept *kept, struct error *err)
{
    struct store *store = &kept->run->weir->store;
    struct transaction transaction;
    bool ok = transaction_begin(&transaction, store, STORE_READ, &kept->run->context, err);
    const struct kept_file *file =
        ok ? dict_get(&transaction.catalog->files, kept->absolute.bytes) : NULL;

    if (file) {
        kept->record = *file;
        kept->record.sources = sources_copy(file->sources);
        store_hold_rows(store, &file->rows, true);
        ok = kept->record.sources || error_memory(err);
    }
    transaction_end(&transaction);
    return ok;
}

static bool enter_record(const struct kept *kept, struct catalog *catalog)
{
    struct kept_file *old = dict_get(&catalog->files, kept->absolute.bytes),
                     *file = malloc(sizeof *file);

    if (!file)
        return false;
    *file = kept->record;
    file->sources = sources_copy(kept->record.sources);

    bool ok = file->sources && dict_put(&catalog->files, kept->absolute.bytes, file);

    kept_file_free(ok ? old : file);
    return ok;
}

static bool commit_file(struct kept *kept, struct transaction *transaction, struct error *err)
{
    struct stat info;

    if (!draft_commit(&kept->draft, true, err))
        return false;
    if (fstat(kept->draft.fd, &info))
        return error_errno(err, "cannot write %s", kept->draft.path);
    kept->record.stamp = stamp_of(&info);
    kept->absolute = locate(kept->run, kept->path->text); /* its folder exists by now */
    if (!kept->absolute.bytes || !enter_record(kept, transaction->catalog))
        return error_memory(err);
    return transaction_commit(transaction, err);
}

static bool save_record(struct kept *kept, struct stored_rows rows, struct error *err)
{
    struct run *run = kept->run;
    struct store *store = &run->weir->store;
    struct transaction transaction;

    /* With no key, nothing will match: what came down a pipe cannot be checked. */
    bool piped = run->lineage.outside || run->took_stdin;

    store_hold_rows(store, &kept->record.rows, false);
    sources_free(kept->record.sources);
    kept->record = (struct kept_file){ .key = piped ? 0 : kept->key,
                                       .sources = lineage_copy(&run->lineage),
                                       .rows = rows };
    if (!kept->record.sources || run->lineage.failed)
        return error_memory(err);
    dict_release(&kept->record.sources->defs, free); /* the key covers them */

    bool ok = transaction_begin(&transaction, store, STORE_WRITE, &run->context, err) &&
              commit_file(kept, &transaction, err);

    transaction_end(&transaction);
    return ok;
}

static enum flow write_text(void *draft, struct worker *worker, struct batch *batch)
{
    struct str text = batch_text(batch);

    return flow_of(text.bytes ? draft_write(draft, text, &worker->error)
                              : error_memory(&worker->error));
}

static bool write_plain(struct binder *binder, void *draft)
{
    return bind_as_text(binder) && binder_visit(binder, true, write_text, draft);
}

static bool write_file(struct kept *kept, struct binder *binder)
{
    struct run *run = kept->run;
    bool plain = schema_is_text(binder_schema(binder));
    struct stored_rows rows = { 0 };

    if (!binder_may_await(binder, binder->head) ||
        !draft_open(&kept->draft, kept->path->text.bytes, 0666, binder->error))
        return false;
    if (plain ? !write_plain(binder, &kept->draft)
              : !materialize_plan(run, binder, write_plain, &kept->draft, &rows))
        return false;
    if (!save_record(kept, rows, binder->error))
        return false;
    context_wrote(binder->context, kept->path->text.bytes);
    return true;
}

/* Whether the file can stand for the plan so far. It is an error if it is somebody else's. */
static bool is_reusable(struct kept *kept, struct binder *binder, bool *reusable)
{
    struct run *run = kept->run;
    const char *path = kept->path->text.bytes;
    const struct sources *sources = kept->record.sources;
    struct staleness staleness = { 0 };
    struct stat info;

    if (lstat(path, &info))
        return true;
    if (!stamp_matches(kept->record.stamp.text, &info)) {
        (void)error_failed(binder->error,
                           sources ? "%s has changed since this checkpoint wrote it"
                                   : "%s exists, and is not a checkpoint of this session",
                           path);
        return error_hint(binder->error,
                          "it is never overwritten: remove it, or choose another name");
    }
    if (kept->key != kept->record.key || run->took_stdin)
        return true;
    if (!check_sources(run, sources, &staleness))
        return false;
    if (staleness.changed)
        context_note(binder->context, "recomputing %s, as %s", path, staleness.changed);
    else if (staleness.gone)
        context_note(binder->context, "%s: %s, so these are the rows that were stored", path,
                     staleness.gone);
    *reusable = !staleness.changed;
    return !*reusable || sources_merge(run->lineage.sources, sources, NULL) ||
           error_memory(binder->error);
}

static const struct checkpoint *open_rows(struct kept *kept, struct binder *binder)
{
    return use_rows(kept->run, binder, &kept->record.rows, kept->path->text.bytes, &kept->damaged);
}

static uint64_t key_of(const struct run *run, const struct stage *stage)
{
    struct str before =
        str_between(run->spell_text.bytes, run->parser.source.bytes + stage->at.end);
    uint64_t hash = XXH3_64bits(run->lineage.folder, strlen(run->lineage.folder));

    hash = XXH3_64bits_withSeed(before.bytes, min_size(before.len, run->spell_text.len), hash);
    return resume_hash_meanings(run, hash, stage->at.end);
}

static bool bind_plain(struct binder *binder, const struct word *path)
{
    struct paths paths = { 0 };

    return paths_add(&paths, binder->arena, path->text, binder->error) && bind_files(binder, paths);
}

bool kept_bind(struct binder *binder, const struct word *path)
{
    static const struct node_type unkept_node = { .name = "checkpoint" };
    struct run *run = binder->binding->host->self;
    struct kept *kept = BINDER_NEW(binder, struct kept);
    const struct checkpoint *checkpoint = NULL;
    bool reusable = false;

    if (!kept)
        return false;
    if (run->weir->store.scratch) /* mock rows must not pass for real ones */
        return bind_step(binder, &unkept_node, NULL);
    run->effects = run_effects(run, binder->head);
    *kept = (struct kept){ run, path, locate(run, path->text), key_of(run, binder->stage) };
    if (!binder_defer(binder, kept_release, kept) ||
        !(kept->absolute.bytes || error_memory(binder->error)) ||
        !load_record(kept, binder->error) || !is_reusable(kept, binder, &reusable))
        return false;
    if (reusable && kept->record.rows.id)
        checkpoint = open_rows(kept, binder);
    if (reusable && kept->record.rows.id && !checkpoint) {
        if (!kept->damaged)
            return false;
        *binder->error = (struct error){ 0 };
        kept->damaged = false;
        reusable = false;
    }
    if (!reusable && run->passive)
        return bind_step(binder, &unkept_node, NULL);
    if (!reusable && !write_file(kept, binder))
        return false;
    if (!reusable && kept->record.rows.id) {
        checkpoint = open_rows(kept, binder);
        if (!checkpoint)
            return false;
    }
    binder->head = NULL;
    return checkpoint ? bind_checkpoint(binder, checkpoint) : bind_plain(binder, path);
}
