#include "session/last.h"

#include "base/redact.h"
#include "session/names/names.h"

#include <stdlib.h>

void last_result_release(struct last_result *last)
{
    free(last->spell);
    sources_free(last->sources);
    cached_release(&last->rows);
    *last = (struct last_result){ 0 };
}

/* Without this check, `x = | set v = v * 2` would build on its own result each time that it ran. */
static bool check_base_unchanged(struct run *run)
{
    const char *name = run->defining;
    const char *seen = dict_get(&run->weir->last.sources->names, name);
    const struct name *now = names_find(run, name);

    if (!seen || (now && !name_is_def(now) && name_rows(now)->id == strtoull(seen, NULL, 10)))
        return true;
    (void)error_failed(run->error, "%s has changed since the result that this continues", name);
    return error_hint(run->error, "run that again first, or choose a new name");
}

/* Secrets go first, as a URL that is cut to fit the hint may no longer look like one. */
static bool hint_at_naming(struct run *run, const char *spell)
{
    struct buf shown = { 0 };

    redact_shown(&shown, str_of(spell));
    error_set_hint(run->error, "to run it again and keep its rows, name it: rows1 = %.*s",
                   STR_ARG(buf_str(&shown)));
    buf_release(&shown);
    return false;
}

static const char *why_unrepeatable(unsigned effects)
{
    switch (effects) {
    case EFFECT_RANDOM:
        return "is random";
    case EFFECT_CODE:
        return "runs code, which may return different rows";
    case EFFECT_OUTSIDE:
        return "reads a source that may return different rows";
    default:
        return "has effects";
    }
}

bool last_needs_rows(struct run *run, bool *needs)
{
    const struct last_result *last = &run->weir->last;
    struct staleness staleness = { 0 };

    *needs = false;
    if (run->defining && !check_base_unchanged(run))
        return false;
    if (last->is_name)
        return true;
    if (!check_sources(run, last->sources, &staleness))
        return false;
    if (last->rows.lineage) {
        *needs = staleness.changed || staleness.gone || last->rows.effects || last->was_saved ||
                 !last->repeatable;
    } else if (!last->repeatable) {
        (void)error_failed(run->error, "the last result was not kept, and its spell %s",
                           why_unrepeatable(last->effects));
        return hint_at_naming(run, last->spell);
    } else if (staleness.changed) {
        context_note(&run->context, "the last result was not kept, so its spell runs again; %s",
                     staleness.changed);
    }
    return true;
}

bool last_adopt(struct run *run)
{
    struct dict *names = &run->lineage.sources->names;
    const char *name = run->defining;

    if (!name)
        return true;
    if (dict_get(names, name)) {
        free(dict_get(names, name));
        dict_put(names, name, NULL);
        run->base = names_find(run, name)->entry;
    }
    if (!sources_follow(run, run->lineage.sources, name))
        return true;
    (void)error_spell(run->error, NO_SPAN, "a cycle: the last result is made from %s", name);
    return error_hint(run->error, "choose a new name");
}
