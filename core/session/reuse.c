#include "session/reuse.h"

#include "ops/plot.h"
#include "session/names.h"
#include "store/checkpoint.h"

#include <stdlib.h>
#include <xxhash.h>

enum {
    /* Work that took less than both of these is quicker to repeat than to tell of. */
    WORTH_BYTES = 1 << 20,
    WORTH_NANOSECONDS = 100000000,
    UNREPEATABLE = EFFECT_WRITES | EFFECT_COMMAND | EFFECT_RANDOM,
    /* A result this small is kept even with no effects, in case its sources change. */
    RESERVE_BYTES = 1 << 20,
};

struct meaning {
    size_t offset;
    uint64_t hash;
    struct meaning *next;
};

/* A place in the plan where rows are worth recording. */
struct tap {
    const struct node *node;
    struct cached entry; /* its lineage is that of the stages up to here */
    struct recording recording;
    bool is_last; /* of the last result, rather than the cache */
    struct tap *next;
};

void reuse_release(struct reuse *reuse)
{
    for (struct tap *tap = reuse->taps; tap; tap = tap->next)
        cached_release(&tap->entry);
    sources_free(reuse->bound);
    *reuse = (struct reuse){ 0 };
}

static uint64_t hash_more(uint64_t hash, struct str text)
{
    return XXH3_64bits_withSeed(text.bytes, text.len, hash);
}

bool reuse_note_meaning(struct run *run, const char *stages)
{
    struct meaning *meaning = ARENA_NEW(&run->arena, struct meaning);

    if (!meaning)
        return false;
    *meaning = (struct meaning){ run->parser.word.at.start,
                                 stages ? hash_more(1, str_of(stages)) : 1, run->reuse.meanings };
    run->reuse.meanings = meaning;
    return true;
}

uint64_t reuse_hash_meanings(const struct run *run, uint64_t hash, size_t end)
{
    for (const struct meaning *meaning = run->reuse.meanings; meaning; meaning = meaning->next)
        if (meaning->offset < end)
            hash = XXH3_64bits_withSeed(&meaning->hash, sizeof meaning->hash, hash);
    return hash;
}

static uint64_t key_after(const struct run *run, uint64_t key, const struct stage *stage)
{
    return reuse_hash_meanings(run, hash_more(key, stage->text), stage->at.end);
}

static uint64_t first_key(const struct run *run)
{
    return hash_more(0, str_of(run->lineage.folder));
}

static bool is_current(struct run *run, const struct cached *entry, bool *current)
{
    struct drift drift = { 0 };

    if (!judge_sources(run, entry->lineage, &drift))
        return false;
    *current = !drift.changed && !drift.gone;
    /* A definition must see for itself where it reads its own name, or one made from it. */
    if (run->defining && judge_follows(run, entry->lineage, run->defining))
        *current = false;
    return true;
}

/* Kept rows that stand for the stages up to one. */
struct shortcut {
    struct cached entry; /* borrowed */
    const struct stage *stage;
    size_t stages;
    bool is_last;
};

static bool find_shortcut(struct run *run, const struct spell *spell, size_t count,
                          struct shortcut *best)
{
    struct weir *weir = run->weir;
    uint64_t key = first_key(run);
    size_t stages = 0;
    bool needs_last = false;

    if (run->continues && !last_needs_rows(run, &needs_last))
        return false;
    for (const struct stage *stage = spell->first; stage && stages < count; stage = stage->next) {
        const struct cached *entry = cache_find(&weir->cache, key = key_after(run, key, stage));
        bool current = false;

        stages++;
        if (needs_last && weir->last.rows.key == key)
            *best = (struct shortcut){ weir->last.rows, stage, stages, true };
        else if (entry && !best->is_last && !is_current(run, entry, &current))
            return false;
        if (current)
            *best = (struct shortcut){ *entry, stage, stages };
    }
    if (!needs_last || best->is_last)
        return true;
    (void)error_failed(run->error, "a def has changed since the result that this continues");
    return error_hint(run->error, "run that again first");
}

