#include "session/stage_cache.h"

#include "session/names/names.h"
#include "session/tap.h"

#include <xxhash.h>

/* Work that took less than both of these is so quick to repeat that it is not kept. */
enum { WORTH_BYTES = 1 << 20, WORTH_NANOSECONDS = 100000000 };

/* A stage that has made a costly operator. */
struct costly_stage {
    uint64_t origin;
    const char *name;
    struct sources *lineage; /* of the stages up to it; NULL if its rows are not recorded */
    struct costly_stage *next;
};

struct cache_tap {
    struct tap tap;
    uint64_t origin;
    struct cache_tap *next;
};

static const struct costly_stage *stage_of(const struct run *run, uint64_t origin)
{
    const struct costly_stage *stage = run->resume.cache.stages;

    while (stage && stage->origin != origin)
        stage = stage->next;
    return stage;
}

static bool may_record(const struct run *run)
{
    return run->weir->options.interactive && run->weir->cache.limit && !run->passive &&
           !run->unrecorded && !run->base;
}

bool stage_cache_note(struct run *run, struct binder *binder, const struct stage *stage,
                      bool records)
{
    uint64_t origin = binder->binding->origin;
    const struct rel *rel = binder->head;

    while (rel && rel->origin == origin && !rel_is_costly(rel))
        rel = rel->input;
    if (!rel || rel->origin != origin)
        return true;

    struct costly_stage *noted = BINDER_NEW(binder, struct costly_stage);

    if (!noted)
        return false;
    *noted = (struct costly_stage){ origin, stage->op->name, .next = run->resume.cache.stages };
    if (records && may_record(run))
        noted->lineage = tap_sources(run);
    run->resume.cache.stages = noted;
    return true;
}

static bool is_cacheable(const struct run *run, const struct rel *rel)
{
    return rel_is_costly(rel) && !rel->effects && !run->effects;
}

static uint64_t key_of(const struct rel *rel, uint64_t hash)
{
    const struct schema *schema = &rel->schema;

    return schema->needed ? XXH3_64bits_withSeed(schema->needed, schema->width, hash) : hash;
}

/* Sets *found to NULL if there is no entry, or its sources have changed. */
static bool find_current(struct run *run, uint64_t key, const struct cached **found)
{
    const struct cached *entry = cache_find(&run->weir->cache, key);
    struct staleness staleness = { 0 };

    *found = NULL;
    if (!entry)
        return true;
    if (!check_sources(run, entry->lineage, &staleness))
        return false;
    /* A definition must see for itself where it reads its own name, or one made from it. */
    if (!staleness.changed && !staleness.gone &&
        !(run->defining && sources_follow(run, entry->lineage, run->defining)))
        *found = entry;
    return true;
}

static const struct rel *scan_entry(struct binder *binder, const struct rel *rel, uint64_t hash,
                                    const struct cached *entry)
{
    struct run *run = binder->binding->host->self;
    const struct costly_stage *stage = stage_of(run, rel->origin);
    const char *name = stage ? stage->name : binder->stage ? binder->stage->op->name : "a stage";
    const char *title = arena_printf(binder->arena, "the rows after %s", name).bytes;
    struct binder branch = { binder->binding, binder->context, binder->arena, binder->error };
    struct rel *scan = BINDER_NEW(binder, struct rel);

    if (!scan || !bind_kept_rows(run, &branch, entry, title))
        return NULL;
    run->reused = arena_printf(&run->arena, "reused %s", title).bytes;
    *scan = *branch.head;
    scan->schema = rel->schema;
    scan->at = rel->at;
    scan->stands_for = hash;
    return scan;
}

static const struct rel *substitute(struct binder *binder, const struct rel *rel)
{
    struct run *run = binder->binding->host->self;
    const struct cached *entry = NULL;
    uint64_t hash = 0;

    if (!run->weir->cache.count)
        return rel;
    if (is_cacheable(run, rel)) {
        if (!plan_hash(rel, &hash)) {
            error_memory(binder->error);
            return NULL;
        }
        /* An entry that has all the columns serves a plan that needs only some. */
        if (!find_current(run, hash, &entry) ||
            (!entry && rel->schema.needed && !find_current(run, key_of(rel, hash), &entry)))
            return NULL;
    }
    if (entry)
        return scan_entry(binder, rel, hash, entry);
    return rel_may_change_input(rel) ? rel_with_input(binder, rel, substitute(binder, rel->input))
                                     : rel;
}

/* While binding, only the stage that runs its own operators will have their whole lineage. */
static bool is_wanted(const struct run *run, const struct binder *binder, const struct rel *rel)
{
    const struct costly_stage *stage = stage_of(run, rel->origin);

    if (!is_cacheable(run, rel))
        return false;
    return binder->stage ? rel->origin == binder->binding->origin : stage && stage->lineage;
}

static const struct rel *record(struct binder *binder, const struct rel *rel)
{
    struct run *run = binder->binding->host->self;
    const struct rel *plan = rel;
    uint64_t hash;

    if (!may_record(run))
        return rel;
    if (rel_may_change_input(rel))
        plan = rel_with_input(binder, rel, record(binder, rel->input));
    if (!plan || !is_wanted(run, binder, rel) || !plan_hash(rel, &hash))
        return plan;

    struct cache_tap *added = BINDER_NEW(binder, struct cache_tap);
    struct recording recording = { .limit = run->weir->cache.limit, .drains = rel_is_sink(rel) };

    if (!added)
        return NULL;
    if (!tap_open(&added->tap, key_of(rel, hash),
                  binder->stage ? tap_sources(run)
                                : sources_copy(stage_of(run, rel->origin)->lineage),
                  recording))
        return plan;
    added->origin = rel->origin;
    added->next = run->resume.cache.taps;
    run->resume.cache.taps = added;
    return rel_recorded(binder, plan, &added->tap);
}

const struct plan_cache stage_cache = { substitute, record };

void stage_cache_keep(struct run *run)
{
    const struct cache_use *use = &run->resume.cache;
    struct cached entry;

    if (run->lineage.outside ||
        (run->context.bytes_read < WORTH_BYTES && clock_now() - use->start < WORTH_NANOSECONDS))
        return;
    for (struct cache_tap *each = use->taps; each; each = each->next) {
        const struct costly_stage *stage = stage_of(run, each->origin);

        /* A tap that ran during binding does not yet have the sources which that run read. */
        if (stage && stage->lineage &&
            sources_merge(each->tap.entry.lineage, stage->lineage, NULL) &&
            tap_take(run, &each->tap, &entry))
            cache_add(&run->weir->cache, entry);
    }
}

void stage_cache_release(struct cache_use *use)
{
    for (struct cache_tap *each = use->taps; each; each = each->next)
        cached_release(&each->tap.entry);
    for (struct costly_stage *stage = use->stages; stage; stage = stage->next)
        sources_free(stage->lineage);
    *use = (struct cache_use){ 0 };
}
