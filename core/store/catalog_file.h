/*
 * The catalog on the disk: a snapshot, catalog.json, and an append-only journal of the names that
 * have changed since. A change costs one line, and the snapshot is rewritten only once the journal
 * has half as many lines as there are names, so n definitions take time in step with n.
 *
 * Each snapshot names a journal of its own, so replacing it retires the old journal in the same
 * rename. A process keeps the catalog in memory, and reads only the lines that it has not seen.
 * Readers need no lock; writers must hold the store's.
 */
#pragma once

#include "store/catalog.h"

#define JOURNAL_SUFFIX ".journal"

/* A zeroed one has read nothing. */
struct catalog_file {
    struct catalog catalog;
    uint64_t reads;     /* counts the reads that found changes on the disk */
    bool valid;         /* the catalog is what the snapshot and the journal up to `end` say */
    bool moved;         /* the session is not where the snapshot says */
    int snapshot;       /* open while valid, so that no other file can take its inode */
    struct stamp stamp; /* of the snapshot */
    uint64_t end;
    size_t lines;
    struct buf last; /* the line that ends there */
};

/* `session` is the session's folder, and `chosen` says that it is not a default one. */
bool catalog_file_read(struct catalog_file *file, const char *session, bool chosen,
                       struct error *err);

/* Whether the next change should go in the journal. */
bool catalog_file_may_append(const struct catalog_file *file);

/* Make the catalog durable: one name of it, or all. A failure invalidates the file. */
bool catalog_file_append(struct catalog_file *file, const char *session, const char *name,
                         struct error *err);
bool catalog_file_write(struct catalog_file *file, const char *session, bool chosen,
                        struct error *err);

/* Have the next read start afresh. Until then the catalog stays as it is. */
void catalog_file_invalidate(struct catalog_file *file);
void catalog_file_release(struct catalog_file *file);
