/*
 * The names and defs of a session. Each is an entry of the catalog, which share/doc/store.md
 * describes. Entries are never changed, only replaced. One that this process has made or used is
 * held: it and its rows stay, whatever another process does.
 */
#pragma once

#include "session/session.h"

/* The entry of a name or a def, or NULL. It lasts until the statement replaces it, or ends. */
json_t *names_find(struct run *run, const char *name);

/* All entries, by name; the caller's to release. NULL with the error set. */
json_t *names_all(struct run *run);

/* The keys of an object in byte order, in the run's arena. */
bool names_sorted(struct run *run, json_t *entries, struct paths *names);

/* As names_find, and hold the entry unless the run is passive. *entry may be NULL. */
bool names_use(struct run *run, const char *name, json_t **entry);

/* The same, or an error that offers the nearest name. */
json_t *names_require(struct run *run, const struct word *name);
void names_suggest(struct run *run, struct suggestion *suggestion);

/*
 * Replace the entry of a name, taking over the new one, where NULL means that memory ran out.
 * An entry with no "id" is a new definition. One that has an id revises that definition, and
 * reaches the catalog only if no other process has replaced it there.
 */
enum history { KEEP_UNDO, NEW_UNDO }; /* whether `.undo` is to bring back the entry replaced */
bool names_put(struct run *run, const char *name, json_t *entry, enum history history);
bool names_drop(struct run *run, const char *name);

/* Pinning marks the last step; unpinning clears them all. */
bool names_pin(struct run *run, const char *name, bool pinned);

static inline bool entry_is_def(const json_t *entry)
{
    return json_object_get(entry, "def");
}

/* A name is a row of steps: a definition, and each that was then made on top of it. */
static inline json_t *entry_steps(const json_t *entry)
{
    return json_object_get(entry, "steps");
}

static inline json_t *steps_last(const json_t *steps)
{
    return json_array_get(steps, json_array_size(steps) - 1);
}

static inline json_t *entry_rows(const json_t *entry)
{
    return json_object_get(steps_last(entry_steps(entry)), "rows");
}

/* The first step whose sources count: none of a pinned step, or of one before it, do. */
size_t steps_first_followed(const json_t *steps);

/* A spell as it is stored, without passwords; and as it was typed, if this process saw that. */
json_t *spell_record(struct weir *weir, struct str spell);
struct str spell_recall(struct run *run, const json_t *object, const char *key);

/* Whether the rows of a lineage are still what its sources would give. Nothing is recomputed. */
bool judge_lineage(struct run *run, const json_t *lineage, struct drift *drift);

/* The same for a name. *step, if not NULL, is set to the first whose sources have changed. */
bool judge_name(struct run *run, const char *name, struct drift *drift, size_t *step);

/* Take the name's rows as good for the rest of the statement. */
bool judge_settle(struct run *run, const char *name, const char *gone);

/* Whether `name` was made, however indirectly, from `source`; or from a file that was written. */
bool judge_made_from(struct run *run, const char *name, const char *source);
bool judge_follows(struct run *run, const json_t *lineage, const char *source); /* likewise */
bool judge_overwritten(struct run *run, const char *name, const json_t *written);

/* For people. Text is in the run's arena. */
struct name_info {
    const char *state; /* fresh, stale, pinned, snapshot or def */
    struct str why;    /* it is stale; or empty */
    struct str definition;
    uint64_t rows, bytes, age; /* the last in nanoseconds */
};

bool names_describe(struct run *run, const char *name, struct name_info *info);
