#include "session/resume.h"

#include "lang/verbs/plot.h"
#include "session/names/names.h"

#include <stdlib.h>
#include <xxhash.h>

/* A result this small is kept even with no effects, in case its sources change. */
enum { RESERVE_BYTES = 1 << 20 };

struct meaning {
    size_t offset;
    uint64_t hash;
    struct meaning *next;
};

void resume_release(struct resume *resume)
{
    stage_cache_release(&resume->cache);
    cached_release(&resume->last.entry);
    sources_free(resume->bound);
    *resume = (struct resume){ 0 };
}

static uint64_t hash_more(uint64_t hash, struct str text)
{
    return XXH3_64bits_withSeed(text.bytes, text.len, hash);
}

bool resume_note_meaning(struct run *run, const char *stages)
{
    struct meaning *meaning = ARENA_NEW(&run->arena, struct meaning);

    if (!meaning)
        return false;
    *meaning = (struct meaning){ run->parser.word.at.start,
                                 stages ? hash_more(1, str_of(stages)) : 1, run->resume.meanings };
    run->resume.meanings = meaning;
    return true;
}

uint64_t resume_hash_meanings(const struct run *run, uint64_t hash, size_t end)
{
    for (const struct meaning *meaning = run->resume.meanings; meaning; meaning = meaning->next)
        if (meaning->offset < end)
            hash = XXH3_64bits_withSeed(&meaning->hash, sizeof meaning->hash, hash);
    return hash;
}

static uint64_t key_after(const struct run *run, uint64_t key, const struct stage *stage)
{
    return resume_hash_meanings(run, hash_more(key, stage->text), stage->at.end);
}

static uint64_t first_key(const struct run *run)
{
    return hash_more(0, str_of(run->lineage.folder));
}

/* Start from the last result's kept rows, if the spell must. Sets how many stages they stand for.
 */
static bool resume_last(struct run *run, struct binder *binder, const struct spell *spell,
                        size_t count, size_t *stages)
{
    const struct cached *rows = &run->weir->last.rows;
    const struct stage *stage = spell->first;
    uint64_t key = first_key(run);
    bool needed;

    if (!last_needs_rows(run, &needed))
        return false;
    if (!needed)
        return true;
    for (*stages = 1; stage && *stages <= count; stage = stage->next, ++*stages) {
        key = key_after(run, key, stage);
        if (key == rows->key)
            break;
    }
    if (!stage || *stages > count) {
        (void)error_failed(run->error, "a def has changed since the result that this continues");
        return error_hint(run->error, "run that again first");
    }

    const char *title = arena_printf(binder->arena, "the rows after %s", stage->op->name).bytes;

    binder->stage = stage;

    bool ok = bind_kept_rows(run, binder, rows, title) && last_adopt(run);

    binder->stage = NULL;
    return ok;
}

static bool is_final_save(const struct stage *stage)
{
    return stage && !stage->next && !strcmp(stage->op->name, "save");
}

/* Whether a stage gives the result's rows: all that follows it only draws or saves them. */
static bool gives_result(const struct stage *stage, const struct rel *head)
{
    const struct stage *next = stage->next;

    if (next && !strcmp(next->op->name, "plot"))
        next = next->next;
    return (!next || is_final_save(next)) && !is_final_save(stage) && !is_plot(head);
}

/* Whether a result is kept however large it is, since running its spell again would not do. */
static bool is_kept_whole(struct run *run, const struct stage *stage, const struct rel *head)
{
    return run_effects(run, head) || is_final_save(stage->next);
}

/* Whether the result's rows are to be recorded. If so, the tap is open. */
static bool open_last_tap(struct run *run, const struct stage *stage, const struct rel *head,
                          uint64_t key)
{
    struct tap *tap = &run->resume.last;
    uint64_t limit = run->weir->cache.limit;
    unsigned effects = run_effects(run, head);
    struct str rest = str_after(run->parser.source, run->parser.next);
    bool script_may_continue = rest.len && memchr(rest.bytes, '|', rest.len);

    if (run->passive || run->unrecorded || !limit ||
        !(run->weir->options.interactive || (effects && script_may_continue)))
        return false;
    if (!is_kept_whole(run, stage, head))
        limit = min_size(limit, RESERVE_BYTES);
    cached_release(&tap->entry);
    if (!tap_open(tap, key, tap_sources(run), (struct recording){ .limit = limit }))
        return false;
    tap->entry.effects = effects;
    return true;
}

/* The tap goes in once all is bound, since `save` looks at the operator before it. */
static const struct rel *with_tap(struct run *run, struct binder *binder, const struct rel *rel,
                                  const struct rel *result)
{
    if (rel == result)
        return rel_recorded(binder, rel, &run->resume.last);
    if (!rel_may_change_input(rel))
        return rel;
    return rel_with_input(binder, rel, with_tap(run, binder, rel->input, result));
}

bool resume_bind(struct run *run, struct binder *binder, const struct spell *spell, size_t count)
{
    struct binding *binding = binder->binding;
    const struct rel *result = NULL;
    size_t resumed = 0, nth = 0;

    run->resume.cache.start = clock_now();
    if (run->continues && !binder->head && !resume_last(run, binder, spell, count, &resumed))
        return false;
    binding->cache = run->weir->options.interactive && !resumed ? &stage_cache : NULL;
    if (!resumed && !shipment_open(run, binder))
        return false;
    binding->origin = first_key(run);
    for (const struct stage *stage = spell->first; stage && nth < count; stage = stage->next) {
        binding->origin = key_after(run, binding->origin, stage);
        if (++nth > resumed && !bind_stage(binder, stage))
            return false;
        if (!shipment_note_stage(run, binder, stage))
            return false;
        if (nth < resumed || !binder->head)
            continue;

        bool last = !run->defining && gives_result(stage, binder->head);
        bool kept_anyway =
            last ? is_kept_whole(run, stage, binder->head) : run->defining && !stage->next;

        if (last && open_last_tap(run, stage, binder->head, binding->origin))
            result = binder->head;
        if (!stage_cache_note(run, binder, stage, !kept_anyway))
            return false;
    }
    if (run->passive || !binder->head || !(result || run->weir->options.interactive))
        return true;
    run->resume.bound = lineage_copy(&run->lineage);
    if (result)
        binder->head = with_tap(run, binder, binder->head, result);
    return (run->resume.bound && binder->head) || error_memory(run->error);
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

bool resume_remember(struct run *run, const struct spell *spell)
{
    struct last_result last = { .repeatable = true,
                                .is_name = run->defining,
                                .effects = run->defining ? 0 : run->binding.effects };
    struct str text = run->defining ? str_of(run->defining) : run->spell_text;
    const struct stage *previous = NULL;

    stage_cache_keep(run);
    for (const struct stage *stage = spell->first; stage && !run->defining; stage = stage->next) {
        last.was_saved = previous && is_final_save(stage) && previous->at.end <= stage->at.start;
        if (last.was_saved)
            text = str_between(text.bytes, run->parser.source.bytes + previous->at.end);
        else
            last.effects |= stage->effects;
        previous = stage;
    }
    if (!run->defining)
        last.repeatable = !last.effects && !run->took_stdin &&
                          !sources_overwritten(run->lineage.sources, &run->lineage.written);
    tap_take(run, &run->resume.last, &last.rows);
    last.sources = last_sources(run);
    last.spell = strndup(text.bytes, text.len);
    last_result_release(&run->weir->last);
    run->weir->last = last;
    return (last.spell && last.sources) || error_memory(run->error);
}