static bool take_shortcut(struct run *run, struct binder *binder, const struct shortcut *shortcut)
{
    atomic_bool *damaged = BINDER_NEW(binder, atomic_bool);
    const char *title =
        arena_printf(binder->arena, "the rows after %s", shortcut->stage->op->name).bytes;
    const struct checkpoint *checkpoint =
        damaged && (title || error_memory(run->error))
            ? checkpoint_open(binder, shortcut->entry.fd, title, damaged)
            : NULL;

    if (!checkpoint)
        return false;
    if (!sources_merge(run->lineage.sources, shortcut->entry.lineage, NULL))
        return error_memory(run->error);
    if (shortcut->is_last && !last_adopt(run))
        return false;
    run->effects |= shortcut->entry.effects;
    if (!shortcut->is_last)
        run->reused = arena_printf(&run->arena, "reused %s", title).bytes;
    binder->head = NULL;
    binder->stage = shortcut->stage;

    bool ok = bind_checkpoint(binder, checkpoint);

    binder->stage = NULL;
    return ok;
}

/* A nameless file costs nothing until it is written to. Where there is none, nothing is kept. */
static void add_tap(struct run *run, const struct node *node, uint64_t key,
                    struct recording recording, bool last)
{
    struct tap *tap = ARENA_NEW(&run->arena, struct tap);
    struct error ignored;
    int fd = tap ? scratch_open(&ignored) : -1;
    struct sources *lineage = fd >= 0 ? lineage_copy(&run->lineage) : NULL;

    if (!lineage) {
        fd_close(&fd);
        return;
    }
    dict_release(&lineage->defs, free); /* the key covers them */
    recording.fd = fd;
    *tap = (struct tap){
        .node = node,
        .entry = { key, lineage, fd, .effects = run_effects(run, node) },
        .recording = recording,
        .is_last = last,
        .next = run->reuse.taps,
    };
    run->reuse.taps = tap;
}

/* The costly node that a stage has added, if any. A rewrite may have replaced earlier nodes. */
static const struct node *costly_node(const struct node *head, const struct node *before)
{
    for (; head && head != before; head = head->input)
        if (head->type->costly)
            return head;
    return NULL;
}

static bool is_final_save(const struct stage *stage)
{
    return stage && !stage->next && !strcmp(stage->op->name, "save");
}

/* Whether a stage gives the result's rows: all that follows it only draws or saves them. */
static bool gives_result(const struct stage *stage, const struct node *head)
{
    const struct stage *next = stage->next;

    if (next && !strcmp(next->op->name, "plot"))
        next = next->next;
    return (!next || is_final_save(next)) && !is_final_save(stage) && !is_plot(head);
}

static void tap_stage(struct run *run, const struct stage *stage, const struct node *head,
                      const struct node *before, uint64_t key)
{
    const struct node *costly = costly_node(head, before);
    uint64_t limit = run->weir->cache.limit;

    if (run->passive || !limit || !head)
        return;

    unsigned effects = run_effects(run, head);
    bool last = !run->defining && gives_result(stage, head);
    bool whole = last && (effects || is_final_save(stage->next));
    bool script_goes_on = run->parser.next < run->parser.source.len;

    if (!run->weir->options.interactive && !(last && effects & EFFECT_RANDOM && script_goes_on))
        return;
    if (last)
        add_tap(run, head, key,
                (struct recording){ .limit = whole ? limit : min_size(limit, RESERVE_BYTES) },
                true);
    if (!whole && costly && !effects && !run->base && (stage->next || !run->defining))
        add_tap(run, head, key,
                (struct recording){ .limit = limit, .drains = costly->type->absorbs }, false);
}

/* Taps go in once all is bound, so that none stands in the way of a rewrite. */
static const struct node *with_taps(struct run *run, const struct node *node)
{
    const struct node *plan = node;

    if (node->input && !node->type->pulls) {
        const struct node *input = with_taps(run, node->input);
        struct node *copy =
            input && input != node->input ? ARENA_NEW(&run->arena, struct node) : NULL;

        if (input != node->input && !copy)
            return NULL;
        if (copy) {
            *copy = *node;
            copy->input = input;
            plan = copy;
        }
    }
    for (struct tap *tap = run->reuse.taps; tap && plan; tap = tap->next)
        if (tap->node == node)
            plan = recording_node(&run->arena, plan, &tap->recording);
    return plan;
}

