/*
 * What some rows were made from, as JSON:
 *
 *   files   an absolute path, to its stamp: size, mtime, ctime and inode
 *   globs   an absolute pattern or folder, to a hash of its matches
 *   names   a name in the session, to the id of its rows
 *   defs    a def, to its text
 */
#pragma once

#include "base/context.h"
#include "store/record.h"

#include <pthread.h>

/* Gathers a lineage while a statement runs. Any thread may tell it things. */
struct lineage {
    pthread_mutex_t lock;
    const char *folder; /* what relative paths start from; borrowed */
    json_t *sources;    /* the lineage so far */
    json_t *written;    /* its keys are the real paths of the files that were written */
    json_t *restless;   /* the path of a file that changed while it was read, or NULL */
    bool outside;       /* it read what no stamp vouches for, such as a pipe */
    bool failed;        /* memory ran out, so it is not complete */
};

json_t *lineage_empty(void);
bool lineage_start(struct lineage *lineage, const char *folder);
void lineage_release(struct lineage *lineage);

json_t *lineage_copy(struct lineage *lineage); /* of its sources so far */

/* These take what a listener hears. Of two stamps of a file, the first is kept. */

void lineage_read_file(struct lineage *lineage, const char *path, const struct stat *info);
void lineage_expanded(struct lineage *lineage, const char *pattern, const char *const *paths,
                      size_t count);
void lineage_wrote_file(struct lineage *lineage, const char *path);

/* Add to "names" or "defs", taking over the value. */
void lineage_add(struct lineage *lineage, const char *part, struct str key, json_t *value);

/* Add all that `from` has and `into` lacks, unless `except`, which may be NULL, has it too. */
bool lineage_merge(json_t *into, const json_t *from, const json_t *except);

/* Whether a lineage has this path or pattern, which starts from a folder. */
bool lineage_has_path(const json_t *sources, const char *folder, const char *path);

/* Whether one of the files in a lineage is among those written. */
bool lineage_overwritten(const json_t *sources, const json_t *written);

json_t *stamp_of(const struct stat *info);
bool stamp_matches(const json_t *stamp, const struct stat *info);

/* How the sources of some rows have moved on. Each is a clause, or empty. */
struct drift {
    char changed[400]; /* "a.csv has changed" */
    char gone[400];    /* "a.csv is gone" */
};

/* Set a clause, unless it is set already. */
#define DRIFT_SAY(clause, ...) ((clause)[0] ? 0 : snprintf(clause, sizeof(clause), __VA_ARGS__))

/* Compare files and globs with the disk. Paths within `folder` are told relative to it. */
bool lineage_check(const json_t *sources, const char *folder, struct drift *drift,
                   struct error *err);
