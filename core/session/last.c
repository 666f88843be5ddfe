#include "session/last.h"

#include "session/names.h"

#include <stdlib.h>

void last_result_release(struct last_result *last)
{
    free(last->spell);
    json_decref(last->sources);
    cached_release(&last->rows);
    *last = (struct last_result){ 0 };
}

/* Or `x = | set v = v * 2` would build on its own result each time that its cell was run. */
static bool check_base_unchanged(struct run *run)
{
    const char *name = run->defining;
    const json_t *seen =
        record_get(json_object_get(run->weir->last.sources, "names"), str_of(name));

    if (!seen || json_equal(seen, json_object_get(entry_rows(names_find(run, name)), "id")))
        return true;
    (void)error_failed(run->error, "%s has changed since the result that this continues", name);
    return error_hint(run->error, "run that again first, or choose a new name");
}

bool last_needs_rows(struct run *run, bool *needs)
{
    const struct last_result *last = &run->weir->last;
    struct drift drift = { 0 };

    *needs = false;
    if (run->defining && !check_base_unchanged(run))
        return false;
    if (last->is_name)
        return true;
    if (!judge_lineage(run, last->sources, &drift))
        return false;
    if (last->rows.lineage) {
        *needs = drift.changed[0] || drift.gone[0] || last->rows.effects || last->was_saved ||
                 !last->repeatable;
    } else if (!last->repeatable) {
        (void)error_failed(run->error, "the last result was not kept, and its spell %s",
                           last->effects == EFFECT_RANDOM ? "draws at random" : "has effects");
        return error_hint(run->error, "to run it again and keep its rows, name it: rows1 = %s",
                          last->spell);
    } else if (drift.changed[0] || last->effects) {
        context_note(&run->context, "the last result was not kept, so its spell runs again%s%s",
                     drift.changed[0] ? "; " : "", drift.changed);
    }
    return true;
}

bool last_adopt(struct run *run)
{
    json_t *names = json_object_get(run->lineage.sources, "names");
    const char *name = run->defining;

    if (!name)
        return true;
    if (json_object_get(names, name)) {
        json_object_del(names, name);
        run->base = entry_steps(names_find(run, name));
    }
    if (!judge_follows(run, run->lineage.sources, name))
        return true;
    (void)error_spell(run->error, NO_SPAN, "a cycle: the last result is made from %s", name);
    return error_hint(run->error, "choose a new name");
}
