/* What some rows were made from, and whether that has changed since. */
#pragma once

#include "base/arena.h"
#include "base/context.h"
#include "base/dict.h"

#include <pthread.h>

enum { SOURCE_PARTS = 5 };

/* Each part maps a source to a text that differs whenever the source does. */
struct sources {
    union {
        struct {
            struct dict files; /* an absolute path, to its stamp */
            struct dict globs; /* an absolute pattern or folder, to a hash of its matches */
            struct dict names; /* a name in the session, to the id of its rows, in decimal */
            struct dict defs;  /* a def, to its text */
            /* The keys are files whose bad records were left out, here or in any ancestor. */
            struct dict skipped;
        };
        struct dict parts[SOURCE_PARTS];
    };
};

/* These give NULL where memory runs out. */
struct sources *sources_new(void);
struct sources *sources_copy(const struct sources *sources);
void sources_free(struct sources *sources);

/* Add all that `from` has and `into` lacks, unless `except`, which may be NULL, has it too. */
bool sources_merge(struct sources *into, const struct sources *from, const struct sources *except);

/* Make the paths and patterns that start from one folder start from another. */
bool sources_move(struct sources *sources, const char *from, const char *to);

/* Whether they have this path or pattern, which starts from a folder. */
bool sources_have_path(const struct sources *sources, const char *folder, const char *path);

/* Whether one of their files is among those written. */
bool sources_overwritten(const struct sources *sources, const struct dict *written);

/* How the sources of some rows have changed. Each member is a clause for a message, or NULL. */
struct staleness {
    const char *changed; /* "a.csv has changed" */
    const char *gone;    /* "a.csv is gone" */
};

/* Set a clause, unless it is set already. False where memory runs out. */
#define STALENESS_SAY(arena, clause, ...)                                                          \
    ((clause) || ((clause) = arena_printf(arena, __VA_ARGS__).bytes))

/* Compare files and globs with the disk. Paths within `folder` are told relative to it. */
bool sources_check(const struct sources *sources, const char *folder, struct arena *arena,
                   struct staleness *staleness, struct error *err);

/* A file's size, mtime, ctime and inode. An empty stamp matches no file. */
struct stamp {
    char text[112];
};

struct stamp stamp_of(const struct stat *info);
bool stamp_matches(const char *stamp, const struct stat *info);

/* Gathers sources while a statement runs. Any thread may tell it things. */
struct lineage {
    pthread_mutex_t lock;
    const char *folder;        /* what relative paths start from; borrowed */
    struct sources *sources;   /* so far */
    struct dict written;       /* its keys are the real paths of the files that were written */
    char *changed_during_read; /* the path of a file that changed while it was read, or NULL */
    bool outside;              /* it read what no stamp vouches for, such as a pipe */
    bool failed;               /* memory ran out, so it is not complete */
};

bool lineage_start(struct lineage *lineage, const char *folder);
void lineage_release(struct lineage *lineage);

struct sources *lineage_copy(struct lineage *lineage); /* of its sources so far */

/* The stamp that a file had when it was first read; empty if it has none. */
struct stamp lineage_stamp(struct lineage *lineage, const char *path);

/* These take what a listener hears. Of two versions of a source, the first is kept. */

void lineage_read_file(struct lineage *lineage, const char *path, const struct stat *info);
void lineage_expanded(struct lineage *lineage, const char *pattern, const char *const *paths,
                      size_t count);
void lineage_wrote_file(struct lineage *lineage, const char *path);
void lineage_read_name(struct lineage *lineage, const char *name, uint64_t rows_id);
void lineage_read_def(struct lineage *lineage, const char *name, const char *text);