bool reuse_bind(struct run *run, struct binder *binder, const struct spell *spell, size_t count)
{
    struct shortcut shortcut = { 0 };
    uint64_t key = first_key(run);
    size_t nth = 0;

    run->reuse.start = clock_now();
    if ((!binder->head && !find_shortcut(run, spell, count, &shortcut)) ||
        (shortcut.stage && !take_shortcut(run, binder, &shortcut)))
        return false;
    for (const struct stage *stage = spell->first; stage && nth < count; stage = stage->next) {
        const struct node *before = binder->head;

        key = key_after(run, key, stage);
        if (++nth > shortcut.stages && !bind_stage(binder, stage))
            return false;
        if (nth >= shortcut.stages)
            tap_stage(run, stage, binder->head, before, key);
    }
    if (!run->reuse.taps || !binder->head)
        return true;
    run->reuse.bound = lineage_copy(&run->lineage);
    binder->head = with_taps(run, binder->head);
    return (run->reuse.bound && binder->head) || error_memory(run->error);
}

/* Files that only the run has named, as `\<` does, may belong to any stage. */
static bool take_entry(struct run *run, struct tap *tap, struct cached *entry)
{
    if (!tap->recording.complete || run->lineage.failed ||
        !sources_merge(tap->entry.lineage, run->lineage.sources, run->reuse.bound))
        return false;
    *entry = tap->entry;
    entry->bytes = tap->recording.bytes;
    tap->entry = (struct cached){ 0 };
    return true;
}

void reuse_keep(struct run *run)
{
    bool worth = run->context.bytes_read >= WORTH_BYTES ||
                 clock_now() - run->reuse.start >= WORTH_NANOSECONDS;
    struct cached entry;

    for (struct tap *tap = run->reuse.taps; tap && worth && !run->lineage.outside; tap = tap->next)
        if (!tap->is_last && take_entry(run, tap, &entry))
            cache_add(&run->weir->cache, entry);
}

/* The lineage of the last result, which after a definition is just its name. */
static struct sources *last_sources(struct run *run)
{
    if (!run->defining)
        return lineage_copy(&run->lineage);

    struct lineage lineage;
    struct sources *sources = NULL;

    if (lineage_start(&lineage, run->lineage.folder)) {
        lineage_read_name(&lineage, run->defining, name_rows(names_find(run, run->defining))->id);
        sources = lineage.failed ? NULL : lineage_copy(&lineage);
    }
    lineage_release(&lineage);
    return sources;
}

bool reuse_remember(struct run *run, const struct spell *spell)
{
    struct last_result last = { .repeatable = true, .is_name = run->defining };
    struct str text = run->defining ? str_of(run->defining) : run->spell_text;
    const struct stage *previous = NULL;

    reuse_keep(run);
    for (const struct stage *stage = spell->first; stage && !run->defining; stage = stage->next) {
        last.was_saved = previous && is_final_save(stage) && previous->at.end <= stage->at.start;
        if (last.was_saved)
            text = str_between(text.bytes, run->parser.source.bytes + previous->at.end);
        else
            last.effects |= stage->effects;
        previous = stage;
    }
    if (!run->defining)
        last.repeatable = !(last.effects & UNREPEATABLE) && !run->took_stdin &&
                          !sources_overwritten(run->lineage.sources, &run->lineage.written);
    for (struct tap *tap = run->reuse.taps; tap; tap = tap->next)
        if (tap->is_last)
            take_entry(run, tap, &last.rows);
    last.sources = last_sources(run);
    last.spell = strndup(text.bytes, text.len);
    last_result_release(&run->weir->last);
    run->weir->last = last;
    return (last.spell && last.sources) || error_memory(run->error);
}
