#include "store/entry.h"

#include <stdlib.h>

void derivation_release(struct derivation *step)
{
    free(step->spell);
    free(step->folder);
    sources_free(step->sources);
    *step = (struct derivation){ 0 };
}

struct catalog_entry *entry_new(void)
{
    return entry_retain(calloc(1, sizeof(struct catalog_entry)));
}

static bool append_copy(struct catalog_entry *entry, struct derivation step)
{
    step.spell = strdup(step.spell);
    step.folder = strdup(step.folder);
    step.sources = sources_copy(step.sources);
    return entry_append(entry, step);
}

struct catalog_entry *entry_copy(const struct catalog_entry *entry, size_t count)
{
    struct catalog_entry *copy = entry_new();
    bool ok = true;

    if (!copy)
        return NULL;
    copy->id = entry->id;
    copy->scalar = entry->scalar;
    if (entry->stages) {
        copy->stages = strdup(entry->stages);
        copy->mentions = sources_copy(entry->mentions);
        ok = copy->stages && copy->mentions;
    }
    for (size_t i = 0; ok && i < count; i++)
        ok = append_copy(copy, entry->steps[i]);
    if (ok)
        return copy;
    entry_release(copy);
    return NULL;
}

struct catalog_entry *entry_retain(struct catalog_entry *entry)
{
    if (entry)
        entry->references++;
    return entry;
}

void entry_release(struct catalog_entry *entry)
{
    if (!entry || --entry->references)
        return;
    for (size_t i = 0; i < entry->count; i++)
        derivation_release(&entry->steps[i]);
    free(entry->steps);
    free(entry->stages);
    sources_free(entry->mentions);
    entry_release(entry->undo);
    free(entry);
}

bool entry_append(struct catalog_entry *entry, struct derivation step)
{
    bool whole = step.spell && step.folder && step.sources;
    struct derivation *steps =
        whole ? realloc(entry->steps, (entry->count + 1) * sizeof step) : NULL;

    if (!steps) {
        derivation_release(&step);
        return false;
    }
    steps[entry->count++] = step;
    entry->steps = steps;
    return true;
}

size_t entry_first_followed(const struct catalog_entry *entry)
{
    size_t first = entry->count;

    while (first && !entry->steps[first - 1].pinned)
        first--;
    return first;
}

bool entry_has_rows(const struct catalog_entry *entry, uint64_t id)
{
    for (; entry; entry = entry->undo)
        for (size_t i = 0; i < entry->count; i++)
            for (size_t nth = 0; nth <= entry->steps[i].rows.shared_count; nth++)
                if (stored_file(&entry->steps[i].rows, nth) == id)
                    return true;
    return false;
}

bool entries_put(struct dict *entries, const char *name, struct catalog_entry *entry)
{
    struct catalog_entry *old = dict_get(entries, name);

    if (!dict_put(entries, name, entry))
        return false;
    entry_retain(entry);
    entry_release(old);
    return true;
}

void entries_release(struct dict *entries)
{
    DICT_EACH (item, entries)
        entry_release(item->value);
    dict_release(entries, NULL);
}
