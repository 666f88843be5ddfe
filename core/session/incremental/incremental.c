#include "session/incremental/internal.h"

#include "exec/join/report.h"
#include "io/text/layout_memo.h"
#include "session/names/names.h"
#include "view/text.h"

enum { MOST_NOTES = 10 };

/* Gives the bytes of their layouts. After any failure, all parts are made anew. */
static struct str open_earlier(struct run *run, const struct stored_rows *old,
                               struct earlier_parts *earlier)
{
    struct error ignored;
    struct binder binder = binder_start(&run->binding, &ignored);
    atomic_bool *damaged = BINDER_NEW(&binder, atomic_bool);
    struct packs *packs =
        damaged ? packs_open(&binder, &run->weir->store, old, run->defining, damaged) : NULL;
    struct part_index index;
    struct str layouts;

    if (!packs || packs->is_touched || !packs_read_index(&binder, packs, &index) ||
        !packs_read_block(&binder, packs, index.layouts, &layouts))
        return STR("");
    *earlier = (struct earlier_parts){ true, *old, packs, index };
    return layouts;
}

bool incremental_recall(struct run *run, const struct stored_rows *old,
                        struct earlier_parts *earlier)
{
    struct binder binder = binder_start(&run->binding, run->error);
    struct layout_memo *memo = BINDER_NEW(&binder, struct layout_memo);
    uint64_t seed;

    *earlier = (struct earlier_parts){ .is_refresh = old };
    if (!memo || !binder_defer(&binder, layout_memo_close, memo))
        return false;
    run->binding.layouts = memo;

    struct str layouts = old && old->in_parts ? open_earlier(run, old, earlier) : STR("");

    return (hash_meaning(run, &seed) && layout_memo_open(memo, seed, layouts)) ||
           error_memory(run->error);
}

/* Notes */

/* Notes wait until it is known that the whole plan need not run, which would repeat them. */
struct held_notes {
    struct run *run;
    struct listener listener;
    pthread_mutex_t lock;
    struct dict texts;
};

static void hold_note(void *self, const char *text)
{
    struct held_notes *notes = self;

    pthread_mutex_lock(&notes->lock);
    dict_put(&notes->texts, text, notes);
    pthread_mutex_unlock(&notes->lock);
}

static void pass_read(void *self, const char *path, const struct stat *info)
{
    lineage_read_file(&((struct held_notes *)self)->run->lineage, path, info);
}

static void tell_notes(struct held_notes *notes)
{
    size_t told = 0;

    DICT_EACH (note, &notes->texts)
        if (told++ < MOST_NOTES)
            result_note(notes->run, note->key);
    if (told > MOST_NOTES)
        context_note(&notes->run->context, "and %zu more notes on the files of %s",
                     told - MOST_NOTES, notes->run->defining);
}

static void tell_savings(const struct refresh *refresh)
{
    const struct source_units *units = &refresh->units;
    uint64_t read = 0, grown = 0, new_bytes = 0;
    size_t last = SIZE_MAX;
    struct buf text = { 0 };

    for (size_t i = 0; i < refresh->index.count; i++) {
        const struct part_source *source = &refresh->index.parts[i].source;

        if (!refresh->tasks[i].plan || refresh->tasks[i].first_unit == last)
            continue;
        last = refresh->tasks[i].first_unit;
        read += source->count;
        grown += source->from && !refresh->tasks[i - 1].plan;
        new_bytes += source->to - source->from;
    }
    if (read == units->count && !grown)
        return;
    if (units->count == 1 && grown) {
        buf_add_text(&text, "the last ");
        text_size(&text, new_bytes);
        buf_printf(&text, " of %s", units->items->path);
    } else {
        buf_printf(&text, "%llu of ", 0ULL + read);
        text_counted(&text, units->count, units->items->path ? "file" : "stored part");
        if (grown)
            buf_printf(&text, ", %llu from %s old end", 0ULL + grown, grown > 1 ? "their" : "its");
    }
    result_remark(refresh->run, "%s: read %.*s", refresh->run->defining, STR_ARG(buf_str(&text)));
    buf_release(&text);
}

/* Storing */

static bool check_sightings(const struct refresh *refresh)
{
    struct key_sightings all = { 0 };

    for (size_t i = 0; i < refresh->index.count; i++) {
        all.seen |= refresh->index.parts[i].keys.seen;
        all.missed |= refresh->index.parts[i].keys.missed;
    }
    for (const struct rel *rel = refresh->split.last; rel != refresh->split.source;
         rel = rel->input) {
        uint64_t bit = split_join_bit(rel);

        if (bit & all.missed & ~all.seen)
            note_no_match(refresh->binder->context, &rel->join);
        all.missed &= ~bit;
    }
    return !key_is_absent(all) || error_failed(refresh->binder->error, "no record has a key");
}

