/*
 * The names and defs of a session. A definition that this process has made or used is held: it and
 * its rows stay, whatever another process does.
 */
#pragma once

#include "session/session.h"

/* A verdict says whether the rows of a name still follow from their sources. See freshness.c. */
struct verdict {
    bool reached;
    struct staleness staleness;
    size_t step;        /* the first whose sources have changed */
    struct name *cause; /* a stale name that it is made from, or NULL */
};

/* A name or a def as one statement sees it. It lasts until the statement ends. */
struct name {
    const char *text;
    struct catalog_entry *entry; /* NULL once it is dropped */
    bool used;
    bool redefined; /* the catalog has another process's definition in place of this one */
    struct verdict verdict;
    size_t search; /* the last that came by */
};

/* NULL if there is none, or after a failure that waits for run_check_lookups. */
struct name *names_find(struct run *run, const char *text);

/* As names_find, and hold the definition unless the run is passive. *name may be NULL. */
bool names_use(struct run *run, const char *text, struct name **name);

/* The same, or an error that offers the nearest name. */
struct name *names_require(struct run *run, const struct word *word);
void names_suggest(struct run *run, struct suggestion *suggestion);

/* All names and defs, or the keys of a dict, in byte order and in the run's arena. */
bool names_all(struct run *run, struct paths *names);
bool names_sorted(struct run *run, const struct dict *dict, struct paths *names);

/*
 * Replace the definition of a name, taking over the new one, where NULL means that memory ran out.
 * One with no id is new. One that has an id is a revision, and reaches the catalog only if no other
 * process has replaced that definition there.
 */
enum history { KEEP_UNDO, NEW_UNDO }; /* whether `.undo` is to bring back the one replaced */
bool names_put(struct run *run, const char *text, struct catalog_entry *entry,
               enum history history);
bool names_drop(struct run *run, const char *text);

/* Pinning marks the last step; unpinning clears them all. */
bool names_pin(struct run *run, const struct name *name, bool pinned);

void names_release(struct run *run); /* what the statement has seen */

static inline bool name_is_def(const struct name *name)
{
    return name && name->entry->stages;
}

static inline const struct stored_rows *name_rows(const struct name *name)
{
    return &entry_last(name->entry)->rows;
}

/* Whether rows made from these sources are still what those would give. Nothing is recomputed. */
bool check_sources(struct run *run, const struct sources *sources, struct staleness *staleness);

/* The same for a name, whose verdict is then reached. */
bool check_name(struct run *run, struct name *name);

/*
 * Forget which names were found fresh, as this name is about to change. NULL stands for any name.
 */
void freshness_forget(struct weir *weir, const char *name);

/* Whether a name or some rows were made, however indirectly, from `source`. */
bool is_made_from(struct run *run, struct name *name, const char *source);
bool sources_follow(struct run *run, const struct sources *sources, const char *source);

/* The same, from a file that was written. */
bool check_overwritten(struct run *run, struct name *name, const struct dict *written);

/* This describes a name for people. Its text is in the run's arena. */
struct name_info {
    const char *state; /* fresh, stale, pinned, snapshot, redefined or def */
    struct str why;    /* it is stale or redefined; or empty */
    struct str definition;
    const char *refresh; /* incremental or full; empty for a def */
    bool is_def;
    uint64_t rows, bytes, age; /* the last in nanoseconds */
};

/* False also where there is no such name. */
bool names_describe(struct run *run, const char *text, struct name_info *info);
