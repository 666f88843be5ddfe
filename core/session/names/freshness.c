/*
 * Whether stored rows still follow from their sources. Names form a directed acyclic graph, which
 * is searched depth first. Each name's verdict is kept for the statement, so a search is linear
 * however many paths lead to a name.
 *
 * Between statements the graph is path-compressed. A name that was found fresh is *flattened* to
 * the files and globs of all its ancestors, which are all flattened too. Until one of those names
 * is replaced, or another process changes the catalog, only those files can make it stale. So each
 * definition in a chain costs the same, however long that is.
 */
#include "base/redact.h"
#include "session/names/names.h"

#include <stdlib.h>
#include <time.h>

enum { MOST_FLATTENED = 32 }; /* with more files, checking them outweighs the search */

void freshness_forget(struct weir *weir, const char *name)
{
    if (name && !dict_get(&weir->flattened, name))
        return;
    DICT_EACH (item, &weir->flattened)
        sources_free(item->value);
    dict_release(&weir->flattened, NULL);
}

static bool add_flattened(struct sources *all, const struct weir *weir, const struct dict *names)
{
    DICT_EACH (name, names) {
        const struct sources *flat = dict_get(&weir->flattened, name->key);

        if (!flat || !sources_merge(all, flat, NULL))
            return false;
    }
    return true;
}

/* This only saves time, so it may fail in silence. */
static void flatten(struct weir *weir, const struct name *name)
{
    struct sources *all = sources_new();
    bool ok = all;

    for (size_t i = entry_first_followed(name->entry); ok && i < name->entry->count; i++) {
        const struct sources *own = name->entry->steps[i].sources;

        ok = sources_merge(all, &(struct sources){ .files = own->files, .globs = own->globs },
                           NULL) &&
             add_flattened(all, weir, &own->defs) && add_flattened(all, weir, &own->names);
    }
    if (!ok || all->files.count + all->globs.count > MOST_FLATTENED ||
        !dict_put(&weir->flattened, name->text, all))
        sources_free(all);
}

static bool is_version(const struct name *name, bool was_def, const char *version)
{
    if (name_is_def(name))
        return was_def && !strcmp(name->entry->stages, version);
    return !was_def && name_rows(name)->id == strtoull(version, NULL, 10);
}

static void inherit(struct verdict *verdict, struct name *source)
{
    const struct staleness *staleness = &source->verdict.staleness;

    if (!verdict->cause && staleness->changed)
        verdict->cause = source;
    if (!verdict->staleness.changed)
        verdict->staleness.changed = staleness->changed;
    if (!verdict->staleness.gone)
        verdict->staleness.gone = staleness->gone;
}

static bool check_source(struct run *run, const struct dict_item *source, bool was_def,
                         struct verdict *verdict)
{
    struct arena *arena = &run->root->names.arena;
    struct name *name;

    if (!names_use(run, source->key, &name))
        return false;
    if (!name)
        return STALENESS_SAY(arena, verdict->staleness.gone, "%s has been dropped", source->key) ||
               error_memory(run->error);
    if (!is_version(name, was_def, source->value) &&
        !STALENESS_SAY(arena, verdict->staleness.changed, "%s%s has changed",
                       name_is_def(name) ? "def " : "", source->key))
        return error_memory(run->error);
    if (!check_name(run, name))
        return false;
    inherit(verdict, name);
    return true;
}

static bool check_all(struct run *run, const struct sources *sources, struct verdict *verdict)
{
    if (!context_check(&run->context, run->error) ||
        !sources_check(sources, run->weir->store.owner, &run->root->names.arena,
                       &verdict->staleness, run->error))
        return false;
    DICT_EACH (def, &sources->defs)
        if (!check_source(run, def, true, verdict))
            return false;
    DICT_EACH (name, &sources->names)
        if (!check_source(run, name, false, verdict))
            return false;
    return true;
}

bool check_sources(struct run *run, const struct sources *sources, struct staleness *staleness)
{
    struct verdict verdict = { 0 };
    bool ok = check_all(run, sources, &verdict);

    *staleness = verdict.staleness;
    return ok;
}

static bool has_drifted(struct staleness staleness)
{
    return staleness.changed || staleness.gone;
}

static bool check_steps(struct run *run, const struct catalog_entry *entry, struct verdict *verdict)
{
    for (size_t i = entry_first_followed(entry); i < entry->count; i++) {
        if (!verdict->staleness.changed)
            verdict->step = i;
        if (!check_all(run, entry->steps[i].sources, verdict))
            return false;
    }
    return true;
}

bool check_name(struct run *run, struct name *name)
{
    struct weir *weir = run->weir;
    const struct sources *flat = dict_get(&weir->flattened, name->text);
    struct verdict verdict = { .reached = true };
    struct staleness staleness = { 0 };

    if (name->verdict.reached)
        return true;
    if (flat && !check_sources(run, flat, &staleness))
        return false;
    name->verdict = verdict; /* fresh for now, so that no catalog can make this loop */
    if (flat && !has_drifted(staleness))
        return true;
    freshness_forget(weir, name->text);
    if (!check_steps(run, name->entry, &verdict)) {
        name->verdict.reached = false;
        return false;
    }
    name->verdict = verdict;
    if (name->used && !name->redefined && !has_drifted(verdict.staleness))
        flatten(weir, name);
    return true;
}