static bool merge_parts(struct refresh *refresh, struct packs all)
{
    struct part_index *index = &refresh->index;
    struct binder branch = binder_branch(refresh->binder);
    const struct schema *schema = &refresh->split.part->schema;

    all.items[all.count++] =
        (struct open_pack){ refresh->deposit.id, refresh->pack.end, refresh->pack.fd };

    const struct checkpoint *parts = packs_open_parts(&branch, &all, index->parts, index->count,
                                                      schema->names == partial_schema.names);

    if (!parts || !bind_checkpoint(&branch, parts))
        return false;

    struct rel scan = *branch.head;

    scan.schema = *schema;
    return refresh_record(refresh, split_bind_merge(&branch, &refresh->split, &scan, index->count),
                          &index->result);
}

static bool commit(struct refresh *refresh, const struct packs *packs, struct stored_rows *rows)
{
    struct part_index *index = &refresh->index;
    struct error *err = refresh->binder->error;
    const struct buf *layouts = &refresh->run->binding.layouts->bytes;
    struct stored_rows made = { .in_parts = true }, own;

    for (size_t i = 0; i < index->count; i++)
        made.count += index->parts[i].rows;
    if (!packs_compact(refresh->binder, packs, &refresh->earlier->rows, index, &refresh->pack,
                       refresh->deposit.id, &made) ||
        !pack_add(&refresh->pack, layouts->failed ? STR("") : buf_str(layouts), &index->layouts,
                  err) ||
        !pack_add_index(&refresh->pack, index, err) ||
        !context_check(refresh->binder->context, err) ||
        !deposit_commit(&refresh->deposit, index->result.pack ? index->result.rows : made.count,
                        &own, err))
        return false;
    made.id = own.id;
    made.count = own.count;
    made.bytes = own.bytes;
    made.stamp = own.stamp;
    for (size_t i = 0; i < made.shared_count; i++)
        made.bytes += made.shared[i].bytes;
    *rows = made;
    return true;
}

static bool store_parts(struct refresh *refresh, struct stored_rows *rows)
{
    struct run *run = refresh->run;
    struct error *err = refresh->binder->error;
    atomic_bool damaged = false;
    struct packs packs = refresh->earlier->packs
                             ? *refresh->earlier->packs
                             : (struct packs){ .title = run->defining, .damaged = &damaged };

    if (!refresh_identify(refresh) || !refresh_plan_parts(refresh) ||
        !deposit_open(&refresh->deposit, &run->weir->store, &run->context, err) ||
        !pack_start(&refresh->pack, refresh->deposit.fd, true, err))
        return false;
    return refresh_run_parts(refresh) && check_sightings(refresh) &&
           (!refresh_merges(refresh) || merge_parts(refresh, packs)) &&
           commit(refresh, &packs, rows);
}

bool incremental_store(struct run *run, struct binder *binder, const struct earlier_parts *earlier,
                       struct stored_rows *rows)
{
    struct error failure = { 0 };
    struct binder quiet = *binder;
    struct refresh refresh = { run, &quiet, earlier };
    struct held_notes notes = { run, run->context.listener, PTHREAD_MUTEX_INITIALIZER };
    const char *obstacle;
    const struct rel *plan;

    quiet.error = &failure;
    if (binder_optimize(&quiet, &plan) && refresh_split(&refresh, plan, &obstacle) && !obstacle) {
        run->context.listener = (struct listener){ &notes, hold_note, pass_read };
        store_parts(&refresh, rows);
        run->context.listener = notes.listener;
    }
    if (rows->id) {
        tell_notes(&notes);
        tell_savings(&refresh);
    }
    deposit_release(&refresh.deposit);
    dict_release(&notes.texts, NULL);
    if (failure.kind == ERROR_INTERRUPTED)
        *binder->error = failure;
    return failure.kind != ERROR_INTERRUPTED;
}

/* Explaining */

static const struct name *name_explained(struct run *run)
{
    const char *text = run_name_of(run, run->spell_text);
    const struct name *name = text ? names_find(run, text) : NULL;

    return name && !name_is_def(name) && !name->entry->scalar ? name : NULL;
}

bool incremental_explain(struct run *run, struct binder *binder, const struct rel *plan,
                         struct buf *out)
{
    static const char *const kept[] = {
        [SPLIT_ROWS] = "rows",
        [SPLIT_AGGREGATE] = "partial aggregates",
        [SPLIT_TOP] = "leading rows",
        [SPLIT_DISTINCT] = "distinct rows",
    };
    const struct name *name = name_explained(run);
    struct refresh refresh = { run, binder };
    const char *obstacle;

    if (name) {
        buf_printf(out, "-- %s is %s\n", name->text,
                   entry_is_incremental(name->entry) ? "refreshed incrementally"
                                                     : "recomputed in full");
        return true;
    }
    if (!refresh_split(&refresh, plan, &obstacle))
        return false;
    if (refresh.units.count < 2)
        return true;
    if (obstacle)
        buf_printf(out, "-- as a name it is recomputed in full, as %s\n", obstacle);
    else
        buf_printf(out, "-- as a name it is refreshed incrementally, from the %s of each %s\n",
                   kept[refresh.split.kind], refresh.units.items->path ? "file" : "stored part");
    return true;
}
