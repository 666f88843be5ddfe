/* Whether stored rows still follow from their sources. */
#include "session/names.h"

#include <time.h>

static bool judge_names(struct run *run, json_t *names, struct drift *drift)
{
    const char *key;
    json_t *id, *entry;

    json_object_foreach (names, key, id) {
        const char *name = record_unescape(&run->arena, key).bytes;

        if (!name)
            return error_memory(run->error);
        if (!names_use(run, name, &entry))
            return false;
        if (!json_is_object(entry))
            DRIFT_SAY(drift->gone, "%s has been dropped", name);
        else if (!json_equal(id, json_object_get(entry, "def")) &&
                 !json_equal(id, json_object_get(entry_rows(entry), "id")))
            DRIFT_SAY(drift->changed, "%s%s has changed", entry_is_def(entry) ? "def " : "", name);
        else if (!judge_name(run, name, drift, NULL))
            return false;
    }
    return true;
}

bool judge_lineage(struct run *run, const json_t *lineage, struct drift *drift)
{
    return lineage_check(lineage, run->weir->store.owner, drift, run->error) &&
           judge_names(run, json_object_get(lineage, "defs"), drift) &&
           judge_names(run, json_object_get(lineage, "names"), drift);
}

bool judge_settle(struct run *run, const char *name, const char *gone)
{
    return !json_object_set_new(run->root->settled, name, json_string_nocheck(gone)) ||
           error_memory(run->error);
}

bool judge_name(struct run *run, const char *name, struct drift *drift, size_t *step)
{
    const json_t *settled = json_object_get(run->root->settled, name);
    const json_t *steps = entry_steps(names_find(run, name));
    struct drift own = { 0 };

    if (settled) {
        DRIFT_SAY(drift->gone, "%s", json_string_value(settled));
        return true;
    }
    if (!judge_settle(run, name, "")) /* for now, so that no catalog can make this loop */
        return false;
    for (size_t i = steps_first_followed(steps); i < json_array_size(steps); i++) {
        if (step && !own.changed[0])
            *step = i;
        if (!judge_lineage(run, json_object_get(json_array_get(steps, i), "lineage"), &own))
            return false;
    }
    DRIFT_SAY(drift->changed, "%s", own.changed);
    DRIFT_SAY(drift->gone, "%s", own.gone);
    if (own.changed[0])
        return !json_object_del(run->root->settled, name);
    return judge_settle(run, name, own.gone);
}

/* A search through the lineages that a name follows, each once. */
struct search {
    struct run *run;
    bool (*test)(const json_t *lineage, const void *arg);
    const void *arg;
    json_t *seen;
};

static bool search_name(struct search *search, const char *name);

static bool search_lineage(struct search *search, const json_t *lineage)
{
    const char *key;
    json_t *id;

    if (search->test(lineage, search->arg))
        return true;
    json_object_foreach (json_object_get(lineage, "names"), key, id) {
        const char *source = record_unescape(&search->run->arena, key).bytes;

        if (source && search_name(search, source))
            return true;
    }
    return false;
}

static bool search_name(struct search *search, const char *name)
{
    const json_t *steps = entry_steps(names_find(search->run, name));

    if (json_object_get(search->seen, name) || json_object_set_new(search->seen, name, json_true()))
        return false;
    for (size_t i = steps_first_followed(steps); i < json_array_size(steps); i++)
        if (search_lineage(search, json_object_get(json_array_get(steps, i), "lineage")))
            return true;
    return false;
}

/* From a name, or else from a lineage. */
static bool search_from(struct search search, const char *name, const json_t *lineage)
{
    search.seen = json_object();

    bool found = name ? search_name(&search, name) : search_lineage(&search, lineage);

    json_decref(search.seen);
    return found;
}

static bool has_name(const json_t *lineage, const void *name)
{
    return record_get(json_object_get(lineage, "names"), str_of(name));
}

bool judge_made_from(struct run *run, const char *name, const char *source)
{
    return search_from((struct search){ run, has_name, source }, name, NULL);
}

bool judge_follows(struct run *run, const json_t *lineage, const char *source)
{
    return search_from((struct search){ run, has_name, source }, NULL, lineage);
}

static bool has_written_file(const json_t *lineage, const void *written)
{
    return lineage_overwritten(lineage, written);
}

bool judge_overwritten(struct run *run, const char *name, const json_t *written)
{
    return search_from((struct search){ run, has_written_file, written }, name, NULL);
}

static bool is_snapshot(const json_t *steps)
{
    for (size_t i = steps_first_followed(steps); i < json_array_size(steps); i++)
        if (record_count(json_array_get(steps, i), "effects") & (EFFECT_COMMAND | EFFECT_OUTSIDE))
            return true;
    return false;
}

static struct str join_steps(struct run *run, const json_t *steps)
{
    struct buf all = { 0 };

    for (size_t i = 0; i < json_array_size(steps); i++)
        buf_printf(&all, "%s%s", i ? "; then " : "",
                   record_escaped(json_array_get(steps, i), "spell"));

    const char *escaped = buf_text(&all);
    struct str joined = escaped ? record_unescape(&run->arena, escaped) : (struct str){ 0 };

    buf_release(&all);
    return joined;
}

bool names_describe(struct run *run, const char *name, struct name_info *info)
{
    const json_t *entry = names_find(run, name), *steps = entry_steps(entry);
    uint64_t now = (uint64_t)time(NULL), made = record_count(steps_last(steps), "made");
    struct drift drift = { 0 };

    if (!judge_name(run, name, &drift, NULL))
        return false;
    *info = (struct name_info){
        .state = entry_is_def(entry)                        ? "def"
                 : record_flag(steps_last(steps), "pinned") ? "pinned"
                 : drift.changed[0] || drift.gone[0]        ? "stale"
                 : is_snapshot(steps)                       ? "snapshot"
                                                            : "fresh",
        .why = arena_str(&run->arena, str_of(drift.changed[0] ? drift.changed : drift.gone)),
        .definition =
            entry_is_def(entry) ? record_text(&run->arena, entry, "def") : join_steps(run, steps),
        .rows = record_count(entry_rows(entry), "count"),
        .bytes = record_count(entry_rows(entry), "bytes"),
        .age = now > made ? (now - made) * 1000000000 : 0,
    };
    return (info->why.bytes && info->definition.bytes) || error_memory(run->error);
}