/* A search through the sources that a name follows, each once. */
struct search {
    struct run *run;
    bool (*test)(const struct sources *sources, const void *arg);
    const void *arg;
    size_t number;
    bool skips_flattened; /* what it seeks is not flattened, and so is no ancestor of one that is */
};

static struct search
search_start(struct run *run, bool (*test)(const struct sources *, const void *), const void *arg)
{
    return (struct search){ run, test, arg, ++run->root->names.searches };
}

static bool search_name(const struct search *search, struct name *name);

static bool search_sources(const struct search *search, const struct sources *sources)
{
    if (search->test(sources, search->arg))
        return true;
    DICT_EACH (source, &sources->names)
        if (search_name(search, names_find(search->run, source->key)))
            return true;
    return false;
}

static bool search_name(const struct search *search, struct name *name)
{
    if (!name || name->search == search->number)
        return false;
    name->search = search->number;
    if (search->skips_flattened && dict_get(&search->run->weir->flattened, name->text))
        return false;
    for (size_t i = entry_first_followed(name->entry); i < name->entry->count; i++)
        if (search_sources(search, name->entry->steps[i].sources))
            return true;
    return false;
}

static bool has_name(const struct sources *sources, const void *name)
{
    return dict_get(&sources->names, name);
}

static struct search search_for_name(struct run *run, const char *name)
{
    struct search search = search_start(run, has_name, name);

    search.skips_flattened = !dict_get(&run->weir->flattened, name);
    return search;
}

bool is_made_from(struct run *run, struct name *name, const char *source)
{
    struct search search = search_for_name(run, source);

    return search_name(&search, name);
}

bool sources_follow(struct run *run, const struct sources *sources, const char *source)
{
    struct search search = search_for_name(run, source);

    return search_sources(&search, sources);
}

static bool has_written_file(const struct sources *sources, const void *written)
{
    return sources_overwritten(sources, written);
}

bool check_overwritten(struct run *run, struct name *name, const struct dict *written)
{
    struct search search = search_start(run, has_written_file, written);

    return search_name(&search, name);
}

/* Commands and code may read files or the environment, and no stamp vouches for those. */
static bool is_snapshot(const struct catalog_entry *entry)
{
    for (size_t i = entry_first_followed(entry); i < entry->count; i++)
        if (entry->steps[i].effects & (EFFECT_COMMAND | EFFECT_CODE | EFFECT_OUTSIDE))
            return true;
    return false;
}

static const char *state_of(const struct name *name)
{
    if (name->redefined)
        return "redefined";
    if (name_is_def(name))
        return "def";
    if (entry_last(name->entry)->pinned)
        return "pinned";
    if (has_drifted(name->verdict.staleness))
        return "stale";
    return is_snapshot(name->entry) ? "snapshot" : "fresh";
}

static const char *reason_of(const struct name *name)
{
    const struct staleness *staleness = &name->verdict.staleness;

    if (name->redefined)
        return "another process has redefined it";
    return staleness->changed ? staleness->changed : staleness->gone ? staleness->gone : "";
}

static struct str spells_of(struct run *run, const struct catalog_entry *entry)
{
    struct buf all = { 0 };

    buf_add_text(&all, entry->scalar && !entry->stages ? "let " : "");
    if (entry->stages)
        redact_shown(&all, str_of(entry->stages));
    for (size_t i = 0; i < entry->count; i++) {
        buf_add_text(&all, i ? "; then " : "");
        redact_shown(&all, str_of(entry->steps[i].spell));
    }

    struct str joined = all.failed ? (struct str){ 0 } : arena_str(&run->arena, buf_str(&all));

    buf_release(&all);
    return joined;
}

bool names_describe(struct run *run, const char *text, struct name_info *info)
{
    struct name *name = names_find(run, text);

    if (!name)
        return run_check_lookups(run) && error_failed(run->error, "no such name: %s", text);
    if (!check_name(run, name))
        return false;
    *info = (struct name_info){
        .state = state_of(name),
        .why = arena_str(&run->arena, str_of(reason_of(name))),
        .definition = spells_of(run, name->entry),
        .refresh = name_is_def(name)                   ? ""
                   : entry_is_incremental(name->entry) ? "incremental"
                                                       : "full",
        .is_def = name_is_def(name),
    };
    if (!info->is_def) {
        uint64_t now = (uint64_t)time(NULL), made = entry_last(name->entry)->made;

        info->rows = name_rows(name)->count;
        info->bytes = name_rows(name)->bytes;
        info->age = now > made ? (now - made) * 1000000000 : 0;
    }
    return (info->why.bytes && info->definition.bytes) || error_memory(run->error);
}
